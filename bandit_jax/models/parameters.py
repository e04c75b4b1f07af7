"""A parameter: its name, its range, and the link to the scale where it is estimated."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from bandit_jax.errors import BanditError

TAKEN_NAMES = ("subject", "n_trials", "status", "log_lik", "log_evidence")


@dataclass(frozen=True)
class Parameter:
    """One number that describes a subject.

    The range picks the link: logit between two bounds, log above one, none without any.

    Attributes:
        name: The natural name, such as `alpha`.
        low: The lower bound.
        high: The upper bound.
        typical: A usual value with rewards of size 1. Searches and default populations centre on it.
        reward_power: How it scales with rewards: -1 for a weight on values, 1 for a value itself.
        default: Makes it a setting, which is held at this value unless it is set or freed.
        per_arm: One for each arm but the first. The model sees a vector that starts with 0.
    """

    name: str
    low: float = -math.inf
    high: float = math.inf
    typical: float | None = None
    reward_power: int = 0
    default: float | None = None
    per_arm: bool = False

    def __post_init__(self) -> None:
        if not self.name.isidentifier() or self.name in TAKEN_NAMES:
            raise BanditError(f"{self.name!r} can't name a parameter: use a Python name other than {TAKEN_NAMES}.")
        if not self.low < self.high:
            raise BanditError(f"The lower bound of {self.name} ({self.low}) must be below its upper ({self.high}).")
        if self.typical is not None and not self.low < self.typical < self.high:
            raise BanditError(f"The typical value of {self.name} must lie between {self.low} and {self.high}.")

    @property
    def link(self) -> str:
        """`logit`, `log` or `identity`."""
        return ("identity", "log", "logit")[math.isfinite(self.low) + math.isfinite(self.high)]

    @property
    def linked_name(self) -> str:
        """The name on the scale of estimation, such as `logit_alpha`."""
        return self.name if self.link == "identity" else f"{self.link}_{self.name}"

    def to_natural(self, x: Any, xp: Any = np) -> Any:
        """From the scale of estimation to the natural one, with NumPy or `jax.numpy`."""
        if self.link == "identity":
            return x
        if self.link == "logit":
            small = xp.exp(xp.where(x > 0, -x, x))
            return self.low + (self.high - self.low) * xp.where(x > 0, 1, small) / (1 + small)
        with np.errstate(over="ignore"):
            return self.low + xp.exp(x) if math.isfinite(self.low) else self.high - xp.exp(-x)

    def to_linked(self, value: Any) -> Any:
        """From the natural scale to the scale of estimation."""
        value = np.asarray(value, float)
        if self.link == "identity":
            return value
        with np.errstate(divide="ignore", invalid="ignore"):
            above = np.log(value - self.low) if math.isfinite(self.low) else 0
            below = np.log(self.high - value) if math.isfinite(self.high) else 0
        return above - below

    def log_slope(self, x: np.ndarray) -> np.ndarray:
        """The log of the derivative of `to_natural`."""
        if self.link == "logit":
            return math.log(self.high - self.low) - np.logaddexp(0, x) - np.logaddexp(0, -x)
        return x * (math.isfinite(self.low) - math.isfinite(self.high))

    def locate(self, reward_size: Any) -> tuple[Any, Any]:
        """A plausible centre and a natural step on the scale of estimation, for rewards of this size."""
        factor = np.asarray(reward_size, float) ** self.reward_power
        if self.link == "identity":
            return (self.typical or 0.0) * factor, factor
        centre = 0.0 if self.typical is None else self.to_linked(self.typical)
        return centre + np.log(factor if self.link == "log" else np.minimum(factor, 1)), np.ones_like(factor)


def rate(name: str, **options: Any) -> Parameter:
    """A rate or share between 0 and 1, estimated as a logit."""
    return Parameter(name, 0.0, 1.0, **options)


def positive(name: str, **options: Any) -> Parameter:
    """A positive weight, estimated as a log."""
    return Parameter(name, 0.0, **options)


def real(name: str, **options: Any) -> Parameter:
    """A weight of any sign, estimated as it is."""
    return Parameter(name, **options)
