"""Every public function and command, first call and later calls, on inputs of many sizes and shapes."""

import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import bandit_jax as bj
from benchmarks.harness import Targets, in_fresh_process, side_by_side

SHAPES = {
    "20 x 80": (20, 80, "gaussian"),
    "100 x 200": (100, 200, "gaussian"),
    "1,000 x 200": (1000, 200, "gaussian"),
    "7 arms": (100, 200, "gaussian([3, 2, 1, 0, -1, -2, -3])"),
    "30 states": (100, 600, f"pairs({[[0.8, 0.2]] * 30})"),
    "5,000 trials": (40, 5000, "gaussian"),
    "10 to 5,000": (200, 5000, "gaussian"),
}


def write_trials(shape, path):
    """Writes the shape's trials, and returns the options to read them with."""
    n_subjects, n_trials, task = SHAPES[shape]
    frame = bj.simulate(n_subjects, n_trials, task=task).data.to_frame()
    if shape == "10 to 5,000":
        frame = frame[frame["trial"] <= np.geomspace(10, 5000, n_subjects)[frame["subject"] - 1]]
    frame.assign(group=frame["subject"] % 2).to_csv(path, index=False)
    return {"state": "state"} if "state" in frame else {}


def time_functions(shape):
    seconds, (n_subjects, n_trials, task) = {}, SHAPES[shape]

    def timed(name, function):
        (timing,) = side_by_side(function, repeats=1)
        seconds[name] = timing.first, timing.later
        return timing.result

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sim = timed("simulate", lambda: bj.simulate(n_subjects, n_trials, task=task))
        options = write_trials(shape, folder / "trials.csv")
        data = timed("read", lambda: bj.read(folder / "trials.csv", **options))
        timed("quality", data.quality)
        timed("log_likelihood", lambda: bj.log_likelihood(data, beta=2, alpha=0.3))
        for method in ("mle", "map", "eml", "emq"):
            fit = timed(f"fit {method}", lambda method=method: bj.fit(data, method=method))
        timed("fit covariates", lambda: bj.fit(data, covariates="~ C(group)"))
        timed("fit shared", lambda: bj.fit(data, shared="alpha"))
        timed("fit nuts", lambda: bj.fit(data, method="nuts", chains=2, draws=100, warmup=100))
        timed("compare", lambda: bj.compare(data, ["q", "wsls"]))
        timed("summary", fit.summary)
        timed("recovery", lambda: fit.recovery(sim.truth))
        timed("signals", fit.signals)
        timed("surrogate", lambda: fit.simulate(task))
        timed("check ahead", fit.check)
        timed("check simulated", lambda: fit.check(task))
        timed("save", lambda: fit.save(folder / "out", overwrite=True))
        timed("load", lambda: bj.load(folder / "out"))
        timed("plots", lambda: [make().savefig(io.BytesIO()) for make in bj.plot.figures(fit).values()])
        timed("report", lambda: fit.report(folder / "report.html", overwrite=True))
        timed("recover x 10", lambda: bj.recover(task=task, n_subjects=n_subjects, n_trials=n_trials, replications=10))
    return seconds


def time_commands(shape):
    n_subjects, n_trials, task = SHAPES[shape]
    with tempfile.TemporaryDirectory() as folder:
        trials = ["trials.csv", *(f"--{k}={v}" for k, v in write_trials(shape, f"{folder}/trials.csv").items())]
        size = [f"--n-subjects={n_subjects}", f"--n-trials={n_trials}", f"--task={task}"]
        commands = {
            "--help": [],
            "models": [],
            "check": trials,
            "simulate": [*size, "--out=simulated", "--overwrite"],
            "fit": [*trials, "--out=out", "--overwrite"],
            "compare": [*trials, "--model=q", "--model=wsls"],
            "report": ["out", "--overwrite"],
            "recover": [*size, "--replications=10"],
        }

        def run(name):
            environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{folder}/cache"}
            command = [sys.executable, "-m", "bandit_jax", name, *commands[name]]
            subprocess.run(command, check=True, capture_output=True, cwd=folder, env=environment)

        return {name: side_by_side(lambda name=name: run(name), repeats=1)[0][:2] for name in commands}


def show(targets, seconds):
    print("Seconds, first call / later call")
    print(pd.DataFrame(seconds).map(lambda pair: f"{pair[0]:.2f} / {pair[1]:.3f}").to_string())
    growth = {name: later / seconds["100 x 200"][name][1] for name, (_, later) in seconds["1,000 x 200"].items()}
    worst = max(growth, key=growth.get)
    targets.between(f"the steepest growth for ten times the subjects ({worst})", growth[worst], high=12)


def functions(targets):
    show(targets, {shape: in_fresh_process(time_functions, shape)[0] for shape in SHAPES})


def commands(targets):
    show(targets, {shape: time_commands(shape) for shape in SHAPES})


if __name__ == "__main__":
    Targets.main(functions, commands)
