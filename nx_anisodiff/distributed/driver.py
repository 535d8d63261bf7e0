"""The engine and the graph that let the ordinary methods run on weights held elsewhere."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from uuid import uuid4

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..graph import Graph
from ..linalg.engine import Engine, Laplacian
from ..linalg.matrices import Csr, Floats, Ints, divide
from ..operators import Operator
from .blocks import RowBlock
from .edge_work import ClusterEdgeWork
from .edges import EdgeTable


@dataclass(frozen=True, eq=False)
class ClusterMatrix:
    """diag(row_scale) · W · diag(column_scale), where the rows of W are on the workers."""

    client: Any
    #: A future `RowBlock` for each range of rows. Dask rebuilds any that it loses.
    blocks: list[Any]
    touched: tuple[Ints, ...]
    #: The number of rows in each block.
    sizes: list[int]
    row_scale: Any = 1.0
    column_scale: Any = 1.0

    @property
    def indptr(self) -> Ints:
        """Where each row would start, if the whole matrix were held here."""
        counts = self.client.gather(self.client.map(RowBlock.n_neighbors, self.blocks))
        return np.append(0, np.concatenate(counts).cumsum())

    def apply(self, operation: Callable[[RowBlock, Floats], Floats], x: Floats) -> Floats:
        """Send each block the rows of `x` that it touches, and stack what `operation` returns."""
        # The rows travel inside the task. Scattered data would be lost with its worker for good,
        # and could draw the block away to wherever it had landed.
        # Each call names a group of its own: Dask places the tasks of a large group without
        # regard to their inputs, which would copy every block to every worker.
        group = f"{operation.__name__}-{uuid4().hex}"
        futures = [
            self.client.submit(operation, block, x.take(self.touched[i], axis=0), key=(group, i))
            for i, block in enumerate(self.blocks)
        ]
        return np.concatenate(self.client.gather(futures))


class ClusterEngine(Engine):
    """Leaves the sums over edges to the workers, and does the work per node itself."""

    can_coarsen = False

    def scaled(
        self, matrix: Any, rows: Floats, columns: Floats | None = None, dtype: Any = np.float64
    ) -> ClusterMatrix:
        # Scaling the vectors instead spares the workers a second copy of the weights.
        column_scale = matrix.column_scale * (1.0 if columns is None else columns[:, np.newaxis])
        row_scale = matrix.row_scale * rows[:, np.newaxis]
        return replace(matrix, row_scale=row_scale, column_scale=column_scale)

    def product(self, matrix: Any, x: Floats, out: Floats, add: Floats | None = None) -> None:
        image = matrix.apply(RowBlock.product, matrix.column_scale * x)
        image *= matrix.row_scale
        np.add(image, 0 if add is None else add, out=out)

    def relax(
        self, L: Laplacian, x: Floats, rhs: Floats | None, out: Floats, gain: Floats, keep: float
    ) -> None:
        excess = L.weights.apply(RowBlock.laplacian_product, x)
        excess += L.ground[:, np.newaxis] * x
        if rhs is not None:
            excess -= rhs
        excess *= gain[:, np.newaxis]
        np.subtract(keep * x, excess, out=out)


class ClusterGraph(Graph):
    """A graph whose `weights` are a `ClusterMatrix`."""

    def __init__(self, table: EdgeTable) -> None:
        client, blocks = table.client, table.row_blocks()
        touched, degrees = zip(*client.gather(client.map(RowBlock.outline, blocks)), strict=True)
        matrix: Any = ClusterMatrix(client, blocks, touched, [len(own) for own in degrees])
        super().__init__(table.nodes, matrix, ClusterEngine(), table.unit)
        self.degree = np.concatenate(degrees)

    @property
    def entries_held(self) -> int:
        return 0

    def averaging(self, weights: Any) -> Operator:
        degrees = weights.client.gather(weights.client.map(RowBlock.degree, weights.blocks))
        return Operator(self.engine, np.float64, weights, divide(1, np.concatenate(degrees)))

    def edge_work(self, triangles: bool) -> Any:
        return ClusterEdgeWork(self.weights, triangles)

    @cached_property
    def component(self) -> Ints:
        """Merge the components that each block finds, which takes one link per touched node."""
        matrix, component = self.weights, np.arange(len(self))
        futures = matrix.client.map(RowBlock.components, matrix.blocks)
        for touched, future in zip(matrix.touched, futures, strict=True):
            # Link the components so far with the block's, which are numbered after them.
            ends = component[touched], component.max() + 1 + future.result()
            size = ends[1].max() + 1
            links = Csr((np.ones(len(touched), bool), ends), shape=(size, size))
            component = connected_components(links, directed=False)[1][component]
        return component
