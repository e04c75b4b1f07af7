"""The population, x ~ N(coefficients @ design, covariance), and the M-step that moves it.

Everything here takes NumPy or JAX arrays (`xp`), and handles several data sets of equal size at once:
they are on the first axis of a population, and one after another on the subjects' axis.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from bandit_jax.engine.trust_region import Gaussian
from bandit_jax.models.agent import Agent


class Population(NamedTuple):
    """`coefficients` is (data sets, parameters, terms) and `covariance` (data sets, parameters, parameters)."""

    coefficients: Any
    covariance: Any


class Hierarchy(NamedTuple):
    """What stays fixed while a population is estimated.

    Attributes:
        design: (data sets, terms, subjects), with orthogonal rows whose mean square is 1.
        blocks: A label per parameter. Parameters with the same label may correlate.
        centre: Plausible values, (parameters, all subjects).
        unit: Natural steps, likewise.
        reach: The scale of the `walls`, (parameters, data sets).
    """

    design: Any
    blocks: tuple[int, ...]
    centre: Any
    unit: Any
    reach: Any


class Moments(NamedTuple):
    """Subjects' posteriors, whitened by the population so that the prior is a standard normal.

    Attributes:
        root: The Cholesky factor of the population's covariance.
        residual: Posterior mean less prior mean, (data sets, parameters, subjects).
        weight: One less the posterior covariance, (data sets, parameters, parameters, subjects): how much a
            subject's data says.
    """

    root: Any
    residual: Any
    weight: Any


class Coordinates(NamedTuple):
    """The directions in which a whitened population can move: every coefficient, then every free (co)variance.

    Attributes:
        basis: The change in covariance along each of the latter.
        tangent: How each direction moves a subject's mean, as a map of the design and the residual together.
        n_means: How many directions are coefficients.
    """

    basis: np.ndarray
    tangent: np.ndarray
    n_means: int


@functools.cache
def coordinates(blocks: tuple[int, ...], n_terms: int) -> Coordinates:
    """Scaled so that knowing every subject exactly would give an information of one per subject in each direction."""
    size, eye = len(blocks), np.eye(len(blocks))
    pairs = [(a, b) for a in range(size) for b in range(a + 1) if blocks[a] == blocks[b]]
    basis = np.array(
        [(np.outer(eye[a], eye[b]) + np.outer(eye[b], eye[a])) / (2**0.5 if a == b else 1) for a, b in pairs]
    )
    n_means = size * n_terms
    tangent = np.zeros((n_means + len(pairs), size, n_terms + size))
    tangent[:n_means, :, :n_terms] = np.eye(n_means).reshape(n_means, size, n_terms)
    tangent[n_means:, :, n_terms:] = basis
    return Coordinates(basis, tangent, n_means)


def hierarchy_of(agent: Agent, design: Any, blocks: tuple[int, ...], reward_sizes: Any, xp: Any = np) -> Hierarchy:
    """The hierarchy for data sets with rewards of these sizes."""
    (centre, unit), n = agent.locate(reward_sizes), design.shape[-1]
    # A log or a logit of 7 is extreme whatever it stands for, but a plain number may well be that large.
    reach = unit * [[4 if parameter.link == "identity" else 1] for parameter in agent.free]
    return Hierarchy(design, blocks, spread_out(centre.T, n, xp), spread_out(unit.T, n, xp), reach)


def starting_population(hierarchy: Hierarchy, mean: Any, sd: Any, xp: Any = np) -> Population:
    """Independent normals with `mean` and `sd`, each (data sets, parameters), for every subject."""
    return Population(
        mean[:, :, None] * hierarchy.design.mean(axis=-1)[:, None], sd[:, None] ** 2 * xp.eye(sd.shape[1])
    )


def spread_out(values: Any, n_subjects: int, xp: Any = np) -> Any:
    """From (data sets, ...) to (..., all subjects). One data set's values aren't copied."""
    values = values.transpose(*range(1, values.ndim), 0)
    return xp.broadcast_to(values[..., None], (*values.shape, n_subjects)).reshape(*values.shape[:-1], -1)


def by_data_set(values: Any, n_sets: int) -> Any:
    """From (..., all subjects) to (data sets, ..., subjects)."""
    last = values.ndim - 1
    return values.reshape(*values.shape[:-1], n_sets, -1).transpose(last, *range(last), last + 1)


def sds(population: Population, xp: Any = np) -> Any:
    return xp.sqrt(xp.diagonal(population.covariance, axis1=1, axis2=2))


def as_prior(hierarchy: Hierarchy, population: Population, xp: Any = np) -> Gaussian:
    """Each subject's prior."""
    n = hierarchy.design.shape[-1]
    mean = xp.moveaxis(population.coefficients @ hierarchy.design, 0, 1).reshape(len(hierarchy.blocks), -1)
    precision, variance = xp.linalg.inv(population.covariance), sds(population, xp) ** 2
    return Gaussian(mean, spread_out(precision, n, xp), spread_out(variance, n, xp), hierarchy.unit)


