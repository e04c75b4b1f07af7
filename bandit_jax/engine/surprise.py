"""Minus the log probability of a choice, with arms on the first axis and lanes on the last."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from bandit_jax.engine.elementary import largest, log, total
from bandit_jax.engine.step import Policy


def surprise(policy: Policy, chosen: Array) -> Array:
    """The surprise, in the form to differentiate."""
    margin = margins(policy.logits, chosen)
    if policy.floor is None:
        return softmax_surprise(margin)
    usable, mixed = _mixed_surprise(policy, margin)
    return jnp.where(usable, mixed, softmax_surprise(margin))


def surprise_parts(policy: Policy, chosen: Array, exp: Callable[[Array], Array]) -> tuple[Array, Array]:
    """`(a, b)` with a surprise of `a + log(b)`. `b` lies between 1 and the number of arms, so many can share a log."""
    margin = margins(policy.logits, chosen)
    if policy.floor is None:
        return softmax_parts(margin, exp)
    (usable, mixed), (linear, factor) = _mixed_surprise(policy, margin), softmax_parts(margin)
    return jnp.where(usable, mixed, linear), jnp.where(usable, 1, factor)


def _mixed_surprise(policy: Policy, margin: Array) -> tuple[Array, Array]:
    """The surprise with lapses, and whether it is usable: it underflows only where the lapse rate is nil."""
    probability = policy.attention * _chosen_share(margin) + policy.floor
    usable = probability > jnp.finfo(margin.dtype).tiny ** 0.25
    return usable, -log(jnp.where(usable, probability, 1))


def margins(logits: Array, chosen: Array) -> Array:
    """How far each logit lies above the chosen one. With two arms, only the other arm's is kept."""
    if len(logits) == 2:
        gap = logits[1] - logits[0]
        return jnp.where(chosen[0], gap, -gap)[None]
    return logits - total(jnp.where(chosen, logits, 0))


def softmax_parts(margin: Array, exp: Callable[[Array], Array] = jnp.exp) -> tuple[Array, Array]:
    if len(margin) == 1:
        return jnp.maximum(margin[0], 0), 1 + exp(-jnp.abs(margin[0]))
    top = largest(margin)
    return top, total(exp(margin - top))


@jax.custom_jvp
def softmax_surprise(margin: Array) -> Array:
    """Its derivatives need no log, and stay accurate when the choice is nearly certain."""
    linear, factor = softmax_parts(margin)
    return linear + log(factor)


@jax.custom_jvp
def _shares(margin: Array) -> Array:
    """The probability of each arm in `margin`."""
    top, factor = softmax_parts(margin)
    weights = jnp.where(margin > 0, 1, jnp.exp(-jnp.abs(margin[0]))) if len(margin) == 1 else jnp.exp(margin - top)
    return weights * (1 / factor)


@softmax_surprise.defjvp
def _surprise_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    return softmax_surprise(primals[0]), total(_shares(primals[0]) * tangents[0])


@_shares.defjvp
def _shares_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    p, (change,) = _shares(primals[0]), tangents
    return p, p * (1 - p) * change if len(p) == 1 else p * (change - total(p * change))


@jax.custom_jvp
def _chosen_share(margin: Array) -> Array:
    linear, factor = softmax_parts(margin)
    return jnp.exp(-linear) * (1 / factor)


@_chosen_share.defjvp
def _chosen_share_jvp(primals: Any, tangents: Any) -> tuple[Array, Array]:
    share = _chosen_share(primals[0])
    return share, -share * total(_shares(primals[0]) * tangents[0])
