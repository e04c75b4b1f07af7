"""Runs shards here, or on the workers of a Dask cluster."""

import functools
import itertools
import pickle
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bandit_jax.engine.devices import find_hardware
from bandit_jax.errors import BanditError, import_extra
from bandit_jax.studies import replications
from bandit_jax.studies.grid import Cell, Grid
from bandit_jax.studies.replications import Records

Shard = tuple[Cell, list[int]]
MOST_IN_FLIGHT = 4096


def in_process(grid: Grid, shards: Sequence[Shard], device: Any) -> Iterator[tuple[str, Records]]:
    """Two shards at a time, so that one's kernels run while the other is in NumPy."""
    hardware = find_hardware(device, grid.options.precision)

    def run(shard: Shard) -> tuple[str, Records]:
        return shard[0].key, replications.run(grid, *shard, hardware)

    # NumPyro isn't thread-safe, and a GPU's memory is shared out for one shard.
    if len(shards) == 1 or hardware.n_threads == 1 or hardware.target == "gpu" or "nuts" in grid.methods:
        yield from map(run, shards)
        return
    pool = ThreadPoolExecutor(2, "bandit_jax shard")
    try:
        yield from pool.map(run, shards)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def on_cluster(grid: Grid, shards: Sequence[Shard], device: Any, client: Any) -> Iterator[tuple[str, Records]]:
    """Results as they come. Dask reruns the shards of a lost worker. All that a worker needs travels with the task."""
    distributed = import_extra("distributed", "dask")
    code = _by_value(grid)
    places = {cell.key: k for k, cell in enumerate(grid.cells)}
    submitted = (
        client.submit(_run, code[0], code[1][places[cell.key]], indices, device, pure=False) for cell, indices in shards
    )
    running = distributed.as_completed(list(itertools.islice(submitted, MOST_IN_FLIGHT)), loop=client.loop)
    try:
        for future in running:
            yield future.result()
            future.release()
            running.update(list(itertools.islice(submitted, 1)))
    except (distributed.KilledWorker, distributed.CancelledError, OSError) as error:
        raise BanditError(
            f"The cluster failed: {error} With `out`, the finished shards are kept for another run."
        ) from error
    finally:
        running.clear()  # dropping a future cancels its task


def _by_value(grid: Grid) -> tuple[bytes, list[tuple[bytes, bytes]]]:
    """The grid and its cells for the wire, with the code of users' own models and tasks, which workers can't import.

    A cell's functions go apart from its numbers, so that cells which share them share a worker's compiled code too.
    """
    cloudpickle = import_extra("cloudpickle", "dask")
    models = [agent.model for cell in grid.cells for agent in (cell.source.agent, *(own for own, _ in cell.candidates))]
    functions = [f for own in (*models, *(cell.task for cell in grid.cells)) for f in vars(own).values() if callable(f)]
    names = {getattr(function, "__module__", None) or "" for function in functions} - set(
        cloudpickle.list_registry_pickle_by_value()
    )
    modules = [
        sys.modules[name]
        for name in names
        if name in sys.modules and name.split(".")[0] not in ("bandit_jax", "jax", "__main__")
    ]
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        cells = [
            (
                cloudpickle.dumps((cell.source.agent, cell.task, cell.candidates)),
                pickle.dumps(cell._replace(source=cell.source._replace(agent=None), task=None, candidates=())),  # type: ignore[arg-type]
            )
            for cell in grid.cells
        ]
        return pickle.dumps(grid._replace(cells=[])), cells
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


_unpickled = functools.lru_cache(maxsize=256)(pickle.loads)  # the same objects each time find their compiled code


def _run(grid: bytes, cell: tuple[bytes, bytes], indices: list[int], device: Any) -> tuple[str, Records]:
    (agent, task, candidates), bare = map(_unpickled, cell)
    whole = bare._replace(source=bare.source._replace(agent=agent), task=task, candidates=candidates)
    return next(in_process(_unpickled(grid), [(whole, indices)], device))
