"""`bj.recover`: simulate and fit a grid of designs many times over."""

import itertools
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bandit_jax import progress as bars
from bandit_jax.engine.devices import find_hardware
from bandit_jax.errors import BanditError, require_count
from bandit_jax.inference.fitting import versions
from bandit_jax.models.catalogue import is_built_in
from bandit_jax.storage import save
from bandit_jax.storage.files import PathLike
from bandit_jax.studies import executors, simulation, summaries
from bandit_jax.studies import grid as grids
from bandit_jax.studies.grid import FIT_OPTIONS, SETTINGS, Cell, Grid
from bandit_jax.studies.populations import source
from bandit_jax.studies.shards import Shards
from bandit_jax.studies.study import Study
from bandit_jax.tasks import bandits

SHARD_TRIALS = {"cpu": 2**21, "gpu": 2**26}


def recover(
    model: Any = None,
    task: Any = None,
    population: Any = None,
    n_subjects: int | Sequence[int] | None = None,
    n_trials: int | Sequence[int] | None = None,
    method: str | Sequence[str] = "emq",
    replications: int = 100,
    seed: int = 0,
    *,
    compare: bool | Sequence[Any] = False,
    effect: Mapping[str, Any] | Sequence[Mapping[str, Any]] | None = None,
    predictor: str = "group",
    group_share: float = 0.5,
    out: PathLike | None = None,
    shard: str | tuple[int, int] | None = None,
    shard_size: int | None = None,
    client: Any = None,
    device: Any = None,
    progress: bool | None = None,
    **options: Any,
) -> Study:
    """Runs a recovery study over every combination of the settings, each of which takes one value or a list.

    Args:
        model: As for `bj.simulate`.
        task: As for `bj.simulate`.
        population: As for `bj.simulate`. A fit also brings its model and its sizes as the defaults.
        n_subjects: Per data set; 100 unless set.
        n_trials: Per subject; 200 unless set.
        method: Each is fitted to the same data sets.
        replications: Data sets per cell.
        seed: A replication's random numbers depend on this, its cell and its index alone.
        compare: For model recovery: True fits every model to each one's data, and a list adds further candidates.
        effect: For power: by parameter, on the scale of estimation, such as `{"logit_alpha": [0, 0.5]}`.
        predictor: `"group"`, whose effect is a difference, or `"symptom"`, whose effect is a correlation.
        group_share: The share of subjects in the first group.
        out: A folder that keeps finished work. The same call resumes there, and more replications extend it.
        shard: `"I/N"` does job I of N, counted from 1, for job arrays. A run without it then joins the results.
        shard_size: Replications that are fitted together. It changes the speed and memory, never the results.
        client: A Dask client to run on.
        device: As for `bj.fit`.
        progress: As for `bj.fit`.
        **options: The model's settings, and these of `bj.fit`: prior_mean, prior_sd, covariance, fixed, restarts,
            tolerance, max_iterations, chains, draws, warmup and precision.
    """
    axes = dict(zip(SETTINGS, (model, task, population, effect, n_subjects, n_trials)))
    grid = grids.build(
        axes, method, compare, seed, predictor, group_share, {k: v for k, v in options.items() if v is not None}
    )
    replications, (job, n_jobs) = require_count("replications", replications, most=10**7), _job(shard, out)
    if client is not None and not (hasattr(client, "submit") and isinstance(device, str | None)):
        raise BanditError(
            "client must be a dask.distributed.Client, and with one, device must be a name such as 'gpu'."
        )
    target = (
        find_hardware(device).target if client is None else "gpu" if str(device).startswith(("gpu", "cuda")) else "cpu"
    )
    sizes = [
        _shard_size(cell, grid, target, replications) if shard_size is None else require_count("shard_size", shard_size)
        for cell in grid.cells
    ]
    design = _design(grid)
    store = Shards(out, design)

    done = {id(cell): store.done(cell.key) for cell in grid.cells}
    every = (
        (cell, range(first, min(first + size, replications)))
        for cell, size in zip(grid.cells, sizes)
        for first in range(0, replications, size)
    )
    wanted = [
        (cell, [i for i in own if i not in done[id(cell)]])
        for cell, own in itertools.islice(every, job - 1, None, n_jobs)
    ]
    todo = [(cell, missing) for cell, missing in wanted if missing]
    # Progress counts trials, so that the time left holds when cells differ in size.
    work = {cell.key: cell.labels["n_subjects"] * cell.labels["n_trials"] for cell in grid.cells}
    with bars.bar("Recovering", progress, sum(work[cell.key] * len(own) for cell, own in todo), "trials") as bar:
        bar.unit_scale = True
        for key, records in (
            executors.in_process(grid, todo, device)
            if client is None
            else executors.on_cluster(grid, todo, device, client)
        ):
            store.add(key, records)
            bar.update(work[key] * len(records["index"]))

    study = _study(grid, store, design, replications)
    if out is not None and shard is None:
        save(study, out, overwrite=True)
    return study


