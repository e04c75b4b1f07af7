import dataclasses
import warnings

import numpy as np
import optax
import pandas as pd
import plain
import pytest
from samples import by_subject
from scipy import optimize, special, stats

import bandit_jax as bj
from bandit_jax.inference import emq

PARAMETERS = ["log_beta", "logit_alpha"]


@pytest.fixture(scope="module")
def sim():
    return bj.simulate(30, 60, seed=3)


@pytest.fixture(scope="module")
def fit(sim):
    return bj.fit(sim.data)


def grid_posteriors(data, mean, sd):
    axes = [m + s * np.linspace(-6, 6, 241) for m, s in zip(mean, sd)]
    log_prior = np.add.outer(*(stats.norm.logpdf(a, m, s) + np.log(a[1] - a[0]) for a, m, s in zip(axes, mean, sd)))
    for choice, reward in zip(*by_subject(data)):
        yield axes, plain.q_on_grid(choice, reward, axes[0][:, None], axes[1]) + log_prior


def test_the_papers_eml_from_both_of_its_starts():
    data, truth = bj.tutorial_data()
    for mean, sd in (0, 5), ([10, 3.5], [5, 1.5]):
        fit = bj.fit(data, method="eml", prior_mean=mean, prior_sd=sd)
        np.testing.assert_allclose(fit.population[["mean", "sd"]], [[0.9983, 0.9215], [-0.1592, 0.9252]], atol=1e-3)
        np.testing.assert_allclose(fit.recovery(truth)["r"][:2], [0.924, 0.916], atol=1e-3)
        np.testing.assert_allclose(fit.trace.iloc[0, 2:], np.hstack([np.resize(mean, 2), np.resize(sd, 2)]))
        assert fit.trace["log_evidence"].iloc[-1] == pytest.approx(fit.log_evidence)


@pytest.mark.parametrize("method", ["eml", "emq"])
def test_em_ends_at_the_fixed_point_of_the_plain_m_step(sim, method):
    fit = bj.fit(sim.data, method=method)
    x, se = fit.subjects[PARAMETERS].to_numpy(), fit.subjects[[f"{name}_se" for name in PARAMETERS]].to_numpy()
    np.testing.assert_allclose(fit.population["mean"], x.mean(axis=0), atol=5e-4)
    np.testing.assert_allclose(
        fit.population["sd"], np.sqrt(((x - x.mean(axis=0)) ** 2 + se**2).sum(axis=0) / 29), atol=5e-4
    )
    at_estimates = bj.log_likelihood(sim.data, beta=fit.subjects["beta"], alpha=fit.subjects["alpha"])
    np.testing.assert_allclose(fit.subjects["log_lik"], at_estimates, atol=1e-9)


def test_posteriors_under_an_earlier_fit_equal_a_dense_grid(fit, tmp_path):
    data = bj.simulate(8, 60, seed=4).data
    new = bj.fit(data, prior=bj.load(fit.save(tmp_path)))
    assert new.trace.empty
    posteriors = grid_posteriors(data, fit.population["mean"], fit.population["sd"])
    for row, (axes, joint) in zip(new.subjects.to_dict("records"), posteriors):
        assert row["log_evidence"] == pytest.approx(special.logsumexp(joint), abs=0.02)
        for k, (natural, linked, link) in enumerate(new.parameters):
            weights = special.softmax(joint).sum(axis=1 - k)
            mean = weights @ axes[k]
            sd = np.sqrt(weights @ (axes[k] - mean) ** 2)
            assert (row[linked], row[f"{linked}_se"]) == pytest.approx((mean, sd), abs=0.04 * sd)
            bounds = np.interp([0.025, 0.975], np.cumsum(weights) - weights / 2, axes[k])
            assert link.to_linked([row[f"{natural}_lo"], row[f"{natural}_hi"]]) == pytest.approx(bounds, abs=0.25 * sd)


def test_standard_errors_are_the_curvature_of_the_evidence_on_a_dense_grid(sim, fit):
    start = np.concatenate([fit.population["mean"], np.log(fit.population["sd"])])
    axes = [m + s * np.linspace(-7, 7, 141) for m, s in zip(start[:2], np.exp(start[2:]))]
    likelihoods = np.exp([plain.q_on_grid(*own, axes[0][:, None], axes[1]) for own in zip(*by_subject(sim.data))])

    def objective(v):
        first, second = (stats.norm.pdf(a, m, np.exp(s)) for a, m, s in zip(axes, v[:2], v[2:]))
        return np.log(likelihoods @ second @ first).sum() + v[2:].sum()

    def bend(a, b):
        return sum(i * j * objective(start + i * a + j * b) for i in (1, -1) for j in (1, -1)) / 4e-6

    se = np.sqrt(np.diag(np.linalg.inv([[-bend(a, b) for a in 1e-3 * np.eye(4)] for b in 1e-3 * np.eye(4)])))
    np.testing.assert_allclose(fit.population["mean_se"], se[:2], rtol=0.02)
    np.testing.assert_allclose(fit.population["sd_se"], se[2:] * fit.population["sd"], rtol=0.02)


