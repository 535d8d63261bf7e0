"""Graph files of every format: the suffix picks the reader or the writer."""

import math
from collections.abc import Callable
from pathlib import Path

import networkx as nx

from ..errors import AnisodiffError
from .arrays import ARRAY_KINDS
from .edge_lists import edges_of
from .edges import Edges
from .files import FilePath, as_path, format_suffix, write_bytes
from .gml import format_gml, read_gml
from .matrices import as_matrix, read_matrix
from .neighbour_lists import read_neighbours
from .node_link import read_node_link
from .pajek import read_pajek
from .sources import Source
from .table_files import read_table
from .table_writing import SEPARATORS, format_edge_list
from .tables import Column
from .xml_graphs import format_gexf, format_graphml, read_gexf, read_graphml

# The formats whose nodes have attributes. The others hold only edges.
DOCUMENTS = {
    "graphml": ("GraphML", read_graphml),
    "gexf": ("GEXF", read_gexf),
    "gml": ("GML", read_gml),
    "pajek": ("Pajek", read_pajek),
    "json": ("node-link JSON", read_node_link),
}
FORMATTERS: dict[str, Callable[[nx.Graph, Path], bytes]] = {
    **dict.fromkeys(SEPARATORS, format_edge_list),
    ".graphml": format_graphml,
    ".gexf": format_gexf,
    ".gml": format_gml,
}


def read_edges(
    file: Source, weight: str | None, source: Column | None = None, target: Column | None = None
) -> Edges:
    """Read a format that is not among `DOCUMENTS`."""
    if file.kind in ARRAY_KINDS:
        edges = read_matrix(file, weight)
    elif file.kind in ("adjlist", "sif"):
        edges = read_neighbours(file)
    else:
        table = read_table(file)
        matrix = as_matrix(table, weight) if source is None and target is None else None
        edges = matrix or edges_of(table, weight, source, target)
    _check_weight_name(file.path, weight, {*edges.frame.iloc[:, 2:].dropna(axis=1, how="all")})
    return edges


def read_document(file: Source, weight: str | None) -> nx.Graph:
    """Read one of `DOCUMENTS`. `name_nodes` has yet to give the nodes their names."""
    G = DOCUMENTS[file.kind][1](file)
    if not G:
        raise AnisodiffError(f"{file.path} has no nodes.")
    G = _simplest_kind(G)
    _drop_blank_values(G)
    if weight is not None:
        _read_weights(file.path, G, weight)
    _check_weight_name(file.path, weight, {name for *_, d in G.edges(data=True) for name in d})
    return G


def name_nodes(file: Source, G: nx.Graph, key: str | None) -> tuple[nx.Graph, str]:
    """The graph with its nodes named by `key` or as its format has it, and that attribute."""
    if key is None and file.kind in ("gml", "pajek"):
        key = "id" if _naming_problem(G, "label") else "label"
    if key is None:
        return G, "id"
    if problem := _naming_problem(G, key):
        raise AnisodiffError(f"The nodes of {file.path} cannot be named by {key!r}: {problem}.")
    named = nx.relabel_nodes(G, {node: str(value) for node, value in G.nodes(data=key)})
    for _, data in named.nodes(data=True):
        del data[key]
    return named, key


def write_graph(G: nx.Graph, path: FilePath) -> None:
    """Write a graph with its attributes, replacing the file only once the new one is complete.

    Parameters
    ----------
    G : networkx.Graph
        It is not changed. Values that the format cannot hold, such as lists, are written as text.
    path : str or path
        The suffix gives the format: ``.graphml``, ``.gexf`` or ``.gml``; or ``.csv``, ``.tsv`` or
        ``.txt`` for an edge list, which holds no node attributes. A further ``.gz`` packs it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "path.graphml")
    ...     write_graph(nx.path_graph(3), path)
    ...     list(nx.read_graphml(path).edges)
    [('0', '1'), ('1', '2')]
    """
    path = as_path(path)
    if not isinstance(G, nx.Graph):
        raise AnisodiffError(
            f"write_graph needs a NetworkX graph, got a {type(G).__name__}. "
            "Convert an igraph graph with its to_networkx()."
        )
    if format_suffix(path) not in FORMATTERS:
        raise AnisodiffError(f"Cannot write {path}: its suffix must be one of {[*FORMATTERS]}.")
    write_bytes(path, FORMATTERS[format_suffix(path)](G, path))


def _simplest_kind(G: nx.Graph) -> nx.Graph:
    if not G.is_multigraph() or len(set(G.edges())) < G.number_of_edges():
        return G
    return nx.DiGraph(G) if G.is_directed() else nx.Graph(G)


def _drop_blank_values(G: nx.Graph) -> None:
    for items in G.nodes(data=True), G.edges(data=True):
        for *_, data in items:
            for name, value in list(data.items()):
                if value is None or (isinstance(value, str) and not value.strip()):
                    del data[name]


def _check_weight_name(path: Path, weight: str | None, known: set[str]) -> None:
    if weight not in ("weight", None, *known):
        found = sorted(map(str, known))[:20]
        raise AnisodiffError(f"No edge in {path} has a weight called {weight!r}; found {found}.")


def _read_weights(path: Path, G: nx.Graph, weight: str) -> None:
    for u, v, data in G.edges(data=True):
        spellings = [name for name in data if str(name).casefold() == weight.casefold()]
        if not spellings:
            continue
        value = data.pop(weight if weight in data else spellings[0])
        if isinstance(value, float) and math.isnan(value):  # igraph's mark for no weight.
            continue
        try:
            data[weight] = float(value)  # Some programs declare every attribute as text.
        except (TypeError, ValueError, OverflowError):
            data[weight] = math.nan
        if not 0 <= data[weight] < math.inf:
            raise AnisodiffError(
                f"{path}: the weight {value!r} of the edge from {u!r} to {v!r} is not a finite "
                "number of at least 0. Mend it, or ignore weights: weight=None (--unweighted)."
            )


def _naming_problem(G: nx.Graph, key: str) -> str | None:
    owners: dict[str, str] = {}
    for node, data in G.nodes(data=True):
        if key not in data:
            return f"node {node!r} has none; it has {list(data)}"
        if (owner := owners.setdefault(str(data[key]), node)) != node:
            return f"nodes {owner!r} and {node!r} both have {data[key]!r}"
    return None
