"""Priors on a parameter's natural scale."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from bandit_jax.errors import BanditError, unknown


@dataclass(frozen=True)
class Prior:
    """A density between `low` and `high`. Made by `normal`, `truncated_normal`, `beta`, `gamma` or `uniform`."""

    family: str
    arguments: tuple[float, float]
    low: float
    high: float

    def __post_init__(self) -> None:
        first, second = self.arguments
        positive = {"normal": [second], "beta": [first, second], "gamma": [first, second], "uniform": []}[self.family]
        if not (self.low < self.high and all(map(math.isfinite, self.arguments)) and all(v > 0 for v in positive)):
            raise BanditError(f"{self} is no proper prior: SDs, shapes and rates are positive, and low is below high.")

    def __str__(self) -> str:
        first, second = self.arguments
        if self.family == "normal" and (math.isfinite(self.low) or math.isfinite(self.high)):
            return f"truncated_normal({first:g}, {second:g}, {self.low:g}, {self.high:g})"
        return f"{self.family}({first:g}, {second:g})"

    def log_density(self, value: Any, xp: Any = np) -> Any:
        """The normalised log density of values inside the support, with NumPy or `jax.numpy`."""
        a, b = self.arguments
        if self.family == "uniform":
            return 0 * value - math.log(b - a)
        if self.family == "normal":
            mass = (math.erfc((self.low - a) / b / 2**0.5) - math.erfc((self.high - a) / b / 2**0.5)) / 2
            return -0.5 * ((value - a) / b) ** 2 - math.log(b * math.sqrt(2 * math.pi) * max(mass, 1e-300))
        from scipy import special

        ends = np.array([self.low, self.high])
        below = special.gammainc(a, b * ends) if self.family == "gamma" else special.betainc(a, b, ends)
        rising = (a - 1) * xp.log(xp.maximum(value, 1e-300)) - math.lgamma(a) - math.log(below[1] - below[0])
        if self.family == "gamma":
            return rising - b * value + a * math.log(b)
        return rising + (b - 1) * xp.log(xp.maximum(1 - value, 1e-300)) - math.lgamma(b) + math.lgamma(a + b)


def normal(mean: float, sd: float) -> Prior:
    """A normal prior."""
    return truncated_normal(mean, sd, -math.inf, math.inf)


def truncated_normal(mean: float, sd: float, low: float, high: float) -> Prior:
    """A normal prior cut to a range, which also becomes the parameter's bounds."""
    return Prior("normal", (mean, sd), low, high)


def beta(a: float, b: float) -> Prior:
    """A beta prior, for rates and shares."""
    return Prior("beta", (a, b), 0.0, 1.0)


def gamma(shape: float, rate: float) -> Prior:
    """A gamma prior with mean `shape / rate`."""
    return Prior("gamma", (shape, rate), 0.0, math.inf)


def uniform(low: float, high: float) -> Prior:
    """A flat prior on a range, which also becomes the parameter's bounds."""
    return Prior("uniform", (low, high), low, high)


def parse(prior: Prior | str) -> Prior:
    """The prior that text such as `"beta(2, 2)"` stands for."""
    if isinstance(prior, Prior):
        return prior
    makers: dict[str, Any] = {make.__name__: make for make in (normal, truncated_normal, beta, gamma, uniform)}
    name, *numbers = re.split(r"[(),\s]+", str(prior).strip().rstrip(")").strip().lower())
    if name not in makers:
        raise unknown("prior", name, makers)
    try:
        return makers[name](*map(float, numbers))
    except BanditError:
        raise
    except (TypeError, ValueError) as error:
        example = "beta(2, 2) or truncated_normal(0.5, 0.25, 0, 1)"
        raise BanditError(f"Can't read the prior {prior!r}. Write it like {example}.") from error
