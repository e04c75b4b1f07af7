"""Recovery studies: their rate, their growth, and their gain from a second Dask worker."""

import time

import pandas as pd

import bandit_jax as bj
from benchmarks.engine import by_subject
from benchmarks.harness import Targets, in_fresh_process, side_by_side


def rate(targets):
    from benchmarks import numba_em

    arrays = by_subject(bj.simulate(30_000, 150).data)
    study = {"n_subjects": 60, "n_trials": 150, "replications": 500, "method": "eml", "device": "cpu"}
    ours, theirs = side_by_side(lambda: bj.recover(**study), lambda: numba_em.fit(*arrays))
    print(
        f"  us a subject: {ours.later / 0.03:.1f}, simulation included, against {theirs.later / 0.03:.1f}; "
        f"first call {ours.first:.1f} s"
    )
    targets.between("500 x 60 x 150 by eml against Numba on one data set", theirs.later / ours.later, 1.5)


def run_study(replications):
    bj.recover(method="eml", replications=50, seed=1)
    start = time.perf_counter()
    assert bj.recover(method="eml", replications=replications).complete
    return (time.perf_counter() - start) / (100 * replications)


def ten_million(targets):
    (small, _), (large, peak) = (in_fresh_process(run_study, count) for count in (10_000, 100_000))
    print(f"  us a subject by eml: {small * 1e6:.1f} at 1,000,000 and {large * 1e6:.1f} at 10,000,000")
    targets.between("time a subject at 10,000,000 over that at a tenth", large / small, high=1.25)
    targets.between("peak GB", peak / 1e9, high=2)


def workers(targets):
    from benchmarks.cluster import local_cluster

    timings = []
    for count in (1, 2):
        with local_cluster(count, pinned=True) as (client, _):
            timings += side_by_side(
                lambda client=client: bj.recover(replications=1600, shard_size=50, client=client), repeats=2
            )
    pd.testing.assert_frame_equal(timings[0].result.table, timings[1].result.table)
    print(f"  {timings[0].later:.1f} s on one worker, {timings[1].later:.1f} s on two")
    targets.between("two one-core workers against one", timings[0].later / timings[1].later, 1.8)


if __name__ == "__main__":
    Targets.main(rate, ten_million, workers)
