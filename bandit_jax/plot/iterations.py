"""The population's path through the iterations of EM."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from bandit_jax.data.text import counted
from bandit_jax.errors import BanditError
from bandit_jax.inference.fitted import Fit
from bandit_jax.plot.canvas import Movie, Plot, finish, leftmost, panels
from bandit_jax.plot.inputs import require
from bandit_jax.plot.marks import bell, evenly, key, padded
from bandit_jax.plot.style import BLACK, BLUE, GREY, label, series_style, styled

MOST_RIDGES, MOST_MARKERS = 14, 25
RIDGE_HEIGHT = 1.6  # in rows
SHADES = LinearSegmentedColormap.from_list("ridges", ["#DCECF7", BLUE])


@styled
def convergence(fit: Fit) -> Plot:
    """The log evidence and the population's means and SDs at each EM iteration."""
    trace, names = _trace(fit, "convergence"), [linked for _, linked, _ in fit.parameters]
    figure, axes = panels(3, (3.2, 2.8))
    marked = {"markevery": evenly(len(trace), MOST_MARKERS).tolist(), "markersize": 3.5}
    axes[0].plot(trace["iteration"], trace["log_evidence"], "o-", color=BLACK, **marked)  # type: ignore[arg-type]
    for k, name in enumerate(names):
        for own, statistic in zip(axes[1:], ("mean", "sd")):
            own.plot(trace["iteration"], trace[f"{name}_{statistic}"], **series_style(k) | marked)
    for own, title in zip(axes, ("Log evidence", "Population mean", "Population SD")):
        own.set(title=title, xlabel="Iteration")
        own.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes[2].set_ylim(bottom=0)
    ending = "converged" if fit.info["population_converged"] else "did NOT converge"
    title = f"EM {ending} after {counted(len(trace) - 1, 'iteration')}"
    return finish(figure, title, _notes(fit), [(key(**series_style(k)), name) for k, name in enumerate(names)])


@styled
def ridges(fit: Fit) -> Plot:
    """Each parameter's population as a ridge per EM iteration."""
    return _draw(fit)[0]


@styled
def animate_ridges(fit: Fit) -> Movie:
    """`ridges`, with one iteration added at a time."""
    figure, rows = _draw(fit)

    def reveal(last: int) -> None:
        for row, artists in enumerate(rows):
            for artist in artists:
                artist.set_visible(row <= last)

    return Movie(figure, reveal, range(len(rows)))


def _trace(fit: Fit, plot: str) -> pd.DataFrame:
    require(fit, f"plot.{plot}", Fit)
    if fit.trace.empty:
        raise BanditError(
            f"plot.{plot} shows the iterations of EM, and this fit estimated no population. "
            "Use method 'emq' or 'eml', without `prior`."
        )
    return fit.trace


def _notes(fit: Fit) -> list[str]:
    return ["Iteration 0 is the starting prior.", "The sampler started from this fit." if fit.method == "nuts" else ""]


def _draw(fit: Fit) -> tuple[Plot, list[tuple[Artist, ...]]]:
    """The figure, and the ridges of each iteration."""
    trace = _trace(fit, "ridges")
    shown = trace.iloc[evenly(len(trace), MOST_RIDGES)]
    figure, axes = panels(len(fit.parameters), (3.2, 1.4 + 0.14 * len(shown)))
    columns = []
    for own, (_, name, _) in zip(axes, fit.parameters):
        columns.append(_ridges(own, shown[f"{name}_mean"].to_numpy(), shown[f"{name}_sd"].to_numpy()))
        own.set_yticks(-np.arange(len(shown)), map(str, shown["iteration"]), size=8)
        own.set(xlabel=label(name), ylabel="Iteration" if leftmost(own) else "")
    thinned = f"{len(shown)} of {len(trace)} iterations are shown." if len(shown) < len(trace) else ""
    notes = [*_notes(fit), "Each density is drawn to the same height.", thinned]
    return finish(figure, "The population at each EM iteration", notes), list(zip(*columns))


def _ridges(axes: Axes, means: np.ndarray, sds: np.ndarray) -> list[Artist]:
    reach = np.minimum(2.5 * sds, 6 * sds[-1])  # a wide start would squash the rest
    limits = padded([means - reach, means + reach])
    made: list[Artist] = []
    for row, (mean, sd) in enumerate(zip(means, sds)):
        x = np.union1d(np.linspace(*limits, 100), (mean + sd * np.linspace(-4, 4, 81)).clip(*limits))
        top, shade = RIDGE_HEIGHT * bell(x, mean, sd) - row, SHADES((row + 1) / len(means))
        made.append(axes.fill_between(x, -row, top, facecolor=shade, edgecolor=GREY, linewidth=0.6, alpha=0.9))
    axes.set(xlim=limits, ylim=(0.8 - len(means), RIDGE_HEIGHT + 0.2))
    return made
