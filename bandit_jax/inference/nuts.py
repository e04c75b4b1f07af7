"""Full Bayes: NumPyro's No-U-Turn sampler on the engine's likelihood, started from the EM fit.

The model is non-centred, and then some: a subject's parameters are standard normal noise about where EM's
picture of that subject's likelihood puts them under the current population. With no data that is the usual
`mean + sd * z`; with much data it avoids the tight ridge that the usual form makes.
"""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bandit_jax.engine import chunks, kernels, xla
from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.trials import Trials, pack
from bandit_jax.errors import BanditError
from bandit_jax.inference import population as pop
from bandit_jax.inference.estimates import Estimates, Status
from bandit_jax.inference.population import Hierarchy, Population
from bandit_jax.models.agent import Agent

MEAN_PRIOR_SD, SD_PRIOR_SCALE, LKJ_SHAPE = 5.0, 3.0, 2.0  # the first two in units
ROUND = 50  # iterations per compiled call, between updates of the progress bar
MOST_VALUES = 2**29


class Sampling(NamedTuple):
    """Draws and warm-up iterations are per chain."""

    chains: int = 4
    draws: int = 1000
    warmup: int = 500
    seed: int = 0


class Constants(NamedTuple):
    """What the density depends on. The `site` is a normal that stands for each subject's likelihood."""

    blocks: list[tuple[Trials, Array]]
    held: Array
    design: Array
    centre: Array
    unit: Array
    site_precision: Array
    site_pull: Array
    start: dict[str, Array]
    scale: dict[str, Array]


def sample(
    batch: Chunked,
    hierarchy: Hierarchy,
    start: Estimates,
    shared: tuple[Agent, np.ndarray, np.ndarray, np.ndarray],
    sampling: Sampling,
    tick: Callable[[int], Any],
) -> Estimates:
    """`start` with the sampler's estimates in place of EM's.

    `shared` holds the agent with its group-level parameters free and last, its held values, and those parameters'
    estimates and standard errors.
    """
    if sampling.chains * sampling.draws * start.x.size > MOST_VALUES:
        raise BanditError("Those draws would take over 4 GB. Ask for fewer `draws` or `chains`, or use method 'emq'.")
    static = batch.hardware.target, shared[0], hierarchy.blocks, sampling.warmup
    begin, advance = xla.compiled(_begin, *static), xla.compiled(_advance, *static)
    constants = _constants(batch, hierarchy, start, shared)

    def chain(number: int) -> dict[str, np.ndarray]:
        own = jax.device_put(constants, batch.hardware.placement(number))
        words = np.random.SeedSequence([sampling.seed, number]).generate_state(2)
        state, kept = begin(own.blocks[0][0], own, words), []
        for first in range(0, sampling.warmup + sampling.draws, ROUND):
            state, draws = advance(own.blocks[0][0], own, state)
            draws = jax.device_get(draws)
            kept.append({name: values[max(sampling.warmup - first, 0) :] for name, values in draws.items()})
            tick(ROUND)
        return {name: np.concatenate([part[name] for part in kept])[: sampling.draws] for name in kept[0]}

    chains = batch.hardware.map(chain, range(sampling.chains))
    draws = {name: np.stack([own.pop(name) for own in chains]) for name in list(chains[0])}
    x = draws["x"].reshape(-1, *start.x.shape)
    low, high = np.quantile(x, [0.025, 0.975], axis=0)
    population = Population(draws["coefficients"].mean(axis=(0, 1))[None], draws["covariance"].mean(axis=(0, 1))[None])
    r_hat, ess = diagnose(draws["x"])
    return replace(
        start,
        x=x.mean(axis=0),
        se=x.std(axis=0, ddof=1),
        low=low,
        high=high,
        draws=draws,
        status=np.where(
            start.status == Status.NO_TRIALS, start.status, Status.NOT_CONVERGED * (r_hat.max(axis=0) > 1.05)
        ),
        population=population,
        columns={"loo_evidence": start.columns["loo_evidence"], "r_hat": r_hat.max(axis=0), "ess": ess.min(axis=0)},
    )


