import subprocess
import sys

import chex
import jax
import jax.numpy as jnp
import numpy as np
import plain
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from samples import by_subject, random_data

import bandit_jax as bj
from bandit_jax.engine import chunks, elementary, kernels, retracing, xla
from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.devices import find_hardware
from bandit_jax.inference.sequences import arrange
from bandit_jax.models.agent import bind

seeded = settings(derandomize=True, deadline=None, max_examples=25)


def close(got, expected):
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-9 * max(1, np.abs(expected).max()))


def batch_of(data, model="q", **hardware):
    return Chunked(*bind(bj.get_model(model), data.n_arms), arrange(data)[0], find_hardware("cpu")._replace(**hardware))


@seeded
@given(
    seed=st.integers(0, 2**31),
    beta=st.sampled_from([1e-3, 0.1, 3.0, 1e3]),
    x2=st.floats(-8, 8),
    scale=st.sampled_from([1e-3, 1, 5000]),
    n_trials=st.just(200),
)
@example(seed=1, beta=1e3, x2=0.3, scale=5000, n_trials=20_000)
@example(seed=2, beta=1e-3, x2=-2, scale=1, n_trials=20_000)
@example(seed=3, beta=2, x2=-2, scale=1, n_trials=20_000)
def test_autodiff_equals_the_derivatives_by_hand(seed, beta, x2, scale, n_trials):
    rng = np.random.default_rng(seed)
    choice, reward = rng.integers(2, size=(2, n_trials)).astype(np.int8), scale * rng.normal(size=(2, n_trials))
    data = bj.Data(np.arange(2), n_trials * np.arange(3), ("a", "b"), choice.ravel(), reward.ravel())
    batch, x = batch_of(data), np.array([[np.log(beta)] * 2, [x2] * 2])
    expected = plain.tutorial_derivatives(np.log(beta), x2, choice[1], reward[1])
    for got, wanted in zip(batch.evaluate(x)[1:], expected):
        close(got[..., 1], wanted)
    close(batch.evaluate(x, order=0).value[1], expected[0])


@seeded
@given(seed=st.integers(0, 2**31), n_arms=st.sampled_from([2, 7, 20]), beta=st.sampled_from([1e-3, 2.0, 1e3]))
def test_likelihood_equals_a_plain_loop_with_all_trial_structure(seed, n_arms, beta):
    data = random_data(seed, n_arms, (9, 8, 0, 1), structured=True) if seed % 2 else random_data(seed, n_arms, (10, 3))
    expected = [plain.log_likelihood("q", {"beta": beta, "alpha": 0.3}, data, i) for i in range(data.n_subjects)]
    close(bj.log_likelihood(data, "q", beta=beta, alpha=0.3), expected)


@pytest.mark.parametrize("target", ["plain", "gpu"])
def test_results_are_the_same_without_hints_and_in_the_layout_for_gpus(target):
    data = bj.simulate(30, 60).data
    other = find_hardware("cpu")._replace(target=target)
    usual, got = (bj.fit(data, method="eml", device=device).subjects for device in ("cpu", other))
    np.testing.assert_allclose(got.select_dtypes("number"), usual.select_dtypes("number"), rtol=1e-5, atol=1e-6)


def test_the_most_arms_can_be_simulated_and_fitted():
    data = bj.simulate(3, 40, task=bj.tasks.bernoulli(np.linspace(0.1, 0.9, 64))).data
    subjects = bj.fit(data, method="map", restarts=1).subjects
    expected = [plain.log_likelihood("q", row, data, i) for i, row in enumerate(subjects.to_dict("records"))]
    np.testing.assert_allclose(subjects["log_lik"], expected, rtol=1e-9)


def test_a_small_study_of_unequal_lengths_needs_one_shape():
    planned = chunks.plan(np.geomspace(10, 5000, 200).astype(int), find_hardware("cpu"), 9)
    assert len({chunk.shape for chunk in planned}) == 1


def test_one_long_subject_does_not_pad_the_others():
    lengths = np.array([100] * 3000 + [50_000])
    planned = chunks.plan(lengths, find_hardware("cpu"), 9)
    assert sorted(np.concatenate([chunk.subjects for chunk in planned])) == list(range(3001))
    assert sum(np.prod(chunk.shape) for chunk in planned) < 64 * 50_000 + 100 * 20_000


