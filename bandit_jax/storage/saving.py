"""Saves results. docs/saved-results.md describes the format."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bandit_jax.errors import import_extra
from bandit_jax.inference.comparison import Comparison
from bandit_jax.inference.fitted import Fit
from bandit_jax.inference.results import Result
from bandit_jax.storage.files import Folder, PathLike, checksum, files_in, write_json
from bandit_jax.storage.tables import write_table
from bandit_jax.version import __version__

FORMAT_VERSION = 1
Extras = Mapping[str, Callable[[Path], Any]]


def save(
    result: Result,
    folder: PathLike,
    overwrite: bool = False,
    extras: Extras | None = None,
    protected: Collection[PathLike] = (),
) -> Path:
    """Writes the result, all or nothing.

    Args:
        result: A fit, comparison, study or check.
        folder: Where to. Files there that are no part of an earlier result stay as they are.
        overwrite: Whether to replace an earlier result of the same kind.
        extras: Further files by name, such as figures, each with a function that writes it to a path.
        protected: Files that must not be replaced in any case, such as the input.
    """
    target = Folder(folder, f"{result.kind}.json")
    target.replace(lambda staging: _write(result, staging, extras or {}), overwrite, protected)
    return target.path


def save_files(
    kind: str,
    folder: PathLike,
    files: Extras,
    info: Mapping[str, Any],
    overwrite: bool = False,
    protected: Collection[PathLike] = (),
) -> Path:
    """Like `save`, for output that isn't loaded again, such as simulated trials. `<kind>.json` lists it."""
    target = Folder(folder, f"{kind}.json")
    target.replace(lambda staging: _write_manifest(kind, staging, dict(info), files), overwrite, protected)
    return target.path


def _write(result: Result, folder: Path, extras: Extras) -> None:
    tables, content = result.tables, result.info
    if isinstance(result, Fit):
        data = result.data
        tables["covariates"] = data.covariates[content["covariates"]] if content["covariates"] else pd.DataFrame()
        arrays = {f"data:{f.name}": getattr(data, f.name) for f in fields(data) if f.name not in ("subjects", "row")}
        plain: dict[str, Any] = {name: value for name, value in arrays.items() if isinstance(value, np.ndarray)}
        plain |= result.arrays
        np.savez(folder / "arrays.npz", **plain)
        content["data"] = {"arms": data.arms, "states": data.states, "reading": data.reading}
        if result.method == "nuts":
            import_extra("h5netcdf", "nuts")
            extras = {"draws.nc": lambda path: result.to_arviz().to_netcdf(path, engine="h5netcdf"), **extras}
    if isinstance(result, Comparison):
        content["fits"] = {name: f"fits/{k + 1}" for k, name in enumerate(result.fits)}
        for name, inner in content["fits"].items():
            (folder / inner).mkdir(parents=True)
            _write(result.fits[name], folder / inner, {})
    content["tables"] = {
        name: write_table(own, folder / f"{name}.csv") for name, own in tables.items() if len(own.columns)
    }
    _write_manifest(result.kind, folder, content, extras)


def _write_manifest(kind: str, folder: Path, content: dict[str, Any], extras: Extras) -> None:
    files = {name: checksum(folder / name) for name in files_in(folder)}
    for name, write in extras.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder / name)
    versions = {"format_version": FORMAT_VERSION, "package_version": __version__, "kind": kind}
    write_json(folder / f"{kind}.json", versions | content | {"files": files, "extras": list(extras)})
