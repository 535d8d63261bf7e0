"""The formats of whole graphs: GML, Pajek, GraphML and GEXF. None may refer to another file.

NetworkX writes them. It reads only a part of each format, and drops the rest without a word.
"""

import json
import re
import tempfile
from collections.abc import Callable, Collection
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from xml.sax.saxutils import escape

import networkx as nx

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.files import line_error
from nx_anisodiff.data.adapters.networkx_graph import Record

from .documents import Document, portable_copy
from .sources import Source

if TYPE_CHECKING:
    import igraph


_TOKENS = re.compile(
    r'"[^"]*"|(?P<comment>#.*)|(?P<graph>\bgraph\s*\[)|(?P<digits>(?<![\w.])\d+(?=[eE][-+]?\d))'
    r"|(?P<special>(?<=\w[ \t])[-+]?(?i:nan|inf)(?=[ \t]*(?:\n|\]|[A-Za-z]\w*[ \t])))"
)
MAX_VERTICES = 5_000_000
_LINKS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
_NODE_VALUES = {"*partition": int, "*vector": float}
_ROW = re.compile(r'\*|[-+]?\.?\d[\d.]*(?:[eE][-+]?\d+)?(?:[ \t"]|$)')


def read_gml(source: Source) -> Document:
    """Nodes are keyed by their id, and keep it as an attribute."""
    G = nx.parse_gml(_TOKENS.sub(_suit_networkx, source.text()).split("\n"), label=None)
    for *_, data in *G.nodes(data=True), *G.edges(data=True):
        # NetworkX takes the texts "[]" and "()" for empty lists.
        data.update({name: str(value) for name, value in data.items() if value in ([], ())})
    nodes = [(node, data | {"id": node}) for node, data in G.nodes(data=True)]
    return Document(nodes, [(*edge, G.is_directed()) for edge in G.edges(data=True)], G.graph)


def _suit_networkx(token: re.Match[str]) -> str:
    match token.lastgroup:
        case "comment":  # A quotation mark in one would open a string.
            return ""
        case "graph":  # Without this, a repeated edge is an error.
            return f"{token[0]} multigraph 1 "
        case "special":  # NetworkX knows NaN and infinity only in capitals.
            return token[0].upper().replace("-NAN", "NAN")
        case "digits":  # Without a point, 1e-05 is read as 1 and an attribute called e.
            return f"{token[0]}.0"
    return token[0].replace("\n", " ")


def format_gml(G: nx.Graph, path: Path) -> bytes:
    copy = portable_copy(G, ("id", "label"), ("source", "target", "key"), spell=_as_key)
    text = "".join(f"{line}\n" for line in nx.generate_gml(copy))
    # igraph wants a digit after the point of 1.E-07.
    return re.sub(r"(?m)^( *\w+ -?\d+\.)(?=E)", r"\g<1>0", text).encode()


def _as_key(name: str) -> str:
    key = re.sub(r"[^0-9A-Za-z_]", "_", name)
    return key if key[:1].isalpha() else f"x{key}"


class _Section(NamedTuple):
    line: int
    keyword: str
    title: str
    rows: dict[int, str]


def read_pajek(source: Source) -> Document:
    """Nodes are keyed by their number. Partitions and vectors become node attributes."""
    path, sections, values = source.path, iter(_sections(source.text())), []
    network: list[_Section] = []
    for section in sections:
        if section.keyword in (*_NODE_VALUES, "*permutation"):
            values.append(section._replace(rows=next(sections, section).rows))

        elif section.keyword in (_LINKS if network else ["*vertices"]):
            network.append(section)
        elif section.keyword not in ("*network", "*cluster"):
            problem = f"{section.keyword} is out of place. Save one network to a file."
            raise line_error(path, section.line, problem)
    if len(network) < 2:
        raise ValueError("it needs a *Vertices line, and then one of *Edges or *Arcs.")
    document = _network(path, *network)
    for section in (section for section in values if section.keyword in _NODE_VALUES):
        name = section.title.strip('"') or section.keyword[1:]
        cells = _values(path, section, len(document.nodes))
        for (_, data), cell in zip(document.nodes, cells, strict=True):
            data[name] = cell
    return document


def read_partition(source: Source, nodes: Collection[str]) -> tuple[list[str], list[str]]:
    """The `nodes` in their order, and their values in a ``.clu`` or ``.vec`` file."""
    section = [_Section(1, "", "", {}), *_sections(source.text())][-1]._replace(keyword="*vector")
    values = _values(source.path, section, len(nodes) or len(section.rows))
    numbers = [str(i + 1) for i in range(len(values))]
    if {*nodes} == {*numbers} and [*nodes] != numbers:
        raise AnisodiffError(
            f"{source.path} may follow the nodes' names or their order. For the names, delete its "
            "*Vertices line. For the order in a Pajek network, say node_key='id' (--node-key id)."
        )
    return [*nodes] or numbers, [*section.rows.values()]


def _sections(text: str) -> list[_Section]:
    sections: list[_Section] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("*"):
            keyword, *title = line.split(maxsplit=1)
            sections.append(_Section(number, keyword.lower(), "".join(title), {}))
        elif sections and line and not line.startswith("%"):  # A title may come first.
            sections[-1].rows[number] = line
    return sections


def _network(path: Path, vertices: _Section, *sections: _Section) -> Document:
    count = (vertices.title.split() or [""])[0]
    if not (count.isdecimal() and float(count) <= MAX_VERTICES):
        problem = f"the number of vertices must be from 1 to {MAX_VERTICES:,}, got {count!r}."
        raise line_error(path, vertices.line, problem)

    nodes, links = [], []
    for arcs in True, False:  # igraph reads only one kind at a time.
        graph = _parse(vertices, [s for s in sections if s.keyword.startswith("*edges") != arcs])
        links += [(e.source + 1, e.target + 1, e.attributes(), arcs) for e in graph.es]
    for number, vertex in enumerate(graph.vs, 1):
        data = vertex.attributes()
        name = data.pop("name", None) or data.get("id")  # igraph before 1.0 calls it id.
        nodes.append((number, data | {"id": number, "label": name}))
    return Document(nodes, links, {})


def _parse(vertices: _Section, links: list[_Section]) -> "igraph.Graph":
    import igraph  # Late, because igraph imports Matplotlib where it finds it.

    lines = {vertices.line: f"*vertices {vertices.title}", **vertices.rows}
    for section in links:
        lines |= {section.line: section.keyword, **section.rows}
    if not all(map(_ROW.match, lines.values())):  # igraph would stop there, and drop the rest.
        raise ValueError("a row does not start with a number.")
    # igraph stops at an empty line. Comments in their place keep its line numbers right.
    text = "".join(f"{lines.get(number, '%')}\n" for number in range(1, max(lines) + 1))
    with tempfile.TemporaryDirectory() as folder:
        network = Path(folder, "network.net")
        network.write_bytes(text.encode())
        return igraph.Graph.Read_Pajek(str(network))


def _values(path: Path, section: _Section, n_vertices: int) -> list[float]:
    try:
        if len(section.rows) != n_vertices:
            raise ValueError(f"it has {len(section.rows)} values for {n_vertices} vertices")
        return [*map(_NODE_VALUES[section.keyword], section.rows.values())]
    except ValueError as error:
        raise line_error(path, section.line, f"this is no list of values: {error}.") from error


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
