"""`bj.simulate`: subjects from a population play a task."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bandit_jax import progress as bars
from bandit_jax.data import Data
from bandit_jax.data.limits import MAX_TRIALS
from bandit_jax.engine import playback
from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.checks import check_model, check_task
from bandit_jax.engine.devices import Hardware, find_hardware
from bandit_jax.engine.trials import Sequences, Trials
from bandit_jax.errors import BanditError, require_count, unknown
from bandit_jax.inference import signals
from bandit_jax.inference.fitted import Fit
from bandit_jax.models.catalogue import get_model
from bandit_jax.models.interface import Facts, Model
from bandit_jax.studies.populations import PopulationLike, Source, source
from bandit_jax.tasks import Task, get_task

MOST_TRIALS_IN_ALL = 2**31


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """Simulated trials and the truth behind them.

    Attributes:
        data: The trials, ready for `bj.fit`.
        truth: A row per subject, with each parameter on both scales.
        task: The task.
        source: The model and its population.
    """

    data: Data
    truth: pd.DataFrame
    task: Task
    source: Source

    def trials(self, all_arms: bool = False) -> pd.DataFrame:
        """Each trial with the chosen arm's `probability` before the choice and its `value` after the update.

        With `all_arms`, a row per trial and arm, which `arm` names.
        """
        agent, data = self.source.agent, self.data
        natural = self.truth[[parameter.name for parameter in agent.free]].to_numpy().T
        found, frame = signals.replay(agent, self.source.held, natural, data), data.to_frame()
        columns = {"probability": found[playback.PROBABILITY]}
        if (value := signals.arm_values(found, playback.AFTER, data.n_arms)) is not None:
            columns["value"] = value
        if not all_arms:
            return frame.assign(**{name: signals.of_chosen(values, data) for name, values in columns.items()})
        frame = frame.loc[frame.index.repeat(data.n_arms)].reset_index(drop=True)
        arm = np.tile(np.arange(1, data.n_arms + 1), len(data.choice))
        return frame.assign(arm=arm, **{name: values.ravel() for name, values in columns.items()})

    def __repr__(self) -> str:
        return f"Simulation of the model {self.source.agent.model.name}\n{self.data.describe()}"


def simulate(
    n_subjects: int = 100,
    n_trials: int = 200,
    seed: int = 528,
    model: str | Model | None = None,
    task: str | Task | None = None,
    population: PopulationLike = None,
    *,
    parameters: Any = None,
    fixed: Mapping[str, float] | None = None,
    device: Any = None,
    progress: bool | None = None,
    **settings: float,
) -> Simulation:
    """Simulates subjects. The defaults are the tutorial's. A subject's data depends on the seed and its number alone.

    Args:
        n_subjects: How many subjects.
        n_trials: How many trials each plays, over all blocks and states.
        seed: Any whole number from 0.
        model: A name or a `bj.Model`; `"q"` unless set.
        task: One from `bj.tasks`, or text such as `"reversal(every=20)"`.
        population: Means and SDs on the scale of estimation, such as `{"log_beta": (1, 1)}`; one natural value for
            everyone, such as `{"alpha": 0.3}`; or an earlier hierarchical fit.
        parameters: Each subject's own values instead, as a frame or dict with columns on either scale.
        fixed: Values to hold parameters and settings at, as in `bj.fit`.
        device: As for `bj.fit`.
        progress: As for `bj.fit`.
        **settings: The model's settings, such as `q0=0.5`.
    """
    task, given = get_task(task), {} if parameters is None else {k: np.asarray(v) for k, v in dict(parameters).items()}
    n_subjects = require_count("n_subjects", max((len(v) for v in given.values() if v.ndim), default=n_subjects))
    n_trials = require_count("n_trials", n_trials, most=MAX_TRIALS)
    require_count("n_subjects x n_trials", n_subjects * n_trials, most=MOST_TRIALS_IN_ALL)
    origin = checked_source(model, task, population, n_trials, fixed or {}, settings)
    for name in set(given) & {parameter.name for parameter in origin.agent.held}:
        raise BanditError(
            f"`parameters` has {name}, which is held for everyone. To vary it, name it in `population` too."
        )
    for_subjects, for_order = np.random.SeedSequence(require_count("seed", seed, least=0)).spawn(2)
    x, words = origin.draw(for_subjects, n_subjects)
    x = _with_given(origin, x, given)
    with bars.bar("Simulating", progress, n_subjects, "subjects") as bar:
        played = play(origin, task, n_trials, origin.natural(x), words, find_hardware(device), bar.update)
    truth: dict[str, Any] = {"subject": np.arange(1, n_subjects + 1)}
    for parameter, row in zip(origin.agent.free, x):
        truth |= {parameter.linked_name: row, parameter.name: parameter.to_natural(row)}
    data = _as_data(played, task, n_trials, np.random.default_rng(for_order))
    return Simulation(data, pd.DataFrame(truth), task, origin)


def checked_source(
    model: Any,
    task: Task,
    population: PopulationLike,
    n_trials: int,
    fixed: Mapping[str, float],
    settings: Mapping[str, float],
) -> Source:
    """The population, once the model is known to suit the task."""
    model = get_model(model or (population.agent()[0].model if isinstance(population, Fit) else "q"))
    known = [parameter.name for parameter in model.parameters if parameter.default is not None]
    for name in set(settings) - set(known):
        raise unknown("option", name, ["n_subjects", "n_trials", "seed", "model", "task", "population", *known])
    check_suits(model, task)
    origin = source(model, task.n_arms, population, task.reward_size, {**fixed, **settings})
    check_model(origin.agent)
    check_task(task)
    if n_trials < task.n_blocks * task.n_states:
        raise BanditError(f"n_trials is {n_trials}, too few for one in each block and state of {task.name}.")
    if task.longest is not None and (longest := -(-n_trials // task.n_blocks)) > task.longest:
        raise BanditError(f"n_trials needs payoffs for {longest} trials a block, and {task.name} has {task.longest}.")
    return origin


def check_suits(model: Model, task: Task) -> None:
    if model.check is not None and (reason := model.check(Facts(task.n_arms, task.reward_size, task.shows_forgone))):
        raise BanditError(f"The model {model.name!r} doesn't suit the task {task.name}: {reason}.")


def _with_given(origin: Source, x: np.ndarray, given: Mapping[str, np.ndarray]) -> np.ndarray:
    names = [name for parameter in origin.agent.free for name in (parameter.name, parameter.linked_name)]
    if given and not set(given) & set(names):
        raise unknown("parameter in `parameters`:", next(iter(given)), dict.fromkeys(names))
    for parameter, row in zip(origin.agent.free, x):
        if parameter.linked_name in given:
            signals.checked_values(parameter, parameter.to_natural(given[parameter.linked_name]), len(row))
            row[:] = given[parameter.linked_name]
        elif parameter.name in given:
            row[:] = parameter.to_linked(signals.checked_values(parameter, given[parameter.name], len(row)))
        elif given and set(given) - set(names) - {"subject"}:
            raise BanditError(
                f"`parameters` has no column for {parameter.name}, and others that the model doesn't know."
            )
    return x


def schedule(task: Task, n_trials: int) -> Trials:
    """One subject's trials in the order of learning: block after block, and within each, state after state."""
    blocks = np.array_split(np.arange(n_trials), task.n_blocks)
    problems = [(state, len(own)) for block in blocks for state, own in enumerate(np.array_split(block, task.n_states))]
    time = np.concatenate([np.arange(length, dtype=np.int32) for _, length in problems])
    return Trials(
        choice=np.zeros(n_trials, np.int8),
        reward=np.zeros(n_trials),
        reset=time == 0 if len(problems) > 1 else None,
        forgone=np.zeros((n_trials, task.n_arms)) if task.shows_forgone else None,
        time=time,
        state=np.repeat(*np.array(problems).T).astype(np.int16),
    )


