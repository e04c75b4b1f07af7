import dataclasses
import errno

import numpy as np
import pandas as pd
import pytest

import bandit_jax as bj
from bandit_jax.studies import replications

SMALL = {"n_subjects": 12, "n_trials": 60, "replications": 6, "seed": 5}


def assert_same(study, other):
    for name, table in study.tables.items():
        pd.testing.assert_frame_equal(other.tables[name], table, rtol=1e-7, atol=1e-9)


@pytest.fixture(scope="module")
def whole():
    return bj.recover(**SMALL)


@pytest.fixture
def ran(monkeypatch):
    """The indices of the replications that are run."""
    indices, run = [], replications.run
    monkeypatch.setattr(
        replications, "run", lambda grid, cell, own, *rest: (indices.extend(own), run(grid, cell, own, *rest))[1]
    )
    return indices


def test_coverage_and_population_under_the_default_method():
    study = bj.recover(n_subjects=60, n_trials=150, replications=500, seed=1)
    assert list(study.table["parameter"]) == ["log_beta", "logit_alpha", "beta", "alpha"]
    assert study.table["coverage"].between(0.93, 0.97).all()
    assert study.population.query("statistic == 'sd'")["bias"].abs().max() < 0.03
    assert study.population["coverage"].between(0.91, 0.98).all()
    assert study.failures["n_failed"][0] == 0
    assert study.trade_offs["r"][0] < 0


def test_a_batched_replication_equals_a_fit_of_its_own(monkeypatch):
    samples, simulate = [], replications._simulate
    monkeypatch.setattr(replications, "_simulate", lambda *args: samples.append(simulate(*args)) or samples[-1])
    study = bj.recover(**SMALL, method=["emq", "eml", "map"])
    trials = samples[0].sequences.trials
    for method, rows in study.table.groupby("method"):
        each = [
            bj.fit(bj.read(choice=choice, reward=reward), method=method).recovery(
                pd.DataFrame(x.T, columns=["log_beta", "logit_alpha"])
            )
            for choice, reward, x in zip(
                trials.choice.reshape(6, 12, 60) + 1, trials.reward.reshape(6, 12, 60), samples[0].x
            )
        ]
        for measure in ("bias", "r", "coverage"):
            values = np.array([own[measure] for own in each])
            np.testing.assert_allclose(rows[measure], values.mean(axis=0), atol=1e-6)
            np.testing.assert_allclose(rows[f"{measure}_mcse"], values.std(axis=0, ddof=1) / 6**0.5, atol=1e-6)


@pytest.mark.parametrize("shard_size", [1, 4])
def test_the_shard_size_changes_nothing(whole, shard_size):
    assert_same(whole, bj.recover(**SMALL, shard_size=shard_size))


def test_a_cell_does_not_depend_on_the_rest_of_the_grid(whole):
    table = bj.recover(**SMALL | {"n_subjects": [20, 12]}, method=["map", "emq"]).table
    pd.testing.assert_frame_equal(
        table.query("n_subjects == 12 and method == 'emq'").reset_index(drop=True), whole.table
    )


def test_a_study_resumes_and_extends(whole, tmp_path, ran):
    bj.recover(**SMALL | {"replications": 4}, out=tmp_path, shard_size=2)
    damaged = sorted((tmp_path / "shards").glob("*.npz"))[0]
    damaged.write_bytes(damaged.read_bytes()[:200])
    ran.clear()
    assert_same(whole, bj.recover(**SMALL, out=tmp_path, shard_size=3))
    assert ran == [0, 1, 4, 5]
    assert_same(whole, bj.load(tmp_path))


def test_a_full_disk_loses_nothing_that_was_finished(whole, tmp_path, ran, monkeypatch):
    savez = np.savez

    def filling(path, **arrays):
        if arrays["index"][0] == 4:
            path.write_bytes(b"PK")
            raise OSError(errno.ENOSPC, "No space left on device")
        savez(path, **arrays)

    with monkeypatch.context() as patch, pytest.raises(bj.BanditError, match="No space left"):
        patch.setattr(np, "savez", filling)
        bj.recover(**SMALL, out=tmp_path, shard_size=2)
    ran.clear()
    assert_same(whole, bj.recover(**SMALL, out=tmp_path))
    assert ran == [4, 5]


