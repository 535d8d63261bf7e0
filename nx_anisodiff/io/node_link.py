"""Lists of nodes and links: the JSON of NetworkX, D3 and Cytoscape, and the CSV of Neo4j's APOC."""

import json
from itertools import chain

from .documents import Document
from .sources import Source
from .table_files import read_table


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
    i = names.index("_start")
    nodes = [(r[0], dict(zip(names[1:i], r[1:i], strict=True))) for r in rows if not r[i]]
    links = [
        (r[i], r[i + 1], dict(zip(names[i + 2 :], r[i + 2 :], strict=True)), True)
        for r in rows
        if r[i]
    ]
    return Document(nodes, links, {})
