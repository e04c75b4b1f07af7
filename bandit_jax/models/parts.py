"""Parts that extend a model. Each takes a model and returns a larger one."""

from dataclasses import replace
from typing import Any

import jax.numpy as jnp
from jax import Array

from bandit_jax.models.interface import Facts, Model, Params, State, Trial
from bandit_jax.models.parameters import Parameter, positive, rate, real


def extend(model: Model, parameters: list[Parameter], equations: str, source: str = "", **changes: Any) -> Model:
    """`model` with further parameters and equations, and some of its functions replaced."""
    sources = dict.fromkeys(filter(None, [*model.source.split("; "), source]))
    return replace(
        model,
        parameters=[*model.parameters, *parameters],
        equations=f"{model.equations}; {equations}",
        source="; ".join(sources),
        **changes,
    )


def fictitious(model: Model) -> Model:
    def update(p: Params, state: State, trial: Trial) -> State:
        new = model.update(p, state, trial)
        q, mirrored = new["q"], 2 * p.q0 - trial.reward
        return new | {"q": jnp.where(trial.chosen, q, q + p.alpha * (mirrored - q))}

    def check(facts: Facts) -> str | None:
        if facts.n_arms != 2:
            return f"'fictitious' mirrors the reward onto the one other arm, so it needs 2 arms, not {facts.n_arms}"
        return model.check(facts) if model.check else None

    equations = "the unchosen Q moves at the same rate toward 2·q0 − r"
    return extend(model, [], equations, "Gläscher, Hampton and O'Doherty (2009)", update=update, check=check)


def forgone(model: Model) -> Model:
    def update(p: Params, state: State, trial: Trial) -> State:
        new = model.update(p, state, trial)
        q = new["q"]
        return new | {"q": jnp.where(trial.shown, q + p.alpha_forgone * (trial.forgone - q), q)}

    def check(facts: Facts) -> str | None:
        if not facts.has_forgone:
            return "'forgone' learns from unchosen outcomes, and the data has none: name their column with `forgone`"
        return model.check(facts) if model.check else None

    equations = "an unchosen Q moves toward its shown outcome at alpha_forgone"
    return extend(model, [rate("alpha_forgone")], equations, "Palminteri et al. (2015)", update=update, check=check)


def dual(model: Model) -> Model:
    def update(p: Params, state: State, trial: Trial) -> State:
        error = trial.reward - state["q"][trial.choice]
        alpha = jnp.where(error >= 0, p.alpha_pos, p.alpha_neg)
        return model.update(Params(**vars(p), alpha=alpha), state, trial)

    parameters = list(model.parameters)
    at = [parameter.name for parameter in parameters].index("alpha")
    parameters[at : at + 1] = rate("alpha_pos"), rate("alpha_neg")
    equations = "alpha is alpha_pos if r ≥ Q[c], else alpha_neg"
    return extend(replace(model, parameters=parameters), [], equations, "Frank et al. (2007)", update=update)


def forget(model: Model) -> Model:
    def update(p: Params, state: State, trial: Trial) -> State:
        new = model.update(p, state, trial)
        q = new["q"]
        return new | {"q": jnp.where(trial.chosen, q, q + p.forget * (p.q0 - q))}

    equations = "each unchosen Q += forget·(q0 − Q)"
    return extend(model, [rate("forget", typical=0.2)], equations, "Ito and Doya (2009)", update=update)


def sticky(model: Model) -> Model:
    def start(p: Params, n_arms: int) -> State:
        return model.start(p, n_arms) | {"last": jnp.zeros(n_arms)}

    def logits(p: Params, state: State, offered: Array) -> Array:
        return model.logits(p, state, offered) + p.stickiness * state["last"]

    def update(p: Params, state: State, trial: Trial) -> State:
        return model.update(p, state, trial) | {"last": trial.chosen}

    changes = {"start": start, "logits": logits, "update": update, "habits": [*model.habits, "last"]}
    equations = "stickiness is added to the logit of the arm chosen last"
    return extend(model, [real("stickiness")], equations, "Lau and Glimcher (2005)", **changes)


def kernel(model: Model) -> Model:
    def start(p: Params, n_arms: int) -> State:
        return model.start(p, n_arms) | {"kernel": jnp.zeros(n_arms)}

    def logits(p: Params, state: State, offered: Array) -> Array:
        return model.logits(p, state, offered) + p.beta_kernel * state["kernel"]

    def update(p: Params, state: State, trial: Trial) -> State:
        trace = state["kernel"]
        return model.update(p, state, trial) | {"kernel": trace + p.alpha_kernel * (trial.chosen - trace)}

    changes = {"start": start, "logits": logits, "update": update, "habits": [*model.habits, "kernel"]}
    equations = "C += alpha_kernel·(chosen − C), and beta_kernel·C is added to the logits"
    parameters = [rate("alpha_kernel", typical=0.3), positive("beta_kernel")]
    return extend(model, parameters, equations, "Wilson and Collins (2019)", **changes)


def bias(model: Model) -> Model:
    def logits(p: Params, state: State, offered: Array) -> Array:
        return model.logits(p, state, offered) + p.bias

    return extend(model, [real("bias", per_arm=True)], "bias_k is added to the logit of arm k > 1", logits=logits)


def lapse(model: Model) -> Model:
    equations = "p = (1 − lapse)·softmax + lapse / (arms on offer)"
    return extend(model, [rate("lapse", typical=0.05)], equations, lapse="lapse")
