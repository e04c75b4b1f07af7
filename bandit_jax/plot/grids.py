"""What a study found over its grid of designs."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from bandit_jax.errors import BanditError, unknown
from bandit_jax.plot import marks, series
from bandit_jax.plot.canvas import Plot, finish, leftmost, panels
from bandit_jax.plot.inputs import require
from bandit_jax.plot.relations import pair_names
from bandit_jax.plot.series import SIZES, Series
from bandit_jax.plot.style import label, series_style, styled
from bandit_jax.studies.study import Study

NAMES = {
    "r": "Correlation with the truth",
    "bias": "Bias",
    "rmse": "RMSE",
    "coverage": "Coverage of 95% intervals",
    "power": "Share of p < 0.05",
}
GUIDES = {"r": [], "bias": [0.0], "rmse": [], "coverage": [0.95]}
ERRORS = "Bars are 95% Monte Carlo intervals."
UNFINISHED = "This study has no finished replications."
MOST_PAIRS = 15


@styled
def study(study: Study, measure: str = "r", **cell: Any) -> Plot:
    """How well each parameter is recovered, on the scale of estimation.

    Args:
        study: From `bj.recover`.
        measure: `"r"`, `"bias"`, `"rmse"` or `"coverage"`.
        **cell: Settings that narrow the grid, such as `method="emq"`.
    """
    rows = _linked(_rows(study, "study", "table", UNFINISHED, cell))
    if measure not in GUIDES:
        raise unknown("measure", measure, GUIDES)
    figure, own = _overview(study, rows, _along(rows, "n_trials", "n_subjects"), measure, GUIDES[measure])
    return finish(figure, f"Parameter recovery: {measure.replace('rmse', 'RMSE')}", [*own.notes, ERRORS], own.keys)


@styled
def power(study: Study, **cell: Any) -> Plot:
    """The share of data sets with p < 0.05: power where there is an effect, and false positives where there is none."""
    absent = "This study has no effect to detect. Run it with, say, effect={'logit_alpha': 0.5}."
    rows = _rows(study, "power", "power", absent, cell)
    figure, own = _overview(study, rows, _along(rows, "n_subjects", "n_trials"), "power", [0.05, 0.8], (-0.03, 1.03))
    note = "Where a parameter has no effect, the share is its false-positive rate. Dashes mark 0.05 and 0.8."
    return finish(figure, "Power and false positives", [*own.notes, note, ERRORS], own.keys)


@styled
def needed(study: Study, measure: str = "r", target: float = 0.8, along: str | None = None, **cell: Any) -> Plot:
    """Where `r` or `power` reaches `target` as trials or subjects are added. The arguments are `Study.needed`'s."""
    rows = _rows(study, "needed", "table", UNFINISHED, cell)
    answers = study.needed(measure, target, along)
    along = next(size for size in SIZES if size not in answers)
    if measure == "power":
        rows = series.in_cell(study, study.power, cell).query("kind == 'power'")
        if rows.empty:
            raise BanditError("Every effect here is 0, so there is no power to reach.")
    if rows[along].nunique() < 2:
        raise BanditError(f"The study has only one value of {along}. Run it with several, or set `along`.")
    own = series.split(study, _linked(rows).merge(answers), along)
    figure = _facets(own, along, measure, [target])
    for axes, (_, panel) in zip(figure.axes, own.rows.groupby("parameter", sort=False)):
        _crossings(axes, panel, along, target)
    title = f"{SIZES[along].capitalize()} needed for {measure} ≥ {target:g}"
    note = f"Crossings are interpolated on a log scale{', and listed in the order of the legend' if own.keys else ''}."
    return finish(figure, title, [*own.notes, note, ERRORS], own.keys)


@styled
def trade_offs(study: Study, **cell: Any) -> Plot:
    """The correlation between the errors of two parameters. Far from 0, the data can't tell them apart."""
    rows = _rows(study, "trade_offs", "trade_offs", "Trade-offs need a model with two parameters or more.", cell)
    own = series.split(study, rows.assign(pair=pair_names(rows)))
    strength = own.rows["r"].abs().groupby(own.rows["pair"]).max().sort_values(ascending=False)
    pairs = strength.index[:MOST_PAIRS].tolist()
    figure = _rows_of_dots(own, pairs, "pair", "r", [0])
    figure.axes[0].set(xlim=(-1.03, 1.03), xlabel="Correlation between the two parameters' errors")
    thinned = f"The strongest {len(pairs)} of {len(strength)} pairs are shown." if len(pairs) < len(strength) else ""
    return finish(figure, "Trade-offs between parameters", [*own.notes, ERRORS, thinned], own.keys)


