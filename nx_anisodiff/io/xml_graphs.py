"""GraphML and GEXF, through NetworkX. Python's XML parser follows no link to another file.

NetworkX reads only a part of each format, so a document is first rewritten into that part.
"""

import re
import warnings
from collections import Counter
from collections.abc import Callable
from copy import copy
from io import BytesIO
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import networkx as nx

from ..errors import AnisodiffError
from .attributes import portable_copy
from .sources import Source

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# NetworkX's writer takes attributes of these names for parts of the format.
_GEXF_NODE_NAMES = ("id", "pid", "start", "end", "parents", "slices", "spells")
_GEXF_EDGE_NAMES = ("id", "type", "key", "start", "end", "slices", "spells")
# Values of any other type, such as lists and dates, stay text.
_TYPES = {
    **dict.fromkeys(["int", "integer", "long", "short", "byte", "biginteger"], "long"),
    **dict.fromkeys(["float", "double", "bigdecimal"], "double"),
    "boolean": "boolean",
}


def read_xml(source: Source) -> nx.Graph:
    # The parser itself knows no encoding of several bytes but Unicode's.
    """Read GraphML or GEXF, after rewriting what is valid but NetworkX would refuse."""
    named = re.match(rb"""<\?.*?encoding=["']((?!(?i:utf))[-\w]+)""", content := source.content)
    root = ElementTree.fromstring(content.decode(named[1].decode()) if named else content)
    namespace = root.tag[: root.tag.find("}") + 1]
    for element in root.iter():
        element.tag = element.tag.removeprefix(namespace)
    if len(root.findall("graph")) != 1 or root.find(".//hyperedge") is not None:
        raise ValueError("it must hold a single graph, without hyperedges.")
    root.set("xmlns", namespace.strip("{}"))
    (_suit_gexf if source.kind == "gexf" else _suit_graphml)(root)
    n_nodes, n_edges = (sum(1 for _ in root.iter(tag)) for tag in ("node", "edge"))
    file = BytesIO(ElementTree.tostring(root))
    del root
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        G = nx.read_gexf(file) if source.kind == "gexf" else nx.read_graphml(file)
    # NetworkX skips or merges what it cannot place, and makes up nodes, without a word.
    if len(G) != n_nodes or G.number_of_edges() < n_edges:
        raise ValueError("it needs distinct ids, and a <node> for both ends of every edge.")
    for kind, items in ("node", G.nodes(data=True)), ("edge", G.edges(data=True)):
        defaults = G.graph.pop(f"{kind}_default", {})
        for *_, data in items:
            data.update(defaults | data)
    for _, _, data in G.edges(data=True):
        data.pop("id", None)
    return G


def _suit_graphml(root: Element) -> None:
    root.set("xmlns", "http://graphml.graphdrawing.org/xmlns")
    root[:0] = root.findall("graph//key")
    types = _declare(root.findall("key"), "attr.name", "attr.type")
    for key in root.findall("key"):
        if key.get("for", "all") == "all":  # NetworkX applies the default of only one kind.
            key.set("for", "node")
            twin = ElementTree.SubElement(root, "key", key.attrib | {"for": "edge"})
            twin.set("id", f"{key.get('id')} of edges")
            twin.extend(key)
    for data in root.iter("data"):
        data.text = _tidied(data.text, types.get(data.get("key"))) or None

    graphs = [*root.iter("graph")]
    edges = {}
    for graph in graphs:
        default = "true" if graph.get("edgedefault") == "directed" else "false"
        for edge in graph.findall("edge"):
            edges[edge] = edge.attrib.pop("directed", default) in ("true", "1")
    nodes = [*root.iter("node")]
    for element in *nodes, *edges:  # The nodes of nested graphs join the outer one.
        element[:] = element.findall("data")
        element.attrib.pop("yfiles.foldertype", None)
    graphs[0][:] = [*graphs[0].findall("data"), *nodes, *edges]
    _one_kind_of_edge(graphs[0], "edgedefault", graphs[0], edges)
    seen: Counter[object] = Counter()
    for edge in graphs[0].iter("edge"):  # NetworkX merges parallel edges with one id or one key.
        ends = edge.get("source"), edge.get("target")
        seen[pair := ends if any(edges.values()) else frozenset(ends)] += 1
        edge.set("id", str(seen[pair] - 1))


