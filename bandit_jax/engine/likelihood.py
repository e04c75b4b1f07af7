"""The log-likelihood of a block of lanes, with its gradient and Hessian, in one pass over the trials."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from bandit_jax.engine import jets, retracing, rows, step, xla
from bandit_jax.engine.elementary import MOST_ROWS_UNROLLED, exp_of_negative, log
from bandit_jax.engine.lanes import Lanewise
from bandit_jax.engine.surprise import surprise, surprise_parts
from bandit_jax.engine.trials import PADDING, SEGMENT, Trials
from bandit_jax.models.agent import Agent

SURPRISE, FACTOR, LINEAR = "#surprise", "#factor", "#linear"  # no state entry can have these names


class Point(NamedTuple):
    """A function's value and derivatives at `x`. Lanes are on the last axis of each."""

    x: Any
    value: Any
    gradient: Any
    hessian: Any


class Program(NamedTuple):
    """An agent's equations across lanes, and the free parameters that influence each result."""

    begin: Lanewise
    advance: Lanewise
    influences: dict[str, frozenset[int]]


def program(agent: Agent, trials: Trials, leading_axes: int = 1) -> Program:
    """The agent's program for trials with the same fields as these."""
    return _program(agent, shape_of_one(trials, leading_axes))


def shape_of_one(arrays: Any, leading_axes: int = 0) -> Any:
    """The shapes of one lane of the arrays, without their leading axes, with floats as float64."""

    def shape(field: Any) -> jax.ShapeDtypeStruct:
        is_float = jnp.issubdtype(field.dtype, jnp.floating)
        return jax.ShapeDtypeStruct(field.shape[leading_axes:-1], float if is_float else field.dtype)

    return jax.tree.map(shape, arrays)


@functools.lru_cache(maxsize=256)
def _program(agent: Agent, trial: Trials) -> Program:
    number = jax.ShapeDtypeStruct((), float)
    free, held = [number] * len(agent.free), [number] * len(agent.held)

    def begin(free: list[Array], held: list[Array], trial: Trials) -> Any:
        return step.begin(agent, agent.params(free, held, trial.condition))

    first = Lanewise(begin, free, held, trial)
    later = Lanewise(
        functools.partial(step.advance, agent), free, held, jax.eval_shape(begin, free, held, trial), trial
    )
    own, none = [frozenset([i]) for i in range(len(free))], frozenset[int]()
    no_held, no_trial = [none] * len(held), jax.tree.map(lambda _: none, trial)
    state = first.influences((own, no_held, no_trial))
    while True:
        reached, policy = later.influences((own, no_held, state, no_trial))
        if all(reached[name] <= state[name] for name in state):
            return Program(first, later, state | {SURPRISE: none.union(*filter(None, policy))})
        state = {name: state[name] | reached[name] for name in state}


def is_plain(agent: Agent, trials: Trials, leading_axes: int = 1) -> bool:
    """Whether the agent's likelihood can be compiled as one kernel."""
    found = program(agent, trials, leading_axes)
    return found.begin.is_plain and found.advance.is_plain


def count_segments(trials: Trials) -> Array:
    """How many segments of a block hold any trial."""
    return (trials.choice[::SEGMENT] != PADDING).any(axis=1).sum(dtype=jnp.int32)


def log_likelihood(agent: Agent, held: Array, trials: Trials, x: Array, n_segments: Any, order: int = 2) -> Point:
    """The log-likelihood at `x`, (parameters, lanes) on the scale of estimation, with derivatives up to `order`.

    The pass runs at the precision of `trials.reward`. Trials may have one lane, which all lanes of `x` share.
    """
    links = [_elementwise_jet(functools.partial(p.to_natural, xp=jnp), row) for p, row in zip(agent.free, x)]
    natural, slope, bend = (list(column) for column in zip(*links))
    found = _scan(agent, held, trials, natural, n_segments, order)
    zero, indices = jnp.zeros_like(x[0]), range(len(x))

    def of(*direction: int) -> Array:
        return -found.get(tuple(sorted(direction)), zero).astype(x.dtype)

    def second(i: int, j: int) -> Array:
        return of(i, j) * slope[i] * slope[j] + (of(i) * bend[i] if i == j else 0)

    gradient = jnp.stack([of(i) * slope[i] for i in indices]) if order else None
    hessian = jnp.stack([jnp.stack([second(i, j) for j in indices]) for i in indices]) if order == 2 else None
    return Point(x, of(), gradient, hessian)


