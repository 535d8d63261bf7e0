"""The triangles of a graph on the workers.

Smoothing q on an edge reads the other two sides of its triangles. So a block needs its *rim* too:
the edges between two foreign nodes that close a triangle with one of its own. Other blocks hold
those, and lend it their values each time.
"""

from functools import cached_property
from typing import Any

import numpy as np

from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.dispatch import fastest_engine
from nx_anisodiff.graph.linalg.edges import Arcs
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    entry_rows,
    inverse,
    with_data,
)
from nx_anisodiff.graph.linalg.triangles import Triangles

from .rows import Rows

# A patch's arrays, and some of its triangles.
_BYTES_PER_ENTRY = 20


class ClusterTriangles:
    """As `Triangles`. No rim is looked for until the triangles themselves are needed."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._blocks = graph, graph.weights
        #: As in `Edges`, an edge points to the end with more neighbours.
        self._rank = inverse(np.argsort(graph.P.n_neighbors, kind="stable"))

    @cached_property
    def n_paths(self) -> int:
        leaving = self._ranked(_n_leaving).stacked()
        return int(leaving @ (self._graph.P.n_neighbors - leaving))

    @property
    def count(self) -> float:
        """An estimate."""
        shared = self._graph.shared_neighbors()[0]
        return shared.sum() / max(len(shared), 1) * len(self._graph.edges) / 6

    def per_node(self) -> Floats:
        return self._patches.map(Patch.per_node, self._blocks).stacked()

    def diffused(self, edges: Any, q: Rows, inverse_degree: Floats) -> Rows:
        lent = [
            edges.weights.map(_lent, q, rim.shifted(-shift)).shifted(shift)
            for shift, rim in enumerate(self._rims, 1)
        ]
        return self._patches.map(Patch.diffused, edges.weights, q, inverse_degree, *lent)

    def _ranked(self, task: Any, *arguments: Any) -> Rows:
        return self._blocks.map(task, self._blocks.homes.starts, self._rank, *arguments)

    @cached_property
    def _rims(self) -> list[Rows]:
        """From the next block, from the one after it, and so on."""
        blocks, starts, rims, rim = self._blocks, self._blocks.homes.starts, [], None
        foreign = blocks.map(_foreign, starts)
        for shift in range(1, len(blocks.parts)):
            # An offer can be as large as a block, so each block looks at only one at a time.
            offer = blocks.map(_offer, starts, foreign.shifted(-shift), after=rim)
            rims.append(rim := self._ranked(_closing, offer.shifted(shift)))
        return rims

    @cached_property
    def _patches(self) -> Rows:
        return self._ranked(Patch, *self._rims)


# The rest runs on the workers.


class Patch:
    """The edges of a block and of its rim, each once.

    A `rim` has three rows: the tails, the heads, and the entries in the block that lends them.
    """

    def __init__(self, block: Csr, start: int, rank: Ints, *rim: Ints) -> None:
        #: The edge of each entry of the block, and then of the rim.
        self.edge, forward = _numbered(*_upwards(block, start, rank, rim), len(rank))
        self.arcs = Arcs(fastest_engine(), forward)
        self.triangles = Triangles(fastest_engine(), self.arcs)

    def __sizeof__(self) -> int:
        # Dask goes by this to decide what to move, and what to spill to disk.
        return _BYTES_PER_ENTRY * len(self.edge)

    def on_edges(self, *values: Floats) -> Floats:
        """From values on the entries of the block, and of the rim."""
        out = np.empty(len(self.arcs), values[0].dtype)
        out[self.edge] = np.concatenate(values)
        return out

    def per_node(self, block: Csr) -> Floats:
        shared = self.triangles.sums(np.ones(len(self.arcs), np.float32))[self.edge[: block.nnz]]
        return fastest_engine().row_sums(with_data(block, shared)) / 4

    def diffused(self, block: Csr, q: Floats, inverse_degree: Floats, *lent: Any) -> Floats:
        weights, on_edges = map(self.on_edges, (block.data, q), *lent)
        arcs = Arcs(fastest_engine(), with_data(self.arcs.forward, weights))
        return self.triangles.diffused(arcs, on_edges, inverse_degree)[self.edge[: len(q)]]


def _upwards(block: Csr, start: int, rank: Ints, rim: tuple[Ints, ...]) -> tuple[Ints, Ints]:
    """The two ends of every entry, with the one of lower `rank` first."""
    ends = zip((entry_rows(block) + start, block.indices), *rim, strict=False)
    tails, heads = map(np.concatenate, ends)
    down = rank[tails] > rank[heads]
    tails[down], heads[down] = heads[down], tails[down]
    return tails, heads


def _numbered(tails: Ints, heads: Ints, n: int) -> tuple[Ints, Csr]:
    """A number for each pair, which equal pairs share; and the matrix of the pairs."""
    pattern = Csr((np.ones(len(tails), bool), (tails, heads)), (n, n))
    numbers = with_data(pattern, np.arange(pattern.nnz, dtype=np.int32))
    return numbers[tails, heads] if len(tails) else tails, pattern


def _n_leaving(block: Csr, start: int, rank: Ints) -> Ints:
    rows = entry_rows(block)
    return np.bincount(rows[rank[start:][rows] < rank[block.indices]], minlength=block.shape[0])


def _foreign(block: Csr, start: int) -> Mask:
    """The nodes of other blocks that are linked to this one."""
    linked = np.zeros(block.shape[1], bool)
    linked[block.indices] = True
    linked[start : start + block.shape[0]] = False
    return linked


def _offer(block: Csr, start: int, wanted: Mask) -> Ints:
    """The block's edges between two `wanted` nodes. Of two blocks, the earlier one offers it."""
    tails, heads = entry_rows(block) + start, block.indices
    entries = np.flatnonzero(wanted[tails] & wanted[heads] & (tails < heads))
    return np.array([tails[entries], heads[entries], entries], np.int32)


def _closing(block: Csr, start: int, rank: Ints, offer: Ints) -> Ints:
    """The edges of an `offer` that close a triangle with a node of the block."""
    patch = Patch(block, start, rank, offer)
    own, closing = np.zeros((2, len(patch.arcs)), bool)
    own[patch.edge[: block.nnz]] = True
    for batch in patch.triangles:
        closing[batch[own[batch].any(axis=1)]] = True
    return offer[:, closing[patch.edge[block.nnz :]]]


def _lent(block: Csr, q: Floats, rim: Ints) -> tuple[Floats, Floats]:
    return block.data[rim[2]], q[rim[2]]
