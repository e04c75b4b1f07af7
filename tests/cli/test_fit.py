"""`fit`, and the commands that take what it saves: `compare` and `report`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bandit_jax as bj

FAST = ("--method", "eml", "--quiet")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_real_subjects_match_the_reference(cli, shared):
    file = shared / "bahrami2020" / "DataAllSubjectsRewards.csv"
    outcome = cli.in_subprocess("fit", file, "--subject", "user", "--method", "eml", "--out", "out")
    assert outcome.code == 0
    assert "Subjects:   965" in outcome.out
    assert "Fitting q by eml" in outcome.err
    reference = json.loads((shared / "reference.json").read_text())["bahrami2020"]["eml"]
    population = pd.read_csv("out/population.csv", index_col="parameter")
    for name, tolerance in [("log_beta", 0.005), ("logit_alpha", 0.035)]:
        assert population.loc[name, ["mean", "sd"]].to_dict() == pytest.approx(reference[name], abs=tolerance)


def test_without_out_it_only_prints_what_python_finds(cli, trials):
    outcome = cli("fit", trials, "--quiet")
    assert outcome == (0, bj.fit(trials).summary() + "\n", "")
    assert list(Path().iterdir()) == [Path("trials.csv")]


def test_options_reach_the_fit(cli, trials):
    options = "--method map --prior-mean 1,-1 --prior-sd logit_alpha=2 --q0 0.5 --seed 4 --keep group=a --out out"
    cli.succeeds("fit", trials, *options.split())
    given = {"prior_mean": [1, -1], "prior_sd": {"logit_alpha": 2}, "q0": 0.5, "seed": 4}
    expected = bj.fit(bj.read(trials, keep="group=a"), method="map", **given)
    pd.testing.assert_frame_equal(bj.load("out").subjects, expected.subjects, check_dtype=False)


def test_constraints_reach_the_fit(cli, trials):
    options = "--method map --fixed alpha=0.3 --bounds beta=0,4 --priors beta=gamma(2,1) --out out"
    cli.succeeds("fit", trials, *options.split())
    fit = bj.load("out")
    assert fit.info["held"]["alpha"] == 0.3
    assert fit.subjects["beta"].max() <= 4
    assert "gamma" in fit.settings["priors"]["beta"]


def test_an_earlier_fit_as_the_prior(cli, trials):
    assert "group[T.b]" in cli.succeeds("fit", trials, *FAST, "--covariates", "~ group", "--out", "first")
    cli.succeeds("fit", trials, *FAST, "--prior", "first", "--out", "second")
    assert "12 earlier subjects" in bj.load("second").settings["prior"]
    assert "is an input" in cli.fails("fit", trials, "--prior", "first", "--out", "first", "--overwrite")


def test_every_addition(cli, trials, simulation):
    simulation.truth[::-1].to_csv("truth.csv", index=False)
    extras = "--signals --surrogate --task gaussian --truth truth.csv --plots --report --out out"
    printed = cli.succeeds("fit", trials, *FAST, *extras.split())
    assert "Recovery" in printed
    assert "Predictive check of q, by simulation" in printed
    assert np.allclose(pd.read_csv("out/recovery.csv")["r"], bj.load("out").recovery(simulation.truth)["r"])
    assert {"group", "prediction_error"} <= set(pd.read_csv("out/signals.csv"))
    assert bj.read("out/surrogate.csv").n_subjects == 12
    assert {"recovery", "check", "subjects"} <= {path.stem for path in Path("out/plots").glob("*.png")}
    assert "</html>" in Path("out/report.html").read_text(encoding="utf-8")


def test_surrogates_keep_the_arms_on_offer(cli):
    rng = np.random.default_rng(0)
    left = rng.integers(3, size=240)
    table = pd.DataFrame({"subject": np.repeat(range(4), 60), "left": left + 1, "right": (left + 1) % 3 + 1})
    table.assign(choice=np.where(rng.random(240) < 0.5, table["left"], table["right"]), reward=1).to_csv("t.csv")
    options = "--offered left --offered right --method map --surrogate --task gaussian([1,0,-1]) --out out"
    line = cli.succeeds("fit", "t.csv", *options.split()).splitlines()[-1]
    assert "only some on offer" in cli.succeeds("check", *line.split()[2:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--choice deck", "deck"),
        ("--model qq", "Did you mean 'q'"),
        ("--model absent.py", "There is no file absent.py"),
        ("--restarts 0", "restarts"),
        ("--bounds beta=5", "--bounds takes two numbers"),
        ("--tied alpha", "--tied takes NAME=VALUE"),
        ("--task restless", "has 4 arms"),
        ("--task gausian", "Did you mean 'gaussian'"),
        ("--payoffs reward", "a column for each"),
        ("--surrogate", "--task or --payoffs"),
        ("--truth trials.csv", "no column for any of"),
    ],
)
def test_mistakes_are_found_before_the_fit(cli, trials, options, message):
    assert message in cli.fails("fit", trials, "--out", "out", *options.split())
    assert not Path("out").exists()


def test_files_need_a_folder(cli, trials):
    assert "--report writes files, so it needs --out" in cli.fails("fit", trials, "--report")
    assert "not a folder" in cli.fails("fit", trials, "--out", "trials.csv/out")


def test_earlier_results_stay_as_they_were(cli, trials, monkeypatch):
    cli.succeeds("fit", trials, *FAST, "--out", "out")
    before = contents("out")
    assert "--overwrite" in cli.fails("fit", trials, "--out", "out")
    Path("bad.csv").write_text("subject,choice,reward\n1,1,1\n1,2,plenty\n")
    outcome = cli.in_subprocess("fit", "bad.csv", "--out", "out", "--overwrite")
    assert (outcome.code, outcome.out, len(outcome.err.splitlines())) == (1, "", 1)
    assert "plenty" in outcome.err

    def full_disk(self):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(bj.Fit, "signals", full_disk)
    assert "No space left" in cli.fails("fit", trials, "--quiet", "--signals", "--out", "out", "--overwrite")
    assert contents("out") == before


def test_other_files_are_never_replaced(cli, trials):
    Path("subjects.csv").write_text("mine")
    assert "won't be replaced" in cli.fails("fit", trials, "--out", ".", "--overwrite")
    assert Path("subjects.csv").read_text() == "mine"


def test_a_fit_that_has_not_converged_says_so(cli, trials):
    outcome = cli("fit", trials, *FAST, "--max-iterations", "1")
    assert outcome.code == 0
    assert outcome.err.startswith("Warning: The fit of 'q' has not converged.")
    assert len(outcome.err.splitlines()) == 1


def test_comparing_models_equals_comparing_their_saved_fits(cli, trials):
    assert "The best is q." in cli.succeeds(
        "compare", trials, *FAST, "--models", "random,q", "--out", "both", "--plots"
    )
    for model in ("random", "q"):
        cli.succeeds("fit", trials, *FAST, "--model", model, "--out", model)
    cli.succeeds("compare", "random", "q", "--out", "saved")
    pd.testing.assert_frame_equal(bj.load("both").table, bj.load("saved").table)
    assert Path("both/plots/comparison.png").exists()
    assert "Leave out --method" in cli.fails("compare", "random", "q", "--method", "map")
    assert "two saved fits" in cli.fails("compare", "q")
    assert "two models" in cli.fails("compare", trials, "--model", "q")


def test_a_later_report_goes_with_its_fit(cli, trials):
    cli.succeeds("fit", trials, *FAST, "--out", "out")
    cli.succeeds("report", "out")
    assert "</html>" in Path("out/report.html").read_text(encoding="utf-8")
    assert "--overwrite" in cli.fails("report", "out")
    cli.succeeds("fit", trials, *FAST, "--out", "out", "--overwrite")
    assert not Path("out/report.html").exists()
    assert "no saved result" in cli.fails("report", ".")
