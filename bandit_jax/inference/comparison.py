"""`bj.compare`: which model accounts best for the same data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bandit_jax.data import printable
from bandit_jax.data.text import listed
from bandit_jax.errors import BanditError, unknown
from bandit_jax.inference import fitting, problem
from bandit_jax.inference.effects import Within
from bandit_jax.inference.fitted import Fit
from bandit_jax.inference.options import Options
from bandit_jax.inference.results import Fact, Result, Section, Table
from bandit_jax.inference.selection import random_effects
from bandit_jax.models.agent import Constraints, scalar_parameters
from bandit_jax.models.catalogue import get_model
from bandit_jax.models.interface import Model

BY_PARAMETER = ("fixed", "free", "tied", "bounds", "priors", "shared", "vary", "prior_mean", "prior_sd")
CRITERIA = {
    "ibic": "iBIC",
    "bic": "BIC",
    "aic": "AIC",
    "loo": "leave-one-subject-out evidence",
    "log_evidence": "log evidence",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """Models of the same data, ranked.

    Attributes:
        table: A row per model, the best first. Each criterion has its distance from the best model (`delta_`), with
            the standard error of that distance over subjects.
        subjects: A row per subject: its best model, that model's probability, and its log evidence under each.
        best: The name of the first model.
        criterion: What ranks them: `ibic`, or `log_evidence` under a given prior, or `bic` under `mle`.
        fits: Each model's fit, by name.
    """

    fits: Mapping[str, Fit]

    kind: ClassVar[str] = "comparison"
    table, subjects = Table(), Table()
    best, criterion, method, omnibus_risk = (Fact() for _ in range(4))

    def sections(self) -> list[Section]:
        table, ranked = self._tables["table"], self.criterion
        columns = [ranked, f"delta_{ranked}", f"delta_{ranked}_se", "delta_loo", "delta_loo_se", "delta_aic"]
        shown = [
            "model",
            "n_parameters",
            *(c for c in columns if c in table),
            "frequency",
            "protected_exceedance",
            "n_best",
        ]
        notes = [f"- {printable(name)}: {printable(text)}" for name, fit in self.fits.items() for text in fit.warnings]
        sections: list[Section] = [
            ("Data", self.fits[self.best].data.describe()),
            (f"Models fitted by {self.method}, ranked by {CRITERIA[ranked]}. The best is {self.best}.", table[shown]),
        ]
        return sections + ([("Warnings", "\n".join(notes))] if notes else [])


def compare(
    data: Any, models: Sequence[Any] | Mapping[str, Any] | None = None, method: str = "emq", **options: Any
) -> Comparison:
    """Fits each model to the data and ranks them; or, given fits alone, ranks those.

    Args:
        data: The data; or, with no `models`, a list or dict of fits.
        models: Names, `bj.Model`s or fits of this data, in a list or in a dict that names them.
        method: As for `bj.fit`.
        **options: As for `bj.fit`. One that names a parameter applies to the models that have it.
    """
    entries = data if models is None else models
    if not isinstance(entries, Mapping | list | tuple) or len(entries) < 2:
        raise BanditError(
            'compare needs two models or more: bj.compare(data, ["q", "q+dual"]) or bj.compare([fit, other]).'
        )
    if not isinstance(entries, Mapping):
        names = [entry.model if isinstance(entry, Fit) else get_model(entry).name for entry in entries]
        entries = {
            name if names.count(name) == 1 else f"{name} ({k + 1})": e
            for k, (name, e) in enumerate(zip(names, entries))
        }
    unfitted = {name: get_model(entry) for name, entry in entries.items() if not isinstance(entry, Fit)}
    if models is None:
        if unfitted:
            raise BanditError("Without data, compare takes only fits. Write bj.compare(data, models).")
        return _rank(dict(entries), None)
    data = fitting.as_data(data)
    shares = _share_out(unfitted, data, str(method).lower(), options)
    fits = {
        name: fitting.fit(data, unfitted[name], method, **shares[name]) if name in unfitted else entries[name]
        for name in entries
    }
    return _rank(fits, data.fingerprint())


def _share_out(
    models: Mapping[str, Model], data: Any, method: str, given: Mapping[str, Any]
) -> dict[str, dict[str, Any]]:
    """Each model's options, all checked before the first is fitted."""
    settings = [p.name for model in models.values() for p in model.parameters if p.default is not None]
    options, shares = Options.of(method, given, settings), {}
    known = {
        name: [own for p in scalar_parameters(model, data.n_arms).values() for own in (p.name, p.linked_name)]
        for name, model in models.items()
    }
    everything = list(dict.fromkeys(parameter for own in known.values() for parameter in own))
    by_name = {option: getattr(options, option) for option in BY_PARAMETER}
    by_name = {k: v for k, v in by_name.items() if isinstance(v, Mapping) or not k.startswith("prior_")}
    for option, asked in by_name.items():
        for parameter in set(asked) - set(everything):
            raise unknown(f"parameter in `{option}`:", parameter, everything)
    for name, model in models.items():
        shares[name] = dict(vars(options))
        for option, asked in by_name.items():
            kept = [parameter for parameter in asked if parameter in known[name]]
            shares[name][option] = {own: asked[own] for own in kept} if isinstance(asked, Mapping) else kept
        if options.vary and not shares[name]["vary"]:
            shares[name]["within"] = None
        problem.checked_agent(model, data, Constraints(), Within())
    return shares


