"""Scans that keep every trial: an agent's signals on given trials, and an agent playing a task."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from bandit_jax.engine import step, xla
from bandit_jax.engine.elementary import total
from bandit_jax.engine.lanes import ELEMENTWISE, RESHAPING, Lanewise
from bandit_jax.engine.likelihood import shape_of_one
from bandit_jax.engine.trials import Trials
from bandit_jax.models.agent import Agent
from bandit_jax.models.interface import Params, State
from bandit_jax.tasks.interface import Task

PROBABILITY, BEFORE, AFTER = "#probability", "#before#", "#after#"
# What a simulation may be made of, to be compiled as one kernel.
PLAIN = ELEMENTWISE.union(
    RESHAPING,
    ["bitcast_convert_type", "broadcast_in_dim", "custom_jvp_call", "jit", "scan", "unstack"],
    ["erf_inv", "random_bits", "random_split", "random_wrap"],
    ["shift_left", "shift_right_arithmetic", "shift_right_logical"],
)


def _across_lanes(agent: Agent, held: Array, natural: Array) -> Callable[..., Any]:
    """A function that applies `function(p, *arguments, trial)` to every lane."""
    values = list(natural), [value[None] for value in held]

    def apply(function: Callable[..., Any], *arguments: Any) -> Any:
        def one(values: Any, *arguments: Any) -> Any:
            return function(agent.params(values[0], values[1], arguments[-1].condition), *arguments)

        return Lanewise(one, *shape_of_one((values, *arguments)))(float, values, *arguments)

    return apply


def signals(agent: Agent, only: str | None, trials: Trials, held: Array, natural: Array) -> dict[str, Array]:
    """Per trial: the choice probabilities, the state before and after, and the model's further signals.

    With `only`, just the entry of that name.
    """
    across = _across_lanes(agent, held, natural)

    def play(p: Params, state: State, trial: Trials) -> tuple[State, State]:
        before, policy = step.face(agent, p, state, trial)
        after, further = step.learn(agent, p, before, trial)
        states = {BEFORE + name: value for name, value in before.items()} | {AFTER + k: v for k, v in after.items()}
        found = {PROBABILITY: step.probabilities(agent, policy, trial)} | states | further
        return after, {name: jnp.asarray(value, float) for name, value in found.items() if only in (None, name)}

    first = across(lambda p, trial: step.begin(agent, p), jax.tree.map(lambda a: a[0], trials))
    return lax.scan(lambda state, trial: across(play, state, trial), first, trials)[1]


def simulate(
    agent: Agent, task: Task | None, trials: Trials, held: Array, inputs: tuple[Array, Array]
) -> dict[str, Array]:
    """Choices and their outcomes on trials of the given structure, paid by `task` or by `trials.payoffs`.

    `inputs` are the natural parameters and the two words of each subject's key. A trial's random numbers depend on
    that key and the trial's number alone.
    """
    natural, words = inputs
    across, arms = _across_lanes(agent, held, natural), jnp.arange(agent.n_arms)[:, None]
    words = words.T.astype(jnp.uint32)

    def draw(number: Any) -> tuple[Array, Array, Array]:
        # Threefry's streams are independent for any distinct keys, so counting serves where splitting would cost.
        steps = (jnp.array([purpose, number], jnp.uint32) for purpose in range(3))
        for_choice, for_start, for_pay = (jax.random.wrap_key_data(words + own, impl="threefry2x32") for own in steps)
        return jax.vmap(jax.random.uniform)(for_choice), for_start, for_pay

    def face(p: Params, state: State, trial: Trials) -> tuple[State, Array]:
        state, policy = step.face(agent, p, state, trial)
        return state, step.probabilities(agent, policy, trial)

    def start_task(keys: Array, trial: Trials) -> Any:
        return task and jax.vmap(task.start, out_axes=-1)(keys, trial.state)

    def one_trial(carry: Any, numbered: tuple[Array, Trials]) -> tuple[Any, dict[str, Array]]:
        (state, world), (number, trial) = carry, numbered
        uniform, for_start, for_pay = draw(number)
        state, probabilities = across(face, state, trial)
        choice = _pick(probabilities, uniform)
        choice = choice if trial.forced is None else jnp.where(trial.forced, trial.choice, choice)
        chosen, payoffs = choice == arms, trial.payoffs
        if task is not None:
            if trial.reset is not None:
                world = jax.tree.map(lambda a, b: jnp.where(trial.reset, a, b), start_task(for_start, trial), world)
            payoffs, world = jax.vmap(task.pay, (-1, 0, 0, -1), -1)(world, for_pay, trial.time, chosen)
        outcome = _outcome(trial, chosen, jnp.asarray(payoffs, float)) | {"choice": choice}
        state = across(lambda p, state, trial: step.learn(agent, p, state, trial)[0], state, trial._replace(**outcome))
        return (state, world), outcome

    opening = jax.tree.map(lambda a: a[0], trials)
    first = (
        across(lambda p, trial: step.begin(agent, p), opening),
        start_task(draw(0)[1], opening),
    )
    numbered = jnp.arange(len(trials.choice)), trials
    return xla.one_kernel(lambda: lax.scan(one_trial, first, numbered)[1], only=PLAIN)()


def _pick(probabilities: Array, uniform: Array) -> Array:
    """The first arm whose cumulative probability passes `uniform`. An arm of probability 0 is never picked.

    Probabilities that aren't numbers give -1.
    """
    cumulative = [probabilities[0]]
    for row in probabilities[1:]:
        cumulative.append(cumulative[-1] + row)
    passed = jnp.stack([uniform * cumulative[-1] >= bound for bound in cumulative[:-1]])
    return jnp.where(jnp.isfinite(cumulative[-1]), total(passed.astype(jnp.int8)), -1).astype(jnp.int8)


def _outcome(trial: Trials, chosen: Array, payoffs: Array) -> dict[str, Array]:
    """What the subject gets to see. Payoffs are per arm, or rows of gains and losses."""
    net = payoffs if payoffs.ndim == 2 else total(payoffs)
    seen = chosen if trial.feedback is None else chosen & trial.feedback
    outcome = {"reward": total(jnp.where(seen, net, 0))}
    if payoffs.ndim == 3:
        outcome["loss"] = total(jnp.where(seen, total(jnp.minimum(payoffs, 0)), 0))
    if trial.forgone is not None:
        shown = ~jnp.isnan(trial.forgone)
        # Where the real subject saw another arm's outcome, this one sees it, and that of the arm not taken.
        shown = shown | (shown.any(axis=0) & (trial.choice == jnp.arange(len(chosen))[:, None]))
        outcome["forgone"] = jnp.where(shown & ~chosen, net, jnp.nan)
    return outcome
