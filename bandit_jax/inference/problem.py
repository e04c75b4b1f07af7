"""Checks what a user asked to fit, and sets it up for the estimators."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandit_jax.data import Data
from bandit_jax.data.text import listed, quoted
from bandit_jax.engine.checks import check_model
from bandit_jax.errors import BanditError, unknown
from bandit_jax.inference import sequences
from bandit_jax.inference.effects import Within
from bandit_jax.inference.maximum import FLAT_SD
from bandit_jax.models.agent import Agent, Constraints, bind
from bandit_jax.models.interface import Model

MOST_CONDITIONS = 12
DEFAULT_PRIOR_SD = 5.0
PerParameter = float | Sequence[float] | Mapping[str, float] | None


class Labels(NamedTuple):
    """Each free parameter's names, such as `alpha` and `logit_alpha`, or `alpha[drug]` if it varies by condition."""

    natural: list[str]
    linked: list[str]


def labels(agent: Agent, within: Within) -> Labels:
    suffixes = ["" if index is None else f"[{within.levels[index]}]" for index in agent.conditions]
    return Labels(
        [parameter.name + suffix for parameter, suffix in zip(agent.free, suffixes)],
        [parameter.linked_name + suffix for parameter, suffix in zip(agent.free, suffixes)],
    )


def checked_agent(model: Model, data: Data, constraints: Constraints, within: Within) -> tuple[Agent, np.ndarray]:
    """The agent and its held values, once the model is known to suit the data and to run."""
    if model.check is not None and (reason := model.check(sequences.facts(data))):
        raise BanditError(f"The model {model.name!r} doesn't suit this data: {reason}.")
    agent, held = bind(model, data.n_arms, constraints, max(len(within.levels), 1))
    check_model(agent)
    return agent, held


def conditions(data: Data, column: str | None) -> tuple[Within, np.ndarray | None]:
    """The levels of `column` in sorted order, and each trial's index among them."""
    if column is None:
        return Within(), None
    index, levels = pd.factorize(data.column(column), sort=True)
    if (absent := (index < 0) & (data.choice >= 0)).any():
        subjects = data.subjects[np.unique(np.searchsorted(data.offsets, np.flatnonzero(absent), side="right") - 1)]
        raise BanditError(f"within={quoted(column)} is empty on some trials of subjects {listed(subjects.tolist())}.")
    if not 2 <= len(levels) <= MOST_CONDITIONS:
        raise BanditError(f"within={quoted(column)} needs 2 to {MOST_CONDITIONS} conditions, and has {len(levels)}.")
    changes = np.setdiff1d(np.flatnonzero(np.diff(index)) + 1, data.offsets)
    if not len(changes):
        raise BanditError(
            f"{quoted(column)} never varies within a subject. Use covariates='~ {column}' instead of `within`."
        )
    names = [f"{level:g}" if isinstance(level, float) else str(level) for level in levels]
    return Within(column, names), index.clip(0).astype(np.int8)


def blocks(agent: Agent, covariance: str) -> tuple[int, ...]:
    """Which parameters may correlate: all of them, or only each parameter's own conditions."""
    if covariance not in ("diagonal", "full"):
        raise unknown("covariance", covariance, ["diagonal", "full"])
    return tuple(0 if covariance == "full" else agent.free.index(parameter) for parameter in agent.free)


def starting_prior(
    agent: Agent, method: str, prior_mean: PerParameter, prior_sd: PerParameter, centre: np.ndarray, unit: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Means and SDs, (parameters, data sets). Where the objective has no normal prior, a very wide one stands in."""
    mean = _per_parameter("prior_mean", prior_mean, agent, 0 * centre)
    sd = _per_parameter("prior_sd", prior_sd, agent, DEFAULT_PRIOR_SD * unit)
    if not ((sd >= 1e-6) & (sd <= 1e6 * unit)).all() or (np.abs(mean) > 100 * unit).any():
        raise BanditError(
            "prior_sd must be positive (1e-6 to 1e6), and prior_mean within -100 to 100 on the scale of estimation."
        )
    flat = np.array([[method == "mle" or prior is not None] for prior in agent.priors])
    return np.where(flat, centre, mean), np.where(flat, FLAT_SD * unit, sd)


def _per_parameter(option: str, given: Any, agent: Agent, default: np.ndarray) -> np.ndarray:
    distinct = list(dict.fromkeys(parameter.linked_name for parameter in agent.free))
    if given is None:
        return default
    if not isinstance(given, Mapping):
        values = np.atleast_1d(given).tolist()
        if len(values) not in (1, len(distinct)):
            raise BanditError(
                f"{option} takes one number, or one for each of {', '.join(distinct)}; it got {len(values)}."
            )
        given = dict(zip(distinct, values * len(distinct)))
    for name, value in given.items():
        if name not in distinct:
            raise unknown(f"parameter in `{option}`:", name, distinct)
        if not isinstance(value, int | float | np.number) or not np.isfinite(value):
            raise BanditError(f"{option} must be finite numbers, not {value!r}.")
    return np.array([0 * row + given.get(parameter.linked_name, row) for parameter, row in zip(agent.free, default)])


def with_shared_free(agent: Agent, held: np.ndarray, names: Sequence[str]) -> tuple[Agent, np.ndarray]:
    """The agent with the held parameters `names` moved to the end of its free ones, and its other held values."""
    moved = np.array([parameter.name in names for parameter in agent.held], bool)
    freed = tuple(parameter for parameter in agent.held if parameter.name in names)
    none, kept = (None,) * len(freed), tuple(parameter for parameter in agent.held if parameter.name not in names)
    agent = replace(
        agent, free=agent.free + freed, conditions=agent.conditions + none, priors=agent.priors + none, held=kept
    )
    return agent, held[~moved]
