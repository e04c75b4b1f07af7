"""Finds each subject's best mode: a lattice of cheap passes picks the starts, and Newton's method climbs."""

from typing import Any, NamedTuple

import numpy as np

from bandit_jax.engine import lattices
from bandit_jax.engine.batch import Batch
from bandit_jax.engine.trust_region import Gaussian, Limits, Modes, Orders

STARTS_PER_CALL = 5
PLAUSIBLE_SD = 3.5  # in units; about the widest that a lattice spreads, however wide the prior
PRIOR_STRETCH = 1.5  # modes lie in a prior's tails too


class Search(NamedTuple):
    """How hard to look.

    Attributes:
        restarts: Starts besides the warm one.
        n_scouts: Points in the lattice, a power of two from 64.
        seed: Shifts the lattice.
        limits: The trust region's.
        optimizer: An optax optimiser to use in its place, or None.
    """

    restarts: int
    n_scouts: int
    seed: int
    limits: Limits
    optimizer: Any


def first_guess(prior: Gaussian, centre: Any) -> tuple[Any, Any]:
    """The middle and the spread of the region that is likely under the prior and plausible for the model."""
    own, plausible = 1 / (prior.variance * PRIOR_STRETCH**2), 1 / (PLAUSIBLE_SD * prior.unit) ** 2
    return (own * prior.mean + plausible * centre) / (own + plausible), (own + plausible) ** -0.5


def pick_starts(batch: Batch, search: Search, prior: Gaussian, centre: Any, wanted: Any, otherwise: Any) -> Any:
    """The highest points of a lattice, no two of them neighbours: (starts, parameters, subjects).

    Subjects that aren't wanted get `otherwise` for every start.
    """
    fill = batch.xp.broadcast_to(otherwise, (search.restarts, *otherwise.shape))
    return batch.branch(wanted.any(), lambda: _scout(batch, search, prior, centre, wanted, fill), lambda: fill)


def _scout(batch: Batch, search: Search, prior: Gaussian, centre: Any, wanted: Any, fill: Any) -> Any:
    xp, n_parameters = batch.xp, len(centre)
    middle, spread = first_guess(prior, centre)
    nodes, near = lattices.scouts(n_parameters, search.n_scouts, search.restarts, search.seed)
    products, shunned = (nodes * nodes[:, None]).reshape(-1, search.n_scouts), xp.asarray(near * np.float32(1e30))

    def pick(subjects: Any, log_lik: Any) -> Any:
        precision, here, width = prior.precision[..., subjects], middle[:, subjects], spread[:, subjects]
        linear = width * (precision * (here - prior.mean[:, subjects])).sum(axis=1)
        quadratic = (precision * width * width[:, None]).reshape(len(products), -1)
        heights = (log_lik - linear.T @ nodes - 0.5 * quadratic.T @ products).astype(np.float32)
        heights, picks = xp.fmax(heights, -1e30), []
        for _ in range(search.restarts):
            picks.append(heights.argmax(axis=1))
            heights = heights - shunned[picks[-1]]
        return here + width * xp.moveaxis(xp.asarray(nodes)[:, xp.stack(picks)], 0, 1)

    scale = spread * xp.eye(n_parameters)[:, :, None]
    parts = batch.at_nodes(nodes, wanted, middle, scale, pick, rough=True)
    return batch.gather(parts, wanted, fill)


def climb(batch: Batch, search: Search, prior: Gaussian, modes: Modes, starts: Any, orders: Orders) -> Modes:
    """`batch.optimise` for any number of starts, a few at a time so that one compiled shape serves."""
    xp, switched = batch.xp, False
    for first in range(0, len(starts), STARTS_PER_CALL):
        some = starts[first : first + STARTS_PER_CALL]
        if len(some) < STARTS_PER_CALL:
            some = some[np.arange(STARTS_PER_CALL) % len(some)]
        count = xp.clip(orders.n_starts - first, 0, STARTS_PER_CALL)
        now = orders._replace(n_starts=count, active=orders.active & (count > 0) if first else orders.active)
        if first and xp is np and not now.active.any():
            break
        found = batch.optimise(search.optimizer, search.limits, prior, modes, some, now)
        switched = switched | (found.switched & now.active)
        if first:  # a rival from an earlier call may still be the best one
            kept = now.active & ~found.switched & (modes.rival_gap < found.rival_gap)
            gap = xp.where(kept, modes.rival_gap, found.rival_gap)
            found = found._replace(rival=xp.where(kept, modes.rival, found.rival), rival_gap=gap)
        modes = found
    return modes._replace(switched=switched)
