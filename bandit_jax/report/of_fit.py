"""The report of a fit, in sections that a comparison also shows for its best model."""

import math
from typing import Any

import pandas as pd

from bandit_jax import plot
from bandit_jax.data import Data, printable
from bandit_jax.data.text import counted
from bandit_jax.inference.fitted import METHOD_NAMES, Fit
from bandit_jax.plot.predictive import checked
from bandit_jax.plot.relations import effects_of
from bandit_jax.report import methods
from bandit_jax.report.blocks import Block, Facts, Page, Text, alerts, picture, table

QUALITY_CHUNK = 20_000  # subjects at a time, which keeps the temporaries small
BANDS = (
    "The bands hold the chance in the choices and, where a population was estimated, the uncertainty of each "
    "subject's parameters. With many subjects they are narrow, so judge a miss by its size."
)


def page(fit: Fit, check_options: dict[str, Any]) -> Page:
    """The whole report."""
    checks, how_checked = predictive_checks(fit, check_options)  # first, so that a bad option is refused at once
    sections = {
        "Data": reading(fit.data),
        "Estimates": estimates(fit),
        "Effects": effects(fit),
        "Diagnostics": diagnostics(fit),
        "Predictive checks": checks,
        "Methods": methods.section([*methods.of_fit(fit), how_checked], fit.info),
    }
    lead = Text(f"{counted(fit.data.n_subjects, 'subject')}, fitted by {METHOD_NAMES[fit.method]} ({fit.method}).")
    return Page(f"Fit of the model {printable(fit.model)}", [lead, *alerts(warnings(fit))], sections)


def warnings(fit: Fit) -> list[str]:
    """What the reader should know first."""
    return ([] if fit.converged else ["This fit has not converged."]) + fit.warnings


def reading(data: Data) -> list[Block]:
    """How the data was read."""
    lines = (line.partition(":") for line in data.describe().splitlines())
    return [Facts([(heading, text.strip()) for heading, _, text in lines])]


def estimates(fit: Fit) -> list[Block]:
    """The population, and the subjects."""
    if len(fit.trace):
        title, note = "Population", "The mean and SD are on the scale of estimation, and the median on the natural one."
        note += " The SD is what the covariates leave unexplained." if len(fit.info["terms"]) > 1 else ""
    else:
        title = "Summary of the estimates"
        note = "No population was estimated: this describes the estimates of the subjects whose status is ok."
    natural = [name + end for name, _, _ in fit.parameters for end in ("", "_lo", "_hi")]
    subjects = fit.subjects[["subject", "n_trials", "status", *natural, "log_lik"]]
    return [
        *table(fit.population, title, note),
        *_pictures(fit, "population", "subjects"),
        *table(subjects, "Each subject's estimates", "On the natural scale, with 95% intervals from _lo to _hi."),
        *table(fit.correlations, "Correlations", "On the scale of estimation, with 95% intervals."),
        *_pictures(fit, "correlations"),
    ]


def effects(fit: Fit) -> list[Block]:
    """Nothing for a fit without covariates or conditions."""
    if effects_of(fit).empty:
        return []
    note = "On the scale of estimation, with 95% intervals. The p-values are not corrected for multiple tests."
    medians = "Medians on the natural scale or, where there is a reference, differences from it."
    return [*table(fit.effects, "Terms", note), *_pictures(fit, "effects"), *table(fit.groups, "Groups", medians)]


def diagnostics(fit: Fit) -> list[Block]:
    """Convergence, the sampler, subjects' statuses and the quality of their play."""
    subjects = fit.subjects
    odd = subjects.loc[subjects["status"] != "ok", ["subject", "n_trials", "status"]]
    quality = _flagged(fit.data)
    counts = ", ".join(
        f"{count:,} {flags}" for flags, count in quality["flags"].str.split(", ").explode().value_counts().items()
    )
    facts = [
        *_convergence(fit),
        ("Status", "; ".join(f"{n:,} {printable(status)}" for status, n in subjects["status"].value_counts().items())),
        ("Warnings", f"{len(fit.warnings)}, at the top of this page" if fit.warnings else "none"),
        ("Quality flags", counts or "none"),
    ]
    return [
        Facts(facts),
        *table(odd, "Subjects whose status is not ok"),
        *table(quality, "Subjects with quality flags", "The flags need no model, and exclude nobody from the fit."),
        *_pictures(fit, "convergence"),
    ]


def predictive_checks(fit: Fit, options: dict[str, Any]) -> tuple[list[Block], str]:
    """The checks, or why there are none; and their paragraph of the methods."""
    if fit.definition is None:
        why = (
            f"There are no predictive checks: {printable(fit.model)} is a model of your own, and a saved fit holds no "
            "code. Pass it again, with bj.load(folder, model=your_model) or --model FILE.py."
        )
        return [Text(why)], ""
    check, thinned = checked(fit, **options)
    curve = check.learning
    how = (
        "These checks are one step ahead, because the unchosen payoffs are unknown: the model is given the real "
        "history before each choice. That is a milder test than letting it play on its own, which takes a task "
        "(--task) or payoff columns (--payoffs)."
        if check.one_step_ahead
        else "These checks are by simulation: the model plays each subject's trials on its own."
    )
    inside = curve["data"].between(curve["lo"], curve["hi"]).sum()
    blocks = [
        Text(how),
        Text(f"The learning curve lies in the model's 95% band at {inside} of {len(curve)} points. {thinned}".strip()),
        picture(plot.check(check)),
        Text(BANDS, "note"),
        *table(
            check.stay, "Stay probabilities", "The share of choices that repeat the last, and the model's 95% band."
        ),
    ]
    return blocks, f"{methods.of_check(fit, options)} {thinned}".strip()


def _pictures(fit: Fit, *names: str) -> list[Block]:
    makers = plot.figures(fit)
    return [picture(makers[name]()) for name in names if name in makers]


def _convergence(fit: Fit) -> list[tuple[str, str]]:
    info, facts = fit.info, [("Converged", "yes" if fit.converged else "NO")]
    if len(fit.trace):
        ending = "converged" if info["population_converged"] else "did NOT converge"
        facts.append(("EM", f"{ending} after {counted(len(fit.trace) - 1, 'iteration')}"))
    if sampler := info.get("sampler"):
        facts.append(("Sampler", methods.sampler_figures(sampler)))
    if not math.isnan(fit.log_evidence):
        facts.append(("Log evidence", f"{fit.log_evidence:.2f}"))
    return [*facts, ("Log-likelihood", f"{fit.subjects['log_lik'].sum():.2f}")]


def _flagged(data: Data) -> pd.DataFrame:
    starts = range(0, data.n_subjects, QUALITY_CHUNK)
    parts = (data.select(slice(start, start + QUALITY_CHUNK)) if len(starts) > 1 else data for start in starts)
    quality = pd.concat([part.quality() for part in parts])
    return quality.loc[quality["flags"] != "", ["subject", "n_trials", "n_missed", "p_chance", "flags"]]
