import numpy as np
import pandas as pd
import pytest
from samples import random_data

import bandit_jax as bj


@pytest.fixture(scope="module")
def data():
    """Twenty subjects who learn, and ten who stay after wins."""
    learners = bj.simulate(20, 60, population={"log_beta": (0.5, 0.3)}).data.to_frame()
    others = bj.simulate(10, 60, model="wsls", population={"epsilon": 0.2}).data.to_frame()
    return bj.read(pd.concat([learners, others.assign(subject=others["subject"] + 20)]))


def test_criteria_follow_their_definitions(data):
    comparison = bj.compare(data, ["wsls", "q"])
    table, fits = comparison.table.set_index("model"), comparison.fits
    assert comparison.best == "q"
    assert table["ibic"]["q"] == pytest.approx(-2 * fits["q"].log_evidence + 4 * np.log(1800))
    gaps = fits["wsls"].subjects["loo_evidence"] - fits["q"].subjects["loo_evidence"]
    assert tuple(table.loc["wsls", ["delta_loo", "delta_loo_se"]]) == pytest.approx((gaps.sum(), gaps.std() * 30**0.5))
    assert (comparison.subjects["best"] == ["q"] * 20 + ["wsls"] * 10).mean() > 0.9
    assert table["frequency"]["q"] == pytest.approx(21 / 32, abs=0.05)


def test_aic_and_bic_come_from_mle(data):
    comparison = bj.compare(data, ["q", "wsls"], method="mle")
    row, log_lik = comparison.table.set_index("model").loc["q"], comparison.fits["q"].subjects["log_lik"].sum()
    assert (row["aic"], row["bic"]) == pytest.approx((-2 * log_lik + 120, -2 * log_lik + 60 * np.log(60)))


def test_a_needless_parameter_loses():
    assert bj.compare(bj.simulate(60, 60).data, ["q+dual", "q"]).best == "q"


def test_fits_of_other_data_or_by_other_methods_are_refused(data):
    fit = bj.fit(data)
    with pytest.raises(bj.BanditError, match="different data"):
        bj.compare([fit, bj.fit(data.select(slice(29)), "wsls")])
    with pytest.raises(bj.BanditError, match="different methods"):
        bj.compare([fit, bj.fit(data, "wsls", "mle")])


def test_options_apply_to_the_models_that_have_the_parameter(data):
    fits = bj.compare(data, ["q", "wsls"], q0=0.5).fits
    assert (fits["q"].info["held"], fits["wsls"].info["held"]) == ({"q0": 0.5}, {"threshold": 0})


def test_exceedance_matches_sampling_and_is_protected_under_the_null():
    evidence = np.random.default_rng(0).normal(size=(25, 3)) * 3
    selection = bj.random_effects(evidence)
    draws = np.random.default_rng(1).dirichlet(selection.frequency * 28, 200_000)
    np.testing.assert_allclose(selection.exceedance, np.bincount(draws.argmax(axis=1)) / 200_000, atol=0.005)
    assert selection.omnibus_risk > 0.6
    decisive = np.array([[0, -50]] * 9 + [[-50, 0]] * 3)  # then the evidence for a difference is a beta function
    assert bj.random_effects(decisive).omnibus_risk == pytest.approx(1 / (1 + 2**12 / (13 * 220)), rel=1e-6)


def test_signals_stand_in_the_rows_of_the_users_file():
    frame = bj.simulate(4, 60, task="pairs").data.to_frame().assign(rt=np.arange(240), Value="mine")
    frame = frame.assign(choice=frame["choice"].mask(frame["trial"] == 5)).sample(frac=1, random_state=0)
    fit = bj.fit(bj.read(frame, state="state"), method="map")
    signals = fit.signals()
    assert list(signals["rt"]) == list(frame["rt"])
    assert (signals["Value"] == "mine").all()
    assert signals.query("trial == 5")["prediction_error"].isna().all()
    answered = signals.dropna(subset="choice").sort_values("trial")
    for (subject, _, _), own in answered.groupby(["subject", "state", "choice"]):
        alpha, value = fit.subjects.set_index("subject")["alpha"][subject], 0.0
        for row in own.itertuples():
            assert (row.model_value, row.prediction_error) == pytest.approx((value, row.reward - value))
            value += alpha * row.prediction_error


def test_probabilities_in_signals_give_the_likelihood():
    data = random_data(2, 3, structured=True)
    fit = bj.fit(data, "q+lapse", "map")
    signals = fit.signals()[(data.choice >= 0) & ~data.forced]
    np.testing.assert_allclose(signals[["probability_a", "probability_b", "probability_c"]].sum(axis=1), 1)
    assert np.log(signals["probability"]).sum() == pytest.approx(fit.subjects["log_lik"].sum())
