"""The result of a recovery study."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bandit_jax.data.text import counted, printable
from bandit_jax.errors import BanditError, unknown
from bandit_jax.inference.results import Fact, Result, Section, Table


@dataclass(frozen=True, eq=False, repr=False)
class Study(Result):
    """Many simulated fits. Each table starts with `settings` and `method`; `_mcse` is a Monte Carlo standard error.

    Attributes:
        table: How well subjects' parameters are recovered: bias, RMSE, r and coverage, on both scales.
        population: How well the population's means and SDs are.
        trade_offs: The correlation between the errors of two parameters.
        failures: The fits that didn't converge. They count in every other table too.
        power: With an `effect`, the share of p-values below 0.05. Where the truth is 0, they are false positives.
        confusion: With `compare`, the `share` of each model's data sets for which a model was `chosen`, and the
            `inversion`: the share of those choices that came from this model.
        settings: The columns that name a cell: those that the grid varies, `n_subjects` and `n_trials`.
        complete: False for one job of an array, while others are unfinished.
    """

    kind: ClassVar[str] = "study"
    table, population, trade_offs, failures, power, confusion = (Table() for _ in range(6))
    settings, complete, replications, seed = (Fact() for _ in range(4))

    def matrix(self, kind: str = "confusion", **cell: Any) -> pd.DataFrame:
        """The `confusion` or `inversion` matrix, with true models as rows.

        If there are several, name a cell, as in `n_trials=100`.
        """
        if kind not in ("confusion", "inversion"):
            raise unknown("matrix", kind, ["confusion", "inversion"])
        rows, others = self.confusion, [name for name in [*self.settings, "method"] if name != "model"]
        if rows.empty:
            raise BanditError("This study compared no models. Run it with compare=True.")
        for name, value in cell.items():
            if name not in others or value not in rows[name].tolist():
                raise BanditError(f"The study has no cell with {name} = {value!r}.")
            rows = rows[rows[name] == value]
        if open_settings := [name for name in others if rows[name].nunique() > 1]:
            raise BanditError(f"The study has several matrices. Choose one by {' and '.join(open_settings)}.")
        matrix = rows.pivot(index="model", columns="chosen", values="share" if kind == "confusion" else "inversion")
        return matrix.reindex(index=rows["model"].unique(), columns=rows["chosen"].unique())

    def needed(self, measure: str = "r", target: float = 0.8, along: str | None = None) -> pd.DataFrame:
        """How many trials or subjects it takes for `r`, or for `power`, to reach `target`.

        `needed` is the smallest size in the grid from which on it does, and `interpolated` is where it crosses, on
        a log scale. Both are NaN if the grid ends too soon. `along` is `n_trials` or `n_subjects`; unless it is
        set, trials for r and subjects for power.
        """
        if measure not in ("r", "power"):
            raise unknown("measure", measure, ["r", "power"])
        along = along or ("n_trials" if measure == "r" else "n_subjects")
        if along not in ("n_trials", "n_subjects"):
            raise unknown("size", along, ["n_trials", "n_subjects"])
        if not 0 < target < 1:
            raise BanditError(f"target must lie between 0 and 1, not {target!r}.")
        if measure == "power" and self.power.empty:
            raise BanditError("This study has no effect to detect. Run it with, say, effect={'logit_alpha': 0.5}.")
        table = self.table if measure == "r" else self.power.query("kind == 'power'")
        keys, rows = [name for name in [*self.settings, "method", "parameter"] if name != along], []
        for key, own in table.groupby(keys, sort=False):
            sizes, values = own.sort_values(along)[[along, measure]].to_numpy(float).T
            first = np.flatnonzero(~(values >= target)).max(initial=-1) + 1
            size = crossing = np.nan if first == len(sizes) else sizes[first]
            if 0 < first < len(sizes):
                crossing = np.ceil(
                    np.exp(np.interp(target, values[first - 1 : first + 1], np.log(sizes[first - 1 : first + 1])))
                    - 1e-9
                )
            rows.append((*key, size, crossing, values[-1]))
        return pd.DataFrame(rows, columns=[*keys, "needed", "interpolated", f"{measure}_at_largest"])

    def sections(self) -> list[Section]:
        tables, info = self._tables, self._info
        fixed = "; ".join(f"{name} {value}" for name, value in info["constants"].items() if value)
        size = f"{counted(len(info['design']['cells']), 'cell')} x {counted(info['replications'], 'replication')}"
        lines = [printable(f"{size}, seed {info['seed']}; {fixed}".rstrip("; "))]
        if len(failures := tables["failures"]):
            lines.append(
                f"{failures['n_failed'].sum():,} of {failures['replications'].sum():,} fits failed to converge."
            )
        if not self.complete:
            lines.append(
                "UNFINISHED: these are the replications so far. Run the study without `shard` to finish and save it."
            )

        def brief(table: pd.DataFrame) -> pd.DataFrame:
            return table[[name for name in table if not name.endswith("_mcse") and name != "replications"]]

        sections: list[Section] = [
            ("Recovery study", "\n".join(lines)),
            ("Subjects' parameters", brief(tables["table"])),
            ("Power and false positives", brief(tables["power"])),
            ("Model recovery", brief(tables["confusion"])),
        ]
        return [(title, body) for title, body in sections if len(body)]
