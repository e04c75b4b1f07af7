"""A study's table as series: one for each combination of the settings that vary."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bandit_jax.data.text import counted
from bandit_jax.errors import BanditError
from bandit_jax.inference.estimates import Z_95
from bandit_jax.plot import marks
from bandit_jax.plot.canvas import Keys
from bandit_jax.plot.style import GUIDE, label, series_style
from bandit_jax.studies.study import Study

MOST_SERIES = 14
RANGES = {"r": (-1, 1), "bias": (-np.inf, np.inf), "rmse": (0, np.inf), "coverage": (0, 1), "power": (0, 1)}
SIZES = {"n_trials": "trials", "n_subjects": "subjects"}


class Series(NamedTuple):
    """`rows` have the number of their `series`, which indexes `names`. `notes` say what is constant or left out."""

    rows: pd.DataFrame
    names: list[str]
    notes: list[str]

    @property
    def keys(self) -> Keys:
        return [(marks.key(**series_style(k)), name) for k, name in enumerate(self.names) if name]


def factors(study: Study) -> list[str]:
    """The columns that name a cell and its method."""
    return [*study.settings, "method"]


def in_cell(study: Study, table: pd.DataFrame, cell: Mapping[str, Any]) -> pd.DataFrame:
    """The rows that have these values."""
    for name, value in cell.items():
        if name not in factors(study) or name not in table or value not in table[name].tolist():
            raise BanditError(f"The study has no cell with {name} = {value!r}.")
        table = table[table[name] == value]
    return table


def described(cell: Mapping[str, Any]) -> str:
    """Settings in words, such as `60 trials, emq`."""

    def phrase(name: str, value: Any) -> str:
        if name in SIZES:
            return f"{value:,} {SIZES[name]}"
        return label(value, 60) if name == "method" else f"{name} {label(value, 60)}"

    return ", ".join(phrase(name, value) for name, value in cell.items())


def caption(study: Study, cell: Mapping[str, Any]) -> str:
    """What holds for a whole figure."""
    return f"{described(cell)}; {counted(study.replications, 'replication')}.".lstrip("; ")


def split(study: Study, rows: pd.DataFrame, along: str | None = None) -> Series:
    """The series over every factor but `along`."""
    others = [name for name in factors(study) if name != along]
    varying = [name for name in others if rows[name].nunique() > 1]
    notes = [caption(study, {name: rows[name].iloc[0] for name in others if name not in varying})]
    if not varying:
        return Series(rows.assign(series=0), [""], notes)
    cells = rows[varying].drop_duplicates()
    if len(cells) > MOST_SERIES:
        notes.append(f"The first {MOST_SERIES} of {len(cells)} series are shown; choose by {' or '.join(varying)}.")
    cells = cells.head(MOST_SERIES)
    names = [described(cell) for cell in cells.to_dict("records")]
    return Series(rows.merge(cells.assign(series=range(len(cells))), on=varying), names, notes)


def bounds(rows: pd.DataFrame, measure: str) -> np.ndarray:
    """The lower and upper ends of the 95% Monte Carlo intervals, within what the measure can be."""
    margin = Z_95 * rows[f"{measure}_mcse"].fillna(0).to_numpy()
    return (rows[measure].to_numpy() + np.outer([-1, 1], margin)).clip(*RANGES[measure])


def curves(axes: Axes, rows: pd.DataFrame, along: str, measure: str, guides: Sequence[float]) -> None:
    """A line with error bars for each series, over a size."""
    for k, own in rows.sort_values(along).groupby("series"):
        axes.plot(own[along], own[measure], **series_style(k))
        axes.vlines(own[along], *bounds(own, measure), color=series_style(k)["color"], linewidth=3, alpha=0.3)
    for guide in guides:
        axes.axhline(guide, **GUIDE)
    marks.log_axis(axes.xaxis, rows[along])
    axes.set_xlabel(SIZES[along].capitalize())


def dots(axes: Axes, series: Series, names: list[str], column: str, measure: str, guides: Sequence[float]) -> None:
    """A row for each of `names`, found in `column`, with a dot and error bar for each series."""
    shifts = 0.7 * (np.arange(len(series.names)) + 0.5) / len(series.names) - 0.35
    for k, own in series.rows[series.rows[column].isin(names)].groupby("series"):
        places = own[column].map(names.index) + shifts[k]
        marks.intervals(axes, places, own[measure], *bounds(own, measure), **series_style(k))
    for guide in guides:
        axes.axvline(guide, **GUIDE)
    marks.name_rows(axes, names)
