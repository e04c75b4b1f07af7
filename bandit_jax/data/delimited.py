"""Tables in text files."""

import codecs
import csv
import io
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from charset_normalizer import from_bytes

from bandit_jax.data.cells import EMPTY_WORDS, THOUSANDS_OR_DECIMAL
from bandit_jax.data.header import HEADER_SEARCH_ROWS, Expected, column_names, find_header
from bandit_jax.data.limits import MAX_CELLS, MAX_COLUMNS
from bandit_jax.data.table import Origin, Table, join
from bandit_jax.data.text import printable
from bandit_jax.errors import DataError

ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
SEPARATORS = ",\t;| "
SAMPLE_BYTES = 2**20
ENCODING_SAMPLE_BYTES = 2**12
_DECIMAL_COMMA = re.compile(r"[+-]?[0-9]*,[0-9]+([eE][+-]?[0-9]+)?")


class Layout(NamedTuple):
    """How a file sets out its table. `header_lines` counts the header and all that is above it."""

    separator: str
    decimal: str
    header_lines: int
    cells: tuple[str, ...]


class TextFile(NamedTuple):
    """A file's text as UTF-8.

    Attributes:
        reload: Gets the whole text again, so that it needn't be kept for the sake of messages.
        path: Set if the parser is to open the file itself, in which case `text` is only its start.
        plain_numbers: Whether it is known to hold no number like 007 or +7, so that IDs may be parsed as integers.
    """

    name: str
    text: bytes
    n_lines: int
    layout: Layout
    reload: Callable[[], bytes]
    path: Path | None = None
    plain_numbers: bool = False


def as_utf8(raw: bytes, name: str) -> bytes:
    """A file's bytes as UTF-8, with one kind of line end and no mark in front."""
    sample = raw[:ENCODING_SAMPLE_BYTES] if raw.isascii() else raw  # the rest would add no evidence
    best = from_bytes(
        sample, steps=1, chunk_size=128, cp_isolation=ENCODINGS, preemptive_behaviour=False, threshold=1
    ).best()
    if best is not None and best.encoding not in ("ascii", "utf_8"):
        raw = raw.decode(best.encoding, errors="replace").encode()
    if best is None or b"\0" in raw:
        raise DataError(f"{printable(name)} is damaged, or is not text in UTF-8, UTF-16 or Windows-1252.")
    if b"\r" in raw:
        raw = raw.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return raw.removeprefix(codecs.BOM_UTF8)


class Layouts:
    """Finds layouts, once for all the files that have the same header on the same line."""

    def __init__(self, expected: Expected) -> None:
        self._expected = expected
        self._last: Layout | None = None
        self._last_top: tuple[bytes, int] | None = None

    def find(self, text: bytes, name: str) -> Layout:
        """The layout of a file's text."""
        if self._last is None or _top(text, self._last) != self._last_top:
            self._last = _find_layout(text, name, self._expected)
            self._last_top = _top(text, self._last)
        return self._last


def _top(text: bytes, layout: Layout) -> tuple[bytes, int]:
    """The header's line, and the width of the next, which row names would add to."""
    stream = io.BytesIO(text)
    header, first_row = [stream.readline() for _ in range(layout.header_lines + 1)][-2:]
    return header, len(_cells(first_row.decode(errors="replace"), layout.separator))


def _find_layout(text: bytes, name: str, expected: Expected) -> Layout:
    """The separator under which some row best resembles the header."""
    lines = [line.decode(errors="replace") for line in islice(io.BytesIO(text[:SAMPLE_BYTES]), HEADER_SEARCH_ROWS)]
    if len(text) >= SAMPLE_BYTES and len(lines) > 1 and not lines[-1].endswith("\n"):
        lines.pop()  # the sample cut it short
    # Line by line, so that a stray quotation mark in a title can't swallow the header.
    split = {mark: [_cells(line, mark) for line in lines] for mark in SEPARATORS}
    headers = {mark: find_header(rows, expected) for mark, rows in split.items()}
    # Spaces also part the words of a title, so they come last.
    separator = max(SEPARATORS, key=lambda mark: (headers[mark].usable, _parts(headers[mark].merit, mark)))
    row = headers[separator].row
    if not any(headers[separator].merit):
        raise DataError(f"{printable(name)} is empty.")
    header, body = split[separator][row], split[separator][row + 1 :]
    if len(header) > MAX_COLUMNS:
        raise DataError(f"{printable(name)} has more columns than the limit of {MAX_COLUMNS:,}.")
    return Layout(separator, _decimal(body, separator), row + 1, _covering(header, body)[: MAX_COLUMNS + 1])