def diagnose(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split R-hat and the effective sample size of draws with chains and draws first."""
    from numpyro import diagnostics

    with np.errstate(invalid="ignore", divide="ignore"):
        return diagnostics.split_gelman_rubin(draws), diagnostics.effective_sample_size(draws)


def _constants(batch: Chunked, hierarchy: Hierarchy, fit: Estimates, shared: tuple[Agent, Any, Any, Any]) -> Constants:
    assert fit.uncertainty is not None
    prior, sd, blocks = pop.as_prior(hierarchy, fit.population), pop.sds(fit.population)[0], []
    for members in chunks.length_classes(batch.lengths):
        _, length, lanes = next(chunk.shape for chunk in batch.chunks if chunk.subjects[0] == members[0])
        trials = pack(batch.sequences, members, (-(-len(members) // lanes), length, lanes), batch.hardware.dtype)
        blocks.append((trials, np.pad(members, (0, -len(members) % lanes))))
    precision = np.maximum(1 / fit.se**2 - 1 / prior.variance, 0)
    pull = fit.x * (precision + 1 / prior.variance) - prior.mean / prior.variance
    start = {"z": 0 * fit.x, "coefficients": fit.population.coefficients[0], "log_sd": np.log(sd), "shared": shared[2]}
    scale = {
        "z": np.ones_like(fit.x),
        "coefficients": np.sqrt(np.einsum("iqiq->iq", fit.uncertainty.coefficients[0])).clip(max=hierarchy.unit[:, :1]),
        "log_sd": (fit.uncertainty.sd[0] / sd).clip(max=0.5),
        "shared": np.minimum(shared[3], 1),
    }
    for members in _correlated(hierarchy.blocks):
        name, count = f"correlation {members[0]}", len(members) * (len(members) - 1) // 2
        start[name], scale[name] = np.zeros(count), np.full(count, min(2 / np.sqrt(batch.n_subjects), 0.5))
    centre, unit = hierarchy.centre[:, 0], hierarchy.unit[:, 0]
    return Constants(blocks, shared[1], hierarchy.design[0], centre, unit, precision, pull, start, scale)  # type: ignore[arg-type]


def _correlated(blocks: tuple[int, ...]) -> list[np.ndarray]:
    return [np.flatnonzero(np.equal(blocks, label)) for label in dict.fromkeys(blocks) if blocks.count(label) > 1]


def _unfold(blocks: tuple[int, ...], c: Constants, position: dict[str, Array]) -> tuple[dict[str, Array], Array]:
    """The model's quantities at a position of the sampler, and their log prior density with its Jacobians."""
    from numpyro import distributions as dist

    own = {name: c.start[name] + c.scale[name] * value for name, value in position.items()}
    sd, mean = jnp.exp(own["log_sd"]), own["coefficients"] @ c.design
    expected = c.centre[:, None] * c.design.mean(axis=1)
    log_prior = dist.Normal(expected, MEAN_PRIOR_SD * c.unit[:, None]).log_prob(own["coefficients"]).sum()
    log_prior += (dist.HalfNormal(SD_PRIOR_SCALE * c.unit).log_prob(sd) + own["log_sd"]).sum()
    log_prior += (
        dist.Normal(c.start["shared"], MEAN_PRIOR_SD * jnp.maximum(1, jnp.abs(c.start["shared"])))
        .log_prob(own["shared"])
        .sum()
    )

    precision = c.site_precision + sd[:, None] ** -2
    x = (c.site_pull + mean / sd[:, None] ** 2) / precision + own["z"] * lax.rsqrt(precision)
    standard, root = (x - mean) / sd[:, None], jnp.eye(len(sd))
    for members in _correlated(blocks):
        free, transform = own[f"correlation {members[0]}"], dist.transforms.CorrCholeskyTransform()
        factor = transform(free)
        log_prior += dist.LKJCholesky(len(members), LKJ_SHAPE).log_prob(factor) + transform.log_abs_det_jacobian(
            free, factor
        )
        root = root.at[np.ix_(members, members)].set(factor)
    if _correlated(blocks):
        standard = jnp.linalg.inv(root) @ standard
    log_prior -= 0.5 * (standard**2 + jnp.log(precision)).sum() + x.shape[1] * jnp.log(sd * jnp.diag(root)).sum()
    covariance = root @ root.T * sd * sd[:, None]
    return {"x": x, "coefficients": own["coefficients"], "covariance": covariance, "shared": own["shared"]}, log_prior


def _potential(agent: Agent, blocks: tuple[int, ...], c: Constants, position: dict[str, Array]) -> Array:
    def value_and_gradient(x: Array) -> tuple[Array, Array]:
        value, gradient = jnp.zeros(()), jnp.zeros_like(x)
        for trials, members in c.blocks:
            point = kernels.over_blocks(
                lambda block, x: kernels.evaluate(agent, 1, block, c.held, x), trials, len(trials.choice), x[:, members]
            )
            value, gradient = value + point.value.sum(), gradient.at[:, members].add(point.gradient)
        return value, gradient

    log_lik = jax.custom_vjp(lambda x: value_and_gradient(x)[0])
    log_lik.defvjp(value_and_gradient, lambda gradient, weight: (weight * gradient,))
    found, log_prior = _unfold(blocks, c, position)
    everyone = jnp.broadcast_to(found["shared"][:, None], (len(found["shared"]), found["x"].shape[1]))
    return -log_prior - log_lik(jnp.concatenate([found["x"], everyone]))


def _sampler(agent: Agent, blocks: tuple[int, ...], warmup: int, c: Constants, key: Array) -> tuple[Any, Any]:
    """A first state, scattered about EM's estimates, and the function that moves a state on."""
    from numpyro.infer.hmc import hmc

    initialise, move = hmc(functools.partial(_potential, agent, blocks, c), algo="NUTS")
    *keys, key = jax.random.split(key, len(c.start) + 1)
    position = {name: jax.random.normal(own, value.shape) for own, (name, value) in zip(keys, c.start.items())}
    return initialise(position, warmup, step_size=0.3, target_accept_prob=0.85, rng_key=key), move


def _begin(agent: Agent, blocks: tuple[int, ...], warmup: int, _: Trials, c: Constants, words: Array) -> Any:
    return _sampler(agent, blocks, warmup, c, jax.random.wrap_key_data(words, impl="threefry2x32"))[0]


def _advance(agent: Agent, blocks: tuple[int, ...], warmup: int, _: Trials, c: Constants, state: Any) -> Any:
    move = _sampler(agent, blocks, warmup, c, state.rng_key)[1]

    def one(state: Any, _: None) -> tuple[Any, dict[str, Array]]:
        state = move(state)
        return state, _unfold(blocks, c, state.z)[0] | {
            "diverging": state.diverging,
            "n_steps": state.num_steps,
            "energy": state.energy,
        }

    return lax.scan(one, state, length=ROUND)
