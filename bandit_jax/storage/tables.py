"""Tables as CSV that a spreadsheet won't run, and that read back exactly."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

# A spreadsheet takes text that starts like this for a formula. An apostrophe in front keeps it text.
NEEDS_APOSTROPHE = r"^(?=\s*[=+\-@]|['\t\r])"
NUMERIC_KINDS = "biuf"
# From 3.1 on pandas always reads floats exactly, and warns of this option.
EXACT_FLOATS = {"float_precision": "round_trip"} if pd.__version__.startswith(("2.", "3.0.")) else {}


def write_table(table: pd.DataFrame, path: Path) -> list[dict[str, Any]]:
    """Writes the table, and returns what `read_table` needs to know of its columns."""
    columns, cells = [], {}
    for k, (name, column) in enumerate(table.items()):
        is_numeric = isinstance(column.dtype, np.dtype) and column.dtype.kind in NUMERIC_KINDS
        kind = column.dtype.name if is_numeric else "text or missing" if column.isna().any() else "text"
        columns.append({"name": str(name), "type": kind})
        cells[k] = column.to_numpy() if is_numeric or pd.api.types.is_numeric_dtype(column) else _escaped(column)
    header = _escaped(pd.Series(table.columns, dtype=object))
    pd.DataFrame(cells).to_csv(path, header=list(header), index=False, encoding="utf-8", lineterminator="\r\n")
    return columns


def read_table(path: Path, columns: list[dict[str, Any]]) -> pd.DataFrame:
    """The table that `write_table` was given."""
    texts = [k for k, column in enumerate(columns) if column["type"].startswith("text")]
    types = {k: object if k in texts else np.dtype(column["type"]) for k, column in enumerate(columns)}
    missing = {k: [""] for k, column in enumerate(columns) if column["type"] != "text"}
    options = {"keep_default_na": False, "na_values": missing, "skip_blank_lines": False} | EXACT_FLOATS
    table = pd.read_csv(path, header=0, names=range(len(columns)), dtype=types, encoding="utf-8", **options)
    for k in texts if len(table) else []:
        table[k] = pd.Series([cell.removeprefix("'") if isinstance(cell, str) else cell for cell in table[k]])
    return table.set_axis([column["name"] for column in columns], axis=1)


def _escaped(column: pd.Series) -> np.ndarray:
    codes, values = pd.factorize(column)
    texts = pd.Series([str(value) for value in values], dtype=object).str.replace(NEEDS_APOSTROPHE, "'", regex=True)
    return np.append(texts.to_numpy(), "")[codes]
