"""Models that learn no values: fixed preferences, and win-stay, lose-shift."""

import jax.numpy as jnp
from jax import Array

from bandit_jax.models.interface import Model, Params, State, Trial
from bandit_jax.models.parameters import rate, real

RANDOM = Model(
    "random",
    [real("bias", per_arm=True)],
    start=lambda p, n_arms: {},
    logits=lambda p, state, offered: p.bias,
    update=lambda p, state, trial: {},
    equations="choice by softmax(0, bias_2, …), the same on every trial",
    source="Wilson and Collins (2019)",
)


def wsls_start(p: Params, n_arms: int) -> State:
    return {"favoured": jnp.ones(n_arms)}


def wsls_logits(p: Params, state: State, offered: Array) -> Array:
    favoured = state["favoured"] * offered
    by_rule = favoured / jnp.maximum(favoured.sum(), 1)
    return jnp.log(jnp.maximum((1 - p.epsilon) * by_rule + p.epsilon / (1.0 * offered).sum(), 1e-30))


def wsls_update(p: Params, state: State, trial: Trial) -> State:
    return {"favoured": trial.chosen == (trial.reward > p.threshold)}


WSLS = Model(
    "wsls",
    [rate("epsilon", typical=0.3), real("threshold", reward_power=1, default=0.0)],
    wsls_start,
    wsls_logits,
    wsls_update,
    equations="stay if r > threshold, else shift to any other arm; with probability epsilon, choose at random",
    source="Wilson and Collins (2019)",
)
