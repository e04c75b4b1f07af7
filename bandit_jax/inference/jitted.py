"""EML and the likelihood as pure JAX functions, to `jit`, `vmap` over data sets, or run on data already on a device.

Call them with float64 on: `with jax.enable_x64(True): ...`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import chex
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from bandit_jax.engine import xla
from bandit_jax.engine.batch import Traced
from bandit_jax.engine.checks import check_model
from bandit_jax.engine.trials import Trials
from bandit_jax.errors import BanditError
from bandit_jax.inference import eml as laplace
from bandit_jax.inference import population as pop
from bandit_jax.inference.options import Options
from bandit_jax.models.agent import bind
from bandit_jax.models.catalogue import get_model
from bandit_jax.models.interface import Model


class EML(NamedTuple):
    """On the scale of estimation. `mode` and `se` are (subjects, parameters)."""

    mean: Array
    sd: Array
    mode: Array
    se: Array
    log_evidence: Array
    iterations: Array
    converged: Array


class Derivatives(NamedTuple):
    """Each subject's log-likelihood, with its gradient and Hessian on the scale of estimation. Subjects are first."""

    value: Array
    gradient: Array
    hessian: Array


def eml(
    model: str | Model = "q", n_arms: int = 2, reward_size: float = 1.0, **options: Any
) -> Callable[[Array, Array], EML]:
    """A jitted function from `(choice, reward)` to the EML fit, whose iterations are one `lax.while_loop`.

    Both arrays are (subjects, trials), with arms counted from 0 and -1 for a missed trial. `reward_size` is
    the rough size of a reward, and `options` are those of `bj.fit` for priors, constraints and the search.
    """
    checked = Options.of("eml", options)
    if checked.covariates or checked.within or checked.shared or checked.prior:
        raise BanditError("covariates, within, shared and prior need bj.fit.")
    agent, held = bind(get_model(model), n_arms, checked.constraints)
    check_model(agent)
    plan = checked.plan("eml", len(agent.free))

    def run(choice: Array, reward: Array) -> EML:
        hierarchy, start = checked.hierarchy(agent, "eml", jnp.ones((1, 1, len(choice))), [reward_size], jnp)
        state = laplace.estimate(
            Traced(agent, held, _trials(choice, reward)), hierarchy, start, plan.search, plan.schedule
        )
        population, found, last = state.population, state.found, state.iteration - 1
        se = jnp.sqrt(jnp.diagonal(found.covariance))
        return EML(
            population.coefficients[0, :, 0],
            pop.sds(population, jnp)[0],
            found.mean.T,
            se,
            state.trace[last, 0],
            last,
            state.converged[0],
        )

    return _jit(run)


def derivatives(model: str | Model = "q", n_arms: int = 2) -> Callable[[Array, Array, Array], Derivatives]:
    """A jitted function from `(x, choice, reward)` to the log-likelihood and its derivatives.

    `x` is (subjects, parameters) on the scale of estimation, and the rest is as for `eml`.
    """
    agent, held = bind(get_model(model), n_arms)
    check_model(agent)

    def run(x: Array, choice: Array, reward: Array) -> Derivatives:
        chex.assert_shape(x, (len(choice), len(agent.free)))
        point = Traced(agent, held, _trials(choice, reward)).evaluate(x.T)
        return Derivatives(point.value, point.gradient.T, point.hessian.T)

    return _jit(run)


def _jit(function: Callable[..., Any]) -> Callable[..., Any]:
    def traced(*arguments: Array) -> Any:
        if jnp.result_type(float) != np.float64:
            raise BanditError("This function needs float64. Call it inside `with jax.enable_x64(True):`.")
        with xla.tracing_for(_target()):
            return function(*arguments)

    return jax.jit(traced)


def _target() -> str:
    device = jax.config.jax_default_device or jax.default_backend()  # type: ignore[attr-defined]
    if getattr(device, "platform", device) != "cpu":
        return "gpu"
    # Inputs may be sharded over several CPU devices, and one kernel can't hold the traffic between them.
    return "cpu" if jax.local_device_count("cpu") == 1 else "plain"


def _trials(choice: Array, reward: Array) -> Trials:
    """Subjects last, with each one's missed trials moved to its end, where they count as padding."""
    chex.assert_rank([choice, reward], 2)
    chex.assert_equal_shape([choice, reward])
    missed = choice < 0
    choice, reward = jnp.where(missed, -1, choice).astype(jnp.int8), jnp.where(missed, 0.0, reward)

    def compacted() -> tuple[Array, ...]:
        return tuple(jax.lax.sort((missed, choice, reward), dimension=1)[1:])

    choice, reward = jax.lax.cond((missed[:, :-1] & ~missed[:, 1:]).any(), compacted, lambda: (choice, reward))
    return Trials(choice.T, reward.T)
