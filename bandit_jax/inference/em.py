"""The EM loop that `eml` and `emq` share: an E-step, the M-step, and a record of the path."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from bandit_jax.engine.batch import Batch
from bandit_jax.inference import population as pop
from bandit_jax.inference.m_step import Progress, m_step, no_progress
from bandit_jax.inference.population import Hierarchy, Population


class Schedule(NamedTuple):
    """When to stop: within `tolerance` of the fixed point, or after `max_iterations`."""

    tolerance: float = 1e-4
    max_iterations: int = 200


class Expectation(NamedTuple):
    """What an E-step found under one population.

    Attributes:
        mean: Each subject's posterior mean, or mode.
        covariance: Each subject's posterior covariance.
        log_mass: See `Modes`.
        final: Per data set, whether the step was thorough enough to end on.
        smooth: Per data set, whether it differs from the last only because the population does.
        memory: Whatever the next E-step starts from.
        noise: Per data set, a distance from the fixed point that the step's own error can't resolve.
    """

    mean: Any
    covariance: Any
    log_mass: Any
    final: Any
    smooth: Any
    memory: Any
    noise: Any = 0.0


class EMState(NamedTuple):
    """`found` belongs to `population`, and `proposed` comes next.

    Attributes:
        trace: For the first data set, a row per iteration: the log evidence, the means, the SDs.
    """

    population: Population
    proposed: Population
    found: Expectation
    progress: Progress
    converged: Any
    iteration: Any
    trace: Any


EStep = Callable[[Population, EMState], Expectation]
Report = Callable[[EMState], None]


def begin(
    hierarchy: Hierarchy, population: Population, found: Expectation, schedule: Schedule, xp: Any = np
) -> EMState:
    """The state before the first iteration."""
    trace = xp.full((schedule.max_iterations + 1, 1 + 2 * len(hierarchy.blocks)), xp.nan)
    converged = xp.zeros(len(hierarchy.design), bool)
    return EMState(population, population, found, no_progress(hierarchy, xp), converged, xp.int32(0), trace)


def run(
    batch: Batch, hierarchy: Hierarchy, e_step: EStep, state: EMState, schedule: Schedule, report: Report | None = None
) -> EMState:
    """Iterates until every data set has converged. One that has is left as it is, whatever the others do."""
    xp, n_sets = batch.xp, len(hierarchy.design)

    def iterate(state: EMState) -> EMState:
        def keep_converged(old: Any, new: Any) -> Any:
            return xp.where(state.converged.reshape(-1, *[1] * (new.ndim - 1)), old, new)

        population = jax.tree.map(keep_converged, state.population, state.proposed)
        found = e_step(population, state)
        usable = xp.isfinite(found.log_mass)
        moments = pop.whiten(hierarchy, population, found.mean, found.covariance, usable, xp)
        last = state.progress._replace(size=xp.where(found.smooth, state.progress.size, 1))  # forgets the past steps
        proposed, progress = m_step(hierarchy, population, moments, last, xp)
        converged = state.converged | (found.final & (progress.distance < xp.maximum(schedule.tolerance, found.noise)))

        evidence = pop.by_data_set(found.log_mass, n_sets)[0] + pop.log_normaliser(population, xp)[0]
        means = population.coefficients[0] @ hierarchy.design[0].mean(axis=-1)
        total = xp.where(xp.isfinite(evidence), evidence, 0).sum()
        row = xp.concatenate([total[None], means, pop.sds(population, xp)[0]])
        trace = xp.where(xp.arange(len(state.trace))[:, None] == state.iteration, row, state.trace)
        state = EMState(population, proposed, found, progress, converged, state.iteration + 1, trace)
        if report is not None:
            report(state)
        return state

    return batch.loop(lambda s: (s.iteration <= schedule.max_iterations) & ~s.converged.all(), iterate, state)
