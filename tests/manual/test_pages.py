"""The manual's examples run, its lists are whole, and its site builds."""

import inspect
import itertools
import re
import shlex
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import matplotlib.pyplot as plt
import pytest
import typer

import bandit_jax as bj
from bandit_jax.cli import app
from bandit_jax.inference import design, fitting, nuts, problem, tables
from bandit_jax.models import agent, catalogue
from bandit_jax.studies import grid, simulation

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
SLOW_WITHOUT_INPUT = ("bench", "demo", "recover")  # tests/cli runs small versions


def text_of(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def examples(page):
    """Each block's language, its code, the line that it starts on, and the paragraph before it."""
    text = page.read_text(encoding="utf-8")
    for match in BLOCK.finditer(text):
        before = text[: match.start()]
        yield match[1], match[2], before.count("\n") + 1, before.rstrip().rpartition("\n\n")[2]


def commands(code):
    lines = code.replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("bandit-jax ")]


def try_command(arguments):
    """Runs a command whose inputs are here and that ends soon. Of any other, checks that its options exist."""
    name, *rest = arguments
    inputs = list(itertools.takewhile(lambda word: not word.startswith("-"), rest))
    can_run = all(Path(word).exists() for word in inputs) if inputs else name not in SLOW_WITHOUT_INPUT
    if can_run or "--help" in rest:
        assert app.main(arguments) == 0, shlex.join(arguments)
    else:
        typer.main.get_command(app.build()).commands[name].make_context(name, rest)


def has_examples(page):
    return any(kind == "python" or (kind == "sh" and commands(code)) for kind, code, *_ in examples(page))


@pytest.mark.parametrize("page", [page for page in PAGES if has_examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    """A block after "Save this as `name`" becomes that file."""
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for kind, code, line, introduction in examples(page):
        if saved := re.search(r"[Ss]ave this as `(\S+)`", introduction):
            Path(saved[1]).write_text(code, encoding="utf-8")
        if kind == "python":
            exec(compile("\n" * line + code, page, "exec"), namespace)
            plt.close("all")
        for arguments in commands(code) if kind == "sh" else []:
            try_command(arguments)


@pytest.mark.parametrize("line", ["fit absent.csv --no-such-option", "simulate --n-subjects 0 --out sim"])
def test_a_wrong_command_would_be_noticed(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(Exception, match=r"No such option|simulate --n-subjects"):
        try_command(line.split())


def test_site_builds_strictly(tmp_path):
    command = [sys.executable, "-m", "mkdocs", "build", "--strict", "--site-dir", tmp_path]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, encoding="utf-8")
    assert done.returncode == 0, done.stderr
    for page in tmp_path.glob("*.html"):
        assets = re.findall(r'<(?:script|link|img)\b[^>]*(?:src|href)="([^"]*)"', page.read_text(encoding="utf-8"))
        assert assets
        assert [asset for asset in assets if "//" in asset] == []


def absent(names, text):
    """The names that no stretch of code in the text has."""
    code = " ".join(re.findall(r"`([^`\n]+)`", text))
    return [name for name in names if not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code)]


def test_api_has_every_public_name():
    names = [f"bj.{name}" for name in bj.__all__]
    names += [f"bj.{module}.{name}" for module in ("plot", "tasks") for name in getattr(bj, module).__all__]
    assert absent(names, text_of("api.md")) == []


def test_api_has_every_argument():
    functions = bj.read, bj.simulate, bj.recover, bj.compare, bj.load
    names = [name for function in functions for name in inspect.signature(function).parameters]
    assert absent([*names, *(field.name for field in fields(bj.Options))], text_of("api.md")) == []


def test_every_model_part_and_parameter_is_described():
    largest = [bj.get_model("+".join([name, *parts])) for name, parts in catalogue.PARTS_OF.items()]
    parameters = [parameter.name for model in largest for parameter in model.parameters]
    assert absent([*catalogue.MODELS, *catalogue.PURPOSES, *parameters, "alpha"], text_of("models.md")) == []


def test_every_status_is_explained():
    assert absent(tables.STATUS_TEXT, text_of("methods.md")) == []


@pytest.mark.parametrize(
    ("row", "limit"),
    [
        ("parameters a subject", agent.MOST_PARAMETERS),
        ("the same under", fitting.MOST_INTEGRATED),
        ("levels of", problem.MOST_CONDITIONS),
        ("terms of a formula", design.MOST_TERMS),
        ("chains × draws", nuts.MOST_VALUES),
        ("trials of one simulated", simulation.MOST_TRIALS_IN_ALL),
        ("cells of a study", grid.MOST_CELLS),
    ],
)
def test_limit_is_the_code_s(row, limit):
    assert re.search(rf"^\| {row}[^|]*\| {limit:,} ", text_of("saved-results.md"), re.MULTILINE)
