"""Each subject on its own: the maximum of the likelihood (`mle`) or of the posterior (`map`)."""

import numpy as np

from bandit_jax.engine import search as searching
from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.search import Search
from bandit_jax.engine.trust_region import Gaussian, Modes, Orders, unvisited

# `mle` runs under a prior this wide, in units. It moves no finite optimum, and ends a search that would run off.
FLAT_SD = 1e5
ENDLESS_SE = 100  # in units; only that prior can have stopped a search whose standard error is larger


def estimate(batch: Chunked, prior: Gaussian, centre: np.ndarray, search: Search) -> Modes:
    """The best mode of each subject, with every start followed to its end."""
    everyone = np.ones(batch.n_subjects, bool)
    starts = searching.pick_starts(batch, search, prior, centre, everyone, otherwise=centre)
    modes = unvisited(searching.first_guess(prior, centre)[0], np)
    tolerance, patience = everyone * batch.least_gain, everyone * search.limits.max_steps
    orders = Orders(everyone, everyone * search.restarts, tolerance, patience, prune=~everyone)
    return searching.climb(batch, search, prior, modes, starts, orders)


def endless(modes: Modes, unit: np.ndarray) -> np.ndarray:
    """Per parameter and subject, whether the objective is level or still rising as far as the search went."""
    return (ENDLESS_SE * unit) ** 2 < np.diagonal(modes.covariance).T
