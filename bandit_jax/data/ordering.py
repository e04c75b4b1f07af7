"""The order in which the rows were played, and where values start afresh."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from bandit_jax.data import cells
from bandit_jax.data.roles import Roles
from bandit_jax.data.subjects import Subjects, value_by_subject
from bandit_jax.data.table import Table
from bandit_jax.data.text import option, quoted
from bandit_jax.errors import DataError

GLANCE_ROWS = 10_000
_DIGITS = re.compile(r"[0-9]{1,18}")


class Order(NamedTuple):
    """Each trial's row, None if that is the table's order, and the columns within which trial numbers count."""

    rows: np.ndarray | None
    blocks: tuple[str, ...] = ()

    def arrange(self, values: np.ndarray) -> np.ndarray:
        """Values of rows as values of trials."""
        return values if self.rows is None else values[self.rows]


def find_order(table: Table, roles: Roles, subjects: Subjects) -> Order:
    """Subject by subject, in the order of the trial numbers, or without any in the order of the file."""
    subject = subjects.codes
    if roles.trial is None:
        return Order(None if (subject[1:] >= subject[:-1]).all() else np.argsort(subject, kind="stable"))
    trial = _trial_ranks(table, roles.trial)
    # Numbers that run through a subject give the order alone, even where a condition comes back later.
    attempts = [(), roles.block]
    if roles.block and roles.reset and roles.reset not in roles.block:
        attempts.append((roles.reset, *roles.block))
    for blocks in dict.fromkeys(attempts):
        ranks = [subject, *(_block_ranks(table, column, subject, column == roles.reset) for column in blocks), trial]
        rows, twins = _sort([each[:GLANCE_ROWS] for each in ranks])
        if twins is None and len(trial) > GLANCE_ROWS:
            rows, twins = _sort(ranks)
        if twins is None:
            return Order(rows, blocks)
    assert twins is not None
    raise DataError(_repeated_trial(table, roles.trial, blocks, subjects, twins))


def find_resets(table: Table, column: str | None, subjects: Subjects, order: Order) -> np.ndarray | None:
    """True on each trial where `column` differs from the same subject's trial before."""
    if column is None:
        return None
    codes = order.arrange(_filled(table, column).codes)
    reset = np.concatenate([[False], codes[1:] != codes[:-1]])
    reset[subjects.offsets[:-1]] = False
    return reset if reset.any() else None


def _sort(ranks: Sequence[np.ndarray]) -> tuple[np.ndarray | None, tuple[int, int] | None]:
    """The rows in the order of their ranks (None if they are already), and two rows that tie, if any do."""
    if _ascending(ranks):
        return None, None
    key = ranks[0].astype(np.int64)
    for rank in ranks[1:]:
        size = int(rank.max()) + 1
        if (int(key.max()) + 1) * size >= 2**63:
            key = np.unique(key, return_inverse=True)[1]
        key *= size
        key += rank
    rows = np.argsort(key)
    key.sort()
    ties = np.flatnonzero(key[1:] == key[:-1])
    return rows, (int(rows[ties[0]]), int(rows[ties[0] + 1])) if len(ties) else None


def _ascending(ranks: Sequence[np.ndarray]) -> bool:
    rises = ranks[-1][1:] > ranks[-1][:-1]
    for rank in reversed(ranks[:-1]):
        rises &= rank[1:] == rank[:-1]
        rises |= rank[1:] > rank[:-1]
    return bool(rises.all())


def _trial_ranks(table: Table, column: str) -> np.ndarray:
    series = table.frame[column]
    if isinstance(series.dtype, np.dtype) and series.dtype.kind == "i":
        values = series.to_numpy()
        if values.min() >= 0 and values.max() < 2**31:
            return values
    values = table.numbers(column, np.ones(len(series), dtype=bool))
    table.refuse(np.isnan(values), column, _empty_advice(column))
    return pd.factorize(values, sort=True)[0]


def _empty_advice(column: str) -> str:
    return f"so the row has no place. If it isn't a trial, leave it out with {option('keep', column + '!=')}."


def _filled(table: Table, column: str) -> cells.Coded:
    coded = cells.encode(table.frame[column], _level)
    table.refuse(coded.codes < 0, column, _empty_advice(column))
    return coded


def _level(cell: object) -> str | None:
    # A condition may well be called "none".
    return "none" if isinstance(cell, str) and cell.strip() == "none" else cells.label(cell)


def _block_ranks(table: Table, column: str, subject: np.ndarray, resets: bool) -> np.ndarray:
    """Numbered blocks rank by number, and named ones as each subject's rows first show them."""
    coded = cells.encode(table.frame[column], _level)
    if value_by_subject(coded.codes, subject) is not None:
        return np.zeros(len(subject), dtype=np.int8)
    table.refuse(coded.codes < 0, column, _empty_advice(column))
    numbers = _block_numbers(coded.labels)
    if numbers is not None:
        return np.argsort(np.argsort(numbers)).astype(coded.codes.dtype)[coded.codes]
    ranks = pd.factorize(subject.astype(np.int64) * len(coded.labels) + coded.codes)[0]
    if not resets:
        grouped = ranks[np.argsort(subject, kind="stable")]
        if np.count_nonzero(np.diff(grouped)) > ranks.max():
            raise DataError(
                f"{table.name}: the blocks in column {quoted(column)} have no numbers and their rows are mixed, so "
                f"their order is unknown. Number them, or if each starts afresh, give {option('reset', column)}."
            )
    return ranks


def _block_numbers(labels: list[str]) -> list[float] | None:
    """The numbers in labels such as 2 or day2, which differ in nothing else."""
    numbers = [value for value in map(cells.number, labels) if value is not None]
    if len(numbers) == len(labels):
        return numbers
    digits = [_DIGITS.findall(text) for text in labels]
    if len({_DIGITS.sub("", text) for text in labels}) == 1 and all(len(each) == 1 for each in digits):
        return [float(each[0]) for each in digits]
    return None


def _repeated_trial(
    table: Table, column: str, blocks: tuple[str, ...], subjects: Subjects, twins: tuple[int, int]
) -> str:
    first, second = sorted(twins)
    trial, *levels = (cells.label(table.frame[name].iloc[first]) for name in (column, *blocks))
    within = "".join(f" in {quoted(name)} {quoted(level)}" for name, level in zip(blocks, levels))
    return (
        f"{table.where(second)}: subject {quoted(subjects.ids[subjects.codes[first]])} has trial {trial}{within} "
        f"twice, as it is also at {table.where(first)}. If two people share an ID, give each their own. "
        f"If trial numbers start again within some column, name it with {option('block', 'COLUMN')}. "
        f"If a trial takes several rows, pick one with {option('keep', 'COLUMN=VALUE')}."
    )
