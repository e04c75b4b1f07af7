"""EM whose E-step is integrated numerically, started from where Laplace's approximation leads."""

import numpy as np

from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.search import Search
from bandit_jax.engine.trust_region import Gaussian
from bandit_jax.inference import em, eml, maximum
from bandit_jax.inference import population as pop
from bandit_jax.inference.em import EMState, Expectation, Report, Schedule
from bandit_jax.inference.population import Hierarchy, Population
from bandit_jax.inference.quadrature import Quadrature

NEAR = 0.2  # further from the fixed point, nodes are moved but not multiplied
STALE = 0.3  # nodes are placed anew once the population has shifted this far
RESTLESS = 12  # after that many placings, it is their errors that keep the population moving along a flat direction


def estimate(
    batch: Chunked,
    hierarchy: Hierarchy,
    population: Population,
    search: Search,
    schedule: Schedule,
    report: Report | None = None,
) -> EMState:
    """EM from `population`. The result's `found.memory` is the `Quadrature`."""
    n = hierarchy.design.shape[-1]
    half = schedule._replace(max_iterations=schedule.max_iterations // 2)
    laplace = eml.estimate(batch, hierarchy, population, search, half, report, rough=True)
    quadrature = Quadrature(batch, laplace.found.memory.modes, pop.as_prior(hierarchy, laplace.population), n)
    placed_under = Population(*(array.copy() for array in laplace.population))
    placings = np.zeros(len(hierarchy.design), int)

    def e_step(population: Population, state: EMState) -> Expectation:
        near = state.progress.stride < NEAR
        stale = ~state.converged & (pop.shift(placed_under, population) > STALE)
        placings[stale] += 1
        for old, new in zip(placed_under, population):
            old[stale] = new[stale]
        prior, going = pop.as_prior(hierarchy, population), pop.spread_out(~state.converged, n)
        found = quadrature.integrate(prior, going, pop.spread_out(near, n), pop.spread_out(stale, n))
        noise = (placings >= RESTLESS) * 0.1 / max(n, 1000) ** 0.5  # a tenth of the least standard error
        return Expectation(found.mean, found.covariance, found.log_mass, near, np.True_, quadrature, noise)

    state = em.begin(hierarchy, laplace.population, laplace.found, schedule)
    # The first integration repeats the last population of the rough stage, and takes its place in the trace.
    state.trace[: laplace.iteration] = laplace.trace[: laplace.iteration]
    state = state._replace(iteration=laplace.iteration - 1)
    return em.run(batch, hierarchy, e_step, state, schedule, report)


def integrate_under(batch: Chunked, prior: Gaussian, centre: np.ndarray, search: Search) -> Quadrature:
    """The E-step alone, for a prior that is given."""
    quadrature = Quadrature(batch, maximum.estimate(batch, prior, centre, search), prior, batch.n_subjects)
    everyone = np.ones(batch.n_subjects, bool)
    quadrature.integrate(prior, everyone, may_grow=everyone, stale=~everyone)
    return quadrature
