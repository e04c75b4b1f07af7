"""Models that treat gains and losses apart, the two of the Iowa gambling task among them."""

import jax.numpy as jnp
from jax import Array

from bandit_jax.models import q_learning
from bandit_jax.models.interface import Facts, Model, Params, State, Trial
from bandit_jax.models.parameters import Parameter, positive, rate, real
from bandit_jax.models.parts import extend
from bandit_jax.models.q_learning import Q0


def gain_loss_update(p: Params, state: State, trial: Trial) -> State:
    gain, loss = state["q_gain"], state["q_loss"]
    gain_error = trial.chosen * p.gain_weight * trial.gain - gain
    loss_error = trial.chosen * p.loss_weight * trial.loss - loss
    return {
        "q_gain": gain + p.alpha_gain * gain_error,
        "q_loss": loss + p.alpha_loss * loss_error,
        "prediction_error": (gain_error + loss_error)[trial.choice],
        "gain_error": gain_error[trial.choice],
        "loss_error": loss_error[trial.choice],
    }


GAIN_LOSS = Model(
    "gain_loss",
    [
        rate("alpha_gain", typical=0.3),
        rate("alpha_loss", typical=0.3),
        positive("gain_weight", typical=2.0, reward_power=-1),
        positive("loss_weight", typical=2.0, reward_power=-1),
    ],
    start=lambda p, n_arms: {"q_gain": jnp.zeros(n_arms), "q_loss": jnp.zeros(n_arms)},
    logits=lambda p, state, offered: state["q_gain"] + state["q_loss"],
    update=gain_loss_update,
    equations=(
        "G[c] moves toward gain_weight·gain at alpha_gain, and L[c] toward −loss_weight·|loss| at alpha_loss; "
        "unchosen G and L decay to 0 at those rates; choice by softmax(G + L)"
    ),
    source="Seymour et al. (2012)",
)


def forget_gains_and_losses(model: Model) -> Model:
    def update(p: Params, state: State, trial: Trial) -> State:
        new = model.update(p, state, trial)
        return new | {k: jnp.where(trial.chosen, new[k], (1 - p.forget) * state[k]) for k in ("q_gain", "q_loss")}

    equations = "unchosen G and L decay at forget instead"
    return extend(model, [rate("forget", typical=0.2)], equations, "Aylward et al. (2019)", update=update)


def needs_small_rewards(facts: Facts) -> str | None:
    if facts.median_reward_size <= 10:
        return None
    return (
        f"it expects rewards near 1, and their median size here is {facts.median_reward_size:g}. Divide them with "
        "reward_scale (--reward-scale); studies of the Iowa gambling task use 100"
    )


def pvl_delta_update(p: Params, state: State, trial: Trial) -> State:
    utility = jnp.where(trial.reward >= 0, 1, -p.loss_aversion) * jnp.abs(trial.reward) ** p.shape
    return q_learning.update(p, state, trial._replace(reward=utility)) | {"utility": utility}


PVL_DELTA = Model(
    "pvl_delta",
    [
        rate("alpha", typical=0.3),
        Parameter("shape", 0.0, 2.0, typical=0.6),
        Parameter("loss_aversion", 0.0, 10.0, typical=1.5),
        Parameter("consistency", 0.0, 5.0, typical=1.0),
        Q0,
    ],
    q_learning.start,
    logits=lambda p, state, offered: (3**p.consistency - 1) * state["q"],
    update=pvl_delta_update,
    check=needs_small_rewards,
    equations=(
        "u = r^shape for gains and −loss_aversion·|r|^shape for losses; Q[c] += alpha·(u − Q[c]); "
        "choice by softmax((3^consistency − 1)·Q)"
    ),
    source="Ahn et al. (2008); Ahn et al. (2014)",
)


def orl_start(p: Params, n_arms: int) -> State:
    return q_learning.start(p, n_arms) | {"frequency": jnp.zeros(n_arms), "perseverance": jnp.zeros(n_arms)}


def orl_logits(p: Params, state: State, offered: Array) -> Array:
    return state["q"] + p.w_frequency * state["frequency"] + p.w_perseverance * state["perseverance"]


def orl_update(p: Params, state: State, trial: Trial) -> State:
    q, frequency, sign = state["q"], state["frequency"], jnp.sign(trial.reward)
    own_rate = jnp.where(trial.reward >= 0, p.alpha_gain, p.alpha_loss)
    other_rate = jnp.where(trial.reward >= 0, p.alpha_loss, p.alpha_gain)
    error = trial.reward - q[trial.choice]
    change = jnp.where(trial.chosen, own_rate * (sign - frequency), other_rate * (-sign / (len(q) - 1) - frequency))
    return {
        "q": q.at[trial.choice].add(own_rate * error),
        "frequency": frequency + change,
        "perseverance": state["perseverance"].at[trial.choice].set(1) * 3**-p.decay,
        "prediction_error": error,
    }


ORL = Model(
    "orl",
    [
        rate("alpha_gain", typical=0.2),
        rate("alpha_loss", typical=0.2),
        Parameter("decay", 0.0, 5.0, typical=0.7),
        real("w_frequency", typical=1.0),
        real("w_perseverance"),
        Q0,
    ],
    orl_start,
    orl_logits,
    orl_update,
    habits=["perseverance"],
    check=needs_small_rewards,
    equations=(
        "at alpha_gain if r ≥ 0, else alpha_loss, Q[c] moves toward r and F[c] toward sign(r); at the other rate "
        "unchosen F move toward −sign(r) / (K − 1); S[c] = 1, then S /= 3^decay; "
        "choice by softmax(Q + w_frequency·F + w_perseverance·S)"
    ),
    source="Haines, Vassileva and Ahn (2018)",
)
