"""Evenly spread points: where to look for modes, and where to evaluate an integral."""

import functools
from typing import NamedTuple

import numpy as np


@functools.cache
def generator(n_dimensions: int, count: int) -> np.ndarray:
    """A Korobov vector whose lattice, and its even half, have little worst-case error. `count` is a power of two."""
    candidates = np.arange(1, count // 2, 2)
    if len(candidates) > 64:
        candidates = np.random.default_rng(0).choice(candidates, 64, replace=False)
    vectors = np.array([[pow(int(a), k, count) for k in range(n_dimensions)] for a in candidates])
    index, weight = np.arange(count), min(1.0, 1 / n_dimensions)
    u = index / count
    factor = 1 + weight * 2 * np.pi**2 * (u * u - u + 1 / 6)
    terms = np.array([factor[np.outer(vector, index) % count].prod(axis=0) for vector in vectors]) - 1
    return vectors[np.argmin(np.log(terms.mean(axis=1).clip(1e-15) * terms[:, ::2].mean(axis=1).clip(1e-15)))]


class Scouts(NamedTuple):
    """Points spread like a standard normal, (dimensions, count), and which of them are near each other."""

    nodes: np.ndarray
    near: np.ndarray


@functools.lru_cache(maxsize=32)
def scouts(n_dimensions: int, count: int, n_starts: int, seed: int) -> Scouts:
    """A randomly shifted lattice. Each point's neighbourhood is small enough to leave room for `n_starts` picks."""
    shift = (0.25 + 0.5 * np.random.default_rng(seed).random((n_dimensions, 1))) / count
    whole = np.random.default_rng(seed + 1).integers(count, size=(n_dimensions, 1))
    u = (np.outer(generator(n_dimensions, count), np.arange(count)) + whole) % count / count + shift
    nodes = 0.55 * np.log(u / (1 - u))
    lengths = (nodes**2).sum(axis=0)
    distances = lengths + lengths[:, None] - 2 * nodes.T @ nodes
    n_near = max(1, min(count // (n_starts + 2), count // 8))
    return Scouts(nodes, distances <= np.partition(distances, n_near - 1, axis=1)[:, n_near - 1 : n_near])
