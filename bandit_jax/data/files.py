"""Paths, globs and folders to one table."""

import codecs
import glob
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from bandit_jax.data import delimited, formats
from bandit_jax.data.header import Expected
from bandit_jax.data.table import Table, join
from bandit_jax.data.text import printable
from bandit_jax.errors import DataError

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm", ".parquet")
SMALL_FILE_BYTES = 2**18
LARGE_FILE_BYTES = 2**21
BATCH_BYTES = 2**21
_NOT_TRIALS = re.compile(r"[.~].*|(readme|license|changes|participants)(\..*)?", re.IGNORECASE)
_BIDS_SUBJECT = re.compile(r"sub-[a-z0-9]+(?=_|$)", re.IGNORECASE)


def bids_subject(file_name: str) -> str | None:
    """`sub-01` for `sub-01_task-bandit_events`."""
    match = _BIDS_SUBJECT.match(file_name)
    return match[0] if match else None


def read_files(sources: Sequence[str | os.PathLike[str]], expected: Expected, sheet: str | None = None) -> Table:
    """The rows of every file, end to end."""
    paths = [path for source in sources for path in _expand(os.path.expanduser(source))]
    if not paths:
        raise DataError("There are no files to read.")
    path, count = Counter(map(os.path.abspath, paths)).most_common(1)[0]
    if count > 1:
        raise DataError(f"{printable(path)} is given {count} times.")
    return replace(join(list(_tables(paths, expected, sheet))), files=_short_names(paths))


def _expand(source: str) -> list[Path]:
    if os.path.isdir(source):
        return _in_folder(Path(source))
    if os.path.exists(source):
        return [Path(source)]
    found = [Path(name) for name in sorted(glob.glob(source, recursive=True)) if os.path.isfile(name)]
    if not found:
        problem = "No file matches" if glob.escape(source) != source else "There is no file"
        raise DataError(f"{problem} {printable(source)}.")
    return [path for path in found if not path.name.startswith("~$")]  # Excel's lock files


def _in_folder(folder: Path) -> list[Path]:
    found = sorted(folder.glob("sub-*/**/*_events.tsv*"), key=str) or [
        path
        for path in sorted(folder.glob("*"), key=str)
        if _unzipped(path).suffix.lower() in TABLE_SUFFIXES and not _NOT_TRIALS.fullmatch(path.name) and path.is_file()
    ]
    if not found:
        raise DataError(f"The folder {printable(folder)} has no file that ends in {', '.join(TABLE_SUFFIXES)}.")
    return found


def _unzipped(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path


def _short_names(paths: Sequence[Path]) -> list[str]:
    """Names without folder and extension, or with as much of those as tells the files apart."""
    names = [_unzipped(path).stem for path in paths]
    if len(set(names)) == len(names):
        return names
    parts = [Path(os.path.abspath(path)).parts for path in paths]
    shared = next((depth for depth, level in enumerate(zip(*parts)) if len(set(level)) > 1), 0)
    names = ["/".join([*each[shared:-1], name]) for each, name in zip(parts, names)]
    return names if len(set(names)) == len(names) else ["/".join(each[shared:]) for each in parts]


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DataError(f"Can't open {printable(path)}: {error.strerror}.") from None


def _contents(path: Path) -> bytes:
    with _opening(path):
        raw = path.read_bytes()
    return formats.gunzip(raw, str(path)) if raw.startswith(formats.GZIP) else raw


def _text(path: Path) -> bytes:
    return delimited.as_utf8(_contents(path), str(path))


def _open(path: Path, expected: Expected, sheet: str | None, layouts: delimited.Layouts) -> Table | delimited.TextFile:
    if sheet is None and (large := _open_in_place(path, layouts)):
        return large
    raw, name = _contents(path), str(path)
    if raw.startswith(formats.ZIP):
        return formats.read_workbook(raw, name, expected, sheet)
    if sheet is not None:
        raise DataError(f"sheet (--sheet) is for Excel workbooks, and {printable(name)} isn't one.")
    if raw.startswith(formats.PARQUET):
        return formats.read_parquet(raw, name)
    if raw.startswith(formats.OLD_EXCEL):
        raise DataError(f"{printable(name)} is an old or password-protected workbook. Save it as .xlsx or CSV.")
    text = delimited.as_utf8(raw, name)
    if _unzipped(path).suffix.lower() == ".json":
        return formats.read_json(text, name)
    return delimited.TextFile(name, text, delimited.count_lines(text), layouts.find(text, name), partial(_text, path))


def _open_in_place(path: Path, layouts: delimited.Layouts) -> delimited.TextFile | None:
    """A large file that needs no decoding, left on disk: given a path, pandas copies less and may use every core."""
    if path.suffix.lower() == ".json" or not os.path.isfile(path) or os.path.getsize(path) < LARGE_FILE_BYTES:
        return None
    n_lines, plain = 0, True
    with _opening(path), path.open("rb") as stream:

        def lines(size: int) -> bytes:
            return stream.read(size) + stream.readline()

        start = lines(delimited.SAMPLE_BYTES).removeprefix(codecs.BOM_UTF8)
        for block in chain([start], iter(partial(lines, SMALL_FILE_BYTES), b"")):
            if not block.isascii() or b"\0" in block:
                return None
            n_lines += delimited.count_lines(block)
            plain = plain and delimited.has_plain_numbers(block)
    text = delimited.as_utf8(start, str(path))
    layout = layouts.find(text, str(path))
    above_header = text.split(b"\n", layout.header_lines)[: layout.header_lines - 1]
    if text.count(b"\n") > start.count(b"\n") + 1 or b'"' in b"".join(above_header) or b"\r\r" in start:
        return None  # pandas would count these lines in another way
    plain = plain and layout.separator in ",\t "
    return delimited.TextFile(str(path), text, n_lines, layout, partial(_text, path), path, plain)


def _tables(paths: Sequence[Path], expected: Expected, sheet: str | None) -> Iterator[Table]:
    """A table for each file, or for each run of small text files that share a layout."""
    layouts = delimited.Layouts(expected)
    batch: list[delimited.TextFile] = []
    size = 0
    for path in paths:
        file = _open(path, expected, sheet, layouts)
        if batch and (isinstance(file, Table) or size > BATCH_BYTES or not _go_together(batch[-1], file)):
            yield delimited.parse(batch, expected)
            batch, size = [], 0
        if isinstance(file, Table):
            yield file
        else:
            batch.append(file)
            size += len(file.text)
    if batch:
        yield delimited.parse(batch, expected)


def _go_together(one: delimited.TextFile, other: delimited.TextFile) -> bool:
    return one.layout == other.layout and max(len(one.text), len(other.text)) < SMALL_FILE_BYTES