def with_natural_priors(agent: Agent, point: Point) -> Point:
    """Adds the log densities of the agent's priors on the natural scale, without a Jacobian."""
    for i, (parameter, prior) in enumerate(zip(agent.free, agent.priors)):
        if prior is not None:
            value, slope, bend = _elementwise_jet(
                lambda x, parameter=parameter, prior=prior: prior.log_density(parameter.to_natural(x, jnp), jnp),  # type: ignore[misc]
                point.x[i],
            )
            own = (jnp.arange(len(point.x)) == i)[:, None]
            terms = value, own * slope, (own & own[:, None]) * bend
            point = Point(point.x, *(None if old is None else old + term for old, term in zip(point[1:], terms)))
    return point


def _elementwise_jet(function: Callable[[Array], Array], x: Array) -> tuple[Array, Array, Array]:
    one = jnp.ones_like(x)
    (value, slope), (_, bend) = jax.jvp(lambda x: jax.jvp(function, (x,), (one,)), (x,), (one,))
    return value, slope, bend


def _scan(
    agent: Agent, held: Array, trials: Trials, natural: list[Array], n_segments: Any, order: int
) -> dict[jets.Direction, Array]:
    """The summed surprise and its derivatives in the natural parameters."""
    dtype, equations = trials.reward.dtype, program(agent, trials)
    names = [f"#{i}" for i in range(len(natural))]
    one, constants = jnp.ones(natural[0].shape, dtype), [value.astype(dtype)[None] for value in held]
    seeds: jets.Jet = {d: {names[d[0]]: one} if len(d) == 1 else {} for d in jets.directions(len(names), order)}
    seeds[()] = {name: value.astype(dtype) for name, value in zip(names, natural)}
    states = [name for name in equations.influences if name != SURPRISE]
    influences = equations.influences | dict.fromkeys([LINEAR, FACTOR], frozenset[int]())

    def trial_at(t: Any) -> Trials:
        return jax.tree.map(lambda a: lax.dynamic_index_in_dim(a, t, 0, False, allow_negative_indices=False), trials)

    def begin(values: jets.Values) -> jets.Values:
        return equations.begin(dtype, [values[name] for name in names], constants, trial_at(0))

    @functools.partial(jax.jit, inline=True)  # traced once for all directions
    def advance(trial: Trials, values: jets.Values) -> jets.Values:
        free, state = [values[name] for name in names], {name: values[name] for name in states}
        state, policy = equations.advance(dtype, free, constants, state, trial)
        chosen = trial.choice == lax.broadcasted_iota(trial.choice.dtype, (agent.n_arms, 1), 0)
        # With derivatives, XLA's own exp is shared between them; a cheaper one would be repeated in each.
        linear, factor = surprise_parts(lax.stop_gradient(policy), chosen, jnp.exp if order else exp_of_negative)
        return state | {LINEAR: linear, FACTOR: factor, SURPRISE: surprise(policy, chosen) if order else linear}

    def one_trial(carry: Any, trial: Trials) -> Any:
        jet, sums, product = carry
        jet = jets.push(functools.partial(advance, trial), {d: seeds[d] | jet[d] for d in jet}, influences)
        counts = trial.choice != PADDING if trial.forced is None else (trial.choice != PADDING) & ~trial.forced
        jet[()][SURPRISE], factor = jet[()].pop(LINEAR), jet[()].pop(FACTOR)
        sums = {d: total + jnp.where(counts, jet[d].pop(SURPRISE), 0) for d, total in sums.items()}
        return jet, sums, product * jnp.where(counts, factor, 1)

    def one_segment(index: Array, carry: Any) -> Any:
        times = index * SEGMENT + jnp.arange(SEGMENT, dtype=jnp.int32)
        carry = lax.scan(lambda carry, t: (one_trial(carry, trial_at(t)), None), (*carry, one), times, unroll=unroll)[0]
        jet, sums, product = carry
        return jet, sums | {(): sums[()] + log(product)}

    jet = jets.push(begin, seeds, equations.influences) if states else {d: {} for d in seeds}
    sums = {d: 0 * one for d in seeds if equations.influences[SURPRISE].issuperset(d)}
    if xla.is_wide() and agent.n_arms <= MOST_ROWS_UNROLLED:
        one_trial, jet = rows.by_row(one_trial), rows.split(jet)
    elif order:
        one_trial = retracing.without_repeats(one_trial)
    unroll = xla.unroll(SEGMENT, n_carried=sum(a.size // one.size for a in jax.tree.leaves((jet, sums))))
    return lax.fori_loop(jnp.int32(0), jnp.int32(n_segments), one_segment, (jet, sums))[1]
