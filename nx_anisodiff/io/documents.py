"""Files that list nodes and links with their attributes: what all formats share, JSON and APOC.

A reader gives a `Document`, and a writer takes a `portable_copy`.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.files import encode
from nx_anisodiff.data.adapters.edge_table import EdgeTable
from nx_anisodiff.data.adapters.frames import is_missing
from nx_anisodiff.data.adapters.networkx_graph import Record, Records, empty_graph

from .sources import Source
from .table_files import read_table

_NUMPY = np.generic | np.ndarray
# Among a graph's own attributes, NetworkX keeps parts of a format under these names.
_DEFAULTS = "node_default", "edge_default"
_STRUCTURE = "directed", "multigraph", "node", "edge", "id"


def portable_copy(
    G: nx.Graph,
    node_reserved: Collection[str] = (),
    edge_reserved: Collection[str] = (),
    *,
    spell: Callable[[str], str] = str,
    nested: str | None = None,
) -> nx.Graph:
    """Copy `G` with text for nodes, and one plain type for each attribute.

    Attribute names pass through `spell`, and gain a ``_`` if they are reserved or taken.
    Dictionaries under the name `nested` are kept as they are.
    """
    copy = empty_graph(G.is_directed(), G.is_multigraph())
    node_data = _portable([data for _, data in G.nodes(data=True)], node_reserved, spell, nested)
    copy.add_nodes_from(zip(node_texts(G), node_data, strict=True))
    edge_data = _portable([data for *_, data in G.edges(data=True)], edge_reserved, spell, nested)
    copy.add_edges_from((str(u), str(v), d) for (u, v), d in zip(G.edges(), edge_data, strict=True))
    notes = {name: value for name, value in G.graph.items() if name not in _DEFAULTS}
    [copy.graph] = _portable([notes], _STRUCTURE, spell, None)
    return copy


def node_texts(nodes: Iterable[Hashable]) -> list[str]:
    """Each node as text, which must be fit to encode and tell it from the others."""
    by_text: dict[str, Hashable] = {}
    for node in nodes:
        if (twin := by_text.setdefault(str(node), node)) is not node:
            raise AnisodiffError(f"A file cannot tell {twin!r} and {node!r} apart. Rename one.")
    encode("".join(by_text))
    return list(by_text)


def _portable(
    records: list[Record],
    reserved: Collection[str],
    spell: Callable[[str], str],
    nested: str | None,
) -> list[Record]:
    columns: dict[Hashable, dict[int, object]] = defaultdict(dict)
    for i, record in enumerate(records):
        for name, value in record.items():
            if value is not None:
                columns[name][i] = value.tolist() if isinstance(value, _NUMPY) else value

    copies: list[Record] = [{} for _ in records]
    taken = set(reserved)
    for name, values in columns.items():
        kinds = set(map(type, values.values()))
        is_nested = name == nested and kinds == {dict}
        kind: type = float if kinds <= {int, float} else str
        kind = kinds.pop() if is_nested or kinds in ({bool}, {int}) else kind
        key = spell(str(name))
        while key in taken or (key == nested and not is_nested) or (key != name and key in columns):
            key += "_"
        taken.add(key)
        for i, value in values.items():
            copies[i][key] = kind(value)
        encode(key + "".join(map(str, values.values()) if kind is str else ()))
    return copies


class Document(NamedTuple):
    nodes: Sequence[tuple[Hashable, Record]]
    #: The two ends, the attributes, and whether it is an arc.
    links: Sequence[tuple[Hashable, Hashable, Record, bool]]
    notes: Record

    def names(self, key: str | None) -> list[str]:
        """Each node's id as text, or its attribute `key`."""
        if key is None:
            return node_texts(node for node, _ in self.nodes)
        owners: dict[str, Hashable] = {}
        for node, data in self.nodes:
            if is_missing(data.get(key)) or owners.setdefault(str(data[key]), node) != node:
                raise AnisodiffError(
                    f"The nodes cannot be named by {key!r}, since node {node!r} has none, or none "
                    f"of its own. It has {data}."
                )
        return [*owners]

    def table(self, key: str | None) -> EdgeTable:
        """Among arcs, a link that is none becomes an arc each way."""
        name = dict(zip((node for node, _ in self.nodes), self.names(key), strict=True))
        directed = any(link[3] for link in self.links)
        back = [(v, u, data, arc) for u, v, data, arc in self.links if directed > arc and u != v]
        links = [*self.links, *back]
        ends = pd.DataFrame([(name[u], name[v]) for u, v, *_ in links], columns=[0, 1])
        graph = EdgeTable(ends, name.values(), directed=directed)
        graph.edges = graph.edges._replace(columns=_filled(link[2] for link in links))
        graph.attributes = _filled(data | {key: None} for _, data in self.nodes)
        graph.notes = self.notes
        return graph


def _filled(records: Iterable[Record]) -> Records:
    """igraph marks a gap with NaN."""
    filled = [
        {n: x for n, x in data.items() if not is_missing(x.strip() if isinstance(x, str) else x)}
        for data in records
    ]
    return Records(filled.__iter__)


def read_node_link(source: Source) -> Document:
    """Read JSON that lists nodes and links, as NetworkX, D3 and Cytoscape write it."""
    data = json.loads(source.text())
    if listed := data.get("elements"):  # Cytoscape's, in two lists or in one.
        items = [
            x["data"] for x in (chain(*listed.values()) if isinstance(listed, dict) else listed)
        ]
        data["nodes"], data["edges"] = (
            [x for x in items if ("target" in x and "source" in x) == is_link]
            for is_link in (False, True)
        )
    if "nodes" not in data or not {"links", "edges"} & {*data}:
        raise ValueError("it must have a list called nodes, and one called links or edges.")
    arcs, notes = data.get("directed", bool(listed)), data.get("graph")
    links = [
        (x.pop("source"), x.pop("target"), x, arcs) for x in data.get("links", data.get("edges"))
    ]
    for link in links if data.get("multigraph") else ():
        link[2].pop("key", None)
    # Nodes without an id are referred to by their name, or else by their place in the list.
    key = "name" if any(isinstance(link[0], str) for link in links) else None
    nodes = [(x.pop("id", x.get(key, i)), x) for i, x in enumerate(data["nodes"])]
    return Document(nodes, links, notes if isinstance(notes, dict) else {})


def read_apoc(source: Source) -> Document:
    """The nodes fill the columns before ``_start``, and the relationships fill the others."""
    names, *rows = (table := read_table(source)).head(len(table))
    i, nodes, links = names.index("_start"), [], []
    for row in rows:
        cells: list[tuple[Hashable, str]] = [*zip(names, row, strict=True)]
        if row[i]:
            links.append((row[i], row[i + 1], dict(cells[i + 2 :]), True))
        else:
            nodes.append((row[0], dict(cells[1:i])))
    return Document(nodes, links, {})
