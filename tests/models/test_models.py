import numpy as np
import plain
import pytest
from samples import random_data

import bandit_jax as bj
from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.devices import find_hardware
from bandit_jax.inference.sequences import arrange
from bandit_jax.models.agent import Constraints, bind, scalar_parameters

MODELS = [
    ("q+dual+forget+sticky+kernel+bias+lapse+forgone", 3),
    ("q+fictitious+dual+forget", 2),
    ("random", 4),
    ("wsls", 2),
    ("wsls", 4),
    ("pearce_hall", 3),
    ("ewa+sticky", 2),
    ("kalman+ucb", 4),
    ("gain_loss", 4),
    ("gain_loss+forget+lapse", 3),
    ("pvl_delta", 3),
    ("orl", 4),
    ("orl", 2),
]


def draw(model, n_arms, seed=0):
    rng = np.random.default_rng(seed)
    known = scalar_parameters(bj.get_model(model), n_arms).values()
    return {p.name: float(p.to_natural(rng.normal())) for p in known if p.name not in ("associability0", "experience0")}


@pytest.mark.parametrize(("model", "n_arms"), MODELS)
@pytest.mark.parametrize("structured", [False, True])
def test_each_model_equals_its_plain_loop(model, n_arms, structured):
    if "forgone" in model and not structured:
        model = model.replace("+forgone", "")
    data = random_data(5, n_arms, structured=structured)
    for seed in range(3):
        p = draw(model, n_arms, seed)
        expected = [plain.log_likelihood(model, p, data, i) for i in range(data.n_subjects)]
        np.testing.assert_allclose(bj.log_likelihood(data, model, **p), expected, rtol=1e-10, atol=1e-9)


@pytest.mark.parametrize(("model", "free"), [("q+dual+lapse", ["q0"]), ("pvl_delta", []), ("kalman", [])])
def test_derivatives_equal_differences_of_the_plain_loop(model, free):
    data = random_data(6, 3, structured=True)
    agent, held = bind(bj.get_model(model), 3, Constraints(free=free))
    x, steps = np.random.default_rng(0).normal(size=len(agent.free)), 1e-4 * np.eye(len(agent.free))

    def f(x):
        return plain.log_likelihood(model, {p.name: p.to_natural(v) for p, v in zip(agent.free, x)}, data, 0)

    got = Chunked(agent, held, arrange(data)[0], find_hardware()).evaluate(np.tile(x[:, None], 3))
    np.testing.assert_allclose(got.gradient[:, 0], [(f(x + h) - f(x - h)) / 2e-4 for h in steps], rtol=1e-5, atol=1e-6)
    hessian = [[(f(x + a + b) - f(x + a - b) - f(x - a + b) + f(x - a - b)) / 4e-8 for a in steps] for b in steps]
    np.testing.assert_allclose(got.hessian[..., 0], hessian, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("beta", [2.0, 1e3])
def test_parts_at_their_neutral_values_change_nothing(beta):
    data = random_data(5, 3, structured=True)
    neutral = {
        "forget": 0,
        "stickiness": 0,
        "beta_kernel": 0,
        "alpha_kernel": 0.3,
        "bias_2": 0,
        "bias_3": 0,
        "lapse": 0,
    }
    whole = bj.log_likelihood(
        data, MODELS[0][0], beta=beta, alpha_pos=0.3, alpha_neg=0.3, alpha_forgone=0, q0=0.2, **neutral
    )
    np.testing.assert_allclose(whole, bj.log_likelihood(data, "q", beta=beta, alpha=0.3, q0=0.2), rtol=1e-12)


def test_the_order_and_case_of_parts_do_not_matter():
    assert bj.get_model("Sticky + dual+Q") is bj.get_model("q+dual+sticky")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("kalmann", "Did you mean 'kalman'"),
        ("q+stiky", "Did you mean 'sticky'"),
        ("wsls+dual", "splits the fixed learning rate"),
        ("q+ucb", "uncertainty"),
        ("q+orl", "whole models"),
        ("dual", r"q\+dual"),
        ("q+dual+dual", "twice"),
    ],
)
def test_bad_names_say_what_is_wrong(name, message):
    with pytest.raises(bj.BanditError, match=message):
        bj.get_model(name)


def test_models_that_do_not_suit_the_data_are_refused():
    data = random_data(0, 3)
    large = bj.Data(data.subjects, data.offsets, data.arms, data.choice, 100 * data.reward)
    for model, own, message in [
        ("q+fictitious", data, "2 arms"),
        ("q+forgone", data, "forgone"),
        ("orl", large, "reward_scale"),
        ("pvl_delta", large, "reward_scale"),
    ]:
        with pytest.raises(bj.BanditError, match=message):
            bj.fit(own, model)


def test_the_pearce_hall_rate_stays_in_bounds_for_large_rewards():
    data = random_data(0, 3)
    large = bj.Data(data.subjects, data.offsets, data.arms, data.choice, 1e4 * data.reward)
    p = {"beta": 1e-4, "kappa": 0.9, "eta": 0.5}
    np.testing.assert_allclose(
        bj.log_likelihood(large, "pearce_hall", **p)[0], plain.log_likelihood("pearce_hall", p, large, 0)
    )
    assert bj.log_likelihood(large, "pearce_hall", **p)[0] > -500
