from pathlib import Path

import pandas as pd
import pytest

import bandit_jax as bj

SMALL = ("--n-subjects", "10,14", "--n-trials", 60, "--method", "eml", "--replications", 4, "--seed", 1, "--quiet")


@pytest.fixture(scope="module")
def expected():
    return bj.recover(n_subjects=[10, 14], n_trials=60, method="eml", replications=4, seed=1).table


def test_options_override_the_file(cli, expected):
    Path("lab").mkdir()
    Path("lab/study.toml").write_text(
        'model = "q"\nn_subjects = [10, 14]\nn_trials = 60\nmethod = "eml"\nreplications = 9\nseed = 1\nout = "out"\n'
    )
    cli.succeeds("recover", "lab/study.toml", "--replications", 4)
    pd.testing.assert_frame_equal(bj.load("lab/out").table, expected, check_dtype=False)


def test_jobs_of_an_array_join_up(cli, expected):
    assert "UNFINISHED" in cli.succeeds("recover", *SMALL, "--out", "out", "--shard", "1/2")
    cli.succeeds("recover", *SMALL, "--out", "out", "--shard", "2/2")
    assert not Path("out/study.json").exists()
    cli.succeeds("recover", *SMALL, "--out", "out", "--report")
    pd.testing.assert_frame_equal(bj.load("out").table, expected, check_dtype=False)
    assert "</html>" in Path("out/report.html").read_text(encoding="utf-8")
    assert "another study" in cli.fails("recover", *SMALL, "--out", "out", "--seed", 2)


def test_power_and_the_size_that_it_needs(cli):
    printed = cli.succeeds(
        "recover", *SMALL, "--effect", "log_beta=0,2", "--needed", "power=0.5", "--out", "o", "--plots"
    )
    assert "Needed for power of 0.5" in printed
    assert pd.read_csv("o/needed_power.csv")["needed"].equals(bj.load("o").needed("power", 0.5)["needed"])
    assert {"power", "needed_power"} <= {path.stem for path in Path("o/plots").iterdir()}


def test_model_recovery(cli):
    cli.succeeds("recover", *SMALL, "--candidate", "random", "--out", "out")
    assert bj.load("out").matrix(n_subjects=14).loc["q", "q"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--n-subjects 1", "n_subjects"),
        ("--compare", "two models"),
        ("--needed r=8", "--needed"),
        ("--needed power=0.8", "--effect"),
        ("--shard 3/2", "shard"),
        ("--shard 1/2 --plots", "without --shard"),
        ("--scheduler smoke://signals", "--scheduler"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(cli, options, message):
    assert message in cli.fails("recover", "--out", "out", *options.split())
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("n_trials = [", "not valid TOML"),
        ("n_trails = 60", "Did you mean 'n_trials'"),
        ("model = 3", "model takes text"),
        ("task = []", "task is an empty list"),
        ("progress = true", "--quiet"),
    ],
)
def test_a_bad_file(cli, text, message):
    Path("study.toml").write_text(text)
    assert message in cli.fails("recover", "study.toml")
