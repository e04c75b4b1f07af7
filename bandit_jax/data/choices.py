"""The arms, the one that each row chose, and those that were on offer."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bandit_jax.data import cells
from bandit_jax.data.cells import Coded
from bandit_jax.data.dataset import MISSED
from bandit_jax.data.limits import MAX_ARMS
from bandit_jax.data.options import Options
from bandit_jax.data.questions import doubtful_codes
from bandit_jax.data.roles import Roles
from bandit_jax.data.table import Table
from bandit_jax.data.text import listed, option, quoted
from bandit_jax.errors import DataError, QuestionError

GLANCE_ROWS = 10_000
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[0-9]+")
_SIDES = {2: ("left", "right"), 3: ("left", "middle", "right")}
_SIDE_SPELLINGS = {"l": "left", "r": "right", "arrowleft": "left", "arrowright": "right", "center": "middle"}


class Choices(NamedTuple):
    """Arms by position in `arms`. `offers` has the arm in each offered column, rows x columns, -1 where empty."""

    arms: tuple[str, ...]
    chosen: np.ndarray
    offers: np.ndarray | None
    notes: list[str]

    def offered(self) -> np.ndarray | None:
        """Rows x arms, True for the arms on offer, and for every arm on a missed trial that names none."""
        if self.offers is None:
            return None
        mask = np.stack([(self.offers == arm).any(axis=1) for arm in range(len(self.arms))], axis=1)
        mask[~mask.any(axis=1)] = True
        return mask


def find_choices(table: Table, roles: Roles, options: Options) -> Choices:
    """What each row chose."""
    answers = _answers(table, roles, options)
    if not answers.labels:
        raise DataError(f"{table.name} has no answered trial in column {quoted(roles.choice)}.")
    if roles.offered:
        return _among_offers(table, roles, options, answers)
    arms, notes = options.arms, []
    if not arms:
        doubt = doubtful_codes(table, roles.choice, answers)
        if doubt and options.missing is None:
            raise QuestionError(f"{doubt.evidence} {doubt.advice}")
        notes = [doubt.evidence] if doubt else []
        arms = _arms_among(table, roles.choice, answers.labels)
    return Choices(arms, _as_arms(table, roles.choice, answers, arms), None, notes)


def columns_named_after(labels: Sequence[str], columns: Sequence[str]) -> list[int] | None:
    """For each label, the position of the one column that has it as a word of its name, if each has its own."""
    words = [{_side(word) for word in [name, *_WORDS.findall(name)]} for name in columns]
    found = [[position for position, each in enumerate(words) if _side(text) in each] for text in labels]
    positions = [each[0] for each in found if len(each) == 1]
    return positions if len(set(positions)) == len(labels) else None


def _sides(columns: Sequence[str]) -> tuple[str, ...]:
    """The offered columns' sides, taken to run from left to right unless a name says otherwise."""
    sides = _SIDES.get(len(columns), ())
    agree = all(columns_named_after([side], columns) in (None, [index]) for index, side in enumerate(sides))
    return sides if agree else ()


def _side(word: str) -> str:
    return _SIDE_SPELLINGS.get(word.casefold(), word.casefold())


def _encode(table: Table, column: str, role: str, options: Options, ignored: np.ndarray | None = None) -> Coded:
    """A column of arms. Labels that differ only in letter case are one, unless `arms` tells them apart."""
    series = table.frame[column] if ignored is None else table.frame[column].mask(ignored)
    missing = {code.casefold() for code in options.missing or () if role == "choice" or not options.by_position}
    spelling = {arm.casefold(): arm for arm in options.arms}

    def spell(cell: object) -> str | None:
        text = cells.label(cell)
        if text is None or text.casefold() in missing:
            return None
        return text if text in options.arms else spelling.setdefault(text.casefold(), text)

    for rows in (series.iloc[:GLANCE_ROWS], series):  # a glance spares spelling out millions of wrong values
        coded = cells.encode(rows, spell)
        if len(coded.labels) > MAX_ARMS:
            raise DataError(
                f"{table.name}: column {quoted(column)} has more values than the limit of {MAX_ARMS} arms: "
                f"{listed(coded.labels, 4)}. Is it the wrong column? Name the right one with {option(role, 'COLUMN')}, "
                f"or pick the task's rows with {option('keep', 'COLUMN=VALUE')}."
            )
    return coded


