"""Where a subject's first nodes go.

A posterior is often a sharp peak beside a low plateau or a second peak. Nodes placed by the peak's curvature
would miss those, and report a small error all the same. So the whole prior is surveyed first.
"""

import numpy as np

from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.trust_region import Gaussian, Modes
from bandit_jax.inference.rules import rule

SURVEY_WIDTH = 0.9  # of the rule, in prior SDs
FAR_FLUNG = 0.3  # mass far from the peak that adds this share to a variance calls for more nodes


def first_frame(batch: Chunked, modes: Modes, prior: Gaussian) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A rough mean and covariance of each posterior, and whether much of it lies far from the mode."""
    size, found = len(modes.mode), np.isfinite(modes.log_mass)
    fallback = prior.variance * np.eye(size)[:, :, None]
    mode, laplace = np.where(found, modes.mode, prior.mean), np.where(found, modes.covariance, fallback)
    far = _survey(batch, found, mode, laplace, modes.log_mass, prior)

    rival_mass = np.exp(-np.clip(np.nan_to_num(modes.rival_gap, nan=50), 0, 50)) * found
    apart = np.where(rival_mass > 1e-6, modes.rival - mode, 0)
    # The survey may have hit the rival too, which only widens the frame a little more.
    mass = 1 + far[0] + rival_mass
    shift = (far[1 : 1 + size] + rival_mass * apart) / mass
    spread = (far[1 + size :].reshape(laplace.shape) + rival_mass * apart * apart[:, None]) / mass - shift * shift[
        :, None
    ]
    far_flung = (np.diagonal(spread) > FAR_FLUNG * np.diagonal(laplace)).any(axis=1)
    return mode + shift, laplace + spread, far_flung


def _survey(
    batch: Chunked, wanted: np.ndarray, mode: np.ndarray, laplace: np.ndarray, log_mass: np.ndarray, prior: Gaussian
) -> np.ndarray:
    """The mass that Laplace's normal leaves out, relative to it, with its first and second moments about the mode."""
    size, survey = len(mode), rule(len(mode), 0)
    width = SURVEY_WIDTH * np.sqrt(prior.variance)

    def log_normal(subjects: np.ndarray, mean: np.ndarray, precision: np.ndarray) -> np.ndarray:
        own, apart = width[:, subjects], prior.mean[:, subjects] - mean
        pull = np.einsum("ijn,jn->in", precision, apart)
        terms = [
            0.5 * (apart * pull).sum(axis=0),
            own * pull,
            0.5 * (precision * own * own[:, None]).reshape(size**2, -1),
        ]
        return -np.vstack(terms).T @ survey.features.T

    def moments(subjects: np.ndarray, log_lik: np.ndarray) -> np.ndarray:
        own, apart = width[:, subjects], prior.mean[:, subjects] - mode[:, subjects]
        precision = np.moveaxis(np.linalg.inv(np.moveaxis(laplace[..., subjects], -1, 0)), 0, -1)
        is_far = log_normal(subjects, mode[:, subjects], precision) < -(4.5 + size)
        log_weights = log_lik + log_normal(subjects, prior.mean[:, subjects], prior.precision[..., subjects])
        log_weights += survey.log_weights + (np.log(own).sum(axis=0) - log_mass[subjects])[:, None]
        sums = survey.features.T @ (np.exp(np.fmin(np.fmax(log_weights, -50), 0)) * (is_far & ~np.isnan(log_lik))).T
        first, second = own * sums[1 : 1 + size], own * own[:, None] * sums[1 + size :].reshape(size, size, -1)
        second = second + apart * first[:, None] + first * apart[:, None] + sums[0] * apart * apart[:, None]
        return np.vstack([sums[0], first + sums[0] * apart, second.reshape(size**2, -1)])

    parts = batch.at_nodes(survey.nodes, wanted, prior.mean, width * np.eye(size)[:, :, None], moments, rough=True)
    return batch.gather(parts, wanted, np.zeros((survey.features.shape[1], len(wanted))))


def cholesky(covariance: np.ndarray) -> np.ndarray:
    """Lower factors of matrices with subjects last, several times faster than LAPACK on each. It never raises."""
    root, rest = np.zeros_like(covariance), np.array(covariance)
    for k in range(len(rest)):
        root[k, k] = np.sqrt(np.maximum(rest[k, k], 1e-12 * covariance[k, k] + 1e-30))
        root[k + 1 :, k] = rest[k + 1 :, k] / root[k, k]
        rest[k + 1 :, k + 1 :] -= root[k + 1 :, k] * root[k + 1 :, k, None]
    return root
