"""GraphML and GEXF. Python's XML parser follows no link to another file.

NetworkX writes them. It reads only a part of each format, and drops the rest without a word.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

import networkx as nx

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.adapters.networkx_graph import Record

from .documents import Document, portable_copy
from .sources import Source

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# NetworkX's writer takes attributes of these names for parts of the format.
_GEXF_NODE_NAMES = ("id", "pid", "start", "end", "parents", "slices", "spells")
_GEXF_EDGE_NAMES = ("id", "type", "key", "start", "end", "slices", "spells")
_GEXF_PARTS = "label", "weight", "name", "pid", "start", "end"
_LOOKS: dict[str, dict[str, float]] = {
    "color": {"a": 1.0},
    "position": {"z": 0.0},
    "size": {},
    "thickness": {},
    "shape": {},
}
# Values of any other type, such as lists and dates, stay text.
_TYPES: dict[str, Callable[[str], object]] = {
    **dict.fromkeys(["int", "integer", "long", "short", "byte", "biginteger"], int),
    **dict.fromkeys(["float", "double", "bigdecimal"], float),
    "boolean": {"true": True, "1": True, "false": False, "0": False}.__getitem__,
}


def read_xml(source: Source) -> Document:
    """Nested graphs join the outer one."""
    # The parser itself knows no encoding of several bytes but Unicode's.
    named = re.match(rb"""<\?.*?encoding=["']((?!(?i:utf))[-\w]+)""", content := source.content)
    root = ElementTree.fromstring(content.decode(named[1].decode()) if named else content)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if len(root.findall("graph")) != 1 or root.find(".//hyperedge") is not None:
        raise ValueError("it must hold a single graph, without hyperedges.")
    record = (_gexf if source.kind == "gexf" else _graphml)(root)

    links = []
    for graph in root.iter("graph"):
        default = graph.get("edgedefault") or graph.get("defaultedgetype")
        for edge in *graph.findall("edge"), *graph.findall("edges/edge"):
            arc = edge.get("directed", edge.get("type", default)) in ("directed", "true", "1")
            links.append((edge.get("source"), edge.get("target"), record(edge), arc))
    notes = record(root.findall("graph")[0])
    with suppress(ValueError, TypeError):
        notes |= json.loads(root.findtext("meta/description", ""))
    return Document([(node.get("id"), record(node)) for node in root.iter("node")], links, notes)


def _graphml(root: Element) -> Callable[[Element], Record]:
    declared = {
        kind: [key for key in root.iter("key") if key.get("for", "all") in (kind, "all")]
        for kind in ("graph", "node", "edge")
    }

    def record(element: Element) -> Record:
        cells: Record = {data.get("key"): data.text for data in element.findall("data")}
        # yEd keeps a label and a place among the parts of a drawing.
        drawn: Record = {}
        if element.tag != "graph":
            drawn["label"] = element.findtext(f"data//{element.tag.title()}Label")
        for place in element.iterfind("data//Geometry"):
            drawn |= {"x": place.get("x"), "y": place.get("y")}
        for shape in element.iterfind("data//Shape"):
            drawn["shape_type"] = shape.get("type")
        return drawn | _typed(declared[element.tag], cells, "attr.name", "attr.type")

    return record


def _gexf(root: Element) -> Callable[[Element], Record]:
    declared = {
        kind: root.findall(f"graph/attributes[@class='{kind}']/attribute")
        for kind in ("graph", "node", "edge")
    }

    def record(element: Element) -> Record:
        # Of values that change over time, the last counts.
        cells: Record = {
            v.get("for", v.get("id")): v.get("value")
            for v in element.iterfind("attvalues/attvalue")
        }
        own = _typed(declared[element.tag], cells, "title", "type")
        own.pop("networkx_key", None)
        own |= {name: element.get(name) for name in _GEXF_PARTS if name in element.attrib}
        viz = {part.tag: _look(part) for part in element if part.tag in _LOOKS}
        return own | ({"viz": viz} if viz else {})

    return record


def _look(part: Element) -> object:
    """As NetworkX has a colour, a position, a size or a shape."""
    cells: dict[str, Any] = dict(part.attrib)
    cells |= zip("rgb", bytes.fromhex(cells.pop("hex", "").lstrip("#")), strict=False)
    if part.tag == "shape":
        return cells.get("uri", cells["value"])
    numbers = {name: int(x) if name in "rgb" else float(x) for name, x in cells.items()}
    return numbers.get("value", _LOOKS[part.tag] | numbers)


def _typed(declared: list[Element], cells: Record, name: str, kind: str) -> Record:
    """The `cells`, by id, or else the defaults. Each declaration has a `name` and a `kind`."""
    record: Record = {}
    for key in declared:
        text = cells.get(key.get("id"), key.findtext("default")) or ""
        convert = _TYPES.get(key.get(kind, "").lower())
        if text := text.strip().lower().removeprefix("null") if convert else text:
            record[key.get(name, key.get("id", ""))] = convert(text) if convert else text
    return record


def format_graphml(G: nx.Graph, path: Path) -> bytes:
    return _format(portable_copy(G), path, nx.write_graphml_xml)


def format_gexf(G: nx.Graph, path: Path) -> bytes:
    plain = portable_copy(G, _GEXF_NODE_NAMES, _GEXF_EDGE_NAMES, nested="viz")
    if nx.get_node_attributes(plain, "label"):  # NetworkX would label the other nodes by their id.
        for _, data in plain.nodes(data=True):
            data.setdefault("label", "")
    # The format has no place for a graph's own attributes but its description.
    notes, plain.graph = escape(json.dumps(plain.graph)).encode() if plain.graph else b"", {}
    description = b"  <description>%s</description>\n  </meta>" % notes
    return _format(plain, path, nx.write_gexf).replace(b"</meta>", description, bool(notes))


def _format(G: nx.Graph, path: Path, writer: Callable[[nx.Graph, BytesIO], None]) -> bytes:
    file = BytesIO()
    writer(G, file)
    text = file.getvalue().decode()
    if found := _NOT_IN_XML.search(text):
        near = text[max(found.start() - 20, 0) : found.end() + 20]
        problem = f"XML cannot hold the control character in {near!r}. Remove it, or write GML."
        raise AnisodiffError(f"Cannot write {path}: {problem}")
    return file.getvalue()
