"""Every model: its derivatives beside the textbook version, its first and later fits, and its recovery."""

import os
import sys
import time

import jax.numpy as jnp
import numpy as np

import bandit_jax as bj
from benchmarks import textbook
from benchmarks.engine import time_derivatives
from benchmarks.harness import Targets, in_fresh_process, side_by_side

SIX_PARAMETERS = "q+dual+forget+sticky+lapse"
TASKS = {
    "q": "gaussian",
    "q+dual": "reversal",
    "q+forget": "reversal",
    "q+sticky": "reversal",
    "q+kernel": "reversal",
    "q+bias": "reversal",
    "q+lapse": "reversal",
    "q+fictitious": "reversal(outcomes=[-1, 1])",
    "q+forgone": "reversal(forgone=True)",
    SIX_PARAMETERS: "reversal",
    "random": "gaussian",
    "wsls": "reversal",
    "pearce_hall": "reversal",
    "ewa": "reversal",
    "kalman": "restless",
    "kalman+ucb": "restless",
    "gain_loss": "iowa",
    "pvl_delta": "iowa",
    "orl": "iowa",
}


def derivatives(targets):
    for model, task in TASKS.items():
        data = bj.simulate(2048, 200, model=model, task=task).data
        ours, theirs = time_derivatives(model, data, textbook.log_likelihood_of(model, data.n_arms))
        targets.between(
            f"{model}, {ours.later / 2048 / 200 * 1e9:.1f} ns a trial, against the textbook",
            theirs.later / ours.later,
            5,
        )


def time_fits(model):
    """Seconds for a first and a later fit of 50 subjects and for one of 5,000, and that one's recovery."""
    small, large = (bj.simulate(n, 200, model=model, task=TASKS[model]) for n in (50, 5000))
    (timing,) = side_by_side(lambda: bj.fit(small.data, model), repeats=1)
    start = time.perf_counter()
    fit = bj.fit(large.data, model)
    seconds, recovery = time.perf_counter() - start, fit.recovery(large.truth).head(len(fit.parameters))
    text = ", ".join(f"{name} {r:.2f}" for (name, _, _), r in zip(fit.parameters, recovery["r"]))
    return timing.first, timing.later, seconds, text, recovery["coverage"].mean(), fit.converged


def fits(targets):
    first = {}
    print("| model | task | first fit, 50 | later, 50 | 5,000 | r with the truth | coverage | converged |")
    for model, task in TASKS.items():
        first[model], later, large, recovery, coverage, converged = in_fresh_process(time_fits, model)[0]
        print(
            f"| {model} | {task} | {first[model]:.1f} s | {later:.2f} s | {large:.1f} s | "
            f"{recovery} | {coverage:.1%} | {converged} |",
            flush=True,
        )
    targets.between("first fit of six parameters over that of q", first[SIX_PARAMETERS] / first["q"], high=4)


def own_model(targets):
    def update(p, state, trial):
        error = trial.reward - state["q"][trial.choice]
        return {"q": state["q"].at[trial.choice].add(p.alpha * error)}

    parameters = [bj.positive("beta"), bj.rate("alpha")]
    mine = bj.Model(
        "mine", parameters, lambda p, n: {"q": jnp.zeros(n)}, lambda p, state, _: p.beta * state["q"], update
    )
    data = bj.simulate(5000, 200).data
    copy, built_in = side_by_side(lambda: bj.fit(data, mine), lambda: bj.fit(data), repeats=9)
    np.testing.assert_allclose(copy.result.population["sd"], built_in.result.population["sd"], atol=2e-3)
    targets.between("time of a user's copy of q over the built-in one", copy.later / built_in.later, high=1.1)


def compare_six(path):
    data = bj.read(path, subject="user") if path else bj.simulate(965, 150, task="restless").data
    start = time.perf_counter()
    print(
        bj.compare(data, ["q", "q+dual", "q+sticky", "q+forget", "q+dual+forget+sticky", "kalman+ucb"]), file=sys.stderr
    )
    return time.perf_counter() - start


def comparison(targets):
    """On BAHRAMI2020, the path of that data set's CSV file, or else on simulated data of its size."""
    seconds, peak = in_fresh_process(compare_six, os.environ.get("BAHRAMI2020"))
    targets.between(f"peak GB of comparing six models, in {seconds:.0f} s", peak / 1e9, high=4)


if __name__ == "__main__":
    Targets.main(derivatives, fits, own_model, comparison)
