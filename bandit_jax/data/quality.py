"""Subjects whose play deserves a look before it is fitted."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    from bandit_jax.data.dataset import Data

MANY_MISSED = 0.2
CHANCE_P = 0.05


def quality(data: "Data") -> pd.DataFrame:
    """A row per subject, with counts and flags."""
    lengths = np.diff(data.offsets)
    subject = np.repeat(np.arange(data.n_subjects), lengths)
    answered = data.choice >= 0
    free = answered if data.forced is None else answered & ~data.forced
    n_answered = np.bincount(subject[answered], minlength=data.n_subjects)
    cell = subject[free] * data.n_arms + data.choice[free]
    chosen = np.bincount(cell, minlength=data.n_subjects * data.n_arms).reshape(-1, data.n_arms)
    p_chance = _p_chance(data, subject, free, chosen)
    flags = {
        "chance_level": p_chance > CHANCE_P,
        "one_arm": np.count_nonzero(chosen, axis=1) == 1,
        "many_missed": lengths - n_answered > MANY_MISSED * lengths,
    }
    words = ("chance-level play", "one arm only", "many missed trials")
    return pd.DataFrame(
        {
            "subject": data.subjects,
            "n_trials": n_answered,
            "n_missed": lengths - n_answered,
            "n_arms_chosen": np.count_nonzero(chosen, axis=1),
            "p_chance": p_chance,
            **flags,
            "flags": [", ".join(word for word, on in zip(words, row) if on) for row in zip(*flags.values())],
        }
    )


def _p_chance(data: "Data", subject: np.ndarray, free: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """A chi-squared test against random choice, of favouring an arm, repeating a choice, and repeating after reward.

    It needs no model, and no knowledge of which arm was best.
    """
    from scipy.special import chdtrc

    def total(trials: np.ndarray, values: np.ndarray) -> np.ndarray:
        return np.bincount(subject[trials], values, minlength=data.n_subjects)

    offered = np.broadcast_to(True, (len(free), data.n_arms)) if data.offered is None else data.offered
    chance = 1 / np.maximum(offered.sum(axis=1), 1)
    expected = np.stack([total(free, (chance * offered[:, arm])[free]) for arm in range(data.n_arms)], axis=1)
    statistic = _ratio((chosen - expected) ** 2, expected).sum(axis=1)

    before, after = _successive_trials(data, subject)
    could_stay = free[after] & offered[after, data.choice[before]]
    before, after = before[could_stay], after[could_stay]
    surprise = (data.choice[after] == data.choice[before]) - chance[after]
    variance = chance[after] * (1 - chance[after])
    reward = data.reward[before]
    above_mean = np.sign(reward - _ratio(total(after, reward), total(after, np.ones(len(after))))[subject[after]])
    centred = above_mean - _ratio(total(after, above_mean * variance), total(after, variance))[subject[after]]
    for weight in (1.0, centred.round(12)):
        statistic += _ratio(total(after, weight * surprise) ** 2, total(after, weight**2 * variance))
    return np.where(chosen.any(axis=1), chdtrc(data.n_arms + 1, statistic), np.nan)


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)


def _successive_trials(data: "Data", subject: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of answered trials, of which the second is the next on the same problem."""
    problem = subject if data.reset is None else subject + np.cumsum(data.reset)
    if data.state is not None:
        problem = problem * (int(data.state.max(initial=0)) + 1) + data.state
    trials = np.flatnonzero(data.choice >= 0)
    trials = trials[np.argsort(problem[trials], kind="stable")]
    same = problem[trials[1:]] == problem[trials[:-1]]
    return trials[:-1][same], trials[1:][same]
