"""Small symmetric matrices, (size, size, lanes), in elementwise operations. LAPACK would take them one by one."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from bandit_jax.engine.elementary import largest, log, total


class Inverse(NamedTuple):
    """The inverse of a matrix plus `added` on its diagonal, which is zero if it was safely positive definite."""

    matrix: Array
    added: Array
    pivots: Array

    @property
    def log_determinant(self) -> Array:
        """That of the matrix that was inverted."""
        return total(log(self.pivots))


def dot(a: Array, b: Array) -> Array:
    """The inner product of vectors, or a symmetric matrix `a` times a vector."""
    return total(a * (b[:, None] if a.ndim > b.ndim else b))


def invert(matrix: Array, least_pivots: Array) -> Inverse:
    """Gauss-Jordan sweeps, with pivots raised as in Gill and Murray's modified Cholesky factorisation."""
    index = jnp.arange(len(matrix))[:, None]
    scale = jnp.maximum(largest(largest(jnp.abs(matrix))), 1e-300)
    added, pivots = jnp.zeros_like(least_pivots), jnp.zeros_like(least_pivots)
    for k in range(len(matrix)):
        own, column, pivot = index == k, matrix[k], matrix[k, k]
        against_growth = largest(jnp.where(index > k, column * column, 0)) / scale
        safe = jnp.maximum(jnp.maximum(jnp.abs(pivot), least_pivots[k]), against_growth * (1 - 1e-9))
        added, pivots = jnp.where(own, safe - pivot, added), jnp.where(own, safe, pivots)
        column = jnp.where(own, -1, column)
        matrix = jnp.where(own | own[:, None], 0, matrix) - column * column[:, None] * (1 / safe)
    return Inverse(-matrix, added, pivots)
