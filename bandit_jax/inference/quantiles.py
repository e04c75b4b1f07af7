"""Quantiles from a few weighted nodes."""

import numpy as np


def smooth_quantiles(
    standard: np.ndarray, weights: np.ndarray, probabilities: tuple[float, ...], effective: np.ndarray
) -> np.ndarray:
    """Quantiles of weighted points with mean 0 and SD 1, (rows, points), as (probabilities, rows).

    Each point is shared between the two nearest of a row of bins. That smooths the steps of a few dozen nodes,
    and the variance that it adds is taken out again.
    """
    n_rows, n_bins = len(standard), 128
    width = np.clip(1.8 / np.sqrt(effective), 0.1, 0.5)
    place = np.clip(standard / width[:, None] + n_bins / 2, 0, n_bins - 1.001)
    lower = place.astype(np.intp)
    upper_weights = (weights * (place - lower)).ravel()
    lower = (lower + n_bins * np.arange(n_rows)[:, None]).ravel()
    mass = np.bincount(lower, weights.ravel() - upper_weights, n_rows * n_bins)
    mass[1:] += np.bincount(lower, upper_weights, n_rows * n_bins)[:-1]
    mass = mass.reshape(n_rows, n_bins)
    below, rows, found = np.cumsum(mass, axis=1), np.arange(n_rows), []
    for probability in probabilities:
        at = (below >= probability).argmax(axis=1)
        found.append(at + 0.5 - (below[rows, at] - probability) / mass[rows, at] - n_bins / 2)
    return np.array(found) * width / np.sqrt(1 + width**2 / 4)
