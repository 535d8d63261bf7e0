"""A graph whose weights lie on the workers. The ordinary methods and sources run on it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partialmethod
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from nx_anisodiff.data import NodeTable
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.dispatch import engine_for, fastest_engine
from nx_anisodiff.graph.linalg.edges import Arcs
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    as_words,
    divide,
    entry_rows,
    every_so_often,
    node_keys,
    plain_arrays,
    raised,
    with_data,
)
from nx_anisodiff.graph.operators import Operator

from .operators import ClusterLaplacian, ClusterOperator, Weights
from .rows import Rows
from .triangles import ClusterTriangles

# The driver sees about so many single edges, and whole rows with so many entries together.
_EDGES_TO_SAMPLE, _ENTRIES_TO_FETCH = 200_000, 2_000_000


@dataclass(eq=False)
class ClusterGraph(Graph):
    weights: Any
    _dtype: Any = np.float64
    nbytes = 0
    _is_in_order = True

    def reweighted(self, weights: Any) -> Graph:
        if isinstance(weights, Weights):
            return replace(self, weights=weights, _memo={})
        engine = engine_for(weights.nnz)
        return Graph(self.nodes, plain_arrays(weights), engine, self.unit, seed=self.seed)

    @cached_property
    def weight_range(self) -> tuple[float, float]:
        lightest, heaviest = zip(*self.weights.map(_range).results(), strict=True)
        return min(lightest), max(heaviest)

    @property
    def some_weights(self) -> Floats:
        return self._some_edges[2]

    def raised(self, power: float) -> Any:
        return Weights(self.weights.map(raised, power, self.weight_range[1]))

    def as_words(self, rarity: Floats) -> Any:
        return Words(self.weights, rarity)

    @cached_property
    def degree(self) -> Floats:
        return self.weights.row_sums

    @cached_property
    def P(self) -> Operator:
        return self.averaging(self.weights)

    def averaging(self, weights: Any) -> Operator:
        return ClusterOperator(self.engine, self._dtype, weights, divide(1, weights.row_sums))

    def laplacian(self, free: Mask, ground: Floats | None = None) -> Any:
        return ClusterLaplacian(
            self.weights, np.zeros(len(self)) if ground is None else ground, free
        )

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
    def _some_edges(self) -> list[Any]:
        return self._sample(np.ones(len(self), bool))

    def _sample(self, nodes: Mask) -> list[Any]:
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
        entries = np.diff(self.weights.indptr)[rows].sum()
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

    def _on_blocks(self, method: Callable[..., Any], *arguments: Any) -> Rows:
        return self.weights.map(_on_arcs, self.weights.homes.starts, method, *arguments)

    squared_gaps = partialmethod(_on_blocks, Arcs.squared_gaps)
    damped = partialmethod(_on_blocks, Arcs.damped)
    gaussian = partialmethod(_on_blocks, Arcs.gaussian)
    between = partialmethod(_on_blocks, Arcs.between)
    assigned = partialmethod(_on_blocks, Arcs.assigned)

    def total(self, q: Rows) -> float:
        return sum(self._on_blocks(Arcs.total, q).results()) / 2

    def largest(self, q: Rows) -> Any:
        """A future, since only the workers need it."""
        return q.homes.submit(0, max, self._on_blocks(Arcs.largest, q).parts)

    def degree(self, q: Rows) -> Floats:
        return self.weights.map(_degree, q).stacked()

    def weighted(self, q: Rows) -> Weights:
        return Weights(self.weights.map(_weighted, q))


# The rest runs on the workers.


def _square(block: Csr, start: int) -> Csr:
    """With an empty row for each node of another block."""
    n_rows, n = block.shape
    indptr = np.pad(block.indptr, (start, n - start - n_rows), "edge")
    return Csr((block.data, block.indices, indptr), (n, n))


def _on_arcs(block: Csr, start: int, method: Callable[..., Any], *arguments: Any) -> Any:
    return method(Arcs(fastest_engine(), _square(block, start)), *arguments)


def _weighted(block: Csr, q: Floats) -> Csr:
    return with_data(block, block.data * q)


def _degree(block: Csr, q: Floats) -> Floats:
    return fastest_engine().row_sums(_weighted(block, q))


def _range(block: Csr) -> tuple[float, float]:
    return float(block.data.min(initial=np.inf)), float(block.data.max(initial=0))


def _some_among(block: Csr, start: int, nodes: Mask, most: int) -> tuple[Ints, Ints, Floats]:
    tails, heads = entry_rows(block) + start, block.indices
    chosen = every_so_often(np.flatnonzero((tails < heads) & nodes[tails] & nodes[heads]), most)
    return tails[chosen], heads[chosen], block.data[chosen].astype(float)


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
