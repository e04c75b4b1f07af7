"""What each option makes of a table."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from bandit_jax.data import read
from bandit_jax.errors import DataError

NAN = np.nan
OFFERED = ["arm_left", "arm_right"]


@pytest.mark.parametrize(
    ("written", "ids"),
    [(["10", "2"], [10, 2]), (["007", "7"], ["007", "7"]), (["NA", "None"], ["NA", "None"]), (["1.0", "1"], None)],
)
def test_ids_keep_their_spelling(write, written, ids):
    data = read(write(f"id,choice,reward / {written[0]},1,1 / {written[1]},2,0"))
    assert data.subjects.tolist() == data.column("ID").tolist() == (ids or written)


def test_a_frames_ids_keep_their_type():
    assert read({"id": ["1", "2"], "choice": [1, 2], "reward": [0, 1]}).subjects.tolist() == ["1", "2"]
    assert read({"id": [1.0, 2.0], "choice": [1, 2], "reward": [0, 1]}).subjects.dtype == np.int64


@pytest.mark.parametrize("missing", [-1, "-1", ["-1.0"], (-1.0, 99), "-1,99"])
def test_a_missed_trial_has_no_reward_whatever_its_cell_holds(write, missing):
    data = read(write("choice,reward / 1,1 / -1,7 / 2.0,2 / NA ,too slow / 1.0,3"), missing=missing)
    assert (data.arms, data.choice.tolist(), data.reward.tolist()) == (("1", "2"), [0, -1, 1, -1, 0], [1, 0, 2, 0, 3])


def test_answered_overrules_a_filled_in_choice(write):
    data = read(write("choice,reward,rt / 1,1,0 / 9,1, / 2,0,3"), answered="RT")
    assert (data.arms, data.choice.tolist()) == (("1", "2"), [0, -1, 1])


def test_a_subject_with_no_answer_is_kept(write):
    assert read(write("id,choice,reward / a,1,1 / b,, / a,2,0")).choice.tolist() == [0, 1, -1]


@pytest.mark.parametrize("arms", ["c,b,a", ["c", "b", "a"]])
def test_arms_give_the_order_and_may_go_unchosen(write, arms):
    data = read(write("choice,reward / a,1 / C,0 / A,1"), arms=arms)
    assert (data.arms, data.choice.tolist()) == (("c", "b", "a"), [2, 0, 2])


def test_numbered_arms_sort_by_size(write):
    assert read(write("choice,reward / 10,1 / 9,0 / 11,0")).arms == ("9", "10", "11")


def test_gains_and_losses_are_added_scaled_and_kept_apart(write):
    data = read(write("choice,gain,loss / 1,50,-250 / 2,100, / ,5,-5"), reward=["gain", "loss"], reward_scale="100")
    assert (data.reward.tolist(), data.loss.tolist()) == ([-2, 1, 0], [-2.5, 0, 0])


def test_losses_without_a_sign_get_a_note(write):
    assert "minus sign" in read(write("choice,gain,loss / 1,5,2 / 2,1,0"), reward=["gain", "loss"]).describe()


def test_a_common_code_that_never_pays_gets_a_note(write):
    assert "--missing 0" in read(write("choice,reward / 0,0 / 1,1 / 2,1")).describe()


def test_no_feedback(write):
    data = read(write("choice,reward / 1,1 / 2, / ,,"), no_feedback=True)
    assert (data.feedback.tolist(), data.reward.tolist()) == ([True, False], [1, 0])


def test_rows_are_sorted_within_blocks(write):
    path = write("id,block,trial,choice,reward / b,10,1,1,3 / a,2,1,1,4 / b,2,2,2,2 / b,2,1,1,1")
    data = read(path, reset="block")
    assert (data.subjects.tolist(), data.reward.tolist()) == (["b", "a"], [1, 2, 3, 4])
    assert data.reset.tolist() == [False, False, True, False]
    assert data.table["reward"].tolist() == [3, 4, 2, 1]
    assert data.column("block").tolist() == [2, 2, 10, 2]
    for none in (False, "none", "None"):
        assert read(path, reset=none).reset is None
    assert read(path, reset=False, trial="none").reward.tolist() == [3, 2, 1, 4]


def test_a_condition_that_comes_back_resets_each_time(write):
    data = read(write("condition,trial,choice,reward / a,1,1,1 / a,3,1,3 / none,2,2,2"), reset="condition")
    assert (data.reward.tolist(), data.reset.tolist()) == ([1, 2, 3], [False, True, True])


def test_named_blocks_keep_each_subjects_own_order(write):
    path = write("id,session,trial,choice,reward / 1,pre,1,1,1 / 1,post,1,2,2 / 2,post,1,1,3 / 2,pre,1,1,4")
    assert read(path, reset=False).reward.tolist() == [1, 2, 3, 4]


def test_blocks_within_sessions(write):
    path = write("session,block,trial,choice,reward / 2,1,1,1,3 / 1,2,1,2,2 / 1,1,1,1,1")
    for options in ({"reset": False}, {"reset": "session", "block": "block"}):
        assert read(path, **options).reward.tolist() == [1, 2, 3]


def test_states(write):
    data = read(write("pair,choice,reward / CD,1,1 / AB,2,0 / CD,1,1"), state="pair")
    assert (data.states, data.state.tolist(), data.state.dtype) == (("AB", "CD"), [1, 0, 1], np.int16)


@pytest.mark.parametrize(
    ("first", "second", "choice_is"),
    [("B", "A", "label"), ("0", "1", "position"), ("1", "2", "position"), ("Left", "ArrowRight", "position")],
)
def test_offered(write, first, second, choice_is):
    path = write(f"arm_left,arm_right,choice,reward,other / B,C,{first},1,5 / C,A,{second},0,6 / A,B,,,7")
    data = read(path, offered=OFFERED, choice_is=choice_is, forgone="other")
    assert (data.arms, data.choice.tolist()) == (("A", "B", "C"), [1, 0, -1])
    assert data.offered.tolist() == [[False, True, True], [True, False, True], [True, True, False]]
    assert_array_equal(data.forgone, [[NAN, NAN, 5], [NAN, NAN, 6], [NAN, NAN, NAN]])


def test_sides_follow_the_columns_names_before_their_order(write):
    path = write("arm_left,arm_right,choice,reward / A,B,left,1 / A,B,left,1")
    assert read(path, offered=OFFERED[::-1], choice_is="position").choice.tolist() == [0, 0]


def test_forgone_by_arm(write):
    path = write("choice,reward,pay_safe,pay_risky / safe,2,2,8 / risky,0,4,0")
    expected = [[4, NAN], [NAN, 2]]
    assert_array_equal(read(path, forgone=["pay_safe", "pay_risky"], reward_scale=2).forgone, expected)
    assert_array_equal(read(path, forgone="pay_risky").forgone, [[8, NAN], [NAN, 0]])


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("TRUE", "FALSE"), ("forced", "free"), ("yes", "")])
def test_forced(write, yes, no):
    assert read(write(f"choice,reward,f / 1,1,{yes} / 2,0,{no}"), forced="f").forced.tolist() == [True, False]


@pytest.mark.parametrize(
    "keep", [["phase=1", "phase=2.0", "ok=true"], {"PHASE": [1, 2], "ok": True}, ["phase!=0", "ok!=false"]]
)
def test_keep(write, keep):
    path = write("phase,ok,choice,reward / 0,True,1,9 / 1,True,1,1 / 1,False,1,9 / 2,True,2,2")
    assert read(path, keep=keep).reward.tolist() == [1, 2]


def test_covariates_are_the_columns_constant_within_subjects(write):
    path = write("id;choice;reward;rt;age;drug / 1;1;1;3;;none / 1;2;1;4;20,5;none  / 2;1;1;5;NA;L-dopa")
    expected = pd.DataFrame({"age": [20.5, NAN], "drug": ["none", "L-dopa"], "file": "trials"})
    pd.testing.assert_frame_equal(read(path).covariates, expected)


def test_participants_match_bids_files(write):
    paths = [write("choice\treward / 1\t1 / 2\t0", f"sub-{n}_task-a_events.tsv") for n in ("01", "02", "10")]
    people = write("participant_id\tage\tgroup / sub-10\t30\tb / sub-01\t21,5\ta / sub-99\tn/a\ta", "participants.tsv")
    data = read(paths, participants=people)
    assert_array_equal(data.covariates["age"], [21.5, NAN, 30])
    assert data.covariates["group"].isna().tolist() == [False, True, False]
    assert "no row for 'sub-02_task-a_events'" in data.describe()


def test_participants_as_a_frame(write):
    path = write("id,choice,reward,age / 007,1,1,20 / 8,2,0,30")
    people = pd.DataFrame({"id": [8, 7], "iq": [90, 110], "age": [30, None]})
    covariates = read(path, participants=people).covariates
    assert (covariates["iq"].tolist(), covariates["age"].tolist()) == ([110, 90], [20, 30])


@pytest.mark.parametrize(
    ("people", "message"),
    [
        ("id,age / 1,20 / 1,21", "line 3.*as an earlier row does"),
        ("name,age / 1,20", "needs a column of IDs"),
        ("id,age / 5,20", "no ID in"),
        ("id,age / 1,44", "'20' in the trials, but '44'"),
    ],
)
def test_participants_that_do_not_fit(write, people, message):
    with pytest.raises(DataError, match=message):
        read(write("id,choice,reward,age / 1,1,1,20 / 2,2,0,30"), participants=write(people, "people.csv"))


def test_an_accent_is_the_same_however_it_is_composed(write):
    assert read(write("choice,reward / th\u00e9,1 / the\u0301,0 / eau,1")).choice.tolist() == [1, 1, 0]
