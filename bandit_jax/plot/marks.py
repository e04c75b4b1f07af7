"""What several plots draw: named rows, intervals, matrices and axes, and the choice of what fits in."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from bandit_jax.plot.canvas import leftmost
from bandit_jax.plot.style import BLUE, PALE, label

ROW = 0.26  # inches
MOST_TICKS = 6


def key(**style: Any) -> Line2D:
    """A legend's sample of a line or marker."""
    return Line2D([], [], **style)


def evenly(count: int, most: int) -> np.ndarray:
    """At most `most` of `count` positions, evenly spaced from the first to the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def padded(values: Any, share: float = 0.05) -> tuple[float, float]:
    """Limits a little beyond the finite values."""
    finite = np.asarray(values, float)[np.isfinite(values)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    margin = share * (high - low) or 0.5
    return low - margin, high + margin


def bulk(values: np.ndarray) -> np.ndarray:
    """The finite values, less any so far out that they would squash the others."""
    finite = values[np.isfinite(values)]
    if not finite.size:
        return finite
    low, high = np.quantile(finite, [0.1, 0.9], method="nearest")
    return finite[(finite >= low - 2 * (high - low)) & (finite <= high + 2 * (high - low))]


def bell(x: np.ndarray, mean: float, sd: float) -> np.ndarray:
    """A normal density, scaled to a height of 1."""
    return np.exp(-0.5 * ((x - mean) / sd) ** 2)


def rows_height(count: float) -> float:
    """The height of a panel with this many named rows."""
    return 0.95 + ROW * count


def name_rows(axes: Axes, names: Sequence[str], always: bool = False) -> None:
    """Rows from the top down. Unless `always`, only a panel that begins a row shows their names."""
    axes.set_yticks(range(len(names)), [label(name) for name in names])
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0, labelleft=always or leftmost(axes))
    axes.grid(axis="y", color=PALE, linewidth=0.6)


def intervals(axes: Axes, rows: Any, estimate: Any, low: Any, high: Any, **style: Any) -> Line2D:
    """A dot and a horizontal line in each of `rows`."""
    style = {"color": BLUE, "marker": "o"} | style | {"linestyle": "none"}
    axes.hlines(rows, low, high, color=style["color"], linewidth=1.3)
    return axes.plot(estimate, rows, **style)[0]


def log_axis(axis: Axis, ticks: Any = None) -> None:
    """A log scale in plain numbers, ticked at some of `ticks` if there are any."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log"})  # type: ignore[attr-defined]
    if ticks is None:
        low, high = axis.get_view_interval()
        axis.set_major_locator(LogLocator(subs=(1,) if high > 100 * low else (1, 2, 5), numticks=MOST_TICKS + 2))
    else:
        axis.set_ticks(_apart(np.unique(ticks)))
    axis.set_major_formatter(FuncFormatter(lambda value, _: _compact(value)))
    axis.set_minor_locator(NullLocator())


def _apart(ticks: np.ndarray) -> list[float]:
    kept, least = [ticks[0]], (ticks[-1] / ticks[0]) ** (1 / (MOST_TICKS + 2))
    for tick in ticks[1:]:
        kept += [tick] if tick >= least * kept[-1] else []
    return kept


def _compact(value: float) -> str:
    for size, suffix in (1e12, ""), (1e6, "M"), (1e3, "k"):
        if value >= size:
            return f"{value / size:g}{suffix}" if suffix else f"{value:.0e}"
    return f"{value:.3g}"


def heatmap(axes: Axes, matrix: pd.DataFrame, colours: str, low: float) -> None:
    """Values from `low` to 1, each written in its cell."""
    values = matrix.to_numpy(float)
    axes.imshow(values, cmap=colours, vmin=low, vmax=1, aspect="auto")
    axes.set_xticks(range(values.shape[1]), map(label, matrix.columns), rotation=35, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(values.shape[0]), map(label, matrix.index))
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    for row, column in np.argwhere(np.isfinite(values)):
        value = values[row, column]
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", color="white" if abs(value) > 0.6 else "black")
