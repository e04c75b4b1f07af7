"""Every estimator behind one call, with its results as arrays. Fits and recovery studies both start here."""

from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np

from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.search import Search
from bandit_jax.engine.trust_region import Limits, Modes
from bandit_jax.inference import eml, emq, maximum, uncertainty
from bandit_jax.inference import population as pop
from bandit_jax.inference.em import Report, Schedule
from bandit_jax.inference.population import Hierarchy, Population
from bandit_jax.inference.sequences import count_choices
from bandit_jax.inference.uncertainty import Uncertainty

METHODS = ("emq", "eml", "map", "mle", "nuts")
HIERARCHICAL = ("emq", "eml", "nuts")
Z_95 = 1.959963984540054
ROUGH_INTEGRAL = 0.25  # an estimated error, in posterior SDs, that a subject's status reports


class Status(IntEnum):
    """What is wrong with a subject's estimate. The highest that applies is reported."""

    OK = 0
    ROUGH_INTEGRAL = 1
    NOT_CONVERGED = 2
    NO_FINITE_OPTIMUM = 3
    NOT_FINITE = 4
    NO_TRIALS = 5


@dataclass(frozen=True)
class Estimates:
    """On the scale of estimation. Per-subject arrays have subjects last.

    Attributes:
        endless: Per parameter and subject, whether it has no finite optimum.
        population: The estimated one, or the given prior.
        uncertainty: That of an estimated population.
        converged: Per data set.
        covariance: Of each subject's posterior under an estimated population.
        columns: Further per-subject results.
        draws: From `nuts`, by name, with chains and draws first.
    """

    x: np.ndarray
    se: np.ndarray
    low: np.ndarray
    high: np.ndarray
    log_lik: np.ndarray
    log_evidence: np.ndarray
    status: np.ndarray
    endless: np.ndarray
    population: Population
    converged: np.ndarray
    uncertainty: Uncertainty | None = None
    trace: np.ndarray | None = None
    covariance: np.ndarray | None = None
    columns: dict[str, np.ndarray] = field(default_factory=dict)
    draws: dict[str, np.ndarray] | None = None


class Plan(NamedTuple):
    """How to estimate. With `held_population`, the starting population is the prior and stays as it is."""

    method: str
    search: Search
    schedule: Schedule
    held_population: bool = False


def default_search(
    method: str,
    n_parameters: int,
    restarts: int | None = None,
    seed: int = 0,
    limits: Limits | None = None,
    optimizer: Any = None,
) -> Search:
    """A wide prior leaves more modes than a fitted population does, and so do more parameters."""
    alone = method in ("mle", "map")
    usual = 5 * max(n_parameters, 2) if alone and optimizer is None else 4 if n_parameters <= 2 else 5
    n_scouts = (256 if alone else 64) * (1 if n_parameters <= 2 else 4)
    restarts = usual if restarts is None else restarts
    return Search(
        restarts, min(max(n_scouts, 2 ** (4 * restarts).bit_length()), 2048), seed, limits or Limits(), optimizer
    )


def estimate(
    batch: Chunked, hierarchy: Hierarchy, population: Population, plan: Plan, report: Report | None = None
) -> Estimates:
    """Runs `plan.method` from, or under, `population`. For `nuts` this is its starting point, `emq`."""
    with np.errstate(invalid="ignore", over="ignore"):  # a subject whose likelihood isn't finite gets a status
        if plan.method in ("mle", "map") or (plan.held_population and plan.method == "eml"):
            found = _each_alone(batch, hierarchy, population, plan)
        elif plan.held_population:
            found = _under_prior(batch, hierarchy, population, plan)
        else:
            found = _together(batch, hierarchy, population, plan, report)
    broken, empty = ~np.isfinite(found.log_lik), count_choices(batch.sequences) == 0
    status = np.where(empty, Status.NO_TRIALS, np.where(broken, Status.NOT_FINITE, found.status))
    blank = broken | (empty & (plan.method == "mle"))
    if blank.any():
        x, se, low, high = np.where(blank, np.nan, [found.x, found.se, found.low, found.high])
        found = replace(found, x=x, se=se, low=low, high=high)
    return replace(found, status=status, log_evidence=np.where(empty, 0, found.log_evidence))


