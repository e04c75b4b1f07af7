"""Predictive checks: does the fitted model behave like the subjects?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
import pandas as pd

from bandit_jax.data import Data
from bandit_jax.engine.playback import PROBABILITY
from bandit_jax.errors import require_count
from bandit_jax.inference import sequences, signals
from bandit_jax.inference.estimates import Z_95
from bandit_jax.inference.fitted import Fit
from bandit_jax.inference.results import Fact, Result, Section, Table
from bandit_jax.studies.surrogate import Surrogates
from bandit_jax.tasks import Task

MOST_POINTS = 50  # longer curves are averaged over bins of trials
N_POSTERIOR_DRAWS = 20
BANDS = ["data", "model", "lo", "hi"]


@dataclass(frozen=True, eq=False, repr=False)
class Check(Result):
    """The data's behaviour, with the model's mean and 95% band for it.

    Attributes:
        learning: By trial within a block and state, the share of choices of the arm that has paid best so far.
        arms: Likewise, the share of choices of each arm.
        stay: The share of choices that repeat the last one, after a lower and after a higher reward.
        one_step_ahead: Whether the model was given the real history before each choice, for want of payoffs.
    """

    kind: ClassVar[str] = "check"
    learning, arms, stay = Table(), Table(), Table()
    model, one_step_ahead = Fact(), Fact()

    def sections(self) -> list[Section]:
        curve = self._tables["learning"]
        inside = ((curve["lo"] <= curve["data"]) & (curve["data"] <= curve["hi"])).sum()
        how = "one step ahead, since the unchosen payoffs are unknown" if self.one_step_ahead else "by simulation"
        text = f"The learning curve lies in the model's 95% band at {inside} of {len(curve)} points."
        return [(f"Predictive check of {self.model}, {how}", text), ("Stay probabilities", self._tables["stay"])]


class Statistic(NamedTuple):
    """In each cell, the share of trials on which the choice was the target arm. A cell of -1 leaves a trial out."""

    cell: np.ndarray
    target: np.ndarray
    n_cells: int

    def mean(self, values: np.ndarray, power: int = 1) -> np.ndarray:
        sums, counts = (np.bincount(self.cell + 1, own, self.n_cells + 1)[1:] for own in (values, None))
        return sums / np.where(counts > 0, counts, np.nan) ** power


def check(fit: Fit, task: Task | str | None, payoffs: Sequence[str] | None, n_simulations: int, seed: int) -> Check:
    """See `Fit.check`."""
    data, ahead = fit.data, task is None and payoffs is None
    behaviour = _Behaviour(data)
    observed = behaviour.shares(data)
    rng = np.random.default_rng(require_count("seed", seed, least=0))
    if ahead:
        agent, held, _ = fit.agent()
        count = 1 if fit.method in ("mle", "map") else N_POSTERIOR_DRAWS
        each = (
            signals.replay(agent, held, fit.plausible_values(rng), data, fit.arrays.get("condition"), PROBABILITY)
            for _ in range(count)
        )
        bands = behaviour.expected(data, (np.nan_to_num(own[PROBABILITY]) for own in each))
    else:
        surrogates, count = Surrogates(fit, task, payoffs), require_count("n_simulations", n_simulations, 10, 100_000)
        draws = np.array(
            [behaviour.shares(surrogates.draw([seed, k], fit.plausible_values(rng))) for k in range(count)]
        )
        bands = np.array([pd.DataFrame(draws).mean(), *pd.DataFrame(draws).quantile([0.025, 0.975]).to_numpy()])
    rows, n = pd.DataFrame(np.vstack([observed, bands]).T, columns=BANDS), len(behaviour.trial)
    labels = {
        "learning": pd.DataFrame({"trial": behaviour.trial}),
        "stay": pd.DataFrame(
            {"after": [f"reward ≤ {behaviour.threshold:.3g}", f"reward > {behaviour.threshold:.3g}"]}, index=[n, n + 1]
        ),
        "arms": pd.DataFrame(
            {"arm": np.repeat(data.arms, n), "trial": np.tile(behaviour.trial, data.n_arms)}, index=rows.index[n + 2 :]
        ),
    }
    tables = {name: own.join(rows).dropna().reset_index(drop=True) for name, own in labels.items()}
    return Check(tables, {"model": fit.model, "one_step_ahead": ahead})


class _Behaviour:
    """The statistics of any data set that has the structure of `data`, on its trials in the order of learning."""

    def __init__(self, data: Data) -> None:
        arranged, self.order = sequences.arrange(data, time=sequences.trial_numbers(data))
        trials, self.n_arms = arranged.trials, data.n_arms
        yes = np.ones(len(trials.choice), bool)
        begins = np.isin(np.arange(len(yes)), arranged.offsets) | (~yes if trials.reset is None else trials.reset)
        self.first = np.maximum.accumulate(np.where(begins, np.arange(len(yes)), 0))
        self.free, self.seen = (
            yes if trials.forced is None else ~trials.forced,
            yes if trials.feedback is None else trials.feedback,
        )
        self.follows = self.free & ~begins & np.roll(self.seen, 1)
        self.offered = trials.offered
        width = -(-(int(trials.time.max()) + 1) // MOST_POINTS)
        self.bin = trials.time // width
        self.trial = np.arange(self.bin.max() + 1) * width + (width + 1) / 2
        rewards = trials.reward[self.seen]
        median = float(np.median(rewards))
        self.threshold = (
            median if median < rewards.max() else float(rewards[rewards < median].max(initial=rewards.min()))
        )

    def statistics(self, data: Data) -> list[Statistic]:
        choice, reward, n_bins = data.choice[self.order], data.reward[self.order], len(self.trial)
        leader, lead, tied = np.zeros(len(choice), np.int8), np.full(len(choice), -np.inf), np.zeros(len(choice), bool)
        n_tried = np.zeros(len(choice), np.int8)
        for arm in range(self.n_arms):
            taken = (choice == arm) & self.seen
            count, total = self._so_far(taken), self._so_far(taken * reward)
            known = (count > 0) if self.offered is None else (count > 0) & self.offered[:, arm]
            mean = np.where(known, total / np.maximum(count, 1), -np.inf).astype(np.float32)
            tied = np.where(mean > lead, False, tied | (mean == lead))
            leader, lead, n_tried = np.where(mean > lead, arm, leader), np.maximum(mean, lead), n_tried + known
        last, rows = np.roll(choice, 1), np.arange(len(choice))
        could_stay = self.follows if self.offered is None else self.follows & self.offered[rows, last]
        by_trial = np.where(self.free, self.bin, -1)
        return [
            Statistic(np.where((n_tried > 1) & ~tied, by_trial, -1), leader, n_bins),
            Statistic(np.where(could_stay, np.roll(reward, 1) > self.threshold, -1), last, 2),
            *(Statistic(by_trial, np.full(len(choice), arm), n_bins) for arm in range(self.n_arms)),
        ]

    def shares(self, data: Data) -> np.ndarray:
        choice = data.choice[self.order]
        return np.concatenate([own.mean(choice == own.target) for own in self.statistics(data)])

    def expected(self, data: Data, probabilities: Iterable[np.ndarray]) -> np.ndarray:
        """Each share's mean and 95% band, if each choice were drawn given the real history."""
        statistics, rows, means, variances = self.statistics(data), np.arange(len(self.bin)), [], []
        for probability in probabilities:
            ordered = probability[self.order]
            each = [(own, ordered[rows, own.target]) for own in statistics]
            means.append(np.concatenate([own.mean(p) for own, p in each]))
            variances.append(np.concatenate([own.mean(p * (1 - p), power=2) for own, p in each]))
        sd = np.sqrt(np.mean(variances, axis=0) + np.var(means, axis=0))
        return (np.mean(means, axis=0) + np.outer([0, -Z_95, Z_95], sd)).clip(0, 1)

    def _so_far(self, values: np.ndarray) -> np.ndarray:
        """The sum over the earlier trials of the same block and state."""
        before = np.cumsum(values) - values
        return before - before[self.first]
