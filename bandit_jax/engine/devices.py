"""Where work runs: devices, the threads that feed them, and how much each can hold."""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np
from jax.sharding import Sharding, make_single_device_sharding

from bandit_jax.engine import xla
from bandit_jax.errors import BanditError, unknown

T = TypeVar("T")
CPU_LANES, CPU_CHUNK_LANES, CPU_CHUNK_TRIALS = 64, 1024, 2**19
CPU_RESIDENT_BYTES = 2**29  # beyond this, chunks are packed anew for each use instead of being kept
MOST_BLOCK_TRIALS = 2**21
GPU_LANES = (2**10, 2**14, 2**18)


class Hardware(NamedTuple):
    """Devices of one kind, the layout of code for them (see `xla.tracing_for`), and the precision of passes."""

    devices: tuple[Any, ...]
    target: str
    dtype: Any
    lanes: int = CPU_LANES

    @property
    def n_threads(self) -> int:
        """Enough to keep every core, or every accelerator, busy."""
        return 4 * len(self.devices) if self.target == "gpu" else max(count_cores(), len(self.devices))

    @property
    def resident_bytes(self) -> int:
        """How much packed data may stay on the devices."""
        limit = (self.devices[0].memory_stats() or {}).get("bytes_limit") if self.target == "gpu" else None
        return limit // 2 * len(self.devices) if limit else CPU_RESIDENT_BYTES

    def chunk_shape(self, n_subjects: int, length: int, bytes_per_trial: int) -> tuple[int, int, int]:
        """(blocks, trials, lanes). On a CPU it is the same for any number of subjects, and so is the compiled code."""
        if self.target != "gpu":
            lanes = self.lanes
            while lanes > 2 and lanes * length > MOST_BLOCK_TRIALS:  # very long series would be mostly padding
                lanes //= 2
            return max(1, min(CPU_CHUNK_TRIALS // length, CPU_CHUNK_LANES) // lanes), length, lanes
        fitting = self.resident_bytes // len(self.devices) // 8 // (length * bytes_per_trial)
        wanted = next((n for n in GPU_LANES if n * len(self.devices) >= n_subjects), GPU_LANES[-1])
        return 1, length, xla.wide_lanes(min(wanted, 2 ** max(fitting.bit_length() - 1, 6)))

    def for_playback(self) -> "Hardware":
        """Scans that keep every trial are faster on wider blocks."""
        return self._replace(dtype=np.dtype(float), lanes=4 * CPU_LANES)

    def for_host(self) -> "Hardware":
        """For work in NumPy alone, which takes every core whatever the devices are."""
        return self._replace(target="cpu")

    def capacity_for(self, n_items: int, most: int) -> int:
        """The size of a call that holds `n_items`. A CPU skips the unused part, and a GPU doesn't."""
        sizes = [size for size in GPU_LANES if n_items <= size < most] if self.target == "gpu" else []
        return min(sizes, default=most)

    def placement(self, index: int) -> Sharding:
        """Where the chunk with this index goes. Subjects are independent, so devices needn't talk."""
        return make_single_device_sharding(self.devices[index % len(self.devices)])

    def map(self, function: Callable[[Any], T], items: Sequence[Any]) -> list[T]:
        """`function` of each item, in threads, with float64 on."""

        def run(item: Any) -> T:
            with jax.enable_x64(True):  # threads don't inherit it
                return function(item)

        if len(items) < 2 or self.n_threads == 1:
            return [run(item) for item in items]
        return list(_pool(self.n_threads, os.getpid()).map(run, items))


def find_hardware(device: Any = None, precision: str = "float64") -> Hardware:
    """The hardware for `device`: None for the best there is, `cpu`, `gpu`, `gpu:1`, or JAX devices."""
    if isinstance(device, Hardware):
        return device
    if precision not in ("float64", "float32"):
        raise unknown("precision", precision, ["float64", "float32"])
    if device is None:
        devices = jax.local_devices()
    elif isinstance(device, str):
        devices = _by_name(device)
    else:
        devices = list(device) if isinstance(device, Sequence) else [device]
    if not devices or not all(isinstance(one, jax.Device) for one in devices):
        raise BanditError(f"device must be 'cpu', 'gpu', 'gpu:N' or JAX devices, not {device!r}.")
    return Hardware(tuple(devices), "cpu" if devices[0].platform == "cpu" else "gpu", np.dtype(precision))


def count_cores() -> int:
    """The cores that this process may use, or BANDIT_JAX_THREADS if that is set."""
    if (asked := os.environ.get("BANDIT_JAX_THREADS", "")).isdecimal():
        return max(int(asked), 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _by_name(name: str) -> list[Any]:
    kind, _, index = name.lower().partition(":")
    if kind not in ("cpu", "gpu", "cuda") or not (index == "" or index.isdecimal()):
        raise unknown("device", name, ["cpu", "gpu", "gpu:0"])
    try:
        devices = jax.local_devices(backend=kind)
    except RuntimeError as error:
        raise BanditError(
            f"device {name!r} was asked for, but JAX finds no GPU here. Use device 'cpu', or, if the machine has an "
            'NVIDIA GPU, run this in your clone of bandit_jax: pip install ".[cuda]"'
        ) from error
    if index and int(index) >= len(devices):
        raise BanditError(f"There is no device {name!r}: this machine has {len(devices)}, numbered from 0.")
    return [devices[int(index)]] if index else devices


@functools.cache
def _pool(n_threads: int, process: int) -> ThreadPoolExecutor:
    """Keyed by process too, since a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(n_threads, "bandit_jax")