def test_a_very_long_series_is_fitted_in_narrow_blocks():
    sim = bj.simulate(1, 300_000, population={"beta": 1.0, "alpha": 0.3})
    assert np.prod(batch_of(sim.data).chunks[0].shape) <= 2**21
    subject = bj.fit(sim.data, method="map").subjects.iloc[0]
    assert (subject["beta"], subject["alpha"], subject["status"]) == (
        pytest.approx(1, abs=0.02),
        pytest.approx(0.3, abs=0.01),
        "ok",
    )


@pytest.mark.parametrize("harmless", [0, chunks.HARMLESS_PADDING])
def test_very_unequal_lengths_come_back_in_order(monkeypatch, harmless):
    monkeypatch.setattr(chunks, "HARMLESS_PADDING", harmless)
    data = random_data(0, 2, (3, 1200, 60, 0, 17))
    expected = [plain.log_likelihood("q", {"beta": 2, "alpha": 0.3}, data, i) for i in range(5)]
    close(bj.log_likelihood(data, beta=2, alpha=0.3), expected)


def test_another_number_of_subjects_compiles_nothing(monkeypatch):
    chex.clear_trace_counter()
    monkeypatch.setattr(kernels, "optimise", chex.assert_max_traces(kernels.optimise, n=1))
    bj.fit(bj.simulate(10, 60).data)
    compiles = []
    jax.monitoring.register_event_duration_secs_listener(lambda name, *_, **__: compiles.append(name))
    for n in (3, 65, 2500):
        assert len(bj.fit(bj.simulate(n, 60).data).subjects) == n
    assert not [name for name in compiles if "compile" in name]


def test_importing_and_fitting_change_no_setting():
    code = (
        "import os, jax; before = dict(jax.config.values), dict(os.environ); import bandit_jax as bj; "
        "bj.fit(bj.simulate(10, 60).data); assert before == (dict(jax.config.values), dict(os.environ))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_elementary_functions_are_exact_to_rounding():
    x = np.concatenate([np.logspace(-300, 300, 999), np.linspace(0.5, 2, 999)])
    with jax.enable_x64(True):
        np.testing.assert_allclose(elementary.log(jnp.asarray(x)), np.log(x), rtol=1e-15, atol=1e-15)
        np.testing.assert_array_equal(
            elementary.log(jnp.array([0, -1, np.inf, np.nan])), [-np.inf, np.nan, np.inf, np.nan]
        )
        small = np.linspace(-80, 0, 999)
        np.testing.assert_allclose(elementary.exp_of_negative(jnp.asarray(small)), np.exp(small), rtol=3e-14)
        base, exponent = np.meshgrid([-2.5, -1, 0, 0.3, 7], [-2, 0, 0.5, 1, 3])
        with np.errstate(all="ignore"):
            np.testing.assert_allclose(
                elementary.power(jnp.asarray(base), jnp.asarray(exponent)), base**exponent, rtol=1e-14
            )


def test_jitted_derivatives_skip_missed_trials():
    choice, reward = (a.copy() for a in by_subject(bj.simulate(3, 25).data))
    choice[1, [0, 7]], reward[1, 7] = -1, np.nan
    with jax.enable_x64(True):
        got = bj.jitted.derivatives()(np.full((3, 2), 0.4), choice, reward)
    for own, wanted in zip(
        got, plain.tutorial_derivatives(0.4, 0.4, choice[1][choice[1] >= 0], reward[1][choice[1] >= 0])
    ):
        close(np.asarray(own)[1], wanted)
    assert not xla.is_wide()


def test_repeated_operations_are_traced_once():
    def function(x):
        return [jnp.exp(2.0 * x) * factor for factor in (1.5, -1.5, 1.5)] + [jax.jit(jnp.exp)(2.0 * x)]

    x = np.linspace(0, 1, 4)
    program = jax.make_jaxpr(retracing.without_repeats(function))(x)
    assert [equation.primitive.name for equation in program.eqns] == ["mul", "exp", "mul", "mul"]
    np.testing.assert_array_equal(retracing.without_repeats(function)(jnp.asarray(x)), function(jnp.asarray(x)))
