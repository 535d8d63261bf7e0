"""What a worker holds for the anisotropic methods: a block's edges, as a small graph of their own.

Smoothing q on an edge reads the other two sides of its triangles. So a block's patch may also hold
its *rim*: the edges between two foreign nodes that close a triangle with one of its own. A value
on the rim is a copy, of which another patch has the original.
"""

from typing import Any, NamedTuple

import numpy as np

from ..graph import Graph
from ..linalg.dispatch import fastest_engine
from ..linalg.matrices import Csr, Floats, Ints, Mask, entry_rows, every_so_often, plain_arrays
from .blocks import RowBlock, worker_engine

# The weights, the arrays of `Edges`, and some of the triangles.
_BYTES_PER_ENTRY = 30


class Links(NamedTuple):
    """Some edges, between nodes that are numbered as in the whole graph."""

    tails: Ints
    heads: Ints
    weights: Floats

    def subset(self, keep: Mask) -> "Links":
        return Links(self.tails[keep], self.heads[keep], self.weights[keep])


class Patch(Graph):
    """The graph on the nodes that a block touches, of which the first `n_own` are its own."""

    _dtype: Any = np.float64

    def __init__(self, block: RowBlock, *rim: Links) -> None:
        own, n = block.weights, len(block.touched)
        self.touched, self.n_own = block.touched, own.shape[0]
        rows = entry_rows(own)
        once = rows < own.indices  # Foreign nodes come last, so this keeps every edge to one.
        parts = [(rows[once], own.indices[once], own.data[once])]
        parts += [(*self._places(links), links.weights) for links in rim]
        tails, heads, weights = map(np.concatenate, zip(*parts, strict=True))
        half = Csr((weights, (tails, heads)), shape=(n, n))
        super().__init__(range(n), plain_arrays(half + half.T), fastest_engine())

    def __sizeof__(self) -> int:
        return _BYTES_PER_ENTRY * self.weights.nnz

    def evaluate(self, formula: Any, *arguments: Any) -> Any:
        with worker_engine():
            return formula(self, *arguments)

    def numbers(self, links: Links) -> Ints:
        """Where these are among the `edges`."""
        if not len(links.weights):
            return np.empty(0, np.int32)
        return self.edges.matrix(np.arange(len(self.edges), dtype=np.int32))[self._places(links)]

    def own_degree(self, q: Floats) -> Floats:
        return self.edges.degree(q)[: self.n_own]

    def own_triangles(self) -> Floats:
        return self.triangles_per_node()[: self.n_own]

    def some_shared_neighbors(self, most: int) -> tuple[Floats, Floats]:
        """A sample of `shared_neighbors`. An edge belongs to the patch that owns its tail."""
        own = every_so_often(np.flatnonzero(self.edges.tails < self.n_own), most)
        shared, weights = self.shared_neighbors()
        return shared[own], weights[own]

    def reweighted_block(self, q: Floats) -> RowBlock:
        return RowBlock(self.edges.weighted(q)[: self.n_own], self.touched)

    def _places(self, links: Links) -> tuple[Ints, Ints]:
        order = np.argsort(self.touched, kind="stable").astype(np.int32)
        tails, heads = (order[self.touched[order].searchsorted(ends)] for ends in links[:2])
        return tails, heads


def offer(block: RowBlock, wanted: Ints) -> Links:
    """The block's edges between two `wanted` nodes. Of two blocks, the earlier one offers it."""
    rows, columns, touched = entry_rows(block.weights), block.weights.indices, block.touched
    inside, links = (
        np.isin(touched, wanted),
        Links(touched[rows], touched[columns], block.weights.data),
    )
    return links.subset(inside[rows] & inside[columns] & (links.tails < links.heads))


def closing(block: RowBlock, links: Links) -> Links:
    """Those of the foreign `links` that close a triangle with a node of the block."""
    if not len(links.weights):
        return links
    patch = Patch(block, links)
    numbers, own = patch.numbers(links), np.ones(len(patch.edges))
    own[numbers] = 0
    with worker_engine():
        return links.subset(patch.triangles.sums(own)[numbers] > 0)


def with_copies(q: Floats, places: list[Ints], originals: list[Floats]) -> Floats:
    """`q` with the values on its rim brought up to date."""
    q = q.copy()
    for numbers, values in zip(places, originals, strict=True):
        q[numbers] = values
    return q
