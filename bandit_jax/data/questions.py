"""Signs that a table could be read in two ways. Each question shows its evidence and the option that settles it."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from bandit_jax.data import cells
from bandit_jax.data.files import bids_subject
from bandit_jax.data.limits import MAX_TRIALS
from bandit_jax.data.ordering import Order
from bandit_jax.data.roles import BLOCK_NAMES, Roles
from bandit_jax.data.subjects import Subjects, value_by_subject
from bandit_jax.data.table import Table
from bandit_jax.data.text import counted, listed, option, quoted
from bandit_jax.errors import QuestionError

RARE_SHARE = 0.03
LONG_RUN = 20  # rows, on average
SHORTEST_SUBJECT = 5  # rows, on average, where no value comes back after its run
RESET_NAMES = (*BLOCK_NAMES, "visit", "condition")
_STATE_NAME = re.compile(r"type|(stim(ulus)?[ _.]?)?pair([ _.]?id)?|state|stim(ulus)?|context|cue", re.IGNORECASE)
_PERSON_NAME = re.compile(
    r"(sub|subj|subject|participant|user|worker|person|patient|animal|rat|mouse|prolific)[ _.]?(p?id|nr|no|num|code)?"
    r"|pid",
    re.IGNORECASE,
)
_NO_ANSWER = re.compile(r"time[d _-]*out|miss(ed|ing)?|no[ _-]?(resp(onse)?|answer)|too[ _-]?(slow|late)|\W+", re.I)


class Doubt(NamedTuple):
    """What looks wrong, and how to settle it."""

    evidence: str
    advice: str


def doubtful_codes(table: Table, column: str, answers: cells.Coded) -> Doubt | None:
    """Choice codes that may be no arm, or that leave room for an arm that nobody chose."""
    counts = dict(zip(answers.labels, answers.counts().tolist()))
    labels, total = cells.in_order(answers.labels), sum(counts.values())
    if len(labels) < 2:
        return None
    for code in sorted(labels, key=counts.__getitem__):
        if _may_be_no_arm(code, labels, rare=counts[code] < RARE_SHARE * total):
            first = table.where(int((answers.codes == answers.labels.index(code)).argmax()))
            return Doubt(
                f"Choice {quoted(code)} in column {quoted(column)} makes up {counts[code] / total:.1%} of the answers "
                f"({counts[code]:,} of {total:,}, first at {first}), "
                f"beside {listed([text for text in labels if text != code])}.",
                f"If it means no answer, give {option('missing', code)}. "
                f"If it is an arm, give {option('arms', labels)}.",
            )
    if cells.are_integers(labels) and len(set(np.diff([int(text) for text in labels]))) > 1:
        return Doubt(
            f"{table.name}: the choices in column {quoted(column)} are {listed(labels)}, with a gap between them.",
            f"List the arms, with any that nobody chose, as in {option('arms', labels)}. "
            f"If a code means no answer, give {option('missing', 'CODE')}.",
        )
    return None


def _may_be_no_arm(code: str, labels: list[str], rare: bool) -> bool:
    value = cells.number(code)
    others = [text for text in labels if text != code]
    numbers = [each for each in map(cells.number, others) if each is not None]
    if value is not None:
        return rare and (value <= 0 or all(abs(value - each) > 1 for each in numbers))
    if _bare(code) and _bare(code) in map(_bare, others):  # a slip of the keyboard, as in "left."
        return True
    if len(numbers) == len(others) > 1 or (_NO_ANSWER.fullmatch(code) and len(others) > 1):
        return True
    next_letter = len(code) == 1 and any(len(text) == 1 and abs(ord(text) - ord(code)) == 1 for text in others)
    return rare and not next_letter and (len(others) > 1 or bool(numbers) or bool(_NO_ANSWER.fullmatch(code)))


def _bare(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip(".,;'\"").casefold()


def ask_about_subjects(table: Table, roles: Roles) -> None:
    """Before each file is taken for one person: does a column, or a file's name, say otherwise?"""
    people = Counter(filter(None, map(bids_subject, table.files)))
    for person, count in people.items():
        if count > 1:
            raise QuestionError(
                f"{count} files belong to {quoted(person)}. To join each person's files, give "
                f"{option('subject', 'sub')}. To fit each file as a subject, give {option('subject', 'file')}."
            )
    origin = table.origin_codes()
    columns = [name for name in table.frame.columns if name not in roles.columns()]
    for column in columns:
        if _PERSON_NAME.fullmatch(column) and _varies(table.frame[column], origin):
            raise _subject_question(table, column, "has a name that suggests people")
    if len(table.origins) == 1 and not people:
        for column in columns:
            length = _run_length(table.frame[column].iloc[: MAX_TRIALS + 1])
            if length and column.casefold() not in RESET_NAMES:
                raise _subject_question(table, column, f"stays the same for {length:,.0f} rows at a time")


