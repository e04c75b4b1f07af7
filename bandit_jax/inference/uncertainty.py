"""How sure the population's estimate is, and what that means for each subject."""

from typing import NamedTuple

import numpy as np

from bandit_jax.inference import population as pop
from bandit_jax.inference import walls
from bandit_jax.inference.population import Hierarchy, Moments, Population


class Uncertainty(NamedTuple):
    """Per data set on the first axis, or per subject on the last.

    Attributes:
        coefficients: The covariance of the coefficients, (data sets, parameters, terms, parameters, terms).
        sd: The standard errors of the SDs.
        correlation: The standard errors of the correlations.
        subject_variance: What the population's uncertainty adds to each posterior variance (Kass and Steffey 1989).
        optimism: How much a subject's log evidence falls if the population is estimated without it.
    """

    coefficients: np.ndarray
    sd: np.ndarray
    correlation: np.ndarray
    subject_variance: np.ndarray
    optimism: np.ndarray


def assess(
    hierarchy: Hierarchy, population: Population, moments: Moments, score_spread: np.ndarray | None
) -> Uncertainty:
    """From the inverse of the information at the estimate. Without a `score_spread`, posteriors count as normal."""
    (n_sets, n_terms, n), size = hierarchy.design.shape, len(hierarchy.blocks)
    basis, _, n_means = pop.coordinates(hierarchy.blocks, n_terms)
    stiffness = walls.pull(hierarchy, population, moments.root)[1]
    average = pop.information(hierarchy, moments)
    shares, vectors = pop.informed_shares(average + stiffness, n)
    half, root = vectors / np.sqrt(n * shares[:, None]), moments.root
    if score_spread is not None:
        # Fourth moments are noisy, so the exact information may only move so far from the normal one.
        ratios, axes = np.linalg.eigh(
            half.mT @ (_observed(hierarchy, moments, score_spread, average) + stiffness) @ half
        )
        half = half @ axes / np.sqrt(np.clip(np.abs(ratios), 0.3, 2))[:, None]
    inverse = half @ half.mT

    means = inverse[:, :n_means, :n_means].reshape(n_sets, size, n_terms, size, n_terms)
    coefficients = np.einsum("dia,daqjr->diqjr", root, np.einsum("djb,daqbr->daqjr", root, means))

    sd = pop.sds(population)
    scale = sd[:, :, None] * sd[:, None]
    slopes = root[:, None] @ basis @ root.mT[:, None] / scale[:, None]  # of the covariance, in units of the SDs
    of_log_sd = np.diagonal(slopes, axis1=2, axis2=3) / 2
    of_correlation = slopes - (population.covariance / scale)[:, None] * (of_log_sd[..., None] + of_log_sd[:, :, None])

    def standard_error(slopes: np.ndarray) -> np.ndarray:
        flat = slopes.reshape(n_sets, len(basis), -1)
        variance = (flat * (inverse[:, n_means:, n_means:] @ flat)).sum(axis=1)
        return np.sqrt(variance.clip(0)).reshape(n_sets, *slopes.shape[2:])

    per_subject = _per_subject(hierarchy, moments, inverse)
    return Uncertainty(coefficients, sd * standard_error(of_log_sd), standard_error(of_correlation), *per_subject)


def _observed(hierarchy: Hierarchy, moments: Moments, score_spread: np.ndarray, average: np.ndarray) -> np.ndarray:
    """Louis's (1982) information. Skewed posteriors say less about an SD than normal ones of the same variance."""
    (n_sets, n_terms, n), size = hierarchy.design.shape, len(hierarchy.blocks)
    basis, _, n_means = pop.coordinates(hierarchy.blocks, n_terms)
    spread, residual, eye = pop.by_data_set(score_spread, n_sets), moments.residual, np.eye(len(basis))
    mixed = np.einsum("kac,dcr->dark", basis, residual @ hierarchy.design.mT)
    mixed -= (spread[:, :size, size:] @ hierarchy.design.mT[:, None]).mT
    squares = residual @ residual.mT + n * np.eye(size) - moments.weight.sum(axis=-1)
    both = (basis @ squares[:, None]).reshape(n_sets, len(basis), -1) @ basis.reshape(len(basis), -1).T
    of_variances = both - spread[:, size:, size:].sum(axis=-1, dtype=float) + (n_terms - n) * eye
    mixed = mixed.reshape(n_sets, n_means, -1)
    return np.block([[average[:, :n_means, :n_means], mixed], [mixed.mT, of_variances]])


def _per_subject(hierarchy: Hierarchy, moments: Moments, inverse: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    (n_sets, n_terms, n), size = hierarchy.design.shape, len(hierarchy.blocks)
    basis, tangent, n_means = pop.coordinates(hierarchy.blocks, n_terms)
    features = np.concatenate([hierarchy.design, moments.residual], axis=1)
    flat, weight = tangent.reshape(len(tangent), -1), moments.weight

    # The population moves a posterior mean by the posterior covariance times the tangent.
    spread = (flat.T @ inverse @ flat).reshape(n_sets, size, -1, size, features.shape[1]).transpose(0, 1, 3, 2, 4)
    products = (features[:, :, None] * features[:, None]).reshape(n_sets, -1, n)
    moved = (spread.reshape(n_sets, size**2, -1) @ products).reshape(weight.shape)
    response = (moments.root @ (np.eye(size)[:, :, None] - weight).reshape(n_sets, size, -1)).reshape(weight.shape)
    variance = np.einsum("dian,dabn,dibn->idn", response, moved, response).reshape(size, -1)

    # One Newton step to the population of the others, and the subject's evidence there to second order.
    score = flat @ (moments.residual[:, :, None] * features[:, None]).reshape(n_sets, -1, n)
    score[:, n_means:] = (score[:, n_means:] - basis.reshape(len(basis), -1) @ weight.reshape(n_sets, -1, n)) / 2
    step = inverse @ score
    along = flat.T * np.where(np.arange(len(flat)) < n_means, 1, 0.5**0.5) @ step
    shift = np.einsum("daun,dun->dan", along.reshape(n_sets, size, -1, n), features)
    optimism = (score * step).sum(axis=1) + 1.5 * np.einsum("dan,dabn,dbn->dn", shift, weight, shift).clip(0)
    return variance.clip(0), optimism.ravel()
