"""The trials seen in other ways: as a frame, by column, in part and as a hash."""

import hashlib
import json
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bandit_jax.data import cells
from bandit_jax.data.text import listed, quoted
from bandit_jax.errors import DataError

if TYPE_CHECKING:
    from bandit_jax.data.dataset import Data

TRIAL_ARRAYS = ("choice", "reward", "loss", "reset", "state", "offered", "forced", "feedback", "forgone")


def to_frame(data: "Data") -> pd.DataFrame:
    """A row per trial."""
    lengths = np.diff(data.offsets)
    first = np.repeat(data.offsets[:-1], lengths)
    columns: dict[str, Any] = {"subject": np.repeat(data.subjects, lengths), "trial": np.arange(len(first)) - first + 1}
    if data.reset is not None:
        resets = np.cumsum(data.reset)
        columns["block"] = resets - resets[first] + 1
    if data.state is not None:
        columns["state"] = _labels(data.state, data.states or tuple(map(str, range(1, int(data.state.max()) + 2))))
    columns["choice"] = _labels(data.choice, data.arms)
    shown = data.choice >= 0 if data.feedback is None else (data.choice >= 0) & data.feedback
    columns["reward"] = np.where(shown, data.reward, np.nan)
    if data.loss is not None:
        columns["gain"] = columns["reward"] - data.loss
        columns["loss"] = np.where(shown, data.loss, np.nan)
    if data.forced is not None:
        columns["forced"] = data.forced.copy()
    return pd.DataFrame(columns, copy=False)


def _labels(codes: np.ndarray, labels: tuple[str, ...]) -> Any:
    if not cells.are_integers(labels):
        return np.array([*labels, None], dtype=object)[codes]
    values = np.array([int(text) for text in labels], dtype=np.int64)[codes]
    return pd.arrays.IntegerArray(values, codes < 0) if (codes < 0).any() else values


def column(data: "Data", name: str) -> np.ndarray:
    """One of the user's columns, in the order of the trials."""
    table = to_frame(data) if data.table is None else data.table
    found = [name] if name in table else [each for each in table if str(each).casefold() == str(name).casefold()]
    if len(found) != 1:
        problem = "no column" if not found else "more than one column"
        raise DataError(f"The data has {problem} {quoted(name)}. Its columns are {listed(list(table.columns), 30)}.")
    roles: Any = data.reading.get("columns", {"subject": ["subject"]})
    if found == roles.get("subject"):
        return np.repeat(data.subjects, np.diff(data.offsets))
    values = cells.typed(table[found[0]])
    return values.copy() if data.row is None or data.table is None else values[data.row]


def select(data: "Data", subject_positions: Any) -> "Data":
    """Some of the subjects, in the order asked for."""
    try:
        index = subject_positions if isinstance(subject_positions, slice) else np.asarray(subject_positions)
        positions = np.arange(data.n_subjects)[index].reshape(-1)
    except IndexError:
        positions = np.arange(0)
    if not len(positions):
        raise DataError(f"select takes one or more subjects' positions, from 0 to {data.n_subjects - 1}, or a mask.")
    lengths = np.diff(data.offsets)[positions]
    offsets = np.concatenate([[0], np.cumsum(lengths)])
    trials = np.arange(offsets[-1]) + np.repeat(data.offsets[positions] - offsets[:-1], lengths)
    changes: dict[str, Any] = {name: a[trials] for name in TRIAL_ARRAYS if (a := getattr(data, name)) is not None}
    if len(data.covariates):
        changes["covariates"] = data.covariates.iloc[positions].reset_index(drop=True)
    if data.table is not None:
        rows = trials if data.row is None else data.row[trials]
        in_file_order = np.argsort(rows, kind="stable")
        changes["table"] = data.table.iloc[rows[in_file_order]].reset_index(drop=True)
        changes["row"] = None if (np.diff(rows) >= 0).all() else np.argsort(in_file_order)
    return replace(data, subjects=data.subjects[positions], offsets=offsets, **changes)


def fingerprint(data: "Data") -> str:
    """A hash of the subjects and their trials."""
    digest = hashlib.sha256(json.dumps([list(map(str, data.subjects.tolist())), data.n_arms]).encode())
    for name in ("offsets", *TRIAL_ARRAYS):
        array = getattr(data, name)
        if array is not None:
            digest.update(name.encode())
            digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()
