"""Tables that could be read in two ways get a question, which its option settles."""

import numpy as np
import pandas as pd
import pytest

from bandit_jax.data import read
from bandit_jax.errors import QuestionError

ROWS = np.arange(200)
POSITIONS = {"offered": ["a", "b"], "choice_is": "position"}


def table(**columns):
    usual = {"subject": ROWS // 100, "choice": 1 + ROWS % 2, "reward": ROWS % 3}
    return pd.DataFrame({name: values for name, values in (usual | columns).items() if values is not None})


def with_rare(code, usual=(1, 2)):
    return [code, *[usual[row % len(usual)] for row in ROWS[1:]]]


@pytest.mark.parametrize(
    ("frame", "message", "answers"),
    [
        (table(choice=with_rare(0)), r"'0'.*0\.5%.*--missing 0", [{"missing": 0}, {"arms": [0, 1, 2]}]),
        (table(choice=with_rare(-1, (0, 1))), "--missing=-1", [{"missing": "-1"}]),
        (table(choice=with_rare(99)), "--missing 99.*--arms 99", [{"missing": 99}, {"arms": "1,2,99"}]),
        (table(choice=with_rare("space", ("f", "j"))), "--missing space", [{"missing": "space"}]),
        (table(choice=["l", "r", "timeout", "l"] * 50), "--missing timeout", [{"missing": "Timeout"}]),
        (table(choice=["left", "right", "left.", "left"] * 50), r"'left\.'", [{"missing": "left."}]),
        (table(choice=[1, 2, 4, 1] * 50), "gap.*--arms", [{"arms": [1, 2, 3, 4]}, {"missing": 4}]),
        (table(choice=1), "only ever holds '1'.*--arms", [{"arms": [1, 2]}]),
        (table(subject=None, code=ROWS // 10), "--subject code", [{"subject": "code"}, {"subject": "none"}]),
        (table(subject=None, user=ROWS % 7), "--subject user", [{"subject": "user"}, {"subject": False}]),
        *[
            (table(**{name: ROWS // 50}), f"--reset {name}.*--reset none", [{"reset": name}, {"reset": False}])
            for name in ("block", "Session", "run", "visit", "condition")
        ],
        (table(condition=ROWS % 3), "--state condition", [{"state": "condition"}]),
        *[
            (table(**{name: ROWS % 3}), f"--state {name}.*--state none", [{"state": name}, {"state": "none"}])
            for name in ("pair", "state", "Stimulus", "context", "type", "stim_pair")
        ],
        (table(reward=with_rare(None)), "row 1.*--no-feedback", [{"no_feedback": True}]),
        (table(response=ROWS % 2), "'choice', 'response'.*--choice", [{"choice": "response"}]),
        (table(outcome=1), "'reward', 'outcome'.*--reward", [{"reward": "outcome"}]),
        (table(ID=ROWS), "'subject', 'ID'.*--subject", [{"subject": "subject"}]),
    ],
)
def test_a_question_and_its_answers(frame, message, answers):
    with pytest.raises(QuestionError, match=message):
        read(frame)
    for answer in answers:
        assert len(read(frame, **answer).choice) == len(frame)


@pytest.mark.parametrize(
    "frame",
    [
        table(choice=with_rare(3)),
        table(choice=with_rare("A", "BCD")),
        table(choice=[-1, 1] * 100),
        table(choice=[37, 39] * 100),
        table(condition=ROWS // 100, type=ROWS // 100, session=1),
        table(stimulus=[f"face{row}.png" for row in ROWS]),
        table(subject=None, age=30, correct=ROWS // 3 % 2),
        table(response=None, outcome=np.nan),
        table(gain=1, loss=0, value=0.5, probability=ROWS // 25),
    ],
)
def test_no_question(frame):
    assert np.count_nonzero(read(frame).choice >= 0) == len(frame)


def test_a_new_pair_in_each_block_needs_no_state():
    assert read(table(block=ROWS // 50, pair=ROWS // 50), reset="block").state is None


def test_a_second_doubtful_code_is_noted_once_missing_is_given():
    assert "Choice '99'" in read(table(choice=with_rare(99)), missing=-1).describe()


@pytest.mark.parametrize(
    ("choice", "message"),
    [(1, "from 0 or from 1"), (ROWS % 3, "--missing"), (["f", "j"] * 100, "left and right")],
)
def test_unclear_positions(choice, message):
    with pytest.raises(QuestionError, match=message):
        read(table(choice=choice, a="x", b="y"), **POSITIONS)


def test_forgone_columns_of_named_arms_need_their_order():
    frame = table(choice=["safe", "risky"] * 100, a=1, b=2)
    with pytest.raises(QuestionError, match="--arms"):
        read(frame, forgone=["a", "b"])
    assert read(frame, forgone=["a", "b"], arms=["safe", "risky"]).forgone[0, 1] == 2


def test_several_people_in_each_of_several_files(write):
    paths = [write(f"worker_id,choice,reward / {name}1,1,1 / {name}2,2,0", f"{name}.csv") for name in "ab"]
    with pytest.raises(QuestionError, match="--subject worker_id"):
        read(paths)


def test_one_id_in_two_files_without_trial_numbers(write):
    paths = [write("id,choice,reward / 1,1,1 / 1,2,0", f"day{day}.csv") for day in (1, 2)]
    with pytest.raises(QuestionError, match="--reset file"):
        read(paths)
    assert read(paths, reset="file").reset.tolist() == [False, False, True, False]
