"""EM with Laplace's approximation: each subject's posterior is a normal about its best mode."""

from typing import Any, NamedTuple

import jax

from bandit_jax.engine import search as searching
from bandit_jax.engine.batch import Batch
from bandit_jax.engine.search import Search
from bandit_jax.engine.trust_region import Modes, Orders, unvisited
from bandit_jax.inference import em
from bandit_jax.inference import population as pop
from bandit_jax.inference.em import EMState, Expectation, Report, Schedule
from bandit_jax.inference.population import Hierarchy, Population

# Subjects are searched from many starts once the population takes steps this short, from this iteration on. Most
# data sets of a batch then search in the same iteration, and share its passes.
SETTLING, FIRST_SEARCH = 0.3, 4
# A search is repeated once the population has shifted by STALE since, or by less where modes are at stake:
# when that shift times the share of subjects who changed modes exceeds AT_STAKE.
STALE, AT_STAKE = 0.3, 3e-4
CLOSE_RIVAL = 3.0  # a second mode within this log posterior of the best is tried again at the end
MOST_SEARCHES = 12  # subjects that keep changing modes are then left where they are


class Memory(NamedTuple):
    """The modes, and per data set: where the last full search was made, how many were, and who switched since."""

    modes: Modes
    searched_under: Population
    n_searches: Any
    switched: Any


def estimate(
    batch: Batch,
    hierarchy: Hierarchy,
    population: Population,
    search: Search,
    schedule: Schedule,
    report: Report | None = None,
    rough: bool = False,
) -> EMState:
    """EM from `population`. With a `Traced` batch this is one `lax.while_loop`.

    If `rough`, it ends with the first full search.
    """
    xp, (n_sets, _, n) = batch.xp, hierarchy.design.shape
    # A mode that is this close leaves the M-step well within its tolerance; float32 can't resolve as much.
    tightest = max(schedule.tolerance**2, batch.least_gain)

    def e_step(population: Population, state: EMState) -> Expectation:
        modes, searched_under, n_searches, share = state.found.memory
        prior, distance, going = pop.as_prior(hierarchy, population, xp), state.progress.distance, ~state.converged
        ending = distance < max(30 * schedule.tolerance, 3e-3)
        shift = pop.shift(searched_under, population, xp)
        stale = (n_searches == 0) | (shift > STALE) | ((shift * share > AT_STAKE) & (distance < 0.02))
        may_search = going & (n_searches < MOST_SEARCHES)
        full = (
            may_search
            & stale
            & (
                ((state.progress.stride < SETTLING) & (state.iteration >= FIRST_SEARCH))
                | ending
                | (state.iteration % 20 == 19)
            )
        )
        recheck = may_search & ending & ~full

        def each(values: Any) -> Any:
            return pop.spread_out(values, n, xp)

        starts = searching.pick_starts(batch, search, prior, hierarchy.centre, each(full), otherwise=modes.rival)
        n_starts = xp.where(each(full), search.restarts, each(recheck) & (modes.rival_gap < CLOSE_RIVAL))
        # Early iterations only need modes as exact as the population is.
        tolerance = xp.where(ending, tightest, xp.clip((0.3 * state.progress.size) ** 2, tightest, 1e-3))
        patience = xp.where(
            ending | full, search.limits.max_steps, xp.maximum(4 - 2 * state.iteration, 1 + (state.iteration > 5))
        )
        orders = Orders(each(going), n_starts, each(tolerance), each(patience), each(going))
        modes = searching.climb(batch, search, prior, modes, starts, orders)

        switched = pop.by_data_set(modes.switched, n_sets).mean(axis=-1)
        searched_under = jax.tree.map(
            lambda new, old: xp.where(full[:, None, None], new, old), population, searched_under
        )
        memory = Memory(
            modes, searched_under, n_searches + (full | (switched > 0)), xp.where(full, 0, share) + switched
        )
        final, smooth = full if rough else ending & (switched == 0), (switched < 1e-3) & (state.iteration > 2)
        return Expectation(modes.mode, modes.covariance, modes.log_mass, final, smooth, memory)

    modes = unvisited(searching.first_guess(pop.as_prior(hierarchy, population, xp), hierarchy.centre)[0], xp)
    memory = Memory(modes, population, xp.zeros(n_sets, int), xp.zeros(n_sets))
    no = xp.zeros(n_sets, bool)
    nothing = Expectation(modes.mode, modes.covariance, modes.log_mass, no, no, memory)
    state = em.begin(hierarchy, population, nothing, schedule, xp)
    return em.run(batch, hierarchy, e_step, state, schedule._replace(tolerance=xp.inf) if rough else schedule, report)
