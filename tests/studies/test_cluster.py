import importlib
import subprocess
import sys
import threading
import time

import pandas as pd
import pytest

import bandit_jax as bj
from benchmarks.cluster import local_cluster

STUDY = {"n_subjects": 12, "n_trials": 60, "replications": 60, "seed": 5, "shard_size": 1}
OWN_MODEL = """
import bandit_jax as bj
import jax.numpy as jnp

def logits(p, state, offered):
    return jnp.array([0.0, 1.0]) * p.lean

model = bj.Model("leaning", [bj.real("lean")], lambda p, n_arms: {}, logits, lambda p, state, trial: {})
"""


@pytest.fixture(scope="module")
def cluster():
    with local_cluster(2) as own:
        yield own


@pytest.fixture(scope="module")
def expected():
    return bj.recover(**STUDY | {"shard_size": None}).table


def wait_for_shards(folder, count):
    deadline = time.monotonic() + 200
    while len(list(folder.glob("shards/[!.]*.npz"))) < count:
        assert time.monotonic() < deadline
        time.sleep(0.005)


def test_workers_run_a_model_that_they_cannot_import(cluster, tmp_path, monkeypatch):
    (tmp_path / "lab_models.py").write_text(OWN_MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    settings = STUDY | {"model": importlib.import_module("lab_models").model, "replications": 4, "method": "map"}
    pd.testing.assert_frame_equal(bj.recover(**settings, client=cluster[0]).table, bj.recover(**settings).table)


def test_a_killed_driver_resumes(cluster, expected, tmp_path):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in STUDY.items()]
    command = [
        sys.executable,
        "-m",
        "bandit_jax",
        "recover",
        *options,
        "--out",
        tmp_path,
        "--scheduler",
        cluster[0].scheduler.address,
    ]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as driver:
        try:
            wait_for_shards(tmp_path, 3)
        finally:
            driver.kill()
    assert not (tmp_path / "study.json").exists()
    subprocess.run(command, check=True, capture_output=True)
    pd.testing.assert_frame_equal(bj.load(tmp_path).table, expected)


def test_a_killed_worker_loses_nothing(cluster, expected, tmp_path):
    client, workers = cluster
    killer = threading.Thread(target=lambda: (wait_for_shards(tmp_path, 3), workers[0].kill()))
    killer.start()
    table = bj.recover(**STUDY, out=tmp_path, client=client).table
    assert not killer.is_alive()
    assert workers[0].wait(10) != 0
    pd.testing.assert_frame_equal(table, expected)
