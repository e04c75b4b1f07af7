"""Writes files all or nothing, and never over anyone else's."""

import contextlib
import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from bandit_jax.data import printable
from bandit_jax.errors import BanditError

PathLike = str | os.PathLike[str]


@contextlib.contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns a failure to write into a message."""
    try:
        yield
    except OSError as error:
        raise BanditError(
            f"Can't write {printable(path)}: {error.strerror or error}. Earlier results are unchanged."
        ) from error


def write_file(path: Path, write: Callable[[Path], Any]) -> None:
    """Calls `write` with a temporary path beside `path`, and then moves that file into place."""
    temporary = path.with_name(f".unfinished-{uuid.uuid4().hex}{path.suffix}")
    with explained(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            write(temporary)
            _flush(temporary)
            os.replace(temporary, path)
        finally:
            temporary.unlink(missing_ok=True)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=1, allow_nan=False) + "\n", encoding="utf-8")


class Folder:
    """The files that one manifest, such as `fit.json`, lists as its own.

    New files are written to a hidden folder, which one rename then marks as complete, and only then moved into
    place. `locate` looks there first, so a reader sees the old result or the new one, wherever a writer was killed.
    """

    def __init__(self, path: PathLike, manifest: str) -> None:
        self.path, self.manifest = Path(path).expanduser(), manifest
        self._complete = self.path / f".complete-{manifest}"

    def locate(self, name: str) -> Path:
        """Where the file of this name is."""
        if PureWindowsPath(name).anchor or ".." in PureWindowsPath(name).parts:
            raise BanditError(f"{printable(self.path / self.manifest)} is damaged: it names a file outside its folder.")
        return self._complete / name if (self._complete / name).exists() else self.path / name

    def exists(self) -> bool:
        return self.locate(self.manifest).exists()

    def check(self, names: Collection[str], overwrite: bool, protected: Collection[PathLike] = ()) -> set[str]:
        """Raises unless these files may be written. Returns those that the earlier result owns."""
        if self.path.exists() and not self.path.is_dir():
            raise BanditError(f"{printable(self.path)} is a file. Results need a folder.")
        if self.exists() and not overwrite:
            raise BanditError(
                f"{printable(self.path)} holds earlier results. To replace them, pass overwrite=True / --overwrite."
            )
        owned, inputs = self._owned(), {Path(path).expanduser().resolve() for path in protected}
        for name in {*names, self.manifest} | owned:
            path = self.path / name
            if path.resolve() in inputs:
                raise BanditError(f"{printable(path)} is an input, and would be replaced. Choose another folder.")
            if name not in owned and os.path.lexists(path):
                raise BanditError(
                    f"{printable(path)} is not part of an earlier result, and won't be replaced. Choose another folder."
                )
        return owned

    def replace(self, write: Callable[[Path], Any], overwrite: bool, protected: Collection[PathLike] = ()) -> None:
        """Calls `write` with an empty folder, and makes the files that it leaves there this folder's."""
        self.check((), overwrite, protected)
        staging = self.path / f".unfinished-{uuid.uuid4().hex}"
        with explained(self.path):
            self._finish()
            staging.mkdir(parents=True)
            try:
                write(staging)
                names = files_in(staging)
                outdated = self.check(names, overwrite, protected) - set(names)
                for name in names:
                    _flush(staging / name)
                staging.rename(self._complete)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
            for name in outdated:
                (self.path / name).unlink(missing_ok=True)
            self._finish()

    def _finish(self) -> None:
        for name in sorted(files_in(self._complete), key=lambda name: name == self.manifest):
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            os.replace(self._complete / name, self.path / name)
        shutil.rmtree(self._complete, ignore_errors=True)

    def _owned(self) -> set[str]:
        try:
            manifest = json.loads(self.locate(self.manifest).read_text(encoding="utf-8"))
            names = {*manifest["files"], *manifest["extras"], self.manifest}
        except (OSError, ValueError, KeyError, TypeError):
            return set()
        return {name for name in names if self.locate(name).exists()}


def files_in(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _flush(path: Path) -> None:
    with path.open("rb+") as file:
        os.fsync(file.fileno())
