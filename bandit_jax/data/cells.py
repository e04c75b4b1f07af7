"""What a column's cells stand for: labels, numbers or nothing.

Cells are interpreted once per distinct value, never once per row.
"""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

BLOCK_ROWS = 2**17
FEW_VALUES = 8
EMPTY_WORDS = ("", "NA", "N/A", "n/a", "NaN", "nan", "None", "null", "NULL", "<NA>", "#N/A")
_EMPTY = frozenset(word.casefold() for word in EMPTY_WORDS)
_TRUTH = {"true": "1", "false": "0"}
_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:[eE][+-]?[0-9]+)?")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
# 1,250 is a thousand and more in English, and a little over one in German.
THOUSANDS_OR_DECIMAL = re.compile(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}")


class Coded(NamedTuple):
    """A column as positions in a list of distinct labels, with -1 for an empty cell."""

    codes: np.ndarray
    labels: list[str]

    def translate(self, values: Sequence[object], empty: object, dtype: type) -> np.ndarray:
        """Each row's entry in `values`, which has one per label."""
        return np.array([*values, empty], dtype=dtype)[self.codes]

    def counts(self) -> np.ndarray:
        """How many rows hold each label."""
        if len(self.labels) <= FEW_VALUES:
            return np.array([np.count_nonzero(self.codes == code) for code in range(len(self.labels))])
        starts = run_starts(self.codes)
        lengths = np.diff(starts, append=len(self.codes))
        return np.bincount(self.codes[starts] + 1, lengths, len(self.labels) + 1)[1:].astype(np.int64)


def number(text: str) -> float | None:
    """The number that `text` spells, with a decimal point or comma."""
    text = text.replace("\N{MINUS SIGN}", "-")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def label(cell: object) -> str | None:
    """One spelling for a cell's value, so that 1, "1" and "1.0" agree; None if it is empty."""
    text = unicodedata.normalize("NFC", str(cell).strip())  # an accent may be a character of its own
    folded = text.casefold()
    if folded in _EMPTY:
        return None
    # A comma in a label more often joins two stimuli, as in "1,2", than it marks decimals.
    value = None if "," in text.rstrip("0").removesuffix(",") else number(text)
    if value is None or abs(value) >= 2**53:
        return _TRUTH.get(folded, text)
    return str(int(value)) if value.is_integer() else repr(value)


def identifier(cell: object) -> str | None:
    """A cell as an ID, which keeps its spelling: 007 is not 7, and NA is somebody's initials."""
    if isinstance(cell, str):
        return cell.strip() or None
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell).strip() or None


def are_integers(labels: Sequence[str]) -> bool:
    """Whether every label would come back from an int64 as it is spelled."""
    return all(map(_INTEGER.fullmatch, labels))


def distinct(column: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Each row's position among the column's raw values, in order of first appearance."""
    try:
        return pd.factorize(column)
    except (TypeError, NotImplementedError):  # cells that hold lists
        return pd.factorize(column.astype(object).map(str, na_action="ignore"))


def encode(column: pd.Series, spell: Callable[[object], str | None] = label) -> Coded:
    """The column's labels, in order of first appearance."""
    positions: dict[str, int] = {}

    def codes_of(rows: pd.Series) -> np.ndarray:
        codes, values = distinct(rows)
        spelled = map(spell, values.tolist())
        merged = [-1 if text is None else positions.setdefault(text, len(positions)) for text in spelled]
        return np.array([*merged, -1], dtype=np.min_scalar_type(-len(positions) - 2))[codes]

    if len(column) > BLOCK_ROWS and (starts := _long_runs(column)) is not None:  # as IDs have
        codes = np.repeat(codes_of(column.iloc[starts]), np.diff(starts, append=len(column)))
    elif len(column) > BLOCK_ROWS and (few := _few_numbers(column)) is not None:  # as choices are
        codes = codes_of(pd.Series(few[1]))[few[0]]
    else:
        codes = codes_of(column)
    return Coded(codes, list(positions))


def _long_runs(column: pd.Series) -> np.ndarray | None:
    """Where runs of one value begin, if there are few. A run may be split in two."""
    if column.dtype == "category":
        values = column.array.codes
    elif column.dtype == object:
        # The parser reuses one string for equal cells, and addresses compare far faster than strings.
        objects = np.ascontiguousarray(column.to_numpy())
        values = np.frombuffer(objects.data, dtype=np.intp)
    elif column.dtype == np.int64:
        values = column.to_numpy()
    else:
        return None
    return run_starts(values) if len(run_starts(values[:BLOCK_ROWS])) < BLOCK_ROWS / 8 else None


def _few_numbers(column: pd.Series) -> tuple[np.ndarray, np.ndarray] | None:
    """Each row's position among a few numbers that all show early, and those. Comparing is faster than hashing."""
    if column.dtype not in (np.int64, np.float64):
        return None
    values = column.to_numpy()
    few = pd.unique(values[:BLOCK_ROWS])
    if len(few) > FEW_VALUES:
        return None
    positions = np.full(len(values), -1, dtype=np.int8)
    for start in range(0, len(values), BLOCK_ROWS):
        block = values[start : start + BLOCK_ROWS]
        for count, value in enumerate(few, start=1):
            equal = np.isnan(block) if np.isnan(value) else block == value
            positions[start : start + BLOCK_ROWS] += equal.view(np.int8) * count
    return (positions, few) if positions.min() >= 0 else None


def run_starts(values: np.ndarray) -> np.ndarray:
    """Where each run of equal values begins."""
    return np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1])


def is_numeric(column: pd.Series) -> bool:
    """Whether the column is stored as real numbers or truth values."""
    return column.dtype.kind in "biuf"


def is_empty(column: pd.Series) -> np.ndarray:
    """True for each cell that holds nothing, or a word such as NA."""
    return column.isna().to_numpy() if is_numeric(column) else encode(column).codes < 0


def in_order(labels: Sequence[str]) -> list[str]:
    """Numbers by size, then words by the alphabet."""
    return sorted(labels, key=lambda text: (number(text) is None, number(text) or 0, text.casefold(), text))


def typed(column: pd.Series) -> np.ndarray:
    """Numbers if every filled cell is one, otherwise text; NaN for an empty cell either way."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "bimM":
        return column.to_numpy()
    if is_numeric(column):
        values = column.to_numpy(dtype=float, na_value=np.nan)
    else:
        coded = encode(column, _trimmed)
        numbers = [number(text) for text in coded.labels]
        if None in numbers:
            return coded.translate(coded.labels, np.nan, object)
        values = coded.translate(numbers, np.nan, float)
    whole = column.dtype.kind != "f" and (np.abs(values) < 2**53).all() and (values % 1 == 0).all()
    return values.astype(np.int64) if whole else values


def _trimmed(cell: object) -> str | None:
    text = str(cell).strip()
    # As a covariate, "none" or "Na" is a level like any other.
    return None if text in EMPTY_WORDS else text
