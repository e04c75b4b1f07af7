"""Do intervals cover, are populations unbiased, and are p-values honest?"""

import numpy as np
import pandas as pd

import bandit_jax as bj
from benchmarks.harness import Targets


def two_visits(seed, n_subjects, n_trials, effect, reliability):
    """Subjects who play twice, with `logit_alpha` higher by `effect` the second time."""
    rng = np.random.default_rng(seed)
    x = rng.multivariate_normal([0, 0], [[1, reliability], [reliability, 1]], (2, n_subjects))
    frames = []
    for visit in range(2):
        truth = {"log_beta": 1 + x[0, :, visit], "logit_alpha": x[1, :, visit] + effect * visit}
        frames.append(
            bj.simulate(n_trials=n_trials, seed=2 * seed + visit, parameters=truth)
            .data.to_frame()
            .assign(visit=visit + 1)
        )
    return bj.read(pd.concat(frames), reset="visit")


def coverage(targets):
    for n_trials, replications, limit in (50, 1000, 0.05), (150, 500, None), (200, 1000, 0.03):
        study = bj.recover(n_subjects=60, n_trials=n_trials, replications=replications, seed=1)
        for row in study.table.head(2).itertuples():
            targets.between(f"60 x {n_trials}: coverage of {row.parameter}", row.coverage, 0.93, 0.97)
        for row in study.population.query("statistic == 'sd'").itertuples() if limit else []:
            targets.between(f"60 x {n_trials}: SD of {row.parameter} (true 1)", row.estimate, 1 - limit, 1 + limit)
        print(f"  coverage of the population's means and SDs: {study.population['coverage'].tolist()}")
        print(f"  failed fits: {study.failures['n_failed'][0]} of {replications}")


def between_groups(targets):
    effect = {"logit_alpha": [0, 0.5]}
    power = bj.recover(n_subjects=36, n_trials=80, group_share=15 / 36, effect=effect, replications=1000, seed=1).power
    true = power.query("truth > 0").iloc[0]
    targets.between("15 against 21: false positives", power["power"][:2].mean(), 0.03, 0.07)
    targets.between(
        "15 against 21: bias of an effect of 0.5", true["bias"], -3 * true["bias_mcse"], 3 * true["bias_mcse"]
    )
    targets.between("15 against 21: coverage of that effect", true["coverage"], 0.93, 0.97)


def within_subjects(targets, replications=400):
    def effects(effect, seeds):
        fits = (bj.fit(two_visits(seed, 36, 80, effect, 0.6), within="visit", progress=False) for seed in seeds)
        return pd.concat(fit.effects.query("term != 'Intercept'") for fit in fits)

    null = effects(0, range(replications))
    true = effects(0.5, range(replications, 2 * replications)).query("parameter == 'logit_alpha'")
    margin = 3 * true["estimate"].sem()
    targets.between("36 subjects twice: false positives", (null["p"] < 0.05).mean(), 0.03, 0.07)
    targets.between("36 subjects twice: bias of an effect of 0.5", true["estimate"].mean() - 0.5, -margin, margin)
    targets.between("36 subjects twice: coverage of that effect", true.eval("lo < 0.5 < hi").mean(), 0.93, 0.97)


def float32(targets):
    data = bj.simulate(2000, 200, seed=1).data
    for method in ("eml", "emq"):
        exact, rough = (bj.fit(data, method=method, precision=own) for own in ("float64", "float32"))
        population = (rough.population[["mean", "sd"]] - exact.population[["mean", "sd"]]).abs().max().max()
        subjects = (
            (rough.subjects["logit_alpha"] - exact.subjects["logit_alpha"]) / exact.subjects["logit_alpha_se"]
        ).abs()
        print(
            f"  float32, {method}: population off by {population:.1e}; "
            f"subjects by {subjects.mean():.1e} SE, {subjects.max():.1e} at most"
        )


if __name__ == "__main__":
    Targets.main(coverage, between_groups, within_subjects, float32)
