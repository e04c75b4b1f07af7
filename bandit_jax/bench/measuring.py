"""Runs the cases, and checks each one's answer."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from bandit_jax import progress as bars
from bandit_jax.bench import machine, reference, timing
from bandit_jax.bench.cases import Case
from bandit_jax.bench.runs import Run
from bandit_jax.engine.devices import find_hardware
from bandit_jax.errors import require_count
from bandit_jax.inference import jitted
from bandit_jax.inference.fitted import Fit
from bandit_jax.inference.fitting import fit
from bandit_jax.models.catalogue import get_model
from bandit_jax.studies.simulation import check_suits, simulate
from bandit_jax.tasks import get_task

N_CHECKED = 32  # subjects that the slow reference works through
PASS_TOLERANCE = {"float64": 1e-9, "float32": 1e-3}
FIT_TOLERANCE = {"float64": 5e-3, "float32": 2e-2}  # EM stops near its fixed point, not on it


def run(cases: Sequence[Case], device: str | None = None, repeats: int = 3, progress: bool | None = None) -> Run:
    """Measures each case on the device: on its first, where the name stands for several."""
    repeats, target, rows = require_count("repeats", repeats), find_hardware(device).devices[0], []
    for name in {case.model for case in cases}:
        check_suits(get_model(name), get_task(None))
    workload = functools.lru_cache(maxsize=1)(_Workload)
    with bars.bar("Measuring", progress, len(cases), "cases") as bar:
        for case in cases:
            own = workload(get_model(case.model).name, case.n_subjects, case.n_trials)
            rows.append(_row(case, *_STAGES[case.stage](own, case.precision, target, repeats)))
            bar.update()
    return Run(machine.describe(target), pd.DataFrame(rows))


def _row(case: Case, times: timing.Times, error: float) -> dict[str, Any]:
    tolerance = (PASS_TOLERANCE if case.stage == "derivatives" else FIT_TOLERANCE)[case.precision]
    figures = {"subjects_per_second": case.n_subjects / times.run_s, "error": error, "ok": error <= tolerance}
    return case._asdict() | times._asdict() | figures


class _Workload:
    """Subjects simulated on the tutorial's task, and the right answers for them."""

    def __init__(self, model: str, n_subjects: int, n_trials: int) -> None:
        simulation = simulate(n_subjects, n_trials, model=model, device="cpu", progress=False)
        self.model, self.data = model, simulation.data
        self.x = simulation.truth[[parameter.linked_name for parameter in simulation.source.agent.free]].to_numpy()
        self.choice, self.reward = (a.reshape(n_subjects, n_trials) for a in (self.data.choice, self.data.reward))

    def derivatives_at(self, x: np.ndarray) -> jitted.Derivatives:
        return reference.derivatives(self.model, *(a[:N_CHECKED] for a in (x, self.choice, self.reward)))

    @functools.cached_property
    def population(self) -> list[np.ndarray]:
        return _means_and_sds(fit(self.data, self.model, "eml", device="cpu", progress=False))


def _derivatives(workload: _Workload, precision: str, device: Any, repeats: int) -> tuple[timing.Times, float]:
    arrays = workload.x, workload.choice, workload.reward.astype(precision)
    times, found = timing.of_jitted(jitted.derivatives(workload.model), arrays, device, repeats)
    return times, reference.error([a[:N_CHECKED] for a in found], workload.derivatives_at(workload.x))


def _eml(workload: _Workload, precision: str, device: Any, repeats: int) -> tuple[timing.Times, float]:
    arrays = workload.choice, workload.reward.astype(precision)
    times, found = timing.of_jitted(jitted.eml(workload.model, precision=precision), arrays, device, repeats)
    return times, reference.error([found.mean, found.sd], workload.population)


def _fit(workload: _Workload, precision: str, device: Any, repeats: int) -> tuple[timing.Times, float]:
    options = {"device": device, "precision": precision, "progress": False}
    times, found = timing.of_call(lambda: fit(workload.data, workload.model, "eml", **options), repeats)
    subjects = found.subjects[:N_CHECKED]
    log_lik = workload.derivatives_at(subjects[[linked for _, linked, _ in found.parameters]].to_numpy()).value
    ours = [*_means_and_sds(found), subjects["log_lik"].to_numpy()]
    return times, reference.error(ours, [*workload.population, log_lik])


def _means_and_sds(result: Fit) -> list[np.ndarray]:
    return [result.population[name].to_numpy() for name in ("mean", "sd")]


_STAGES = {"derivatives": _derivatives, "eml": _eml, "fit": _fit}
