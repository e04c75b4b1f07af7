"""Loops until every lane is done, without a wide block waiting on its few slowest lanes."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from bandit_jax.engine import xla

NARROWING = 16
WORTH_NARROWING = 2**17  # with fewer lanes, a GPU's time goes into launching kernels


def until_done(turn: Callable[[Any, Any, Array], Any], lanes: Any, given: Any, is_first: Any = True) -> Any:
    """Repeats `lanes = turn(lanes, given, is_first)` while any of `lanes.running`. Every array has lanes last."""
    width = len(lanes.running)
    few = xla.wide_lanes(width // NARROWING) if xla.is_wide() and width >= WORTH_NARROWING else 0
    lanes, is_first = lax.while_loop(
        lambda state: state[0].running.sum() > few if few else state[0].running.any(),
        lambda state: (turn(state[0], given, state[1]), jnp.bool_(False)),
        (lanes, jnp.bool_(is_first)),
    )
    if not few:
        return lanes
    (left,) = jnp.nonzero(lanes.running, size=few, fill_value=width)
    own, own_given = jax.tree.map(lambda a: a.take(left, axis=-1, mode="clip"), (lanes, given))
    own = until_done(turn, own._replace(running=left < width), own_given, is_first)
    return jax.tree.map(lambda whole, part: whole.at[..., left].set(part, mode="drop"), lanes, own)
