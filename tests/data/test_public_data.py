"""The public data sets read with the options that their notes give, and with no question."""

import numpy as np
import pandas as pd
import pytest

from bandit_jax.data import read
from bandit_jax.errors import QuestionError

GAIN_AND_LOSS = {"reward": ["gain", "loss"]}
TURI = {"choice": "ACC", "missing": ["-1"], "state": "pair", "reset": "condition"}
CPM = {"offered": ["arm_left", "arm_right"], "choice_is": "position"}
# path, options, subjects, arms, answered trials
DATA_SETS = [
    ("twochoicerl/trials.csv", {}, 100, 2, 20_000),
    ("gershman2018/data2.csv", {"reset": "block"}, 44, 2, 8_800),
    ("bahrami2020/DataAllSubjectsRewards.csv", {"subject": "user"}, 965, 4, 144_750 - 4_934),
    ("turi2017/placebo_tdcs_learn.csv", TURI, 29, 2, None),
    ("hbayesdm/bandit2arm_exampleData.txt", {}, 20, 2, 2_000),
    ("hbayesdm/bandit4arm2_exampleData.txt", {}, 10, 4, 3_000),
    ("hbayesdm/bandit4arm_exampleData.txt", GAIN_AND_LOSS, 10, 4, 2_000),
    ("hbayesdm/prl_exampleData.txt", {}, 20, 2, 2_000),
    ("hbayesdm/prl_multipleB_exampleData.txt", {"reset": "block"}, 3, 2, 1_800),
    ("hbayesdm/pst_exampleData.txt", {"state": "type"}, 5, 2, 1_020),
    ("ahn2014/*.txt", {"choice": "deck", "reward_scale": 100, **GAIN_AND_LOSS}, 129, 4, 12_883),
    ("ds000222", {"choice": "condchosen", "answered": "chose_old"}, 11, 2, 1_358),
    ("bavard2018/trials.csv", {"state": "pair"}, 20, 2, 3_200),
    ("cbm/trials.csv", {}, 40, 2, 4_000),
    ("cpm/bandit_small.csv", CPM, 200, 4, 14_399),
]


@pytest.mark.parametrize(("path", "options", "n_subjects", "n_arms", "n_answered"), DATA_SETS)
def test_reads_with_no_question(shared, path, options, n_subjects, n_arms, n_answered):
    data = read(shared / path, **options)
    assert (data.n_subjects, data.n_arms) == (n_subjects, n_arms)
    if n_answered is not None:
        assert np.count_nonzero(data.choice >= 0) == n_answered
    assert not data.reward[data.choice < 0].any()
    assert not data.reading["notes"]


@pytest.mark.parametrize(("path", "options"), [each[:2] for each in DATA_SETS[:5]])
def test_subjects_and_their_answered_trials_match_the_reference(shared, path, options):
    reference = pd.read_csv((shared / path).with_name("reference.csv"))
    quality = read(shared / path, **options).quality()
    assert quality["subject"].tolist() == reference["subject"].tolist()
    assert quality["n_trials"].tolist() == reference["n_trials"].tolist()


@pytest.mark.parametrize(
    ("path", "options", "remedy"),
    [
        ("bahrami2020/DataAllSubjectsRewards.csv", {}, "--subject user"),
        ("gershman2018/data2.csv", {}, "--reset block"),
        ("hbayesdm/pst_exampleData.txt", {}, "--state type"),
        ("bavard2018/trials.csv", {}, "--state pair"),
        ("turi2017/placebo_tdcs_learn.csv", TURI | {"missing": None}, "--missing=-1"),
        ("turi2017/placebo_tdcs_learn.csv", TURI | {"reset": None}, "--reset condition"),
        ("turi2017/placebo_tdcs_learn.csv", TURI | {"state": None}, "--state pair"),
    ],
)
def test_asks_for_an_option_that_is_left_out(shared, path, options, remedy):
    with pytest.raises(QuestionError, match=remedy):
        read(shared / path, **options)


def test_the_group_in_a_files_name_is_a_covariate(shared):
    data = read(shared / "ahn2014", choice="deck", **GAIN_AND_LOSS)
    assert data.covariates["file"].value_counts()["IGTdata_healthy_control"] == 48


def test_positions_pick_the_arm_whose_payoff_was_shown(shared):
    data = read(shared / "cpm/bandit_small.csv", forgone=["reward_left", "reward_right"], **CPM)
    right = data.column("response") == 1
    assert np.array_equal(data.choice + 1, np.where(right, data.column("arm_right"), data.column("arm_left")))
    unchosen = np.where(right, data.column("reward_left"), data.column("reward_right"))
    assert np.array_equal(np.nansum(data.forgone, axis=1), unchosen)
