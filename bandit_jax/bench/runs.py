"""A benchmark's results: as JSON, and beside another's."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bandit_jax.bench.cases import STAGES, Case
from bandit_jax.data import printable
from bandit_jax.errors import BanditError
from bandit_jax.storage.files import Folder, PathLike
from bandit_jax.storage.saving import FORMAT_VERSION

KIND = "bench"
FIGURES = ["compile_s", "transfer_s", "run_s", "subjects_per_second", "error"]


class Run(NamedTuple):
    """One machine's measurements.

    Attributes:
        machine: The hardware and the versions.
        table: A row per case, with its times, its `error` against the reference, and whether that is `ok`.
    """

    machine: dict[str, Any]
    table: pd.DataFrame

    def record(self) -> dict[str, Any]:
        """In values that JSON can hold."""
        return {
            "machine": self.machine,
            "results": json.loads(self.table.to_json(orient="records", double_precision=15)),
        }


def load(path: PathLike) -> Run:
    """The run in a JSON file, or in the folder that it was saved to."""
    file = Path(path).expanduser()
    file = Folder(file, f"{KIND}.json").locate(f"{KIND}.json") if file.is_dir() else file
    try:
        content = json.loads(file.read_text(encoding="utf-8"))
        is_newer = content["format_version"] > FORMAT_VERSION
        run = None if is_newer else Run(dict(content["machine"]), _table(content["results"]))
    except (ValueError, LookupError, TypeError) as error:
        raise BanditError(f"{printable(file)} is damaged, or holds no results of `bandit-jax bench`.") from error
    if run is None:
        raise BanditError(f"{printable(file)} comes from a newer bandit_jax. Upgrade this one.")
    return run


def compare(a: Run, b: Run) -> pd.DataFrame:
    """A row for each case that both measured. `speedup` is B's throughput over A's."""
    keys = list(Case._fields)
    both = a.table.merge(b.table, on=keys, suffixes=("_a", "_b"))
    if both.empty:
        raise BanditError("These runs have no case in common. Run both with the same options.")
    both = both.assign(
        speedup=both["subjects_per_second_b"] / both["subjects_per_second_a"], ok=both["ok_a"] & both["ok_b"]
    )
    return both[
        [*keys, "subjects_per_second_a", "subjects_per_second_b", "speedup", "compile_s_a", "compile_s_b", "ok"]
    ]


def _table(rows: Any) -> pd.DataFrame:
    types = Case.__annotations__ | dict.fromkeys(FIGURES, float) | {"ok": bool}
    table = pd.DataFrame(rows)[list(types)].astype(types)
    if not table["stage"].isin(list(STAGES)).all():
        raise ValueError("unknown stage")
    return table
