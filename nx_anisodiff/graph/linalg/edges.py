"""Quantities that have a value on every edge, and their sums over triangles.

The two-hop product W·W would hold these sums too, but a single hub makes it dense. Following edges
only towards busier nodes meets each triangle once, at a cost per edge below its smaller degree.
"""

import math
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from .engine import Engine, engine_for_paths
from .matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    entry_rows,
    inverse,
    reduce_rows,
    row_lengths,
    with_data,
)

_PATHS_PER_BATCH = 2_000_000
# A dense graph has far more triangles than edges. Those beyond this are listed anew each time.
_KEPT_PER_EDGE = 8


class Arcs:
    """The entries of a square matrix, and what can be worked out on each by itself."""

    def __init__(self, engine: Engine, forward: Csr) -> None:
        self._engine = engine
        #: Row i holds the arcs that leave node i, in the order of their numbers.
        self.forward, self.heads, self.weights = forward, forward.indices, forward.data

    def __len__(self) -> int:
        return len(self.heads)

    @cached_property
    def tails(self) -> Ints:
        return entry_rows(self.forward)

    def squared_gaps(self, f: Floats) -> Floats:
        """‖f_i − f_j‖²."""
        return self._engine.edge_distances(self.forward, self._engine.block(f, self.weights.dtype))

    def damped(self, q: Floats, factors: Floats | Mask) -> Floats:
        """q_ij times the smaller of the factors of i and j."""
        return q * np.minimum(*self._at_ends(factors))

    def gaussian(self, gaps: Floats, width: float, floor: float) -> Floats:
        """exp(−gaps / width), and at least `floor`."""
        q = gaps * (-1 / width)
        return np.exp(np.maximum(q, math.log(floor), out=q), out=q)

    def between(self, group: Ints) -> tuple[Ints, Mask]:
        """The arcs that have both ends in some group, and whether it is the same. -1 is none."""
        tail, head = self._at_ends(group)
        between = np.flatnonzero((tail >= 0) & (head >= 0))
        return between, tail[between] == head[between]

    def assigned(self, q: Floats, between: tuple[Ints, Mask], same: float, other: float) -> Floats:
        """`q` with one value within the groups, and another from one group to another."""
        arcs, agree = between
        if len(arcs):
            q = q.copy()
            q[arcs] = np.where(agree, same, other)
        return q

    def total(self, q: Floats) -> float:
        """Σ w_ij q_ij."""
        return float((self.weights * q).sum())

    def largest(self, q: Floats) -> float:
        return q.max(initial=0)

    def _at_ends(self, per_node: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return per_node.repeat(row_lengths(self.forward)), per_node[self.heads]


class Edges(Arcs):
    """The edges of a symmetric matrix, each as one arc to the end that has more neighbours.

    Few edges then leave any node, even a hub, so pairs of them are cheap to go through. Between
    equals it points to the later node, going by their `numbers` if they were renumbered.
    """

    def __init__(self, engine: Engine, weights: Csr, dtype: type, numbers: Ints | None) -> None:
        n, degree = weights.shape[0], row_lengths(weights)
        keys = degree.astype(np.int64) << 32 | (np.arange(n) if numbers is None else numbers)
        rank = inverse(np.argsort(keys))
        ascending = rank.repeat(degree) < rank.take(weights.indices)
        entries, others = np.flatnonzero(ascending), np.flatnonzero(~ascending)
        indptr = entries.searchsorted(weights.indptr).astype(np.int32)
        own = weights.data[entries].astype(dtype, copy=False)
        super().__init__(engine, Csr((own, weights.indices[entries], indptr), (n, n)))

        # The other entries of a row are the edges that arrive there, though in another order.
        counted = with_data(self.forward, np.arange(len(entries), dtype=np.int32))
        arriving = counted.tocsc()
        ends, edge = weights.indices.copy(), np.empty_like(weights.indices)
        ends[others], edge[others], edge[entries] = arriving.indices, arriving.data, counted.data
        self._numbers = Csr((edge, ends, weights.indptr), (n, n))
        #: A row for each node, with the weight of each of its edges in that edge's column.
        self._incidence = Csr((self.weights.take(edge), edge, weights.indptr), (n, len(entries)))

    def degree(self, q: Floats) -> Floats:
        """Σ_j w_ij q_ij at each node."""
        out = np.empty((self.forward.shape[0], 1), q.dtype)
        self._engine.product(self._incidence, q.reshape(-1, 1), out)
        return out[:, 0]

    def weighted(self, q: Floats) -> Csr:
        """W∘Q."""
        flows = self._engine.scaled(self._incidence, np.ones(self.forward.shape[0]), q, q.dtype)
        return with_data(self._numbers, flows.data)

    def matrix(self, values: Floats) -> Csr:
        """The symmetric matrix that has these values on the edges."""
        return with_data(self._numbers, values.take(self._numbers.data))


class Triangles:
    """The triangles of a graph, in batches by their quietest corner."""

    def __init__(self, engine: Engine, edges: Arcs) -> None:
        self._forward = forward = edges.forward
        onward = with_data(forward, row_lengths(forward)[edges.heads])
        self._paths_before = np.append(0, reduce_rows(np.add, onward).cumsum(dtype=np.int64))
        #: The two-edge paths that are tried, which is what listing the triangles costs.
        self.n_paths = n_paths = int(self._paths_before[-1])
        cuts = self._paths_before.searchsorted(np.arange(0, n_paths, _PATHS_PER_BATCH))
        self._batches = list(pairwise([*np.unique(cuts).tolist(), forward.shape[0]]))
        self._engine = engine_for_paths(engine, n_paths)
        self._kept: dict[int, Ints] = {}
        self._room = _KEPT_PER_EDGE * len(edges) + _PATHS_PER_BATCH

    def __iter__(self) -> Iterator[Ints]:
        """The batches, in which each row holds the three edges of a triangle."""
        for start, stop in self._batches:
            triangles = self._kept.get(start)
            if triangles is None:
                n_paths = int(self._paths_before[stop] - self._paths_before[start])
                triangles = self._engine.list_triangles(self._forward, start, stop, n_paths)
                if len(triangles) <= self._room:
                    self._kept[start] = triangles.copy("K")
                    self._room -= len(triangles)
            yield triangles

    @cached_property
    def count(self) -> int:
        return sum(map(len, self))

    def shared(self, dtype: DTypeLike) -> Floats:
        """On each edge, twice the number of neighbours that its ends have in common."""
        n_edges = self._forward.nnz
        return self._summed(np.ones((n_edges, 3), dtype), np.zeros(n_edges, dtype))

    def diffused(self, edges: Arcs, q: Floats, inverse_degree: Floats) -> Floats:
        """½ Q + ½ P (Q + I) on each edge, made symmetric, for P = D⁻¹ (W∘Q). `edges` hold W."""
        steps = self._engine.transitions(edges.tails, edges.heads, edges.weights, q, inverse_degree)
        sums = self._summed(*steps)
        return np.multiply(sums, 0.25, out=sums)

    def _summed(self, table: Floats, sums: Floats) -> Floats:
        more = np.zeros_like(sums)  # for a second thread, which would add to the same edges
        for batch in self:
            self._engine.add_triangle_sums(batch, table, (sums, more))
        return np.add(sums, more, out=sums)
