"""Each subject's posterior, integrated on nodes of its own.

Likelihoods at the nodes are kept, so a new population only re-weights them. A subject gets new nodes, better
placed or more of them, only while its estimated error is too large.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.trust_region import Gaussian, Modes
from bandit_jax.inference.frames import cholesky, first_frame
from bandit_jax.inference.quantiles import smooth_quantiles
from bandit_jax.inference.rules import Rule, node_counts, rotations, rule, turns

# Of the largest difference between a rule's halves, in posterior SDs, for up to two parameters and for more.
# The whole rule errs less, and with more parameters the largest of more differences is taken.
TOLERANCES = 0.04, 0.08
MOST_MOVES = 3  # times that a subject's nodes may be placed anew before it gets more
SLICE_NODES = 2**16  # re-weighted at a time, to stay in cache


class Posterior(NamedTuple):
    """Per subject, with subjects last.

    Attributes:
        error: The estimated integration error, in posterior SDs.
        misfit: How far the posterior lies from where its nodes expect it.
        effective: The effective number of nodes.
    """

    mean: np.ndarray
    covariance: np.ndarray
    log_mass: np.ndarray
    error: np.ndarray
    misfit: np.ndarray
    effective: np.ndarray


class Quadrature:
    """Nodes at `centre + scale @ z` for each subject, where `z` comes from the rule of the subject's `level`.

    Subjects marked as `delicate` skip the smallest rule.
    """

    def __init__(self, batch: Chunked, modes: Modes, prior: Gaussian, delicate: Any) -> None:
        self.batch, self.size, n = batch, len(modes.mode), batch.n_subjects
        self.counts = np.array(node_counts(self.size))
        self.level, self.moves = np.zeros((2, n), int)
        self.centre, self.scale = np.zeros((self.size, n)), np.zeros((self.size, self.size, n))
        self.offset, self.log_volume, self.row = np.zeros(n), np.zeros(n), np.full(n, -1)
        self.turn = turns(batch.sequences)
        self.values = [np.empty((0, count), np.float32) for count in self.counts]
        self.posterior = Posterior(np.zeros_like(self.centre), np.zeros_like(self.scale), *np.zeros((4, n)))
        centre, covariance, far_flung = first_frame(batch, modes, prior)
        self.level += far_flung | delicate
        self._place(np.ones(n, bool), centre, covariance)

    def integrate(self, prior: Gaussian, active: np.ndarray, may_grow: np.ndarray, stale: np.ndarray) -> Posterior:
        """The posteriors under `prior`. Subjects that aren't active keep their last.

        `stale` marks nodes that were placed under quite another prior. They all err the same way, so less is tolerated.
        """
        self.moves[stale] = 0
        while True:
            self._each_slice(active, lambda *part: self._summarise(prior, *part))
            found = self.posterior
            poor = active & (found.error > TOLERANCES[self.size > 2])
            misplaced = (
                active & (found.misfit > np.where(stale, 0.2, np.where(poor, 0.7, 0.9))) & (self.moves < MOST_MOVES)
            )
            grow = poor & ~misplaced & may_grow & (self.level < len(self.counts) - 1)
            active = misplaced | grow
            if not active.any():
                return found
            self.level += grow
            self.row[grow] = -1
            stale = stale & ~active
            self.moves = np.where(grow, 0, self.moves + misplaced)
            # Few effective nodes understate the spread, so the old frame keeps a say.
            old, trust = self.scale[..., active], found.effective[active] / (found.effective[active] + self.size + 1)
            covariance = trust * found.covariance[..., active] + (1 - trust) * np.einsum("ikn,jkn->ijn", old, old) / 2
            self._place(active, found.mean[:, active], covariance)

    def quantiles(self, prior: Gaussian, probabilities: tuple[float, ...]) -> np.ndarray:
        """(probabilities, parameters, subjects), under the prior of the last `integrate`."""
        found = np.zeros((len(probabilities), *self.centre.shape))

        def fill(subjects: np.ndarray, values: np.ndarray, rule: Rule) -> None:
            weights = self._weights(prior, subjects, values, rule)[0]
            weights /= weights.sum(axis=1, keepdims=True)
            for k in range(self.size):
                mean, sd = self.posterior.mean[k, subjects], np.sqrt(self.posterior.covariance[k, k, subjects]) + 1e-300
                standard = (self.scale[k][:, subjects] / sd).T @ rule.nodes + ((self.centre[k, subjects] - mean) / sd)[
                    :, None
                ]
                found[:, k, subjects] = mean + sd * smooth_quantiles(
                    standard, weights, probabilities, self.posterior.effective[subjects]
                )

        self._each_slice(np.ones(self.batch.n_subjects, bool), fill)
        return found

    def score_spread(self, prior: Gaussian, whitening: np.ndarray, basis: np.ndarray) -> np.ndarray:
        """The posterior covariance of `u` and of `u @ E @ u / 2` for each `E` in `basis`, with subjects last.

        `u` is `whitening @ (x - prior.mean)`, and these are the scores of the population if `x` were known.
        """
        which, first, second = np.nonzero(np.tril(basis))
        factors = (basis[which, first, second] / (1 + (first == second)))[:, None]
        found = np.empty((self.size + len(basis),) * 2 + (self.batch.n_subjects,), np.float32)

        def fill(subjects: np.ndarray, values: np.ndarray, rule: Rule) -> None:
            weights, own = self._weights(prior, subjects, values, rule)[0], whitening[..., subjects]
            weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)[:, None]
            frame = np.concatenate(
                [(self.centre[:, subjects] - prior.mean[:, subjects])[:, None], self.scale[..., subjects]], axis=1
            )
            u = np.einsum("ikn,kjn->nij", own, frame).reshape(-1, self.size + 1) @ rule.features[:, : self.size + 1].T
            u = u.reshape(len(subjects), self.size, -1).astype(np.float32)
            scores = np.concatenate([u, u[:, first] * u[:, second] * factors.astype(np.float32)], axis=1)
            scores -= scores @ weights.mT
            found[..., subjects] = ((scores * weights) @ scores.mT).transpose(1, 2, 0)

        self._each_slice(np.ones(self.batch.n_subjects, bool), fill)
        return found

    def _place(self, chosen: np.ndarray, centre: np.ndarray, covariance: np.ndarray) -> None:
        self.centre[:, chosen] = centre
        root = cholesky(covariance)
        self.scale[..., chosen] = np.einsum("ikn,nkj->ijn", root, rotations(self.size)[self.turn[chosen]])
        self.log_volume[chosen] = np.log(np.diagonal(root)).sum(axis=1)

        def keep(subjects: np.ndarray, values: np.ndarray) -> None:
            values = np.where(np.isfinite(values), values, -1e30)
            self.offset[subjects] = values.max(axis=1)  # float32 then resolves the nodes that matter to 1e-7
            table = self.values[self.level[subjects[0]]]
            table[self.row[subjects]] = np.maximum(values - self.offset[subjects, None], -1e30)

        for level in np.unique(self.level[chosen]):
            wanted, table = chosen & (self.level == level), self.values[level]
            new = np.flatnonzero(wanted & (self.row < 0))
            self.row[new] = len(table) + np.arange(len(new))
            table.resize((len(table) + len(new), self.counts[level]), refcheck=False)  # in place: it may be gigabytes
            self.batch.at_nodes(rule(self.size, level).nodes, wanted, self.centre, self.scale, keep, rough=False)

    def _each_slice(self, chosen: np.ndarray, function: Callable[[np.ndarray, np.ndarray, Rule], None]) -> None:
        def run(job: tuple[int, np.ndarray]) -> None:
            level, subjects = job
            function(subjects, self.values[level][self.row[subjects]], rule(self.size, level))

        jobs: list[tuple[int, np.ndarray]] = []
        for level, count in enumerate(self.counts):
            members, most = np.flatnonzero(chosen & (self.level == level)), max(SLICE_NODES // count, 16)
            jobs += [(level, members[start : start + most]) for start in range(0, len(members), most)]
        if sum(len(subjects) * self.counts[level] for level, subjects in jobs) > 2 * SLICE_NODES:
            self.batch.hardware.for_host().map(run, jobs)
        else:
            for job in jobs:
                run(job)

    def _weights(self, prior: Gaussian, subjects: np.ndarray, values: np.ndarray, rule: Rule) -> tuple[Any, Any]:
        """Posterior weights, (subjects, nodes), and the log of the factor that was taken out of them."""
        scale, precision = self.scale[..., subjects], prior.precision[..., subjects]
        apart = self.centre[:, subjects] - prior.mean[:, subjects]
        pulled = np.einsum("kin,kjn->ijn", scale, precision)
        linear, quadratic = np.einsum("ijn,jn->in", pulled, apart), np.einsum("ikn,kjn->ijn", pulled, scale)
        weights = np.vstack([-linear, -0.5 * quadratic.reshape(self.size**2, -1)]).T @ rule.features[:, 1:].T
        weights += values
        weights += rule.log_weights
        top = weights.max(axis=1)
        weights -= top[:, None]
        constant = self.log_volume[subjects] - 0.5 * np.einsum("in,ijn,jn->n", apart, precision, apart)
        return np.exp(np.maximum(weights, -100, out=weights), out=weights), top + constant + self.offset[subjects]

    def _summarise(self, prior: Gaussian, subjects: np.ndarray, values: np.ndarray, rule: Rule) -> None:
        size, half = self.size, len(rule.features) // 2
        weights, log_factor = self._weights(prior, subjects, values, rule)
        first, second = rule.features[:half].T @ weights[:, :half].T, rule.features[half:].T @ weights[:, half:].T
        mass = first[0] + second[0]
        whole, gap = (first + second) / mass, (first - second) / mass
        mean, squares = whole[1 : 1 + size], slice(1 + size, None, size + 1)
        covariance = whole[1 + size :].reshape(size, size, -1) - mean * mean[:, None]
        variance = np.maximum(np.diagonal(covariance).T, 1e-12)
        mean_gap = gap[1 : 1 + size] - mean * gap[0]
        variance_gap = gap[squares] - whole[squares] * gap[0] - 2 * mean * mean_gap
        errors = np.vstack([gap[0], mean_gap / np.sqrt(variance), variance_gap / (2 * variance)])
        scale = self.scale[..., subjects]
        found = Posterior(
            mean=self.centre[:, subjects] + np.einsum("ijn,jn->in", scale, mean),
            covariance=np.einsum("ikn,jkn->ijn", np.einsum("ikn,kjn->ijn", scale, covariance), scale),
            log_mass=np.where(log_factor > -1e29, np.log(mass) + log_factor, -np.inf),
            error=np.abs(errors).max(axis=0),
            misfit=np.maximum(np.abs(mean), np.abs(np.log(variance))).max(axis=0),
            effective=mass**2 / np.einsum("nm,nm->n", weights, weights),
        )
        for whole_field, field in zip(self.posterior, found):
            whole_field[..., subjects] = field
