"""Runs a function written for one subject across many, with subjects on the last axis throughout.

`jax.vmap` of a whole function moves the batch axis about, and turns `q[c]` into a gather, which doesn't
vectorise. Here the function is traced once and mapped an operation at a time: indexing becomes a one-hot
selection, a sum over arms becomes additions, and anything else goes to `jax.vmap`.
"""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.extend.core import Literal

from bandit_jax.engine import elementary

ELEMENTWISE = frozenset(
    "abs add add_any and ceil clamp convert_element_type copy cos div eq exp exp2 expm1 floor ge gt integer_pow "  # noqa: SIM905
    "is_finite le log log1p logistic lt max min mul ne neg not or pow rem round rsqrt select_n sign sin sqrt square "
    "stop_gradient sub tanh xor".split()
)
RESHAPING = frozenset(["concatenate", "iota", "reshape", "rev", "slice", "squeeze", "stack", "transpose"])
REDUCTIONS = {
    "reduce_sum": elementary.total,
    "reduce_max": elementary.largest,
    "reduce_min": functools.partial(elementary.fold, jnp.minimum, jnp.min),
    "reduce_or": functools.partial(elementary.fold, jnp.logical_or, jnp.any),
    "reduce_and": functools.partial(elementary.fold, jnp.logical_and, jnp.all),
}
SCATTERS: dict[str, Callable[[Array, Array], Array]] = {
    "scatter": lambda old, new: new,
    "scatter-add": jnp.add,
    "scatter-sub": jnp.subtract,
    "scatter-mul": jnp.multiply,
}


class Mapped(NamedTuple):
    """A value with a last axis over subjects, of size 1 where all share it.

    Attributes:
        origin: For an index, or a number computed from entries read at one, what the index was made from.
        per_row: For such a number, what it would be had each row been read. Written back at the same index, this
            updates a vector in place, with no work across rows.
    """

    array: Array
    origin: Hashable = None
    per_row: Array | None = None


class Lanewise:
    """`function`, traced at float64 on one subject's `examples`, to be called with a further last axis.

    Attributes:
        is_plain: Whether it came down to elementwise operations, which can be compiled as one kernel.
    """

    def __init__(self, function: Callable[..., Any], *examples: Any) -> None:
        self.program, shapes = jax.make_jaxpr(function, return_shape=True)(*examples)
        self.inputs: Any = jax.tree.structure(examples)
        self.outputs: Any = jax.tree.structure(shapes)
        self.is_plain = _is_plain(self.program.jaxpr)

    def __call__(self, dtype: Any, *arguments: Any) -> Any:
        """The results in floats of `dtype`, for every subject."""
        leaves = self.inputs.flatten_up_to(arguments)
        n_lanes = max(leaf.shape[-1] for leaf in leaves)
        results = _run(self.program, [Mapped(leaf, k) for k, leaf in enumerate(leaves)], dtype)
        shapes = [(*aval.shape, n_lanes) for aval in self.program.out_avals]
        return self.outputs.unflatten([jnp.broadcast_to(_lanes(r), shape) for r, shape in zip(results, shapes)])

    def influences(self, marks: Any) -> Any:
        """Given a set of marks on each input, the marks of the inputs that each output varies smoothly with."""
        jaxpr = self.program.jaxpr
        found = dict(zip(jaxpr.invars, self.inputs.flatten_up_to(marks)))

        def marks_of(variable: Any) -> frozenset[int]:
            return frozenset() if isinstance(variable, Literal) else found.get(variable, frozenset())

        for equation in jaxpr.eqns:
            union = frozenset().union(*map(marks_of, equation.invars))
            found |= {out: union for out in equation.outvars if _is_float(out.aval.dtype)}
        return self.outputs.unflatten(map(marks_of, jaxpr.outvars))


def apply(equation: Any, *values: Any) -> list[Array]:
    """The results of a traced operation on these values."""
    params = equation.primitive.get_bind_params(equation.params)
    functions, params = params if isinstance(params, tuple) else ((), params)
    result = equation.primitive.bind(*functions, *values, **params)
    return list(result) if equation.primitive.multiple_results else [result]


def _is_float(dtype: Any) -> bool:
    return jnp.issubdtype(dtype, jnp.floating)


def _lanes(value: Any) -> Array:
    return value.array if isinstance(value, Mapped) else jnp.asarray(value)[..., None]


def _cast(value: Any, dtype: Any) -> Any:
    if isinstance(value, Mapped):
        return value._replace(array=_cast(value.array, dtype))
    return lax.convert_element_type(value, dtype) if _is_float(jnp.result_type(value)) else value


def _run(program: Any, arguments: Sequence[Any], dtype: Any) -> list[Any]:
    jaxpr = program.jaxpr
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*program.consts, *arguments]))

    def read(variable: Any) -> Any:
        is_literal = isinstance(variable, Literal)
        return _cast(np.asarray(variable.val, variable.aval.dtype) if is_literal else values[variable], dtype)

    for equation in jaxpr.eqns:
        inputs = [read(variable) for variable in equation.invars]
        if equation.primitive.name == "jit":
            results = _run(equation.params["jaxpr"], inputs, dtype)
        elif (rule := _rule(equation)) and (rule is _reduce or any(isinstance(value, Mapped) for value in inputs)):
            results = [_by_rule(rule, equation, dtype, inputs)]
        else:
            results = _by_vmap(equation, inputs)
        values.update(zip(equation.outvars, results))
    return [read(variable) for variable in jaxpr.outvars]