def _answers(table: Table, roles: Roles, options: Options) -> Coded:
    missed = None if roles.answered is None else cells.is_empty(table.frame[roles.answered])
    return _encode(table, roles.choice, "choice", options, missed)


def _arms_among(table: Table, column: str, labels: Sequence[str]) -> tuple[str, ...]:
    if len(labels) < 2:
        raise QuestionError(
            f"{table.name}: column {quoted(column)} only ever holds {listed(labels) or 'nothing'}, so the other arms "
            f"are unknown. Name them all, as in {option('arms', [*labels, 'OTHER'])}."
        )
    if len(labels) > MAX_ARMS:
        raise DataError(f"{table.name} offers {len(labels)} arms, above the limit of {MAX_ARMS}.")
    return tuple(cells.in_order(labels))


def _as_arms(table: Table, column: str, coded: Coded, arms: tuple[str, ...], advice: str = "") -> np.ndarray:
    positions = {arm.casefold(): index for index, arm in enumerate(arms)} | {arm: i for i, arm in enumerate(arms)}
    found = [positions.get(text, positions.get(text.casefold())) for text in coded.labels]
    if None in found:
        stranger = found.index(None)
        remedy = f"If it means no answer, give {option('missing', coded.labels[stranger])}.{advice}"
        table.refuse(coded.codes == stranger, column, f"which is not among the arms {listed(arms)}. {remedy}")
    return coded.translate(found, MISSED, np.int8)


def _among_offers(table: Table, roles: Roles, options: Options, answers: Coded) -> Choices:
    coded = [_encode(table, column, "offered", options) for column in roles.offered]
    labels = {text.casefold(): text for each in coded for text in each.labels}
    arms = options.arms or _arms_among(table, roles.offered[0], list(labels.values()))
    offers = np.stack([_as_arms(table, name, each, arms) for name, each in zip(roles.offered, coded)], axis=1)
    answered = answers.codes >= 0
    if options.by_position:
        position = answers.translate(_positions(table, roles, answers.labels), 0, np.int8)
        chosen = np.where(answered, offers[np.arange(len(offers)), position], MISSED).astype(np.int8)
        table.refuse(answered & (chosen < 0), roles.choice, "a position at which no arm was on offer.")
    else:
        advice = f" If choices are positions among the offered columns, give {option('choice_is', 'position')}."
        chosen = _as_arms(table, roles.choice, answers, arms, advice)
        absent = answered & (offers != chosen[:, None]).all(axis=1)
        table.refuse(absent, roles.choice, f"which was not on offer in {listed(roles.offered)}.{advice}")
    return Choices(arms, chosen, offers, [])


def _positions(table: Table, roles: Roles, labels: list[str]) -> list[int]:
    """The offered column that each choice code stands for."""
    count = len(roles.offered)
    holds = f"{table.name}: column {quoted(roles.choice)} holds {listed(cells.in_order(labels))}"
    if cells.are_integers(labels):
        numbers = [int(text) for text in labels]
        bases = [base for base in (0, 1) if all(base <= number < base + count for number in numbers)]
        if len(bases) == 1:
            return [number - bases[0] for number in numbers]
        if bases:
            raise QuestionError(
                f"{holds}, so positions could count from 0 or from 1. "
                f"Write the chosen arm's label there, and give {option('choice_is', 'label')}."
            )
    elif (named := columns_named_after(labels, roles.offered)) is not None:
        return named
    elif set(map(_side, labels)) <= set(sides := _sides(roles.offered)):
        return [sides.index(_side(text)) for text in labels]
    raise QuestionError(
        f"{holds}, but positions among {listed(roles.offered)} are 0 to {count - 1}, 1 to {count}, or words such as "
        f"left and right. If a code means no answer, name it with {option('missing', 'CODE')}."
    )
