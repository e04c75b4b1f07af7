from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bandit_jax as bj
from bandit_jax.cli import options

SMALL = ("--subjects", 12, "--trials", 60, "--seed", 3, "--quiet")


@pytest.mark.parametrize("task", ["gaussian", "pairs(blocks=2, forgone=True)", "iowa"])
def test_the_printed_options_read_the_trials_back(cli, monkeypatch, task):
    line = cli.succeeds("simulate", *SMALL, "--task", task, "--all-arms", "--out", "out").splitlines()[-1].split()
    read, found = options.Reading.read, []
    monkeypatch.setattr(options.Reading, "read", lambda *arguments: found.append(read(*arguments)) or found[0])
    cli.succeeds("check", *line[2 : line.index("--truth")])
    expected = bj.simulate(12, 60, 3, task=task).data
    pd.testing.assert_frame_equal(found[0].to_frame(), expected.to_frame())
    assert (found[0].forgone is None) == (expected.forgone is None)
    assert np.allclose(pd.read_csv("out/trials.csv").filter(like="probability_").sum(axis=1), 1)


def test_populations_and_figures(cli):
    population = ("--population", "log_beta=3,0.1", "--population", "alpha=0.25")
    cli.succeeds("simulate", *SMALL, *population, "--plots", "--plot-subject", 2, "--out", "out")
    truth = pd.read_csv("out/truth.csv")
    assert np.allclose(truth["alpha"], 0.25)
    assert truth["log_beta"].mean() == pytest.approx(3, abs=0.15)
    assert Path("out/behaviour.png").read_bytes().startswith(b"\x89PNG")


def test_a_saved_fit_as_the_population(cli, trials):
    cli.succeeds("fit", trials, "--method", "eml", "--out", "fit")
    cli.succeeds("simulate", *SMALL, "--population", "fit", "--out", "out")
    expected = bj.simulate(12, 60, 3, population=bj.load("fit")).truth
    pd.testing.assert_frame_equal(pd.read_csv("out/truth.csv"), expected)


def test_a_table_of_payoffs(cli):
    payoffs = pd.DataFrame({"left": np.arange(60) / 60, "right": -np.arange(60) / 60})
    payoffs.to_csv("pay.csv", index=False)
    cli.succeeds("simulate", *SMALL, "--task", "pay.csv", "--out", "out")
    played = pd.read_csv("out/trials.csv")
    assert np.allclose(played["reward"], payoffs.to_numpy()[played["trial"] - 1, played["choice"] - 1])


def test_a_csv_file_as_out(cli, trials):
    cli.succeeds("simulate", *SMALL, "--out", "sim.csv")
    assert (len(pd.read_csv("sim.csv")), len(pd.read_csv("sim_truth.csv"))) == (720, 12)
    assert "--overwrite" in cli.fails("simulate", *SMALL, "--out", "sim.csv")
    cli.succeeds("simulate", *SMALL, "--subjects", 2, "--out", "sim.csv", "--overwrite")
    assert len(pd.read_csv("sim_truth.csv")) == 2
    assert "won't be replaced" in cli.fails("simulate", *SMALL, "--out", trials, "--overwrite")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--subjects 0", "--n-subjects"),
        ("--population gamma=1,1", "gamma"),
        ("--population absent", "saved fit's folder"),
        ("--population alpha=0.1 --population alpha=0.2", "twice"),
    ],
)
def test_mistakes(cli, options, message):
    assert message in cli.fails("simulate", "--out", "out", *options.split())
    assert not Path("out").exists()
