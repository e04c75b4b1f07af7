"""Checked trials of many subjects, held end to end without padding."""

import html
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bandit_jax.data import quality, summary, views
from bandit_jax.data.text import counted

MISSED = -1


@dataclass(frozen=True, eq=False, repr=False)
class Data:
    """Every subject's trials in the order played, subject after subject.

    Subject `i` owns the trials `offsets[i]:offsets[i + 1]` of each per-trial array. An optional
    array is None where the data has no such structure.

    Attributes:
        subjects: The IDs, in order of first appearance.
        offsets: Where each subject's trials begin, and where the last ends (int64).
        arms: The arms' labels.
        choice: The chosen arm's index, or -1 for a missed trial (int8).
        reward: The summed, scaled reward; 0 for a missed trial or one without feedback (float64).
        loss: With several reward columns, the sum of their negative entries, so that the gain is
            `reward - loss` (float64).
        reset: True on a trial where all values start afresh, other than a subject's first.
        state: The index of the interleaved problem that the trial belongs to (int16).
        states: Those problems' labels.
        offered: Trials x arms, True for the arms on offer.
        forced: True on a trial that teaches but was no free choice.
        feedback: False on an answered trial that showed no reward.
        forgone: Trials x arms, the scaled outcome shown for an unchosen arm, NaN where none was.
        covariates: A row per subject, with the columns that are constant within subjects.
        table: The user's own rows and columns, in the file's order, less the rows that `keep` dropped.
        row: Each trial's position in `table`; None if they are in the same order.
        reading: How the data was read, in values that JSON can hold.
    """

    subjects: np.ndarray
    offsets: np.ndarray
    arms: tuple[str, ...]
    choice: np.ndarray
    reward: np.ndarray
    loss: np.ndarray | None = None
    reset: np.ndarray | None = None
    state: np.ndarray | None = None
    states: tuple[str, ...] = ()
    offered: np.ndarray | None = None
    forced: np.ndarray | None = None
    feedback: np.ndarray | None = None
    forgone: np.ndarray | None = None
    covariates: pd.DataFrame = field(default_factory=pd.DataFrame)
    table: pd.DataFrame | None = None
    row: np.ndarray | None = None
    reading: dict[str, object] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("subjects", "offsets", "row", *views.TRIAL_ARRAYS):
            if getattr(self, name) is not None:
                frozen = np.asarray(getattr(self, name)).view()  # a view, so that the caller's array stays writable
                frozen.flags.writeable = False
                object.__setattr__(self, name, frozen)

    @property
    def n_subjects(self) -> int:
        """How many subjects there are."""
        return len(self.subjects)

    @property
    def n_arms(self) -> int:
        """How many arms there are."""
        return len(self.arms)

    def describe(self) -> str:
        """A few lines on how the data was read: columns, subjects, arms, missed trials, resets and rewards."""
        return summary.describe(self)

    def quality(self) -> pd.DataFrame:
        """A row per subject, with counts and flags for chance-level play, one arm only and many missed trials."""
        return quality.quality(self)

    def column(self, name: str) -> np.ndarray:
        """A column of `table`, named in any letter case, in the order of the trials. Numbers come as numbers."""
        return views.column(self, name)

    def to_frame(self) -> pd.DataFrame:
        """A row per trial: subject, trial, choice and reward, and block, state, gain, loss and forced if present."""
        return views.to_frame(self)

    def select(self, subject_positions: Any) -> "Data":
        """The subjects at these positions, which may also be a slice or a mask."""
        return views.select(self, subject_positions)

    def fingerprint(self) -> str:
        """A hash of the subjects and their trials, which is the same whatever form they were read from."""
        return views.fingerprint(self)

    def __str__(self) -> str:
        return self.describe()

    def __repr__(self) -> str:
        sizes = counted(self.n_subjects, "subject"), counted(len(self.choice), "trial"), counted(self.n_arms, "arm")
        return f"<Data: {', '.join(sizes)}>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self.describe())}</pre>"
