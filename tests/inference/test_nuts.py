import warnings

import numpy as np
import pytest
from samples import two_groups

import bandit_jax as bj


def test_emq_agrees_with_the_sampler_on_five_parameters():
    model = "q+dual+forget+sticky"
    data = bj.simulate(40, 100, model=model, task="reversal", population={"log_beta": (1.3, 0.5)}).data
    em, sampled = bj.fit(data, model), bj.fit(data, model, "nuts", chains=2, draws=700, warmup=300)
    assert sampled.info["sampler"]["r_hat"] < 1.05
    gaps = [
        ((em.subjects[k] - sampled.subjects[k]) / sampled.subjects[f"{k}_se"]).abs().mean() for _, k, _ in em.parameters
    ]
    assert np.mean(gaps) < 0.1


def test_effects_correlations_and_draws_for_arviz(tmp_path):
    frame, options = two_groups(2, effect=1.0, n_subjects=60), {"covariates": "~ group", "covariance": "full"}
    em, sampled = bj.fit(frame, **options), bj.fit(frame, method="nuts", chains=2, draws=500, warmup=300, **options)
    assert (np.abs(sampled.effects["estimate"] - em.effects["estimate"]) < 0.3 * em.effects["se"]).all()
    np.testing.assert_allclose(sampled.effects["se"], em.effects["se"], rtol=0.25)
    assert sampled.correlations["lo"][0] < em.correlations["r"][0] < sampled.correlations["hi"][0]
    assert all(word in sampled.summary() for word in ("R-hat", "effective sample size", "divergence"))

    loaded = bj.load(sampled.save(tmp_path))
    assert loaded.draws.equals(sampled.draws)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        arviz = pytest.importorskip("arviz")
    opened = arviz.from_netcdf(tmp_path / "draws.nc")
    np.testing.assert_allclose(opened.posterior["sd"].mean(["chain", "draw"]), sampled.population["sd"])
    assert float(arviz.rhat(opened, var_names=["mean"])["mean"].max()) < 1.05
