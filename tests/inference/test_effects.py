import numpy as np
import pandas as pd
import pytest
from samples import two_groups
from scipy import special, stats

import bandit_jax as bj
from benchmarks.calibration import two_visits


@pytest.fixture(scope="module")
def frame():
    return two_groups(1, effect=1.5, n_subjects=80)


def test_a_group_difference_is_found_on_both_scales(frame):
    fit = bj.fit(frame, covariates="~ group + age")
    effects = fit.effects.set_index(["parameter", "term"])
    row = effects.loc["logit_alpha", "group[T.patient]"]
    assert row["lo"] < 1.5 < row["hi"]
    assert row["p"] == pytest.approx(2 * stats.t.sf(row["estimate"] / row["se"], 77))
    assert row["p"] < 1e-3 < effects.loc["log_beta", "age"]["p"]
    alpha = effects.loc["logit_alpha"]["estimate"]
    control = alpha["Intercept"] + alpha["age"] * frame["age"].mean()
    medians = special.expit([control, control + row["estimate"]])
    groups = fit.groups.query("parameter == 'alpha'")
    np.testing.assert_allclose(groups["estimate"], [*medians, medians[1] - medians[0]], rtol=1e-6)
    assert ((groups["lo"] < groups["estimate"]) & (groups["estimate"] < groups["hi"])).all()


def test_with_sharp_likelihoods_effects_are_those_of_a_t_test():
    rng, group = np.random.default_rng(0), np.arange(12) % 2
    sim = bj.simulate(n_trials=5000, model="random", parameters={"bias_2": rng.normal(0.5 * group, 1)})
    fit = bj.fit(sim.data.to_frame().assign(g=np.repeat(group, 5000)), "random", covariates="~ C(g)")
    x = fit.subjects["bias_2"]
    assert fit.effects["p"][1] == pytest.approx(stats.ttest_ind(x[group == 0], x[group == 1]).pvalue, rel=0.02)


def test_the_units_of_a_covariate_do_not_matter(frame):
    years, seconds = (
        bj.fit(frame.assign(age=frame["age"] * k + shift), covariates="age").effects
        for k, shift in [(1, 0), (3e7, 1e9)]
    )
    np.testing.assert_allclose(seconds["p"][1::2], years["p"][1::2], rtol=1e-3)


@pytest.mark.parametrize("formula", ["~ scale(age)", "~ center(AGE)", "~ I(age - 40)", "~ poly(age, 1)"])
def test_transforms_in_formulas(frame, formula):
    plain = bj.fit(frame, covariates="~ age").effects
    np.testing.assert_allclose(bj.fit(frame, covariates=formula).effects["p"][1::2], plain["p"][1::2], rtol=1e-3)


def test_covariates_can_come_from_a_table_of_participants(frame):
    people = frame[["subject", "group"]].drop_duplicates().rename(columns={"subject": "participant_id"})[::-1]
    joined = bj.fit(bj.read(frame.drop(columns="group"), participants=people), covariates="~ group")
    pd.testing.assert_frame_equal(joined.effects, bj.fit(frame, covariates="~ group").effects)


def test_a_full_covariance_recovers_the_correlation():
    x = np.random.default_rng(0).multivariate_normal([0, -0.5], [[0.5, 0.35], [0.35, 0.7]], 600)
    data = bj.simulate(n_trials=200, parameters={"log_beta": x[:, 0], "logit_alpha": x[:, 1]}).data
    row = bj.fit(data, covariance="full").correlations.iloc[0]
    assert row["lo"] < np.corrcoef(x.T)[0, 1] < row["hi"] < row["lo"] + 0.25


def test_a_within_subject_effect_and_its_reliability():
    fit = bj.fit(two_visits(0, n_subjects=150, n_trials=100, effect=0.8, reliability=0.7), within="visit")
    effects = fit.effects.query("term == 'visit[T.2]'").set_index("parameter")
    assert effects["lo"]["logit_alpha"] < 0.8 < effects["hi"]["logit_alpha"]
    assert effects["lo"]["log_beta"] < 0 < effects["hi"]["log_beta"]
    assert ((fit.correlations["lo"] < 0.7) & (fit.correlations["hi"] > 0.7)).all()
    signals = fit.signals()
    np.testing.assert_allclose(
        np.log(signals["probability"]).groupby(signals["subject"]).sum(), fit.subjects["log_lik"]
    )


def test_false_positives_and_coverage_in_a_small_study():
    study = bj.recover(
        n_subjects=36, n_trials=60, replications=200, effect={"logit_alpha": [0, 0.8]}, group_share=15 / 36
    )
    assert 0.03 <= study.power.query("truth == 0")["power"].mean() <= 0.07
    true = study.power.query("truth > 0").iloc[0]
    assert abs(true["bias"]) < 3 * true["bias_mcse"]
    assert true["coverage"] > 0.91
    assert study.table["coverage"].between(0.93, 0.97).all()


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("~ height", "no covariate 'height'"),
        ("~ trial", "not constant within"),
        ("~ gappy", "missing for 1 of 80 subjects: '3'"),
        ("~ age + months", "'months' is collinear with 'age'"),
        ("~ site", "same for every subject"),
        ("~ np.log(age - 100)", "not a finite number"),
        ("alpha ~ group", "left of '~'"),
        ("~ group +", "Can't use"),
    ],
)
def test_bad_covariates_are_named(frame, formula, message):
    frame = frame.assign(gappy=frame["age"].where(frame["subject"] != 3), months=12 * frame["age"], site="here")
    with pytest.raises(bj.BanditError, match=message):
        bj.fit(frame, covariates=formula)


def test_within_needs_a_column_that_varies_within_subjects(frame):
    with pytest.raises(bj.BanditError, match="covariates='~ group'"):
        bj.fit(frame, within="group")
