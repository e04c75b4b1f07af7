"""Subjects' estimates, one by one and as a population."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from bandit_jax.data.text import counted
from bandit_jax.inference.fitted import Fit
from bandit_jax.models.parameters import Parameter
from bandit_jax.plot import marks
from bandit_jax.plot.canvas import PANEL, Plot, finish, leftmost, panels
from bandit_jax.plot.inputs import require
from bandit_jax.plot.style import BLACK, BLUE, RED, SKY, label, styled

MOST_NAMED, MOST_INTERVALS, MOST_BINS, MOST_IN_RUG = 20, 200, 60, 200
LARGEST_LOG = 30  # keeps a log axis finite
ODD: dict[str, Any] = {"color": RED, "marker": "x"}


@styled
def subjects(fit: Fit) -> Plot:
    """Each subject's estimates and 95% intervals, on the natural scale."""
    require(fit, "plot.subjects", Fit)
    table = fit.subjects
    names = table["subject"].astype(str).tolist() if len(table) <= MOST_NAMED else []
    size = (PANEL[0], marks.rows_height(0.7 * len(names)) if names else 2.7)
    figure, axes = panels(len(fit.parameters), size, names=names)
    ok = (table["status"] == "ok").to_numpy()
    for own, (natural, linked, parameter) in zip(axes, fit.parameters):
        limits = _natural_axis(own, parameter, table, natural, linked)
        _intervals(own, table[[natural, f"{natural}_lo", f"{natural}_hi"]].to_numpy(), ok, limits, names)
        own.set_xlabel(label(natural))
    notes = ["With 95% intervals. What lies beyond an axis is drawn at its edge."]
    if len(table) > MOST_INTERVALS:
        notes.append(f"Each panel shows {MOST_INTERVALS} of {len(table):,} subjects, at evenly spaced ranks.")
    keys = [(marks.key(color=BLUE, marker="o"), "status ok"), (marks.key(**ODD), "another status")]
    title = f"Subjects' estimates, model {label(fit.model)}"
    return finish(figure, title, [*notes, _shared(fit)], [] if ok.all() else keys)


def _natural_axis(axes: Axes, parameter: Parameter, table: pd.DataFrame, natural: str, linked: str) -> np.ndarray:
    """Sets the limits, which leave out what has run off, and returns them."""
    if parameter.link == "logit":
        limits = np.array(marks.padded([parameter.low, parameter.high], 0.03))
        axes.set_xlim(*limits)
        return limits
    finite = np.isfinite(table[f"{linked}_se"].to_numpy())
    bounds = parameter.to_linked(table[[f"{natural}_lo", f"{natural}_hi"]].to_numpy()[finite])
    ends = np.array(
        marks.padded(np.concatenate([marks.bulk(own) for own in (table[linked][finite].values, *bounds.T)]))
    )
    limits = parameter.to_natural(ends.clip(-LARGEST_LOG, LARGEST_LOG) if parameter.link == "log" else ends)
    axes.set_xlim(*limits)
    if parameter.link == "log" and parameter.low == 0:
        marks.log_axis(axes.xaxis)
    return limits


def _intervals(axes: Axes, values: np.ndarray, ok: np.ndarray, limits: np.ndarray, names: list[str]) -> None:
    """`values` has a row per subject: the estimate and its bounds."""
    if names:
        rows = order = np.arange(len(names))
        marks.name_rows(axes, names)
    else:
        ranks = marks.evenly(int((~np.isnan(values[:, 0])).sum()), MOST_INTERVALS)
        rows, order = ranks + 1, np.argsort(values[:, 0], kind="stable")[ranks]
        axes.set_ylabel("Subjects, by rank" if leftmost(axes) else "")
        axes.yaxis.set_major_formatter("{x:,.0f}")
    small: dict[str, Any] = {} if names else {"markersize": 2.5}
    for which, style in (ok[order], small), (~ok[order], ODD):
        if which.any():
            marks.intervals(axes, rows[which], *values[order[which]].clip(*limits).T, clip_on=False, **style)
    for lines in [] if names else axes.collections:
        lines.set(alpha=0.35, linewidth=0.8)


@styled
def population(fit: Fit) -> Plot:
    """The fitted population over a histogram of its subjects' estimates, on the scale of estimation."""
    require(fit, "plot.population", Fit)
    table, estimated, left_out = fit.subjects, "prior:mean" in fit.arrays, 0
    figure, axes = panels(len(fit.parameters))
    for k, (own, (_, name, _)) in enumerate(zip(axes, fit.parameters)):
        values = table[name].to_numpy()[np.isfinite(table[f"{name}_se"]) & (table["n_trials"] > 0)]
        shown = values[np.isfinite(values)] if estimated else marks.bulk(values)
        left_out = max(left_out, len(table) - len(shown))
        _histogram(own, shown)
        if estimated:
            _density(own, fit.arrays["prior:mean"][k], np.sqrt(fit.arrays["prior:covariance"][k, k]))
        own.set(xlabel=label(name), ylabel="Density" if leftmost(own) else "")
    notes = [
        "Estimates are drawn toward the mean, so they spread less than the population."
        if estimated
        else "This fit estimated no population, so there is no curve.",
        "The curve includes the spread that the covariates explain." if len(fit.info["terms"]) > 1 else "",
        f"A panel leaves out up to {counted(left_out, 'subject')} with no finite estimate or an extreme one."
        if left_out
        else "",
    ]
    keys = [(Patch(color=SKY, alpha=0.6), "subjects' estimates"), (marks.key(color=BLACK), "population")]
    return finish(figure, f"The population, model {label(fit.model)}", [*notes, _shared(fit)], keys[: 1 + estimated])


def _histogram(axes: Axes, values: np.ndarray) -> None:
    if not len(values):
        return
    bins = int(np.clip(1.5 * np.sqrt(len(values)), 3, MOST_BINS))
    heights, edges = np.histogram(values, bins, marks.padded(values.round(9), 0.01), density=True)
    axes.stairs(heights, edges, fill=True, color=SKY, alpha=0.6)
    if len(values) <= MOST_IN_RUG:
        axes.plot(values, np.full(len(values), 0.025), "|", color=BLUE, transform=axes.get_xaxis_transform())


def _density(axes: Axes, mean: float, sd: float) -> None:
    x = mean + sd * np.linspace(-3.5, 3.5, 141)
    axes.plot(x, marks.bell(x, mean, sd) / (sd * np.sqrt(2 * np.pi)), color=BLACK)
    axes.set_title(f"mean {mean:.2f}, SD {sd:.2f}", size=9)


def _shared(fit: Fit) -> str:
    rows = fit.population[len(fit.parameters) :]
    values = ", ".join(f"{name} = {value:.3g}" for name, value in zip(rows["natural"], rows["median"]))
    return f"Shared by all subjects: {values}." if values else ""