def test_intervals_allow_for_the_uncertain_population(sim, fit):
    known = bj.fit(sim.data, prior=fit).subjects
    widths = [np.log(own["beta_hi"] / own["beta_lo"]).mean() for own in (fit.subjects, known)]
    assert 1.005 < widths[0] / widths[1] < 1.2


def test_leave_one_out_evidence_is_close_to_refitting(sim, fit):
    exact = []
    for i in range(30):
        others = bj.fit(sim.data.select(np.arange(30) != i))
        exact.append(bj.fit(sim.data.select([i]), prior=others).log_evidence)
    optimism = fit.log_evidence - sum(exact)
    assert optimism > 2
    assert fit.subjects["loo_evidence"].sum() == pytest.approx(sum(exact), abs=0.3 * optimism)


@pytest.mark.parametrize("optimizer", [optax.lbfgs(), optax.adam(0.1)], ids=["lbfgs", "adam"])
def test_optax_finds_the_same_modes(sim, optimizer):
    ours, theirs = (bj.fit(sim.data, method="map", optimizer=own).subjects for own in (None, optimizer))
    np.testing.assert_allclose(theirs[PARAMETERS], ours[PARAMETERS], atol=1e-3)


@pytest.mark.parametrize("method", ["mle", "map", "eml", "emq"])
def test_odd_subjects_are_kept_and_poison_nobody(sim, method):
    frame = sim.data.to_frame()
    odd = pd.DataFrame(
        [(101, t, 1, 1.0) for t in range(1, 61)] + [(102, 1, 2, 0.5)] + [(103, t, None, None) for t in range(1, 61)]
        + [(104, t, 1 + t % 2, 0.0) for t in range(1, 61)],
        columns=frame.columns,
    )  # fmt: skip
    usual = bj.fit(sim.data, method=method)
    uninformative = bj.fit(pd.concat([frame, odd[odd["subject"] > 101]]), method=method)
    np.testing.assert_allclose(uninformative.subjects["log_lik"][:30], usual.subjects["log_lik"], atol=0.02)
    fit = bj.fit(pd.concat([frame, odd]), method=method)
    status = fit.subjects.set_index("subject")["status"]
    assert fit.converged
    assert status[103] == "no answered trials"
    assert status[[101, 102, 104]].str.startswith("no finite optimum" if method == "mle" else "ok").all()
    assert np.isfinite(fit.population[["mean", "sd"]]).all().all()


def test_a_fit_that_did_not_converge_says_so(sim):
    with pytest.warns(bj.FitWarning, match="did not converge"):
        fit = bj.fit(sim.data, method="eml", max_iterations=2)
    assert not fit.converged
    assert "did NOT converge" in fit.summary()


@pytest.mark.parametrize("scale", [1e-3, 1e4])
def test_the_scale_of_rewards_only_shifts_log_beta(sim, fit, scale):
    scaled = bj.fit(dataclasses.replace(sim.data, reward=sim.data.reward * scale)).population
    np.testing.assert_allclose(scaled["mean"] + [np.log(scale), 0], fit.population["mean"], atol=0.01)
    np.testing.assert_allclose(scaled["sd"], fit.population["sd"], atol=0.01)


def test_priors_on_the_natural_scale_match_scipy(sim):
    data = sim.data.select([0, 1])
    fit = bj.fit(data, method="map", priors={"alpha": "beta(2, 3)", "beta": bj.priors.gamma(3, 0.8)})
    for row, choice, reward in zip(fit.subjects.itertuples(), *by_subject(data)):

        def loss(v, choice=choice, reward=reward):
            prior = stats.gamma.logpdf(v[0], 3, scale=1 / 0.8) + stats.beta.logpdf(v[1], 2, 3)
            return -plain.q_on_grid(choice, reward, np.log(v[0]), special.logit(v[1])) - prior

        best = optimize.minimize(loss, [2, 0.4], bounds=[(1e-3, 50), (1e-3, 0.999)], method="Nelder-Mead", tol=1e-9)
        assert (row.beta, row.alpha) == pytest.approx(best.x, abs=1e-4)
        x, steps = best.x, 1e-4 * np.eye(2)
        bends = [[loss(x + a + b) - loss(x + a - b) - loss(x - a + b) + loss(x - a - b) for a in steps] for b in steps]
        laplace = -best.fun + np.log(2 * np.pi) - np.linalg.slogdet(np.array(bends) / 4e-8)[1] / 2
        assert row.log_evidence == pytest.approx(laplace, abs=1e-3)


