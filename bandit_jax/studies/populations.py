"""The true parameters of simulated subjects."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bandit_jax.data.text import listed
from bandit_jax.errors import BanditError, unknown
from bandit_jax.inference.fitted import Fit
from bandit_jax.inference.signals import checked_values
from bandit_jax.models.agent import Agent, Constraints, bind, scalar_parameters
from bandit_jax.models.interface import Model

PopulationLike = Mapping[str, Any] | Fit | None


class Source(NamedTuple):
    """An agent, its held values, and the normal that its free parameters come from on the scale of estimation."""

    agent: Agent
    held: np.ndarray
    mean: np.ndarray
    root: np.ndarray  # of the covariance

    @property
    def sd(self) -> np.ndarray:
        return np.linalg.norm(self.root, axis=1)

    def draw(self, seed: np.random.SeedSequence, n_subjects: int) -> tuple[np.ndarray, np.ndarray]:
        """Parameters and the two words of a key, subjects last. The first don't depend on the count."""
        for_parameters, for_keys = (np.random.default_rng(own) for own in seed.spawn(2))
        noise = for_parameters.standard_normal((n_subjects, len(self.mean)))
        return self.mean[:, None] + self.root @ noise.T, for_keys.integers(2**32, size=(n_subjects, 2)).T

    def natural(self, x: np.ndarray) -> np.ndarray:
        return np.array([parameter.to_natural(row) for parameter, row in zip(self.agent.free, x)])


def source(
    model: Model, n_arms: int, population: PopulationLike, reward_size: float, fixed: Mapping[str, float]
) -> Source:
    """The population that a user described. Parameters that it leaves out get N(typical value, 1)."""
    if isinstance(population, Fit):
        return _from_fit(population, model, n_arms)
    if not isinstance(population or {}, Mapping):
        raise BanditError(f"population must be a dict such as {{'log_beta': (1, 1)}} or a fit, not {population!r}.")
    known, given = scalar_parameters(model, n_arms), {}
    by_linked = {parameter.linked_name: parameter for parameter in known.values()}
    for name, value in (population or {}).items():
        if (parameter := by_linked.get(name) or known.get(name)) is None:
            raise unknown("parameter in `population`:", name, by_linked | known)
        if parameter.name in given:
            raise BanditError(f"population gives {parameter.name} twice.")
        if name == parameter.name and np.ndim(value) == 0:
            given[parameter.name] = float(parameter.to_linked(checked_values(parameter, value, 1)[0])), 0.0
        elif name != parameter.linked_name:
            raise BanditError(
                f"population takes one value for {name}, or a mean and an SD for {parameter.linked_name}."
            )
        else:
            given[parameter.name] = _mean_and_sd(name, value)
    agent, held = bind(model, n_arms, Constraints(fixed=fixed, free=list(given)))
    if not agent.free:
        raise BanditError("Every parameter is fixed. Give one of their values in `population` instead.")
    defaults = zip(*agent.locate(reward_size))
    mean, sd = np.array([given.get(parameter.name, default) for parameter, default in zip(agent.free, defaults)]).T
    return Source(agent, held, mean, np.diag(sd))


def _mean_and_sd(name: str, value: Any) -> tuple[float, float]:
    try:
        mean, sd = map(float, (value["mean"], value["sd"]) if isinstance(value, Mapping) else value)
    except (TypeError, ValueError, KeyError):
        mean = sd = np.nan
    if not (np.isfinite(mean) and 0 <= sd < np.inf):
        raise BanditError(f"population needs a mean and an SD of 0 or more for {name}, not {value!r}.")
    return mean, sd


def _from_fit(fit: Fit, model: Model, n_arms: int) -> Source:
    if "prior:mean" not in fit.arrays or fit.info["levels"]:
        raise BanditError(
            "A fit serves as a population only if it estimated one ('emq', 'eml' or 'nuts'), without `within`."
        )
    agent, held, _ = fit.agent()
    if model.name != fit.model:
        raise BanditError(f"That population belongs to the model {fit.model!r}, not to {model.name!r}.")
    if n_arms != agent.n_arms:
        if per_arm := [parameter.name for parameter in model.parameters if parameter.per_arm]:
            raise BanditError(f"The fit's {listed(per_arm)} is for {agent.n_arms} arms, and the task has {n_arms}.")
        agent = replace(agent, n_arms=n_arms)
    return Source(agent, held, fit.arrays["prior:mean"], np.linalg.cholesky(fit.arrays["prior:covariance"]))
