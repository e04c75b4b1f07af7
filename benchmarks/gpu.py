"""EML of 1,000,000 x 200 with the data on a GPU, beside the textbook version: python -m benchmarks.gpu

With a number of subjects as its argument it runs on any device, which tries the script but measures no target.
"""

import sys

import jax
import numpy as np

import bandit_jax as bj
from benchmarks import textbook
from benchmarks.engine import by_subject
from benchmarks.harness import Targets, side_by_side


def eml(targets, n_subjects=1_000_000, device="gpu"):
    data, ours = bj.simulate(n_subjects, 200, device=device).data, bj.jitted.eml()
    with jax.enable_x64(True):
        arrays = jax.device_put(by_subject(data))
        timings = side_by_side(
            *(lambda f=f: jax.block_until_ready(f(*arrays)) for f in (ours, textbook.eml)), repeats=2
        )
    np.testing.assert_allclose(timings[0].result[:2], timings[1].result, atol=0.02)
    (whole,) = side_by_side(lambda: bj.fit(data, method="eml", device=device), repeats=1)
    for name, timing in zip(("bj.jitted.eml", "textbook", "bj.fit, from the host"), (*timings, whole)):
        print(f"  {name} on {jax.devices()[0].device_kind}: {timing.later:.3f} s, first call {timing.first:.1f} s")
    if device == "gpu":
        targets.between("seconds", timings[0].later, high=1)
        targets.between("against the textbook version", timings[1].later / timings[0].later, 10)


if __name__ == "__main__":
    if sys.argv[1:]:
        eml(Targets(), int(sys.argv[1]), None)
    else:
        Targets.main(eml)
