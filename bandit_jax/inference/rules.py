"""Rules that integrate a function which looks roughly like a standard normal.

A rule is a lattice pushed out through the logistic quantile function, whose tails are heavier than a normal's.
Its two halves are lattices too, and their disagreement estimates the error.
"""

import functools
from typing import NamedTuple

import numpy as np

from bandit_jax.engine import lattices
from bandit_jax.engine.trials import Sequences

N_ROTATIONS = 1021


class Rule(NamedTuple):
    """`sum(exp(log_weights) * f(nodes))` approximates the integral of `f`.

    Attributes:
        nodes: (dimensions, count), the first half being one lattice and the second the other.
        log_weights: One for each node.
        features: (count, 1 + dimensions + dimensions²): one, the node, and its outer product.
    """

    nodes: np.ndarray
    log_weights: np.ndarray
    features: np.ndarray


def node_counts(n_dimensions: int) -> tuple[int, ...]:
    """The sizes of the rules, from the one that every subject gets to the largest."""
    if n_dimensions <= 2:
        return 64, 256, 1024, 4096
    if n_dimensions == 3:
        return 256, 1024, 4096
    return (512, 2048, 8192) if n_dimensions <= 6 else (1024, 4096, 16384)


@functools.cache
def rule(n_dimensions: int, level: int) -> Rule:
    """Larger rules also reach further out."""
    count = node_counts(n_dimensions)[level]
    width = (0.55 + 0.7 / max(n_dimensions, 2)) * (1 + 0.7 * level / max(n_dimensions, 2))
    index = np.concatenate([np.arange(0, count, 2), np.arange(1, count, 2)])
    u = np.outer(lattices.generator(n_dimensions, count), index) % count / count
    u[:, 0] = 0.5  # this node lies at infinity, where the function vanishes
    nodes = width * np.log(u / (1 - u))
    log_weights = np.log(width / (u * (1 - u))).sum(axis=0) - np.log(count)
    log_weights[0] = -np.inf
    features = np.column_stack([np.ones(count), nodes.T, (nodes * nodes[:, None]).reshape(-1, count).T])
    for half in (slice(count // 2), slice(count // 2, None)):
        log_weights[half] += _calibration(nodes[:, half], log_weights[half] + np.log(2), features[half])
    return Rule(nodes, log_weights, features)


@functools.cache
def rotations(n_dimensions: int) -> np.ndarray:
    """Fixed random orthogonal matrices."""
    return np.linalg.qr(np.random.default_rng(0).standard_normal((N_ROTATIONS, n_dimensions, n_dimensions)))[0]


def turns(sequences: Sequences) -> np.ndarray:
    """Each subject's rotation. With different ones, subjects' errors cancel in the population.

    It is a hash of the subject's own choices, so the order of subjects doesn't matter.
    """
    cuts = sequences.offsets[:-1, None] + sequences.lengths[:, None] * np.array([0, 1, 2, 4, 8, 16, 24]) // 32
    sums = np.add.reduceat(np.append(sequences.trials.choice, np.int8(0)), cuts.ravel(), dtype=np.int8)
    return (sums.reshape(cuts.shape) @ 37 ** np.arange(cuts.shape[1]) + 1) * sequences.lengths % N_ROTATIONS


def _calibration(nodes: np.ndarray, log_weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    """The slight tilt of the weights that makes a normal's mass, mean and covariance come out exactly.

    A parameter that the data barely informs has a nearly normal posterior, and EM would magnify any error in it.
    Averaged over rotations only the radius counts, so its fourth moment keeps a wider or narrower normal right too.
    """
    size, half_squares = len(nodes), 0.5 * (nodes**2).sum(axis=0)
    normal = log_weights - half_squares - 0.5 * size * np.log(2 * np.pi)
    radial = (half_squares - size / 2 - 1) ** 2 - size / 2 - 1  # Laguerre's polynomial, whose mean is zero
    radial *= size > 2  # with two parameters one is seldom flat, and heavy tails fare better without
    wanted = np.concatenate([[1], np.zeros(size), np.eye(size).ravel(), [0]])
    moments = np.column_stack([features, radial])
    tilts = np.column_stack([features, radial * np.exp(-half_squares / 6)])  # faded, or the far nodes would run away
    tilt = np.zeros(len(wanted))
    for _ in range(6):
        weighted = moments.T * np.exp(normal + tilts @ tilt)
        tilt += np.linalg.solve(weighted @ tilts + 1e-9 * np.eye(len(tilt)), wanted - weighted.sum(axis=1))
    return tilts @ tilt
