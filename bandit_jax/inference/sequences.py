"""From a user's data to the sequences that the engine learns from."""

import numpy as np

from bandit_jax.data import Data
from bandit_jax.engine.trials import Sequences, Trials
from bandit_jax.models.interface import Facts

DATA_FIELDS = ("choice", "reward", "loss", "reset", "offered", "forced", "feedback", "forgone")
SAMPLE = 4096  # trials that suffice to tell the size of rewards


def arrange(data: Data, **further: np.ndarray | None) -> tuple[Sequences, np.ndarray | slice]:
    """The sequences, and where in the data each of their trials comes from. `further` are more fields of `Trials`.

    Missed trials are left out. Interleaved states share nothing, so each is played through on its own, after a
    reset: thirty states then cost no more than one.
    """
    trials = Trials(**{name: getattr(data, name) for name in DATA_FIELDS}, **further)
    if data.state is None and data.choice.min(initial=0) >= 0:
        return Sequences(trials, data.offsets), slice(None)
    order = np.flatnonzero(data.choice >= 0)
    offsets = np.searchsorted(order, data.offsets)
    problem = _problems(data)[order]
    if data.state is not None:
        by_problem = np.argsort(problem, kind="stable")
        order, problem = order[by_problem], problem[by_problem]
    trials = Trials(*(None if field is None else field[order] for field in trials))
    if data.reset is not None or data.state is not None:
        trials = trials._replace(reset=np.diff(problem, prepend=-1) != 0)
    return Sequences(trials, offsets), order


def trial_numbers(data: Data) -> np.ndarray:
    """Each trial's number from 0 within its subject, block and state, missed trials included."""
    problem = _problems(data)
    order = np.argsort(problem, kind="stable")
    index, numbers = np.arange(len(order)), np.empty(len(order), np.int32)
    numbers[order] = index - np.maximum.accumulate(np.where(np.diff(problem[order], prepend=-1) != 0, index, 0))
    return numbers


def _problems(data: Data) -> np.ndarray:
    """A number for each subject, block and state, rising in that order."""
    begins = np.zeros(len(data.choice) + 1, bool)
    begins[data.offsets] = True
    block = np.cumsum(begins[:-1] if data.reset is None else begins[:-1] | data.reset)
    return block if data.state is None else block * (int(data.state.max(initial=0)) + 2) + data.state


def count_choices(sequences: Sequences) -> np.ndarray:
    """Each subject's answered trials that were free choices."""
    if sequences.trials.forced is None:
        return sequences.lengths
    return np.diff(np.concatenate([[0], np.cumsum(~sequences.trials.forced)])[sequences.offsets])


def reward_size(rewards: np.ndarray) -> float:
    """The mean size of the rewards that aren't zero, from an even sample; 1 if all are zero."""
    sizes = np.abs(rewards[:: max(1, len(rewards) // SAMPLE) | 1])
    return float(sizes[sizes > 0].mean()) if sizes.any() else 1.0


def facts(data: Data) -> Facts:
    """What a model may check before it is fitted."""
    sizes = np.abs(data.reward[:: max(1, len(data.reward) // 2**20) | 1])
    return Facts(data.n_arms, float(np.median(sizes[sizes > 0])) if sizes.any() else 0.0, data.forgone is not None)
