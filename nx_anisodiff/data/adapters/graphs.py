"""From any supported kind of graph to the one validated `Graph`."""

import os
import sys
from collections.abc import Collection, Hashable, Iterable
from typing import Any, Literal

from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import FlagOrNone, check
from nx_anisodiff.graph.graph import MAX_ENTRIES, Graph, weight_unit
from nx_anisodiff.graph.linalg.engine import engine_for
from nx_anisodiff.graph.linalg.matrices import Csr, entry_rows, plain_arrays, with_data

from .. import Layout
from .anndata_graph import AnnDataAdapter
from .base import Adapter
from .edges import arcs_of
from .frames import (
    as_edge_frame,
    as_pandas,
    is_edge_index,
    is_frame,
    is_list_of_pairs,
    node_numbers,
)
from .igraph_graph import IgraphAdapter
from .matrix import MatrixAdapter
from .networkx_graph import NetworkXAdapter

Symmetrize = Literal["sum", "max"]


def adapt(
    G: Any,
    more_nodes: Iterable[Hashable] = (),
    not_ends: Collection[Any] = ("weight",),
    labelled: Collection[Hashable] = (),
    layout: Layout | None = None,
) -> Adapter:
    """Wrap the user's graph. A library that is not yet imported cannot have made it.

    A table of edges cannot hold the nodes without an edge, and so takes `more_nodes`. They and the
    `labelled` nodes show which of its columns are the ends, and those in `not_ends` never are.
    """
    adapter: Adapter
    G = as_pandas(G)
    if is_edge_index(G):
        G = as_edge_frame(G)
        more_nodes = node_numbers(G, more_nodes)
    elif is_list_of_pairs(G):
        G = as_edge_frame(G)
    if isinstance(G, Adapter):
        adapter = G.like(layout) if layout and hasattr(G, "like") else G
    elif isinstance(G, getattr(sys.modules.get("networkx"), "Graph", ())):
        adapter = NetworkXAdapter(G)
    elif isinstance(G, getattr(sys.modules.get("igraph"), "Graph", ())):
        adapter = IgraphAdapter(G)
    elif isinstance(G, getattr(sys.modules.get("anndata"), "AnnData", ())):
        adapter = AnnDataAdapter(G)
    elif sparse.issparse(G):
        adapter = MatrixAdapter(G)
    elif is_frame(G):
        from .edge_table import from_frame  # loads pandas

        adapter = from_frame(G, more_nodes, not_ends, labelled, layout)
    else:
        advice = ""
        if isinstance(G, str | os.PathLike):
            advice = f" To read the file {os.fspath(G)!r}, use nx_anisodiff.io.read_graph."
        elif hasattr(G, "shape"):
            advice = " Use knn_graph for points, or scipy.sparse.csr_array for a dense adjacency."
            advice += " Give two edges as a list of pairs." if G.shape == (2, 2) else ""
        raise AnisodiffError(
            f"G is not a graph: got {type(G).__name__}, and expected a NetworkX graph, an igraph "
            "graph, a table of edges, a list of pairs, an integer edge_index array or a SciPy "
            f"sparse adjacency matrix.{advice}"
        )
    if not adapter.size:
        raise AnisodiffError("The graph is empty: it has no nodes to classify.")
    return adapter


def is_walkable(G: Any) -> bool:
    """Whether the part around a node can be read without the rest.

    Not so where whole numbers may be a vertex's name or its place, which takes them all to tell.
    """
    if isinstance(G, getattr(sys.modules.get("igraph"), "Graph", ())):
        return IgraphAdapter(G).row_ids() is None
    return isinstance(G, getattr(sys.modules.get("networkx"), "Graph", ()))


def to_graph(
    adapter: Adapter,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = False,
    extra_entries: int = 0,
) -> Graph:
    """The graph without self-loops or parallel edges. Features will add `extra_entries` to it."""
    check("symmetrize", symmetrize, Symmetrize)
    check("directed", directed, FlagOrNone)
    weights, has_direction = arcs_of(adapter, weight)
    if directed and not has_direction:
        raise AnisodiffError(
            "directed=True, but the graph is undirected. Pass a directed one, or leave it out."
        )
    if weights.nnz * (1 + has_direction) > MAX_ENTRIES:
        raise AnisodiffError(
            f"The graph has more than {MAX_ENTRIES // 2:,} edges, the limit on one machine. "
            "Use nx_anisodiff.distributed."
        )

    weights = _without_loops_or_zeros(weights)
    unit = weight_unit(weights.data.min(), weights.data.max()) if weights.nnz else 1.0
    weights = arcs = _summed(weights, unit)
    if has_direction:
        weights = arcs + arcs.T if symmetrize == "sum" else arcs.maximum(arcs.T)
    weights, engine = plain_arrays(weights), engine_for(weights.nnz + extra_entries)
    follow = has_direction and directed is not False
    return Graph(adapter.nodes, weights, engine, unit, arcs if follow else None)


def _without_loops_or_zeros(matrix: Csr) -> Csr:
    matrix = plain_arrays(matrix)
    if matrix.data.all() and not matrix.diagonal().any():
        return matrix

    matrix = with_data(matrix, matrix.data * (entry_rows(matrix) != matrix.indices)).copy()
    matrix.eliminate_zeros()
    return matrix


def _summed(matrix: Csr, unit: float) -> Csr:
    """The matrix in this `unit`, with its parallel entries added up."""
    if unit != 1 or not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.data /= unit
        matrix.sum_duplicates()
    return matrix
