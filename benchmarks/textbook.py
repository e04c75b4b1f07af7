"""The same models the way a JAX tutorial would run them: `vmap` of `jax.hessian` of a `scan`."""

import jax
import jax.numpy as jnp

import bandit_jax as bj
from bandit_jax.engine import step
from bandit_jax.engine.trials import Trials
from bandit_jax.models.agent import bind


def q_log_likelihood(x, choice, reward, further=None):
    beta, alpha = jnp.exp(x[0]), jax.nn.sigmoid(x[1])

    def trial(q, seen):
        c, r = seen
        return q.at[c].add(alpha * (r - q[c])), jax.nn.log_softmax(beta * q)[c]

    return jax.lax.scan(trial, jnp.zeros(2), (choice, reward))[1].sum()


def log_likelihood_of(model, n_arms):
    """One subject's log-likelihood, from the model's own equations."""
    agent, held = bind(bj.get_model(model), n_arms)

    def log_likelihood(x, choice, reward, further):
        free = [parameter.to_natural(value, jnp) for parameter, value in zip(agent.free, x)]

        def trial(state, seen):
            state, policy = step.advance(agent, free, held, state, seen)
            logs = (
                jnp.log(step.probabilities(agent, policy, seen))
                if agent.model.lapse
                else jax.nn.log_softmax(policy.logits)
            )
            return state, logs[seen.choice]

        return jax.lax.scan(
            trial, step.begin(agent, agent.params(free, held, None)), Trials(choice, reward, **further)
        )[1].sum()

    return log_likelihood


def derivatives(log_likelihood):
    def one(*arguments):
        return *jax.value_and_grad(log_likelihood)(*arguments), jax.hessian(log_likelihood)(*arguments)

    return jax.jit(jax.vmap(one))


@jax.jit
def eml(choice, reward):
    """Plain EM with three trust-region Newton steps an iteration, from warm starts and with no further search."""
    passes = derivatives(q_log_likelihood)

    def visit(x):
        return x, *passes(x, choice, reward)

    def iterate(state):
        search, mean, sd, _ = state

        def height(point):
            return point[1] - 0.5 * (((point[0] - mean) / sd) ** 2).sum(axis=1)

        def newton(search, _):
            point, radius = search
            x, _, gradient, hessian = point
            (a, b), (_, c) = (jnp.diag(sd**-2) - hessian).transpose(1, 2, 0)
            lift = jnp.maximum(0.2 / sd.max() ** 2 - ((a + c) / 2 - jnp.hypot((a - c) / 2, b)), 0)
            inverse = (jnp.array([[c + lift, -b], [-b, a + lift]]) / ((a + lift) * (c + lift) - b * b)).T
            move = (inverse * (gradient - (x - mean) / sd**2)[:, None]).sum(axis=-1)
            tried = visit(x + move / jnp.maximum(1, jnp.linalg.norm(move, axis=1) / radius)[:, None])
            better = height(tried) > height(point) - 1e-9
            point = jax.tree.map(lambda new, old: jnp.where(better, new.T, old.T).T, tried, point)
            radius = jnp.where(better, jnp.minimum(2 * radius, 1), radius / 4)
            return (point, radius), jnp.diagonal(inverse, axis1=1, axis2=2)

        search, variances = jax.lax.scan(newton, search, length=3)
        x = search[0][0]
        new_mean = x.mean(axis=0)
        new_sd = jnp.sqrt(((x - new_mean) ** 2 + variances[-1]).sum(axis=0) / (len(x) - 1))
        return search, new_mean, new_sd, jnp.abs(jnp.concatenate([new_mean - mean, new_sd - sd])).max()

    search = visit(jnp.zeros((len(choice), 2))), jnp.ones(len(choice))
    start = search, jnp.zeros(2), jnp.full(2, 5.0), jnp.float64(1)
    return jax.lax.while_loop(lambda state: state[3] > 1e-4, iterate, start)[1:3]