def test_bounds_hold_and_a_uniform_prior_is_a_bounded_mle(sim):
    bounded = bj.fit(sim.data, method="mle", bounds={"beta": (0, 3)}).subjects
    assert bounded["beta"].max() <= 3
    flat = bj.fit(sim.data, method="map", priors={"beta": "uniform(0, 3)", "alpha": "uniform(0, 1)"}).subjects
    np.testing.assert_allclose(flat["log_lik"], bounded["log_lik"], atol=1e-5)


def test_tied_rates_are_one_rate(sim):
    tied = bj.fit(sim.data, "q+dual", "map", tied={"alpha_neg": "alpha_pos"}).subjects
    np.testing.assert_allclose(tied["alpha_pos"], bj.fit(sim.data, method="map").subjects["alpha"], atol=1e-5)


@pytest.mark.parametrize("method", ["mle", "emq"])
def test_a_shared_parameter_is_where_the_profile_peaks(method):
    data = bj.simulate(40, 60, population={"alpha": 0.3, "log_beta": (0, 0.4)}).data
    fit = bj.fit(data, method=method, shared="alpha")
    row = fit.population.set_index("parameter").loc["logit_alpha"]
    assert row["sd"] == 0
    assert abs(row["mean"] - special.logit(0.3)) < 3 * row["mean_se"]

    def profile(shift):
        held = bj.fit(data, method=method, fixed={"alpha": special.expit(row["mean"] + shift * row["mean_se"])})
        return held.subjects["log_lik"].sum() if method == "mle" else held.log_evidence

    assert [profile(0) - profile(-1), profile(0) - profile(1)] == pytest.approx([0.5, 0.5], abs=0.2)


def test_a_setting_can_be_set_or_estimated():
    sim = bj.simulate(60, 60, task="bernoulli", population={"log_beta": (1.5, 0.3)}, q0=0.8)
    assert bj.fit(sim.data, q0=0.8).log_evidence > bj.fit(sim.data).log_evidence + 10
    assert bj.fit(sim.data, free="q0").population.set_index("parameter")["mean"]["q0"] == pytest.approx(0.8, abs=0.2)


def test_results_cannot_be_changed(fit):
    table = fit.subjects
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        table.loc[0, "alpha"] = 99
    assert fit.subjects.loc[0, "alpha"] != 99
    with pytest.raises(AttributeError):
        fit.method = "mle"
    assert "<table" in fit._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "emx"}, "Did you mean"),
        ({"prior_sd": 0}, "prior_sd must be positive"),
        ({"prior_sd": [1, 2, 3]}, "one for each of log_beta, logit_alpha"),
        ({"prior_mean": float("nan")}, "finite"),
        ({"restarts": 0}, "restarts"),
        ({"radius": 9}, "max_radius"),
        ({"fixed": {"alfa": 0.3}}, "Did you mean 'alpha'"),
        ({"fixed": {"alpha": 2}}, "from 0 to 1"),
        ({"fixed": {"alpha": 0.3, "beta": 1}}, "Every parameter"),
        ({"bounds": {"alpha": (0.5, 0.2)}}, "lower bound"),
        ({"priors": {"alpha": "beta(2, 2)"}}, "need method 'map'"),
        ({"method": "map", "priors": {"alpha": "beta(-2, 2)"}}, "no proper prior"),
        ({"method": "map", "covariates": "~ age"}, "estimated population"),
        ({"restart": 3}, "Did you mean 'restarts'"),
    ],
)
def test_impossible_settings_are_named(sim, options, message):
    with pytest.raises(bj.BanditError, match=message):
        bj.fit(sim.data, **options)


def test_too_few_subjects_for_a_population(sim):
    with pytest.raises(bj.BanditError, match=r"Too few subjects.*'map'"):
        bj.fit(sim.data.select([0, 1]))


def test_a_weakly_determined_population_is_as_exact_in_a_large_sample(monkeypatch):
    weak, strong = (bj.simulate(300, 60, population={"logit_alpha": (0, sd)}).data for sd in (0.3, 2))
    small = bj.fit(weak).population[["mean", "sd"]]
    monkeypatch.setattr(emq, "FEW", 10)
    np.testing.assert_array_equal(bj.fit(weak).population[["mean", "sd"]], small)
    assert bj.fit(strong).subjects["n_nodes"].min() == 64


def test_emq_does_not_start_from_an_sd_that_laplace_let_collapse():
    data = bj.simulate(1000, 60, population={"logit_alpha": (0, 0.15)}).data
    sds = bj.fit(data).trace.iloc[:, -1]
    assert np.isclose(sds, emq.REOPENED_SD).any()
    assert sds.iloc[-1] < 0.35
