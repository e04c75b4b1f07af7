"""From an estimator's arrays to the tables that users read."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandit_jax.inference import effects
from bandit_jax.inference import population as pop
from bandit_jax.inference.design import Design
from bandit_jax.inference.effects import Coefficients, Within
from bandit_jax.inference.estimates import Z_95, Estimates, Status
from bandit_jax.inference.problem import Labels, labels
from bandit_jax.inference.results import table_of
from bandit_jax.models.agent import Agent

STATUS_TEXT = [
    "ok",
    "rough integral",
    "not converged",
    "no finite optimum",
    "likelihood not finite",
    "no answered trials",
]


class Description(NamedTuple):
    """What the tables need to know besides the estimates."""

    agent: Agent
    design: Design
    within: Within
    blocks: tuple[int, ...]
    subjects: np.ndarray
    n_trials: np.ndarray


def build(about: Description, found: Estimates) -> dict[str, pd.DataFrame]:
    """Every table of a fit, by name. Those that don't apply to it have no rows."""
    names = labels(about.agent, about.within)
    steps = ["log_evidence", *(f"{name}_{kind}" for kind in ("mean", "sd") for name in names.linked)]
    path = np.empty((0, len(steps))) if found.trace is None else found.trace
    trace = pd.DataFrame({"iteration": np.arange(len(path))} | dict(zip(steps, path.T)))
    tables = {
        "subjects": _subjects(about, names, found),
        "population": _population(about, names, found),
        "effects": table_of([], effects.EFFECT_COLUMNS),
        "groups": table_of([], effects.GROUP_COLUMNS),
        "correlations": _correlations(about, names, found),
        "trace": trace,
    }
    if found.uncertainty is not None:
        parts = about.agent, about.design, about.within, _coefficients(about, found)
        tables |= {"effects": effects.effects_table(*parts), "groups": effects.groups_table(*parts)}
    return tables


def _subjects(about: Description, names: Labels, found: Estimates) -> pd.DataFrame:
    texts, codes = list(STATUS_TEXT), found.status.copy()
    endless = np.flatnonzero(found.status == Status.NO_FINITE_OPTIMUM)
    if len(endless):
        patterns, which = np.unique(found.endless[:, endless], axis=1, return_inverse=True)
        codes[endless] = len(texts) + which.ravel()
        texts += [f"no finite optimum for {' and '.join(np.array(names.natural)[own])}" for own in patterns.T]
    status = pd.Index(texts).array.take(codes)
    columns: dict[str, Any] = {
        "subject": about.subjects,
        "n_trials": about.n_trials,
        "status": status,
        "log_lik": found.log_lik,
    }
    for k, (parameter, natural, linked) in enumerate(zip(about.agent.free, *names)):
        for suffix, values in ("", found.x), ("_lo", found.low), ("_hi", found.high):
            columns[natural + suffix] = parameter.to_natural(values[k])
        columns |= {linked: found.x[k], f"{linked}_se": found.se[k]}
    if not np.isnan(found.log_evidence[about.n_trials > 0]).all():
        columns["log_evidence"] = found.log_evidence
    return pd.DataFrame(columns | found.columns)


def population_summary(design: np.ndarray, found: Estimates) -> dict[str, np.ndarray]:
    """Means and SDs with their standard errors, (data sets, parameters).

    Without an estimated population, they describe the estimates of the subjects whose status is ok.
    """
    if found.uncertainty is None:
        x = np.ma.masked_invalid(pop.by_data_set(np.where(found.status == Status.OK, found.x, np.nan), len(design)))
        sd, count = x.std(axis=-1, ddof=1).filled(np.nan), np.maximum(x.count(axis=-1), 1)
        sd_se = sd / np.sqrt(2 * np.maximum(count - 1, 1))
        return {"mean": x.mean(axis=-1).filled(np.nan), "mean_se": sd / np.sqrt(count), "sd": sd, "sd_se": sd_se}
    average = design.mean(axis=-1)
    return {
        "mean": np.einsum("dpq,dq->dp", found.population.coefficients, average),
        "mean_se": np.sqrt(np.einsum("dq,dpqpr,dr->dp", average, found.uncertainty.coefficients, average)),
        "sd": pop.sds(found.population),
        "sd_se": found.uncertainty.sd,
    }


def _population(about: Description, names: Labels, found: Estimates) -> pd.DataFrame:
    columns = {name: values[0] for name, values in population_summary(about.design.rows[None], found).items()}
    if found.draws is not None:
        from bandit_jax.inference.nuts import diagnose

        means, sds = population_draws(about.design, found.draws)
        r_hat, ess = diagnose(np.stack([means, sds], axis=2))
        columns |= {"mean_se": means.std(axis=(0, 1)), "sd": sds.mean(axis=(0, 1)), "sd_se": sds.std(axis=(0, 1))}
        columns |= {"r_hat": r_hat.max(axis=0), "ess": ess.min(axis=0)}
    median = [float(parameter.to_natural(mean)) for parameter, mean in zip(about.agent.free, columns["mean"])]
    return pd.DataFrame({"parameter": names.linked, **columns, "natural": names.natural, "median": median})


def population_draws(design: Design, draws: dict[str, np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Draws of the means and of the SDs."""
    return draws["coefficients"] @ design.rows.mean(axis=1), np.sqrt(np.diagonal(draws["covariance"], axis1=2, axis2=3))


def _coefficients(about: Description, found: Estimates) -> Coefficients:
    assert found.uncertainty is not None
    to_terms = about.design.to_terms
    covariance = np.einsum("iqjs,qr->irjs", found.uncertainty.coefficients[0] @ to_terms, to_terms)
    draws = None if found.draws is None else np.concatenate(found.draws["coefficients"]) @ to_terms
    degrees_of_freedom = int((about.n_trials > 0).sum()) - len(to_terms)
    return Coefficients(found.population.coefficients[0] @ to_terms, covariance, degrees_of_freedom, draws)


def _correlations(about: Description, names: Labels, found: Estimates) -> pd.DataFrame:
    rows, sd = [], pop.sds(found.population)[0]
    for a, b in zip(*np.triu_indices(len(sd), 1)):
        if found.uncertainty is None or about.blocks[a] != about.blocks[b]:
            continue
        if found.draws is not None:
            covariance = found.draws["covariance"]
            r = covariance[..., a, b] / np.sqrt(covariance[..., a, a] * covariance[..., b, b])
            rows.append((names.linked[a], names.linked[b], r.mean(), r.std(), *np.quantile(r, [0.025, 0.975])))
        else:
            r, se = found.population.covariance[0, a, b] / (sd[a] * sd[b]), found.uncertainty.correlation[0, a, b]
            interval = np.tanh(np.arctanh(r) + np.array([-Z_95, Z_95]) * se / (1 - r**2))
            rows.append((names.linked[a], names.linked[b], r, se, *interval))
    return table_of(rows, ("parameter", "other", "r", "se", "lo", "hi"))
