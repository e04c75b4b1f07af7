"""Simulates and fits replications of one cell together, each with a population of its own."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.devices import Hardware
from bandit_jax.engine.trials import Sequences
from bandit_jax.inference import accuracy, comparison, design, effects, estimates, problem, sequences, tables
from bandit_jax.inference import population as pop
from bandit_jax.inference.estimates import Estimates, Status
from bandit_jax.models.agent import Agent
from bandit_jax.studies import simulation
from bandit_jax.studies.grid import Cell, Grid

Records = dict[str, np.ndarray]  # each with replications first, then methods


class _Sample(NamedTuple):
    """Simulated data sets, one after another.

    Attributes:
        x: The true parameters, (data sets, parameters, subjects).
        predictor: (data sets, subjects), or None.
    """

    sequences: Sequences
    x: np.ndarray
    predictor: np.ndarray | None


def truth(grid: Grid, cell: Cell) -> dict[str, np.ndarray]:
    """The population's true means, its SDs once the predictor is allowed for, and the predictor's slopes."""
    mean, sd, effect = cell.source.mean, cell.source.sd, 0 * cell.source.mean if cell.effect is None else cell.effect
    if grid.predictor == "symptom":
        return {"mean": mean, "sd": sd * np.sqrt(1 - effect**2), "effect": sd * effect}
    return {"mean": mean, "sd": sd, "effect": effect}


def run(grid: Grid, cell: Cell, indices: Sequence[int], hardware: Hardware) -> Records:
    """The figures of these replications. Each one's depend on the seed, the cell and its index alone."""
    if "nuts" in grid.methods and len(indices) > 1:  # the sampler takes one data set at a time
        each = [run(grid, cell, [index], hardware) for index in indices]
        return {name: np.concatenate([own[name] for own in each]) for name in each[0]}
    sample, by_method = _simulate(grid, cell, indices, hardware), []
    for method in grid.methods:
        own = _fit(grid, sample, cell.source.agent, cell.source.held, method, hardware)
        records = _records(cell.source.agent, sample, own)
        if cell.candidates:
            fits = [
                own if agent == cell.source.agent else _fit(grid, sample, agent, held, method, hardware)
                for agent, held in cell.candidates
            ]
            scores = [_score(grid, sample, agent, found) for (agent, _), found in zip(cell.candidates, fits)]
            records["score"] = np.stack(scores, axis=1)
            records["candidate_failed"] = np.stack([_failed(found) for found in fits], axis=1)
        by_method.append(records)
    return {"index": np.array(indices)} | {
        name: np.stack([own[name] for own in by_method], axis=1) for name in by_method[0]
    }


def _simulate(grid: Grid, cell: Cell, indices: Sequence[int], hardware: Hardware) -> _Sample:
    n, true, source = cell.labels["n_subjects"], truth(grid, cell), cell.source
    key = int(cell.key, 16)
    seeds = [np.random.SeedSequence([grid.seed, key, index]) for index in indices]
    x, words = (np.array(own) for own in zip(*(source.draw(seed, n) for seed in seeds)))
    predictor = None
    if cell.effect is not None:
        if grid.predictor == "group":
            predictor = np.broadcast_to(1.0 * (np.arange(n) >= round(grid.group_share * n)), (len(seeds), n))
        else:
            predictor = np.array([np.random.default_rng(seed).standard_normal(n) for seed in seeds])
        shrink = np.divide(true["sd"], source.sd, out=np.ones_like(source.sd), where=source.sd > 0)
        centred = predictor - (predictor.mean() if grid.predictor == "group" else 0)
        x = (
            true["mean"][:, None]
            + shrink[:, None] * (x - true["mean"][:, None])
            + true["effect"][:, None] * centred[:, None]
        )
    played = simulation.play(
        source, cell.task, cell.labels["n_trials"], source.natural(np.hstack(list(x))), np.hstack(list(words)), hardware
    )
    return _Sample(played, x, predictor)


def _design(sample: _Sample) -> tuple[np.ndarray, np.ndarray]:
    n_sets, _, n = sample.x.shape
    if sample.predictor is None:
        return np.ones((n_sets, 1, n)), np.ones((n_sets, 1, 1))
    return design.orthogonal(np.stack([np.ones((n_sets, n)), sample.predictor], axis=-1))


