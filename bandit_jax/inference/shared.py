"""Group-level parameters: one value for all subjects, set where the fit's own objective is highest."""

import itertools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

MOST_ROUNDS = 30


class Shared(NamedTuple):
    """On the scale of estimation."""

    x: np.ndarray
    se: np.ndarray
    converged: bool


def maximise(objective: Callable[[np.ndarray], float], x: np.ndarray, unit: np.ndarray) -> Shared:
    """Newton steps on differences about a standard error wide, which the noise of an inner fit doesn't upset."""
    width, radius, here = 0.2 * unit, 1.5, objective(x)
    for _ in range(MOST_ROUNDS):
        slope, curvature = _differences(objective, x, width, here)
        values, vectors = np.linalg.eigh(curvature * unit * unit[:, None])
        covariance = (vectors / np.maximum(np.abs(values), 1e-3) @ vectors.T) * unit * unit[:, None]
        step, se = covariance @ slope, np.sqrt(np.diag(covariance))
        fitting = np.clip(0.5 / np.sqrt(np.abs(np.diag(curvature)) + 1e-12), 1e-4 * unit, 0.3 * unit)
        if slope @ step < 2e-3 and (width < 2 * fitting).all():
            return Shared(x + step * min(1, 0.3 / np.abs(step / unit).max(initial=1e-9)), se, True)
        width = fitting
        for _ in range(4):
            tried = x + step * min(1, radius / np.abs(step / unit).max(initial=1e-9))
            if (there := objective(tried)) > here - 0.01:
                x, here = tried, there
                break
            step = (tried - x) / 3
    return Shared(x, se, False)


def _differences(
    objective: Callable[[np.ndarray], float], x: np.ndarray, width: np.ndarray, here: float
) -> tuple[np.ndarray, np.ndarray]:
    """The gradient and minus the Hessian of the profile, which spans whole fits and so has no autodiff."""
    steps = np.diag(width)
    up, down = (np.array([objective(x + sign * step) for step in steps]) for sign in (1, -1))
    bends = np.diag(up + down - 2 * here)
    for i, j in itertools.combinations(range(len(x)), 2):
        both = objective(x + steps[i] + steps[j]) + objective(x - steps[i] - steps[j]) - 2 * here
        bends[i, j] = bends[j, i] = (both - bends[i, i] - bends[j, j]) / 2
    return (up - down) / (2 * width), -bends / (width * width[:, None])
