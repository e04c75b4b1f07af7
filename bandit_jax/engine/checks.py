"""Tries a model or a task once, so that a mistake in it gets a message instead of a trace from deep in JAX."""

import functools
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp

from bandit_jax.engine import step
from bandit_jax.engine.trials import Trials
from bandit_jax.errors import BanditError
from bandit_jax.models.agent import Agent
from bandit_jax.models.interface import Params
from bandit_jax.tasks.interface import Task

ADVICE = {
    jax.errors.ConcretizationTypeError: "Use jnp.where(condition, a, b) in place of `if`, and jnp in place of math.",
    jax.errors.TracerArrayConversionError: "Use jax.numpy in place of NumPy, for arrays and for functions.",
    jax.errors.TracerIntegerConversionError: "Index a jnp array, not a list, with trial.choice.",
    jax.errors.NonConcreteBooleanIndexError: "Use jnp.where(mask, a, b) in place of indexing with a mask.",
    KeyError: "The state holds only the entries that `start` returns.",
}
NUMBER = jax.ShapeDtypeStruct((), jnp.float64)


@functools.lru_cache(maxsize=256)
def check_model(agent: Agent) -> None:
    """Raises if the model's functions fail, or return the wrong shapes."""
    model, n_arms = agent.model, agent.n_arms
    where = f"Model {model.name!r}"

    def attempt(name: str, call: Callable[..., Any], *shapes: Any) -> Any:
        def traced(free: Any, held: Any, *arguments: Any) -> Any:
            return call(agent.params(free, held, jnp.int8(0)), *arguments)

        return _attempt(where, name, traced, [NUMBER] * len(agent.free), [NUMBER] * len(agent.held), *shapes)

    def arrays(result: Any, name: str) -> dict[str, Any]:
        if not isinstance(result, dict) or not all(isinstance(key, str) for key in result):
            raise BanditError(f"{where}: `{name}` must return a dict such as {{'q': values}}.")
        return {key: jnp.asarray(value, float) for key, value in result.items()}

    def update(p: Params, state: Any, trial: Trials) -> Any:
        return arrays(model.update(p, state, step.as_seen(agent, trial)), "update")

    state = attempt("start", lambda p: arrays(model.start(p, n_arms), "start"))
    logits = attempt("logits", lambda p, state: jnp.asarray(model.logits(p, state, jnp.ones(n_arms, bool))), state)
    if logits.shape != (n_arms,):
        raise BanditError(f"{where}: `logits` must return one number per arm, shape ({n_arms},), not {logits.shape}.")
    for name, new in attempt("update", update, state, Trials(jax.ShapeDtypeStruct((), jnp.int8), NUMBER)).items():
        if name in state and new.shape != state[name].shape:
            raise BanditError(
                f"{where}: `update` returns {name!r} with shape {new.shape}, but `start` gave it {state[name].shape}. "
                "To change one arm, return values.at[trial.choice].set(new)."
            )
    for name in set(model.habits) - set(state):
        raise BanditError(f"{where}: `habits` names {name!r}, which `start` doesn't return.")


@functools.lru_cache(maxsize=256)
def check_task(task: Task) -> None:
    """Raises if the task's functions fail, or return the wrong shapes."""
    where, key = f"Task {task.name!r}", jax.eval_shape(jax.random.key, 0)
    world = _attempt(where, "start", task.start, key, jax.ShapeDtypeStruct((), jnp.int16))
    moment = jax.ShapeDtypeStruct((), jnp.int32), jax.ShapeDtypeStruct((task.n_arms,), bool)
    result = _attempt(where, "pay", task.pay, world, key, *moment)
    shape = getattr(result[0], "shape", None) if isinstance(result, tuple) and len(result) == 2 else None
    if shape not in ((task.n_arms,), (2, task.n_arms)):
        raise BanditError(f"{where}: `pay` must return (payoffs, world), with payoffs of shape ({task.n_arms},).")
    before, after = (jax.tree.map(lambda a: f"{a.dtype}{list(a.shape)}", tree) for tree in (world, result[1]))
    if before != after:
        raise BanditError(f"{where}: `pay` must return a world like the one from `start`, {before}, not {after}.")


def _attempt(where: str, name: str, function: Callable[..., Any], *shapes: Any) -> Any:
    try:
        with jax.enable_x64(True):
            return jax.eval_shape(function, *shapes)
    except BanditError:
        raise
    except Exception as error:
        advice = next((text for kind, text in ADVICE.items() if isinstance(error, kind)), "")
        if "immutable" in str(error):
            advice = "Write values.at[trial.choice].set(new) in place of values[trial.choice] = new."
        elif "SimpleNamespace" in str(error):
            advice = "`p` holds only the parameters that the model lists."
        libraries = {"jax", "jaxlib", "bandit_jax", "numpy", "contextlib.py"}
        own = [f for f in traceback.extract_tb(error.__traceback__) if not libraries & set(Path(f.filename).parts[-4:])]
        line = f" at line {own[-1].lineno} ({own[-1].line})" if own and own[-1].line else ""
        cause = f"{type(error).__name__}: {(str(error).splitlines() or [''])[0].rstrip('.')}"
        raise BanditError(f"{where}: `{name}` failed{line}. {cause}. {advice}".strip()) from None
