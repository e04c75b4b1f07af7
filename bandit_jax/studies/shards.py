"""Finished replications: in memory and, for a study with a folder, on disk as they come."""

import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from bandit_jax.data import printable
from bandit_jax.errors import BanditError
from bandit_jax.storage.files import Folder, PathLike, write_file, write_json
from bandit_jax.storage.saving import FORMAT_VERSION
from bandit_jax.studies.replications import Records

TABLE_FILES = [f"{name}.csv" for name in ("table", "population", "trade_offs", "failures", "power", "confusion")]


class Shards:
    """The records of each cell, by its key."""

    def __init__(self, out: PathLike | None, design: dict[str, Any]) -> None:
        self.parts: dict[str, list[Records]] = {key: [] for key in design["cells"]}
        self.folder = None if out is None else Path(out).expanduser() / "shards"
        if self.folder is not None:
            _claim(self.folder, design)
            for key, parts in self.parts.items():
                parts.extend(filter(None, map(_read, sorted(self.folder.glob(f"{key}-*.npz")))))

    def done(self, key: str) -> set[int]:
        return {index for part in self.parts[key] for index in part["index"].tolist()}

    def add(self, key: str, records: Records) -> None:
        if self.folder is not None:
            name = f"{key}-{records['index'][0]}-{records['index'][-1]}.npz"
            write_file(self.folder / name, lambda path: np.savez(path, **records))  # type: ignore[arg-type]
        self.parts[key].append(records)

    def first(self, count: int) -> dict[str, Records]:
        """Each cell's records below index `count`, once each and in order."""
        found = {}
        for key, parts in self.parts.items():
            index, rows = np.unique([i for part in parts for i in part["index"]], return_index=True)
            if (index < count).any():
                found[key] = {
                    name: np.concatenate([part[name] for part in parts])[rows[index < count]] for name in parts[0]
                }
        return found


def _claim(shards: Path, design: dict[str, Any]) -> None:
    """Marks the folder as this study's, unless it is another's."""
    results, mark = Folder(shards.parent, "study.json"), shards / "design.json"
    results.check(TABLE_FILES, overwrite=True)
    for path in (mark, results.locate("study.json")):
        if path.exists():
            try:
                earlier = json.loads(path.read_text(encoding="utf-8"))
                version, theirs = earlier["format_version"], dict(earlier["design"])
                newer = version > FORMAT_VERSION
            except (ValueError, KeyError, TypeError) as error:
                raise BanditError(
                    f"{printable(path)} is damaged, so the study there can't be told from another."
                ) from error
            if newer:
                raise BanditError(f"{printable(path)} has format {version}, from a newer bandit_jax. Upgrade this one.")
            if differing := [name for name in design if theirs.get(name) != design[name]]:
                raise BanditError(
                    f"{printable(shards.parent)} holds another study, with different {' and '.join(differing)}. "
                    "Only the number of replications may change. Choose another folder."
                )
    if not mark.exists():
        write_file(mark, lambda path: write_json(path, {"format_version": FORMAT_VERSION, "design": design}))


def _read(path: Path) -> Records | None:
    """A shard, or None for a damaged one, whose replications are then run again."""
    try:
        with np.load(path, allow_pickle=False) as archive:
            records = dict(archive)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile):
        return None
    return records if "index" in records else None
