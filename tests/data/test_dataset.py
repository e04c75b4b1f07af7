"""The methods of `Data`."""

import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from bandit_jax.data import Data, read
from bandit_jax.errors import DataError

TEXT = (
    "id,block,trial,pair,choice,gain,loss,Age / <b>,2,1,x,l,4,0,30 / s2,1,1,y,r,2,-6,40 / "
    "<b>,1,2,y,,,,30 / <b>,1,1,x,r,2,-2,30"
)


@pytest.fixture
def data(write):
    return read(write(TEXT), reward=["gain", "loss"], reset="block", state="pair", reward_scale=2)


def built(choice, reward):
    offsets = np.arange(len(choice) + 1) * choice.shape[1]
    return Data(np.arange(len(choice)), offsets, ("1", "2"), choice.astype(np.int8).ravel(), reward.ravel())


def test_describe(data):
    text = data.describe()
    for part in ("reward = gain + loss", "2, with 1 to 3 trials", "'r' (67%)", "1 trial (25.0%)", "-2 to 2, after"):
        assert part in text
    assert json.loads(json.dumps(data.reading)) == data.reading
    assert repr(data) == "<Data: 2 subjects, 4 trials, 2 arms>"


def test_labels_stay_text(data):
    odd = replace(data, arms=("<script>", "\x1b[2J"))
    assert "&lt;script&gt;" in odd._repr_html_()
    assert "\x1b" not in odd.describe()


def test_describe_needs_no_file_and_little_memory():
    data = built(np.ones((100, 100_000), dtype=np.int8), np.ones((100, 100_000)))
    tracemalloc.start()
    text = data.describe()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert "10,000,000 in all" in text
    assert peak < 5e6


def test_arrays_are_read_only(data):
    with pytest.raises(ValueError, match="read-only"):
        data.reward[0] = 1


def test_column(data):
    assert data.column("age").tolist() == [30, 30, 30, 40]
    assert data.column("PAIR").tolist() == ["x", "y", "x", "y"]
    with pytest.raises(DataError, match=r"no column 'rt'.*'Age'"):
        data.column("rt")


def test_to_frame_reads_back(data):
    frame = data.to_frame()
    assert list(frame) == ["subject", "trial", "block", "state", "choice", "reward", "gain", "loss"]
    assert frame["block"].tolist() == [1, 1, 2, 1]
    assert read(frame, reward=["gain", "loss"], reset="block", state="state").fingerprint() == data.fingerprint()


def test_select(data):
    swapped = data.select([1, 0])
    assert (swapped.subjects.tolist(), swapped.offsets.tolist()) == (["s2", "<b>"], [0, 1, 4])
    assert swapped.covariates["Age"].tolist() == [40, 30]
    assert swapped.column("trial").tolist() == [1, 1, 2, 1]
    assert swapped.select([1, 0]).fingerprint() == data.fingerprint() != swapped.fingerprint()
    assert data.select(data.covariates["Age"] > 35).reward.tolist() == [-2]
    for positions in ([], [2], ["s2"]):
        with pytest.raises(DataError, match="from 0 to 1"):
            data.select(positions)


def test_fingerprint_sees_every_trial_array(data):
    changed = [replace(data, **{name: getattr(data, name)[::-1]}) for name in ("choice", "reward", "reset", "state")]
    assert len({each.fingerprint() for each in [data, *changed]}) == 5


def test_quality_flags():
    rng = np.random.default_rng(3)
    reward = rng.integers(2, size=(4, 200)).astype(float)
    win_stay = np.cumsum(np.r_[0, 1 - reward[0, :-1]]) % 2
    choice = np.stack([win_stay, np.zeros(200), np.r_[win_stay[:100], [-1] * 100], np.full(200, -1)])
    reward[2] = reward[0]
    quality = built(choice, reward).quality()
    assert quality["flags"].tolist() == ["", "one arm only", "many missed trials", "many missed trials"]
    assert quality["n_trials"].tolist() == [200, 200, 100, 0]


def test_random_players_are_flagged_95_times_in_100():
    rng = np.random.default_rng(4)
    quality = built(rng.integers(2, size=(2_000, 100)), rng.normal(size=(2_000, 100))).quality()
    assert quality["chance_level"].mean() == pytest.approx(0.95, abs=0.015)
