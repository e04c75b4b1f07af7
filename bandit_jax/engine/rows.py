"""Rewrites a step of a scan so that every array in it is one row of lanes.

XLA:GPU joins operations into one kernel only if their shapes agree. A step that mixes (arms, lanes) with (lanes,)
becomes a dozen kernels, which pass every intermediate value through memory.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bandit_jax.engine import retracing
from bandit_jax.engine.lanes import ELEMENTWISE, apply

PER_ROW = ELEMENTWISE | {"bitcast_convert_type", "shift_left", "shift_right_arithmetic"}


@jax.tree_util.register_pytree_node_class
class Rows:
    """An array of two or more axes, held as a NumPy array of its rows along the last."""

    def __init__(self, cells: np.ndarray) -> None:
        self.cells = cells

    def tree_flatten(self) -> tuple[list[Any], tuple[int, ...]]:
        return list(self.cells.flat), self.cells.shape

    @classmethod
    def tree_unflatten(cls, shape: tuple[int, ...], rows: Sequence[Any]) -> "Rows":
        return cls(_grid(rows, shape))


def split(tree: Any) -> Any:
    """The tree with `Rows` for each array of two or more axes."""
    return jax.tree.map(lambda a: a if _is_rows(a) or jnp.ndim(a) < 2 else _rows(_cells(a)), tree, is_leaf=_is_rows)


def join(tree: Any) -> Any:
    """The inverse of `split`."""

    def whole(a: Any) -> Any:
        return jnp.stack(list(a.cells.flat)).reshape(*a.cells.shape, -1) if _is_rows(a) else a

    return jax.tree.map(whole, tree, is_leaf=_is_rows)


def by_row(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, taking arguments that may be `split` and giving results that are. Don't differentiate it."""

    def rewritten(*arguments: Any) -> Any:
        examples, leaves = jax.eval_shape(join, arguments), jax.tree.leaves(arguments, _is_rows)
        return split(retracing.run(function, examples, leaves, _operation))

    return rewritten


def _is_rows(value: Any) -> bool:
    return isinstance(value, Rows)


def _grid(rows: Sequence[Any], shape: tuple[int, ...]) -> np.ndarray:
    return np.fromiter(rows, object, len(rows)).reshape(shape)


def _cells(value: Any) -> np.ndarray:
    if _is_rows(value):
        return value.cells
    shape = jnp.shape(value)[:-1]
    return _grid([value[index] if index else value for index in np.ndindex(shape)], shape)


def _rows(cells: np.ndarray) -> Any:
    return Rows(cells) if cells.ndim else cells.item()


def _operation(equation: Any, *inputs: Any) -> list[Any]:
    cells = _rearranged(equation, inputs)
    return apply(equation, *join(inputs)) if cells is None else [_rows(cells)]


def _rearranged(equation: Any, inputs: Sequence[Any]) -> np.ndarray | None:
    """The rows of the equation's result, or None if it has to be applied to whole arrays."""
    name, params = equation.primitive.name, equation.params
    shapes = [variable.aval.shape for variable in (*equation.invars, equation.outvars[0])]
    (before, after), last = (shapes[0], shapes[-1]), len(shapes[0]) - 1
    if max(map(len, shapes)) < 2 or any(0 in shape for shape in shapes):
        return None

    def each(function: Callable[..., Array], *cells: np.ndarray) -> np.ndarray:
        operands = zip(*(np.broadcast_to(own, after[:-1]).flat for own in cells))
        return _grid([function(*row) for row in operands], after[:-1])

    if name in PER_ROW:
        return each(lambda *row: apply(equation, *row)[0], *map(_cells, inputs))
    if name == "broadcast_in_dim" and (not before or params["broadcast_dimensions"][-1] == len(after) - 1):
        sizes = dict(zip(params["broadcast_dimensions"], before))
        cells = _cells(inputs[0]).reshape([sizes.get(axis, 1) for axis in range(len(after) - 1)])
        return each(lambda row: jnp.broadcast_to(row, after[-1:]), cells)
    if name == "slice" and before[-1] == after[-1]:
        ranges = zip(params["start_indices"][:-1], params["limit_indices"], params["strides"] or [1] * last)
        return _cells(inputs[0])[tuple(slice(*own) for own in ranges)]
    if name == "squeeze" and last not in params["dimensions"]:
        return _cells(inputs[0]).reshape(after[:-1])
    if name == "concatenate" and params["dimension"] != last:
        return np.concatenate([_cells(value) for value in inputs], params["dimension"])
    if name == "stack" and params["axis"] <= last:
        return np.stack([_cells(value) for value in inputs], params["axis"])
    return None
