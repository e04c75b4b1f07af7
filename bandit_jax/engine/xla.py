"""Every use of XLA's internals and habits. Each applies to one call."""

import contextlib
import contextvars
import functools
import threading
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
from jax.experimental.xla_metadata import set_xla_metadata
from jax.extend.core import subjaxprs

CPU_OPTIONS = {"xla_cpu_prefer_vector_width": 512}
# On large arrays XLA hands these to a library, which one kernel can't call.
HANDED_OUT = frozenset(["reduce_max", "reduce_min", "reduce_sum"])
UNROLLED_ROWS = 80

_target = contextvars.ContextVar("target", default="cpu")


@contextlib.contextmanager
def tracing_for(target: str) -> Iterator[None]:
    """Lays out the code traced inside for `cpu`, for `gpu`, or for `plain`: a CPU without any hint."""
    token = _target.set(target)
    try:
        yield
    finally:
        _target.reset(token)


def is_wide() -> bool:
    """Whether independent work should run side by side, as on a GPU, instead of in a loop that stays in cache."""
    return _target.get() == "gpu"


def wide_lanes(count: int) -> int:
    """A GPU's lanes for `count` subjects. Given an even number, XLA puts several on a thread, whose registers spill."""
    return count | 1


def unroll(length: int, n_carried: int) -> int:
    """How many turns to join of a loop that carries this many rows. On a CPU, unrolling is slower.

    On a GPU each turn launches kernels and passes the rows through memory, but joining large turns compiles slowly.
    """
    fitting = [count for count in range(1, length + 1) if length % count == 0 and count * n_carried <= UNROLLED_ROWS]
    return max(fitting, default=1) if is_wide() else 1


def one_kernel(
    function: Callable[..., Any], allowed: bool = True, only: frozenset[str] | None = None
) -> Callable[..., Any]:
    """Asks XLA:CPU to compile `function`, loops included, as one piece instead of a call per operation.

    A function is left as it is if it uses an operation that is `HANDED_OUT`, or one that isn't in `only`.
    """
    if not allowed or _target.get() != "cpu":
        return function

    def hinted(*arguments: Any) -> Any:
        traced, shapes = jax.make_jaxpr(function, return_shape=True)(*arguments)

        def kernel(captured: list[Any], leaves: list[Any]) -> Any:
            # The compiler aborts on a kernel that leaves an input unused, so a bit of each is returned.
            touched = [jnp.ravel(value)[:1] for value in (*captured, *leaves)]
            return jax.core.eval_jaxpr(traced.jaxpr, captured, *leaves), touched

        outputs = jax.jit(kernel)(traced.consts, jax.tree.leaves(arguments))
        used = set(_operations(traced.jaxpr))
        if HANDED_OUT.isdisjoint(used) and used <= (only or used):
            outputs = set_xla_metadata(outputs, xla_cpu_small_call="true", inlineable="false")
        return jax.tree.unflatten(jax.tree.structure(shapes), jax.lax.optimization_barrier(outputs)[0])

    return hinted


def _operations(jaxpr: Any) -> Iterator[str]:
    yield from (equation.primitive.name for equation in jaxpr.eqns)
    for inner in subjaxprs(jaxpr):
        yield from _operations(inner)


@functools.lru_cache(maxsize=512)
def compiled(function: Callable[..., Any], target: str, *static: Any) -> Callable[..., Any]:
    """`function` with its leading arguments bound, jitted for `target`. The next argument is `Trials`."""

    def traced(*arguments: Any) -> Any:
        with tracing_for(target):
            return function(*static, *arguments)

    traced.__name__ = function.__name__
    jitted = jax.jit(traced, compiler_options=CPU_OPTIONS if target == "cpu" else None)
    lock, seen = threading.Lock(), set()

    def call(first: Any, *arguments: Any) -> Any:
        shapes = tuple((getattr(a, "shape", None), getattr(a, "dtype", None)) for a in first)
        if shapes in seen:
            return jitted(first, *arguments)
        with lock:  # or every thread would trace and compile the same code
            result = jitted(first, *arguments)
            seen.add(shapes)
        return result

    return call
