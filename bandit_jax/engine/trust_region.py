"""Trust-region Newton ascent of each lane's posterior, from a warm start and then from further ones.

A lane moves on to its next start as soon as it is done with one, so lanes seldom wait for each other.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from bandit_jax.engine import stragglers
from bandit_jax.engine.elementary import total
from bandit_jax.engine.likelihood import Point
from bandit_jax.engine.matrices import dot, invert

SAME_MODE, SAME_MODE_PRUNING = 0.5, 2.0  # squared distance, in posterior SDs, within which two searches have met
WIDEST_POSTERIOR = 25  # times the prior's variance; a flatter mode is taken to be this flat


class Gaussian(NamedTuple):
    """Each lane's prior on the scale of estimation, with the natural size of a step in each parameter."""

    mean: Any
    precision: Any
    variance: Any
    unit: Any


class Limits(NamedTuple):
    """The first and the largest radius, and the passes that one start may take."""

    radius: Any = 1.0
    max_radius: Any = 5.0
    max_steps: Any = 200


class Orders(NamedTuple):
    """What each lane is to do.

    Attributes:
        active: Whether it does anything.
        n_starts: How many of the further starts it tries.
        tolerance: A start is finished once a step promises less gain than this.
        patience: The passes that it may spend on the warm start.
        prune: Whether it gives up on a start that is clearly heading for a lower mode.
    """

    active: Any
    n_starts: Any
    tolerance: Any
    patience: Any
    prune: Any


class Modes(NamedTuple):
    """The best that each lane has found.

    Attributes:
        point: The likelihood at the last accepted position, kept so that a new prior needs no new pass.
        mode: That position plus the step that would come next.
        covariance: Laplace's approximation of the posterior's.
        log_mass: The log of the integral of the likelihood times the prior without its normalising constant.
        settled: Whether the search converged.
        curved: Whether the Hessian needed no repair.
        rival: The second-best mode.
        rival_gap: How much lower that is; infinite without one.
        switched: Whether a further start beat the warm one.
        passes: Passes over the lane's trials so far.
    """

    point: Point
    mode: Any
    covariance: Any
    log_mass: Any
    settled: Any
    curved: Any
    rival: Any
    rival_gap: Any
    switched: Any
    passes: Any


class _Proposal(NamedTuple):
    step: Array
    gain: Array
    length: Array
    is_newton: Array


class _Lane(NamedTuple):
    point: Point
    radius: Array
    steps: Array
    start: Array  # 0 is the warm start
    running: Array
    candidate: Array
    proposal: _Proposal
    best: Point
    best_height: Array
    best_mode: Array
    settled: Array
    rival: Array
    rival_height: Array
    switched: Array
    passes: Array


def unvisited(x: Any, xp: Any = jnp) -> Modes:
    """The state of lanes that will begin at `x`."""
    zero, no = xp.zeros(x.shape[-1]), xp.zeros(x.shape[-1], bool)
    square = xp.broadcast_to(zero, (len(x), *x.shape))
    point = Point(x, zero - xp.inf, xp.broadcast_to(zero, x.shape), square)
    return Modes(point, x, square, zero - xp.inf, no, no, x, zero + xp.inf, no, zero)


def height(point: Point, prior: Gaussian) -> Array:
    """The log posterior, up to a constant."""
    offset = point.x - prior.mean
    return point.value - 0.5 * dot(offset, dot(prior.precision, offset))


