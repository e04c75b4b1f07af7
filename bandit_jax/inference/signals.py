"""What a model makes of each trial: values, probabilities, prediction errors and its other states."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bandit_jax.data import Data
from bandit_jax.engine import playback
from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.devices import find_hardware
from bandit_jax.errors import BanditError
from bandit_jax.inference import problem, sequences
from bandit_jax.inference.effects import Within
from bandit_jax.inference.fitted import Fit
from bandit_jax.inference.fitting import as_data
from bandit_jax.models.agent import Agent, Constraints, scalar_parameters
from bandit_jax.models.catalogue import get_model
from bandit_jax.models.interface import Model


def replay(
    agent: Agent,
    held: np.ndarray,
    natural: np.ndarray,
    data: Data,
    condition: np.ndarray | None = None,
    only: str | None = None,
) -> dict[str, np.ndarray]:
    """The engine's signals, or `only` one of them, in the order of the data's trials. Missed trials get NaN."""
    arranged, order = sequences.arrange(data, condition=condition)
    found = Chunked(agent, held, arranged, find_hardware()).per_trial(playback.signals, only, natural)
    if isinstance(order, slice):
        return found
    for name, values in found.items():
        found[name] = np.full((len(data.choice), *values.shape[1:]), np.nan)
        found[name][order] = values
    return found


def of_chosen(values: np.ndarray, data: Data) -> np.ndarray:
    """The chosen arm's entry of per-arm values."""
    return np.take_along_axis(values, data.choice.clip(0)[:, None].astype(np.intp), axis=1)[:, 0]


def arm_values(found: Mapping[str, np.ndarray], when: str, n_arms: int) -> np.ndarray | None:
    """Each arm's value `BEFORE` or `AFTER` a trial: the state `q`, or the sum of those named `q_...`."""
    states = {k.removeprefix(when): v for k, v in found.items() if k.startswith(when) and v.shape[1:] == (n_arms,)}
    parts = [own for name, own in states.items() if name == "q" or name.startswith("q_")]
    return np.sum(parts, axis=0) if parts else None


def signal_columns(found: Mapping[str, np.ndarray], data: Data) -> dict[str, np.ndarray]:
    """A column for each signal and, for those that are per arm, one for the chosen arm and one for each arm."""
    columns = {}
    states = {k.removeprefix(playback.BEFORE): v for k, v in found.items() if k.startswith(playback.BEFORE)}
    further = {name: values for name, values in found.items() if not name.startswith("#")}
    leading = {"probability": found[playback.PROBABILITY]}
    if (value := arm_values(found, playback.BEFORE, data.n_arms)) is not None:
        leading["value"] = value
    for name, values in (leading | further | {k: v for k, v in states.items() if k != "q" or value is None}).items():
        if values.shape[1:] == (data.n_arms,):
            columns[name] = of_chosen(values, data)
            columns |= {f"{name}_{arm}": values[:, k] for k, arm in enumerate(data.arms)}
        elif values.ndim == 1:
            columns[name] = values
        else:
            columns |= {f"{name}_{k + 1}": own for k, own in enumerate(values.reshape(len(values), -1).T)}
    return columns


def signals_of(fit: Fit, data: Data | None) -> pd.DataFrame:
    """See `Fit.signals`."""
    if data is not None and data.fingerprint() != fit.data.fingerprint():
        raise BanditError("That is not the data that was fitted. Read it with the same options as then.")
    data = fit.data if data is None else data
    columns = signal_columns(replay(*fit.agent(), data, fit.arrays.get("condition")), data)
    table = data.to_frame() if data.table is None else data.table
    taken, row = {str(name).lower() for name in table.columns}, data.row if data.table is not None else None
    added = pd.DataFrame(
        {f"model_{name}" if name.lower() in taken else name: own for name, own in columns.items()}, index=row
    )
    added = added if row is None else added.reindex(range(len(table)))
    return pd.concat([table, added.set_axis(table.index)], axis=1)


def log_likelihood(data: Any, model: str | Model = "q", **parameters: Any) -> np.ndarray:
    """Each subject's log-likelihood at natural parameter values: `bj.log_likelihood(data, "q", beta=3, alpha=0.2)`.

    A value is one number, or one per subject.
    """
    data, model = as_data(data), get_model(model)
    known = scalar_parameters(model, data.n_arms)
    agent, held = problem.checked_agent(model, data, Constraints(free=list(parameters)), Within())
    if absent := [parameter.name for parameter in agent.free if parameter.name not in parameters]:
        raise BanditError(f"The model {model.name!r} also needs a value for {', '.join(absent)}.")
    natural = np.array([checked_values(known[p.name], parameters[p.name], data.n_subjects) for p in agent.free])
    x = np.array([parameter.to_linked(row) for parameter, row in zip(agent.free, natural)])
    return Chunked(agent, held, sequences.arrange(data)[0], find_hardware()).evaluate(x, order=0).value


def checked_values(parameter: Any, values: Any, n_subjects: int) -> np.ndarray:
    """One natural value per subject, within the parameter's range."""
    try:
        values = np.broadcast_to(np.asarray(values, float), n_subjects)
    except (TypeError, ValueError) as error:
        raise BanditError(
            f"{parameter.name} must be one number, or one for each of the {n_subjects} subjects."
        ) from error
    if not (np.isfinite(values) & (values >= parameter.low) & (values <= parameter.high)).all():
        raise BanditError(f"{parameter.name} must be finite and lie from {parameter.low:g} to {parameter.high:g}.")
    return values
