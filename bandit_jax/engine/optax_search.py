"""The search for modes with a user's optax optimiser in place of the trust region."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from bandit_jax.engine.likelihood import Point
from bandit_jax.engine.matrices import dot
from bandit_jax.engine.trials import Trials
from bandit_jax.engine.trust_region import Gaussian, Modes, Orders, describe, height

MOST_UPDATES = 3000
SETTLED_GAIN = 1e-4


def ascend(
    optimizer: Any,
    evaluate: Callable[[Trials, Array, int], Point],
    trials: Trials,
    prior: Gaussian,
    warm: Modes,
    starts: Array,
    orders: Orders,
) -> Modes:
    """Like `trust_region.ascend`. Each lane has an optimiser state of its own."""
    import optax

    optimizer = optax.with_extra_args_support(optimizer)

    def descend(trials: Trials, prior: Gaussian, x: Array, active: Array) -> Array:
        trials, prior = jax.tree.map(lambda a: a[..., None], (trials, prior))

        def loss_and_slope(x: Array) -> tuple[Array, Array]:
            point = evaluate(trials, x[:, None], 1)
            return -height(point, prior)[0], (dot(prior.precision, point.x - prior.mean) - point.gradient)[:, 0]

        loss = jax.custom_vjp(lambda x: loss_and_slope(x)[0])
        loss.defvjp(loss_and_slope, lambda slope, weight: (weight * slope,))

        def update(carry: Any) -> Any:
            x, state, count, _ = carry
            value, slope = loss_and_slope(x)
            going = jnp.abs(slope * prior.unit[:, 0]).max() > 1e-6
            change, state = optimizer.update(slope, state, x, value=value, grad=slope, value_fn=loss)
            return jnp.where(going, x + change, x), state, count + 1, going

        return lax.while_loop(lambda c: c[3] & (c[2] < MOST_UPDATES), update, (x, optimizer.init(x), 0, active))[0]

    candidates = jnp.concatenate([warm.point.x[None], starts])

    def try_start(index: Array, carry: Any) -> Any:
        best, best_height, switched = carry
        active = orders.active & (index <= orders.n_starts)
        point = evaluate(trials, jax.vmap(descend, -1, -1)(trials, prior, candidates[index], active), 2)
        reached = height(point, prior)
        wins = active & (reached > best_height)
        best = jax.tree.map(lambda new, old: jnp.where(wins, new, old), point, best)
        return (
            best,
            jnp.where(wins, reached, best_height),
            switched | (wins & (index > 0) & (reached > best_height + 1e-3)),
        )

    first = warm.point, jnp.full_like(warm.passes, -jnp.inf), jnp.zeros_like(orders.active)
    best, _, switched = lax.fori_loop(0, orders.n_starts.max().astype(int) + 1, try_start, first)
    found = describe(best, prior, best.x, orders.active)
    slope = best.gradient - dot(prior.precision, best.x - prior.mean)
    settled = 0.5 * dot(slope, dot(found.covariance, slope)) < SETTLED_GAIN
    found = found._replace(settled=settled, switched=switched, passes=warm.passes)
    return jax.tree.map(lambda new, old: jnp.where(orders.active, new, old), found, warm._replace(switched=first[2]))
