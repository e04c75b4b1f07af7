"""Random-effects model selection (Stephan et al. 2009; Rigoux et al. 2014)."""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from bandit_jax.errors import BanditError


class Selection(NamedTuple):
    """Per model, except where it says otherwise.

    Attributes:
        frequency: The expected share of people who use it.
        exceedance: The probability that it is the most frequent.
        protected_exceedance: The same, allowing that all may be equally frequent.
        omnibus_risk: The probability that they are.
        attribution: Subjects x models, the probability that each subject uses it.
    """

    frequency: np.ndarray
    exceedance: np.ndarray
    protected_exceedance: np.ndarray
    omnibus_risk: float
    attribution: np.ndarray


def random_effects(log_evidence: Any) -> Selection:
    """From log evidences, subjects x models, by variational Bayes under a Dirichlet prior of ones."""
    evidence = np.asarray(log_evidence, float)
    if evidence.ndim != 2 or not evidence.size or not np.isfinite(evidence).all():
        raise BanditError("log_evidence must be finite numbers, with a row per subject and a column per model.")
    n_models = evidence.shape[1]
    relative = evidence - evidence.max(axis=1, keepdims=True)
    likelihood, counts = np.exp(relative), np.ones(n_models)
    for _ in range(100_000):
        weights = np.exp(special.digamma(counts) - special.digamma(counts.sum()))
        marginal = likelihood @ weights
        last, counts = counts, 1 + weights * (1 / marginal @ likelihood)
        if np.abs(counts - last).max() < 1e-9 * counts.sum():
            break
    log_beta = special.gammaln(counts).sum() - special.gammaln(counts.sum())
    free_energy = np.log(marginal).sum() + log_beta + special.gammaln(n_models) - (counts - 1) @ np.log(weights)
    risk = float(special.expit(np.log(likelihood.mean(axis=1)).sum() - free_energy))
    exceedance = _exceedance(counts)
    protected = (1 - risk) * exceedance + risk / n_models
    return Selection(counts / counts.sum(), exceedance, protected, risk, likelihood * weights / marginal[:, None])


def _exceedance(counts: np.ndarray) -> np.ndarray:
    """A Dirichlet is normalised gammas, so this is the chance that each gamma is the largest."""
    quantiles = special.gammaincinv(counts[:, None], (np.arange(2000) + 0.5) / 2000)
    below = special.gammainc(counts[:, None, None], quantiles)
    chances = np.where(np.eye(len(counts), dtype=bool)[:, :, None], 1, below).prod(axis=0).mean(axis=1)
    return chances / chances.sum()
