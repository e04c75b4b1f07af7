"""A methods section that could go in a paper, from what a result recorded."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bandit_jax.data import Data, printable
from bandit_jax.data.text import counted
from bandit_jax.inference.comparison import Comparison
from bandit_jax.inference.fitted import Fit
from bandit_jax.report import estimators, references
from bandit_jax.report.blocks import Block, Facts, Text
from bandit_jax.report.estimators import assigned, joined
from bandit_jax.studies.study import Study
from bandit_jax.tasks import get_task
from bandit_jax.version import __version__

RANKINGS = {
    "ibic": "the integrated Bayesian information criterion (iBIC; Huys et al., 2011): −2 × the log evidence, plus the "
    "number of population parameters × the log of the number of answered trials",
    "bic": "the Bayesian information criterion (BIC), summed over subjects",
    "log_evidence": "their log evidence under the prior, summed over subjects",
}
EVIDENCES = {
    "ibic": "each subject's approximate leave-one-subject-out log evidence",
    "bic": "each subject's −BIC/2",
    "log_evidence": "each subject's log evidence",
}
SCALES = {"log": "on a log scale", "logit": "on a logit scale", "identity": "as it is"}
DESIGN = {
    "model": "Model",
    "task": "Task",
    "population": "Population",
    "effect": "Effect",
    "n_subjects": "Subjects",
    "n_trials": "Trials",
}


def section(paragraphs: Sequence[str], info: Mapping[str, Any]) -> list[Block]:
    """The paragraphs, the software, and the works that they cite."""
    texts = [printable(text) for text in (*paragraphs, _software(info)) if text]
    cited = [("References" * (k == 0), work) for k, work in enumerate(references.cited_in(" ".join(texts)))]
    return [*map(Text, texts), Facts(cited)]


def of_fit(fit: Fit) -> list[str]:
    """The data and the model; then the estimation."""
    return [f"{_data(fit.data)} {_model(fit, fit.model)}", f"{_estimation(fit)} {_outcome(fit)}"]


def of_comparison(comparison: Comparison) -> list[str]:
    """The data and the models, their estimation, and their ranking."""
    fits, criterion = comparison.fits, comparison.criterion
    ways: dict[str, list[str]] = {}
    for name, fit in fits.items():
        ways.setdefault(_estimation(fit), []).append(name)
    sampled = any(fit.method == "nuts" for fit in fits.values())
    failed = [name for name, fit in fits.items() if not fit.converged]
    ranking = _sentences(
        f"The fit of {joined(failed)} did not converge." if failed else "All fits converged.",
        f"Models were ranked by {RANKINGS[criterion]}.",
        "A sampled model's evidence is that of the EM fit that started its sampler." if sampled else "",
        "The standard error of a difference is that of a sum over subjects. Model frequencies and protected exceedance "
        "probabilities came from random-effects selection (Stephan et al., 2009; Rigoux et al., 2014) on "
        f"{EVIDENCES[criterion]}, under a Dirichlet prior of ones. The best model was {comparison.best}.",
    )
    return [
        _sentences(_data(fits[comparison.best].data), *(_model(fit, name) for name, fit in fits.items())),
        *(text if len(ways) == 1 else f"For {joined(names)}: {text}" for text, names in ways.items()),
        ranking,
    ]


def of_check(fit: Fit, options: Mapping[str, Any]) -> str:
    """The predictive checks."""
    what = f"Learning curves, arm shares and stay probabilities were checked against the model {fit.model}"
    if "task" not in options and "payoffs" not in options:
        return f"{what} one step ahead: at each subject's estimates, given the real history before each choice."
    paid = f"the task {get_task(options['task']).name}" if "task" in options else "the recorded payoffs"
    return (
        f"{what} in {options.get('n_simulations', 100):,} simulations (seed {options.get('seed', 0)}), in which it "
        f"played each subject's trials at that subject's estimates, paid by {paid}."
    )


def design_of(study: Study) -> dict[str, str]:
    """Each setting of the grid, with its values."""
    info, table = study.info, study.table
    values = {name: table[name].unique().tolist() for name in study.settings}
    values |= {name: [value] for name, value in info["constants"].items() if value}
    found = {title: values[name] for name, title in DESIGN.items() if values.get(name)}
    found |= {"Method": info["design"]["methods"], "Candidates": info["design"]["candidates"]}
    return {title: printable(joined(own)) for title, own in found.items() if own}


def of_study(study: Study) -> list[str]:
    """The simulations, their estimation, and the measures."""
    design = study.info["design"]
    settings, methods = design["options"], design["methods"]
    grid = "; ".join(f"{title.lower()}: {own}" for title, own in design_of(study).items() if title in DESIGN.values())
    simulated = _sentences(
        f"We {'simulated' if study.complete else 'set out to simulate'} {counted(study.replications, 'data set')} "
        f"(seed {study.seed}) for each combination of these settings ({grid}).",
        "Subjects' parameters were drawn from a normal population on the scale of estimation.",
        _truth(study),
        f"Each data set was fitted with the model that made it, by {joined(methods)}.",
        f"These were held fixed: {assigned(settings['fixed'])}." if settings["fixed"] else "",
    )
    names = set(study.population.get("parameter", []))
    unbounded = any(not name.startswith(("log_", "logit_")) for name in names)
    measures = _sentences(
        "We report bias (estimate less truth), RMSE, Pearson's r and the coverage of 95% intervals, taken over each "
        "data set's subjects and pooled over data sets, with Monte Carlo standard errors. Fits that failed to "
        "converge were counted and kept.",
        _power(design) if design["predictor"] else "",
        f"For model recovery, which Wilson and Collins (2019) describe, {joined(design['candidates'])} were fitted to "
        "each data set, and the best was chosen by iBIC under a hierarchical method, by log evidence under map and "
        "by BIC under mle."
        if design["candidates"]
        else "",
    )
    return [simulated, *(f"Method {m}. {estimators.describe(m, settings, unbounded)}" for m in methods), measures]


def sampler_figures(sampler: Mapping[str, Any]) -> str:
    """How well the chains mixed."""
    return (
        f"split R-hat at most {sampler['r_hat']:.3f}, an effective sample size of at least {sampler['ess']:.0f}, "
        f"and {counted(sampler['divergences'], 'divergence')}"
    )


def _sentences(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _data(data: Data) -> str:
    missed, scale = int(np.count_nonzero(data.choice < 0)), data.reading.get("reward_scale", 1)
    return _sentences(
        f"We modelled the choices of {counted(data.n_subjects, 'subject')} among {counted(data.n_arms, 'arm')}, "
        f"{counted(len(data.choice), 'trial')} in all.",
        f"Missed trials ({missed:,}) added nothing to the likelihood and changed no values." if missed else "",
        "" if data.forced is None else "Forced trials changed values but added nothing to the likelihood.",
        "" if data.feedback is None else "Trials without feedback counted in the likelihood and taught nothing.",
        "" if data.offered is None else "Each choice was among the arms on offer.",
        "" if data.reset is None else "Values started afresh in each block.",
        f"Each of the {len(data.states)} interleaved states had values of its own." if data.states else "",
        "" if scale == 1 else f"Rewards were divided by {scale:g}.",
    )


def _model(fit: Fit, name: str) -> str:
    info, settings = fit.info, fit.settings
    source = f", after {joined(info['source'].split('; '))}," if info["source"] else ""
    scales = joined(list(dict.fromkeys(f"{p.name} {SCALES[p.link]}" for _, _, p in fit.parameters)))
    fixed = {name: value for name, value in info["held"].items() if name not in settings["shared"]}
    tied = joined([f"{name} equalled {other}" for name, other in settings["tied"].items()])
    varying = joined(list(dict.fromkeys(p.name for natural, _, p in fit.parameters if natural != p.name)))
    return _sentences(
        f"The model {name}{source} is: {info['equations'].rstrip('.')}." if info["equations"] else "",
        f"For each subject, {name} estimates {scales}.",
        f"We fixed {assigned(fixed)}." if fixed else "",
        f"By constraint, {tied}." if tied else "",
        f"The bounds were {assigned(settings['bounds'])}." if settings["bounds"] else "",
        f"One value for all subjects was estimated for {joined(settings['shared'])}." if settings["shared"] else "",
        f"Each level of {settings['within']} ({joined(info['levels'])}) had its own {varying}." if varying else "",
    )


def _estimation(fit: Fit) -> str:
    settings, free = fit.settings, [p for _, _, p in fit.parameters]
    tests = (
        "Effects have 95% posterior intervals, and as p-value twice the smaller posterior tail beyond zero."
        if fit.method == "nuts"
        else "Effects were estimated within the hierarchy and given two-sided t tests, which allow for the uncertainty "
        "of each subject's estimate."
    )
    return _sentences(
        estimators.describe(fit.method, settings, any(p.link == "identity" for p in free), [p.name for p in free]),
        f"The population's means followed the formula {settings['covariates']}." if settings["covariates"] else "",
        tests if (fit.effects["term"] != "Intercept").any() else "",
    )


def _outcome(fit: Fit) -> str:
    odd = int((fit.subjects["status"] != "ok").sum())
    if sampler := fit.info.get("sampler"):
        ending = f"The chains had {sampler_figures(sampler)}."
    else:
        ending = f"EM ran for {counted(len(fit.trace) - 1, 'iteration')}." if len(fit.trace) else ""
    return _sentences(
        ending,
        "The fit converged." if fit.converged else "The fit did not converge.",
        f"The status of {counted(odd, 'subject')} was not ok; none was removed." if odd else "",
    )


def _truth(study: Study) -> str:
    if study.population.empty:
        return ""
    truth = study.population[["parameter", "statistic", "truth"]].round(9).drop_duplicates()
    if truth.duplicated(["parameter", "statistic"]).any():
        return "Its means and SDs differed by cell, and are tabulated with their recovery."
    values = truth.pivot(index="parameter", columns="statistic", values="truth").loc[truth["parameter"].unique()]
    each = [f"{name} had mean {own['mean']:.3g} and SD {own['sd']:.3g}" for name, own in values.iterrows()]
    return f"In it, {'; '.join(each)}."


def _power(design: Mapping[str, Any]) -> str:
    kind, share = design["predictor"]
    effect = f"a difference between groups of {share:.0%} and {1 - share:.0%} of the subjects"
    return (
        f"The effect was {effect if kind == 'group' else 'a correlation with a normally distributed symptom'}. Power "
        "is the share of data sets with a two-sided p below 0.05, from a covariate within the hierarchy or, under mle "
        "and map, from a regression on subjects' estimates."
    )


def _software(info: Mapping[str, Any]) -> str:
    settings = info["design"]["options"] if "design" in info else info["settings"]
    run = f"in {settings['precision']}" + (f" with seed {settings['seed']}" if "seed" in settings else "")
    if not (versions := info.get("versions")):
        return (
            f"The analysis used bandit_jax, on JAX (Bradbury et al., 2018), {run}. It recorded no versions; "
            f"this report is by bandit_jax {__version__}."
        )
    others = [f"{name} {version}" for name, version in versions.items() if name not in ("bandit_jax", "jax")]
    stack = joined([f"JAX {versions['jax']} (Bradbury et al., 2018)", *others])
    return f"The analysis used bandit_jax {versions['bandit_jax']}, on {stack}, {run}."
