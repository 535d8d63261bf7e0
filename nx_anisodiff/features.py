"""Node features, and the graph that they add to the user's edges."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .graph import Graph
from .linalg.embedding import embed, unit_rows
from .linalg.engine import engine_for
from .linalg.matrices import Csr, Floats, Mask, divide, entry_rows, membership, plain_arrays
from .linalg.neighbors import nearest, neighbor_weights
from .linalg.walk import after, restarted_steps

N_NEIGHBORS = 15
_SMOOTHING, _SMOOTHING_STEPS = 0.8, 10
_EDGES_TO_COMPARE = 20_000


class Embedding(NamedTuple):
    """A row per node, which is zero unless `known`."""

    rows: Floats
    known: Mask


@dataclass(eq=False)
class Features:
    """A dense or sparse row of `values` per node of `graph`; it counts only where `present`.

    Nothing here depends on the labels, so every run on one graph shares it.
    """

    graph: Graph
    values: Any
    present: Mask
    seed: int
    n_jobs: int | None

    @cached_property
    def _embedded(self) -> tuple[Floats, bool]:
        return embed(self.values if self.present.all() else self.values[self.present], self.seed)

    @property
    def directional(self) -> bool:
        """Whether the features are many, like words, rather than a few coordinates."""
        return self._embedded[1]

    @cached_property
    def own(self) -> Embedding:
        """Each node's own features."""
        rows = self._embedded[0]
        if not self.present.all():
            rows = np.zeros((len(self.graph), rows.shape[1]), np.float32)
            rows[self.present] = self._embedded[0]
        informative = rows.any(axis=1) if self.directional else self.present & rows.any()
        return Embedding(rows, np.asarray(informative))

    @cached_property
    def smoothed(self) -> Embedding:
        """A mean of the features nearby: Z ← 0.8 Ŝ Z + 0.2 Z₀, with Ŝ normalised from W + I."""
        (rows, known), weights = self.own, self.graph.weights
        if not (weights.nnz and known.any()):
            return self.own
        looped = weights / weights.data.mean() + sparse.eye_array(len(rows), format="csr")
        root, engine = looped.sum(axis=1) ** -0.5, engine_for(weights, self.n_jobs)
        alpha_S = engine.scaled(looped, _SMOOTHING * root, root, np.float32)

        def smooth(columns: Floats) -> Floats:
            steps = restarted_steps(engine, alpha_S, engine.block(columns, np.float32))
            return after(_SMOOTHING_STEPS, steps)[:, : columns.shape[1]]

        mass = smooth(known[:, np.newaxis].astype(np.float32))
        mass[mass < 1e-20] = 0
        mean = divide(smooth(rows), mass)
        return Embedding(unit_rows(mean) if self.directional else mean, mass[:, 0] > 0)

    @cached_property
    def fused_graph(self) -> Graph:
        """W / ΣW + K / ΣK, where K joins each node that has features to those most like it."""
        W, K = self.graph.weights, self._neighbor_graph(self.smoothed)
        if not K.nnz:
            return self.graph
        fused = W + K * (W.sum() / K.sum()) if W.nnz else K
        return Graph(self.graph.nodes, plain_arrays(fused), self.graph.unit)

    @cached_property
    def own_graph(self) -> Graph:
        """Each node joined to those whose own features are most like its own, and to no others."""
        return Graph(self.graph.nodes, plain_arrays(self._neighbor_graph(self.own)))

    @cached_property
    def follow_edges(self) -> bool:
        """Whether linked nodes are more alike than chance would make them, by three deviations."""
        (rows, known), weights = self.own, self.graph.weights
        tails, heads = entry_rows(weights), weights.indices
        usable = np.flatnonzero((tails < heads) & known[tails] & known[heads])
        if not len(usable):
            return True  # nothing speaks against it
        rng = np.random.default_rng(self.seed)
        edges = rng.permutation(usable)[:_EDGES_TO_COMPARE]
        ends = rows[np.append(tails[edges], heads[edges])]
        tail_rows, head_rows = np.split(ends - ends.mean(axis=0), 2)
        linked = np.einsum("ij,ij->i", tail_rows, head_rows)
        shuffled = np.einsum("ij,ij->i", tail_rows, rng.permutation(head_rows))
        return bool(linked.mean() > 3 * shuffled.std() / len(edges) ** 0.5)

    def _neighbor_graph(self, embedding: Embedding) -> Csr:
        known, n = self.own.known, len(self.graph)
        n_known = int(known.sum())
        if n_known < 2:
            return Csr((n, n))
        points = embedding.rows if known.all() else embedding.rows[known]
        # On a small graph, a fixed k would join every node to most of the others.
        k = min(N_NEIGHBORS, round(n_known**0.5))
        found = nearest(points, k, seed=self.seed, n_jobs=self.n_jobs, recall=0.9)
        place = membership(np.where(known, known.cumsum() - 1, -1), n_known)
        return (place @ neighbor_weights(*found, exponent=1) @ place.T).sorted_indices()
