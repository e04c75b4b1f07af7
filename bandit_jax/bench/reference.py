"""Slow and obvious versions, in float64 on the CPU, to check the fast ones against."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bandit_jax.engine import step
from bandit_jax.engine.trials import Trials
from bandit_jax.inference.jitted import Derivatives
from bandit_jax.models.agent import bind
from bandit_jax.models.catalogue import get_model

N_ARMS = 2


def derivatives(model: str, x: np.ndarray, choice: np.ndarray, reward: np.ndarray) -> Derivatives:
    """By `jax.hessian` of a plain scan. For `q`, the value comes from a NumPy loop that shares no code with JAX's."""
    with jax.enable_x64(True):
        found = jax.device_get(_textbook(model)(*jax.device_put((x, choice, reward), jax.devices("cpu")[0])))
    return found._replace(value=q_log_likelihood(x, choice, reward)) if model == "q" else found


def q_log_likelihood(x: np.ndarray, choice: np.ndarray, reward: np.ndarray) -> np.ndarray:
    """Each subject's log-likelihood at its row of `x`, which is log beta and logit alpha."""
    beta, alpha, subject = np.exp(x[:, :1]), 1 / (1 + np.exp(-x[:, 1])), np.arange(len(x))
    q, total = np.zeros((len(x), N_ARMS)), np.zeros(len(x))
    for chosen, paid in zip(choice.T, reward.T):
        total += (beta * q)[subject, chosen] - np.logaddexp.reduce(beta * q, axis=1)
        q[subject, chosen] += alpha * (paid - q[subject, chosen])
    return total


def error(found: Any, expected: Any) -> float:
    """The largest difference in any pair of arrays, relative to the largest expected entry, or to 1 if that is less."""
    gaps = [np.abs(ours - theirs).max() / max(np.abs(theirs).max(), 1) for ours, theirs in zip(found, expected)]
    return float(np.max(gaps))


@functools.cache
def _textbook(model: str) -> Callable[..., Derivatives]:
    agent, held = bind(get_model(model), N_ARMS)

    def log_likelihood(x: Array, choice: Array, reward: Array) -> Array:
        p = agent.params([own.to_natural(value, jnp) for own, value in zip(agent.free, x)], list(held), None)

        def one_trial(state: Any, trial: Trials) -> tuple[Any, Array]:
            state, policy = step.face(agent, p, state, trial)
            return step.learn(agent, p, state, trial)[0], step.probabilities(agent, policy, trial)[trial.choice]

        return jnp.log(jax.lax.scan(one_trial, step.begin(agent, p), Trials(choice, reward))[1]).sum()

    def all_three(*subject: Array) -> Derivatives:
        return Derivatives(*jax.value_and_grad(log_likelihood)(*subject), jax.hessian(log_likelihood)(*subject))

    return jax.jit(jax.vmap(all_three))
