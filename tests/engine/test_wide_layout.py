"""The layout for GPUs, run on the CPU, against the CPU's own."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import bandit_jax as bj
from bandit_jax.engine import rows, stragglers, xla
from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.devices import find_hardware
from bandit_jax.inference.sequences import arrange
from bandit_jax.models.agent import bind

WIDE = find_hardware("cpu")._replace(target="gpu")


def mixed_shapes(table, row):
    hot = jax.lax.broadcasted_iota(int, (3, 1), 0) == (row > 0)
    pairs = jnp.stack([jnp.where(hot, table, -row), jax.nn.relu(table)[::-1]])
    return {
        "rearranged": jnp.concatenate([pairs[1, ::2], pairs[0, 1:2] * 2]),
        "across rows": jnp.cumsum(table, axis=0) + jnp.sort(table, axis=0)[0],
        "across lanes": table[:, 1:] - row[:-1],
        "turned": (row[:, None] + jnp.zeros((5, 2))).T,
    }


def test_a_function_by_row_equals_the_function():
    table, row = np.random.default_rng(0).normal(size=(3, 5)), np.linspace(-1, 1, 5)
    found = jax.jit(lambda *arrays: rows.join(rows.by_row(mixed_shapes)(*rows.split(arrays))))(table, row)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-6), found, mixed_shapes(table, row))


@pytest.mark.parametrize(("model", "task"), [("q+lapse", "restless"), ("pvl_delta", "iowa")])
def test_derivatives_equal_the_cpus(model, task):
    data = bj.simulate(5, 23, model=model, task=task, device="cpu").data
    agent, held = bind(bj.get_model(model), data.n_arms)
    x = np.random.default_rng(0).normal(size=(len(agent.free), 5))
    usual, wide = (Chunked(agent, held, arrange(data)[0], own).evaluate(x) for own in (find_hardware("cpu"), WIDE))
    for got, expected in zip(wide, usual):
        np.testing.assert_allclose(got, expected, atol=1e-10 * np.abs(expected).max())


def test_stragglers_finish_on_fewer_lanes_with_the_same_result(monkeypatch):
    class Counter(NamedTuple):
        running: jax.Array
        count: jax.Array
        widths: jax.Array

    def turn(lanes, goal, is_first):
        count = lanes.count + (lanes.running & ~is_first)
        return Counter(lanes.running & (count < goal), count, jnp.where(lanes.running, len(goal), lanes.widths))

    monkeypatch.setattr(stragglers, "WORTH_NARROWING", 16)
    goal = np.ones(256, int)
    goal[[3, 100, 255]] = 5, 9, 2
    for running in goal > 0, goal > 1:  # also where the widest stage has nothing to do
        with xla.tracing_for("gpu"):
            done = stragglers.until_done(turn, Counter(running, 0 * goal, 0 * goal), jnp.asarray(goal))
        np.testing.assert_array_equal(done.count, goal * running)
        assert done.widths[np.array([255, 3, 100])].tolist() == [17, 17, 1]
