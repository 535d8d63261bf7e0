"""Node-link JSON, as NetworkX and D3 write it."""

import json

import networkx as nx

from ..errors import AnisodiffError
from .attributes import node_texts
from .files import parsing
from .sources import Source


def read_node_link(source: Source) -> nx.Graph:
    with parsing(source.path, "node-link JSON"):
        data = json.loads(source.text())
        lists = [key for key in ("links", "edges") if isinstance(data, dict) and key in data]
        if not lists or "nodes" not in data:
            raise AnisodiffError(
                f"{source.path} is not node-link JSON, which is an object with a list called "
                "nodes and one called links or edges."
            )
        nodes, links = data["nodes"], data[lists[0]]
        ends = {str(link[end]) for link in links for end in ("source", "target")}
        # Nodes without an id are referred to by their name, or else by their place in the list.
        if ends <= {str(node["name"]) for node in nodes if "name" in node and "id" not in node}:
            nodes = [{"id": node.get("name", i)} | node for i, node in enumerate(nodes)]
        listed = data | {"nodes": nodes, "multigraph": True, "graph": {}}
        G = nx.node_link_graph(listed, edges=lists[0], key="key" if data.get("multigraph") else "")
    if len(G) != len(nodes):
        raise AnisodiffError(
            f"{source.path} lists {len(nodes)} nodes, but its graph has {len(G)}. It needs "
            "distinct ids, and a node for both ends of every link."
        )
    return nx.relabel_nodes(G, dict(zip(G, node_texts(G), strict=True)))
