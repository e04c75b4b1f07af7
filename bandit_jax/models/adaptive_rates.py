"""Models whose learning rate changes with experience: Pearce-Hall, EWA and the Kalman filter."""

import jax.numpy as jnp
from jax import Array

from bandit_jax.models import q_learning
from bandit_jax.models.interface import Model, Params, State, Trial
from bandit_jax.models.parameters import positive, rate, real
from bandit_jax.models.parts import extend
from bandit_jax.models.q_learning import BETA, Q0


def pearce_hall_start(p: Params, n_arms: int) -> State:
    return q_learning.start(p, n_arms) | {"associability": jnp.full(n_arms, p.associability0)}


def pearce_hall_update(p: Params, state: State, trial: Trial) -> State:
    q, a, c = state["q"], state["associability"], trial.choice
    error = trial.reward - q[c]
    learning_rate = jnp.minimum(p.kappa * a[c], 1)
    return {
        "q": q.at[c].add(learning_rate * error),
        "associability": a.at[c].set(p.eta * jnp.abs(error) + (1 - p.eta) * a[c]),
        "prediction_error": error,
        "learning_rate": learning_rate,
    }


PEARCE_HALL = Model(
    "pearce_hall",
    [BETA, rate("kappa", reward_power=-1), rate("eta"), Q0, positive("associability0", reward_power=1, default=1.0)],
    pearce_hall_start,
    q_learning.logits,
    pearce_hall_update,
    equations="Q[c] += min(kappa·a[c], 1)·δ; a[c] = eta·|δ| + (1 − eta)·a[c]; choice by softmax(beta·Q)",
    source="Pearce and Hall (1980); Li et al. (2011)",
)


def ewa_start(p: Params, n_arms: int) -> State:
    return q_learning.start(p, n_arms) | {"experience": jnp.full(n_arms, p.experience0)}


def ewa_update(p: Params, state: State, trial: Trial) -> State:
    q, n, c = state["q"], state["experience"], trial.choice
    experience = p.rho * n[c] + 1
    return {
        "q": q.at[c].set((p.phi * n[c] * q[c] + trial.reward) / experience),
        "experience": n.at[c].set(experience),
        "prediction_error": trial.reward - q[c],
    }


EWA = Model(
    "ewa",
    [BETA, rate("phi"), rate("rho"), Q0, positive("experience0", default=1.0)],
    ewa_start,
    q_learning.logits,
    ewa_update,
    equations="n′ = rho·n[c] + 1; Q[c] = (phi·n[c]·Q[c] + r) / n′; choice by softmax(beta·Q)",
    source="Camerer and Ho (1999); den Ouden et al. (2013)",
)


def kalman_start(p: Params, n_arms: int) -> State:
    return q_learning.start(p, n_arms) | {"variance": jnp.full(n_arms, p.sd0**2)}


def kalman_update(p: Params, state: State, trial: Trial) -> State:
    mean, variance, c = state["q"], state["variance"], trial.choice
    error = trial.reward - mean[c]
    gain = variance[c] / (variance[c] + p.noise)
    mean = mean.at[c].add(gain * error)
    variance = variance.at[c].set(gain * p.noise)  # v·(1 − gain), without its rounding at a gain near 1
    return {
        "q": p.decay * mean + (1 - p.decay) * p.centre,
        "variance": p.decay**2 * variance + p.drift**2,
        "prediction_error": error,
        "learning_rate": gain,
    }


KALMAN = Model(
    "kalman",
    [
        BETA,
        rate("decay", typical=0.9),
        real("centre", reward_power=1),
        positive("drift", typical=2.0),
        positive("sd0", typical=4.0),
        Q0,
        positive("noise", typical=16.0, default=16.0),
    ],
    kalman_start,
    q_learning.logits,
    kalman_update,
    equations=(
        "k = v[c] / (v[c] + noise); Q[c] += k·δ; v[c] *= 1 − k; then Q = decay·Q + (1 − decay)·centre and "
        "v = decay²·v + drift², from v = sd0²; choice by softmax(beta·Q)"
    ),
    source="Daw et al. (2006)",
)


def ucb(model: Model) -> Model:
    def logits(p: Params, state: State, offered: Array) -> Array:
        return model.logits(p, state, offered) + p.ucb * jnp.sqrt(state["variance"])

    return extend(model, [real("ucb")], "ucb·√v is added to the logits", logits=logits)
