"""Cuts subjects into chunks of a few fixed shapes, so that any number of them reuses the same compiled code."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from bandit_jax.engine.devices import Hardware
from bandit_jax.engine.trials import padded_length

MOST_PADDING = 4  # subjects this many times shorter than the longest get shorter chunks of their own
HARMLESS_PADDING = 2**21  # up to this many padded trials cost less than compiling for another length


class Chunk(NamedTuple):
    """Some subjects, and the (blocks, trials, lanes) that holds them."""

    number: int
    subjects: np.ndarray
    where: Any  # picks them from a last axis: a slice if they are neighbours
    shape: tuple[int, int, int]

    @property
    def capacity(self) -> int:
        return self.shape[0] * self.shape[2]

    @property
    def n_blocks(self) -> np.int32:
        """The blocks in use."""
        return np.int32(-(-len(self.subjects) // self.shape[2]))


def plan(lengths: np.ndarray, hardware: Hardware, bytes_per_trial: int) -> list[Chunk]:
    """Chunks that cover every subject once, with subjects of similar length together."""
    chunks: list[Chunk] = []
    for members in length_classes(lengths):
        shape = hardware.chunk_shape(len(members), padded_length(lengths[members[0]]), bytes_per_trial)
        n_blocks = -(-len(members) // shape[2])
        n_chunks = -(-n_blocks // shape[0])
        n_chunks += -n_chunks % hardware.n_threads  # an equal share for each thread
        size = -(-n_blocks // n_chunks) * shape[2]
        for subjects in np.split(members, range(size, len(members), size)):
            in_a_row = (np.diff(subjects) == 1).all()
            where = slice(subjects[0], subjects[-1] + 1) if in_a_row else subjects
            chunks.append(Chunk(len(chunks), subjects, where, shape))
    return chunks


def length_classes(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """Subjects from the longest to the shortest, in groups that can share a padded length."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        longest = lengths[order[0]]
        together = longest <= 256 or len(order) * longest <= HARMLESS_PADDING
        count = len(order) if together else (lengths[order] * MOST_PADDING >= longest).sum()
        yield order[:count]
        order = order[count:]


class Layout(NamedTuple):
    """How a tree of per-subject arrays lies in the rows of one float64 matrix, which is quicker to hand over."""

    structure: Any
    shapes: tuple[tuple[int, ...], ...]
    flags: tuple[bool, ...]

    @classmethod
    def of(cls, tree: Any) -> "Layout":
        leaves, structure = jax.tree.flatten(tree)
        return cls(structure, tuple(a.shape[:-1] for a in leaves), tuple(a.dtype == bool for a in leaves))

    @property
    def n_rows(self) -> int:
        return sum(map(math.prod, self.shapes))

    def views(self, matrix: Any) -> list[Any]:
        """Each array's rows of `matrix`, in its own shape."""
        views, start = [], 0
        for shape in self.shapes:
            size = math.prod(shape)
            views.append(matrix[start : start + size].reshape(*shape, matrix.shape[-1]))
            start += size
        return views

    def unpack(self, matrix: Any) -> Any:
        return self.structure.unflatten([a != 0 if flag else a for a, flag in zip(self.views(matrix), self.flags)])
