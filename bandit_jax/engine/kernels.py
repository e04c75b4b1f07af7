"""The work on a block of subjects, and on a chunk of blocks. Subjects are on the last axis."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from bandit_jax.engine import likelihood, optax_search, trust_region, xla
from bandit_jax.engine.elementary import total
from bandit_jax.engine.likelihood import Point
from bandit_jax.engine.trials import SEGMENT, Trials
from bandit_jax.engine.trust_region import Gaussian, Limits, Modes, Orders
from bandit_jax.models.agent import Agent

NODE_LANES = 64


def over_blocks(function: Callable[[Trials, Any], Any], trials: Trials, n_blocks: Any, inputs: Any) -> Any:
    """`function(block, its inputs)` for the first `n_blocks` blocks, with the results side by side."""
    capacity, lanes = len(trials.choice), trials.choice.shape[-1]

    def one(index: Any) -> Any:
        own = jax.tree.map(lambda a: lax.dynamic_slice_in_dim(a, index * lanes, lanes, axis=a.ndim - 1), inputs)
        return function(jax.tree.map(lambda a: lax.dynamic_index_in_dim(a, index, 0, False), trials), own)

    if capacity == 1:
        return one(0)
    one = jax.jit(one, inline=True)  # traced once, for its shapes and for the loop

    def put(index: Array, results: Any) -> Any:
        place = lambda whole, part: lax.dynamic_update_slice_in_dim(whole, part, index * lanes, part.ndim - 1)  # noqa: E731
        return jax.tree.map(place, results, one(index))

    shapes = one.eval_shape(jnp.int32(0))  # type: ignore[attr-defined]
    blank = jax.tree.map(lambda s: jnp.zeros((*s.shape[:-1], capacity * lanes), s.dtype), shapes)
    return lax.fori_loop(jnp.int32(0), jnp.int32(n_blocks), put, blank)


def evaluate(agent: Agent, order: int, trials: Trials, held: Array, x: Array) -> Point:
    """A block's log-likelihoods at `x`, with derivatives up to `order`."""

    def run(n_segments: Array) -> Point:
        return likelihood.log_likelihood(agent, held, trials, x, n_segments, order)

    return xla.one_kernel(run, likelihood.is_plain(agent, trials))(likelihood.count_segments(trials))


def optimise(
    agent: Agent,
    optimizer: Any,
    trials: Trials,
    common: tuple[Array, Limits],
    inputs: tuple[Gaussian, Modes, Array, Orders],
) -> Modes:
    """The best mode of each subject in a block."""
    held, limits = common
    n_segments = likelihood.count_segments(trials)

    def objective(trials: Trials, x: Array, order: int, skip: Any = False) -> Point:
        point = likelihood.log_likelihood(agent, held, trials, x, jnp.where(skip, 0, n_segments), order)
        return likelihood.with_natural_priors(agent, point)

    def newton() -> Modes:
        return trust_region.ascend(lambda own, x, skip: objective(own, x, 2, skip), limits, trials, *inputs)

    if optimizer is not None:
        return optax_search.ascend(optimizer, objective, trials, *inputs)
    return xla.one_kernel(newton, likelihood.is_plain(agent, trials))()


def with_precision(trials: Trials, dtype: Any) -> Trials:
    """The trials with their floats as `dtype`, which sets the precision of a pass."""
    return jax.tree.map(lambda a: a.astype(dtype) if jnp.issubdtype(a.dtype, jnp.floating) else a, trials)


def at_nodes(
    agent: Agent,
    dtype: Any,
    trials: Trials,
    held: Array,
    nodes: Array,
    n_items: Any,
    items: Array,
    centre: Array,
    scale: Array,
) -> Array:
    """Log-likelihoods at `centre + scale @ z`, (items, NODE_LANES), with one subject's nodes across the lanes.

    Args:
        nodes: Standard nodes `z` in batches, (batches, parameters, NODE_LANES).
        items: Rows of a subject's place in the chunk, a batch of nodes, and the subject's number of trials.
        centre: Per item.
        scale: Per item.
    """
    lanes = trials.choice.shape[-1]

    def one(item: Array, centre: Array, scale: Array) -> Array:
        def own(field: Array) -> Array:
            start = (item[0] // lanes, *[jnp.int32(0)] * (field.ndim - 2), item[0] % lanes)
            return lax.dynamic_slice(field, start, (1, *field.shape[1:-1], 1))[0]

        x = centre[:, None] + total(scale.T[:, :, None] * nodes[item[1]][:, None])
        n_segments = trials.choice.shape[1] // SEGMENT if xla.is_wide() else (item[2] + SEGMENT - 1) // SEGMENT
        series = with_precision(jax.tree.map(own, trials), dtype)
        point = likelihood.log_likelihood(agent, held, series, x, n_segments, order=0)
        return likelihood.with_natural_priors(agent, point).value

    def loop() -> Array:
        def put(i: Array, values: Array) -> Array:
            return lax.dynamic_update_index_in_dim(values, one(items[i], centre[i], scale[i]), i, 0)

        return lax.fori_loop(0, n_items, put, jnp.zeros((len(items), NODE_LANES)))

    if xla.is_wide():
        return jax.vmap(one)(items, centre, scale)
    return xla.one_kernel(loop, likelihood.is_plain(agent, trials, leading_axes=2))()
