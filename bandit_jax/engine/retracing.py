"""Traces a function and runs it again with its calls inlined and each repeated operation done once.

Every direction of a jet repeats the values. XLA merges such repeats too, but only after it has moved those that
are constant out of the loop, where the copies no longer look alike from inside.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import jax
import numpy as np
from jax.extend.core import Literal

from bandit_jax.engine.lanes import apply

CALLS = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}
Operation = Callable[..., list[Any]]


def run(
    function: Callable[..., Any], examples: Sequence[Any], leaves: Sequence[Any], operation: Operation = apply
) -> Any:
    """`function`, traced on `examples`, at `leaves`. Don't differentiate the result: custom derivatives are lost.

    `operation(equation, *inputs)` gives the results of each equation.
    """
    program, shapes = jax.make_jaxpr(function, return_shape=True)(*examples)
    return jax.tree.unflatten(jax.tree.structure(shapes), _run(program, leaves, operation, {}))


def without_repeats(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *arguments: run(function, arguments, jax.tree.leaves(arguments))


def _run(program: Any, arguments: Sequence[Any], operation: Operation, done: dict[Hashable, Any]) -> list[Any]:
    jaxpr = program.jaxpr
    values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*program.consts, *arguments]))

    def read(variable: Any) -> Any:
        if not isinstance(variable, Literal):
            return values[variable]
        return done.setdefault((variable.aval, np.asarray(variable.val).tobytes()), variable.val)

    for equation in jaxpr.eqns:
        inputs, name = [read(variable) for variable in equation.invars], equation.primitive.name
        if name in CALLS:
            results = _run(equation.params[CALLS[name]], inputs, operation, done)
        else:
            key = equation.primitive, tuple(equation.params.items()), *map(id, inputs)
            if key not in done:
                done[key] = operation(equation, *inputs), inputs  # kept, so that no other value takes their ids
            results = done[key][0]
        values.update(zip(equation.outvars, results))
    return [read(variable) for variable in jaxpr.outvars]
