"""The built-in tasks. The same arguments give the same object, so that its compiled code is found again."""

import functools
import hashlib
import inspect
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, ParamSpec

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bandit_jax.errors import BanditError, require_count
from bandit_jax.tasks.interface import Task

P = ParamSpec("P")


def _named(make: Callable[P, Task]) -> Callable[P, Task]:
    """Names the task after the call that made it, and keeps it."""
    made: dict[str, Task] = {}

    @functools.wraps(make)
    def cached(*args: P.args, **kwargs: P.kwargs) -> Task:
        given = inspect.signature(make).bind(*args, **kwargs).arguments
        arguments = ", ".join(f"{name}={np.asarray(value, object).tolist()!r}" for name, value in given.items())
        name = f"{make.__name__}({arguments})" if given else make.__name__
        return made.get(name) or made.setdefault(name, replace(make(*args, **kwargs), name=name))

    return cached


def _numbers(name: str, values: Any, low: float = -np.inf, high: float = np.inf, ndim: int = 1) -> np.ndarray:
    try:
        array = np.array(values, float, ndmin=ndim)
    except (TypeError, ValueError):
        array = np.array(np.nan)
    if array.ndim != ndim or not (np.isfinite(array) & (array >= low) & (array <= high)).all():
        kind = ("a number", "a list of numbers", "rows of numbers, all of one length")[ndim]
        span = f" from {low:g} to {high:g}" if np.isfinite(low) else ""
        raise BanditError(f"{name} must be {kind}{span}, not {str(values)[:80]}.")
    return array


def _normal(key: Array, shape: tuple[int, ...]) -> Array:
    """Seven digits are plenty for noise, and float64 draws would cost four times all the rest of a simulation."""
    return jax.random.normal(key, shape, jnp.float32).astype(float)


def _win_or_lose(key: Array, probabilities: Any, outcomes: Sequence[float]) -> Array:
    return jnp.where(jax.random.uniform(key, probabilities.shape) < probabilities, outcomes[1], outcomes[0])


def _outcome_size(outcomes: Sequence[float]) -> float:
    if _numbers("outcomes", outcomes).shape != (2,):
        raise BanditError(f"outcomes must be two numbers, the loss and the win, not {outcomes!r}.")
    return float(np.abs(outcomes).max()) or 1.0


@_named
def gaussian(means: Sequence[float] = (1, -1), sd: float | Sequence[float] = 2) -> Task:
    """Each arm pays a normal reward. The defaults are the tutorial's."""
    centres, spreads = _numbers("means", means), _numbers("sd", sd, 0)
    if len(spreads) not in (1, len(centres)):
        raise BanditError(f"sd must be one number or one for each of the {len(centres)} arms.")

    def pay(world: Any, key: Array, t: Array, chosen: Array) -> tuple[Array, Any]:
        return centres + spreads * _normal(key, centres.shape), world

    return Task("", len(centres), pay, reward_size=float(np.ptp(centres) / 2 or spreads.mean() or 1))


@_named
def bernoulli(probabilities: Sequence[float] = (0.7, 0.3), outcomes: Sequence[float] = (0, 1)) -> Task:
    """Each arm wins with its own probability. `outcomes` are the loss and the win."""
    chances = _numbers("probabilities", probabilities, 0, 1)

    def pay(world: Any, key: Array, t: Array, chosen: Array) -> tuple[Array, Any]:
        return _win_or_lose(key, chances, outcomes), world

    return Task("", len(chances), pay, reward_size=_outcome_size(outcomes))


@_named
def reversal(
    probabilities: Sequence[float] = (0.8, 0.2),
    every: int | Sequence[int] = 25,
    after_correct: int | None = None,
    outcomes: Sequence[float] = (0, 1),
) -> Task:
    """At each reversal, every arm takes over the win probability of the one before it.

    Reversals come after `every` trials, or after each of a list of trial numbers; with `after_correct`, they come
    after that many choices of the best arm in a row instead.
    """
    chances, schedule = _numbers("probabilities", probabilities, 0, 1), _numbers("every", every, 1)
    run_length = after_correct and require_count("after_correct", after_correct)

    def start(key: Array, state: Array) -> tuple[Array, Array]:
        return jnp.asarray(chances), jnp.zeros((), int)

    def pay(world: Any, key: Array, t: Array, chosen: Array) -> tuple[Array, Any]:
        current, run = world
        run = jnp.where((chosen & (current == current.max())).any(), run + 1, 0)
        on_schedule = (t + 1) % schedule[0] == 0 if np.ndim(every) == 0 else (t + 1 == schedule).any()
        reverses = run >= run_length if run_length else on_schedule
        world = jnp.where(reverses, jnp.roll(current, 1), current), jnp.where(reverses, 0, run)
        return _win_or_lose(key, current, outcomes), world

    return Task("", len(chances), pay, start, reward_size=_outcome_size(outcomes))


