"""Models of the same data, side by side."""

import numpy as np

from bandit_jax.inference.comparison import CRITERIA, Comparison
from bandit_jax.plot import marks
from bandit_jax.plot.canvas import Plot, finish, panels
from bandit_jax.plot.inputs import require
from bandit_jax.plot.style import GUIDE, SKY, label, styled


@styled
def comparison(comparison: Comparison) -> Plot:
    """Each model's distance from the best, its share of the population, and how many subjects it suits best."""
    require(comparison, "plot.comparison", Comparison)
    table, criterion = comparison.table, CRITERIA[comparison.criterion]
    names, rows = table["model"].tolist(), np.arange(len(table))
    figure, axes = panels(4, (2.3, marks.rows_height(1.3 * len(names)) + 0.1), columns=4, names=names)
    delta, se = table[f"delta_{comparison.criterion}"], table[f"delta_{comparison.criterion}_se"]
    marks.intervals(axes[0], rows, delta, delta - se, delta + se)
    axes[0].axvline(0, **GUIDE)
    axes[0].set_xlabel(f"{criterion} less the best's")
    axes[0].locator_params(axis="x", nbins=4)
    shares = [
        ("frequency", "Frequency in the population", 1, "{:.2f}"),
        ("protected_exceedance", "Protected exceedance", 1, "{:.2f}"),
        ("n_best", "Subjects it suits best", max(table["n_best"].sum(), 1), "{:,.0f}"),
    ]
    for own, (column, title, whole, form) in zip(axes[1:], shares):
        own.bar_label(own.barh(rows, table[column], height=0.6, color=SKY), fmt=form, padding=3)
        own.set(xlim=(0, 1.3 * whole), xlabel=title)
        own.set_xticks([0, whole], ["0", f"{whole:,}"])
        own.spines["bottom"].set_bounds(0, whole)
    for own in axes:
        marks.name_rows(own, names)
        own.grid(visible=own is axes[0], axis="y")
    note = (
        f"{'Lower' if comparison.criterion.endswith('ic') else 'Higher'} {criterion} is better; lines span one "
        "standard error each way. Protected exceedance is the probability that a model is the most frequent."
    )
    return finish(figure, f"The best model by {criterion} is {label(comparison.best)}", [note])