def ascend(
    evaluate: Callable[[Any, Array, Array], Point],
    limits: Limits,
    trials: Any,
    prior: Gaussian,
    warm: Modes,
    starts: Array,
    orders: Orders,
) -> Modes:
    """Each active lane's best mode, from `warm` and the first of `starts`, (starts, parameters, lanes).

    `evaluate(trials, x, skip)` gives the likelihood at `x`, or anything if `skip` is true.
    """
    zero, lowest = jnp.zeros_like(warm.passes), jnp.full_like(warm.passes, -jnp.inf)
    point, no = warm.point, jnp.zeros_like(orders.active)
    lane = _Lane(
        point=point,
        radius=zero + limits.radius,
        steps=zero - 1,
        start=zero,
        running=orders.active,
        candidate=point.x,
        proposal=_Proposal(0 * point.x, zero, zero, no),
        best=point,
        best_height=lowest,
        best_mode=point.x,
        settled=no,
        rival=warm.rival,
        rival_height=lowest,
        switched=no,
        passes=warm.passes,
    )

    def turn(lane: _Lane, given: tuple[Any, Gaussian, Array, Orders], is_first: Array) -> _Lane:
        trials, prior, starts, orders = given
        # The first turn plans from the warm start's stored likelihood, and so makes no pass.
        lane = _judge(lane, evaluate(trials, lane.candidate, is_first), prior, limits)
        return _plan(lane, prior, limits, starts, orders)

    lane = stragglers.until_done(turn, lane, (trials, prior, starts, orders))
    searched = orders.n_starts > 0
    found = describe(lane.best, prior, lane.best_mode, lane.settled)._replace(
        rival=lane.rival,
        rival_gap=jnp.where(searched, lane.best_height - lane.rival_height, warm.rival_gap),
        switched=lane.switched,
        passes=lane.passes,
    )
    return _choose(orders.active, found, warm._replace(switched=no))


def describe(point: Point, prior: Gaussian, mode: Array, settled: Array) -> Modes:
    """Laplace's approximation about `mode`, which lies a short step from `point`."""
    slope, curvature = _local(point, prior)
    # Away from a mode, a flat spot says nothing about the posterior's width.
    inverse = invert(curvature, 1 / (jnp.where(settled, WIDEST_POSTERIOR, 1) * prior.variance))
    peak = height(point, prior) + 0.5 * dot(slope, mode - point.x)
    log_mass = peak + 0.5 * (len(mode) * jnp.log(2 * jnp.pi) - inverse.log_determinant)
    return unvisited(mode)._replace(
        point=point, covariance=inverse.matrix, log_mass=log_mass, settled=settled, curved=total(inverse.added) == 0
    )


def _choose(condition: Array, if_true: Any, if_false: Any) -> Any:
    return jax.tree.map(lambda a, b: jnp.where(condition, a, b), if_true, if_false)


def _local(point: Point, prior: Gaussian) -> tuple[Array, Array]:
    return point.gradient - dot(prior.precision, point.x - prior.mean), prior.precision - point.hessian


def _propose(point: Point, prior: Gaussian, radius: Array) -> _Proposal:
    """Powell's dogleg step on the repaired Hessian, measured in each parameter's own unit."""
    slope, curvature = _local(point, prior)
    inverse = invert(curvature, 1 / (WIDEST_POSTERIOR * prior.variance))

    def bend(step: Array) -> Array:
        return dot(step, dot(curvature, step) + inverse.added * step)

    newton, steepest = dot(inverse.matrix, slope) / prior.unit, slope * prior.unit
    steepness = dot(steepest, steepest) + 1e-300
    cauchy = steepest * jnp.minimum(
        steepness / (jnp.abs(bend(steepest * prior.unit)) + 1e-300), radius / steepness**0.5
    )
    leg = newton - cauchy
    a, b, c = dot(leg, leg) + 1e-300, dot(cauchy, leg), dot(cauchy, cauchy) - radius**2
    share = jnp.minimum((jnp.sqrt(jnp.maximum(b * b - a * c, 0)) - b) / a, 1)
    inside = dot(newton, newton) <= radius**2
    scaled = jnp.where(inside, newton, cauchy + share * leg)
    step = scaled * prior.unit
    gain = dot(slope, step) - 0.5 * bend(step)
    return _Proposal(step, gain, jnp.sqrt(dot(scaled, scaled)), inside & (total(inverse.added) == 0))


