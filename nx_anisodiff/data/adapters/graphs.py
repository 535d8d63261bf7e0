"""From any supported kind of graph to the one validated `Graph`."""

import os
from collections.abc import Collection, Hashable, Iterable
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import FlagOrNone, check, is_whole
from nx_anisodiff.graph.graph import MAX_ENTRIES, Graph, weight_unit
from nx_anisodiff.graph.linalg.engine import engine_for
from nx_anisodiff.graph.linalg.matrices import Csr, entry_rows, plain_arrays, with_data

from .. import Layout
from .base import Adapter
from .edges import arcs_of
from .frames import as_pandas, is_frame, is_from
from .igraph_graph import IgraphAdapter
from .matrix import AnnDataAdapter, MatrixAdapter
from .networkx_graph import NetworkXAdapter

if TYPE_CHECKING:
    import pandas as pd

Symmetrize = Literal["sum", "max"]
# An array whose largest number leaves more nodes than this without an edge holds ids, not places.
_MAX_UNUSED_NUMBERS = 1_000_000


def adapt(
    G: Any,
    more_nodes: Iterable[Hashable] = (),
    not_ends: Collection[Hashable] = ("weight",),
    labelled: Collection[Hashable] = (),
    layout: Layout | None = None,
) -> Adapter:
    """Wrap the user's graph.

    A table of edges cannot hold the nodes without an edge, and so takes `more_nodes`. They and the
    `labelled` nodes show which of its columns are the ends, and those in `not_ends` never are.
    """
    adapter: Adapter
    G = as_pandas(G)
    if is_edge_index(G):
        pairs = np.asarray(G)
        more_nodes = _node_numbers(pairs, more_nodes)
        G = _edge_frame(pairs if pairs.shape[1] == 2 else pairs.T)
    elif _is_list_of_pairs(G):
        G = _edge_frame(G)
    if isinstance(G, Adapter):
        adapter = G.like(layout) if layout and hasattr(G, "like") else G
    elif is_from(G, "networkx", "Graph"):
        adapter = NetworkXAdapter(G)
    elif is_from(G, "igraph", "Graph"):
        adapter = IgraphAdapter(G)
    elif is_from(G, "anndata", "AnnData"):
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


def is_edge_index(G: object) -> bool:
    """Whether `G` holds whole numbers in two rows or two columns. A square may be an adjacency."""
    if is_frame(G) or not hasattr(G, "__array__"):
        return False
    shape = tuple(getattr(G, "shape", ()))
    return len(shape) == 2 and shape.count(2) == 1 and np.asarray(G).dtype.kind in "iu"


def _is_list_of_pairs(G: object) -> bool:
    """Whether `G` lists pairs of nodes. Pairs with fractions are more likely to be points."""
    return (
        isinstance(G, list | tuple)
        and all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in G)
        and not any(isinstance(end, float | np.floating) and end % 1 > 0 for p in G for end in p)
    )


def _edge_frame(pairs: Iterable[object]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame(pairs, columns=["source", "target"])


def _node_numbers(pairs: np.ndarray, more_nodes: Iterable[Any]) -> range:
    """The nodes of an ``edge_index``: all from 0 to the largest, as the rows of an array are."""
    more = [*filter(is_whole, more_nodes)]
    least, largest = pairs.min(initial=0), max([int(pairs.max(initial=0)), *more])
    if least < 0 or largest > pairs.size + len(more) + _MAX_UNUSED_NUMBERS:
        raise AnisodiffError(
            f"An edge_index array numbers the nodes from 0, but this one has {least or largest}. "
            "If these are ids, pass a list of pairs, or a DataFrame with 'source' and 'target'."
        )
    return range(largest + 1 if pairs.size or more else 0)


def is_walkable(G: object) -> bool:
    """Whether the part around a node can be read without the rest.

    Not so where whole numbers may be a vertex's name or its place, which takes them all to tell.
    """
    if is_from(G, "igraph", "Graph"):
        return IgraphAdapter(G).row_ids() is None
    return is_from(G, "networkx", "Graph")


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

    weights = plain_arrays(weights)
    lightest = weights.data.min(initial=np.inf)
    if not lightest or weights.diagonal().any():
        weights = _without_loops_or_zeros(weights)
        lightest = weights.data.min(initial=np.inf)
    unit = weight_unit(lightest, weights.data.max()) if weights.nnz else 1.0
    weights = arcs = _summed(weights, unit)
    if has_direction:
        weights = arcs + arcs.T if symmetrize == "sum" else arcs.maximum(arcs.T)
    weights, engine = plain_arrays(weights), engine_for(weights.nnz + extra_entries)
    follow = has_direction and directed is not False
    return Graph(adapter.nodes, weights, engine, unit, arcs if follow else None)


def _without_loops_or_zeros(matrix: Csr) -> Csr:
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
