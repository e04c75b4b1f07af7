"""What goes with a parameter: covariates, conditions and the other parameters."""

import pandas as pd

from bandit_jax.errors import BanditError
from bandit_jax.inference.fitted import Fit
from bandit_jax.plot import marks
from bandit_jax.plot.canvas import Plot, finish, panels
from bandit_jax.plot.inputs import require
from bandit_jax.plot.style import GREY, GUIDE, label, styled

MOST_PAIRS_LISTED, MOST_TERMS = 15, 30


def effects_of(fit: Fit) -> pd.DataFrame:
    """The fit's effects, without the intercepts."""
    return fit.effects[fit.effects["term"] != "Intercept"]


@styled
def effects(fit: Fit) -> Plot:
    """The effects of covariates and conditions on each parameter, with 95% intervals and p-values."""
    require(fit, "plot.effects", Fit)
    if (table := effects_of(fit)).empty:
        raise BanditError(
            "This fit has no effects to plot. Fit with `covariates` or `within`, by method 'emq', 'eml' or 'nuts'."
        )
    every = table["term"].unique().tolist()
    terms = every[:MOST_TERMS]
    parameters = table[table["term"].isin(terms)].groupby("parameter", sort=False)
    figure, axes = panels(len(parameters), (3.3, marks.rows_height(len(terms))), names=terms)
    for own, (name, rows) in zip(axes, parameters):
        places = rows["term"].map(terms.index)
        marks.intervals(own, places, rows["estimate"], rows["lo"], rows["hi"])
        marks.name_rows(own, terms)
        own.axvline(0, **GUIDE)
        own.set_xlabel(f"Effect on {label(name, 26)}")
        own.locator_params(axis="x", nbins=5)
        for place, p in zip(places, rows["p"]):
            text = "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
            own.text(1.03, place, text, transform=own.get_yaxis_transform(), va="center", color=GREY, size=8.5)
    thinned = f"The first {len(terms)} of {len(every)} terms are shown." if terms != every else ""
    notes = ["On the scale of estimation, with 95% intervals.", thinned]
    return finish(figure, f"Effects, model {label(fit.model)}", notes)


@styled
def correlations(fit: Fit) -> Plot:
    """The population's correlations: with their intervals or, where there are many, as a matrix."""
    require(fit, "plot.correlations", Fit)
    if (table := fit.correlations).empty:
        raise BanditError(
            "This fit estimated no correlations. Fit two parameters or more with covariance='full' or `within`, "
            "by method 'emq', 'eml' or 'nuts'."
        )
    title = f"Correlations in the population, model {label(fit.model)}"
    if len(table) > MOST_PAIRS_LISTED:
        return finish(_matrix(table, [name for _, name, _ in fit.parameters]), title, ["Intervals are in the table."])
    pairs = pair_names(table).tolist()
    figure, (axes,) = panels(1, (4.5, marks.rows_height(len(pairs))), names=pairs)
    marks.intervals(axes, range(len(pairs)), table["r"], table["lo"], table["hi"])
    marks.name_rows(axes, pairs)
    axes.axvline(0, **GUIDE)
    axes.set(xlim=(-1.03, 1.03), xlabel="Correlation")
    return finish(figure, title, ["With 95% intervals."])


def pair_names(table: pd.DataFrame) -> pd.Series:
    """The two parameters of each row."""
    return table["parameter"] + " × " + table["other"]


def _matrix(table: pd.DataFrame, names: list[str]) -> Plot:
    matrix = table.pivot(index="other", columns="parameter", values="r").reindex(index=names[1:], columns=names[:-1])
    figure, (axes,) = panels(1, (0.55 * len(names), 1.2 + 0.4 * len(names)), names=names)
    marks.heatmap(axes, matrix, "RdBu_r", low=-1)
    return figure