def _varies(column: pd.Series, groups: np.ndarray) -> bool:
    return value_by_subject(cells.encode(column).codes, groups) is None


def _run_length(column: pd.Series) -> float | None:
    """The mean length of the column's runs, if they are as long as subjects' would be."""
    codes, values = cells.distinct(column)
    codes = codes[codes >= 0]
    if len(values) < 2:
        return None
    runs = int(np.count_nonzero(np.diff(codes))) + 1
    length = len(codes) / runs
    return length if length >= (SHORTEST_SUBJECT if runs == len(values) else LONG_RUN) else None


def _subject_question(table: Table, column: str, evidence: str) -> QuestionError:
    values = cells.encode(table.frame[column], cells.identifier).labels
    return QuestionError(
        f"{table.name} has no subject column of a usual name, but column {quoted(column)} {evidence} "
        f"({listed(values, 3)}). If it tells people apart, give {option('subject', column)}. "
        f"If {'each file' if len(table.files) > 1 else 'this'} is one person, give {option('subject', False)}."
    )


def ask_about_resets(table: Table, roles: Roles, subjects: Subjects) -> None:
    """Do values carry over where a block, session or the like changes?"""
    names = [*roles.block, *RESET_NAMES]
    if len(table.files) > 1 and (roles.trial is None or roles.subject == "sub"):
        names.append("file")  # no trial numbers show that the second file goes on from the first
    for column in dict.fromkeys(column for name in names for column in table.matches(name)):
        if column in roles.columns("block") or not _varies(table.frame[column], subjects.codes):
            continue
        values = cells.encode(table.frame[column]).labels
        raise QuestionError(
            f"{table.name}: column {quoted(column)} changes within a subject ({listed(values, 4)}). "
            f"If learning starts afresh at each change, give {option('reset', column)}. "
            f"If it carries on, give {option('reset', False)}. "
            f"If these are interleaved problems, give {option('state', column)}."
        )


def ask_about_states(
    table: Table, roles: Roles, subjects: Subjects, order: Order, reset: np.ndarray | None, answered: np.ndarray
) -> None:
    """Does a column name problems that each have values of their own?"""
    for column in table.frame.columns:
        if not _STATE_NAME.fullmatch(column) or column in roles.columns("block"):
            continue
        starts = np.zeros(len(answered), dtype=bool) if reset is None else reset.copy()
        starts[subjects.offsets[:-1]] = True
        codes, values = cells.distinct(table.frame[column])
        used = order.arrange(answered & (codes >= 0))
        stretch, codes = np.cumsum(starts)[used], order.arrange(codes)[used]
        problems = len(pd.unique(stretch * len(values) + codes))
        # A stimulus that is new on most trials can't be a problem that is learned.
        if len(pd.unique(stretch)) < problems <= len(codes) * 0.75:
            raise QuestionError(
                f"{table.name}: column {quoted(column)} has {counted(len(values), 'value')} that take turns within a "
                f"subject ({listed(list(values), 4)}). If each is a problem with values of its own, give "
                f"{option('state', column)}. If not, give {option('state', False)}."
            )
