"""Lists of nodes and links: the JSON of NetworkX, D3 and Cytoscape, and the CSV of Neo4j's APOC."""

import json
from typing import Any

import networkx as nx

from .attributes import node_texts
from .sources import Source
from .table_files import read_table


def read_node_link(source: Source) -> nx.Graph:
    """Read JSON that lists nodes and links, as NetworkX, D3 and Cytoscape write it."""
    data = json.loads(source.text())
    if "elements" in data:  # Cytoscape's.
        parts = {key: [item["data"] for item in part] for key, part in data["elements"].items()}
        data = {"directed": data.get("directed", True), "edges": [], **parts}
    if not (isinstance(data, dict) and "nodes" in data and {"links", "edges"} & {*data}):
        raise ValueError("it must have a list called nodes, and one called links or edges.")
    return _graph(data, data["nodes"], data.get("links", data.get("edges")))


def read_apoc(source: Source) -> nx.Graph:
    """The nodes fill the columns before ``_start``, and the relationships fill the others."""
    names, *rows = (table := read_table(source)).head(len(table))
    i = names.index("_start")
    nodes = [dict(zip(names[1:i], r[1:i], strict=True), id=r[0]) for r in rows if not r[i]]
    ends = "source", "target"
    keys = [*ends, *(f"{name}_" if name in ends else name for name in names[i + 2 :])]
    links = [dict(zip(keys, row[i:], strict=True)) for row in rows if row[i]]
    return _graph({"directed": True}, nodes, links)


def _graph(data: Any, nodes: Any, links: Any) -> nx.Graph:
    ends = {str(link[end]) for link in links for end in ("source", "target")}
    # Nodes without an id are referred to by their name, or else by their place in the list.
    if ends <= {str(node["name"]) for node in nodes if "name" in node and "id" not in node}:
        nodes = [{"id": node.get("name", i)} | node for i, node in enumerate(nodes)]
    listed = data | {"nodes": nodes, "links": links, "multigraph": True, "graph": {}}
    G = nx.node_link_graph(listed, edges="links", key="key" if data.get("multigraph") else "")
    if len(G) != len(nodes):
        raise ValueError("it needs distinct ids, and a node for both ends of every link.")
    return nx.relabel_nodes(G, dict(zip(G, node_texts(G), strict=True)))
