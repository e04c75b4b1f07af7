"""What holds for every command: help, errors, the terminal and the compile cache."""

import dataclasses
import inspect
import os
import re
import subprocess
import sys
import warnings
from pathlib import Path

import pytest
import typer

import bandit_jax as bj
from bandit_jax.cli import app, compile_cache, options, terminal
from bandit_jax.inference.estimates import METHODS
from bandit_jax.models.catalogue import MODELS, PURPOSES
from bandit_jax.studies.grid import FIT_OPTIONS

COMMANDS = typer.main.get_command(app.build()).commands
SETTINGS = {p.name for model in MODELS.values() for p in model.parameters if p.default is not None}


def flags_of(command):
    return {name for parameter in COMMANDS[command].params for name in parameter.opts}


def as_flags(names):
    return {f"--{name.replace('_', '-')}" for name in names}


def imported(stderr):
    return {line.split("|")[-1].strip() for line in stderr.splitlines() if line.startswith("import time:")}


@pytest.fixture(scope="module")
def with_typer():
    """What typer imports by itself: in older versions, rich."""
    return imported(
        subprocess.run(
            [sys.executable, "-X", "importtime", "-c", "import typer"], capture_output=True, text=True
        ).stderr
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(cli, command):
    assert command in cli.succeeds()
    assert f"Usage: bandit-jax {command}" in cli.succeeds(command, "--help")


def test_version(cli):
    assert cli.succeeds("--version") == f"bandit-jax {bj.__version__}\n"


def test_options_are_named_as_in_python():
    reading = set(inspect.signature(bj.read).parameters) - {"source"}
    fitting = {field.name for field in dataclasses.fields(bj.Options)} - {"progress"}
    study = set(inspect.signature(bj.recover).parameters) - {"client", "progress", "options"}
    assert as_flags(reading) <= flags_of("check")
    assert as_flags(reading | fitting | SETTINGS) <= flags_of("fit") & flags_of("compare")
    assert as_flags(study | set(FIT_OPTIONS) | SETTINGS) <= flags_of("recover")
    assert options.METHODS == METHODS


def test_the_manual_names_only_options_that_exist():
    page = (Path(__file__).parents[2] / "docs" / "command-line.md").read_text(encoding="utf-8")
    known = {"--help", "--version"}.union(*map(flags_of, COMMANDS))
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z0-9-]*", page)) <= known
    for command, rest in re.findall(r"^bandit-jax (\w+)(.*)", page, re.MULTILINE):
        assert set(re.findall(r"--[a-z0-9-]+", rest)) <= flags_of(command)


@pytest.mark.parametrize(
    ("line", "code", "expected"),
    [
        ("fit --help", 0, ""),
        ("fit trials.csv --metod eml", 2, "--method"),
        ("fit trials.csv --restarts many", 2, "--restarts"),
        ("fit trials.csv --method mapp", 1, "Did you mean 'map'"),
        ("fit trials.csv --fixed alpha=high", 1, "--fixed takes numbers"),
        ("fit absent.csv", 1, "There is no file absent.csv."),
        ("recover --n-trials 50,lots", 1, "--n-trials"),
        ("bench --precision half", 1, "--precision"),
    ],
)
def test_help_and_mistakes_import_nothing_heavy(cli, trials, with_typer, line, code, expected):
    outcome = cli.in_subprocess(*line.split(), python=["-X", "importtime"])
    assert outcome.code == code
    assert expected in outcome.err
    assert "typer" in imported(outcome.err)
    assert not (imported(outcome.err) - with_typer) & {"jax", "pandas", "numpy", "rich"}


def test_check_imports_no_jax(cli, trials):
    outcome = cli.in_subprocess("check", trials, python=["-X", "importtime"])
    assert "Subjects:   12" in outcome.out
    assert "jax" not in imported(outcome.err)


def test_a_plain_fit_imports_only_what_it_needs(cli, trials, with_typer):
    outcome = cli.in_subprocess("fit", trials, "--out", "out", "--quiet", python=["-X", "importtime"])
    assert outcome.code == 0
    assert not (imported(outcome.err) - with_typer) & {
        "matplotlib",
        "scipy.stats",
        "formulaic",
        "rich",
        "optax",
        "jinja2",
    }


def test_check_flags_subjects_and_keeps_their_text_harmless(cli):
    rows = [
        f"{name},{1 + trial % 2 * turns},1" for name, turns in [("\x1b[2Jé", 0), ("[b]x", 1)] for trial in range(30)
    ]
    Path("odd.csv").write_text("\n".join(["subject,choice,reward", *rows]), encoding="utf-8")
    assert re.search(r"\\x1b\[2Jé.*one arm only", cli.succeeds("check", "odd.csv"))
    assert "[b]x" in cli.succeeds("check", "odd.csv")
    assert "[b]x" not in cli.succeeds("check", "odd.csv", "--flagged")
    assert "\\x1b[2J\\xe9" in cli.in_subprocess("check", "odd.csv", PYTHONIOENCODING="ascii").out
    assert "\x1b" not in cli.fails("check", "odd.csv", "--\x1b[2J")


def test_a_closed_pipe_is_quiet(trials):
    words = [sys.executable, "-m", "bandit_jax", "check", str(trials)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("error", "code", "message"),
    [
        (KeyboardInterrupt(), 130, ""),
        (MemoryError(), 1, "Error: There is not enough memory"),
        (PermissionError(13, "Permission denied", "a.csv"), 1, "Error: a.csv: Permission denied."),
    ],
)
def test_failures_outside_our_hands_leave_no_traceback(cli, trials, monkeypatch, error, code, message):
    def fail(*arguments, **options):
        raise error

    monkeypatch.setattr("bandit_jax.data.read", fail)
    outcome = cli("check", trials)
    assert outcome.code == code
    assert outcome.err.startswith(message)
    assert len(outcome.err.strip().splitlines()) == bool(message)


def test_a_warning_is_printed_once(capsys):
    with terminal.plain_warnings():
        warnings.warn("Take care.", bj.FitWarning, stacklevel=1)
        warnings.warn("Take care.", bj.FitWarning, stacklevel=1)
    assert capsys.readouterr().err == "Warning: Take care.\n"


def test_models_lists_everything(cli):
    listing = cli.succeeds("models")
    for name in (*MODELS, *(f"+{part}" for part in PURPOSES), *bj.tasks.TASKS):
        assert f"\n{name}\n" in listing
    assert "alpha in (0, 1) as logit_alpha" in listing
    assert "alpha_neg" in cli.succeeds("models", "q+dual")


class TestCompileCache:
    @pytest.fixture
    def environment(self, monkeypatch, tmp_path):
        monkeypatch.setattr(os, "environ", {})
        monkeypatch.setattr("platformdirs.user_cache_path", lambda *names, **more: tmp_path / "cache")
        return os.environ

    def test_is_private_and_keeps_everything(self, environment):
        compile_cache.turn_on()
        mode = Path(environment["JAX_COMPILATION_CACHE_DIR"]).stat().st_mode
        assert mode & 0o777 == 0o700 or os.name == "nt"
        assert environment["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] == "0"

    def test_respects_the_users_folder(self, environment, tmp_path):
        environment["JAX_COMPILATION_CACHE_DIR"] = "elsewhere"
        compile_cache.turn_on()
        assert environment["JAX_COMPILATION_CACHE_DIR"] == "elsewhere"
        assert not (tmp_path / "cache").exists()

    def test_is_left_off_without_a_folder(self, environment, tmp_path):
        (tmp_path / "cache").touch()
        compile_cache.turn_on()
        assert "JAX_COMPILATION_CACHE_DIR" not in environment
