"""Files that aren't plain tables of text: gzip, Excel workbooks, Parquet and JSON."""

import gzip
import io
import json
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from bandit_jax.data.frames import from_pandas
from bandit_jax.data.header import HEADER_SEARCH_ROWS, Expected, Header, column_names, find_header
from bandit_jax.data.limits import MAX_PARQUET_CELLS, MAX_SHEET_CELLS, MAX_UNPACKED_BYTES, MAX_WORKBOOK_BYTES
from bandit_jax.data.table import Origin, Table
from bandit_jax.data.text import listed, option, printable, quoted
from bandit_jax.errors import BanditError, DataError, QuestionError, import_extra

GZIP, ZIP, PARQUET, OLD_EXCEL = b"\x1f\x8b", b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0"
BEST_GZIP_RATIO = 1032


@contextmanager
def _reading(name: str, kind: str) -> Iterator[None]:
    """The libraries raise errors of many classes for a damaged file."""
    try:
        yield
    except (BanditError, MemoryError):
        raise
    except Exception as error:
        raise DataError(f"{printable(name)} can't be read as {kind}: {printable(error)}") from None


def _limit(name: str, size: int, most: int, unit: str) -> None:
    if size > most:
        raise DataError(f"{printable(name)} unpacks to more than the limit of {most:,} {unit}.")


def gunzip(raw: bytes, name: str) -> bytes:
    """What a gzip file holds."""
    with _reading(name, "gzip"), gzip.GzipFile(fileobj=io.BytesIO(raw)) as stream:
        if len(raw) * BEST_GZIP_RATIO > MAX_UNPACKED_BYTES:
            # Seeking measures the contents without holding them.
            _limit(name, stream.seek(MAX_UNPACKED_BYTES + 1), MAX_UNPACKED_BYTES, "bytes")
            stream.seek(0)
        return stream.read()


def read_parquet(raw: bytes, name: str) -> Table:
    """The table in a Parquet file."""
    parquet = import_extra("pyarrow.parquet", "formats")
    with _reading(name, "Parquet"):
        about = parquet.read_metadata(io.BytesIO(raw))
        size = sum(about.row_group(group).total_byte_size for group in range(about.num_row_groups))
        _limit(name, size, MAX_UNPACKED_BYTES, "bytes")
        _limit(name, about.num_rows * about.num_columns, MAX_PARQUET_CELLS, "cells")
        # As dictionaries, a long text that every row repeats is held once.
        file = parquet.ParquetFile(io.BytesIO(raw), read_dictionary=about.schema.names)
        return from_pandas(file.read().to_pandas(), name)


def read_json(text: bytes, name: str) -> Table:
    """A list with an object for each row, as jsPsych saves it."""
    with _reading(name, "JSON"):
        rows = json.loads(text)
        if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
            raise ValueError("it must be a list with an object for each row")
        _limit(name, len(rows) * len(set().union(*rows)), MAX_SHEET_CELLS, "cells")
        return from_pandas(pd.DataFrame(rows), name)


def read_workbook(raw: bytes, name: str, expected: Expected, sheet: str | None) -> Table:
    """The table on one sheet of an Excel workbook."""
    openpyxl = import_extra("openpyxl", "formats")
    with _reading(name, "an Excel workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and other things that aren't cells
        with zipfile.ZipFile(io.BytesIO(raw)) as archive:
            _limit(name, sum(entry.file_size for entry in archive.infolist()), MAX_WORKBOOK_BYTES, "bytes")
        book = openpyxl.load_workbook(io.BytesIO(raw), read_only=True, data_only=True)
        headers = {page.title: _header(page, name, expected) for page in book.worksheets}
        title = _choose_sheet(headers, name, sheet)
        top = headers[title].row
        rows = list(_rows(book[title], name))[top:]
    if not any(rows):
        raise DataError(f"{printable(name)} is empty.")
    grid = pd.DataFrame(rows[1:], dtype=object).reindex(columns=range(max(map(len, rows))))
    names, repeated = column_names(_as_text(rows[0]) + [""] * (grid.shape[1] - len(rows[0])))
    empty = np.flatnonzero(grid.isna().all(axis=1)).tolist()
    origin = Origin(name, len(grid), names, lambda row: f"sheet '{title}', row {top + row + 2}", repeated, empty.copy)
    return Table(grid.set_axis(names, axis=1).infer_objects(), [origin])


def _as_text(row: tuple[object, ...]) -> list[str]:
    return ["" if cell is None else str(cell) for cell in row]


def _rows(page: Any, name: str) -> Iterator[tuple[object, ...]]:
    page.reset_dimensions()  # some programs store wrong ones
    width = 1
    for count, row in enumerate(page.iter_rows(values_only=True), start=1):
        width = max(width, len(row))
        _limit(name, count * width, MAX_SHEET_CELLS, "cells")
        yield tuple(row)


def _header(page: Any, name: str, expected: Expected) -> Header:
    return find_header([_as_text(row) for row in islice(_rows(page, name), HEADER_SEARCH_ROWS)], expected)


def _choose_sheet(headers: dict[str, Header], name: str, sheet: str | None) -> str:
    if sheet is not None:
        for title in headers:
            if title.strip().casefold() == sheet.casefold():
                return title
        raise DataError(f"{printable(name)} has no sheet {quoted(sheet)}. Its sheets are {listed(list(headers))}.")
    usable = [title for title, header in headers.items() if header.usable]
    if len(usable) > 1:
        raise QuestionError(
            f"{printable(name)} has several sheets that could be the data: {listed(usable)}. "
            f"Name one, as in {option('sheet', usable[0])}."
        )
    return max(headers, key=lambda title: headers[title].merit)
