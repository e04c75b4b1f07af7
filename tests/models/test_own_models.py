import dataclasses
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from samples import random_data

import bandit_jax as bj


def update(p, state, trial):
    return {"v": jnp.where(trial.chosen, state["v"] + p.alpha * (trial.reward - state["v"]), state["v"])}


MINE = bj.Model(
    "mine",
    [bj.positive("beta", reward_power=-1), bj.rate("alpha")],
    start=lambda p, n_arms: {"v": jnp.zeros(n_arms)},
    logits=lambda p, state, offered: p.beta * state["v"],
    update=update,
)


def test_a_copy_of_q_gives_the_same_fit():
    data = bj.simulate(30, 60).data
    np.testing.assert_allclose(bj.fit(data, MINE).population["sd"], bj.fit(data).population["sd"], atol=5e-3)


def roundabout(p, state, trial):
    """The same update, by operations that the engine has no rule of its own for."""
    v = state["v"]
    error = trial.reward - jnp.dot(v, trial.chosen)
    order = jnp.argsort(v)
    new = jax.lax.cond(
        error > 0, lambda: v + p.alpha * error * trial.chosen, lambda: v.at[trial.choice].add(p.alpha * error)
    )
    return {"v": jnp.zeros_like(v).at[order].set(new[order])}


def through_other_arms(p, state, trial):
    """Reads and writes at different indices, which must not be taken for the same one."""
    other = (trial.choice + 1) % 3
    v = state["v"].at[other].add(state["v"][trial.choice]).at[other].add(-state["v"][trial.choice])
    return {"v": v.at[trial.choice].set(v[trial.choice] + p.alpha * (trial.reward - v[trial.choice]) + 0 * v[other])}


@pytest.mark.parametrize(
    "changes",
    [
        {"update": roundabout},
        {"update": through_other_arms},
        {"logits": lambda p, state, offered: jnp.log(jax.nn.softmax(p.beta * state["v"]))},
        {"logits": lambda p, state, offered: jax.nn.relu(p.beta) * jnp.stack([state["v"][k] for k in range(3)])},
    ],
)
def test_any_jax_operation_gives_the_same_answers(changes):
    data, model = random_data(1, 3), dataclasses.replace(MINE, **changes)
    np.testing.assert_allclose(
        bj.log_likelihood(data, model, beta=2, alpha=0.3), bj.log_likelihood(data, beta=2, alpha=0.3)
    )
    got, expected = (bj.fit(data, own, "map").subjects[["log_beta", "logit_alpha_se"]] for own in (model, "q"))
    np.testing.assert_allclose(got, expected, atol=1e-4)


def by_sides(p, state, trial):
    """Arithmetic on the choice that passes through negative numbers."""
    v, side = state["v"], 2 * trial.choice - 1
    return {"v": v.at[trial.choice - 2].add(p.alpha * (trial.reward - v[(side + 1) // 2]))}


def test_the_choice_is_an_ordinary_whole_number():
    data, model = random_data(1, 2), dataclasses.replace(MINE, update=by_sides)
    np.testing.assert_allclose(
        bj.log_likelihood(data, model, beta=2, alpha=0.3), bj.log_likelihood(data, beta=2, alpha=0.3)
    )


def assigns(p, state, trial):
    state["v"][trial.choice] = trial.reward
    return state


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"logits": lambda p, state, offered: p.beta}, r"one number per arm, shape \(3,\)"),
        ({"update": lambda p, state, trial: {"v": trial.reward}}, r"'v' with shape \(\)"),
        ({"update": lambda p, state, trial: state["v"]}, "must return a dict"),
        ({"update": lambda p, state, trial: state if trial.reward > 0 else {}}, "jnp.where"),
        ({"update": assigns}, r"line \d+.*\.at\["),
        ({"logits": lambda p, state, offered: math.exp(p.beta) * state["v"]}, "in place of math"),
        ({"logits": lambda p, state, offered: np.exp(state["v"])}, "in place of NumPy"),
        ({"logits": lambda p, state, offered: p.gamma * state["v"]}, "gamma.*parameters that the model lists"),
        ({"logits": lambda p, state, offered: p.beta * jnp.log(state["v"])}, "not finite at the start"),
    ],
)
def test_mistakes_get_a_message_that_says_what_to_change(changes, message):
    with pytest.raises(bj.BanditError, match=message):
        bj.fit(random_data(1, 3), dataclasses.replace(MINE, **changes), "map")


def test_own_tasks_run_and_their_mistakes_are_named():
    task = bj.Task("ramp", 2, lambda world, key, t, chosen: (jnp.array([1.0, 0.0]) * t, world))
    frame = bj.simulate(2, 10, task=task).data.to_frame()
    assert (frame["reward"] == np.where(frame["choice"].astype(int) == 1, frame["trial"] - 1, 0)).all()
    with pytest.raises(bj.BanditError, match=r"shape \(2,\)"):
        bj.simulate(task=bj.Task("wrong", 2, lambda world, key, t, chosen: (jnp.zeros(3), world)))
