"""From any supported kind of graph to the one validated `Graph`."""

import os
import sys
from collections.abc import Hashable
from typing import Any, Literal

from scipy import sparse

from ..errors import AnisodiffError
from ..graph import MAX_ENTRIES, Graph, weight_unit
from ..linalg.matrices import Csr, entry_rows, plain_arrays, with_data
from ..options import check
from .base import Adapter
from .igraph_graph import IgraphAdapter
from .matrix import MatrixAdapter
from .networkx_graph import NetworkXAdapter

Symmetrize = Literal["sum", "max"]


def adapt(G: Any) -> Adapter:
    """Wrap the user's graph. A library that is not yet imported cannot have made it."""
    adapter: Adapter
    if isinstance(G, getattr(sys.modules.get("networkx"), "Graph", ())):
        adapter = NetworkXAdapter(G)
    elif isinstance(G, getattr(sys.modules.get("igraph"), "Graph", ())):
        adapter = IgraphAdapter(G)
    elif sparse.issparse(G):
        adapter = MatrixAdapter(G)
    else:
        advice = ""
        if isinstance(G, str | os.PathLike):
            advice = f" To read the file {os.fspath(G)!r}, use nx_anisodiff.io.read_graph."
        elif hasattr(G, "shape"):
            advice = " Use knn_graph for points, or scipy.sparse.csr_array for a dense adjacency."
        raise AnisodiffError(
            f"G is not a graph: got {type(G).__name__}, and expected a NetworkX graph, an igraph "
            f"graph or a SciPy sparse adjacency matrix.{advice}"
        )
    if not len(adapter.nodes):
        raise AnisodiffError("The graph is empty: it has no nodes to classify.")
    return adapter


def read_graph(G: Any, weight: Hashable | None = "weight", symmetrize: Symmetrize = "sum") -> Graph:
    """Read a graph, or its `Adapter`, as undirected, without self-loops or parallel edges."""
    adapter = G if isinstance(G, Adapter) else adapt(G)
    check("symmetrize", symmetrize, Symmetrize)
    if not isinstance(weight, Hashable) or isinstance(weight, bool):
        raise AnisodiffError(f"weight must name an edge attribute, or be None; got {weight!r}.")

    weights, directed = adapter.arcs(weight)
    if weights.nnz * (1 + directed) > MAX_ENTRIES:
        raise AnisodiffError(
            f"The graph has more than {MAX_ENTRIES // 2:,} edges, the limit on one machine. "
            "Use nx_anisodiff.distributed."
        )
    weights = _without_loops_or_zeros(plain_arrays(weights))
    unit = weight_unit(weights.data.min(), weights.data.max()) if weights.nnz else 1.0
    if unit != 1 or not weights.has_canonical_format:
        weights = weights.copy()
        weights.data /= unit
        weights.sum_duplicates()
    if directed:
        weights = weights + weights.T if symmetrize == "sum" else weights.maximum(weights.T)
    return Graph(adapter.nodes, plain_arrays(weights), unit)


def _without_loops_or_zeros(matrix: Csr) -> Csr:
    if matrix.data.all() and not matrix.diagonal().any():
        return matrix

    matrix = with_data(matrix, matrix.data * (entry_rows(matrix) != matrix.indices)).copy()
    matrix.eliminate_zeros()
    return matrix
