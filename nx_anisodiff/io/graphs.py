"""Graph files of every format: the kind of file picks the reader."""

from collections.abc import Iterable
from contextlib import suppress
from operator import itemgetter

import networkx as nx
import numpy as np
import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.files import parsing
from nx_anisodiff.data.adapters.edge_table import EdgeTable
from nx_anisodiff.data.adapters.networkx_graph import Record, Records, empty_graph
from nx_anisodiff.data.cells import as_text, numbers_in
from nx_anisodiff.data.names import spelling

from .documents import read_apoc, read_node_link
from .edge_lists import Asked, edges_of, read_neighbours
from .graph_formats import read_gml, read_pajek, read_xml
from .matrices import as_matrix, read_matrix
from .node_tables import warn_of_twins
from .sources import ARRAY_KINDS, Source
from .table_files import read_table

# The formats whose nodes have attributes. The others hold only edges.
DOCUMENTS = {
    "graphml": ("GraphML", read_xml),
    "gexf": ("GEXF", read_xml),
    "gml": ("GML", read_gml),
    "pajek": ("Pajek", read_pajek),
    "json": ("node-link JSON", read_node_link),
    "apoc": ("APOC CSV", read_apoc),
}


def read_any_graph(file: Source, asked: Asked) -> tuple[EdgeTable, str]:
    """The graph, and how it was read."""
    if file.kind in DOCUMENTS:
        G, account = _read_document(file, asked)
    elif asked.node_key:
        raise AnisodiffError(
            f"The nodes of {file.path} have no attributes for node_key= (--node-key)."
        )
    elif file.kind in ARRAY_KINDS:
        G, account = read_matrix(file, asked.weight)
    elif file.kind in ("adjlist", "sif"):
        G, account = read_neighbours(file)
    else:
        table = read_table(file)
        matrix = None if any(asked.ends) else as_matrix(table, asked.weight)
        G, account = matrix or edges_of(table, asked)
    if asked.weight not in ("weight", None, *G.edges.columns):
        raise AnisodiffError(
            f"No edge in {file.path} has a weight called {asked.weight!r}; found "
            f"{sorted(map(str, G.edges.columns))[:20]}."
        )
    warn_of_twins(file.path, "nodes", G.nodes)  # type: ignore[arg-type]
    return G, account


def to_networkx(graph: EdgeTable) -> nx.Graph:
    (u, v, directed, columns), nodes = graph.edges, np.array(graph.nodes, object)
    if directed and not isinstance(columns, Records):
        # NetworkX lists arcs by their tails anyway, and adds them faster in that order.
        order = u.argsort(kind="stable")
        u, v, columns = u[order], v[order], columns.take(order).reset_index(drop=True)
    pairs = np.stack([u, v]) if directed else np.sort([u, v], axis=0)
    G = empty_graph(directed, not pd.Index(pairs[0] * np.int64(len(nodes)) + pairs[1]).is_unique)
    G.graph.update(graph.notes)
    G.add_nodes_from(zip(nodes, _records(graph.attributes, len(nodes)), strict=True))
    G.add_edges_from(zip(*nodes[[u, v]].tolist(), _records(columns, len(u)), strict=True))
    return G


def _records(columns: Records | pd.DataFrame, n_rows: int) -> Iterable[Record]:
    if isinstance(columns, Records):
        return columns.walk()
    records: list[Record] = [{} for _ in range(n_rows)]
    for name in columns:
        cells = columns[name].dropna()
        for row, value in zip(cells.index, cells.tolist(), strict=True):
            records[row][name] = value
    return records


def _read_document(file: Source, asked: Asked) -> tuple[EdgeTable, str]:
    weight = asked.weight
    title, read = DOCUMENTS[file.kind]
    with parsing(file.path, title):
        document = read(file)
        nodes = {node for node, _ in document.nodes} - {None}
        if len(nodes) < len(document.nodes) or any({*link[:2]} - nodes for link in document.links):
            raise ValueError("it needs distinct ids, and a node for both ends of every edge.")
    if not nodes:
        raise AnisodiffError(f"{file.path} has no nodes.")
    weighted = [(u, v, data) for u, v, data, _ in document.links if spelling(weight, data)]
    # Some programs declare every attribute as text.
    cells = as_text([data.pop(spelling(weight, data)) for *_, data in weighted])
    for (u, v, data), cell, number in zip(
        weighted, cells.to_pylist(), numbers_in(cells).values.tolist(), strict=True
    ):
        if cell and not 0 <= number < np.inf:
            raise AnisodiffError(
                f"{file.path}: the weight {cell!r} of the edge from {u!r} to {v!r} is not a finite "
                "number of at least 0. Mend it, or ignore weights: weight=None (--unweighted)."
            )
        data[str(weight)] = number

    # A file may give a node both a number and a name, and the other files may use either.
    own = "label" if file.kind in ("gml", "pajek") else None
    ids, usable = next(iter(asked.known()), ()), []
    for key in [asked.node_key] if asked.node_key else [own, "id", "label", "name"]:
        with suppress(AnisodiffError):
            usable.append(({*document.names(key)}.isdisjoint(ids), key))
    key = min(usable, key=itemgetter(0), default=(0, asked.node_key or own))[1]
    G = document.table(key)
    return G, f"{title}, {'un' * (not G.edges.directed)}directed; nodes: {key or 'id'}"
