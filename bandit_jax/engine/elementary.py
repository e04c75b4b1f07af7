"""Elementary functions in forms that XLA's CPU back end turns into SIMD code."""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

MOST_ROWS_UNROLLED = 12


def fold(combine: Callable[[Array, Array], Array], whole: Callable[..., Array], rows: Array) -> Array:
    """Reduces the first axis. Row by row it fuses with its neighbours, where a reduction would not."""
    if not 0 < len(rows) <= MOST_ROWS_UNROLLED:
        return whole(rows, axis=0)
    return functools.reduce(combine, [lax.index_in_dim(rows, i, keepdims=False) for i in range(len(rows))])


total = functools.partial(fold, operator.add, jnp.sum)
largest = functools.partial(fold, jnp.maximum, jnp.max)


@jax.custom_jvp
def log(x: Array) -> Array:
    """The natural log to within rounding. XLA's own float64 log runs one element at a time."""
    if x.dtype != jnp.float64:
        return jnp.log(x)
    # x = mantissa * 2**exponent with the mantissa within a factor sqrt(2) of 1.
    bits = lax.bitcast_convert_type(x, jnp.int64)
    exponent = (bits - 0x3FE6A09E667F3BCD) >> 52
    mantissa = lax.bitcast_convert_type(bits - (exponent << 52), jnp.float64)
    # log(m) = 2 atanh(s), whose series needs ten terms at |s| < 0.172.
    s = (mantissa - 1) / (mantissa + 1)
    series = functools.reduce(lambda tail, k: tail * (s * s) + 2 / k, range(19, 0, -2), 2 / 21)  # type: ignore[arg-type]
    finite = s * series + exponent.astype(jnp.int32) * jnp.float64(math.log(2))
    return jnp.where(x > 0, jnp.where(x < jnp.inf, finite, x), jnp.where(x == 0, -jnp.inf, jnp.nan))


@log.defjvp
def _log_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    return log(primals[0]), tangents[0] * (1 / primals[0])


@jax.custom_jvp
def softmax(logits: Array) -> Array:
    """Probabilities over the first axis."""
    if len(logits) == 2:  # one exponential serves both
        gap = logits[0] - logits[1]
        small = jnp.exp(-jnp.abs(gap))
        is_top = (gap > 0) == (lax.broadcasted_iota(jnp.int32, logits.shape, 0) == 0)
        return jnp.where(is_top, 1, small) * (1 / (1 + small))
    weights = jnp.exp(logits - largest(logits))
    return weights * (1 / total(weights))


@softmax.defjvp
def _softmax_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    p = softmax(primals[0])
    return p, p * (tangents[0] - total(p * tangents[0]))


def normaliser(logits: Array) -> Array:
    """The sum of exp(logits - largest), between 1 and the number of rows."""
    if len(logits) == 2:
        return 1 + jnp.exp(-jnp.abs(logits[0] - logits[1]))
    return total(jnp.exp(logits - largest(logits)))


@jax.custom_jvp
def logsumexp(logits: Array) -> Array:
    """log(sum(exp(logits))) over the first axis, whose derivatives need no log."""
    return largest(logits) + log(normaliser(logits))


@logsumexp.defjvp
def _logsumexp_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    return logsumexp(primals[0]), total(softmax(primals[0]) * tangents[0])