def _suit_gexf(root: Element) -> None:
    # Gephi's releases spell the namespace in more ways than NetworkX knows.
    if root.get("xmlns") != "http://www.gexf.net/1.1draft":
        root.set("xmlns", "http://www.gexf.net/1.2draft")
        for element in root.iter():
            element.tag = re.sub(r"^\{.*/viz\}", "{http://www.gexf.net/1.2draft/viz}", element.tag)
    for color in root.iterfind(".//{*}color[@hex]"):
        channels = bytes.fromhex(color.attrib["hex"].lstrip("#"))
        color.attrib.update(zip("rgb", map(str, channels), strict=False))
    [graph] = root.findall("graph")
    numeric = graph.get("timeformat", "double") in _TYPES
    if graph.get("timeformat") not in ("date", "string"):
        graph.set("timeformat", "double" if numeric else "string")
    for element in *root.iter("attvalue"), *root.iter("spell"):
        element.attrib.setdefault("start", element.get("timestamp", "-inf"))
        element.attrib.setdefault("end", element.get("timestamp", "inf"))

    for kind in "node", "edge":
        types = _declare(graph.findall(f"attributes[@class='{kind}']/attribute"), "title", "type")
        for values in graph.iterfind(f".//{kind}/attvalues"):
            for value in values:
                value.attrib.setdefault("for", value.get("id", ""))
                value.set("value", _tidied(value.get("value"), types.get(value.get("for"))))
            values[:] = [value for value in values if value.get("value", "").strip()]

    default = graph.get("defaultedgetype", "undirected")
    for edges in graph.findall("edges")[:1]:
        kinds = {edge: edge.attrib.pop("type", default) == "directed" for edge in edges}
        _one_kind_of_edge(graph, "defaultedgetype", edges, kinds)


def _declare(attributes: list[Element], name: str, kind: str) -> dict[str | None, str]:
    """Give each attribute a name and a type that NetworkX knows, and return the types by id."""
    for attribute in attributes:
        attribute.set(kind, _TYPES.get(attribute.get(kind, "").lower(), "string"))
        attribute.attrib.setdefault(name, attribute.get("id", ""))
        for default in attribute.findall("default"):
            default.text = _tidied(default.text, attribute.get(kind))
            if not default.text.strip():
                attribute.remove(default)
    return {attribute.get("id"): attribute.attrib[kind] for attribute in attributes}


def _tidied(text: str | None, kind: str | None) -> str:
    text = text or ""
    return text if kind in ("string", None) else text.strip().lower().removeprefix("null")


def _one_kind_of_edge(
    graph: Element, setting: str, parent: Element, directed: dict[Element, bool]
) -> None:
    """Among arcs, an undirected edge becomes an arc each way."""
    if any(directed.values()):
        graph.set(setting, "directed")
        for edge, is_arc in directed.items():
            source, target = edge.get("source", ""), edge.get("target", "")
            if not is_arc and source != target:
                parent.append(back := copy(edge))
                back.attrib = edge.attrib | {"source": target, "target": source}
    elif directed:
        graph.set(setting, "undirected")


def format_graphml(G: nx.Graph, path: Path) -> bytes:
    return _format(portable_copy(G), path, nx.write_graphml_xml)


def format_gexf(G: nx.Graph, path: Path) -> bytes:
    plain = portable_copy(G, _GEXF_NODE_NAMES, _GEXF_EDGE_NAMES, nested="viz")
    if nx.get_node_attributes(plain, "label"):  # NetworkX would label the other nodes by their id.
        for _, data in plain.nodes(data=True):
            data.setdefault("label", "")
    return _format(plain, path, nx.write_gexf)


def _format(G: nx.Graph, path: Path, writer: Callable[[nx.Graph, BytesIO], None]) -> bytes:
    file = BytesIO()
    writer(G, file)
    text = file.getvalue().decode()
    if found := _NOT_IN_XML.search(text):
        near = text[max(found.start() - 20, 0) : found.end() + 20]
        problem = f"XML cannot hold the control character in {near!r}. Remove it, or write GML."
        raise AnisodiffError(f"Cannot write {path}: {problem}")
    return file.getvalue()
