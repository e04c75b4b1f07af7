"""Fit reinforcement-learning models to choices in bandit tasks, on CPU and GPU.

Names are imported on first use, so that importing the package, and `bandit-jax --help`, costs next to nothing.
"""

import importlib
from typing import TYPE_CHECKING, Any

from bandit_jax.errors import BanditError, DataError, FitWarning, QuestionError
from bandit_jax.version import __version__

if TYPE_CHECKING:
    from bandit_jax import plot, tasks
    from bandit_jax.data import Data, read
    from bandit_jax.inference import jitted
    from bandit_jax.inference.comparison import Comparison, compare
    from bandit_jax.inference.fitted import Fit
    from bandit_jax.inference.fitting import fit
    from bandit_jax.inference.options import Options
    from bandit_jax.inference.selection import random_effects
    from bandit_jax.inference.signals import log_likelihood
    from bandit_jax.loading import load
    from bandit_jax.models import priors
    from bandit_jax.models.catalogue import get_model
    from bandit_jax.models.interface import Model, Trial
    from bandit_jax.models.parameters import Parameter, positive, rate, real
    from bandit_jax.studies.predictive import Check
    from bandit_jax.studies.recovery import recover
    from bandit_jax.studies.simulation import Simulation, simulate
    from bandit_jax.studies.study import Study
    from bandit_jax.studies.tutorial import tutorial_data
    from bandit_jax.tasks import Task

_MODULES = {"plot": "plot", "tasks": "tasks", "jitted": "inference.jitted", "priors": "models.priors"}
_NAMES = {
    "data": ["Data", "read"],
    "inference.comparison": ["Comparison", "compare"],
    "inference.fitted": ["Fit"],
    "inference.fitting": ["fit"],
    "inference.options": ["Options"],
    "inference.selection": ["random_effects"],
    "inference.signals": ["log_likelihood"],
    "models.catalogue": ["get_model"],
    "models.interface": ["Model", "Trial"],
    "models.parameters": ["Parameter", "positive", "rate", "real"],
    "loading": ["load"],
    "studies.predictive": ["Check"],
    "studies.recovery": ["recover"],
    "studies.simulation": ["Simulation", "simulate"],
    "studies.study": ["Study"],
    "studies.tutorial": ["tutorial_data"],
    "tasks": ["Task"],
}
__all__ = [
    "BanditError", "Check", "Comparison", "Data", "DataError", "Fit", "FitWarning", "Model", "Options", "Parameter",
    "QuestionError", "Simulation", "Study", "Task", "Trial", "__version__", "compare", "fit", "get_model", "jitted",
    "load", "log_likelihood", "plot", "positive", "priors", "random_effects", "rate", "read", "real", "recover",
    "simulate", "tasks", "tutorial_data",
]  # fmt: skip


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"{__name__}.{_MODULES[name]}")
    for module, names in _NAMES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