def _is_plain(jaxpr: Any, rewritten: bool = True) -> bool:
    def plain(equation: Any) -> bool:
        name = equation.primitive.name
        if name == "jit":
            return _is_plain(equation.params["jaxpr"].jaxpr, rewritten)
        if name == "custom_jvp_call":  # goes to `jax.vmap` whole, so its indexing stays as it is
            return _is_plain(equation.params["call_jaxpr"].jaxpr, rewritten=False)
        return name in RESHAPING or (_rule(equation) is not None if rewritten else name in ELEMENTWISE)

    return all(map(plain, jaxpr.eqns))


def _rule(equation: Any) -> Callable[..., Array] | None:
    name, shapes = equation.primitive.name, [variable.aval.shape for variable in equation.invars]
    if name in ELEMENTWISE:
        return _elementwise
    if name == "broadcast_in_dim":
        return _broadcast
    if name in REDUCTIONS:
        return _reduce
    if name == "squeeze":
        return _squeeze
    if name == "dynamic_slice" and equation.params["slice_sizes"] == (1,):
        return _read_one
    if name in SCATTERS and len(shapes[0]) == 1 and shapes[1:] == [(1,), ()]:
        return _write_one
    return None


def _by_rule(rule: Callable[..., Array], equation: Any, dtype: Any, inputs: Sequence[Any]) -> Mapped:
    arrays, own = [_lanes(value) for value in inputs], [v if isinstance(v, Mapped) else Mapped(v) for v in inputs]
    if rule is _write_one and own[1].per_row is None and (rows := own[2].per_row) is not None:
        arrays[2] = rows if (own[2].origin, len(rows)) == (own[1].origin, len(arrays[0])) else arrays[2]
    result = rule(equation, dtype, *arrays)
    if rule is _read_one and own[1].origin is not None and own[1].per_row is None:
        return Mapped(result, own[1].origin, arrays[0])
    if result.size != result.shape[-1]:
        return Mapped(result)
    if rule in (_squeeze, _broadcast) and arrays[0].size == arrays[0].shape[-1]:
        return own[0]._replace(array=result)
    read = {(value.origin, len(value.per_row)) for value in own if value.per_row is not None}
    if rule is _elementwise and len(read) == 1 and result.ndim == 1:
        each = [array if value.per_row is None else value.per_row for value, array in zip(own, arrays)]
        return Mapped(result, read.pop()[0], rule(equation, dtype, *each))
    return Mapped(result, None if read else _derived_origin(equation, inputs))


def _derived_origin(equation: Any, inputs: Sequence[Any]) -> Hashable:
    """Equal for equal expressions of whole numbers, such as the wrapping of a negative index at each use."""
    name, origins = equation.primitive.name, []
    for variable, value in zip(equation.invars, inputs):
        is_literal = isinstance(variable, Literal)
        origins.append(str(variable.val) if is_literal else value.origin if isinstance(value, Mapped) else None)
    dtypes = [variable.aval.dtype for variable in (*equation.invars, *equation.outvars)]
    if None in origins or any(map(_is_float, dtypes)):
        return None
    if name == "convert_element_type" and all(jnp.issubdtype(own, jnp.signedinteger) for own in dtypes):
        return origins[0]
    return (name, *origins) if name in ("add", "lt", "select_n") else None


def _squeeze(equation: Any, dtype: Any, value: Array) -> Array:
    return lax.squeeze(value, equation.params["dimensions"])


def _elementwise(equation: Any, dtype: Any, *inputs: Array) -> Array:
    name, params = equation.primitive.name, equation.params
    inputs = tuple(jnp.broadcast_arrays(*inputs))
    if name == "log":
        return elementary.log(*inputs)
    if name == "pow" and not isinstance(equation.invars[1], Literal):
        return elementary.power(inputs[0], inputs[1].astype(dtype))
    if name == "convert_element_type" and _is_float(params["new_dtype"]):
        return inputs[0].astype(dtype)
    return equation.primitive.bind(*inputs, **params)


def _broadcast(equation: Any, dtype: Any, value: Array) -> Array:
    shape, kept = equation.params["shape"], equation.params["broadcast_dimensions"]
    return lax.broadcast_in_dim(value, (*shape, value.shape[-1]), (*kept, len(shape)))


def _reduce(equation: Any, dtype: Any, value: Array) -> Array:
    for axis in sorted(equation.params["axes"], reverse=True):
        value = REDUCTIONS[equation.primitive.name](jnp.moveaxis(value, axis, 0))
    return value


def _one_hot(index: Array, size: int) -> Array:
    return lax.broadcasted_iota(index.dtype, (size, 1), 0) == index


def _read_one(equation: Any, dtype: Any, vector: Array, index: Array) -> Array:
    hot = _one_hot(jnp.clip(index, 0, len(vector) - 1), len(vector))
    return elementary.total(jnp.where(hot, vector, jnp.zeros((), vector.dtype)))[None].astype(vector.dtype)


def _write_one(equation: Any, dtype: Any, vector: Array, index: Array, value: Array) -> Array:
    return jnp.where(_one_hot(index, len(vector)), SCATTERS[equation.primitive.name](vector, value), vector)


def _by_vmap(equation: Any, inputs: Sequence[Any]) -> list[Any]:
    """Any operation, at the precision that it was traced in."""
    inputs = [_cast(value, variable.aval.dtype) for value, variable in zip(inputs, equation.invars)]
    lanes = [value.array.shape[-1] for value in inputs if isinstance(value, Mapped)]
    if not lanes:
        return apply(equation, *inputs)
    axes = [-1 if isinstance(value, Mapped) else None for value in inputs]
    arrays = [jnp.broadcast_to(v.array, (*v.array.shape[:-1], max(lanes))) if a else v for v, a in zip(inputs, axes)]
    return [Mapped(result) for result in jax.vmap(functools.partial(apply, equation), tuple(axes), -1)(*arrays)]
