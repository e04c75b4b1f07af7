"""How close estimates come to the truth."""

import numpy as np
import pandas as pd

from bandit_jax.data.text import listed
from bandit_jax.errors import BanditError

MEASURES = ("bias", "rmse", "r", "coverage")


def measures(estimate: np.ndarray, low: np.ndarray, high: np.ndarray, truth: np.ndarray) -> dict[str, np.ndarray]:
    """Bias (estimate less truth), RMSE, Pearson's r and coverage along the last axis, over the finite estimates."""
    usable = np.isfinite(estimate)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):

        def mean(values: np.ndarray) -> np.ndarray:
            return np.where(usable, values, 0).sum(axis=-1) / usable.sum(axis=-1)

        error = estimate - truth
        return {
            "bias": mean(error),
            "rmse": np.sqrt(mean(error**2)),
            "r": correlation(estimate, truth),
            "coverage": mean((low <= truth) & (truth <= high)),
        }


def correlation(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Pearson's r along the last axis, over the pairs that are finite. NaN where either side is constant."""
    usable = np.isfinite(a) & np.isfinite(b)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):

        def centred(values: np.ndarray) -> np.ndarray:
            values = np.where(usable, values, 0)
            values = np.where(usable, values - np.take_along_axis(values, usable.argmax(axis=-1)[..., None], -1), 0)
            return np.where(usable, values - values.sum(axis=-1, keepdims=True) / usable.sum(axis=-1, keepdims=True), 0)

        a, b = centred(a), centred(b)
        return (a * b).sum(axis=-1) / np.sqrt((a * a).sum(axis=-1) * (b * b).sum(axis=-1))


def aligned(truth: pd.DataFrame, subjects: pd.Series) -> pd.DataFrame:
    """The truth in the order of `subjects`: by its `subject` column if it has one, else as it stands."""
    column = next((name for name in truth.columns if str(name).lower() == "subject"), None)
    if column is None:
        if len(truth) != len(subjects):
            raise BanditError(f"The truth has {len(truth)} rows and no `subject` column, for {len(subjects)} subjects.")
        return truth.reset_index(drop=True)
    known = truth[column]
    if known.duplicated().any():
        raise BanditError(f"The truth has several rows for subjects {listed(known[known.duplicated()].tolist())}.")
    if known.dtype != subjects.dtype:
        known, subjects = known.astype(str), subjects.astype(str)
    rows = pd.Index(known).get_indexer(subjects)
    if (rows < 0).any():
        raise BanditError(f"The truth lacks subjects {listed(subjects[rows < 0].tolist())}.")
    return truth.iloc[rows].reset_index(drop=True)
