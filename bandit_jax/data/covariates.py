"""What is known about each subject, from the trials, the files' names and a table of participants."""

import os
import re

import numpy as np
import pandas as pd

from bandit_jax.data import cells
from bandit_jax.data.files import bids_subject, read_files
from bandit_jax.data.frames import from_frame
from bandit_jax.data.header import USUAL_NAMES, Expected
from bandit_jax.data.roles import Roles
from bandit_jax.data.subjects import Subjects, value_by_subject
from bandit_jax.data.table import Table, without_blanks
from bandit_jax.data.text import listed, quoted
from bandit_jax.errors import DataError

GLANCE_ROWS = 2_000
_PREFIX_AND_ZEROS = re.compile(r"^(sub-)?(0+(?=[0-9]+$))?")


def constant_columns(table: Table, roles: Roles, subjects: Subjects) -> pd.DataFrame:
    """A row per subject, with the columns that never change within one, and the name of its first file."""
    found = {}
    for name in table.frame.columns:
        if name not in roles.columns("block", "reset", "state"):
            values = _constant(table.frame[name], subjects.codes)
            if values is not None:
                found[name] = values
    if table.files and ("file" not in found or not _has_own_file_column(table)):
        first = np.full(len(subjects.ids), 0 if len(table.files) == 1 else len(table.files))
        if len(table.files) > 1:
            np.minimum.at(first, subjects.codes, table.origin_codes().astype(first.dtype))
        found["file"] = np.array(table.files, dtype=object)[first]
    return pd.DataFrame(found, index=pd.RangeIndex(len(subjects.ids)))


def _has_own_file_column(table: Table) -> bool:
    return any("file" in origin.columns for origin in table.origins)


def _constant(column: pd.Series, subject: np.ndarray) -> np.ndarray | None:
    for rows in (slice(GLANCE_ROWS), slice(None)):  # a glance rules out most columns
        codes, values = cells.distinct(column.iloc[rows])
        if not cells.is_numeric(column):  # spellings of one value, and words for an empty cell
            merged, values = pd.factorize(cells.typed(pd.Series(values)))
            codes = np.append(merged, -1)[codes]
        held = value_by_subject(codes, subject[rows])
        if held is None:
            return None
    assert held is not None
    return _take(cells.typed(pd.Series(values)), held) if len(values) else None


def _take(values: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """`values[positions]`, with NaN at position -1."""
    return pd.Series(values).reindex(positions).to_numpy()


def with_participants(
    covariates: pd.DataFrame, source: object, ids: np.ndarray, subject_column: str | None
) -> tuple[pd.DataFrame, list[str]]:
    """The covariates joined with a table that has a row per person, and a note on the subjects that it lacks."""
    names = dict.fromkeys(["participant_id", (subject_column or "subject").casefold(), *USUAL_NAMES["subject"]])
    expected = Expected(frozenset(names), (frozenset(names),), frozenset(names))
    is_path = isinstance(source, str | os.PathLike)
    table = without_blanks(read_files([str(source)], expected) if is_path else from_frame(source), expected.names)
    found = [column for name in names for column in table.matches(name)]
    if not found:
        raise DataError(
            f"participants (--participants): {table.name} needs a column of IDs called {listed(list(names))}. "
            f"Its columns are {listed(list(table.frame.columns), 30)}."
        )
    rows = _rows_of(table, found[0], ids)
    joined = covariates.copy()
    for name in table.frame.columns.drop(found[0]):
        joined[name] = _merged(table, name, _take(cells.typed(table.frame[name]), rows), covariates, ids)
    absent = ids[rows < 0].tolist()
    return joined, [f"{table.name} has no row for {listed(absent)}."] if absent else []


def _rows_of(table: Table, column: str, ids: np.ndarray) -> np.ndarray:
    """Each subject's row, or -1. An ID spelled the same comes first; then `sub-01`, `01` and `1` are one person."""
    coded = cells.encode(table.frame[column], cells.identifier)
    table.refuse(coded.codes < 0, column, "so the row is nobody's.")
    table.refuse(pd.Series(coded.codes).duplicated().to_numpy(), column, "as an earlier row does.")
    exact = {text: row for row, text in enumerate(coded.labels)}
    own = [str(each) for each in ids.tolist()]
    loose: dict[str, int] = {}
    for text in exact.keys() - set(own):
        loose[_person(text)] = -1 if _person(text) in loose else exact[text]
    rows = np.array([exact.get(text, loose.get(_person(text), -1)) for text in own])
    if (rows < 0).all():
        raise DataError(
            f"participants (--participants): no ID in {table.name} ({listed(coded.labels, 3)}) "
            f"is one of the subjects ({listed(own, 3)})."
        )
    return rows


def _person(text: str) -> str:
    return _PREFIX_AND_ZEROS.sub("", (bids_subject(text) or text).casefold())


def _merged(table: Table, name: str, values: np.ndarray, covariates: pd.DataFrame, ids: np.ndarray) -> pd.Series:
    """A column of the participants, which must agree with one of the same name in the trials."""
    theirs = pd.Series(values)
    if name not in covariates:
        return theirs
    ours = covariates[name]
    clash = (ours.notna() & theirs.notna() & (ours.astype(object) != theirs.astype(object))).to_numpy()
    if clash.any():
        first = int(clash.argmax())
        raise DataError(
            f"Subject {quoted(ids[first])} has {quoted(name)} {quoted(cells.label(ours[first]))} in the trials, "
            f"but {quoted(cells.label(theirs[first]))} in {table.name}."
        )
    return pd.Series(np.where(theirs.notna(), theirs, ours)).infer_objects()