@styled
def confusion(study: Study, **cell: Any) -> Plot:
    """The confusion and inversion matrices of model recovery. Of several cells, name one, as in `n_trials=100`."""
    require(study, "plot.confusion", Study)
    matrices = [study.matrix(kind, **cell) for kind in ("confusion", "inversion")]
    first = series.in_cell(study, study.confusion, cell).iloc[0]
    names, (n_true, n_chosen) = matrices[0].columns.tolist(), matrices[0].shape
    longest = max(len(label(name)) for name in names)
    figure, axes = panels(2, (1.6 + 0.6 * n_chosen + 0.07 * longest, 1.2 + 0.5 * n_true + 0.04 * longest))
    for own, matrix, title in zip(axes, matrices, ("Confusion: P(chosen | true)", "Inversion: P(true | chosen)")):
        marks.heatmap(own, matrix, "Blues", low=0)
        own.set(title=title, xlabel="Chosen model", ylabel="True model")
    settings = series.caption(study, {name: first[name] for name in series.factors(study) if name != "model"})
    blank = "A blank column is a model that was never chosen." if matrices[1].isna().any(axis=None) else ""
    return finish(figure, "Model recovery", [settings, blank])


def size_for_power(study: Study) -> str | None:
    """The size that power is drawn against: subjects, or trials if only those vary."""
    return _along(study.power, "n_subjects", "n_trials")


def _rows(study: Study, plot: str, table: str, absent: str, cell: dict[str, Any]) -> pd.DataFrame:
    require(study, f"plot.{plot}", Study)
    if (rows := getattr(study, table)).empty:
        raise BanditError(absent)
    return series.in_cell(study, rows, cell)


def _linked(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows on the scale of estimation."""
    names = rows["parameter"]
    return rows[~(("log_" + names).isin(names) | ("logit_" + names).isin(names))]


def _along(rows: pd.DataFrame, *sizes: str) -> str | None:
    return next((size for size in sizes if rows[size].nunique() > 1), None)


def _overview(
    study: Study, rows: pd.DataFrame, along: str | None, measure: str, guides: Sequence[float], limits: Any = None
) -> tuple[Plot, Series]:
    """Curves over a size or, where no size varies, a row of dots per parameter."""
    own = series.split(study, rows, along)
    if along is None:
        figure = _rows_of_dots(own, own.rows["parameter"].unique().tolist(), "parameter", measure, guides)
        figure.axes[0].set(xlabel=NAMES[measure], xlim=limits)
    else:
        figure = _facets(own, along, measure, guides)
        figure.axes[0].set_ylim(limits, auto=limits is None)
    return figure, own


def _rows_of_dots(own: Series, names: list[str], column: str, measure: str, guides: Sequence[float]) -> Plot:
    figure, (axes,) = panels(1, (5, marks.rows_height(len(names) * max(1, 0.5 * len(own.names)))), names=names)
    series.dots(axes, own, names, column, measure, guides)
    return figure


def _facets(own: Series, along: str, measure: str, guides: Sequence[float]) -> Plot:
    parameters = own.rows.groupby("parameter", sort=False)
    figure, axes = panels(len(parameters), (3.4, 2.8))
    for panel, (name, rows) in zip(axes, parameters):
        if measure not in ("bias", "rmse") and panel is not axes[0]:  # those two are in each parameter's own unit
            panel.sharey(axes[0])
        series.curves(panel, rows, along, measure, guides)
        panel.set(title=label(name), ylabel=NAMES[measure] if leftmost(panel) else "")
    return figure


def _crossings(axes: Axes, rows: pd.DataFrame, along: str, target: float) -> None:
    """Marks where each series crosses, and says so above the panel."""
    found = []
    for k, own in rows.groupby("series"):
        size, sizes = own["interpolated"].iloc[0], own[along]
        found.append(f"> {sizes.max():,}" if pd.isna(size) else f"{'≤ ' * int(size == sizes.min())}{size:,.0f}")
        if size > sizes.min():
            axes.axvline(size, color=series_style(k)["color"], linestyle=":", linewidth=1.1)
            axes.plot(size, target, "o", color=series_style(k)["color"], markerfacecolor="white", zorder=4)
    if len(found) <= 4:
        axes.set_title(f"{axes.get_title('left')}\nneeds {' / '.join(found)} {SIZES[along]}")
