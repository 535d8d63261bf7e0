"""Sums over the common neighbours of each edge's ends, from a list of the triangles.

The two-hop product W·W would hold these sums too, but a single hub makes it dense. Following edges
only towards busier nodes meets each triangle once, at a cost per edge below its smaller degree.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

import numpy as np

from .dispatch import engine_for_paths
from .edges import Arcs
from .engine import Engine
from .matrices import Floats, Ints, reduce_rows, with_data

_PATHS_PER_BATCH = 2_000_000
# A dense graph has far more triangles than edges. Those beyond this are listed anew each time.
_KEPT_PER_EDGE = 8


class Triangles:
    """The triangles of a graph, in batches by their quietest corner."""

    def __init__(self, engine: Engine, edges: Arcs) -> None:
        self._forward = forward = edges.forward
        onward = with_data(forward, np.diff(forward.indptr)[edges.heads])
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
        return (self._listed(start, stop) for start, stop in self._batches)

    @cached_property
    def count(self) -> int:
        return sum(map(len, self))

    def sums(self, q: Floats) -> Floats:
        """2 (Q²)_ij on each edge, for a symmetric Q. With Q = 1, twice the common neighbours."""
        return self._summed(np.column_stack([q, q, q]), np.zeros_like(q))

    def diffused(self, edges: Arcs, q: Floats, inverse_degree: Floats) -> Floats:
        """½ Q + ½ P (Q + I) on each edge, made symmetric, for P = D⁻¹ (W∘Q). `edges` hold W."""
        ends = edges.tails, edges.heads
        sums = self._summed(*self._engine.transitions(*ends, edges.weights, q, inverse_degree))
        return np.multiply(sums, 0.25, out=sums)

    def _summed(self, table: Floats, sums: Floats) -> Floats:
        more = np.zeros_like(sums)  # for a second thread, which would add to the same edges
        for batch in self:
            self._engine.add_triangle_sums(batch, table, (sums, more))
        return np.add(sums, more, out=sums)

    def _listed(self, start: int, stop: int) -> Ints:
        if start in self._kept:
            return self._kept[start]
        n_paths = int(self._paths_before[stop] - self._paths_before[start])
        triangles = self._engine.list_triangles(self._forward, start, stop, n_paths)
        if len(triangles) <= self._room:
            self._kept[start], self._room = triangles.copy("K"), self._room - len(triangles)
        return triangles
