"""The result of a fit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pandas as pd

from bandit_jax.data import Data, printable
from bandit_jax.data.text import counted, listed
from bandit_jax.errors import BanditError, import_extra
from bandit_jax.inference import accuracy
from bandit_jax.inference.results import Fact, Result, Section, Table
from bandit_jax.models.agent import Agent, Constraints, bind
from bandit_jax.models.catalogue import get_model
from bandit_jax.models.interface import Model
from bandit_jax.models.parameters import Parameter

if TYPE_CHECKING:
    from bandit_jax.studies.predictive import Check
    from bandit_jax.tasks import Task

METHOD_NAMES = {
    "mle": "maximum likelihood",
    "map": "maximum a posteriori",
    "eml": "hierarchical EM with Laplace's approximation",
    "emq": "hierarchical EM with numerical integration",
    "nuts": "full Bayes with the No-U-Turn sampler",
}


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Result):
    """A fitted model.

    Attributes:
        subjects: A row per subject, with its status, estimates and 95% intervals.
        population: Each parameter's mean and SD on the scale of estimation, and its median on the natural one.
            Under `mle`, `map` or a given `prior`, they describe the estimates whose status is ok.
        effects: The formula's terms and the within-subject effects, with intervals and p-values.
        groups: Natural-scale medians of groups and conditions and, where `reference` is filled, their differences.
        correlations: Between parameters, and between the conditions of one.
        trace: The population at each EM iteration, the starting prior first.
        log_evidence: The summed log marginal likelihood; NaN under `mle`.
        converged: Whether the population and every subject's search did.
        warnings: What needs care.
        data: The trials.
        definition: The `Model`. After `bj.load` it is None for a user's own model, unless that is passed again.
        arrays: The sampler's draws, the trials' conditions and the population as a prior.
    """

    data: Data
    definition: Model | None
    arrays: Mapping[str, np.ndarray]

    kind: ClassVar[str] = "fit"
    subjects, population, effects, groups, correlations, trace = (Table() for _ in range(6))
    model, method, settings, converged, warnings = (Fact() for _ in range(5))

    @property
    def log_evidence(self) -> float:
        return math.nan if self._info["log_evidence"] is None else self._info["log_evidence"]

    @property
    def parameters(self) -> list[tuple[str, str, Parameter]]:
        """Each per-subject parameter's natural name, its name on the scale of estimation, and its link."""
        return [
            (own["natural"], own["linked"], Parameter(own["name"], float(own["low"]), float(own["high"])))
            for own in self._info["parameters"]
        ]

    def recovery(self, truth: pd.DataFrame) -> pd.DataFrame:
        """Bias (estimate less truth), RMSE, r and the coverage of 95% intervals, per parameter and on both scales."""
        rows = []
        for name, (estimate, low, high, true) in self.against(truth).items():
            figures = {key: float(value) for key, value in accuracy.measures(estimate, low, high, true).items()}
            rows.append({"parameter": name, **figures, "n": int(np.isfinite(estimate).sum())})
        return pd.DataFrame(rows)

    def against(self, truth: pd.DataFrame) -> dict[str, np.ndarray]:
        """By parameter, on both scales: rows of the estimates, their lower and upper bounds, and the truth."""
        if not isinstance(truth := getattr(truth, "truth", truth), pd.DataFrame):
            raise BanditError("truth must be a frame with a row per subject, such as `sim.truth`.")
        subjects, linked_rows, natural_rows = self._tables["subjects"], {}, {}
        truth = accuracy.aligned(truth, subjects["subject"])
        for natural, linked, parameter in self.parameters:
            if linked in truth or natural in truth:
                true = truth[linked].to_numpy(float) if linked in truth else parameter.to_linked(truth[natural])
                bounds = subjects[[f"{natural}_lo", f"{natural}_hi"]].to_numpy().T
                linked_rows[linked] = np.vstack([subjects[linked], parameter.to_linked(bounds), true])
                natural_rows[natural] = np.vstack([subjects[natural], bounds, parameter.to_natural(true)])
        if not linked_rows:
            raise BanditError(f"The truth has no column for any of {listed([name for _, name, _ in self.parameters])}.")
        return linked_rows | natural_rows

    def signals(self, data: Data | None = None) -> pd.DataFrame:
        """The model's values, probabilities and prediction errors on each trial, in the rows of the user's file.

        A loaded fit has the trials but not the file's other columns: pass the data again to get those.
        """
        from bandit_jax.inference.signals import signals_of

        return signals_of(self, data)

    def simulate(self, task: "Task | str | None" = None, payoffs: Sequence[str] | None = None, seed: int = 0) -> Data:
        """Surrogate data: the estimates play each subject's own trials, paid by `task` or by `payoffs` columns."""
        from bandit_jax.studies.surrogate import Surrogates

        return Surrogates(self, task, payoffs).draw(seed)

    def check(
        self,
        task: "Task | str | None" = None,
        payoffs: Sequence[str] | None = None,
        n_simulations: int = 100,
        seed: int = 0,
    ) -> "Check":
        """Learning curves and stay probabilities of the data against the model's bands.

        With a `task` or `payoffs` the model plays on its own. Without, it predicts one step ahead of the real history.
        """
        from bandit_jax.studies.predictive import check

        return check(self, task, payoffs, n_simulations, seed)

    def to_arviz(self) -> Any:
        """The draws of a `nuts` fit as an `xarray.DataTree`, with the groups that ArviZ expects."""
        if self.method != "nuts":
            raise BanditError(f"Only method 'nuts' makes draws; this fit used {self.method!r}.")
        xarray, groups = import_extra("xarray", "nuts"), dict[str, dict[str, Any]]()
        for key, values in self.arrays.items():
            group, _, name = key.partition(":")
            if group in ("posterior", "sample_stats"):
                last = {
                    "mean": ["parameter"],
                    "sd": ["parameter"],
                    "effect": ["parameter", "term"],
                    "covariance": ["parameter", "other"],
                    "x": ["parameter", "subject"],
                }
                groups.setdefault(group, {})[name] = (["chain", "draw", *last.get(name, [])], values)
        names, x = [linked for _, linked, _ in self.parameters], groups["posterior"].pop("x")[1]
        groups["posterior"] |= {
            name.replace("/", "_"): (["chain", "draw", "subject"], x[:, :, k]) for k, name in enumerate(names)
        }
        steps = {"chain": np.arange(x.shape[0]), "draw": np.arange(x.shape[1])}
        labels = {
            "parameter": names,
            "other": names,
            "term": self._info["terms"],
            "subject": self.data.subjects.tolist(),
        }
        coordinates = {"posterior": steps | labels, "sample_stats": steps}
        return xarray.DataTree.from_dict(
            {group: xarray.Dataset(own, coordinates[group]) for group, own in groups.items()}
        )

    @property
    def draws(self) -> Any:
        """The posterior draws of a `nuts` fit, as an `xarray.Dataset`."""
        return self.to_arviz()["posterior"].to_dataset()

    def agent(self) -> tuple[Agent, np.ndarray, np.ndarray]:
        """The agent that was fitted, its held values, and each subject's natural parameters."""
        if self.definition is None:
            raise BanditError(
                f"{self.model!r} is a model of your own, and a saved fit holds no code. "
                "Pass it again: bj.load(folder, model=your_model), or --model FILE.py."
            )
        info, settings = self._info, self._info["settings"]
        bounds = {p.name: (p.low, p.high) for _, _, p in self.parameters}
        asked = Constraints(info["held"], list(bounds), settings["tied"], bounds, vary=settings["vary"])
        agent, held = bind(get_model(self.definition), self.data.n_arms, asked, max(len(info["levels"]), 1))
        if [parameter.name for parameter in agent.free] != [p.name for _, _, p in self.parameters]:
            raise BanditError(f"That model's parameters are not those of the fit, {listed(list(bounds))}.")
        return agent, held, self._tables["subjects"][[natural for natural, _, _ in self.parameters]].to_numpy().T

    def plausible_values(self, rng: np.random.Generator) -> np.ndarray:
        """Natural parameters for each subject: a draw from its posterior, or its estimates under `mle` and `map`."""
        x = self._tables["subjects"][[linked for _, linked, _ in self.parameters]].to_numpy().T
        if "posterior:x" in self.arrays:
            draws = self.arrays["posterior:x"]
            x = draws[rng.integers(len(draws)), rng.integers(draws.shape[1])]
        elif "subjects:root" in self.arrays:
            x = x + (self.arrays["subjects:root"] * rng.standard_normal(x.shape)).sum(axis=1)
        return np.array([parameter.to_natural(row) for (_, _, parameter), row in zip(self.parameters, x)])

    def sections(self) -> list[Section]:
        info, tables = self._info, self._tables
        estimated = len(tables["trace"]) > 0
        lines = [f"Method:     {self.method} ({METHOD_NAMES[self.method]})"]
        if estimated:
            ending = "converged" if info["population_converged"] else "did NOT converge"
            lines.append(f"EM:         {ending} after {counted(len(tables['trace']) - 1, 'iteration')}")
        if sampler := info.get("sampler"):
            lines.append(
                f"Sampler:    {sampler['chains']} chains of {sampler['draws']} draws; "
                f"R-hat at most {sampler['r_hat']:.3f}, "
                f"effective sample size at least {sampler['ess']:.0f}, {counted(sampler['divergences'], 'divergence')}"
            )
        evidence = "" if math.isnan(self.log_evidence) else f"log evidence {self.log_evidence:.2f}; "
        lines.append(f"Fit:        {evidence}log-likelihood {tables['subjects']['log_lik'].sum():.2f}")
        if info["held"]:
            lines.append(f"Held:       {', '.join(f'{name} = {value:g}' for name, value in info['held'].items())}")
        counts = tables["subjects"]["status"].value_counts()
        lines.append(f"Status:     {'; '.join(f'{count:,} {printable(status)}' for status, count in counts.items())}")
        effects = tables["effects"] if (tables["effects"]["term"] != "Intercept").any() else tables["effects"][:0]
        sections: list[Section] = [
            ("Data", self.data.describe()),
            (f"Model {self.model}", "\n".join(lines)),
            ("Population" if estimated else "Subjects' estimates (those with status ok)", tables["population"]),
            ("Effects", effects),
            ("Groups' medians, and differences from a reference", tables["groups"]),
            ("Correlations", tables["correlations"]),
            ("Warnings", "\n".join(f"- {printable(warning)}" for warning in info["warnings"])),
        ]
        return [(title, body) for title, body in sections if len(body)]
