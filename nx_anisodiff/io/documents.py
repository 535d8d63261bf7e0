"""A copy of a graph with only such names and values as a file can hold."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.files import encode
from nx_anisodiff.data.adapters.edge_table import EdgeTable
from nx_anisodiff.data.adapters.frames import is_missing
from nx_anisodiff.data.adapters.networkx_graph import Records, empty_graph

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
    [copy.graph] = _portable(
        [{n: v for n, v in G.graph.items() if n not in _DEFAULTS}], _STRUCTURE, spell, None
    )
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
    records: list[dict[Any, Any]],
    reserved: Collection[str],
    spell: Callable[[str], str],
    nested: str | None,
) -> list[dict[str, Any]]:
    columns: dict[Any, dict[int, Any]] = defaultdict(dict)
    for i, record in enumerate(records):
        for name, value in record.items():
            if value is not None:
                columns[name][i] = value.tolist() if isinstance(value, _NUMPY) else value

    copies: list[dict[str, Any]] = [{} for _ in records]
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


Record = dict[str, Any]


class Document(NamedTuple):
    nodes: list[tuple[Any, Record]]
    #: The two ends, the attributes, and whether it is an arc.
    links: list[tuple[Any, Any, Record, bool]]
    notes: Record

    def names(self, key: str | None) -> list[str]:
        """Each node's id as text, or its attribute `key`."""
        if key is None:
            return node_texts(node for node, _ in self.nodes)
        owners: dict[str, Any] = {}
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
        links = self.links + back
        ends = pd.DataFrame([(name[u], name[v]) for u, v, *_ in links], columns=[0, 1])
        graph = EdgeTable(ends, name.values(), directed=directed)
        graph.edges = graph.edges._replace(columns=_filled(link[2] for link in links))
        graph.attributes = _filled(data | {key: None} for _, data in self.nodes)
        graph.notes = self.notes
        return graph


def _filled(records: Iterable[dict[Any, Any]]) -> Records:
    """igraph marks a gap with NaN."""
    filled = [
        {n: x for n, x in data.items() if not is_missing(x.strip() if isinstance(x, str) else x)}
        for data in records
    ]
    return Records(filled.__iter__)
