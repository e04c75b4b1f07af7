"""The report of a model comparison."""

from typing import Any

from bandit_jax import plot
from bandit_jax.data import printable
from bandit_jax.data.text import counted
from bandit_jax.inference.comparison import CRITERIA, Comparison
from bandit_jax.report import methods, of_fit
from bandit_jax.report.blocks import Block, Page, Text, alerts, picture, table

SELECTION = ["frequency", "exceedance", "protected_exceedance", "n_best"]


def page(comparison: Comparison, check_options: dict[str, Any]) -> Page:
    """The ranking, and then the best model's fit."""
    best, name = comparison.fits[comparison.best], printable(comparison.best)
    checks, how_checked = of_fit.predictive_checks(best, check_options)
    effects = of_fit.effects(best)
    whose = Text(f"Of the best model, {name}.", "note")
    paragraphs = [*methods.of_comparison(comparison), how_checked]
    sections: dict[str, list[Block]] = {
        "Data": of_fit.reading(best.data),
        "Comparison": _ranking(comparison),
        "Estimates": [whose, *of_fit.estimates(best)],
        "Effects": [whose, *effects] if effects else [],
        "Diagnostics": [whose, *of_fit.diagnostics(best)],
        "Predictive checks": [whose, *checks],
        "Methods": methods.section(paragraphs, best.info),
    }
    lead = Text(f"{counted(best.data.n_subjects, 'subject')}. The best by {CRITERIA[comparison.criterion]} is {name}.")
    warnings = [f"{model}: {text}" for model, fit in comparison.fits.items() for text in of_fit.warnings(fit)]
    return Page(f"Comparison of {len(comparison.fits)} models", [lead, *alerts(warnings)], sections)


def _ranking(comparison: Comparison) -> list[Block]:
    ranked = comparison.table
    distances = "A delta is the distance from the best model by that criterion, with its standard error over subjects."
    risk = f"The probability that all models are equally frequent is {comparison.omnibus_risk:.3g}."
    return [
        picture(plot.comparison(comparison)),
        *table(ranked.drop(columns=SELECTION), "Criteria", distances),
        *table(ranked[["model", *SELECTION]], "Random-effects selection", risk),
        *table(comparison.subjects, "Each subject's best model"),
    ]