@_named
def restless(n_arms: int = 4, decay: float = 0.9836, centre: float = 50, drift: float = 2.8, sd: float = 4) -> Task:
    """Each arm's mean drifts, and decays toward `centre`. The defaults are those of Daw et al. (2006)."""
    _numbers("decay", decay, 0, 1, 0), _numbers("centre", centre, ndim=0), _numbers("drift and sd", [drift, sd], 0)
    spread = drift / max(1 - decay**2, 0.01) ** 0.5  # where the drift settles

    def start(key: Array, state: Array) -> Array:
        return centre + spread * _normal(key, (n_arms,))

    def pay(means: Array, key: Array, t: Array, chosen: Array) -> tuple[Array, Array]:
        noise, step = _normal(key, (2, n_arms))
        return means + sd * noise, decay * means + (1 - decay) * centre + drift * step

    return Task("", n_arms, pay, start, reward_size=float(spread or sd or 1))


@_named
def pairs(
    probabilities: Sequence[Sequence[float]] = ((0.8, 0.2), (0.7, 0.3), (0.6, 0.4)), outcomes: Sequence[float] = (0, 1)
) -> Task:
    """Interleaved problems, each a row of win probabilities. The defaults are those of Frank et al. (2004)."""
    chances = _numbers("probabilities", probabilities, 0, 1, ndim=2)

    def pay(own: Array, key: Array, t: Array, chosen: Array) -> tuple[Array, Array]:
        return _win_or_lose(key, own, outcomes), own

    def start(key: Array, state: Array) -> Array:
        return jnp.asarray(chances)[state]

    return Task("", chances.shape[1], pay, start, n_states=len(chances), reward_size=_outcome_size(outcomes))


@_named
def iowa(reward_scale: float = 100) -> Task:
    """The Iowa gambling task's four decks (Bechara et al. 1994), each ten cards shuffled anew when used up.

    Payoffs are divided by `reward_scale`.
    """
    scale = _numbers("reward_scale", reward_scale, 1e-9, ndim=0)
    gains = np.array([100, 100, 50, 50]) / scale
    cards = [[150, 200, 250, 300, 350] + [0] * 5, [1250] + [0] * 9, [25, 50, 50, 50, 75] + [0] * 5, [250] + [0] * 9]
    losses = -np.array(cards) / scale

    def pay(left: Array, key: Array, t: Array, chosen: Array) -> tuple[Array, Array]:
        place = jnp.floor(jax.random.uniform(key, (4, 1)) * left.sum(axis=1, keepdims=True))
        card = left & (jnp.cumsum(left, axis=1) == place + 1)
        left = left & ~(card & chosen[:, None])
        return jnp.stack([gains, (losses * card).sum(axis=1)]), left | ~left.any(axis=1, keepdims=True)

    return Task("", 4, pay, lambda key, state: jnp.ones((4, 10), bool), reward_size=float(100 / scale))


def table(payoffs: Any) -> Task:
    """Your own payoffs: a row per trial and a column per arm, as an array or a frame. Each block starts at the top."""
    rows = _numbers("payoffs", np.asarray(payoffs), ndim=2)
    return _table(rows.tobytes(), rows.shape)


@functools.lru_cache(maxsize=32)
def _table(content: bytes, shape: tuple[int, ...]) -> Task:
    rows = np.frombuffer(content).reshape(shape)

    def pay(world: Any, key: Array, t: Array, chosen: Array) -> tuple[Array, Any]:
        return jnp.asarray(rows)[t], world

    name = f"table({shape[0]} x {shape[1]}, {hashlib.sha256(content).hexdigest()[:8]})"
    return Task(name, shape[1], pay, reward_size=float(rows.std()) or 1.0, longest=len(rows))
