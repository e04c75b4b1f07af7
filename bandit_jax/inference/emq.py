"""EM whose E-step is integrated numerically, started from where Laplace's approximation leads."""

import numpy as np

from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.search import Search, climb
from bandit_jax.engine.trust_region import Gaussian, Modes, Orders
from bandit_jax.inference import em, eml, maximum
from bandit_jax.inference import population as pop
from bandit_jax.inference.em import EMState, Expectation, Report, Schedule
from bandit_jax.inference.population import Hierarchy, Population
from bandit_jax.inference.quadrature import Quadrature

NEAR = 0.2  # further from the fixed point, nodes are moved but not multiplied
STALE = 0.3  # nodes are placed anew once the population has shifted this far
RESTLESS = 12  # after that many placings, it is their errors that keep the population moving along a flat direction
# The smallest rule saves too little time on FEW subjects. And EM magnifies its error along a direction whose variance
# a subject's data cuts by less than the share WEAK.
FEW, WEAK = 2048, 0.35
COLLAPSED, REOPENED_SD = 0.15, 0.7  # a smaller share than the first marks an SD to widen to the second, in units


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
    known = _known_shares(hierarchy, laplace)
    population, modes = _reopened(batch, hierarchy, laplace, known, search)
    delicate = (n <= FEW) | (np.linalg.eigvalsh(known)[:, 0] < WEAK)
    quadrature = Quadrature(batch, modes, pop.as_prior(hierarchy, population), pop.spread_out(delicate, n))
    placed_under = Population(*(array.copy() for array in population))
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

    state = em.begin(hierarchy, population, laplace.found, schedule)
    # The first integration takes the place of the rough stage's last population in the trace.
    state.trace[: laplace.iteration] = laplace.trace[: laplace.iteration]
    state = state._replace(iteration=laplace.iteration - 1)
    return em.run(batch, hierarchy, e_step, state, schedule, report)


def _known_shares(hierarchy: Hierarchy, state: EMState) -> np.ndarray:
    """The share of the population's covariance that a subject's data removes, on average, per data set."""
    found = state.found
    moments = pop.whiten(hierarchy, state.population, found.mean, found.covariance, np.isfinite(found.log_mass))
    return moments.weight.mean(axis=-1)


def _reopened(
    batch: Chunked, hierarchy: Hierarchy, laplace: EMState, known: np.ndarray, search: Search
) -> tuple[Population, Modes]:
    """The population with any SD widened that Laplace's approximation let collapse, and the modes under it.

    Near an SD of zero the data's pull vanishes, and integration error would decide whether EM gets away from there.
    """
    (coefficients, covariance), modes, n = laplace.population, laplace.found.memory.modes, hierarchy.design.shape[-1]
    lacking = (REOPENED_SD * hierarchy.unit[:, ::n].T) ** 2 - pop.sds(laplace.population) ** 2
    added = np.where(np.diagonal(known, axis1=1, axis2=2) < COLLAPSED, np.maximum(lacking, 0), 0)
    if not added.any():
        return laplace.population, modes
    population = Population(coefficients, covariance + added[:, None] * np.eye(added.shape[1]))
    active, ones = pop.spread_out(added.any(axis=1), n), np.ones(batch.n_subjects)
    orders = Orders(active, 0 * ones, 1e-4 * ones, search.limits.max_steps * ones, active)
    return population, climb(batch, search, pop.as_prior(hierarchy, population), modes, modes.rival[None], orders)


def integrate_under(batch: Chunked, prior: Gaussian, centre: np.ndarray, search: Search) -> Quadrature:
    """The E-step alone, for a prior that is given."""
    quadrature = Quadrature(batch, maximum.estimate(batch, prior, centre, search), prior, batch.n_subjects <= FEW)
    everyone = np.ones(batch.n_subjects, bool)
    quadrature.integrate(prior, everyone, may_grow=everyone, stale=~everyone)
    return quadrature
