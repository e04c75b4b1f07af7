"""`bj.load`: brings back a saved result without running anything that it holds."""

import json
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bandit_jax.data import Data, printable
from bandit_jax.errors import BanditError
from bandit_jax.inference.comparison import Comparison
from bandit_jax.inference.fitted import Fit
from bandit_jax.inference.results import Result
from bandit_jax.models.catalogue import get_model
from bandit_jax.models.interface import Model
from bandit_jax.storage.files import Folder, PathLike, checksum
from bandit_jax.storage.saving import FORMAT_VERSION
from bandit_jax.storage.tables import read_table
from bandit_jax.studies.predictive import Check
from bandit_jax.studies.study import Study

KINDS: dict[str, type[Result]] = {own.kind: own for own in (Fit, Comparison, Study, Check)}
BOOKKEEPING = ("format_version", "package_version", "kind", "files", "extras", "tables", "data", "fits")


def load(folder: PathLike, model: Model | Sequence[Model] | None = None) -> Any:
    """The fit, comparison, study or check that was saved in `folder`.

    Args:
        folder: The folder, or the JSON file in it if it holds results of several kinds.
        model: Your own model or models, if the result used any and you want its signals or simulations.
    """
    path = Path(folder).expanduser()
    named = path.name in [f"{kind}.json" for kind in KINDS] and not path.is_dir()
    found = [Folder(path.parent, path.name)] if named else [Folder(path, f"{kind}.json") for kind in KINDS]
    found = [own for own in found if own.exists()]
    if not found:
        unfinished = " It holds an unfinished study: run that again to finish it." if (path / "shards").is_dir() else ""
        raise BanditError(
            f"{printable(path)} holds no saved result (no fit.json, comparison.json or study.json).{unfinished}"
        )
    if len(found) > 1:
        raise BanditError(
            f"{printable(path)} holds several results. Name one, such as {printable(path / found[0].manifest)}."
        )
    models = [model] if isinstance(model, Model) else list(model or [])
    return _load(found[0].locate, found[0].manifest, {own.name: own for own in models})


def _load(locate: Callable[[str], Path], name: str, models: dict[str, Model]) -> Result:
    where = printable(locate(name))
    try:
        manifest = json.loads(locate(name).read_text(encoding="utf-8"))
        if manifest["format_version"] > FORMAT_VERSION:
            raise BanditError(
                f"{where} has format {manifest['format_version']}, from a newer bandit_jax "
                f"({printable(manifest['package_version'])}). This one reads up to format {FORMAT_VERSION}: upgrade it."
            )
        for file, expected in manifest["files"].items():
            if not locate(file).is_file() or checksum(locate(file)) != expected:
                raise BanditError(f"{printable(locate(file))} is missing, damaged or was edited after it was saved.")
        result = _build(manifest, locate, models)
        result.summary()  # shows up an entry that is missing now, and not later
    except BanditError:
        raise
    except (OSError, ValueError, LookupError, TypeError, AttributeError, zipfile.BadZipFile) as error:
        raise BanditError(f"{where} is damaged ({type(error).__name__}: {printable(error)}).") from error
    return result


def _build(manifest: dict[str, Any], locate: Callable[[str], Path], models: dict[str, Model]) -> Result:
    info = {key: value for key, value in manifest.items() if key not in BOOKKEEPING}
    tables = {name: read_table(locate(f"{name}.csv"), columns) for name, columns in manifest["tables"].items()}
    if manifest["kind"] == "comparison":

        def inner(folder: str) -> Any:
            return _load(lambda name: locate(f"{folder}/{name}"), "fit.json", models)

        return Comparison(tables, info, {name: inner(folder) for name, folder in manifest["fits"].items()})
    if manifest["kind"] != "fit":
        return KINDS[manifest["kind"]](tables, info)
    with np.load(locate("arrays.npz"), allow_pickle=False) as archive:
        arrays = dict(archive)
    trials = {key.removeprefix("data:"): arrays.pop(key) for key in list(arrays) if key.startswith("data:")}
    about, covariates = manifest["data"], tables.pop("covariates", pd.DataFrame())
    labels = {"arms": tuple(about["arms"]), "states": tuple(about["states"]), "reading": about["reading"]}
    data = Data(tables["subjects"]["subject"].to_numpy(), covariates=covariates, **labels, **trials)
    return Fit(tables, info, data, get_model(info["model"]) if info["built_in"] else models.get(info["model"]), arrays)
