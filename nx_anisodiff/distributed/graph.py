"""A graph whose weights lie on the workers. The ordinary methods and sources run on it.

Smoothing q on an edge reads the other two sides of its triangles. So a block needs its *rim* too:
the edges between two foreign nodes that close a triangle with one of its own. Other blocks hold
those, and lend it their values each time.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partialmethod
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from nx_anisodiff.data import NodeTable
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.edges import Arcs, Triangles
from nx_anisodiff.graph.linalg.engine import Laplacian, engine_for, fastest_engine
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    as_words,
    divide,
    edges_among,
    entry_rows,
    inverse,
    node_keys,
    raised,
    row_lengths,
    with_data,
)
from nx_anisodiff.graph.operators import Operator

from .operators import ClusterLaplacian, ClusterOperator, Rows, Weights, Work

# A patch's arrays, and some of its triangles.
_BYTES_PER_ENTRY = 20
# The driver sees about so many single edges, and whole rows with so many entries together.
_EDGES_TO_SAMPLE, _ENTRIES_TO_FETCH = 200_000, 2_000_000


@dataclass(eq=False)
class ClusterGraph(Graph):
    weights: Weights
    _dtype: type = np.float64
    nbytes = 0
    _is_in_order = True

    def reweighted(self, weights: Weights | Csr) -> Graph:
        if isinstance(weights, Weights):
            return replace(self, weights=weights, _memo={})
        return replace(super().reweighted(weights), engine=engine_for(weights.nnz))

    @cached_property
    def weight_range(self) -> tuple[float, float]:
        lightest, heaviest = zip(*self.weights.map(_range).results(), strict=True)
        return min(lightest), max(heaviest)

    @property
    def some_weights(self) -> Floats:
        return self._some_edges[2]

    def raised(self, power: float) -> Weights:
        return Weights(self.weights.map(raised, power, self.weight_range[1]))

    def as_words(self, rarity: Floats) -> "Words":
        return Words(self.weights, rarity)

    @cached_property
    def degree(self) -> Floats:
        return self.weights.row_sums

    @cached_property
    def P(self) -> Operator:
        return self.averaging(self.weights)

    def averaging(self, weights: Weights) -> Operator:
        return ClusterOperator(self.engine, self._dtype, weights, divide(1, weights.row_sums))

    def laplacian(self, free: Mask) -> ClusterLaplacian:
        L = Laplacian(self.weights, np.zeros(len(self)))
        return ClusterLaplacian(self.engine, np.float64, L, self.degree, free)

    @cached_property
    def component(self) -> Ints:
        found = self.weights.map(_components, self.weights.homes.starts)
        return found.homes.submit(0, _merged, *found.parts).result()

    @cached_property
    def edges(self) -> Any:
        return ClusterEdges(self.weights)

    @cached_property
    def triangles(self) -> Any:
        return ClusterTriangles(self)

    def edges_among(self, nodes: Mask) -> Ints:
        """A sample of them."""
        return np.column_stack(self._sample(nodes)[:2])

    def shared_neighbors(self) -> tuple[Floats, Floats]:
        """For a sample of the edges, from the rows of their ends."""
        (tails, heads, weights), lengths = self._some_edges, self.P.n_neighbors
        order = np.random.default_rng(self.seed).permutation(len(tails))
        entries = (lengths[tails] + lengths[heads])[order].cumsum()
        chosen = order[: 1 + entries.searchsorted(_ENTRIES_TO_FETCH)]
        first, second = (self.weights[ends[chosen]].astype(bool) for ends in (tails, heads))
        return 2.0 * (first * second).sum(axis=1), weights[chosen]

    def triangles_per_node(self) -> Floats:
        return self.triangles.per_node()

    @cached_property
    def _some_edges(self) -> list[np.ndarray]:
        return self._sample(np.ones(len(self), bool))

    def _sample(self, nodes: Mask) -> list[np.ndarray]:
        """The tails, heads and weights of evenly spaced edges among these nodes."""
        starts = self.weights.homes.starts
        found = self.weights.map(_some_among, starts, nodes, _EDGES_TO_SAMPLE // len(starts.parts))
        return [*map(np.concatenate, zip(*found.results(), strict=True))]


@dataclass(eq=False)
class Words:
    """The table of `Graph.as_words`. It is seldom read, so it is made anew and not kept."""

    weights: Weights
    rarity: Floats

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.weights), len(self.weights)

    def __getitem__(self, rows: Ints) -> Csr:
        """Of too many entries, only some rows are filled in. An empty row teaches nothing."""
        entries = row_lengths(self.weights)[rows].sum()
        sample = NodeTable(None, node_keys(rows, 2**42) * entries < _ENTRIES_TO_FETCH)
        return sample.placed(as_words(self.weights[rows[sample.present]], self.rarity))

    def __matmul__(self, model: Floats) -> Floats:
        return self.weights.map(as_words, self.rarity) @ model


@dataclass(eq=False)
class ClusterEdges:
    """As `Edges`. A quantity lies beside the blocks, with a value for each of their entries."""

    weights: Weights

    def __len__(self) -> int:
        return self.weights.nnz // 2

    def _on_blocks(self, method: Work, *arguments: object) -> Rows:
        return self.weights.map(_on_arcs, self.weights.homes.starts, method, *arguments)

    squared_gaps = partialmethod(_on_blocks, Arcs.squared_gaps)
    damped = partialmethod(_on_blocks, Arcs.damped)
    gaussian = partialmethod(_on_blocks, Arcs.gaussian)
    between = partialmethod(_on_blocks, Arcs.between)
    assigned = partialmethod(_on_blocks, Arcs.assigned)

    def total(self, q: Rows) -> float:
        return sum(self._on_blocks(Arcs.total, q).results()) / 2

    def largest(self, q: Rows) -> object:
        """A future, since only the workers need it."""
        return q.homes.submit(0, max, self._on_blocks(Arcs.largest, q).parts)

    def degree(self, q: Rows) -> Floats:
        return self.weights.map(_degree, q).stacked()

    def weighted(self, q: Rows) -> Weights:
        return Weights(self.weights.map(_weighted, q))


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

    def diffused(self, edges: ClusterEdges, q: Rows, inverse_degree: Floats) -> Rows:
        lent = [
            edges.weights.map(_lent, q, rim.shifted(-shift)).shifted(shift)
            for shift, rim in enumerate(self._rims, 1)
        ]
        return self._patches.map(Patch.diffused, edges.weights, q, inverse_degree, *lent)

    def _ranked(self, task: Work, *arguments: Rows) -> Rows:
        return self._blocks.map(task, self._blocks.homes.starts, self._rank, *arguments)

    @cached_property
    def _rims(self) -> list[Rows]:
        """From the next block, from the one after it, and so on."""
        blocks, starts, rims, rim = self._blocks, self._blocks.homes.starts, [], None
        foreign = blocks.map(_foreign, starts)
        for shift in range(1, len(blocks.parts)):
            # A block offers another its edges between the nodes that are linked to that one. An
            # offer can be as large as a block, so each block looks at only one at a time.
            offer = blocks.map(edges_among, foreign.shifted(-shift), starts, after=rim)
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
        shared = self.triangles.shared(np.float32)[self.edge[: block.nnz]]
        return fastest_engine().row_sums(with_data(block, shared)) / 4

    def diffused(
        self, block: Csr, q: Floats, inverse_degree: Floats, *lent: tuple[Floats, Floats]
    ) -> Floats:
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


def _square(block: Csr, start: int) -> Csr:
    """With an empty row for each node of another block."""
    n_rows, n = block.shape
    indptr = np.pad(block.indptr, (start, n - start - n_rows), "edge")
    return Csr((block.data, block.indices, indptr), (n, n))


def _on_arcs(block: Csr, start: int, method: Work, *arguments: object) -> object:
    return method(Arcs(fastest_engine(), _square(block, start)), *arguments)


def _weighted(block: Csr, q: Floats) -> Csr:
    return with_data(block, block.data * q)


def _degree(block: Csr, q: Floats) -> Floats:
    return fastest_engine().row_sums(_weighted(block, q))


def _range(block: Csr) -> tuple[float, float]:
    return float(block.data.min(initial=np.inf)), float(block.data.max(initial=0))


def _some_among(block: Csr, start: int, nodes: Mask, most: int) -> tuple[Ints, Ints, Floats]:
    tails, heads, entries = edges_among(block, nodes, start, most)
    return tails, heads, block.data[entries].astype(float)


def _components(block: Csr, start: int) -> Ints:
    """Of all the nodes, going by this block's edges alone."""
    return connected_components(_square(block, start), directed=False)[1]


def _merged(component: Ints, *others: Ints) -> Ints:
    """Each node links its component so far with that of the next block, numbered after them."""
    n = len(component)
    for other in others:
        links = Csr((np.ones(n, bool), (component, n + other)), shape=(2 * n, 2 * n))
        component = connected_components(links, directed=False)[1][component]
    return component
