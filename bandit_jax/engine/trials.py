"""Trials as the engine holds them: end to end on the host, and in blocks with subjects last on a device."""

from typing import Any, NamedTuple

import jax
import numpy as np

SEGMENT = 10  # trials between logs; 64 arms to this power still fit a float32
PADDING = -1


class Trials(NamedTuple):
    """Answered trials in the order of learning. Fields that the data lacks are None.

    End to end, a field is (trials,) or (trials, arms). In a block it is (trials, lanes) or
    (trials, arms, lanes), and a lane's choice is `PADDING` after its last trial.
    """

    choice: Any
    reward: Any
    loss: Any = None
    reset: Any = None
    offered: Any = None
    forced: Any = None
    feedback: Any = None
    forgone: Any = None
    condition: Any = None
    # Only simulation needs these:
    time: Any = None
    state: Any = None
    payoffs: Any = None


class Sequences(NamedTuple):
    """Every subject's trials end to end; subject `i` owns `offsets[i]:offsets[i + 1]`.

    If `repeated`, `trials` holds those of one subject, which stand for everyone's.
    """

    trials: Trials
    offsets: np.ndarray
    repeated: bool = False

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)


def padded_length(n_trials: int) -> int:
    """The length of a block that holds this many trials."""
    return max(1, -(-int(n_trials) // SEGMENT)) * SEGMENT


def positions(offsets: np.ndarray, subjects: np.ndarray, length: int, lanes: int) -> tuple[np.ndarray, np.ndarray]:
    """For blocks of `subjects`, each cell's position end to end, and whether it holds a trial."""
    first, counts = np.zeros((2, -(-len(subjects) // lanes) * lanes), np.int64)
    first[: len(subjects)] = offsets[subjects]
    counts[: len(subjects)] = offsets[subjects + 1] - offsets[subjects]
    time = np.arange(length)[:, None]
    return first.reshape(-1, 1, lanes) + time, time < counts.reshape(-1, 1, lanes)


def gather(values: np.ndarray, position: np.ndarray, n_blocks: int, dtype: Any = np.float64) -> np.ndarray:
    """One field in `n_blocks` blocks, with floats as `dtype`. Cells without a trial hold any finite value."""
    dtype = dtype if values.dtype.kind == "f" else values.dtype
    blocks = _aligned_zeros((n_blocks, position.shape[1], *values.shape[1:], position.shape[2]), dtype)
    for block, where in zip(blocks, position):  # a block at a time stays in cache
        block[:] = np.moveaxis(values.take(where, axis=0, mode="clip"), 1, -1)
    return blocks


def pack(sequences: Sequences, subjects: np.ndarray, shape: tuple[int, int, int], dtype: Any = np.float64) -> Trials:
    """The trials of `subjects`, in the given (blocks, trials, lanes)."""
    n_blocks, length, lanes = shape
    position, real = positions(sequences.offsets, subjects, length, lanes)
    if sequences.repeated:
        position = position - position[:, :1]
    blocks = jax.tree.map(lambda values: gather(values, position, n_blocks, dtype), sequences.trials)
    np.copyto(blocks.choice[: len(real)], PADDING, where=~real)
    blocks.choice[len(real) :] = PADDING
    return blocks


def _aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """XLA:CPU takes over an array that starts on a cache line, and copies any other."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)
