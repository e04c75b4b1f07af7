"""A GPU against the CPU."""

import jax
import numpy as np
import pandas as pd
import pytest
from samples import by_subject

import bandit_jax as bj
from bandit_jax.engine.stragglers import WORTH_NARROWING

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(jax.default_backend() != "gpu", reason="needs a GPU")]
DEVICES = "cpu", "gpu"


def population(fit):
    return fit.population[["mean", "sd"]].to_numpy()


@pytest.mark.parametrize(
    ("model", "task", "method"),
    [
        ("q", "gaussian", "map"),
        ("q", "gaussian", "eml"),
        ("q", "gaussian", "emq"),
        ("q+dual+sticky", "reversal", "emq"),
        ("pvl_delta", "iowa", "emq"),
    ],
)
def test_simulations_fits_and_signals_agree(model, task, method):
    cpu, gpu = (bj.simulate(200, 100, model=model, task=task, device=device).data for device in DEVICES)
    np.testing.assert_array_equal(cpu.choice, gpu.choice)
    np.testing.assert_allclose(cpu.reward, gpu.reward, atol=1e-5)
    on_cpu, on_gpu = (bj.fit(cpu, model, method, device=device) for device in DEVICES)
    np.testing.assert_allclose(population(on_gpu), population(on_cpu), atol=5e-3)
    pd.testing.assert_frame_equal(on_gpu.signals(), on_cpu.signals(), atol=0.02, rtol=0)


def test_float32_agrees():
    data = bj.simulate(200, 100, device="cpu").data
    exact, rough = bj.fit(data, device="cpu"), bj.fit(data, device="gpu", precision="float32")
    np.testing.assert_allclose(population(rough), population(exact), atol=5e-3)


def test_a_jitted_fit_with_stragglers_agrees():
    data = bj.simulate(WORTH_NARROWING, 60, device="cpu").data
    with jax.enable_x64(True):
        found = jax.device_get(bj.jitted.eml()(*by_subject(data)))
    expected = bj.fit(data, method="eml", device="cpu")
    assert found.converged
    np.testing.assert_allclose(np.transpose([found.mean, found.sd]), population(expected), atol=2e-3)
    assert np.abs(found.mode - expected.subjects[["log_beta", "logit_alpha"]].to_numpy()).mean() < 2e-3


def test_nuts_agrees():
    data = bj.simulate(60, 60, device="cpu").data
    sampled = bj.fit(data, method="nuts", chains=1, warmup=200, draws=400, device="gpu")
    np.testing.assert_allclose(population(sampled), population(bj.fit(data, device="cpu")), atol=0.15)


def test_a_study_agrees():
    cpu, gpu = (bj.recover(n_subjects=30, n_trials=60, replications=20, device=device).table for device in DEVICES)
    np.testing.assert_allclose(gpu[["bias", "r", "coverage"]], cpu[["bias", "r", "coverage"]], atol=5e-3)