def _parts(merit: tuple[int, int, int], separator: str) -> tuple[bool, tuple[int, int, int]]:
    return separator != " " and merit[1] > 0 and merit[2] > 1, (merit[0], merit[1], merit[2] * (separator != " "))


def _reader(lines: Any, separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _cells(line: str, separator: str) -> list[str]:
    try:
        return next(_reader([line.strip() if separator == " " else line.rstrip("\n")], separator), [])
    except csv.Error:  # a cell too long for the csv module, and so for a header
        return []


def _decimal(body: list[list[str]], separator: str) -> str:
    commas = [cell for row in body for cell in map(str.strip, row) if _DECIMAL_COMMA.fullmatch(cell)]
    clear = any(separator == ";" or not THOUSANDS_OR_DECIMAL.fullmatch(cell) for cell in commas)
    return "," if clear and separator != "," else "."


def _covering(header: list[str], body: list[list[str]]) -> tuple[str, ...]:
    """The header, with a nameless cell for R's row names or for a separator that ends every row."""
    longer = [row for row in body if len(row) > len(header)]
    if not any(cell.strip() for row in longer for cell in row[len(header) :]):
        return (*header, *[""] * (max(map(len, longer), default=0) - len(header)))
    rows = [row for row in body if any(row)]
    has_row_names = all(len(row) == len(header) + 1 for row in rows) and len({row[0] for row in rows}) == len(rows)
    return ("", *header) if has_row_names else tuple(header)


def parse(files: Sequence[TextFile], expected: Expected) -> Table:
    """The rows of files that share a layout, in one call to the parser, whose start-up outweighs a small file."""
    layout = files[0].layout
    names, repeated = column_names(layout.cells)
    if sum(file.n_lines for file in files) * len(names) > MAX_CELLS:
        raise DataError(f"{printable(files[0].name)} has more cells than the limit of {MAX_CELLS:,}.")
    try:
        if len(files) == 1:
            frame = _frame_of_one(files[0], expected)
            counts = [len(frame)]
        else:
            bodies = [_body(file.text, layout) for file in files]
            counts = [_count_rows(body, layout) for body in bodies]
            frame = _frame(io.BytesIO(b"".join(bodies)), 0, layout, expected.identifiers)
            if len(frame) != sum(counts):
                raise csv.Error("a quotation mark is never closed")
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error, UnicodeError, OverflowError) as error:
        if len(files) > 1:  # one at a time, to learn which is at fault
            return join([parse([file], expected) for file in files])
        raise DataError(_fault(files[0], error)) from None
    origins = [
        Origin(f.name, n, names, partial(_place, f.reload, layout), repeated, partial(_empty_rows, f.reload, layout))
        for f, n in zip(files, counts)
    ]
    return Table(frame, origins)


def _frame_of_one(file: TextFile, expected: Expected) -> pd.DataFrame:
    """IDs parse much faster as integers than as text, so that is tried where it can't change their spelling."""
    names, layout = column_names(file.layout.cells)[0], file.layout
    if file.plain_numbers:
        ids = [name for name in names if name.casefold() in expected.identifiers]
        first_row = dict(zip(names, _cells(_body(file.text, layout).split(b"\n", 1)[0].decode(), layout.separator)))
        if all(first_row.get(name, "").isdigit() for name in ids):
            frame = _frame(*_source(file), layout, frozenset())
            if (frame.dtypes[ids] == np.int64).all():
                return frame
    return _frame(*_source(file), layout, expected.identifiers)


