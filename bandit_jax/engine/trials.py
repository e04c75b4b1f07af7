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


def pack(sequences: Sequences, subjects: np.ndarray, shape: tuple[int, int, int], dtype: Any = np.float64) -> Trials:
    """The trials of `subjects` in the given (blocks, trials, lanes), with floats as `dtype`.

    Past a lane's last trial, the choice is `PADDING` and the other fields hold any value that they have elsewhere.
    """
    n_blocks, length, lanes = shape
    counts = np.zeros(n_blocks * lanes, np.int64)
    counts[: len(subjects)] = sequences.offsets[subjects + 1] - sequences.offsets[subjects]
    firsts, longest = sequences.offsets[subjects], counts.max()
    evenly_spaced = (np.diff(firsts) == longest).all() and counts[len(subjects) - 1] == longest

    def gather(values: np.ndarray) -> np.ndarray:
        blocks = _aligned_zeros(
            (n_blocks, length, *values.shape[1:], lanes), dtype if values.dtype.kind == "f" else values.dtype
        )
        if sequences.repeated:
            blocks[:, :longest] = values[..., None]
            return blocks
        for block, start in zip(blocks, range(0, len(subjects), lanes)):  # a block at a time stays in cache
            own = firsts[start : start + lanes]
            if evenly_spaced:
                rows = values[own[0] : own[-1] + longest].reshape(len(own), longest, *values.shape[1:])
            else:
                rows = values.take(own[:, None] + np.arange(counts[start : start + lanes].max()), axis=0, mode="clip")
            block[: rows.shape[1], ..., : len(own)] = rows.transpose(*range(1, rows.ndim), 0)
        return blocks

    blocks = jax.tree.map(gather, sequences.trials)
    for block, own in zip(blocks.choice, counts.reshape(n_blocks, lanes)):
        shortest = own.min()
        np.copyto(block[shortest:], PADDING, where=np.arange(shortest, length)[:, None] >= own)
    return blocks


def _aligned_zeros(shape: tuple[int, ...], dtype: Any) -> np.ndarray:
    """XLA:CPU takes over an array that starts on a cache line, and copies any other."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)
