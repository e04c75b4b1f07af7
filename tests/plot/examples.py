"""Small results for the tests of plots and reports, and ways to read a figure."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

import bandit_jax as bj

AWKWARD = ["<script>", "=1+1", "$x_1$", "_hidden", r"$\no{$"]


@pytest.fixture(scope="session")
def sim():
    return bj.simulate(n_subjects=30, n_trials=60)


@pytest.fixture(scope="session")
def fit(sim):
    return bj.fit(sim.data, method="eml")


@pytest.fixture(scope="session")
def mle(sim):
    return bj.fit(sim.data, method="mle")


@pytest.fixture(scope="session")
def awkward(sim):
    """A fit with effects and correlations, whose IDs, arms and groups look like markup."""
    frame = sim.data.to_frame().query("subject <= 16")
    frame = frame.assign(
        group=np.where(frame["subject"] % 2, "$x_1$", "<script>"),
        choice=frame["choice"].map({1: "_hidden", 2: r"$\no{$"}),
        subject=frame["subject"].map(lambda number: dict(enumerate(AWKWARD, 1)).get(number, f"s{number}")),
    )
    return bj.fit(bj.read(frame), method="eml", covariates="~ group", covariance="full")


@pytest.fixture(scope="session")
def comparison(sim, fit):
    return bj.compare({"<script>": bj.fit(sim.data, method="eml", q0=3.0), "$x_1$": fit})


@pytest.fixture(scope="session")
def study():
    return bj.recover(n_subjects=[10, 40], n_trials=60, method="eml", replications=4, effect={"logit_alpha": [0, 3]})


@pytest.fixture(scope="session")
def model_recovery(study):
    """`study` with the table that `compare` adds, which spares compiling a second model."""
    names = ["q", "$x_1$"]
    rows = [
        {"model": true, "n_subjects": n, "n_trials": 60, "method": "eml", "chosen": chosen, "share": share}
        for n, shares in ((10, [[0.75, 0.25], [0.5, 0.5]]), (40, [[1, 0], [1, 0]]))
        for true, own in zip(names, shares)
        for chosen, share in zip(names, own)
    ]
    table = pd.DataFrame(rows).assign(effect="logit_alpha = 0")
    table["inversion"] = table["share"] / table.groupby(["n_subjects", "chosen"])["share"].transform("sum")
    tables = {name: own.assign(model="q") for name, own in study.tables.items()} | {"confusion": table}
    info = study.info | {"settings": ["model", *study.settings]}
    info["design"]["candidates"] = names
    return bj.Study(tables, info)


def repeated(fit, n_subjects):
    """The fit with its subjects repeated up to this number."""
    positions = np.arange(n_subjects) % fit.data.n_subjects
    subjects = fit.subjects.iloc[positions].reset_index(drop=True)
    arrays = {name: own[..., positions] if name.startswith("subjects:") else own for name, own in fit.arrays.items()}
    return bj.Fit(fit.tables | {"subjects": subjects}, fit.info, fit.data.select(positions), fit.definition, arrays)


def texts(figure):
    """Every text that isn't empty."""
    return [text for text in figure.findobj(Text) if text.get_text() and text.get_visible()]


def words(figure):
    """All of the figure's text on one line."""
    return " ".join(text.get_text().replace("\n", " ") for text in texts(figure))
