import os
import subprocess
import sys
from typing import NamedTuple

import pytest

import bandit_jax as bj
from bandit_jax.cli import main

OWN_MODEL = """\
import jax.numpy as jnp

import bandit_jax as bj


def update(p, state, trial):
    q = state["q"]
    return {"q": q.at[trial.choice].add(p.alpha * (trial.reward - q[trial.choice]))}


mine = bj.Model(
    "mine",
    [bj.positive("beta", typical=2.718, reward_power=-1), bj.rate("alpha")],
    start=lambda p, n_arms: {"q": jnp.zeros(n_arms)},
    logits=lambda p, state, offered: p.beta * state["q"],
    update=update,
)
"""


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


class Command:
    """Runs `bandit-jax` in this process, or in one of its own."""

    def __init__(self, capsys):
        self.capsys = capsys

    def __call__(self, *arguments):
        return Outcome(main([str(argument) for argument in arguments]), *self.capsys.readouterr())

    def succeeds(self, *arguments):
        outcome = self(*arguments)
        assert outcome.code == 0, outcome.err
        return outcome.out

    def fails(self, *arguments):
        """The message of a run that is refused before it starts any work."""
        outcome = self(*arguments)
        assert outcome.code != 0
        assert outcome.out == ""
        assert outcome.err.startswith("Error: ")
        assert outcome.err.count("Error: ") == 1 or "line" in outcome.err
        return outcome.err

    def in_subprocess(self, *arguments, python=(), **environment):
        words = [sys.executable, *python, "-m", "bandit_jax", *map(str, arguments)]
        done = subprocess.run(words, capture_output=True, encoding="utf-8", env=os.environ | environment)
        return Outcome(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Command(capsys)


@pytest.fixture(scope="session")
def simulation():
    return bj.simulate(n_subjects=12, n_trials=60, seed=3)


@pytest.fixture
def trials(simulation, tmp_path):
    """A file of trials, with a group for each subject."""
    frame = simulation.data.to_frame()
    frame.assign(group=frame["subject"].mod(2).map({0: "a", 1: "b"})).to_csv(tmp_path / "trials.csv", index=False)
    return tmp_path / "trials.csv"


@pytest.fixture
def own_model(tmp_path):
    """A file with a user's copy of `q`."""
    (tmp_path / "mine.py").write_text(OWN_MODEL)
    return tmp_path / "mine.py"
