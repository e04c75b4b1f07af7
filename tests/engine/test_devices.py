import os
import subprocess
import sys

import jax
import numpy as np
import pytest
from samples import by_subject

import bandit_jax as bj
from bandit_jax.engine import devices

ON_FOUR_DEVICES = """
import jax, numpy as np, bandit_jax as bj
from bandit_jax.engine.batch import Chunked
used, trials_of = set(), Chunked.trials_of
Chunked.trials_of = lambda *args: used.update(trials_of(*args).choice.devices()) or trials_of(*args)
data = bj.simulate(256, 60, device="cpu:0").data
one = bj.fit(data, method="eml", device="cpu:0").population[["mean", "sd"]]
assert len(used) == 1
np.testing.assert_allclose(bj.fit(data, method="eml", device="cpu").population[["mean", "sd"]], one, atol=1e-9)
assert len(used) == 4
mesh = jax.sharding.Mesh(jax.devices("cpu"), "subjects")
sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("subjects"))
with jax.enable_x64(True):
    found = bj.jitted.eml()(*jax.device_put((data.choice.reshape(256, -1), data.reward.reshape(256, -1)), sharding))
np.testing.assert_allclose(np.transpose([found.mean, found.sd]), one, atol=1e-3)
"""


def test_several_devices_agree_with_one():
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "4", "JAX_PLATFORMS": "cpu"}
    done = subprocess.run([sys.executable, "-c", ON_FOUR_DEVICES], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-2000:]


@pytest.mark.skipif(jax.default_backend() == "gpu", reason="there is a GPU")
def test_asking_for_an_absent_gpu_is_a_clear_error():
    with pytest.raises(bj.BanditError, match="finds no GPU"):
        bj.simulate(device="gpu")


@pytest.mark.parametrize("device", ["cpu:99", "tpu?", 3])
def test_unknown_devices_are_refused(device):
    with pytest.raises(bj.BanditError, match="device"):
        bj.simulate(device=device)


def test_float32_is_close_to_float64():
    data = bj.simulate(100, 60).data
    exact, rough = (bj.fit(data, precision=precision) for precision in ("float64", "float32"))
    assert rough.converged
    np.testing.assert_allclose(rough.population[["mean", "sd"]], exact.population[["mean", "sd"]], atol=5e-3)


def test_chunks_that_are_packed_anew_give_the_same_fit(monkeypatch):
    data = bj.simulate(300, 60).data
    kept = bj.fit(data, method="eml").subjects
    monkeypatch.setattr(devices, "CPU_RESIDENT_BYTES", 0)
    assert bj.fit(data, method="eml").subjects.equals(kept)


def test_chunks_fit_a_gpus_memory():
    class Small:
        def memory_stats(self):
            return {"bytes_limit": 2**30}

    shape = devices.Hardware((Small(),), "gpu", np.dtype(float)).chunk_shape(10**7, 1000, 9)
    assert 2**24 < np.prod(shape) * 9 < 2**27


def test_the_jitted_loop_maps_over_data_sets():
    sets = [bj.simulate(20, 60, seed).data for seed in range(3)]
    with jax.enable_x64(True):
        eml, arrays = bj.jitted.eml(), [np.array(own) for own in zip(*map(by_subject, sets))]
        found = jax.vmap(eml)(*arrays)
    for data, mean, sd, converged in zip(sets, *map(np.asarray, (found.mean, found.sd, found.converged))):
        assert converged
        np.testing.assert_allclose(
            np.transpose([mean, sd]), bj.fit(data, method="eml").population[["mean", "sd"]], atol=2e-3
        )