def has_plain_numbers(lines: bytes) -> bool:
    """Whether no number after a comma, a tab, a space or a line's start begins with + or with a needless 0."""
    codes = np.frombuffer(b"\n" + lines, dtype=np.uint8)
    padded = (codes[:-2] < ord(".")) & (codes[1:-1] == ord("0")) & (codes[2:] >= ord("0"))
    return b"+" not in lines and not padded.any()


def _source(file: TextFile) -> tuple[Path | io.BytesIO, int]:
    """What the parser is to read, and how many of its rows come before the first trial."""
    if file.path is not None:
        return file.path, file.layout.header_lines
    stream = io.BytesIO(file.text)
    for _ in range(file.layout.header_lines):
        stream.readline()
    return stream, 0


def _frame(source: Path | io.BytesIO, skipped_rows: int, layout: Layout, as_text: frozenset[str]) -> pd.DataFrame:
    names, _ = column_names(layout.cells)
    identifiers = [name for name in names if name.casefold() in as_text]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)  # mixed columns are sorted out cell by cell
        warnings.simplefilter("error", pd.errors.ParserWarning)  # it warns that it drops cells
        return pd.read_csv(
            source,
            compression=None,
            sep=r"\s+" if layout.separator == " " else layout.separator,
            decimal=layout.decimal,
            skiprows=skipped_rows,
            header=None,
            names=names,
            index_col=False,
            dtype=dict.fromkeys(identifiers, object),  # as categories, pandas would read 007 as 7
            keep_default_na=False,
            na_values={name: [""] if name in identifiers else EMPTY_WORDS for name in names},
            skipinitialspace=True,
            skip_blank_lines=False,
        )


def _body(text: bytes, layout: Layout) -> bytes:
    body = b"".join(text.split(b"\n", layout.header_lines)[layout.header_lines :])
    return body if body.endswith(b"\n") else body + b"\n"


def _records(body: bytes, layout: Layout) -> Iterator[tuple[int, list[str]]]:
    """Each row's first line and its cells. A quoted cell may span lines."""
    reader = _reader((line.decode(errors="replace") for line in io.BytesIO(body)), layout.separator)
    lines_read = 0
    for cells in reader:
        yield layout.header_lines + lines_read + 1, cells
        lines_read = reader.line_num


def count_lines(text: bytes) -> int:
    """The line ends in `text`, several times faster than by `bytes.count`."""
    codes = np.frombuffer(text, dtype=np.uint8)
    return sum(int(np.count_nonzero(codes[at : at + 2**18] == ord("\n"))) for at in range(0, len(codes), 2**18))


def _count_rows(body: bytes, layout: Layout) -> int:
    if b'"' not in body:
        return count_lines(body)
    return len(list(_reader(io.StringIO(body.decode()), layout.separator)))


def _place(reload: Callable[[], bytes], layout: Layout, row: int) -> str:
    body = _body(reload(), layout)
    if b'"' not in body:
        return f"line {layout.header_lines + row + 1}"
    try:
        return f"line {next(islice(_records(body, layout), row, None))[0]}"
    except (csv.Error, StopIteration):
        return f"row {row + 1} under the header"


def _empty_rows(reload: Callable[[], bytes], layout: Layout) -> list[int] | None:
    try:
        records = _records(_body(reload(), layout), layout)
        return [row for row, (_, cells) in enumerate(records) if not "".join(cells).strip()]
    except csv.Error:
        return None


def _fault(file: TextFile, error: Exception) -> str:
    name, width, line = printable(file.name), len(file.layout.cells), file.layout.header_lines
    try:
        for line, cells in _records(_body(file.reload(), file.layout), file.layout):
            if len(cells) - (file.layout.separator == " " and cells[-1:] == [""]) > width:
                return f"{name}, line {line}: {len(cells)} cells, but the header has {width}."
    except csv.Error:
        line += 1
    if "EOF inside string" in str(error):
        return f"{name}, line {line}: a quotation mark is never closed."
    return f"{name} can't be read as a table: {printable(str(error).strip())}"
