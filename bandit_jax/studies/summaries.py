"""From the figures of each replication to a study's tables."""

import itertools
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from bandit_jax.inference.estimates import Z_95
from bandit_jax.studies.grid import Cell, Grid
from bandit_jax.studies.replications import Records, truth

Row = dict[str, Any]


def tables(grid: Grid, records: Mapping[str, Records], settings: list[str]) -> dict[str, pd.DataFrame]:
    """Each table has `settings` and `method` first. `records` holds, by cell key, the replications that are done."""
    makers = {
        "table": _subjects,
        "population": _population,
        "trade_offs": _trade_offs,
        "failures": _failures,
        "power": _power,
        "confusion": _confusion,
    }
    rows: dict[str, list[Row]] = {name: [] for name in makers}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # an error of one replication, or an r without variance, is NaN
        for cell, (k, method) in itertools.product(grid.cells, enumerate(grid.methods)):
            if cell.key in records:
                own = {name: values[:, k] for name, values in records[cell.key].items() if name != "index"}
                first = {name: cell.labels[name] for name in settings} | {"method": method}
                for name, make in makers.items():
                    rows[name] += [first | row for row in make(grid, cell, own)]
    made = {name: pd.DataFrame(own, columns=None if own else [*settings, "method"]) for name, own in rows.items()}
    if len(confusion := made["confusion"]):
        column = [name for name in settings if name != "model"] + ["method", "chosen"]
        confusion["inversion"] = confusion["share"] / confusion.groupby(column)["share"].transform("sum")
    return made


def _mean(name: str, values: np.ndarray) -> Row:
    """The mean over replications, and its Monte Carlo error."""
    values = values[~np.isnan(values)].astype(float)
    return {name: values.mean(), f"{name}_mcse": values.std(ddof=1) / np.sqrt(len(values))}


def _root_mean(name: str, squares: np.ndarray) -> Row:
    mean, error = _mean(name, squares).values()
    return {name: np.sqrt(mean), f"{name}_mcse": error / (2 * np.sqrt(mean))}


def _linked(cell: Cell) -> list[str]:
    return [parameter.linked_name for parameter in cell.source.agent.free]


def _subjects(grid: Grid, cell: Cell, own: Records) -> Iterator[Row]:
    names = _linked(cell) + [parameter.name for parameter in cell.source.agent.free]
    for k, name in enumerate(names):
        if names.index(name) == k:
            figures = _mean("bias", own["bias"][:, k]) | _root_mean("rmse", own["rmse"][:, k] ** 2)
            figures |= _mean("r", own["r"][:, k]) | _mean("coverage", own["coverage"][:, k])
            yield {"parameter": name, **figures, "replications": len(own["r"])}


def _population(grid: Grid, cell: Cell, own: Records) -> Iterator[Row]:
    for (k, name), statistic in itertools.product(enumerate(_linked(cell)), ("mean", "sd")):
        true, estimate, se = truth(grid, cell)[statistic][k], own[statistic][:, k], own[f"{statistic}_se"][:, k]
        error = estimate - true
        apart = error if statistic == "mean" else estimate * np.log(estimate / true)  # an SD's interval is on its log
        figures = _mean("bias", error) | _root_mean("rmse", error**2) | _mean("coverage", np.abs(apart) <= Z_95 * se)
        yield {"parameter": name, "statistic": statistic, "truth": true, "estimate": np.nanmean(estimate), **figures}


def _trade_offs(grid: Grid, cell: Cell, own: Records) -> Iterator[Row]:
    for (a, name), (b, other) in itertools.combinations(enumerate(_linked(cell)), 2):
        yield {"parameter": name, "other": other, **_mean("r", own["trade_off"][:, a, b])}


def _failures(grid: Grid, cell: Cell, own: Records) -> Iterator[Row]:
    failed = own["failed"] | own["candidate_failed"].any(axis=1) if cell.candidates else own["failed"]
    yield {
        "replications": len(failed),
        "n_failed": int(failed.sum()),
        "share_failed": failed.mean(),
        "share_odd_subjects": own["odd_subjects"].mean(),
    }


def _power(grid: Grid, cell: Cell, own: Records) -> Iterator[Row]:
    for k, name in enumerate(_linked(cell) if cell.effect is not None else []):
        true = truth(grid, cell)["effect"][k]
        covered = (own["effect_lo"][:, k] <= true) & (true <= own["effect_hi"][:, k])
        figures = (
            _mean("power", own["p"][:, k] < 0.05)
            | _mean("bias", own["effect"][:, k] - true)
            | _mean("coverage", covered)
        )
        yield {"parameter": name, "truth": true, "kind": "power" if true else "false positives", **figures}


def _confusion(grid: Grid, cell: Cell, own: Records) -> Iterator[Row]:
    for k, (agent, _) in enumerate(cell.candidates):
        chosen = np.nan_to_num(own["score"], nan=-np.inf).argmax(axis=1) == k
        yield {"chosen": agent.model.name, **_mean("share", chosen)}