def _judge(lane: _Lane, tried: Point, prior: Gaussian, limits: Limits) -> _Lane:
    """Accepts or rejects the pass at the candidate, and adapts the radius."""
    made = lane.running & (lane.steps >= 0)
    is_fresh = lane.point.value == -jnp.inf
    finite = jnp.isfinite(tried.value + total(tried.gradient + total(tried.hessian)))
    before = height(lane.point, prior)
    rounding = 1e-14 * jnp.abs(before)  # lets the last, tiny steps through
    ratio = jnp.where(finite, (height(tried, prior) - before + rounding) / (lane.proposal.gain + rounding), -1)
    grown = jnp.minimum(jnp.maximum(lane.radius, 2 * lane.proposal.length), limits.max_radius)
    radius = jnp.where(ratio > 0.75, grown, jnp.where(ratio > 0.25, lane.radius, lane.proposal.length / 4))
    return lane._replace(
        point=_choose(made & jnp.where(is_fresh, finite, ratio > 1e-3), tried, lane.point),
        radius=jnp.where(made & ~is_fresh, radius, lane.radius),
        steps=lane.steps + 1,
        passes=lane.passes + made,
    )


def _plan(lane: _Lane, prior: Gaussian, limits: Limits, starts: Array, orders: Orders) -> _Lane:
    """Picks the next candidate: a step from here, or the next start if this one is finished."""
    proposal, here = _propose(lane.point, prior, lane.radius), height(lane.point, prior)
    is_warm, is_blank = lane.start == 0, lane.point.value == -jnp.inf
    target = lane.point.x + jnp.where(is_blank, 0, proposal.step)
    converged = ~is_blank & (proposal.gain < jnp.where(proposal.is_newton, orders.tolerance, orders.tolerance * 1e-3))
    apart = target - lane.best_mode
    distance = dot(apart, dot(prior.precision - lane.best.hessian, apart))
    met = (
        ~is_warm
        & lane.settled
        & (jnp.abs(distance) < jnp.where(orders.prune, SAME_MODE_PRUNING, SAME_MODE))
        & (dot(apart / prior.unit, apart / prior.unit) < 1)
    )
    prospect = here + jnp.where(proposal.is_newton, 2 * proposal.gain + 1, 4 * proposal.gain + 3)
    hopeless = orders.prune & (proposal.is_newton | (lane.steps > 1)) & (prospect < lane.best_height)
    tired = lane.steps >= jnp.where(is_warm, orders.patience, limits.max_steps)
    given_up = jnp.where(is_blank, lane.steps > 0, (met & (here <= lane.best_height)) | hopeless)
    finished = lane.running & (converged | tired | given_up)

    reached = here + jnp.where(proposal.is_newton & converged, proposal.gain, 0)
    wins = finished & (is_warm | (reached > lane.best_height + orders.tolerance))
    loser, loser_height = _choose(wins, (lane.best_mode, lane.best_height), (target, reached))
    rivals = finished & ~is_warm & ~met & (loser_height > lane.rival_height)
    mode = jnp.where(proposal.is_newton, target, lane.point.x)
    best = _choose(
        wins, (lane.point, reached, mode, converged), (lane.best, lane.best_height, lane.best_mode, lane.settled)
    )
    fresh = total(jnp.where(jnp.arange(len(starts))[:, None, None] == lane.start, starts, 0))
    return _Lane(
        point=lane.point._replace(value=jnp.where(finished, -jnp.inf, lane.point.value)),
        radius=jnp.where(finished, limits.radius, lane.radius),
        steps=jnp.where(finished, 0, lane.steps),
        start=lane.start + finished,
        running=lane.running & ~(finished & (lane.start >= orders.n_starts)),
        candidate=jnp.where(finished, fresh, target),
        proposal=proposal,
        best=best[0],
        best_height=best[1],
        best_mode=best[2],
        settled=best[3],
        rival=jnp.where(rivals, loser, lane.rival),
        rival_height=jnp.where(rivals, loser_height, lane.rival_height),
        switched=lane.switched | (wins & ~is_warm & ~met & (reached > lane.best_height + 1e-3)),
        passes=lane.passes,
    )
