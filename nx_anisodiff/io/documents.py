"""What every graph file comes down to: nodes and links, each with its attributes."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.adapters.edge_table import EdgeTable
from nx_anisodiff.data.adapters.frames import is_missing
from nx_anisodiff.data.adapters.networkx_graph import Records

from .attributes import node_texts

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
