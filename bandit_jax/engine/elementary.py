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
    series: Any = 2 / 21
    for k in range(19, 0, -2):
        series = series * (s * s) + 2 / k
    finite = s * series + exponent.astype(jnp.int32) * jnp.float64(math.log(2))
    return jnp.where(x > 0, jnp.where(x < jnp.inf, finite, x), jnp.where(x == 0, -jnp.inf, jnp.nan))


@log.defjvp
def _log_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    return log(primals[0]), tangents[0] * (1 / primals[0])


def power(base: Array, exponent: Array) -> Array:
    """`base ** exponent` by way of `log`, with derivatives that stay finite at a base of 0."""
    size = jnp.exp(exponent * log(jnp.where(base == 0, 1, jnp.abs(base))))
    half = exponent / 2
    sign = jnp.where(jnp.floor(exponent) == exponent, jnp.where(jnp.floor(half) == half, 1, -1), jnp.nan)
    at_zero = jnp.where(exponent > 0, 0, jnp.where(exponent == 0, 1, jnp.inf))
    return jnp.where(base == 0, at_zero, jnp.where(base > 0, 1, sign) * size)


def exp_of_negative(x: Array) -> Array:
    """exp(x) for x <= 0, to add to 1. Faster than XLA's where the result is used once, since it has no division."""
    info = jnp.finfo(x.dtype)
    n_terms, integer = (12, jnp.int64) if info.bits == 64 else (7, jnp.int32)
    x = jnp.where(x < -80, -80, x)
    halvings = lax.round(x * (1 / math.log(2)), lax.RoundingMethod.TO_NEAREST_EVEN)
    rest = x - halvings * math.log(2)
    terms: list[Any] = [1 / math.factorial(k) for k in range(n_terms)]
    while len(terms) > 1:  # Estrin's scheme, whose short chains keep the pipeline full
        terms = [low + high * rest for low, high in zip(terms[::2], terms[1::2])] + terms[len(terms) // 2 * 2 :]
        rest = rest * rest
    exponent_bits = lax.bitcast_convert_type(halvings + float(2**info.nmant + info.maxexp - 1), integer) << info.nmant
    return terms[0] * lax.bitcast_convert_type(exponent_bits, x.dtype)
