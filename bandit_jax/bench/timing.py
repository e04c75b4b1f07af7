"""Times compiling, transfer and running apart."""

import contextlib
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.experimental.compilation_cache import compilation_cache

LEAST_SECONDS, MOST_REPEATS = 0.2, 100


class Times(NamedTuple):
    """In seconds. The transfer is that of the data to the device, and None where it is part of the run."""

    compile_s: float
    transfer_s: float | None
    run_s: float


@contextlib.contextmanager
def without_compile_cache() -> Iterator[None]:
    """Keeps the persistent cache from standing in for the compiler."""

    def switch(on: bool) -> None:
        jax.config.update("jax_enable_compilation_cache", on)
        compilation_cache.reset_cache()  # JAX reads the setting only once otherwise

    was_on = jax.config.values["jax_enable_compilation_cache"]
    switch(False)
    try:
        yield
    finally:
        switch(was_on)


@without_compile_cache()
def of_jitted(function: Any, arrays: Sequence[np.ndarray], device: Any, repeats: int) -> tuple[Times, Any]:
    """The times of a function that has not been compiled yet, and its result."""
    with jax.enable_x64(True), jax.default_device(device):
        jax.device_put(np.zeros(1), device).block_until_ready()  # starting the device is no transfer
        transfer_s, placed = _timed(lambda: jax.device_put(tuple(arrays), device))
        compile_s, compiled = _timed(lambda: function.lower(*placed).compile())
        result = jax.device_get(compiled(*placed))
        return Times(compile_s, transfer_s, _typical(lambda: compiled(*placed), repeats)), result


@without_compile_cache()
def of_call(function: Callable[[], Any], repeats: int) -> tuple[Times, Any]:
    """For a function that compiles as it goes: what its first call takes beyond later ones counts as compiling."""
    jax.clear_caches()
    first_s, result = _timed(function)
    run_s = _typical(function, repeats)
    return Times(max(first_s - run_s, 0.0), None, run_s), result


def _timed(function: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = jax.block_until_ready(function())
    return time.perf_counter() - start, result


def _typical(function: Callable[[], Any], repeats: int) -> float:
    """The median of `repeats` calls, or of more if they are too short to time well."""
    seconds: list[float] = []
    while len(seconds) < repeats or (sum(seconds) < LEAST_SECONDS and len(seconds) < MOST_REPEATS):
        seconds.append(_timed(function)[0])
    return statistics.median(seconds)
