"""Many subjects under one agent: the engine as estimators see it.

`Chunked` drives any number of subjects from the host with NumPy. `Traced` holds them all on a device, inside
a caller's `jax.jit`. Both offer the same calls, so an estimator is written once.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from bandit_jax.engine import chunks, kernels, xla
from bandit_jax.engine.chunks import Chunk, Layout
from bandit_jax.engine.devices import CPU_LANES, Hardware
from bandit_jax.engine.kernels import NODE_LANES
from bandit_jax.engine.likelihood import Point
from bandit_jax.engine.trials import PADDING, Sequences, Trials, pack, padded_length
from bandit_jax.engine.trust_region import Gaussian, Limits, Modes, Orders
from bandit_jax.models.agent import Agent

NODE_BATCHES = 16  # handed over per call
LEAST_GAIN = {"float64": 1e-11, "float32": 1e-5}  # in log posterior; rounding hides a smaller one
Digest = Callable[[Any, Any], Any]


class Chunked:
    """Subjects in chunks, spread over threads and devices. Per-subject arrays have subjects last."""

    xp: Any = np
    tick: Callable[[int], Any] | None = None  # told of the subjects in each chunk that is done

    def __init__(self, agent: Agent, held: np.ndarray, sequences: Sequences, hardware: Hardware) -> None:
        self.agent, self.held, self.sequences, self.hardware = agent, held, sequences, hardware
        self.lengths, self.least_gain = sequences.lengths, LEAST_GAIN[hardware.dtype.name]
        self.n_subjects = len(self.lengths)
        bytes_per_trial = sum(a.itemsize * np.prod(a.shape[1:], dtype=int) for a in jax.tree.leaves(sequences.trials))
        self.chunks = chunks.plan(self.lengths, hardware, int(bytes_per_trial))
        sizes = np.cumsum([np.prod(chunk.shape) * bytes_per_trial for chunk in self.chunks])
        self._n_resident = int((sizes <= hardware.resident_bytes).sum())
        self._resident: dict[int, Trials] = {}

    def trials_of(self, chunk: Chunk) -> Trials:
        """The chunk's trials on its device."""
        trials = self._resident.get(chunk.number)
        if trials is None:
            packed = pack(self.sequences, chunk.subjects, chunk.shape, self.hardware.dtype)
            trials = jax.device_put(packed, self.hardware.placement(chunk.number))
            if chunk.number < self._n_resident:
                self._resident[chunk.number] = trials
        return trials

    def evaluate(self, x: np.ndarray, order: int = 2) -> Point:
        """Each subject's log-likelihood at `x`, with derivatives up to `order`."""
        shapes = [(), x.shape[:1] if order else None, x.shape[:1] * 2 if order == 2 else None]
        like = Point(x, *(None if shape is None else np.empty((*shape, 0)) for shape in shapes))
        return self._run(kernels.evaluate, order, self.held, x, like)

    def optimise(
        self, optimizer: Any, limits: Limits, prior: Gaussian, warm: Modes, starts: np.ndarray, orders: Orders
    ) -> Modes:
        """Each active subject's best mode."""
        common = self.held, Limits(*map(np.float64, limits))
        return self._run(kernels.optimise, optimizer, common, (prior, warm, starts, orders), warm, orders.active)

    def at_nodes(
        self, nodes: np.ndarray, wanted: np.ndarray, centre: np.ndarray, scale: np.ndarray, digest: Digest, rough: bool
    ) -> list[tuple[np.ndarray, Any]]:
        """Log-likelihoods of the wanted subjects at `centre + scale @ nodes`, for nodes (parameters, count).

        Returns pairs of some subjects and `digest(those subjects, their values)`, so that the values, (subjects,
        count), needn't all be held at once. With `rough`, they are found in float32.
        """
        dtype = np.dtype("float32") if rough else self.hardware.dtype
        kernel = xla.compiled(kernels.at_nodes, self.hardware.target, self.agent, dtype)
        batches = nodes.reshape(len(nodes), -1, NODE_LANES).transpose(1, 0, 2)
        per_call = min(len(batches), NODE_BATCHES)
        tables = np.zeros((len(batches) // per_call, NODE_BATCHES, *batches.shape[1:]))
        tables[:, :per_call] = batches.reshape(len(tables), per_call, *batches.shape[1:])

        def run(job: tuple[Chunk, np.ndarray]) -> tuple[np.ndarray, Any]:
            chunk, places = job
            subjects, n_items = chunk.subjects[places], len(places) * per_call
            rows = np.arange(self.hardware.capacity_for(n_items, max(chunk.capacity, NODE_BATCHES)))
            owner = np.minimum(rows // per_call, len(places) - 1)
            items = np.stack([places[owner], rows % per_call, self.lengths[subjects][owner]], axis=1, dtype=np.int32)
            frames = [np.moveaxis(a[..., subjects], -1, 0)[owner] for a in (centre, scale)]
            trials = self.trials_of(chunk)
            values = [kernel(trials, self.held, table, np.int32(n_items), items, *frames) for table in tables]
            return subjects, digest(
                subjects, np.hstack([np.asarray(v)[:n_items].reshape(len(places), -1) for v in values])
            )

        jobs = []
        for chunk in self.chunks:
            places, most = np.flatnonzero(wanted[chunk.where]), max(chunk.capacity // per_call, 1)
            jobs += [(chunk, places[start : start + most]) for start in range(0, len(places), most)]
        return self.hardware.map(run, jobs)

    def gather(self, parts: list[tuple[np.ndarray, Any]], wanted: np.ndarray, fill: np.ndarray) -> np.ndarray:
        """Digests from `at_nodes` with subjects last, in one array that is `fill` for the other subjects."""
        whole = np.array(fill)
        for subjects, part in parts:
            whole[..., subjects] = part
        return whole

    def per_trial(self, kernel: Any, static: Any, inputs: Any) -> dict[str, np.ndarray]:
        """The results of a kernel that gives (trials, ..., lanes), each end to end like the sequences."""
        layout, offsets, results = Layout.of(inputs), self.sequences.offsets, dict[str, np.ndarray]()
        compiled = xla.compiled(_per_trial, self.hardware.target, kernel, layout, self.agent, static)

        def run(chunk: Chunk) -> None:
            found = compiled(self.trials_of(chunk), chunk.n_blocks, self.held, self._matrix(layout, inputs, chunk))
            firsts, lengths = offsets[chunk.subjects], self.lengths[chunk.where]
            time = np.arange(lengths.max())
            for name, values in found.items():
                whole = results.setdefault(name, np.empty((offsets[-1], *values.shape[1:-1]), values.dtype))
                rows = np.moveaxis(np.asarray(values), -1, 0)[: len(lengths), : len(time)]
                if isinstance(chunk.where, slice) and lengths.min() == len(time):
                    whole[firsts[0] : firsts[-1] + len(time)].reshape(rows.shape)[...] = rows
                else:
                    real = time < lengths[:, None]
                    whole[(firsts[:, None] + time)[real]] = rows[real]
            if self.tick is not None:
                self.tick(len(lengths))

        self.hardware.map(run, self.chunks)
        return results

    @staticmethod
    def loop(condition: Callable[[Any], Any], body: Callable[[Any], Any], state: Any) -> Any:
        while condition(state):
            state = body(state)
        return state

    @staticmethod
    def branch(condition: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
        return if_true() if condition else if_false()

    def _run(self, kernel: Any, static: Any, common: Any, inputs: Any, like: Any, active: Any = None) -> Any:
        """`kernel` on every chunk. A chunk with no active subject keeps its values from `like`."""
        layout, result_layout = Layout.of(inputs), Layout.of(like)
        compiled = xla.compiled(_on_matrices, self.hardware.target, kernel, layout, self.agent, static)
        results = np.empty((result_layout.n_rows, self.n_subjects))

        def run(chunk: Chunk) -> None:
            if active is not None and not active[chunk.where].any():
                for rows, leaf in zip(result_layout.views(results), jax.tree.leaves(like)):
                    rows[..., chunk.where] = leaf[..., chunk.where]
                return
            found = compiled(self.trials_of(chunk), chunk.n_blocks, common, self._matrix(layout, inputs, chunk))
            results[:, chunk.where] = np.asarray(found)[:, : len(chunk.subjects)]
            if self.tick is not None:
                self.tick(len(chunk.subjects))

        self.hardware.map(run, self.chunks)
        return result_layout.unpack(results)

    @staticmethod
    def _matrix(layout: Layout, inputs: Any, chunk: Chunk) -> np.ndarray:
        matrix = np.zeros((layout.n_rows, chunk.capacity))
        for rows, leaf in zip(layout.views(matrix), jax.tree.leaves(inputs)):
            rows[..., : len(chunk.subjects)] = leaf[..., chunk.where]
        return matrix


def _per_trial(
    kernel: Any, layout: Layout, agent: Agent, static: Any, trials: Trials, n_blocks: Array, held: Array, matrix: Array
) -> dict[str, Array]:
    def block(trials: Trials, matrix: Array) -> dict[str, Array]:
        return kernel(agent, static, trials, held, layout.unpack(matrix))

    return kernels.over_blocks(block, trials, n_blocks, matrix)


def _on_matrices(
    kernel: Any, layout: Layout, agent: Agent, static: Any, trials: Trials, n_blocks: Array, common: Any, matrix: Array
) -> Array:
    def block(trials: Trials, matrix: Array) -> Array:
        results = kernel(agent, static, trials, common, layout.unpack(matrix))
        return jnp.concatenate([a.reshape(-1, a.shape[-1]).astype(float) for a in jax.tree.leaves(results)])

    return kernels.over_blocks(block, trials, n_blocks, matrix)


class Traced:
    """Subjects that are all on the device, as trials of (trials, subjects) or (trials, arms, subjects)."""

    xp: Any = jnp
    loop, branch = staticmethod(lax.while_loop), staticmethod(lax.cond)

    def __init__(self, agent: Agent, held: Any, trials: Trials) -> None:
        self.agent, self.held = agent, jnp.asarray(held)
        self.least_gain = LEAST_GAIN[trials.reward.dtype.name]
        length, self.n_subjects = trials.choice.shape
        lanes = xla.wide_lanes(self.n_subjects) if xla.is_wide() else CPU_LANES
        self._spare = -self.n_subjects % lanes

        def blocks(field: Array, fill: Any = 0) -> Array:
            spare = [(0, padded_length(length) - length), *[(0, 0)] * (field.ndim - 2), (0, self._spare)]
            field = jnp.pad(field, spare, constant_values=fill)
            return jnp.moveaxis(field.reshape(*field.shape[:-1], -1, lanes), -2, 0)

        self.trials = jax.tree.map(blocks, trials)._replace(choice=blocks(trials.choice, PADDING))

    def evaluate(self, x: Array, order: int = 2) -> Point:
        return self._run(kernels.evaluate, order, self.held, x)

    def optimise(
        self, optimizer: Any, limits: Limits, prior: Gaussian, warm: Modes, starts: Any, orders: Orders
    ) -> Modes:
        return self._run(kernels.optimise, optimizer, (self.held, limits), (prior, warm, starts, orders))

    def at_nodes(self, nodes: Any, wanted: Array, centre: Array, scale: Array, digest: Digest, rough: bool) -> Any:
        """Like `Chunked.at_nodes`, for all subjects if any is wanted. A loop over nodes keeps subjects on the lanes."""
        trials = kernels.with_precision(self.trials, jnp.float32) if rough else self.trials
        nodes = jnp.asarray(nodes)

        def put(index: Array, values: Array) -> Array:
            x = centre + (scale * nodes[:, index, None]).sum(axis=1)
            return values.at[index].set(self._run(kernels.evaluate, 0, self.held, x, trials).value)

        count = nodes.shape[1]
        values = lax.fori_loop(0, jnp.where(wanted.any(), count, 0), put, jnp.zeros((count, self.n_subjects)))
        return digest(slice(None), values.T)

    def gather(self, parts: Any, wanted: Array, fill: Array) -> Array:
        return jnp.where(wanted, parts, fill)

    def _run(self, kernel: Any, static: Any, common: Any, inputs: Any, trials: Trials | None = None) -> Any:
        trials = trials or self.trials
        padded = jax.tree.map(lambda a: jnp.pad(a, [(0, 0)] * (a.ndim - 1) + [(0, self._spare)]), inputs)
        block = functools.partial(kernel, self.agent, static)
        results = kernels.over_blocks(lambda t, own: block(t, common, own), trials, len(trials.choice), padded)
        return jax.tree.map(lambda a: a[..., : self.n_subjects], results)


Batch = Chunked | Traced
