"""SciPy sparse adjacency matrices. A symmetric one is an undirected graph."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.graph import MAX_ENTRIES
from nx_anisodiff.graph.linalg.engine import engine_for
from nx_anisodiff.graph.linalg.matrices import Csr, from_entries, plain_arrays, with_data

from .base import ROW_IDS, NumberedAdapter
from .edges import checked_weights


class MatrixAdapter(NumberedAdapter):
    def __init__(self, matrix: Any) -> None:
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise AnisodiffError(
                f"An adjacency matrix must be square, got shape {matrix.shape}. "
                "If its rows are points, build a graph from them with knn_graph."
            )
        if matrix.dtype.kind not in "biuf":
            raise AnisodiffError(f"An adjacency matrix must hold real numbers, not {matrix.dtype}.")
        self.matrix, self.nodes = matrix, range(matrix.shape[0])

    def arcs(self, weight: Hashable | None) -> tuple[Csr, bool]:
        if self.matrix.format == "csr":
            arcs = Csr(self.matrix)
        else:  # converting would add up parallel entries before they are checked
            entries = self.matrix.tocoo()
            arcs = from_entries(entries.row, entries.col, entries.data, len(self.nodes))
        try:
            arcs.check_format(full_check=True)
        except ValueError as error:
            raise AnisodiffError(f"The adjacency matrix is malformed: {error}.") from error

        def edge_at(k: int) -> tuple[int, int]:
            return int(arcs.indptr.searchsorted(k, "right") - 1), int(arcs.indices[k])

        values = arcs.data != 0 if weight is None else arcs.data
        arcs = with_data(arcs, checked_weights(values, edge_at))
        if arcs.nnz > MAX_ENTRIES:  # the caller refuses it
            return arcs, False
        arcs = plain_arrays(arcs)
        # A report and a model are worked out later, when the user may have changed the matrix.
        for name in "data", "indices", "indptr":
            own = getattr(arcs, name)
            if np.may_share_memory(own, getattr(self.matrix, name, ())):
                setattr(arcs, name, own.copy())
        return arcs, not _is_symmetric(arcs)

    def column_named(self, given: Any) -> Any:
        """A Series that is indexed by names, which a matrix lacks, can only be in its order."""
        named = getattr(given, "ndim", 0) == 1 and hasattr(given, "iloc")
        named = named and given.index.inferred_type == "string" and len(given) == self.size
        return given.tolist() if named else given

    def row_ids(self) -> list[Any] | None:
        return getattr(self.matrix, ROW_IDS, None)


def _is_symmetric(matrix: Csr) -> bool:
    """xᵀ A y = yᵀ A x for random x and y (Freivalds 1977), in integers so that none is rounded.

    That is several times as quick as transposing, which is left for the matrices that fail.
    """
    x, y = np.random.default_rng(0).integers(2**64, size=(2, matrix.shape[0]), dtype=np.uint64)
    quickly = engine_for(matrix.nnz).looks_symmetric(matrix, x, y)
    return quickly or (matrix != matrix.T).nnz == 0