def log_normaliser(population: Population, xp: Any = np) -> Any:
    """What turns a subject's `log_mass` into its log evidence, per data set."""
    return -0.5 * xp.linalg.slogdet(2 * np.pi * population.covariance)[1]


def whiten(
    hierarchy: Hierarchy, population: Population, mean: Any, covariance: Any, usable: Any, xp: Any = np
) -> Moments:
    """A subject that isn't `usable` says nothing, like one without trials."""
    n_sets, size = population.covariance.shape[:2]
    root = xp.linalg.cholesky(population.covariance)
    inverse, usable = xp.linalg.inv(root), by_data_set(usable, n_sets)[:, None]
    residual = inverse @ (by_data_set(mean, n_sets) - population.coefficients @ hierarchy.design)
    both_sides = (inverse[:, :, None, :, None] * inverse[:, None, :, None, :]).reshape(n_sets, size**2, size**2)
    weight = xp.eye(size).reshape(-1, 1) - both_sides @ by_data_set(covariance.reshape(size**2, -1), n_sets)
    return Moments(root, xp.where(usable, residual, 0), xp.where(usable, weight, 0).reshape(n_sets, size, size, -1))


def information(hierarchy: Hierarchy, moments: Moments, xp: Any = np) -> Any:
    """The average of observed and expected information in `coordinates`, that of the SDs' penalty included."""
    (n_sets, n_terms, n), size = hierarchy.design.shape, len(hierarchy.blocks)
    _, tangent, n_means = coordinates(hierarchy.blocks, n_terms)
    features = xp.concatenate([hierarchy.design, moments.residual], axis=1)
    products = (features[:, :, None] * features[:, None]).reshape(n_sets, -1, n)
    gram = moments.weight.reshape(n_sets, -1, n) @ products.mT
    gram = gram.reshape(n_sets, size, size, n_terms + size, -1).transpose(0, 1, 3, 2, 4)
    flat, is_mean = tangent.reshape(len(tangent), -1), np.arange(len(tangent)) < n_means
    raw = flat @ gram.reshape(n_sets, flat.shape[1], -1) @ flat.T
    return raw * np.where(is_mean & is_mean[:, None], 1, 0.5) + n_terms * np.diag(~is_mean)


def informed_shares(information: Any, n_subjects: int, xp: Any = np) -> tuple[Any, Any]:
    """Eigenvectors of the information, and the share of full knowledge along each. EM covers that share per step."""
    shares, vectors = xp.linalg.eigh(information / n_subjects)
    return xp.maximum(xp.abs(shares), 0.01 / n_subjects), vectors


def shift(population: Population, other: Population, xp: Any = np) -> Any:
    """How far `other` lies from `population`, in the latter's SDs, per data set."""
    sd = sds(population, xp)
    means = xp.abs(other.coefficients - population.coefficients) / sd[:, :, None]
    spreads = xp.abs(other.covariance - population.covariance) / (2 * sd[:, :, None] * sd[:, None])
    return xp.maximum(means.max(axis=(1, 2)), spreads.max(axis=(1, 2)))
