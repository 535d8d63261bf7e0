"""A graph made ready for the methods: its weights, and all that follows from them alone.

Nothing here depends on the labels. Each piece is computed when first needed, and then serves every
later run on the graph.
"""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError

from .linalg.edges import Edges, Triangles
from .linalg.engine import Engine, Laplacian, engine_for
from .linalg.grounded import GroundedLaplacian
from .linalg.lean import Order, by_patches, runs
from .linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    as_words,
    divide,
    edges_among,
    every_so_often,
    inverse,
    plain_arrays,
    raised,
)
from .operators import Operator

T = TypeVar("T")

MAX_ENTRIES = 2**31 - 1
_MAX_ORDERS_OF_MAGNITUDE = 400
_FLOAT32_WEIGHT_RANGE = 1e5
# On a smaller graph, ordering the nodes takes longer than it saves.
_ORDER_FROM_ENTRIES = 5000
# On a larger one, a few walks do not repay the memory of an ordered copy.
_SECOND_COPY_UP_TO = 10_000_000
_WEIGHTS_TO_SAMPLE = 1_000_000


class Whole(NamedTuple):
    """What a part of a graph remembers of the whole."""

    n_nodes: int
    #: How many neighbours each node of the part has in the whole.
    n_neighbors: Ints


@dataclass(eq=False)
class Graph:
    """An undirected graph without self-loops, with its arcs beside it if it had a direction.

    `weights` has int32 indices, which are sorted unless the graph has an `order`. It is never
    written to. The user's weights are ``unit * weights``.
    """

    nodes: Sequence[Hashable]
    weights: Csr
    engine: Engine
    unit: float = 1.0
    #: The edges before they were made symmetric, if their direction is to be used.
    arcs: Csr | None = None
    #: For a method that needs them: a row of coordinates per node, and which nodes have one.
    points: tuple[Floats | Csr, Mask] | None = None
    #: For every random choice that is made on this graph.
    seed: int = 0
    #: In an `ordered` graph, the number that each node had before, and the patches.
    order: Order | None = None
    #: If these are only some nodes of a larger graph.
    whole: Whole | None = None
    _memo: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def nbytes(self) -> int:
        """The memory that the weights take."""
        return int(self.weights.data.nbytes + self.weights.indices.nbytes)

    @cached_property
    def weight_range(self) -> tuple[float, float]:
        """The lightest and the heaviest weight."""
        return self.weights.data.min(initial=np.inf), self.weights.data.max(initial=0)

    @property
    def some_weights(self) -> Floats:
        """Enough of them to show how they are distributed."""
        return every_so_often(self.weights.data, _WEIGHTS_TO_SAMPLE)

    def raised(self, power: float) -> Csr:
        """The weights to a power, with the heaviest at 1."""
        return raised(self.weights, power, self.weight_range[1])

    def as_words(self, rarity: Floats) -> Csr:
        """Each node's neighbours as if they were the words of a text: TF-IDF, at length 1."""
        return as_words(self.weights, rarity)

    def reweighted(self, weights: Csr) -> "Graph":
        """The same nodes with other edges."""
        return Graph(self.nodes, plain_arrays(weights), self.engine, self.unit, seed=self.seed)

    def part(self, rows: Ints) -> "Graph":
        """The edges among these nodes, in this order."""
        weights = _among(self.weights, rows)
        return Graph(
            [self.nodes[row] for row in rows.tolist()],
            weights,
            engine_for(weights.nnz),
            self.unit,
            arcs=None if self.arcs is None else _among(self.arcs, rows),
            seed=self.seed,
            whole=Whole(self.whole.n_nodes if self.whole else len(self), self.P.n_neighbors[rows]),
        )

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keep something that follows from the edges alone, for the next run on this graph."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    @property
    def ordered(self) -> "Graph":
        """The same edges, with the nodes renumbered so that repeated products are faster."""
        return self if self._is_in_order else self._ordered

    @property
    def _is_in_order(self) -> bool:
        return self.order is not None or self.weights.nnz < _ORDER_FROM_ENTRIES

    @cached_property
    def _ordered(self) -> "Graph":
        order = by_patches(self.engine, self.weights)
        weights = self.engine.permuted(self.weights, order.nodes, inverse(order.nodes))
        ordered = Graph(range(len(self)), weights, self.engine, self.unit, seed=self.seed)
        ordered.order, ordered.component = order, self.component[order.nodes]
        return ordered

    @cached_property
    def place(self) -> Ints:
        """In an `ordered` graph, where each node of the original has gone."""
        return inverse(self.order.nodes) if self.order else np.arange(len(self))

    @cached_property
    def degree(self) -> Floats:
        """The total weight at each node."""
        return self.engine.row_sums(self.weights)

    @cached_property
    def hubness(self) -> float:
        """0 if all nodes have as many neighbours, and near 1 if a few hubs have most edges."""
        counts = self.P.n_neighbors[self.degree > 0].astype(float)
        return float(1 - counts.mean() ** 2 / (counts**2).mean()) if len(counts) else 0.0

    @cached_property
    def P(self) -> Operator:
        """D⁻¹ W: the mean over each node's neighbours."""
        P = Operator(self.engine, self._dtype, self.weights, divide(1, self.degree))
        if self.whole:  # the mean over those at hand stands for that over them all
            P.n_neighbors = self.whole.n_neighbors
        return P

    def spread(self, source: Floats, alpha: float, n_steps: int) -> Floats:
        """`Operator.spread` by P, on the nodes in their fastest order."""
        if self._is_in_order or self.weights.nnz > _SECOND_COPY_UP_TO:
            return self.P.spread(source, alpha, n_steps)
        assert self.ordered.order
        sums = self.ordered.P.spread(source.take(self.ordered.order.nodes, axis=0), alpha, n_steps)
        return sums.take(self.ordered.place, axis=0)

    @cached_property
    def S(self) -> Operator:
        """D^-½ W D^-½, the symmetric counterpart of P."""
        root = divide(1, np.sqrt(self.degree))
        return replace(self.P, left=root, right=root)

    @cached_property
    def L(self) -> GroundedLaplacian:
        """D − W, for sources that sum to zero in each component.

        L is singular, but tying the heaviest node of each component to the ground then draws no
        current, and only picks one of the solutions.
        """
        largest = np.zeros(self.component.max() + 1)
        np.maximum.at(largest, self.component, self.degree)
        candidates = np.flatnonzero(self.degree == largest[self.component])
        heaviest = candidates[np.unique(self.component[candidates], return_index=True)[1]]
        grounded = self.laplacian(self.degree > 0)
        grounded.L.ground[heaviest] = self.degree[heaviest]
        return grounded

    def laplacian(self, free: Mask) -> GroundedLaplacian:
        """D − W, to be solved for the `free` nodes."""
        bounds = None
        if self._is_in_order:
            bounds = self.order.bounds if self.order else runs(self.weights)
        L = Laplacian(self.weights, np.zeros(len(self)))
        return GroundedLaplacian(self.engine, self._dtype, L, self.degree, free, bounds)

    def averaging(self, weights: Csr) -> Operator:
        """P for other weights between these nodes."""
        return Operator(self.engine, self._dtype, weights, divide(1, self.engine.row_sums(weights)))

    @cached_property
    def component(self) -> Ints:
        """The number of each node's connected component."""
        return self.engine.components(self.weights)

    def reached_from(self, rows: Ints | Mask) -> Mask:
        """Which nodes have a path to one of these."""
        touched = np.zeros(self.component.max() + 1, bool)
        touched[self.component[rows]] = True
        return touched[self.component]

    @cached_property
    def edges(self) -> Edges:
        return Edges(
            self.engine, self.weights, self._dtype, self.order.nodes if self.order else None
        )

    @cached_property
    def triangles(self) -> Triangles:
        return Triangles(self.engine, self.edges)

    def edges_among(self, nodes: Mask) -> Ints:
        """A row with the two ends of each edge between these nodes."""
        return edges_among(self.weights, nodes)[:2].T

    def shared_neighbors(self) -> tuple[Floats, Floats]:
        """For the `edges`: twice the number of neighbours that the ends share, and the weight."""
        return self.triangles.shared(self._dtype), self.edges.weights

    def triangles_per_node(self) -> Floats:
        shared = self.edges.matrix(self.shared_neighbors()[0])
        return self.engine.row_sums(shared) / 4

    def impulse(self, row: int) -> Floats:
        """A column with a 1 at one node."""
        return (np.arange(len(self)) == row).astype(float)[:, np.newaxis]

    @cached_property
    def _dtype(self) -> type:
        """float32 unless the graph is tiny, or its weakest edge is lost beside the strongest."""
        fast = np.float32 if self.order else self.engine.fast_dtype
        if fast is np.float64 or not self.weights.nnz:
            return fast
        smallest, largest = self.weight_range
        # Summing parallel edges can leave all the weights far from 1, whatever the `unit`.
        safe = largest <= _FLOAT32_WEIGHT_RANGE * smallest and 1e-10 < largest < 1e10
        return fast if safe else np.float64


def _among(matrix: Csr, rows: Ints) -> Csr:
    return plain_arrays(matrix[rows][:, rows].sorted_indices())


def weight_unit(smallest: float, largest: float) -> float:
    """A power of two that brings positive weights near 1 exactly, far from overflow."""
    if math.log10(largest) - math.log10(smallest) > _MAX_ORDERS_OF_MAGNITUDE:
        raise AnisodiffError(
            f"The edge weights run from {smallest:g} to {largest:g}, and the limit is "
            f"{_MAX_ORDERS_OF_MAGNITUDE} orders of magnitude. Set the negligible ones to 0."
        )
    exponent = int((math.log2(smallest) + math.log2(largest)) / 2)
    return 2.0 ** min(exponent, 1023) if abs(exponent) > 8 else 1.0
