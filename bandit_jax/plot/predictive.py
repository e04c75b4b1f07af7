"""The subjects' behaviour against the model's bands."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from bandit_jax.inference.fitted import Fit
from bandit_jax.plot.canvas import Plot, finish, panels
from bandit_jax.plot.inputs import require
from bandit_jax.plot.marks import evenly, key
from bandit_jax.plot.style import BLACK, GREY, label, series_style, styled
from bandit_jax.studies.predictive import Check

MOST_TRIALS, LEAST_SUBJECTS = 1_000_000, 100
BAND = 0.25  # its opacity
DATA: dict[str, Any] = {"marker": "o", "markersize": 3.2, "linestyle": "none"}


@styled
def check(check_or_fit: Check | Fit) -> Plot:
    """The learning curve, each arm's share and the stay probabilities, against the model's 95% bands.

    A fit is checked one step ahead. To let the model play on its own, pass `fit.check(task=...)`.
    """
    require(check_or_fit, "plot.check", Check, Fit)
    found, thinned = checked(check_or_fit) if isinstance(check_or_fit, Fit) else (check_or_fit, "")
    figure, (learning, arms, stay) = panels(3, (3.4, 3))
    _curve(learning, found.learning, {"color": BLACK})
    learning.set(title="Learning curve", xlabel="Trial", ylabel="Choices of the best arm so far")
    keys = [(key(color=BLACK, **DATA), "data"), (key(color=GREY), "model"), (Patch(color=GREY, alpha=BAND), "95% band")]
    for k, (arm, rows) in enumerate(found.arms.groupby("arm", sort=False)):
        _curve(arms, rows, series_style(k))
        keys.append((key(**series_style(k) | {"marker": ""}), f"Arm {label(arm)}"))
    arms.set(title="Arms", xlabel="Trial", ylabel="Share of choices", ylim=(-0.02, 1.02))
    _stay(stay, found.stay)
    how = (
        "One step ahead, since the unchosen payoffs are unknown: the model is given each choice's real history."
        if found.one_step_ahead
        else "By simulation: the model plays each subject's trials on its own."
    )
    return finish(figure, f"Predictive check, model {label(found.model)}", [how, thinned], keys)


def checked(fit: Fit, **options: Any) -> tuple[Check, str]:
    """`fit.check`, of evenly spaced subjects where there are very many, and then with a note that says so."""
    data, lengths = fit.data, np.diff(fit.data.offsets)
    positions = evenly(data.n_subjects, max(LEAST_SUBJECTS, int(MOST_TRIALS / lengths.mean())))
    if len(positions) == data.n_subjects:
        return fit.check(**options), ""
    tables, arrays = fit.tables | {"subjects": fit.subjects.iloc[positions]}, {}
    for name in {"subjects:root", "posterior:x"} & set(fit.arrays):
        arrays[name] = fit.arrays[name][..., positions]
    if "condition" in fit.arrays:
        arrays["condition"] = fit.arrays["condition"][np.isin(np.arange(data.n_subjects), positions).repeat(lengths)]
    sample = Fit(tables, fit.info, data.select(positions), fit.definition, arrays)
    return sample.check(**options), f"The check uses {len(positions):,} evenly spaced subjects of {data.n_subjects:,}."


def _curve(axes: Axes, rows: pd.DataFrame, style: dict[str, Any]) -> None:
    axes.fill_between(rows["trial"], rows["lo"], rows["hi"], color=style["color"], alpha=BAND, linewidth=0)
    axes.plot(rows["trial"], rows["model"], linewidth=1, color=style["color"], linestyle=style.get("linestyle"))
    axes.plot(rows["trial"], rows["data"], color=style["color"], **DATA)


def _stay(axes: Axes, rows: pd.DataFrame) -> None:
    places = np.arange(len(rows))
    axes.bar(places, rows["hi"] - rows["lo"], 0.5, rows["lo"], color=BLACK, alpha=BAND)
    axes.hlines(rows["model"], places - 0.25, places + 0.25, color=GREY)
    axes.plot(places, rows["data"], "o", color=BLACK, markersize=6)
    axes.set_xticks(places, [text.replace(" ", "\n", 1) for text in rows["after"]])
    axes.use_sticky_edges = False
    axes.margins(0.2, 0.15)
    axes.set(title="Stay probabilities", xlabel="After a trial with", ylabel="Choices that repeat the last")