def _job(shard: Any, out: PathLike | None) -> tuple[int, int]:
    if shard is None:
        return 1, 1
    match = re.fullmatch(
        r"\s*(\d+)\s*/\s*(\d+)\s*", "/".join(map(str, shard)) if isinstance(shard, tuple) else str(shard)
    )
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise BanditError(f"shard must be I/N with I from 1 to N, such as 3/10, not {shard!r}.")
    if out is None:
        raise BanditError("shard needs `out`, the folder that all the jobs share.")
    return int(match[1]), int(match[2])


def _shard_size(cell: Cell, grid: Grid, target: str, replications: int) -> int:
    # A subject's nodes take about as much memory as 25 trials per squared parameter.
    per_subject = max(cell.labels["n_trials"], 25 * len(cell.source.mean) ** 2)
    most = 1 if "nuts" in grid.methods else max(1, SHARD_TRIALS[target] // (cell.labels["n_subjects"] * per_subject))
    if replications <= most:
        return most
    n_pairs = -(-replications // (2 * most))  # shards run two at a time, so equal ones in pairs leave no core idle
    return -(-replications // (2 * n_pairs))


def _design(grid: Grid) -> dict[str, Any]:
    """What must be the same for a folder's replications to belong to this study."""
    options = grid.options.record()
    design = {
        "cells": sorted({cell.key for cell in grid.cells}),
        "methods": grid.methods,
        "seed": grid.seed,
        "predictor": [grid.predictor, grid.group_share] if grid.cells[0].effect is not None else None,
        "candidates": [agent.model.name for agent, _ in grid.cells[0].candidates],
        "options": {name: options[name] for name in FIT_OPTIONS},
        "code": _own_code(grid),
    }
    return json.loads(json.dumps(design))


def _own_code(grid: Grid) -> dict[str, str]:
    """Users' own models and tasks are known by what they do, since a name can outlive an edit."""
    found = {}
    for cell in grid.cells:
        for agent in dict.fromkeys((cell.source.agent, *(own for own, _ in cell.candidates))):
            name = f"{agent.model.name} on {cell.task.name}"
            if name not in found and not (
                is_built_in(agent.model) and getattr(cell.task.pay, "__module__", None) == bandits.__name__
            ):
                probe = source(agent.model, agent.n_arms, None, cell.task.reward_size, {})
                x, words = probe.draw(np.random.SeedSequence(0), 64)
                length = min(100, cell.task.longest or 100) * cell.task.n_blocks * cell.task.n_states
                played = simulation.play(
                    probe, cell.task, min(length, 1000), probe.natural(x), words, find_hardware("cpu")
                ).trials
                found[name] = f"{np.cos(np.arange(len(played.reward))) @ (played.reward + played.choice):.6g}"
    return found


def _study(grid: Grid, store: Shards, design: dict[str, Any], replications: int) -> Study:
    values = {name: {cell.labels[name] for cell in grid.cells} for name in SETTINGS}
    shown = (
        {"n_subjects", "n_trials"}
        | ({"model"} if design["candidates"] else set())
        | ({"effect"} if design["predictor"] else set())
    )
    settings = [name for name in SETTINGS if len(values[name]) > 1 or name in shown]
    records = store.first(replications)
    info = {
        "settings": settings,
        "constants": {name: values[name].pop() for name in SETTINGS if name not in settings},
        "replications": replications,
        "seed": grid.seed,
        "complete": all(key in records and len(records[key]["index"]) == replications for key in design["cells"]),
        "design": design,
        "versions": versions(),
    }
    return Study(summaries.tables(grid, records, settings), info)
