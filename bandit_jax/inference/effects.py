"""Tables of what moves the population: terms of the formula, groups, and conditions within subjects."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from bandit_jax.inference.design import Design
from bandit_jax.inference.results import table_of
from bandit_jax.models.agent import Agent
from bandit_jax.models.parameters import Parameter

EFFECT_COLUMNS = ("parameter", "term", "estimate", "se", "lo", "hi", "p")
GROUP_COLUMNS = ("parameter", "factor", "group", "reference", "estimate", "lo", "hi")
N_DRAWS = 20_000


class Within(NamedTuple):
    """The column whose levels a subject's parameters may differ by."""

    column: str = ""
    levels: Sequence[str] = ()


class Coefficients(NamedTuple):
    """Those of the user's terms, (parameters, terms), with a t distribution or with draws from their posterior."""

    estimate: np.ndarray
    covariance: np.ndarray
    degrees_of_freedom: int
    draws: np.ndarray | None = None

    def test(self, weights: np.ndarray) -> tuple[float, float, float, float, float]:
        """A weighted sum's estimate, standard error, 95% interval and two-sided p-value."""
        estimate = (weights * self.estimate).sum()
        if self.draws is not None:
            sums = np.tensordot(self.draws, weights, 2)
            tail = (min((sums > 0).sum(), (sums < 0).sum()) + 0.5) / (len(sums) + 1)
            return estimate, sums.std(ddof=1), *np.quantile(sums, [0.025, 0.975]), 2 * tail
        se = np.sqrt(weights.ravel() @ self.covariance.reshape(weights.size, -1) @ weights.ravel())
        return t_test(estimate, se, self.degrees_of_freedom)

    def sample(self, weights: np.ndarray) -> np.ndarray:
        """Draws of several weighted sums together, (sums, draws)."""
        flat = weights.reshape(len(weights), -1)
        if self.draws is not None:
            return flat @ self.draws.reshape(len(self.draws), -1).T
        variances, vectors = np.linalg.eigh(flat @ self.covariance.reshape(flat.shape[1], -1) @ flat.T)
        rng, dof = np.random.default_rng(0), self.degrees_of_freedom
        noise = rng.standard_normal((len(flat), N_DRAWS)) / np.sqrt(rng.chisquare(dof, N_DRAWS) / dof)
        return (flat @ self.estimate.ravel())[:, None] + vectors * np.sqrt(variances.clip(0)) @ np.hstack(
            [noise, -noise]
        )


def t_test(estimate: np.ndarray, se: np.ndarray, degrees_of_freedom: int) -> tuple:
    """The estimate, its standard error, its 95% interval and its two-sided p-value."""
    margin = special.stdtrit(degrees_of_freedom, 0.975) * se
    return (
        estimate,
        se,
        estimate - margin,
        estimate + margin,
        2 * special.stdtr(degrees_of_freedom, -np.abs(estimate / se)),
    )


def _by_parameter(agent: Agent) -> Iterator[tuple[Parameter, np.ndarray]]:
    """Each parameter, with a row for each of its conditions that picks that condition's coefficients."""
    for parameter in dict.fromkeys(agent.free):
        yield parameter, np.eye(len(agent.free))[[own == parameter for own in agent.free]]


def effects_table(agent: Agent, design: Design, within: Within, coefficients: Coefficients) -> pd.DataFrame:
    """The terms in the first condition, then each other condition's differences from it."""
    rows = []
    for parameter, picks in _by_parameter(agent):
        for level, pick in enumerate(picks):
            for term, own in zip(design.terms, np.eye(len(design.terms))):
                change = f"{within.column}[T.{within.levels[level]}]" if level else ""
                name = term if not level else change if term == "Intercept" else f"{term}:{change}"
                weights = np.outer(pick - picks[0] if level else pick, own)
                rows.append((parameter.linked_name, name, *coefficients.test(weights)))
    return table_of(rows, EFFECT_COLUMNS)


def groups_table(agent: Agent, design: Design, within: Within, coefficients: Coefficients) -> pd.DataFrame:
    """Natural-scale medians of each group and condition, with all else averaged, and their differences."""
    rows = []
    average = np.linalg.solve(design.to_terms, design.rows.mean(axis=1))
    for parameter, picks in _by_parameter(agent):
        factors = {k: {g: np.outer(picks.mean(axis=0), row) for g, row in v.items()} for k, v in design.groups.items()}
        if len(picks) > 1:
            factors[within.column] = {level: np.outer(pick, average) for level, pick in zip(within.levels, picks)}
        for factor, groups in factors.items():
            names, weights = list(groups), np.array(list(groups.values()))
            tests = parameter.to_natural(np.array([coefficients.test(own) for own in weights]))
            rows += [(parameter.name, factor, name, "", test[0], *test[2:4]) for name, test in zip(names, tests)]
            draws = parameter.to_natural(coefficients.sample(weights))
            for first in range(len(names) if len(names) <= 6 else 1):  # many groups are set against the first alone
                for second in range(first + 1, len(names)):
                    interval = np.quantile(draws[second] - draws[first], [0.025, 0.975])
                    rows.append(
                        (
                            parameter.name,
                            factor,
                            names[second],
                            names[first],
                            tests[second, 0] - tests[first, 0],
                            *interval,
                        )
                    )
    return table_of(rows, GROUP_COLUMNS)
