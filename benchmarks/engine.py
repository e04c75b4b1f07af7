"""The engine and EML beside the textbook JAX version, hand-derived Numba, and cpm-toolbox."""

import json
import os
import subprocess
import sys
import tempfile
import time
from importlib import resources

import jax
import numpy as np

import bandit_jax as bj
from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.devices import find_hardware
from bandit_jax.inference.sequences import arrange
from bandit_jax.models.agent import bind
from benchmarks import textbook
from benchmarks.harness import Targets, in_fresh_process, side_by_side

CPM_SETTINGS = ("default", "tuned")


def by_subject(data):
    return data.choice.reshape(data.n_subjects, -1), data.reward.reshape(data.n_subjects, -1)


def population(fit):
    return fit.population[["mean", "sd"]].to_numpy().T.ravel()


def time_derivatives(model, data, log_likelihood):
    """Timings of the engine and of the textbook version, once their answers are known to agree."""
    agent, held = bind(bj.get_model(model), data.n_arms)
    x = agent.locate(1.0)[0] + 0.5 * np.random.default_rng(0).normal(size=(data.n_subjects, len(agent.free)))
    batch, slow = Chunked(agent, held, arrange(data)[0], find_hardware("cpu")), textbook.derivatives(log_likelihood)
    with jax.enable_x64(True), jax.default_device(jax.devices("cpu")[0]):
        further = jax.tree.map(
            lambda a: a.reshape(data.n_subjects, -1, *a.shape[1:]), {"loss": data.loss, "forgone": data.forgone}
        )
        arrays = jax.device_put((x, *by_subject(data), further))
        ours, theirs = side_by_side(lambda: batch.evaluate(x.T), lambda: jax.device_get(slow(*arrays)), repeats=4)
    for got, expected in zip(ours.result[1:], theirs.result):
        np.testing.assert_allclose(got.T, expected, atol=1e-8 * np.abs(expected).max())
    return ours, theirs


def derivatives(targets):
    ours, theirs = time_derivatives("q", bj.simulate(8192, 200).data, textbook.q_log_likelihood)
    print(
        f"  ns a trial: {ours.later / 8192 / 200 * 1e9:.2f} against {theirs.later / 8192 / 200 * 1e9:.1f}; "
        f"first calls {ours.first:.2f} s and {theirs.first:.2f} s"
    )
    targets.between("value, gradient and Hessian against vmap(hessian(scan))", theirs.later / ours.later, 10)


def numba(targets):
    from benchmarks import numba_em

    data = bj.simulate(20_000, 200).data
    ours, theirs = side_by_side(
        lambda: bj.fit(data, method="eml", device="cpu"), lambda: numba_em.fit(*by_subject(data)), repeats=7
    )
    np.testing.assert_allclose(population(ours.result), theirs.result[0], atol=2e-3)
    print(
        f"  us a subject: {ours.later * 50:.1f} against {theirs.later * 50:.1f} in {theirs.result[1]:.0f} passes; "
        f"first calls {ours.first:.1f} s and {theirs.first:.1f} s"
    )
    targets.between("eml of 20,000 x 200 against Numba", theirs.later / ours.later, 3)


def cpm(targets):
    for n in (100, 1000):
        data = bj.simulate(n, 200).data
        (ours,) = side_by_side(lambda data=data: bj.fit(data, method="eml", device="cpu"), repeats=50)
        for settings in CPM_SETTINGS:
            with tempfile.TemporaryDirectory() as folder:
                data.to_frame().to_csv(f"{folder}/trials.csv", index=False)
                command = [sys.executable, "-m", "benchmarks.cpm_em", f"{folder}/trials.csv", settings]
                seconds, found, iterations = json.loads(subprocess.check_output(command).splitlines()[-1])
            np.testing.assert_allclose(population(ours.result), found, atol=0.05)
            print(f"  {ours.later * 1e3:.1f} ms against {seconds:.1f} s in {iterations} iterations")
            what = f"eml of {n} x 200 against {settings} cpm"
            targets.between(what, seconds / ours.later, 1000 if n == 1000 else 1)


def whole_process(targets):
    path = str(resources.files("bandit_jax.studies") / "tutorial_data" / "trials.csv")
    with tempfile.TemporaryDirectory() as folder:

        def run(*arguments):
            environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
            subprocess.run([sys.executable, "-m", *arguments], check=True, capture_output=True, env=environment)

        ours, *theirs = side_by_side(
            lambda: run("bandit_jax", "fit", path, "--method", "eml", "--out", f"{folder}/out", "--overwrite"),
            *(lambda settings=settings: run("benchmarks.cpm_em", path, settings) for settings in CPM_SETTINGS),
            repeats=2,
        )
    for settings, peer in zip(CPM_SETTINGS, theirs):
        against = f"against {settings} cpm's {peer.later:.1f} s"
        targets.between(f"bandit-jax fit, first run, {ours.first:.2f} s, {against}", peer.later / ours.first, 2)
        targets.between(f"bandit-jax fit, later runs, {ours.later:.2f} s, {against}", peer.later / ours.later, 4)


def simulate_and_fit(n_subjects, method):
    bj.fit(bj.simulate(5000, 200).data, method=method)
    start = time.perf_counter()
    assert bj.fit(bj.simulate(n_subjects, 200).data, method=method).info["population_converged"]
    return (time.perf_counter() - start) / n_subjects


def million(targets):
    for method in ("eml", "emq"):
        (small, _), (large, peak) = (in_fresh_process(simulate_and_fit, n, method) for n in (100_000, 1_000_000))
        print(f"  {method}, us a subject: {small * 1e6:.1f} at 100,000 and {large * 1e6:.1f} at 1,000,000")
        targets.between(f"{method}: time a subject at 1,000,000 over that at 100,000", large / small, high=1.25)
        targets.between(f"{method}: peak GB", peak / 1e9, high=2 * 1.8 + 1)


if __name__ == "__main__":
    Targets.main(derivatives, numba, cpm, whole_process, million)
