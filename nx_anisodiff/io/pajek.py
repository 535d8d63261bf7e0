"""Pajek networks and projects, through igraph: NetworkX takes a project's partitions for edges."""

import math
import tempfile
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx

from ..errors import AnisodiffError
from .files import line_error, parsing
from .sources import Source

MAX_VERTICES = 5_000_000

_LINKS = ("*arcs", "*edges", "*arcslist", "*edgeslist", "*matrix")
_NODE_VALUES = {"*partition": int, "*vector": float}


class _Section(NamedTuple):
    line: int
    keyword: str
    title: str
    rows: dict[int, str]


def read_pajek(source: Source) -> nx.Graph:
    """Nodes are keyed by their number. Partitions and vectors become node attributes."""
    path = source.path
    sections = [section for section in _sections(source.text()) if section.keyword != "*network"]
    if not sections or sections[0].keyword != "*vertices":
        raise AnisodiffError(f"{path} is not a Pajek network: it must begin with *Vertices.")
    n_network = next(
        (i for i, section in enumerate(sections) if i and section.keyword not in _LINKS),
        len(sections),
    )
    G = _network(path, sections[:n_network])
    previous = sections[0]
    for section in sections[n_network:]:
        if section.keyword == "*vertices" and previous.keyword in _NODE_VALUES:
            _add_values(path, G, previous, section)
        elif section.keyword not in (*_NODE_VALUES, "*cluster", "*permutation") and (
            section.keyword != "*vertices" or previous.keyword != "*permutation"
        ):
            problem = f"{section.keyword} is out of place. Save one network to a file."
            raise line_error(path, section.line, problem)
        previous = section
    return G


def _sections(text: str) -> list[_Section]:
    sections: list[_Section] = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if line.startswith("*"):
            keyword, *title = line.split(maxsplit=1)
            sections.append(_Section(number, keyword.lower(), "".join(title), {}))
        elif sections and line and not line.startswith("%"):  # A title may come first.
            sections[-1].rows[number] = line
    return sections


def _network(path: Path, sections: list[_Section]) -> nx.Graph:
    vertices, *links = sections
    count = (vertices.title.split() or [""])[0]
    if not (count.isdecimal() and float(count) <= MAX_VERTICES):
        problem = f"the number of vertices must be from 1 to {MAX_VERTICES:,}, got {count!r}."
        raise line_error(path, vertices.line, problem)
    if not links:
        raise AnisodiffError(f"{path} is cut off: it has no *Edges or *Arcs line.")

    directed = any(s.rows and not s.keyword.startswith("*edges") for s in links)
    undirected = [section for section in links if section.keyword.startswith("*edges")]
    arcs = [section for section in links if section not in undirected]
    graph = _parse(path, vertices, arcs if directed else links)
    G = nx.MultiDiGraph() if directed else nx.MultiGraph()
    for vertex in graph.vs:
        data = _given(vertex.attributes())
        name = data.pop("name", None) or data.get("id")  # igraph before 1.0 calls it id.
        G.add_nodes_from([(vertex.index + 1, data | {"id": vertex.index + 1, "label": name})])
    G.add_edges_from((e.source + 1, e.target + 1, _given(e.attributes())) for e in graph.es)
    for edge in _parse(path, vertices, undirected).es if directed and undirected else ():
        # Among arcs, an edge becomes an arc each way.
        for u, v in dict.fromkeys([edge.tuple, edge.tuple[::-1]]):
            G.add_edges_from([(u + 1, v + 1, _given(edge.attributes()))])
    return G


def _parse(path: Path, vertices: _Section, links: list[_Section]) -> Any:
    import igraph  # Late, because igraph imports Matplotlib where it finds it.

    lines = {vertices.line: f"*vertices {vertices.title}", **vertices.rows}
    for section in links:
        lines |= {section.line: section.keyword, **section.rows}
    # igraph stops at an empty line. Comments in their place keep its line numbers right.
    text = "".join(f"{lines.get(number, '%')}\n" for number in range(1, max(lines) + 1))
    with tempfile.TemporaryDirectory() as folder, parsing(path, "Pajek"):
        network = Path(folder, "network.net")
        network.write_bytes(text.encode())
        with warnings.catch_warnings(record=True, action="always") as doubts:
            graph = igraph.Graph.Read_Pajek(str(network))
    if any("ignoring rest of file" in str(doubt.message) for doubt in doubts):
        raise AnisodiffError(f"{path} is not valid Pajek: a row does not start with a number.")
    return graph


def _given(attributes: dict[str, Any]) -> dict[str, Any]:
    """Leave out what igraph fills in for a missing value."""
    return {
        name: value
        for name, value in attributes.items()
        if value != "" and not (isinstance(value, float) and math.isnan(value))
    }


def _add_values(path: Path, G: nx.Graph, heading: _Section, values: _Section) -> None:
    kind = heading.keyword[1:]
    if len(values.rows) != len(G):
        problem = f"the {kind} has {len(values.rows)} values for {len(G)} vertices."
        raise line_error(path, heading.line, problem)
    for node, (line, text) in zip(G, values.rows.items(), strict=True):
        try:
            G.nodes[node][heading.title.strip('"') or kind] = _NODE_VALUES[heading.keyword](text)
        except ValueError as error:
            raise line_error(path, line, f"{text!r} is not a value of a {kind}.") from error
