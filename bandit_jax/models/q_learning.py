"""Q-learning: the chosen value moves toward the reward, and choice is a softmax of the values."""

import math

import jax.numpy as jnp
from jax import Array

from bandit_jax.models.interface import Model, Params, State, Trial
from bandit_jax.models.parameters import positive, rate, real

BETA = positive("beta", typical=math.e, reward_power=-1)
Q0 = real("q0", reward_power=1, default=0.0)


def start(p: Params, n_arms: int) -> State:
    return {"q": jnp.full(n_arms, p.q0)}


def logits(p: Params, state: State, offered: Array) -> Array:
    return p.beta * state["q"]


def update(p: Params, state: State, trial: Trial) -> State:
    q = state["q"]
    error = trial.reward - q[trial.choice]
    return {"q": q.at[trial.choice].add(p.alpha * error), "prediction_error": error}


Q = Model(
    "q",
    [BETA, rate("alpha"), Q0],
    start,
    logits,
    update,
    equations="Q[c] += alpha·(r − Q[c]); choice by softmax(beta·Q)",
    source="Rescorla and Wagner (1972); Sutton and Barto (2018)",
)
