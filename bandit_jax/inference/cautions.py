"""What a user should hear about a fit before trusting it."""

from typing import Any

import numpy as np
import pandas as pd

from bandit_jax.data.text import counted, listed

UNSURE = 2.0  # a population mean with a standard error of more units than this is barely known


def cautions(tables: dict[str, pd.DataFrame], info: dict[str, Any], unit: np.ndarray, walled: np.ndarray) -> list[str]:
    """One sentence or two for each thing that is wrong. `walled` marks parameters that ran into the `walls`."""
    subjects, population, found = tables["subjects"], tables["population"], []
    if not info["population_converged"]:
        found.append(
            f"EM did not converge in {counted(len(tables['trace']) - 1, 'iteration')}, so these estimates are "
            "unfinished. Raise max_iterations, or fit a model with fewer parameters."
        )
    if not info["shared_converged"]:
        found.append("The search for the shared parameters did not converge.")
    if len(tables["trace"]):
        se = population["mean_se"].to_numpy()[: len(unit)]
        loose = np.flatnonzero(walled | (se > UNSURE * unit) | _wandering(tables["trace"], population[: len(unit)]))
        if len(loose):
            found.append(
                f"The data barely determine the population of {listed(population['natural'][loose].tolist())}. "
                "Don't interpret it; consider fixing or dropping it."
            )
    odd = (subjects["status"] != "ok").to_numpy()
    for status, own in subjects[odd].groupby("status", sort=False)["subject"] if odd.any() else []:
        found.append(f"{counted(len(own), 'subject')} with status '{status}': {listed(own.tolist(), 5)}.")
    if sampler := info.get("sampler"):
        if sampler["r_hat"] > 1.05 or sampler["ess"] < 100:
            found.append(
                "The chains have not mixed (R-hat above 1.05 or under 100 effective draws). Raise draws and warmup."
            )
        if sampler["divergences"]:
            found.append(f"The sampler had {counted(sampler['divergences'], 'divergence')}, which can bias the tails.")
    return found


def _wandering(trace: pd.DataFrame, population: pd.DataFrame) -> np.ndarray:
    """The parameters whose mean or SD still moved by half a standard error over the last steps of a long EM."""
    if len(trace) <= 25:
        return np.zeros(len(population), bool)
    moved = np.ptp(trace.to_numpy()[-8:, 2:], axis=0).reshape(2, -1)
    return (moved > 0.5 * population[["mean_se", "sd_se"]].to_numpy().T).any(axis=0)