def test_a_job_array_shares_the_work(whole, tmp_path, ran):
    assert not bj.recover(**SMALL, out=tmp_path, shard="2/2", shard_size=2).complete
    bj.recover(**SMALL, out=tmp_path, shard="1/2", shard_size=2)
    assert_same(whole, bj.recover(**SMALL, out=tmp_path))
    assert ran == [2, 3, 0, 1, 4, 5]


@pytest.mark.parametrize("change", [{"seed": 6}, {"n_subjects": 13}, {"method": "eml"}, {"prior_sd": 2}])
def test_another_studys_folder_is_refused(tmp_path, change):
    bj.recover(**SMALL, out=tmp_path)
    with pytest.raises(bj.BanditError, match="another study"):
        bj.recover(**SMALL | change, out=tmp_path)


def test_an_edited_model_is_another_study(tmp_path):
    def mine(weight):
        return dataclasses.replace(
            bj.get_model("wsls"), name="mine", update=lambda p, s, t: {"favoured": t.chosen == (t.reward > weight)}
        )

    bj.recover(mine(0), **SMALL, out=tmp_path, method="map")
    with pytest.raises(bj.BanditError, match="different code"):
        bj.recover(mine(1), **SMALL, out=tmp_path, method="map")


def test_failed_fits_are_counted_and_kept():
    study = bj.recover(**SMALL, method="eml", max_iterations=1)
    assert tuple(study.failures[["n_failed", "replications"]].iloc[0]) == (6, 6)
    assert (study.table["replications"] == 6).all()


def test_model_recovery():
    study = bj.recover(["q", "wsls"], compare=True, **SMALL)
    np.testing.assert_array_equal(study.matrix(), np.eye(2))
    np.testing.assert_array_equal(study.matrix("inversion"), np.eye(2))


def test_power_for_a_symptom_and_the_subjects_needed():
    study = bj.recover(
        n_subjects=[10, 30, 100], n_trials=60, replications=60, effect={"log_beta": 0.5}, predictor="symptom"
    )
    power = study.power.query("parameter == 'log_beta'")
    assert power["power"].is_monotonic_increasing
    assert abs(power["bias"].iloc[-1]) < 0.05
    needed = study.needed("power", 0.8).iloc[0]
    assert (needed["needed"], 30 < needed["interpolated"] < 100) == (100, True)
    assert study.needed("r", 0.99)["needed"].isna().all()


def test_a_study_from_a_real_fit():
    fit = bj.fit(bj.simulate(25, 60, population={"log_beta": (-0.5, 0.3)}).data)
    study = bj.recover(population=fit, task="gaussian", replications=3)
    assert tuple(study.table[["n_subjects", "n_trials"]].iloc[0]) == (25, 60)
    np.testing.assert_allclose(study.population["truth"], fit.population[["mean", "sd"]].to_numpy().ravel())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"n_trials": [60, 0]}, "n_trials"),
        ({"n_subjects": [20, 2]}, "n_subjects = 2"),
        ({"n_subjects": []}, "n_subjects is an empty list"),
        ({"n_subjects": [20, 20]}, "n_subjects lists the same value twice"),
        ({"method": ["eml", "ols"]}, "method 'ols'"),
        ({"model": ["q", "qq"]}, "'qq'"),
        ({"model": "q+fictitious", "task": ["gaussian", "iowa"]}, "iowa"),
        ({"effect": {"alpha": 0.5}}, "logit_alpha"),
        ({"effect": {"log_beta": 2}, "predictor": "symptom"}, "correlation"),
        ({"replications": 0}, "replications"),
        ({"shard": "3/2"}, "shard"),
        ({"n_trial": 5}, "Did you mean 'n_trials'"),
    ],
)
def test_a_bad_grid_is_refused_before_any_work(tmp_path, ran, settings, message):
    with pytest.raises(bj.BanditError, match=message):
        bj.recover(**settings, out=tmp_path / "study")
    assert not ran
    assert not (tmp_path / "study").exists()
