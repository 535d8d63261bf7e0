"""Graph files of every format: the suffix picks the reader or the writer."""

import math
from collections.abc import Callable
from pathlib import Path

import networkx as nx

from ..errors import AnisodiffError
from .edge_lists import format_edge_list, read_edge_list
from .files import FilePath, as_path, format_suffix, write_bytes
from .gml import format_gml, read_gml
from .pajek import read_pajek
from .tables import SEPARATORS
from .xml_graphs import format_gexf, format_graphml, read_gexf, read_graphml

_READERS = {
    ".graphml": read_graphml,
    ".gexf": read_gexf,
    ".gml": read_gml,
    ".net": read_pajek,
    ".paj": read_pajek,
}
FORMATTERS: dict[str, Callable[[nx.Graph, Path], bytes]] = {
    **dict.fromkeys(SEPARATORS, format_edge_list),
    ".graphml": format_graphml,
    ".gexf": format_gexf,
    ".gml": format_gml,
}


def read_graph(
    path: FilePath, *, weight: str | None = "weight", node_key: str | None = None
) -> nx.Graph:
    """Read a graph from an edge list, or from a GraphML, GEXF, GML or Pajek file.

    Parameters
    ----------
    path : str or path
        The suffix gives the format: ``.graphml``, ``.gexf``, ``.gml``, ``.net`` or ``.paj``.
        Any other file is an edge list. A further ``.gz`` is unpacked.
    weight : str or None, default="weight"
        The column or edge attribute, in any letter case, to check and store as the weight.
        Give `propagate` the same name. None checks nothing.
    node_key : str, optional
        A node attribute to name the nodes by. The default is their id; in GML and Pajek it is
        their label, if each has its own.

    Returns
    -------
    networkx.Graph
        Nodes are text. The graph is directed if the file says so or is an edge list, and a
        multigraph if an edge is repeated.

    Raises
    ------
    AnisodiffError
        If the file is missing, malformed or ambiguous. The message names the file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "edges.csv")
    ...     _ = path.write_text("Source;Target;Weight\\n007;7;0,5\\n")
    ...     list(read_graph(path).edges(data=True))
    [('007', '7', {'weight': 0.5})]
    """
    path = as_path(path)
    for name, value in ("weight", weight), ("node_key", node_key):
        if not isinstance(value, str | None):
            raise AnisodiffError(f"{name} must be an attribute name or None, got {value!r}.")
    suffix = format_suffix(path)
    if suffix in _READERS:
        G = _READERS[suffix](path)
        if not G:
            raise AnisodiffError(f"{path} has no nodes.")
        G = _simplest_kind(G)
        _drop_blank_values(G)
        if weight is not None:
            _read_weights(path, G, weight)
    else:
        G = read_edge_list(path, weight, target_first=suffix == ".cites")

    if weight not in ("weight", None) and not any(weight in d for _, _, d in G.edges(data=True)):
        known = sorted({name for _, _, data in G.edges(data=True) for name in data})
        raise AnisodiffError(f"No edge in {path} has a weight called {weight!r}; found {known}.")
    if node_key is None and _READERS.get(suffix) in (read_gml, read_pajek):
        node_key = "id" if _naming_problem(G, "label") else "label"
    return G if node_key is None else _named_by(path, G, node_key)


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
    ...     list(read_graph(path).edges)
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


def _read_weights(path: Path, G: nx.Graph, weight: str) -> None:
    for u, v, data in G.edges(data=True):
        spellings = [name for name in data if str(name).casefold() == weight.casefold()]
        if not spellings:
            continue
        value = data.pop(weight if weight in data else spellings[0])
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


def _named_by(path: Path, G: nx.Graph, key: str) -> nx.Graph:
    if problem := _naming_problem(G, key):
        raise AnisodiffError(f"The nodes of {path} cannot be named by {key!r}: {problem}.")
    return nx.relabel_nodes(G, {node: str(data.pop(key)) for node, data in G.nodes(data=True)})
