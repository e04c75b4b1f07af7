"""One trial of one subject: a model's equations amid resets, arms on offer and missing feedback."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from bandit_jax.engine.trials import Trials
from bandit_jax.models.agent import Agent
from bandit_jax.models.interface import Params, State, Trial

NOT_OFFERED = -1e30


class Policy(NamedTuple):
    """How a choice is made: by a softmax of `logits` with probability `attention`, and otherwise at random."""

    logits: Array
    attention: Any = None
    floor: Any = None  # what random choice adds to the probability of each arm on offer


def begin(agent: Agent, p: Params) -> State:
    """The state before the first trial."""
    return {name: jnp.asarray(value, float) for name, value in agent.model.start(p, agent.n_arms).items()}


def face(agent: Agent, p: Params, state: State, trial: Trials) -> tuple[State, Policy]:
    """The state in which the subject meets the trial, and how the choice is made."""
    if trial.reset is not None:
        state = {name: jnp.where(trial.reset, fresh, state[name]) for name, fresh in begin(agent, p).items()}
    logits = jnp.asarray(agent.model.logits(p, dict(state), _offered(agent, trial)), float)
    if trial.offered is not None:
        logits = jnp.where(trial.offered, logits, NOT_OFFERED)
    if agent.model.lapse is None:
        return state, Policy(logits)
    lapse = getattr(p, agent.model.lapse)
    n_offered = agent.n_arms if trial.offered is None else jnp.maximum(trial.offered.astype(float).sum(), 1)
    return state, Policy(logits, 1 - lapse, lapse / n_offered)


def probabilities(agent: Agent, policy: Policy, trial: Trials) -> Array:
    """Each arm's probability of being chosen."""
    attentive = jax.nn.softmax(policy.logits)
    return attentive if policy.floor is None else policy.attention * attentive + policy.floor * _offered(agent, trial)


def learn(agent: Agent, p: Params, state: State, trial: Trials) -> tuple[State, State]:
    """The state after the trial's outcome, and the model's further signals."""
    changes = dict(agent.model.update(p, dict(state), as_seen(agent, trial)))
    after = {name: jnp.asarray(changes.pop(name, old), float) for name, old in state.items()}
    if trial.feedback is not None:
        after |= {k: jnp.where(trial.feedback, after[k], state[k]) for k in state if k not in agent.model.habits}
        changes = {name: jnp.where(trial.feedback, value, jnp.nan) for name, value in changes.items()}
    return after, changes


def as_seen(agent: Agent, trial: Trials) -> Trial:
    """The trial in full, as a model's `update` gets it."""
    choice = trial.choice.astype(jnp.int32)  # wide and signed, so that a model's arithmetic on it can't wrap around
    chosen = trial.choice == jnp.arange(agent.n_arms, dtype=trial.choice.dtype)
    loss = jnp.minimum(trial.reward, 0) if trial.loss is None else trial.loss
    forgone = jnp.full(agent.n_arms, jnp.nan) if trial.forgone is None else trial.forgone
    shown = (forgone == forgone) & ~chosen
    offered = _offered(agent, trial)
    return Trial(choice, chosen, trial.reward, trial.reward - loss, loss, offered, shown, jnp.where(shown, forgone, 0))


def advance(
    agent: Agent, free: Sequence[Array], held: Sequence[Array], state: State, trial: Trials
) -> tuple[State, Policy]:
    """The next state, and how the choice was made."""
    p = agent.params(free, held, trial.condition)
    state, policy = face(agent, p, state, trial)
    return learn(agent, p, state, trial)[0], policy


def _offered(agent: Agent, trial: Trials) -> Array:
    return jnp.ones(agent.n_arms, bool) if trial.offered is None else trial.offered
