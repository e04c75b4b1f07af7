"""From a formula and subjects' covariates to the design of the population's means."""

import ast
import re
import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bandit_jax.data import Data
from bandit_jax.data.text import listed, quoted
from bandit_jax.errors import BanditError

MOST_TERMS = 100


class Design(NamedTuple):
    """The user's terms, and the orthogonal ones that estimation uses.

    Attributes:
        terms: The names of the user's terms.
        rows: The orthogonal design, (terms, subjects), whose rows have a mean square of 1.
        to_terms: Coefficients of `rows` times this are those of the user's terms.
        groups: For each factor and level, the mean of the user's design if every subject had that level.
        covariates: The names of the data's covariates that the formula uses.
    """

    terms: tuple[str, ...]
    rows: np.ndarray
    to_terms: np.ndarray
    groups: dict[str, dict[str, np.ndarray]]
    covariates: tuple[str, ...]


def intercept_only(n_subjects: int) -> Design:
    return Design(("Intercept",), np.ones((1, n_subjects)), np.ones((1, 1)), {}, ())


def orthogonal(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`rows` and `to_terms` for a design of (..., subjects, terms) that has full rank."""
    q, r = np.linalg.qr(matrix)
    scale = np.sqrt(matrix.shape[-2]) * np.sign(np.diagonal(r, axis1=-2, axis2=-1))[..., None]
    return q.mT * scale, np.linalg.inv(r).mT * scale


def from_formula(formula: str, data: Data) -> Design:
    """The design that `formula` makes of the data's covariates."""
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    try:
        parsed: Any = Formula(formula if "~" in formula else f"~ {formula}")
        if hasattr(parsed, "lhs"):
            raise BanditError(f"covariates={formula!r} has something left of '~'. Write it like '~ group + age'.")
        columns = _covariates(_variables(parsed), data)
        frame = pd.DataFrame(columns, index=range(data.n_subjects))
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("ignore")  # what it warns of, such as a log of 0, is refused below
            matrix = parsed.get_model_matrix(frame, na_action="ignore", context={})
    except (FormulaicError, SyntaxError, TypeError) as error:
        raise BanditError(f"Can't use covariates={formula!r}: {str(error).splitlines()[0]}") from error
    terms, values = tuple(map(str, matrix.columns)), np.asarray(matrix, float)
    _check(terms, values, data)
    spec = matrix.model_spec
    factors = {
        str(name)
        for factor, (kind, _) in spec.encoder_state.items()
        if kind.value == "categorical"
        for name in ([factor] if factor in frame else _variables(Formula(f"~ {factor}")))
    }

    def with_level(name: str, level: Any) -> np.ndarray:
        everyone = frame.assign(**{name: frame[name].where(frame[name] == level, level)})
        return np.asarray(spec.get_model_matrix(everyone, context={}), float).mean(axis=0)

    groups = {
        name: {str(level): with_level(name, level) for level in frame[name].drop_duplicates().sort_values()}
        for name in sorted(factors)
        if frame[name].nunique() <= MOST_TERMS
    }
    return Design(terms, *orthogonal(values), groups, tuple(column.name for column in columns.values()))


def _variables(formula: Any) -> list[str]:
    """The names that a formula looks up. formulaic's own list leaves out the arguments of `scale` and its like."""
    from formulaic.transforms import TRANSFORMS

    names = {str(name) for name in formula.required_variables}
    for factor in (factor for term in formula for factor in term.factors if factor.eval_method.value == "python"):
        names |= set(re.findall(r"`([^`]+)`", factor.expr))
        tree = ast.parse(re.sub(r"`[^`]+`", "0", factor.expr), mode="eval")
        called = {id(node.func) for node in ast.walk(tree) if isinstance(node, ast.Call)}
        looked_up = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and id(node) not in called}
        names |= looked_up - set(TRANSFORMS)
    return sorted(names)


def _covariates(names: list[str], data: Data) -> dict[str, pd.Series]:
    have, columns = data.covariates, {}
    for name in map(str, names):
        match = [c for c in have.columns if c == name] or [c for c in have.columns if str(c).lower() == name.lower()]
        if not match:
            if data.table is not None and name.lower() in (str(c).lower() for c in data.table.columns):
                raise BanditError(
                    f"The covariate {quoted(name)} is not constant within each subject. To let parameters differ "
                    f"by it within a subject, use within={quoted(name)} (--within) instead."
                )
            raise BanditError(
                f"There is no covariate {quoted(name)}. The data has {listed(list(have.columns)) or 'none'}; "
                "a separate table can be joined with `participants` (--participants)."
            )
        column = have[match[0]].reset_index(drop=True)
        if (absent := column.isna().to_numpy()).any():
            raise BanditError(
                f"The covariate {quoted(name)} is missing for {absent.sum()} of {len(absent)} subjects: "
                f"{listed(data.subjects[absent].tolist())}. Fill it in, or leave them out of the data."
            )
        if column.nunique() < 2:
            raise BanditError(f"The covariate {quoted(name)} is the same for every subject, so it explains nothing.")
        if not pd.api.types.is_numeric_dtype(column) or pd.api.types.is_bool_dtype(column):
            column = column.astype("category").cat.remove_unused_categories()
            if column.nunique() > min(MOST_TERMS, len(column) - 2):
                raise BanditError(
                    f"The covariate {quoted(name)} is text with {column.nunique()} different values, such as "
                    f"{listed(column.unique().tolist(), 4)}: too many groups for {len(column)} subjects."
                )
        columns[name] = column.rename(match[0])
    return columns


def _check(terms: tuple[str, ...], values: np.ndarray, data: Data) -> None:
    if not 0 < len(terms) <= min(MOST_TERMS, len(values)):
        raise BanditError(f"The formula makes {len(terms)} terms, which {len(values)} subjects are too few for.")
    for term, column in zip(terms, values.T):
        if not np.isfinite(column).all():
            culprits = listed(data.subjects[~np.isfinite(column)].tolist())
            raise BanditError(f"The term {quoted(term)} is not a finite number for subjects {culprits}.")
    unit = values / np.maximum(np.linalg.norm(values, axis=0), 1e-300)
    for at in np.flatnonzero(np.abs(np.diagonal(np.linalg.qr(unit, mode="r"))) < 1e-9):
        weights = np.linalg.lstsq(unit[:, :at], unit[:, at])[0]
        others = listed([term for term, weight in zip(terms, weights) if abs(weight) > 1e-6])
        cause = f"is collinear with {others}" if others else "is zero for every subject"
        raise BanditError(f"The term {quoted(terms[at])} {cause}, so its effect can't be estimated. Drop one.")
