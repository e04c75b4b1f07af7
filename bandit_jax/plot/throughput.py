"""Benchmarks: subjects fitted per second, against the number of subjects."""

from collections.abc import Mapping

import pandas as pd

from bandit_jax.data.text import listed, quoted
from bandit_jax.errors import BanditError
from bandit_jax.plot import marks
from bandit_jax.plot.canvas import Plot, finish, leftmost, panels
from bandit_jax.plot.inputs import require
from bandit_jax.plot.style import PALE, label, series_style, styled

COLUMNS = ["model", "precision", "n_subjects", "n_trials", "subjects_per_second"]


@styled
def bench(results: Mapping[str, pd.DataFrame]) -> Plot:
    """A panel per model and number of trials, with a line per run and precision.

    Args:
        results: By the run's name, a frame with the columns model, precision, n_subjects, n_trials and
            subjects_per_second.
    """
    table = _joined(results)
    lines = list(dict.fromkeys(zip(table["run"], table["precision"])))
    cases = table.groupby(["model", "n_trials"], sort=False)
    figure, axes = panels(len(cases), (3.4, 2.8))
    speeds = table["subjects_per_second"]
    for own, ((model, n_trials), rows) in zip(axes, cases):
        for line, points in rows.sort_values("n_subjects").groupby(["run", "precision"], sort=False):
            own.plot(points["n_subjects"], points["subjects_per_second"], **series_style(lines.index(line)))
        own.set(title=f"{label(model, 28)}, {n_trials:,} trials", ylim=(speeds.min() / 2, speeds.max() * 2))
        own.set(xlabel="Subjects", ylabel="Subjects per second" if leftmost(own) else "")
        marks.log_axis(own.xaxis, rows["n_subjects"])
        marks.log_axis(own.yaxis)
        own.grid(axis="y", color=PALE)
    keys = [(marks.key(**series_style(k)), f"{run}, {precision}") for k, (run, precision) in enumerate(lines)]
    return finish(figure, "Throughput", keys=keys)


def _joined(results: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    require(results, "plot.bench", Mapping)
    for name, frame in results.items():
        if absent := [column for column in COLUMNS if column not in frame]:
            raise BanditError(f"The benchmark {quoted(name)} lacks the columns {listed(absent)}.")
    frames = [frame[frame["subjects_per_second"] > 0].assign(run=name) for name, frame in results.items()]
    if not any(map(len, frames)):
        raise BanditError("There are no benchmark results to plot.")
    return pd.concat([frame for frame in frames if len(frame)], ignore_index=True)
