"""Soft walls for a population that the data can't pin down.

Where nobody lapses, the best mean of `logit_lapse` is minus infinity, and EM would walk there for ever. So beyond
the walls, and only there, the objective falls off quadratically, with the weight of a single observation.
"""

from typing import Any

import numpy as np

from bandit_jax.inference import population as pop
from bandit_jax.inference.population import Hierarchy, Population

MEAN_WALL, SD_WALL = 7.0, 5.0  # from the plausible centre, in a parameter's `reach`
LOG_SD_SOFTNESS = 0.3


def excess(hierarchy: Hierarchy, population: Population, xp: Any = np) -> tuple[Any, Any, Any]:
    """How far the means, and the log SDs, lie beyond their walls, and the means' offsets from the centre."""
    n = hierarchy.design.shape[-1]
    centre, reach = hierarchy.centre[:, ::n].T, hierarchy.reach.T
    offset = (population.coefficients - centre[:, :, None] * hierarchy.design.mean(axis=-1)[:, None]) / reach[
        :, :, None
    ]
    of_means = xp.maximum(xp.linalg.norm(offset, axis=2) - MEAN_WALL, 0)
    return of_means, xp.maximum(xp.log(pop.sds(population, xp) / (SD_WALL * reach)), 0), offset


def pull(hierarchy: Hierarchy, population: Population, root: Any, xp: Any = np) -> tuple[Any, Any]:
    """The walls' gradient and curvature, in `coordinates`."""
    of_means, of_sds, offset = excess(hierarchy, population, xp)
    if xp is np and not (of_means.any() or of_sds.any()):
        return 0.0, 0.0
    (n_sets, size, n_terms), length = offset.shape, of_means + MEAN_WALL
    basis = pop.coordinates(hierarchy.blocks, n_terms).basis
    # How each direction moves each parameter's distance from the centre, and each log SD.
    outward = (root / hierarchy.reach.T[:, :, None])[..., None] * (offset / length[:, :, None])[:, :, None]
    wider = xp.diagonal(root[:, None] @ basis @ root.mT[:, None], axis1=2, axis2=3).mT
    wider = wider / (2 * LOG_SD_SOFTNESS * pop.sds(population, xp)[:, :, None] ** 2)
    slopes = xp.block(
        [
            [outward.reshape(n_sets, size, -1), xp.zeros((n_sets, size, len(basis)))],
            [xp.zeros((n_sets, size, size * n_terms)), wider],
        ]
    )
    beyond = xp.concatenate([of_means, of_sds / LOG_SD_SOFTNESS], axis=1)[:, :, None]
    return -(beyond * slopes).sum(axis=1), slopes.mT @ (slopes * (beyond > 0))