def scores(
    log_lik: np.ndarray,
    log_evidence: Any,
    loo: Any,
    n_trials: np.ndarray,
    n_subject_parameters: int,
    n_group_parameters: int,
) -> dict[str, np.ndarray]:
    """Each subject's share of each criterion, subjects last. The first ranks models, and the last is its evidence."""
    n = n_trials.shape[-1]
    penalty = n_group_parameters * np.log(n_trials.sum(axis=-1, keepdims=True)) / n
    if log_evidence is None:
        bic = -2 * log_lik + n_subject_parameters * np.log(np.maximum(n_trials, 1)) + penalty
        aic = -2 * log_lik + 2 * n_subject_parameters * (n_trials > 0) + 2 * n_group_parameters / n
        return {"bic": bic, "aic": aic, "log_lik": log_lik, "evidence": -bic / 2}
    if loo is None:
        return {"log_evidence": log_evidence, "evidence": log_evidence}
    return {"ibic": -2 * log_evidence + penalty, "loo": loo, "log_evidence": log_evidence, "evidence": loo}


def _scores_of(fit: Fit) -> dict[str, np.ndarray]:
    subjects = fit.subjects
    columns = [
        subjects[name].to_numpy() if name in subjects else None
        for name in ("log_lik", "log_evidence", "loo_evidence", "n_trials")
    ]
    found = scores(*columns, len(fit.parameters), fit.info["n_group_parameters"])  # type: ignore[call-arg, arg-type]
    if (broken := ~np.isfinite(found["evidence"])).any():
        raise BanditError(
            f"{fit.model!r} has no finite evidence for subjects {listed(subjects['subject'][broken].tolist())}."
        )
    return found


def _rank(fits: dict[str, Fit], fingerprint: str | None) -> Comparison:
    first = next(iter(fits.values()))
    prints = {id(data): data.fingerprint() for data in {id(fit.data): fit.data for fit in fits.values()}.values()}
    if others := [
        name for name, fit in fits.items() if prints[id(fit.data)] != (fingerprint or prints[id(first.data)])
    ]:
        raise BanditError(
            f"Fits of different data can't be compared: {listed(others)} saw other subjects, trials or reading options."
        )
    kinds = {(fit.method.replace("nuts", "emq"), "loo_evidence" in fit.subjects) for fit in fits.values()}
    if len(kinds) > 1:
        methods = ", ".join(f"{name} by {fit.method}" for name, fit in fits.items())
        raise BanditError(
            f"Fits by different methods can't be compared ({methods}). Fit all alike, and all or none with `prior`."
        )
    each = [_scores_of(fit) for fit in fits.values()]
    found = {name: np.array([own[name] for own in each]) for name in each[0]}
    evidence, criterion, names = found.pop("evidence").T, next(iter(found)), np.array(list(fits), object)
    answered = first.subjects["n_trials"].to_numpy() > 0
    selection = random_effects(evidence[answered])
    table = pd.DataFrame({"model": list(fits), "n_parameters": [len(fit.parameters) for fit in fits.values()]})
    for name, values in found.items():
        table[name] = values.sum(axis=1)
        if name == criterion or name in ("aic", "loo"):
            gaps = values - values[table[name].argmin() if name.endswith("ic") else table[name].argmax()]
            spread = gaps[:, answered].std(axis=1, ddof=1) if answered.sum() > 1 else np.nan
            table[f"delta_{name}"], table[f"delta_{name}_se"] = gaps.sum(axis=1), spread * np.sqrt(answered.sum())
    winner = evidence.argmax(axis=1)
    table = table.assign(
        frequency=selection.frequency,
        exceedance=selection.exceedance,
        protected_exceedance=selection.protected_exceedance,
        n_best=np.bincount(winner[answered], minlength=len(fits)),
    ).sort_values(criterion, ascending=criterion.endswith("ic"), kind="stable", ignore_index=True)
    probability = np.full(len(answered), np.nan)
    probability[answered] = np.take_along_axis(selection.attribution, winner[answered, None], axis=1)[:, 0]
    subjects = pd.DataFrame(
        {"subject": first.data.subjects, "best": np.where(answered, names[winner], ""), "probability": probability}
    )
    subjects = subjects.assign(**{f"evidence[{name}]": column for name, column in zip(fits, evidence.T)})
    info = {
        "best": table["model"][0],
        "criterion": criterion,
        "method": first.method,
        "omnibus_risk": selection.omnibus_risk,
    }
    return Comparison({"table": table, "subjects": subjects}, info, fits)
