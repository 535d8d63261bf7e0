"""The engine and the graph that let the ordinary methods run on weights held elsewhere."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..graph import Graph
from ..linalg.engine import Engine, Laplacian
from ..linalg.matrices import Csr, Floats, Ints, Mask, divide
from ..operators import Operator
from .blocks import RowBlock
from .edge_work import ClusterEdgeWork
from .edges import EdgeTable
from .homes import Homes
from .matrix import ClusterMatrix
from .patches import Patch
from .rows import Rows

# A block may touch every node, so a wide array reaches it in slices of about so many numbers.
_NUMBERS_AT_ONCE = 10_000_000
_EDGES_TO_SAMPLE = 200_000


class ClusterEngine(Engine):
    """Leaves the sums over edges to the workers, and does the work per node itself."""

    can_coarsen = False

    def width(self, n_columns: int) -> int:
        return n_columns

    def scaled(
        self, matrix: Any, rows: Floats, columns: Floats | None = None, dtype: Any = np.float64
    ) -> ClusterMatrix:
        # Scaling the vectors instead spares the workers a second copy of the weights.
        column_scale = matrix.column_scale * (1.0 if columns is None else columns[:, np.newaxis])
        row_scale = matrix.row_scale * rows[:, np.newaxis]
        return replace(matrix, row_scale=row_scale, column_scale=column_scale)

    def product(self, matrix: Any, x: Floats, out: Floats, add: Floats | None = None) -> None:
        if not isinstance(matrix, ClusterMatrix):
            return super().product(matrix, x, out, add)
        image = matrix.apply(RowBlock.product, matrix.column_scale * x)
        image *= matrix.row_scale
        np.add(image, 0 if add is None else add, out=out)

    def curvature(self, S: Any, p: Floats, image: Floats) -> float:
        self.product(S, p, image)
        return float(np.vdot(p, np.subtract(p, image, out=image)))

    def extremes(self, matrix: Any, x: Floats) -> Floats:
        return matrix.apply(RowBlock.extremes, x)

    def relax(
        self, L: Laplacian, x: Floats, rhs: Floats | None, out: Floats, gain: Floats, keep: float
    ) -> None:
        excess = L.weights.apply(RowBlock.laplacian_product, x)
        excess += L.ground[:, np.newaxis] * x
        if rhs is not None:
            excess -= rhs
        excess *= gain[:, np.newaxis]
        np.subtract(keep * x, excess, out=out)


class ClusterOperator(Operator):
    """It also acts on `Rows`, which the workers then pass among themselves."""

    def __matmul__(self, x: Any) -> Any:
        if not isinstance(x, Rows):
            return super().__matmul__(x)
        left, right = self._sides
        n, width = x.shape
        step = max(1, _NUMBERS_AT_ONCE // n)
        parts = (x[:, i : i + step] for i in range(0, width, step)) if width > step else [x]
        weights: Any = self.weights
        images = [
            weights.apply(RowBlock.product, part if right is None else part * right).map(
                _scaled, left
            )
            for part in parts
        ]
        return np.hstack(images) if len(images) > 1 else images[0]

    def spread(self, source: Any, alpha: float, n_steps: int) -> Any:
        if not isinstance(source, Rows):
            return super().spread(source, alpha, n_steps)
        total = source
        for _ in range(n_steps):
            total = source + alpha * (self @ total)
        return total

    @cached_property
    def _sides(self) -> list[Any]:
        homes, sides = self.weights.homes, (self.left, self.right)
        return [None if side is None else Rows.sent(homes, side[:, np.newaxis]) for side in sides]


class ClusterTriangles:
    """The counts of `Triangles`."""

    def __init__(self, graph: "ClusterGraph") -> None:
        self._graph = graph

    @cached_property
    def n_paths(self) -> int:
        """As in `Edges`, an edge points to the end with more neighbours."""
        matrix, n_neighbors = self._graph.weights, self._graph.P.n_neighbors
        rank = np.argsort(np.argsort(n_neighbors, kind="stable"))
        ranks = [rank[touched] for touched in matrix.touched]
        leaving = np.concatenate(matrix.homes.gathered(RowBlock.n_above, matrix.blocks, ranks))
        return int(leaving @ (n_neighbors - leaving))

    @cached_property
    def count(self) -> int:
        return round(self._graph.triangles_per_node().sum() / 3)


class ClusterGraph(Graph):
    """A graph whose `weights` are a `ClusterMatrix`."""

    weights: Any
    _work: tuple[bool, ClusterEdgeWork] | None = None

    @classmethod
    def of(cls, table: EdgeTable, seed: int = 0) -> Self:
        blocks, bounds = table.row_blocks()
        matrix = ClusterMatrix.of(Homes(table.client, blocks, bounds), blocks)
        return cls(table.nodes, matrix, ClusterEngine(), table.unit, seed=seed)

    def reweighted(self, weights: Any) -> "ClusterGraph":
        return ClusterGraph(self.nodes, weights, self.engine, self.unit, seed=self.seed)

    @property
    def entries_held(self) -> int:
        return 0

    @cached_property
    def degree(self) -> Floats:
        return self.weights.sum(axis=1)

    @cached_property
    def P(self) -> Operator:
        return self.averaging(self.weights)

    @cached_property
    def S(self) -> Operator:
        root = divide(1, np.sqrt(self.degree))
        return replace(self.P, left=root, right=root)

    def averaging(self, weights: Any) -> Operator:
        return ClusterOperator(self.engine, np.float64, weights, divide(1, weights.sum(axis=1)))

    @cached_property
    def edges(self) -> Any:
        """Only their numbers are known here."""
        return range(self.weights.nnz // 2)

    @cached_property
    def triangles(self) -> Any:
        return ClusterTriangles(self)

    def edges_among(self, nodes: Mask) -> Any:
        return self.weights.map(RowBlock.edges_among, nodes)

    def shared_neighbors(self) -> tuple[Floats, Floats]:
        """Of a large graph, a sample."""
        found = self.edge_work(True).gathered(Patch.some_shared_neighbors, _EDGES_TO_SAMPLE)
        shared, weights = map(np.concatenate, zip(*found, strict=True))
        return shared, weights

    def triangles_per_node(self) -> Floats:
        return np.concatenate(self.edge_work(True).gathered(Patch.own_triangles))

    def edge_work(self, triangles: bool) -> Any:
        """The latest is kept, since the default method diffuses once for every fold."""
        if self._work is None or self._work[0] != triangles:
            self._work = None  # so that the workers need not hold both
            self._work = triangles, ClusterEdgeWork(self.weights, triangles)
        return self._work[1]

    @cached_property
    def component(self) -> Ints:
        """Merge the components that each block finds, which takes one link per touched node."""
        matrix, component = self.weights, np.arange(len(self))
        futures = matrix.homes.each(RowBlock.components, matrix.blocks)
        for touched, future in zip(matrix.touched, futures, strict=True):
            # Link the components so far with the block's, which are numbered after them.
            ends = component[touched], component.max() + 1 + future.result()
            size = ends[1].max() + 1
            links = Csr((np.ones(len(touched), bool), ends), shape=(size, size))
            component = connected_components(links, directed=False)[1][component]
        return component


def _scaled(rows: Floats, factors: Floats) -> Floats:
    return (rows * factors).astype(np.float32)
