"""Graph files of every format: the suffix picks the reader or the writer."""

import math
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import networkx as nx

from ..adapters.base import is_missing, spelling
from ..errors import AnisodiffError
from ..files import FilePath, as_path, check_suffix, parsing, write_files
from .arrays import ARRAY_KINDS
from .edge_lists import Asked, edges_of
from .edges import Edges
from .gml import format_gml, read_gml
from .matrices import as_matrix, read_matrix
from .neighbour_lists import read_neighbours
from .node_link import read_apoc, read_node_link
from .pajek import read_pajek
from .sources import Source
from .table_files import read_table
from .table_writing import SEPARATORS, format_edge_list
from .xml_graphs import format_gexf, format_graphml, read_xml

# The formats whose nodes have attributes. The others hold only edges.
DOCUMENTS = {
    "graphml": ("GraphML", read_xml),
    "gexf": ("GEXF", read_xml),
    "gml": ("GML", read_gml),
    "pajek": ("Pajek", read_pajek),
    "json": ("node-link JSON", read_node_link),
    "apoc": ("APOC CSV", read_apoc),
}
FORMATTERS: dict[str, Callable[[nx.Graph, Path], bytes]] = {
    **dict.fromkeys(SEPARATORS, format_edge_list),
    ".graphml": format_graphml,
    ".gexf": format_gexf,
    ".gml": format_gml,
}


def read_edges(file: Source, asked: Asked) -> Edges:
    """Read a format that is not among `DOCUMENTS`."""
    if file.kind in ARRAY_KINDS:
        edges = read_matrix(file, asked.weight)
    elif file.kind in ("adjlist", "sif"):
        edges = read_neighbours(file)
    else:
        table = read_table(file)
        edges = (not any(asked.ends) and as_matrix(table, asked.weight)) or edges_of(table, asked)
    _check_weight_name(file.path, asked.weight, {*edges.frame.columns[2:]})
    return edges


def read_document(file: Source, weight: str | None) -> nx.Graph:
    """Read one of `DOCUMENTS`. `name_nodes` has yet to give the nodes their names."""
    name, read = DOCUMENTS[file.kind]
    with parsing(file.path, name):
        G = read(file)
    if not G:
        raise AnisodiffError(f"{file.path} has no nodes.")
    if G.is_multigraph() and len(set(G.edges())) == G.number_of_edges():
        G = nx.DiGraph(G) if G.is_directed() else nx.Graph(G)
    for *_, data in *G.nodes(data=True), *G.edges(data=True):
        for name, value in list(data.items()):  # igraph marks a gap with NaN.
            if is_missing(value.strip() if isinstance(value, str) else value):
                del data[name]
    for u, v, data in G.edges(data=True):
        if (name := spelling(weight, data)) in data:
            data[weight] = _weight(file.path, data.pop(name), u, v)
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

    Raises
    ------
    AnisodiffError
        If the format cannot hold the nodes' names, or the file cannot be written or is read-only.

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
        advice = "Convert an igraph graph with its to_networkx()."
        raise AnisodiffError(f"G must be a NetworkX graph, got a {type(G).__name__}. {advice}")
    write_files({path: FORMATTERS[check_suffix(path, FORMATTERS)](G, path)})


def _check_weight_name(path: Path, weight: str | None, known: set[str]) -> None:
    if weight not in ("weight", None, *known):
        found = sorted(map(str, known))[:20]
        raise AnisodiffError(f"No edge in {path} has a weight called {weight!r}; found {found}.")


def _weight(path: Path, value: Any, u: str, v: str) -> float:
    with suppress(TypeError, ValueError, OverflowError):
        if 0 <= float(value) < math.inf:  # Some programs declare every attribute as text.
            return float(value)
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
