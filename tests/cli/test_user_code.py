import subprocess
import sys
from pathlib import Path

import cloudpickle
import numpy as np
import pytest

import bandit_jax as bj
from bandit_jax.cli import inputs


def test_a_users_copy_of_q_gives_the_same_fit(cli, trials, own_model):
    assert "Model mine" in cli.succeeds("fit", trials, "--model", own_model, "--method", "map", "--out", "out")
    assert np.allclose(bj.load("out").subjects["log_lik"], bj.fit(trials, method="map").subjects["log_lik"], atol=1e-3)


def test_choosing_among_a_files_models(cli, own_model):
    source = own_model.read_text() + "\nborrowed = bj.get_model('q')\n"
    own_model.write_text(source)
    assert inputs.model("mine.py").name == "mine"
    own_model.write_text(source + "import dataclasses\nother = dataclasses.replace(mine, name='second')\n")
    assert inputs.model("mine.py:other").name == inputs.model("mine.py:second").name == "second"
    assert "mine.py:NAME with one of: mine, borrowed, other" in cli.fails("models", "mine.py")
    assert "no bj.Model called 'third'" in cli.fails("models", "mine.py:third")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("def update(p, state, trial):", "def update(p, state, trial)", "line 6: SyntaxError"),
        ("bj.rate(", "bj.ratio(", "line 13"),
        ("p.alpha", "p.eta", "line 8"),
        ("update=update,", "update=update, check=lambda facts: facts.arms,", "line 16"),
        ("mine = bj.Model(", "mine = (lambda *a, **k: None)(", "defines no bj.Model"),
    ],
)
def test_an_error_names_its_line(cli, trials, own_model, old, new, message):
    own_model.write_text(own_model.read_text().replace(old, new))
    assert message in cli.fails("fit", trials, "--model", own_model)


def test_a_model_travels_without_its_files(cli, own_model):
    Path("wrapper.py").write_text("import mine\nfrom bandit_jax.models.parts import bias\nmodel = bias(mine.mine)\n")
    pickled = cloudpickle.dumps(inputs.model("wrapper.py"))
    own_model.unlink()
    Path("wrapper.py").unlink()
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer))"
    assert b"beta, alpha, bias" in subprocess.check_output([sys.executable, "-c", code], input=pickled)


def test_a_task_from_a_file(cli):
    Path("task.py").write_text(
        "import jax.numpy as jnp\nimport bandit_jax as bj\n"
        "sure = bj.Task('sure', 2, lambda world, key, t, chosen: (jnp.array([3.0, 2.0]), world))\n"
    )
    printed = cli.succeeds("simulate", "--task", "task.py", "--subjects", 3, "--trials", 60, "--out", "out")
    assert "simulated on sure" in printed
    assert set(bj.read("out/trials.csv", arms=[1, 2]).reward) <= {2, 3}
