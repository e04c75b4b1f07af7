"""The fastest peer with this method: cpm-toolbox's hierarchical EM, given a Numba likelihood.

Run on a CSV of the tutorial's columns, it is the peer's whole process: python -m benchmarks.cpm_em FILE [tuned]
"""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
from cpm.generators import Parameters, Value, Wrapper
from cpm.hierarchical import EmpiricalBayes
from cpm.optimisation import FminBound
from numba import njit


@njit(cache=True)
def negative_log_likelihood(log_beta, logit_alpha, choice, reward):
    beta, alpha, q, total = np.exp(log_beta), 1 / (1 + np.exp(-logit_alpha)), np.zeros(2), 0.0
    for c, r in zip(choice, reward):
        gap = beta * (q[1 - c] - q[c])
        total += max(gap, 0.0) + np.log1p(np.exp(-abs(gap)))
        q[c] += alpha * (r - q[c])
    return total


class WholeSubject(Wrapper):
    """Runs all trials in one compiled call, in place of cpm's loop over rows."""

    def reset(self, parameters=None, data=None):
        if data is not None:
            self.arrays = np.array(data["choice"], np.int64), np.array(data["reward"], float)
        if parameters is not None:
            self.x = parameters
            self.parameters.update(log_beta=parameters[0], logit_alpha=parameters[1])

    def run(self):
        self.dependent = np.array([negative_log_likelihood(self.x[0], self.x[1], *self.arrays)])


def fit(frame, tuned):
    """The population's means and SDs, for a frame of subject, choice (0 or 1) and reward.

    It runs one chain on one core, to the tutorial's stopping rule or 30 iterations. cpm's parallel mode is slower with
    so quick a likelihood. If `tuned`, it takes cpm's cheaper Hessian, and starts from the population's mean.
    """
    frame = frame.assign(observed=frame["choice"])
    wide = {"value": 0.0, "lower": -15, "upper": 15, "prior": "norm", "args": {"mean": 0, "sd": 5}}
    parameters = Parameters(log_beta=Value(**wide), logit_alpha=Value(**wide))
    model = WholeSubject(model=None, data=frame[frame["subject"] == frame["subject"].iloc[0]], parameters=parameters)
    optimiser = FminBound(
        model,
        frame.groupby("subject"),
        minimisation=lambda predicted, observed: float(predicted[0]),
        prior=True,
        ppt_identifier="subject",
        approx_grad=True,
        hessian="finite_differences" if tuned else "numdifftools",
    )
    em = EmpiricalBayes(
        optimiser, iteration=30, tolerance=1e-3, chain=1, quiet=True, start="prior_mean" if tuned else "random"
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        em.optimise()
    last = em.hyperparameters.tail(2)
    return np.concatenate([last["mean"], last["sd"]]), int(last["iteration"].max())


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1]).set_axis(["subject", "trial", "choice", "reward"], axis=1)
    negative_log_likelihood(0.0, 0.0, np.zeros(1, np.int64), np.zeros(1))
    np.random.seed(0)
    start = time.perf_counter()
    found, iterations = fit(table.assign(choice=table["choice"] - 1), "tuned" in sys.argv[2:])
    print(json.dumps([time.perf_counter() - start, found.tolist(), iterations]))