def play(
    origin: Source,
    task: Task,
    n_trials: int,
    natural: np.ndarray,
    words: np.ndarray,
    hardware: Hardware,
    tick: Callable[[int], Any] | None = None,
) -> Sequences:
    """The sequences that these subjects produce."""
    one, offsets = schedule(task, n_trials), n_trials * np.arange(natural.shape[1] + 1)
    batch = Chunked(origin.agent, origin.held, Sequences(one, offsets, repeated=True), hardware.for_playback())
    batch.tick = tick
    found = batch.per_trial(playback.simulate, task, (natural, words))
    if not np.isfinite(found["reward"].sum()):
        raise BanditError(f"The task {task.name} paid rewards that are not finite numbers.")
    if (found["choice"] < 0).any():
        raise BanditError(
            f"The model {origin.agent.model.name!r} gave choice probabilities that are not finite numbers."
        )
    return Sequences(
        Trials(**found, reset=None if one.reset is None else np.tile(one.reset, natural.shape[1])), offsets
    )


def _as_data(played: Sequences, task: Task, n_trials: int, rng: np.random.Generator) -> Data:
    n_subjects, one = len(played.offsets) - 1, schedule(task, n_trials)
    fields = {name: getattr(played.trials, name) for name in ("choice", "reward", "loss", "forgone")}
    begins = (one.time == 0) & (one.state == 0)
    if task.n_states > 1:  # every state once in each round, in a random order
        rank = np.cumsum(begins) * n_trials + one.time + rng.random((n_subjects, n_trials))
        order = rank.argsort(axis=1)
        flat = (order + played.offsets[:-1, None]).ravel()
        fields = {name: None if values is None else values[flat] for name, values in fields.items()}
        fields |= {"state": one.state[order].ravel(), "states": tuple(str(k + 1) for k in range(task.n_states))}
    if task.n_blocks > 1:
        fields["reset"] = np.tile(begins & (np.arange(n_trials) > 0), n_subjects)
    arms = tuple(str(k + 1) for k in range(task.n_arms))
    return Data(
        np.arange(1, n_subjects + 1), played.offsets, arms, reading={"source": f"simulated on {task.name}"}, **fields
    )
