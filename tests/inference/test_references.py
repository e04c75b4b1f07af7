"""Public data sets, against an independent implementation and the figures that others published."""

import json

import numpy as np
import pandas as pd
import pytest
from real_data import WITH_REFERENCE, read

import bandit_jax as bj

PARAMETERS = ["log_beta", "logit_alpha"]


@pytest.mark.parametrize("name", WITH_REFERENCE)
def test_map_reaches_the_best_known_mode(shared, name):
    ours, theirs = bj.fit(read(shared, name), method="map").subjects, pd.read_csv(shared / name / "reference.csv")
    theirs = theirs.rename(columns=lambda column: column.removeprefix("map_"))
    gaps = [own["log_lik"] - (own[PARAMETERS] ** 2).sum(axis=1) / 50 for own in (ours, theirs)]
    assert (gaps[0] - gaps[1]).min() > -1e-3
    assert list(ours["subject"]) == list(theirs["subject"])
    assert list(ours["n_trials"]) == list(theirs["n_trials"])


@pytest.mark.parametrize("name", WITH_REFERENCE)
@pytest.mark.parametrize(("method", "usual", "hardest"), [("eml", 0.005, 0.035), ("emq", 0.02, 0.05)])
def test_populations_match_the_reference(shared, name, method, usual, hardest):
    reference = json.loads((shared / "reference.json").read_text())[name]
    fit = bj.fit(read(shared, name), method=method)
    assert fit.converged
    for row in fit.population.itertuples():
        tolerance = hardest if (name, row.parameter) == ("bahrami2020", "logit_alpha") else usual
        assert {"mean": row.mean, "sd": row.sd} == pytest.approx(reference[method][row.parameter], abs=tolerance)
    if method == "emq":
        assert fit.log_evidence == pytest.approx(reference["emq_log_evidence"], abs=0.005 * reference["subjects"])
        theirs = pd.read_csv(shared / name / "reference.csv")
        for parameter in PARAMETERS:
            assert (
                (fit.subjects[parameter] - theirs[f"emq_{parameter}"]) / theirs[f"emq_{parameter}_se"]
            ).abs().mean() < 0.02


def test_mle_beats_the_published_fits_and_names_the_endless(shared):
    subjects = bj.fit(read(shared, "bavard2018"), method="mle").subjects
    assert -subjects["log_lik"].sum() <= 1696.56
    runaway = pd.read_csv(shared / "bavard2018" / "published.csv")["beta"] > 500
    assert subjects["status"][runaway].str.startswith("no finite optimum").all()
    assert (subjects["status"] == "ok").any()


def test_cbm_estimates_evidences_and_frequencies(shared):
    published, evidences = pd.read_csv(shared / "cbm" / "published.csv"), []
    for model, prefix, total in ("q", "q", -1611.274), ("q+dual", "dual", -1614.634):
        fit = bj.fit(read(shared, "cbm"), model, "map", prior_sd=2.5)
        for _, name, _ in fit.parameters:
            np.testing.assert_allclose(fit.subjects[name], published[f"{prefix}_{name}"], atol=0.01)
        assert fit.log_evidence == pytest.approx(total, abs=0.05)
        evidences.append(fit.subjects["log_evidence"])
    np.testing.assert_allclose(bj.random_effects(np.transpose(evidences)).frequency, [0.668, 0.332], atol=0.005)


def test_cpm_objective_under_priors_on_the_natural_scale(shared):
    from scipy.stats import truncnorm

    priors = {"alpha": bj.priors.truncated_normal(0.5, 0.25, 0, 1), "beta": "truncated_normal(10, 5, 0, 20)"}
    subjects = bj.fit(read(shared, "cpm"), method="map", priors=priors).subjects
    log_prior = truncnorm.logpdf(subjects["alpha"], -2, 2, 0.5, 0.25) + truncnorm.logpdf(subjects["beta"], -2, 2, 10, 5)
    assert -(subjects["log_lik"] + log_prior).sum() == pytest.approx(4764.83, abs=0.02)


def test_groups_come_from_the_names_of_files(shared):
    fit = bj.fit(read(shared, "ahn2014"), "orl", covariates="~ file")
    assert fit.converged
    assert len(fit.effects) == 5 * 3
    assert set(fit.groups["group"]) == {"IGTdata_amphetamine", "IGTdata_healthy_control", "IGTdata_heroin"}


def test_visits_within_subjects(shared):
    fit = bj.fit(read(shared, "turi2017"), within="condition", vary="alpha")
    assert fit.converged
    assert fit.effects["term"].str.startswith("condition[T.").sum() == 2
    assert len(fit.correlations) == 3


@pytest.mark.parametrize(
    ("name", "model"), [("hbayesdm", "q+lapse"), ("bandit4arm2", "kalman"), ("prl", "q+dual"), ("pst", "pearce_hall")]
)
def test_flat_directions_and_kinks_converge(shared, name, model):
    fit = bj.fit(read(shared, name), model)
    assert fit.converged
    assert np.isfinite(fit.subjects.select_dtypes("number")).all().all()


def test_parameters_that_no_trial_touches_are_reported_as_unknown(shared):
    fit = bj.fit(read(shared, "bahrami2020"), "gain_loss")  # nobody ever loses
    assert fit.converged
    assert (fit.population.set_index("natural").loc[["alpha_loss", "loss_weight"], "mean_se"] > 2).all()
    assert "'alpha_loss'" in fit.warnings[0]
