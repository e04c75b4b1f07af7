"""Estimates against the true values."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bandit_jax.errors import BanditError, unknown
from bandit_jax.inference import accuracy
from bandit_jax.inference.fitted import Fit
from bandit_jax.plot.canvas import Plot, finish, panels
from bandit_jax.plot.inputs import require
from bandit_jax.plot.marks import evenly, key, padded
from bandit_jax.plot.style import BLACK, BLUE, GUIDE, RED, label, styled

MOST_POINTS, MOST_COLUMNS = 3000, 4
REACH = 0.6  # the axes go at most this share of the truth's range beyond it
BEYOND: dict[str, Any] = {"marker": "D", "markerfacecolor": "none", "color": BLUE, "linestyle": "none"}
ENDLESS: dict[str, Any] = {"marker": "x", "color": RED, "linestyle": "none"}


class Pairs(NamedTuple):
    """One parameter of the subjects who have an estimate. `endless` marks those with no finite optimum."""

    true: np.ndarray
    estimate: np.ndarray
    endless: np.ndarray


@styled
def recovery(fit: Fit | Sequence[Fit] | Mapping[str, Fit], truth: pd.DataFrame, scale: str = "linked") -> Plot:
    """Estimates against the truth on equal axes, with the identity line, a fitted line, bias, RMSE and r.

    Args:
        fit: A fit, or a list or dict of fits, each of which gets a row.
        truth: As for `Fit.recovery`.
        scale: `"linked"` for the scale of estimation, or `"natural"`.
    """
    require(truth, "plot.recovery's truth", pd.DataFrame)
    if scale not in ("linked", "natural"):
        raise unknown("scale", scale, ["linked", "natural"])
    rows = [(title, _pairs(own, truth, scale)) for title, own in _named(fit)]
    names = list(dict.fromkeys(name for _, pairs in rows for name in pairs))
    limits = {name: _limits([pairs[name] for _, pairs in rows if name in pairs]) for name in names}
    columns = len(names) if len(names) <= MOST_COLUMNS else 3 if len(names) in (5, 6, 9) else MOST_COLUMNS
    slots = names + [""] * (-len(names) % columns)
    long_titles = any(own.endless.any() for _, pairs in rows for own in pairs.values())
    figure, axes = panels(len(rows) * len(slots), (3.2, 3.55 if long_titles else 3.3), columns)
    drawn = []
    for own, (title, pairs, name) in zip(axes, [(*row, name) for row in rows for name in slots]):
        if name in pairs:
            _scatter(own, pairs[name], limits[name])
            own.set(xlabel=f"True {label(name, 30)}", ylabel=f"Estimate by {label(title, 26)}")
            own.set_title(_figures(pairs[name]), size=8.5, pad=8)
            drawn.append((pairs[name], limits[name]))
        else:
            own.remove()
    finish(figure, "Parameter recovery", *_explanations(drawn)).freeze()
    for own in figure.axes:  # only now, since the layout leaves too little room around panels of a fixed shape
        own.set_aspect("equal")
    return figure


def _named(fits: Any) -> list[tuple[str, Fit]]:
    listed = list(fits.values()) if isinstance(fits, Mapping) else fits if isinstance(fits, list | tuple) else [fits]
    if not listed:
        raise BanditError("plot.recovery needs at least one fit.")
    for fit in listed:
        require(fit, "plot.recovery", Fit)
    if isinstance(fits, Mapping):
        return list(fits.items())
    one_model = len({fit.model for fit in listed}) == 1
    return [(fit.method if one_model else f"{fit.model}, {fit.method}", fit) for fit in listed]


def _pairs(fit: Fit, truth: pd.DataFrame, scale: str) -> dict[str, Pairs]:
    known, subjects, found = fit.against(truth), fit.subjects, {}
    for natural, linked, _ in fit.parameters:
        if (name := linked if scale == "linked" else natural) in known:
            estimate, _low, _high, true = known[name]
            kept = ~np.isnan(estimate) & np.isfinite(true)
            found[name] = Pairs(true[kept], estimate[kept], np.isinf(subjects[f"{linked}_se"].to_numpy())[kept])
    return found


def _limits(fits: Sequence[Pairs]) -> tuple[float, float]:
    true = np.concatenate([pairs.true for pairs in fits])
    estimates = np.concatenate([pairs.estimate[~pairs.endless] for pairs in fits])
    low, high = padded(true, REACH)
    return padded(np.concatenate([true, estimates[(estimates > low) & (estimates < high)]]))


def _beyond(pairs: Pairs, limits: tuple[float, float]) -> np.ndarray:
    return ~pairs.endless & (pairs.estimate != pairs.estimate.clip(*limits))


def _scatter(axes: Axes, pairs: Pairs, limits: tuple[float, float]) -> None:
    shown, beyond = np.zeros(len(pairs.true), bool), _beyond(pairs, limits)
    shown[evenly(len(shown), MOST_POINTS)] = True
    size, alpha = (5, 0.65) if len(shown) <= 300 else (2.6, 0.35)
    usual = {"marker": "o", "color": BLUE, "linestyle": "none", "markeredgewidth": 0, "markersize": size}
    inside = ~pairs.endless & ~beyond
    for which, style in (inside, usual | {"alpha": alpha}), (beyond, BEYOND), (pairs.endless, ENDLESS):
        if (which := which & shown).any():
            axes.plot(pairs.true[which], pairs.estimate[which].clip(*limits), clip_on=False, **style)
    axes.plot(limits, limits, label="identity", **GUIDE)
    true, estimate = pairs.true[~pairs.endless], pairs.estimate[~pairs.endless]
    if len(true) > 1 and np.ptp(true) > 0:
        ends = np.array([true.min(), true.max()])
        axes.plot(ends, np.polyval(np.polyfit(true, estimate, 1), ends), color=BLACK, linewidth=1.3, label="fitted")
    axes.set(xlim=limits, ylim=limits)


def _figures(pairs: Pairs) -> str:
    def line(which: np.ndarray) -> str:
        if not which.any():
            return "no estimates"
        estimate = pairs.estimate[which]
        found = accuracy.measures(estimate, estimate, estimate, pairs.true[which])
        bias, rmse = (f"{found[k]:.2f}" if abs(found[k]) < 1000 else f"{found[k]:.0e}" for k in ("bias", "rmse"))
        return f"bias {bias}, RMSE {rmse}, r {'undefined' if np.isnan(found['r']) else format(found['r'], '.3f')}"

    everyone, count = line(np.ones(len(pairs.true), bool)), pairs.endless.sum()
    return f"{everyone}\nwithout the {count:,} marked ×:\n{line(~pairs.endless)}" if count else everyone


def _explanations(drawn: Sequence[tuple[Pairs, tuple[float, float]]]) -> tuple[list[str], list]:
    notes = ["Bias is the estimate less the truth."]
    keys = [(key(**GUIDE), "identity"), (key(color=BLACK, linewidth=1.3), "fitted line")]
    if any(_beyond(*own).any() for own in drawn):
        keys.append((key(**BEYOND), "beyond the axis"))
        notes.append("Estimates beyond the axis are drawn at its edge, and count in full.")
    if any(pairs.endless.any() for pairs, _ in drawn):
        keys.append((key(**ENDLESS), "no finite optimum"))
        notes.append("With no finite optimum, an estimate is where the search stopped; the fitted line omits it.")
    if (most := max(len(pairs.true) for pairs, _ in drawn)) > MOST_POINTS:
        notes.append(f"The points are {MOST_POINTS:,} of {most:,} subjects; the lines and figures use all.")
    return notes, keys
