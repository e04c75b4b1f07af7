"""The M-step of the tutorial, lengthened to reach its fixed point in a few iterations.

Plain EM sets the coefficients by least squares on the posterior means, and the covariance to the summed
squared residuals and posterior covariances over (subjects - terms). That covers only the share of the way
that the data determine, so the step is divided by an estimate of that share. The fixed point is the same.
"""

from typing import Any, NamedTuple

import numpy as np

from bandit_jax.inference import population as pop
from bandit_jax.inference import walls
from bandit_jax.inference.population import Hierarchy, Moments, Population

MEMORY, RIDGE = 4, 3e-3


class Progress(NamedTuple):
    """What one M-step tells the next, per data set.

    Attributes:
        distance: The estimated distance to the fixed point, in population SDs. It counts for less along directions
            whose standard error is large.
        stride: The length of the step that was taken, in population SDs.
        size: That of the plain EM step.
        heading: The plain step divided by the shares.
        steps: The last few steps that were taken, the latest first.
        turns: How the heading changed over each of them.
        damping: A factor that falls while steps go back and forth, as they do where the map has a jump.
    """

    distance: Any
    stride: Any
    size: Any
    heading: Any
    steps: Any
    turns: Any
    damping: Any


def no_progress(hierarchy: Hierarchy, xp: Any = np) -> Progress:
    n_sets, n_terms, _ = hierarchy.design.shape
    one, past = xp.ones(n_sets), xp.zeros((n_sets, MEMORY, len(pop.coordinates(hierarchy.blocks, n_terms).tangent)))
    return Progress(one, one, one, past[:, 0], past, past, one)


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

    pull, stiffness = walls.pull(hierarchy, population, moments.root, xp)
    step, progress = _lengthen(plain + pull / n, pop.information(hierarchy, moments, xp) + stiffness, n, last, xp)

    # The plain step is taken exactly, and the rest to second order. Where the walls cancel it, neither may drift.
    share = xp.minimum(progress.size / (xp.abs(plain).max(axis=1) + 1e-300), 1)[:, None]
    stretch = eye + share[:, None] * (stretch - eye)
    change = ((step - share * plain)[:, n_means:] @ flat_basis).reshape(n_sets, size, size)
    root = moments.root @ xp.linalg.cholesky(stretch) @ (eye + change / 2 + change @ change / 8)
    coefficients = population.coefficients + moments.root @ step[:, :n_means].reshape(move.shape)
    return Population(coefficients, root @ root.mT), progress


def _lengthen(plain: Any, information: Any, n: int, last: Progress, xp: Any) -> tuple[Any, Progress]:
    shares, vectors = pop.informed_shares(information, n, xp)
    size = xp.abs(plain).max(axis=1)
    caution = xp.minimum(1.5 * size, 1)[:, None]  # far from the fixed point, the shares are not to be trusted
    heading = (vectors @ ((plain[:, None] @ vectors) / (shares + caution * xp.maximum(1 - shares, 0))[:, None]).mT)[
        ..., 0
    ]

    # Anderson's mixing corrects the shares by what the last steps did, as far as those were of this step's size.
    turns = xp.concatenate([(heading - last.heading)[:, None], last.turns[:, :-1]], axis=1)
    lengths, length = (last.steps**2).sum(axis=2), (heading**2).sum(axis=1, keepdims=True)
    turns = turns * ((last.size < 0.15)[:, None] & (lengths > 0))[:, :, None]
    ridge = RIDGE * lengths * (1 + np.arange(MEMORY)) + 0.3 * lengths**2 + 1e-3 * length + 1e-300
    mix = xp.linalg.solve(turns @ turns.mT + ridge[:, None] * np.eye(MEMORY), turns @ heading[:, :, None])
    mixed = heading - ((last.steps + turns) * mix).sum(axis=1)
    step = xp.where((mixed * heading).sum(axis=1, keepdims=True) > 0, mixed, heading)

    previous = (last.heading**2).sum(axis=1)
    bounced = ((heading * last.heading).sum(axis=1) < 0) & (length[:, 0] > 0.5 * previous) & (last.size < 0.15)
    damping = xp.minimum(last.damping * xp.where(bounced, 0.5, 1.25), 1)
    longest = xp.maximum(xp.abs(heading).max(axis=1), 0.5)
    step = step * (damping * xp.minimum(1, longest / (xp.abs(step).max(axis=1) + 1e-300)))[:, None]

    variance = 1 / (n * shares)
    leeway = xp.maximum(1, xp.maximum(10 * variance**0.5, 30 * variance))
    # The mixing can shorten a step to nothing by chance, far from the fixed point.
    both = xp.stack([step, 0.3 * damping[:, None] * heading], axis=1)
    distance = (xp.abs(both @ vectors) / leeway[:, None]).max(axis=(1, 2))
    steps = xp.concatenate([step[:, None], last.steps[:, :-1]], axis=1)
    return step, Progress(distance, xp.abs(step).max(axis=1), size, heading, steps, turns, damping)