def _fit(grid: Grid, sample: _Sample, agent: Agent, held: np.ndarray, method: str, hardware: Hardware) -> Estimates:
    options, batch = grid.options, Chunked(agent, held, sample.sequences, hardware)
    sizes = [sequences.reward_size(own) for own in sample.sequences.trials.reward.reshape(len(sample.x), -1)]
    hierarchy, start = options.hierarchy(agent, method, _design(sample)[0], sizes)
    found = estimates.estimate(batch, hierarchy, start, options.plan(method, len(agent.free)))
    if method != "nuts":
        return found
    from bandit_jax.inference import nuts

    sampling = nuts.Sampling(options.chains, options.draws, options.warmup, grid.seed)
    return nuts.sample(batch, hierarchy, found, (agent, held, np.empty(0), np.empty(0)), sampling, lambda count: None)


def _failed(found: Estimates) -> np.ndarray:
    status = found.status.reshape(len(found.converged), -1)
    return ~found.converged | np.isin(status, [Status.NOT_CONVERGED, Status.NOT_FINITE]).any(axis=1)


def _records(agent: Agent, sample: _Sample, found: Estimates) -> Records:
    n_sets, (rows, to_terms) = len(sample.x), _design(sample)
    linked = [*(pop.by_data_set(own, n_sets) for own in (found.x, found.low, found.high)), sample.x]
    both = [
        np.hstack([own, np.stack([p.to_natural(own[:, k]) for k, p in enumerate(agent.free)], axis=1)])
        for own in linked
    ]
    errors = linked[0] - sample.x
    records = accuracy.measures(*both) | tables.population_summary(rows, found)
    records |= {
        "trade_off": accuracy.correlation(*np.broadcast_arrays(errors[:, :, None], errors[:, None])),
        "failed": _failed(found),
        "odd_subjects": (found.status != Status.OK).reshape(n_sets, -1).mean(axis=1),
    }
    if sample.predictor is not None:
        slope, se = _slopes(found, linked[0], rows, to_terms[:, :, 1])
        records |= dict(
            zip(("effect", "effect_se", "effect_lo", "effect_hi", "p"), effects.t_test(slope, se, rows.shape[-1] - 2))
        )
    return records


def _slopes(found: Estimates, x: np.ndarray, rows: np.ndarray, to_slope: np.ndarray) -> tuple[Any, Any]:
    """From the hierarchy; or, without one, by the regression on subjects' estimates that people would run."""
    if found.uncertainty is not None:
        variance = np.einsum("dq,dpqpr,dr->dp", to_slope, found.uncertainty.coefficients, to_slope)
        return np.einsum("dpq,dq->dp", found.population.coefficients, to_slope), np.sqrt(variance)
    n = rows.shape[-1]
    coefficients = x @ rows.mT / n
    variance = ((x - coefficients @ rows) ** 2).sum(axis=-1) / (n - 2) * (to_slope**2).sum(axis=1, keepdims=True) / n
    return np.einsum("dpq,dq->dp", coefficients, to_slope), np.sqrt(variance)


def _score(grid: Grid, sample: _Sample, agent: Agent, found: Estimates) -> np.ndarray:
    """What `bj.compare` would rank by, with higher better."""
    n_sets, n_terms = len(sample.x), 1 if sample.predictor is None else 2
    n_group = (
        len(pop.coordinates(problem.blocks(agent, grid.options.covariance), n_terms).tangent)
        if found.uncertainty
        else 0
    )
    evidence = None if np.isnan(found.log_evidence).all() else found.log_evidence
    columns = found.log_lik, evidence, found.columns.get("loo_evidence"), sample.sequences.lengths
    shaped: list[Any] = [None if own is None else own.reshape(n_sets, -1) for own in columns]
    name, values = next(iter(comparison.scores(*shaped, len(agent.free), n_group).items()))  # type: ignore[call-arg]
    return values.sum(axis=1) * (-1 if name.endswith("ic") else 1)
