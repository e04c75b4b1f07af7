"""A model made concrete: its arms, and which parameters are free, held, tied or split by condition."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from bandit_jax.errors import BanditError, unknown
from bandit_jax.models.interface import Model, Params
from bandit_jax.models.parameters import Parameter
from bandit_jax.models.priors import Prior

MOST_PARAMETERS = 24


@dataclass(frozen=True)
class Agent:
    """All that compiled code depends on. The held values are passed beside it, so they can change freely.

    Attributes:
        model: The equations.
        n_arms: How many arms there are.
        free: The estimated parameters. One that varies by condition stands once per condition.
        conditions: For each free parameter, the index of its condition, or None.
        priors: For each free parameter, its prior on the natural scale, or None.
        held: The parameters that are not estimated per subject.
        ties: Pairs of a parameter and the one whose value it takes.
    """

    model: Model
    n_arms: int
    free: tuple[Parameter, ...]
    conditions: tuple[int | None, ...]
    priors: tuple[Prior | None, ...]
    held: tuple[Parameter, ...]
    ties: tuple[tuple[str, str], ...]

    def params(self, free: Sequence[Array], held: Sequence[Array], condition: Array | None) -> Params:
        """The `p` that the model's functions see, from natural values."""
        values = {parameter.name: value for parameter, value in zip(self.held, held)}
        for parameter, index, value in zip(self.free, self.conditions, free):
            values[parameter.name] = jnp.where(condition == index, value, values[parameter.name]) if index else value
        values |= {follower: values[leader] for follower, leader in self.ties}
        for parameter in self.model.parameters:
            if parameter.per_arm:
                arms = jnp.arange(self.n_arms)
                values[parameter.name] = sum(
                    jnp.where(arms == k, values.pop(f"{parameter.name}_{k + 1}"), 0.0) for k in range(1, self.n_arms)
                )  # type: ignore[assignment]
        return Params(**values)

    def locate(self, reward_size: Any) -> tuple[np.ndarray, np.ndarray]:
        """Each free parameter's plausible centre and natural step."""
        centres, units = zip(*(parameter.locate(reward_size) for parameter in self.free))
        return np.array(centres), np.array(units)


@dataclass(frozen=True)
class Constraints:
    """What a user asks of a model's parameters, all by natural name. See `bj.fit`."""

    fixed: Mapping[str, float] = field(default_factory=dict)
    free: Sequence[str] = ()
    tied: Mapping[str, str] = field(default_factory=dict)
    bounds: Mapping[str, Sequence[float]] = field(default_factory=dict)
    priors: Mapping[str, Prior] = field(default_factory=dict)
    shared: Sequence[str] = ()
    vary: Sequence[str] = ()


def scalar_parameters(model: Model, n_arms: int) -> dict[str, Parameter]:
    """The model's parameters by name, those that are per arm written out as `bias_2`, `bias_3` and so on."""
    scalars = []
    for parameter in model.parameters:
        names = [f"{parameter.name}_{k}" for k in range(2, n_arms + 1)] if parameter.per_arm else [parameter.name]
        scalars += [replace(parameter, name=name, per_arm=False) for name in names]
    return {parameter.name: parameter for parameter in scalars}


def bind(
    model: Model, n_arms: int, constraints: Constraints | None = None, n_conditions: int = 1
) -> tuple[Agent, np.ndarray]:
    """The agent and its held values, which are NaN for shared parameters until those are estimated."""
    asked = constraints or Constraints()
    parameters = scalar_parameters(model, n_arms)
    _check(asked, parameters)
    parameters = {name: _narrowed(parameter, asked) for name, parameter in parameters.items()}
    held = {name: p.default for name, p in parameters.items() if p.default is not None and name not in asked.free}
    held |= {name: _checked_value(parameters[name], value) for name, value in asked.fixed.items()}
    held |= dict.fromkeys(asked.shared, np.nan)
    held = {name: held[name] for name in parameters if name in held and name not in asked.tied}
    for option in ("bounds", "priors", "vary"):
        for name in getattr(asked, option):
            if name in asked.tied or (name in held and not (option == "bounds" and name in asked.shared)):
                raise BanditError(f"`{option}` names {name}, which isn't estimated per subject. See `free`.")
    free: list[tuple[Parameter, int | None]] = []
    for name, parameter in parameters.items():
        if name not in held and name not in asked.tied:
            varies = n_conditions > 1 and (name in asked.vary or not asked.vary)
            free += [(parameter, index) for index in range(n_conditions)] if varies else [(parameter, None)]
    if len(free) > MOST_PARAMETERS:
        raise BanditError(f"That makes {len(free)} parameters a subject, above the limit of {MOST_PARAMETERS}.")
    agent = Agent(
        model,
        n_arms,
        free=tuple(parameter for parameter, _ in free),
        conditions=tuple(index for _, index in free),
        priors=tuple(_prior_within_bounds(parameter, asked) for parameter, _ in free),
        held=tuple(parameters[name] for name in held),
        ties=tuple(asked.tied.items()),
    )
    return agent, np.array(list(held.values()), float)


def _check(asked: Constraints, parameters: Mapping[str, Parameter]) -> None:
    for option, names in vars(asked).items():
        for name in [*names, *(asked.tied.values() if option == "tied" else ())]:
            if name not in parameters:
                raise unknown(f"parameter in `{option}`:", name, parameters)
    roles = [*asked.fixed, *asked.free, *asked.tied, *asked.shared]
    for name in roles:
        if roles.count(name) > 1:
            raise BanditError(f"{name} can be only one of fixed, free, tied and shared.")
    for follower, leader in asked.tied.items():
        if leader in asked.tied:
            raise BanditError(f"{follower} is tied to {leader}, which is tied itself. Tie both to one parameter.")
        if parameters[leader].low < parameters[follower].low or parameters[leader].high > parameters[follower].high:
            raise BanditError(f"{follower} can't be tied to {leader}, whose range is wider than its own.")


def _checked_value(parameter: Parameter, value: Any) -> float:
    is_number = isinstance(value, int | float | np.number) and np.isfinite(value)
    if not (is_number and parameter.low <= value <= parameter.high):
        span = f"from {parameter.low:g} to {parameter.high:g}"
        raise BanditError(f"{parameter.name} must be a finite number {span}, not {value!r}.")
    return float(value)


def _narrowed(parameter: Parameter, asked: Constraints) -> Parameter:
    """The parameter within its bounds and the support of its prior."""
    try:
        low, high = map(float, asked.bounds.get(parameter.name, (parameter.low, parameter.high)))
    except (TypeError, ValueError) as error:
        raise BanditError(f"The bounds of {parameter.name} must be two numbers, low and high.") from error
    if low < parameter.low or high > parameter.high:
        raise BanditError(f"The bounds of {parameter.name} must lie within {parameter.low:g} and {parameter.high:g}.")
    if prior := asked.priors.get(parameter.name):
        low, high = max(low, prior.low), min(high, prior.high)
    typical = parameter.typical if parameter.typical is not None and low < parameter.typical < high else None
    return replace(parameter, low=low, high=high, typical=typical)


def _prior_within_bounds(parameter: Parameter, asked: Constraints) -> Prior | None:
    """The parameter's prior, normalised over its range so that evidences stay comparable."""
    prior = asked.priors.get(parameter.name)
    if prior is None or (prior.low, prior.high) == (parameter.low, parameter.high):
        return prior
    span = (parameter.low, parameter.high)
    return replace(prior, low=span[0], high=span[1], arguments=span if prior.family == "uniform" else prior.arguments)