def _laplace(batch: Chunked, modes: Modes, population: Population, converged: np.ndarray) -> Estimates:
    step, point, se = modes.mode - modes.point.x, modes.point, np.sqrt(np.diagonal(modes.covariance).T)
    log_lik = point.value + (step * (point.gradient + 0.5 * (point.hessian * step).sum(axis=1))).sum(axis=0)
    normaliser = pop.spread_out(pop.log_normaliser(population), batch.n_subjects // len(converged))
    x, status = np.array(modes.mode), np.where(modes.settled, Status.OK, Status.NOT_CONVERGED)
    endless = np.broadcast_to(False, x.shape)
    return Estimates(
        x,
        se,
        x - Z_95 * se,
        x + Z_95 * se,
        log_lik,
        modes.log_mass + normaliser,
        status,
        endless,
        population,
        converged,
    )


def _each_alone(batch: Chunked, hierarchy: Hierarchy, population: Population, plan: Plan) -> Estimates:
    prior = pop.as_prior(hierarchy, population)
    modes = maximum.estimate(batch, prior, hierarchy.centre, plan.search)
    modes = modes._replace(mode=modes.point.x)
    found = _laplace(batch, modes, population, np.ones(len(hierarchy.design), bool))
    log_lik, log_evidence = found.log_lik, found.log_evidence
    for parameter, natural, x, mean, variance in zip(
        batch.agent.free, batch.agent.priors, found.x, prior.mean, prior.variance
    ):
        if natural is not None:  # the evidence trades the stand-in normal for the Jacobian
            log_lik = log_lik - natural.log_density(parameter.to_natural(x))
            log_evidence = (
                log_evidence
                + 0.5 * np.log(2 * np.pi * variance)
                + (x - mean) ** 2 / (2 * variance)
                + parameter.log_slope(x)
            )
    endless = maximum.endless(modes, hierarchy.unit) & (prior.variance > (maximum.ENDLESS_SE * hierarchy.unit) ** 2)
    se = np.where(endless, np.inf, found.se)
    return replace(
        found,
        se=se,
        low=found.x - Z_95 * se,
        high=found.x + Z_95 * se,
        log_lik=log_lik,
        endless=endless,
        log_evidence=np.full_like(log_lik, np.nan) if plan.method == "mle" else log_evidence,
        status=np.where(endless.any(axis=0), Status.NO_FINITE_OPTIMUM, found.status),
    )


def _integrated(
    batch: Chunked, hierarchy: Hierarchy, population: Population, nodes: Any, converged: np.ndarray
) -> Estimates:
    posterior, n = nodes.posterior, hierarchy.design.shape[-1]
    low, high = nodes.quantiles(pop.as_prior(hierarchy, population), (0.025, 0.975))
    return Estimates(
        *(posterior.mean, np.sqrt(np.diagonal(posterior.covariance).T), low, high),
        log_lik=np.where(np.isfinite(posterior.log_mass), batch.evaluate(posterior.mean, order=0).value, np.nan),
        log_evidence=posterior.log_mass + pop.spread_out(pop.log_normaliser(population), n),
        status=np.where(posterior.error > ROUGH_INTEGRAL, Status.ROUGH_INTEGRAL, Status.OK),
        endless=np.broadcast_to(False, low.shape),
        population=population,
        converged=converged,
        columns={"integration_error": posterior.error, "n_nodes": nodes.counts[nodes.level]},
    )


def _under_prior(batch: Chunked, hierarchy: Hierarchy, population: Population, plan: Plan) -> Estimates:
    nodes = emq.integrate_under(batch, pop.as_prior(hierarchy, population), hierarchy.centre, plan.search)
    return _integrated(batch, hierarchy, population, nodes, np.ones(len(hierarchy.design), bool))


def _together(batch: Chunked, hierarchy: Hierarchy, start: Population, plan: Plan, report: Report | None) -> Estimates:
    state = (eml if plan.method == "eml" else emq).estimate(batch, hierarchy, start, plan.search, plan.schedule, report)
    population, last = state.population, state.found
    if plan.method == "eml":
        found = _laplace(batch, last.memory.modes, population, state.converged)
    else:
        found = _integrated(batch, hierarchy, population, last.memory, state.converged)
    moments = pop.whiten(hierarchy, population, last.mean, last.covariance, np.isfinite(last.log_mass))
    spread = None
    if plan.method != "eml":
        whitening = pop.spread_out(np.linalg.inv(moments.root), hierarchy.design.shape[-1])
        basis = pop.coordinates(hierarchy.blocks, hierarchy.design.shape[1]).basis
        spread = last.memory.score_spread(pop.as_prior(hierarchy, population), whitening, basis)
    sure = uncertainty.assess(hierarchy, population, moments, spread)
    stretch = np.sqrt(1 + sure.subject_variance / found.se**2)
    return replace(
        found,
        low=found.x + stretch * (found.low - found.x),
        high=found.x + stretch * (found.high - found.x),
        uncertainty=sure,
        covariance=last.covariance,
        trace=state.trace[: state.iteration],
        columns={"loo_evidence": found.log_evidence - sure.optimism} | found.columns,
    )
