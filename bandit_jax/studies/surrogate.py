"""Surrogate data: a fit's subjects play their own trials again."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bandit_jax.data import Data
from bandit_jax.data.text import listed, quoted
from bandit_jax.engine import playback
from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.checks import check_task
from bandit_jax.engine.devices import find_hardware
from bandit_jax.errors import BanditError, require_count
from bandit_jax.inference import sequences
from bandit_jax.inference.fitted import Fit
from bandit_jax.tasks import Task, get_task

MOST_MISMATCH = 8  # between the sizes of a task's rewards and the data's


class Surrogates:
    """Draws data sets with the real one's blocks, states, offers, forced choices and missed trials."""

    def __init__(self, fit: Fit, task: Task | str | None, payoffs: Sequence[str] | None) -> None:
        if (task is None) == (payoffs is None):
            raise BanditError(
                "The data doesn't say what unchosen arms would have paid. Give either a `task` (--task), or "
                "`payoffs` (--payoffs): the columns that hold each arm's payoff on each trial."
            )
        self.data, self.task = fit.data, None if task is None else get_task(task)
        agent, held, self.natural = fit.agent()
        time = sequences.trial_numbers(self.data)
        state = np.zeros(len(time), np.int16) if self.data.state is None else self.data.state
        if self.task is not None:
            check_matches(self.task, self.data, time)
        columns = None if payoffs is None else payoff_columns(self.data, payoffs)
        without_loss = replace(self.data, loss=None)
        arranged, self.order = sequences.arrange(
            without_loss, condition=fit.arrays.get("condition"), time=time, state=state, payoffs=columns
        )
        hardware = find_hardware()
        is_small = self.data.n_subjects <= 2 * hardware.lanes  # wide blocks would be mostly empty, draw after draw
        self.batch = Chunked(agent, held, arranged, hardware if is_small else hardware.for_playback())

    def draw(self, seed: int | Sequence[int], natural: np.ndarray | None = None) -> Data:
        """One surrogate data set, from the estimates or from other `natural` parameters."""
        seed = seed if isinstance(seed, Sequence) else require_count("seed", seed, least=0)
        natural = np.nan_to_num(self.natural if natural is None else natural, nan=0.5)  # NaN: no free choice
        words = np.random.default_rng(seed).integers(2**32, size=(self.data.n_subjects, 2)).T
        fields: dict[str, Any] = {"loss": None}
        for name, values in self.batch.per_trial(playback.simulate, self.task, (natural, words)).items():
            blank = {"choice": -1, "forgone": np.nan}.get(name, 0)
            fields[name] = np.full((len(self.data.choice), *values.shape[1:]), blank, values.dtype)
            fields[name][self.order] = values
        sizes = [sequences.reward_size(own) for own in (fields["reward"], self.data.reward)]
        if self.task is not None and max(sizes) > MOST_MISMATCH * min(sizes):
            raise BanditError(
                f"The task {self.task.name} pays rewards of about {sizes[0]:.3g}, and the data's are about "
                f"{sizes[1]:.3g}. Give it the study's own payoffs, after any reward_scale."
            )
        return replace(self.data, **fields, table=None, row=None, reading={"source": "surrogate data from a fit"})


def check_matches(task: Task, data: Data, time: np.ndarray) -> None:
    """Raises unless the task has the data's arms and states, and enough trials."""
    check_task(task)
    if task.n_arms != data.n_arms:
        raise BanditError(f"The task {task.name} has {task.n_arms} arms, and the data has {data.n_arms}.")
    if task.n_states not in (1, len(data.states)):
        raise BanditError(
            f"The task {task.name} has {task.n_states} states, and the data has {len(data.states) or 'none'}."
        )
    if task.longest is not None and time.max() >= task.longest:
        raise BanditError(
            f"The task {task.name} has payoffs for {task.longest} trials, and the data needs {time.max() + 1}."
        )


def payoff_columns(data: Data, names: Sequence[str]) -> np.ndarray:
    """Trials x arms, scaled like the rewards."""
    names = [names] if isinstance(names, str) else list(names)
    columns = np.column_stack([pd.to_numeric(data.column(name), errors="coerce") for name in names]).astype(float)
    if len(names) != data.n_arms:
        raise BanditError(
            f"payoffs needs a column for each of the arms {listed(data.arms)}, in that order; it got {len(names)}."
        )
    columns /= data.reading.get("reward_scale") or 1
    needed = (data.choice >= 0)[:, None] & (True if data.offered is None else data.offered)
    for name, absent in zip(names, (needed & ~np.isfinite(columns)).T):
        if absent.any():
            raise BanditError(f"The payoff column {quoted(name)} has no number on {absent.sum():,} answered trials.")
    seen = np.flatnonzero((data.choice >= 0) & (True if data.feedback is None else data.feedback))
    paid = columns[seen, data.choice[seen]]
    if (agree := np.isclose(paid, data.reward[seen], rtol=1e-3)).mean() < 0.9:
        raise BanditError(
            f"The chosen arm's payoff equals the reward on only {agree.mean():.0%} of trials. Give the columns of "
            f"what each arm paid, not of their means, in the order of the arms: {listed(data.arms)}."
        )
    return np.nan_to_num(columns)
