"""Whose trial each row is."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bandit_jax.data import cells
from bandit_jax.data.limits import MAX_TRIALS
from bandit_jax.data.table import Table
from bandit_jax.data.text import option, printable, quoted
from bandit_jax.errors import DataError


class Subjects(NamedTuple):
    """Each row's position among the IDs, and where each subject's trials begin once they are in order."""

    codes: np.ndarray
    ids: np.ndarray
    offsets: np.ndarray


def find_subjects(table: Table, column: str | None) -> Subjects:
    """The subjects in `column`, or without one, a subject for each file."""
    is_text = False
    if column is None:
        coded = cells.Coded(table.origin_codes(), list(table.files) or ["1"])
    else:
        series = table.frame[column]
        coded = cells.encode(series, cells.identifier)
        advice = f"so the row is nobody's. If it isn't a trial, leave it out with {option('keep', column + '!=')}."
        table.refuse(coded.codes < 0, column, advice)
        _refuse_totals(table, column, coded)
        is_text = table.has_types and isinstance(series.iloc[0], str)
    whole = not is_text and cells.are_integers(coded.labels)
    ids = np.array(list(map(int, coded.labels)), dtype=np.int64) if whole else np.array(coded.labels, dtype=object)
    counts = coded.counts()
    if not counts.all():
        raise DataError(f"{printable(table.origins[int(counts.argmin())].name)} has no trials.")
    if counts.max() > MAX_TRIALS:
        raise DataError(
            f"{table.name}: subject {quoted(ids[counts.argmax()])} has {counts.max():,} trials, above the limit of "
            f"{MAX_TRIALS:,}. If these are several people, name their column with {option('subject', 'COLUMN')}."
        )
    return Subjects(coded.codes, ids, np.concatenate([[0], np.cumsum(counts)]).astype(np.int64))


def _refuse_totals(table: Table, column: str, coded: cells.Coded) -> None:
    last = coded.labels[coded.codes[-1]]
    if last.casefold() in ("total", "sum", "mean", "average") and np.count_nonzero(coded.codes == coded.codes[-1]) == 1:
        advice = f"which looks like a row of totals. Leave it out with {option('keep', f'{column}!={last}')}."
        table.refuse(coded.codes == coded.codes[-1], column, advice)


def store_ids(table: Table, column: str | None, subjects: Subjects) -> None:
    """Spells and types the subject column as the IDs are. In place, so that its strings' memory is free for reuse."""
    if column is not None and not table.has_types:
        ids = pd.Categorical.from_codes(subjects.codes, subjects.ids, validate=False)
        table.frame.isetitem(table.frame.columns.get_loc(column), pd.Series(ids, index=table.frame.index, copy=False))


def value_by_subject(codes: np.ndarray, subject: np.ndarray) -> np.ndarray | None:
    """Each subject's one code (-1 if it has none), or None if some subject has several. Empty cells don't count."""
    values = np.full(int(subject.max(initial=0)) + 1, -1, dtype=codes.dtype)
    filled = codes >= 0
    if not filled.all():
        codes, subject = codes[filled], subject[filled]
    values[subject] = codes
    return values if np.array_equal(values[subject], codes) else None
