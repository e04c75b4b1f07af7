"""The M-step of the tutorial, lengthened to reach its fixed point in a few iterations.

Plain EM sets the coefficients by least squares on the posterior means, and the covariance to the summed
squared residuals and posterior covariances over (subjects - terms). That covers only the share of the way
that the data determine, so the step is divided by an estimate of that share. The fixed point is the same.
"""

from typing import Any, NamedTuple

import numpy as np

from bandit_jax.inference import population as pop
from bandit_jax.inference.population import Hierarchy, Moments, Population


class Progress(NamedTuple):
    """What one M-step tells the next, per data set.

    Attributes:
        distance: The estimated distance to the fixed point, in population SDs; in tenths of a standard error along
            directions that the data barely determine.
        stride: The length of the step that was taken, in population SDs.
        size: That of the plain EM step.
        heading: The lengthened step, before `relaxation`.
        relaxation: A further factor, from the secant of the last two steps. It falls when they go back and forth.
    """

    distance: Any
    stride: Any
    size: Any
    heading: Any
    relaxation: Any


def no_progress(hierarchy: Hierarchy, xp: Any = np) -> Progress:
    n_sets, n_terms, _ = hierarchy.design.shape
    one = xp.ones(n_sets)
    return Progress(one, one, one, xp.zeros((n_sets, len(pop.coordinates(hierarchy.blocks, n_terms).tangent))), one)


def m_step(
    hierarchy: Hierarchy, population: Population, moments: Moments, last: Progress, xp: Any = np
) -> tuple[Population, Progress]:
    """The next population."""
    (n_sets, n_terms, n), size = hierarchy.design.shape, len(hierarchy.blocks)
    basis, _, n_means = pop.coordinates(hierarchy.blocks, n_terms)
    eye, flat_basis, residual = np.eye(size), basis.reshape(len(basis), -1), moments.residual
    move = residual @ hierarchy.design.mT / n
    scatter = residual @ residual.mT - n * move @ move.mT + n * eye - moments.weight.sum(axis=-1)
    stretch = scatter * np.equal.outer(hierarchy.blocks, hierarchy.blocks) / (n - n_terms)
    plain = xp.concatenate([move.reshape(n_sets, -1), (stretch - eye).reshape(n_sets, -1) @ flat_basis.T / 2], axis=1)

    widest = pop.WIDEST_SD * hierarchy.unit[:, ::n].T
    at_widest = (pop.sds(population, xp) > 0.999 * widest) & (xp.diagonal(stretch, axis1=1, axis2=2) > 1)
    held = at_widest @ np.pad(np.diagonal(basis, axis1=1, axis2=2).T, [(0, 0), (n_means, 0)]) > 0
    plain = xp.where(held, 0, plain)
    information = xp.where(
        held[:, None] | held[:, :, None], n * np.eye(plain.shape[1]), pop.information(hierarchy, moments, xp)
    )
    step, progress = _lengthen(plain, information, n, last, xp)

    extra = step - plain
    change = (extra[:, n_means:] @ flat_basis).reshape(n_sets, size, size)
    root = moments.root @ xp.linalg.cholesky(stretch) @ (eye + change / 2 + change @ change / 8)
    root = root * xp.minimum(1, widest / xp.linalg.norm(root, axis=2))[:, :, None]
    coefficients = population.coefficients + moments.root @ step[:, :n_means].reshape(move.shape)
    return Population(coefficients, root @ root.mT), progress


def _lengthen(plain: Any, information: Any, n: int, last: Progress, xp: Any) -> tuple[Any, Progress]:
    shares, vectors = pop.informed_shares(information, n, xp)
    size = xp.abs(plain).max(axis=1)
    caution = xp.minimum(1.5 * size, 1)[:, None]  # far from the fixed point, the shares are not to be trusted
    along = (plain[:, None] @ vectors)[:, 0] / (shares + caution * (1 - shares))
    heading = (vectors @ along[:, :, None])[:, :, 0]
    change = heading - last.heading
    secant = -(last.heading * change).sum(axis=1) / ((change * change).sum(axis=1) + 1e-300)
    turned = (heading * last.heading).sum(axis=1) < 0
    factor = xp.where(turned, xp.clip(secant, 0.4, 1), xp.where(secant > 0, xp.clip(secant, 1, 1.6), 1.3))
    ceiling = xp.clip(0.5 / (xp.abs(heading).max(axis=1) + 1e-300), 1, 2.5)
    relaxation = xp.where(last.size < 0.2, xp.minimum(last.relaxation * factor, ceiling), 1)
    distance = relaxation * (xp.abs(along) / xp.maximum(1, 10 / xp.sqrt(n * shares))).max(axis=1)
    stride = relaxation * xp.abs(heading).max(axis=1)
    return relaxation[:, None] * heading, Progress(distance, stride, size, heading, relaxation)
