"""What is measured: a stage of the work, for a model, at a size and a precision."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple


class Case(NamedTuple):
    """One measurement."""

    stage: str
    model: str
    n_trials: int
    n_subjects: int
    precision: str


STAGES = {
    "derivatives": "one pass over the trials for the log-likelihood, its gradient and its Hessian",
    "eml": "a hierarchical fit in one jitted call, with the data on the device",
    "fit": "the whole of bj.fit(method='eml'), from data on the host to the tables",
}
BOTH = ("float64", "float32")
# A case compiles anew, so the stages that compile slowly get fewer of them.
USUAL: dict[str, dict[str, Sequence[Any]]] = {
    "derivatives": {"model": ["q", "q+dual"], "n_trials": [50, 200], "n_subjects": [1000, 20_000], "precision": BOTH},
    "eml": {"model": ["q"], "n_trials": [200], "n_subjects": [20_000], "precision": BOTH},
    "fit": {"model": ["q"], "n_trials": [200], "n_subjects": [20_000], "precision": BOTH},
}
QUICK: dict[str, Sequence[Any]] = {"model": ["q"], "n_trials": [60], "n_subjects": [1000], "precision": ["float64"]}


def plan(stages: Sequence[str], axes: Mapping[str, Sequence[Any]], quick: bool = False) -> list[Case]:
    """Every combination for each stage. `axes`, by the names of `Case`'s fields, replace the usual values."""
    cases = []
    for stage in (stage for stage in STAGES if stage in stages or not stages):
        values = {**(QUICK if quick else USUAL[stage]), **axes}
        cases += [Case(stage, *own) for own in itertools.product(*(values[name] for name in Case._fields[1:]))]
    return list(dict.fromkeys(cases))
