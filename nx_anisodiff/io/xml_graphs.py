"""GraphML and GEXF, through NetworkX. Python's XML parser follows no link to another file."""

import re
import warnings
from collections import Counter
from collections.abc import Callable
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree

import networkx as nx

from ..errors import AnisodiffError
from .attributes import portable_copy
from .files import parsing, read_bytes

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# NetworkX's writer takes attributes of these names for parts of the format.
_GEXF_NODE_NAMES = ("id", "pid", "start", "end", "parents", "slices", "spells")
_GEXF_EDGE_NAMES = ("id", "type", "key", "start", "end", "slices", "spells")


def read_graphml(path: Path) -> nx.Graph:
    return _read(path, read_bytes(path), "GraphML", nx.read_graphml)


def read_gexf(path: Path) -> nx.Graph:
    # Gephi's releases spell the namespace in more ways than NetworkX knows.
    namespace = rb"""(xmlns(?::viz)?=["'])https?://(?:www\.)?gexf\.net/1\.[23](?:draft)?"""
    content = re.sub(namespace, rb"\1http://www.gexf.net/1.2draft", read_bytes(path))
    return _read(path, content, "GEXF", nx.read_gexf)


def _read(path: Path, content: bytes, name: str, reader: Callable[[BytesIO], nx.Graph]) -> nx.Graph:
    with parsing(path, name), warnings.catch_warnings(action="ignore", category=UserWarning):
        tags: Counter[str] = Counter()
        for _, element in ElementTree.iterparse(BytesIO(content)):
            tags[element.tag.rpartition("}")[2]] += 1
            element.clear()
        G = reader(BytesIO(content))
    # NetworkX skips or merges what it cannot place, and makes up nodes, without a word.
    if len(G) != tags["node"] or G.number_of_edges() < tags["edge"]:
        raise AnisodiffError(
            f"{path} lists {tags['node']} nodes and {tags['edge']} edges, but its graph has "
            f"{len(G)} and {G.number_of_edges()}. It must hold a single graph, not nested ones, "
            "with distinct ids and a <node> for both ends of every edge."
        )
    for kind, items in ("node", G.nodes(data=True)), ("edge", G.edges(data=True)):
        defaults = G.graph.pop(f"{kind}_default", {})
        for *_, data in items:
            data.update(defaults | data)
    for _, _, data in G.edges(data=True):
        data.pop("id", None)
    return G


def format_graphml(G: nx.Graph, path: Path) -> bytes:
    return _format(portable_copy(G), path, nx.write_graphml_xml)


def format_gexf(G: nx.Graph, path: Path) -> bytes:
    copy = portable_copy(G, _GEXF_NODE_NAMES, _GEXF_EDGE_NAMES, nested="viz")
    return _format(copy, path, nx.write_gexf)


def _format(G: nx.Graph, path: Path, writer: Callable[[nx.Graph, BytesIO], None]) -> bytes:
    file = BytesIO()
    writer(G, file)
    text = file.getvalue().decode()
    if found := _NOT_IN_XML.search(text):
        near = text[max(found.start() - 20, 0) : found.end() + 20]
        raise AnisodiffError(
            f"Cannot write {path}: XML cannot hold the control character in {near!r}. "
            "Remove it, or write GML or CSV."
        )
    return file.getvalue()
