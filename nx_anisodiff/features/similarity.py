"""Node features on a graph: their smoothed form, and the edges that they add."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from ..graph import Graph
from ..linalg.matrices import Csr, divide, entry_rows, membership, plain_arrays, unit_rows
from ..neighbors import nearest, neighbor_weights
from ..operators import Operator
from .embedding import Embedding, Table, embed_by_column, embed_whole

N_NEIGHBORS = 15
_SMOOTHING, _SMOOTHING_STEPS = 0.8, 10
_EDGES_TO_COMPARE = 20_000


@dataclass(eq=False)
class Features:
    """The `table` of the nodes of `graph`. Nothing here depends on the labels."""

    graph: Graph
    table: Table
    embed: Callable[[Table, int], Embedding] = embed_by_column
    #: Where the true neighbours are hard to find, they are hardly closer than those found instead.
    max_probes: float = 14

    @cached_property
    def for_named_methods(self) -> "Features":
        """These features as the named methods read them."""
        return replace(self, embed=embed_whole, max_probes=np.inf) if self.table.as_given else self

    @cached_property
    def own(self) -> Embedding:
        """Each node's own features."""
        return self.embed(self.table, self.graph.seed)

    @cached_property
    def smoothed(self) -> Embedding:
        """A mean of the features nearby: Z ← 0.8 Ŝ Z + 0.2 Z₀, with Ŝ normalised from W + I."""
        own, weights = self.own, self.graph.weights
        if not (weights.nnz and own.known.any()):
            return own
        looped = weights / weights.data.mean() + sparse.eye_array(len(own.rows), format="csr")
        root = looped.sum(axis=1) ** -0.5
        S = Operator(self.graph.engine, np.float32, looped, root, root)
        mass = S.spread(own.known[:, np.newaxis], _SMOOTHING, _SMOOTHING_STEPS)
        mass[mass < 1e-20] = 0
        mean = divide(S.spread(own.rows, _SMOOTHING, _SMOOTHING_STEPS), mass)
        return own._replace(rows=unit_rows(mean) if own.directional else mean, known=mass[:, 0] > 0)

    @cached_property
    def fused_graph(self) -> Graph:
        """W / ΣW + K / ΣK, where K joins each node that has features to those most like it."""
        W, K = self.graph.weights, self._neighbor_weights(self.smoothed)
        if not K.nnz:
            return self.graph
        return self.graph.reweighted(plain_arrays(W + K * (W.sum() / K.sum()) if W.nnz else K))

    @cached_property
    def own_graph(self) -> Graph:
        """Each node joined to those whose own features are most like its own, and to no others."""
        if not self.graph.weights.nnz:
            return self.fused_graph
        return self.graph.reweighted(plain_arrays(self._neighbor_weights(self.own)))

    @cached_property
    def follow_edges(self) -> bool:
        """Whether linked nodes are more alike than chance would make them, by three deviations."""
        rows, known, weights = self.own.rows, self.own.known, self.graph.weights
        tails, heads = entry_rows(weights), weights.indices
        usable = np.flatnonzero((tails < heads) & known[tails] & known[heads])
        if not len(usable):
            return True  # nothing speaks against it
        rng = np.random.default_rng(self.graph.seed)
        edges = rng.permutation(usable)[:_EDGES_TO_COMPARE]
        ends = rows[np.append(tails[edges], heads[edges])]
        tail_rows, head_rows = np.split(ends - ends.mean(axis=0), 2)
        linked = np.einsum("ij,ij->i", tail_rows, head_rows)
        shuffled = np.einsum("ij,ij->i", tail_rows, rng.permutation(head_rows))
        return bool(linked.mean() > 3 * shuffled.std() / len(edges) ** 0.5)

    def _neighbor_weights(self, embedding: Embedding) -> Csr:
        known, n = self.own.known, len(self.graph)
        n_known = int(known.sum())
        if n_known < 2:
            return Csr((n, n))
        points = embedding.rows if known.all() else embedding.rows[known]
        # On a small graph, a fixed k would join every node to most of the others.
        k = min(N_NEIGHBORS, round(n_known**0.5))
        found = nearest(points, k, seed=self.graph.seed, recall=0.9, max_probes=self.max_probes)
        place = membership(np.where(known, known.cumsum() - 1, -1), n_known)
        return (place @ neighbor_weights(*found, exponent=1) @ place.T).sorted_indices()
