"""What lies behind the rows that only join others, as an order joins a customer to a product."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from nx_anisodiff.data import Data
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, entry_rows, unit_length, with_data

from ..budget import WORK, Budget
from .base import Evidence, View
from .regressions import interpolated, on_sparse_rows, rarity

# A node with more neighbours than this is a thing of its own, and no row of a joining table.
_WIDEST = 8


def affordable(data: Data, task: Task, budget: Budget) -> float | None:
    """Only edges of several types can come from several tables."""
    if len(data.schema.types) < 2 or not len(middle := _middle(data)):
        return None
    paths, words = (data.graph.P.n_neighbors[middle] ** 2.0).sum(), 1.0
    if data.features and sparse.issparse(matrix := data.features.matrix):
        words = matrix.nnz / matrix.shape[0]
    elif data.features and data.features.encoder.embedder.counts:
        words = matrix.shape[1]
    return 0 if paths * words < 5 * WORK and len(data) * len(task.names) < WORK else None


def through_joins(view: View) -> Iterator[Evidence]:
    """Linear models of the nodes two steps away, and of their words."""
    data = view.data
    ends, words = data.graph.remember(_joined, lambda: _joined(data))
    guess = interpolated(view, ends)
    yield Evidence("which nodes it is joined to, by way of another", "edges", guess, votes=True)
    if words is not None:
        name = "regression on the words of the nodes that it is joined to"
        yield Evidence(name, "edges and features", on_sparse_rows(view, "joins", words), True)


def _joined(data: Data) -> tuple[Csr, Csr | None]:
    """Rows of length 1: the nodes that are two steps away, and their words beside its own."""
    joining = data.graph.weights[_middle(data)].astype(bool).astype(np.float32)
    paths = joining.T.tocsr() @ joining
    paths.data *= entry_rows(paths) != paths.indices
    paths.eliminate_zeros()
    ends = _weighed(with_data(paths, np.sqrt(paths.data)), rarity(paths))
    if not (data.features and (counts := data.features.encoder.embedder.counts)):
        return ends, None
    own = data.features.table.placed(counts.weighted(data.features.matrix))
    far = ends @ own
    far = _weighed(far, data.fitted("rarity beyond joins", lambda: rarity(far)))
    return ends, sparse.hstack([own, far], format="csr")


def _middle(data: Data) -> Ints:
    n = data.graph.P.n_neighbors
    return np.flatnonzero((n > 1) & (n <= _WIDEST))


def _weighed(rows: Csr, weights: Floats) -> Csr:
    return unit_length(with_data(rows, rows.data * weights[rows.indices]))
