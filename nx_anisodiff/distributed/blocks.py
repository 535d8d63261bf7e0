"""What a worker holds and does: some rows of the weights, and the kernels' work on them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse.csgraph import connected_components

from ..errors import import_extra
from ..linalg.dispatch import fastest_engine
from ..linalg.engine import Engine, Laplacian
from ..linalg.matrices import Csr, Floats, Ints, Mask, entry_rows, reduce_rows, with_data
from ..linalg.threads import using_threads


@dataclass(frozen=True, eq=False)
class RowBlock:
    """Consecutive rows of the weights, with only the columns that they use.

    Column j stands for node ``touched[j]``. The block's own nodes come first, so row i and column i
    are the same node, and the kernels can treat the block like a whole matrix.
    """

    weights: Csr
    touched: Ints

    @classmethod
    def from_arcs(cls, arcs: Any, start: int, stop: int, n_nodes: int) -> Self:
        """Build rows `start` to `stop` from a DataFrame indexed by row. Repeated arcs add up."""
        rows, columns = arcs.index.to_numpy(np.int32) - start, arcs["column"].to_numpy()
        return cls._of(rows, columns, arcs["weight"].to_numpy(), start, stop, n_nodes)

    @classmethod
    def from_rows(cls, rows: Csr, start: int) -> Self:
        """The reverse of `rows`."""
        n_rows, n_nodes = rows.shape
        weights = rows.data.astype(np.float64, copy=False)
        return cls._of(entry_rows(rows), rows.indices, weights, start, start + n_rows, n_nodes)

    @classmethod
    def _of(
        cls, rows: Ints, columns: Ints, weights: Floats, start: int, stop: int, n_nodes: int
    ) -> Self:
        foreign = np.zeros(n_nodes, bool)
        foreign[columns] = True
        foreign[start:stop] = False
        touched = np.concatenate([np.arange(start, stop), np.flatnonzero(foreign)]).astype(np.int32)
        place = np.empty(n_nodes, np.int32)
        place[touched] = np.arange(len(touched))
        entries = weights, (rows, place[columns])
        return cls(Csr(entries, shape=(stop - start, len(touched))), touched)

    def __sizeof__(self) -> int:
        # Dask goes by this to choose between moving a block and running a task beside it.
        arrays = self.weights.data, self.weights.indices, self.weights.indptr, self.touched
        return sum(array.nbytes for array in arrays)

    def rows(self, n_nodes: int) -> Csr:
        """The weights, with a column for every node of the graph."""
        own = self.weights
        arrays = own.data.copy(), self.touched[own.indices], own.indptr.copy()
        rows = Csr(arrays, shape=(own.shape[0], n_nodes))
        rows.sort_indices()
        return rows

    def with_data(self, data: Floats) -> Self:
        return type(self)(with_data(self.weights, data), self.touched)

    def borrowed(self, start: int, stop: int) -> Ints:
        """Which of another block's nodes this one touches, counted from its `start`."""
        foreign = self.touched[self.weights.shape[0] :]
        return foreign[slice(*foreign.searchsorted([start, stop]))] - start

    def edges_among(self, nodes: Mask) -> Ints:
        """As `Graph.edges_among`, for the edges whose first end is the block's own."""
        tails, heads = self.touched[entry_rows(self.weights)], self.touched[self.weights.indices]
        inside = (tails < heads) & nodes[tails] & nodes[heads]
        return np.column_stack([tails[inside], heads[inside]])

    def n_above(self, rank: Ints) -> Ints:
        """How many neighbours of each own node have a higher rank, given that of the touched."""
        rows = entry_rows(self.weights)
        return np.bincount(rows[rank[rows] < rank[self.weights.indices]], minlength=len(self))

    def __len__(self) -> int:
        return self.weights.shape[0]

    def degree(self) -> Floats:
        return reduce_rows(np.add, self.weights)

    def n_neighbors(self) -> Ints:
        return np.diff(self.weights.indptr)

    def components(self) -> Ints:
        """The connected component of each touched node, going by this block's edges alone."""
        return connected_components(self._square, directed=False)[1]

    def product(self, x: Floats) -> Floats:
        """The block's rows of W x, from the touched rows of x."""
        with worker_engine() as engine:
            out = engine.zeros(self.weights.shape[0], x.shape[1])
            engine.product(self.weights, engine.block(x), out)
        return np.ascontiguousarray(out[:, : x.shape[1]])

    def extremes(self, x: Floats) -> Floats:
        """The block's rows of `Operator.extremes`, from the touched rows of x."""
        with worker_engine() as engine:
            return engine.extremes(self.weights, x.astype(np.float32, order="C"))

    def laplacian_product(self, x: Floats) -> Floats:
        """The block's rows of L x, from the touched rows of x."""
        with worker_engine() as engine:
            out, L = engine.zeros(*x.shape), Laplacian(self._square, ground=np.zeros(len(x)))
            engine.relax(L, engine.block(x), None, out, gain=np.full(len(x), -1.0), keep=0)
        return np.ascontiguousarray(out[: self.weights.shape[0], : x.shape[1]])

    @property
    def _square(self) -> Csr:
        """The weights, with an empty row for each node of another block."""
        weights, n = self.weights, len(self.touched)
        indptr = np.pad(weights.indptr, (0, n - weights.shape[0]), "edge")
        return Csr((weights.data, weights.indices, indptr), shape=(n, n))


@contextmanager
def worker_engine() -> Iterator[Engine]:
    """The fastest engine, on as many threads as the worker has."""
    with using_threads(import_extra("distributed", "dask").get_worker().state.nthreads):
        yield fastest_engine()
