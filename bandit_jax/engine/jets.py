"""Pushes first and second derivatives forward through a function by nested `jax.jvp`.

Carried through one scan, they give a gradient and Hessian without storing any trial. A derivative
that is zero by the structure of the function is neither computed nor carried.
"""

import itertools
from collections.abc import Callable, Mapping
from typing import Any

import jax
from jax import Array

Values = dict[Any, Array]
Direction = tuple[int, ...]
Jet = dict[Direction, Values]  # () holds the values, (i,) and (i, j) their derivatives along parameters


def directions(n_parameters: int, order: int) -> list[Direction]:
    """The value, each first derivative and each distinct second one, up to `order`."""
    return [d for k in range(order + 1) for d in itertools.combinations_with_replacement(range(n_parameters), k)]


def push(function: Callable[[Values], Values], jet: Jet, influences: Mapping[Any, frozenset[int]]) -> Jet:
    """The jet of `function`'s results, given the parameters that influence each. Absent entries are zero."""

    def first(direction: Direction, values: Values, tangents: Values) -> Values:
        def wanted(values: Values) -> Values:
            return {name: value for name, value in function(values).items() if influences[name].issuperset(direction)}

        return _jvp(wanted, values, tangents)

    def along(direction: Direction) -> Values:
        if not direction:
            return function(jet[()])
        if len(direction) == 1:
            return first(direction, jet[()], jet[direction])
        i, j = direction
        return _jvp(
            lambda both: first(direction, _part(both, 0), _part(both, 1)),
            _tagged(jet[()], jet[i,]),
            _tagged(jet[j,], jet[direction]),
        )

    return {d: along(d) if any(p.issuperset(d) for p in influences.values()) else {} for d in jet}


def _jvp(function: Callable[[Values], Values], values: Values, tangents: Values) -> Values:
    moving = {name: values[name] for name in tangents}
    return jax.jvp(lambda moving: function(values | moving), (moving,), (tangents,))[1]


def _tagged(*parts: Values) -> Values:
    return {(tag, name): value for tag, part in enumerate(parts) for name, value in part.items()}


def _part(both: Values, tag: int) -> Values:
    return {name: value for (own, name), value in both.items() if own == tag}
