"""Pajek networks and projects, through igraph: NetworkX takes a project's partitions for edges."""

import tempfile
import warnings
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

import networkx as nx
import pandas as pd

from ..errors import AnisodiffError
from ..files import line_error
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
    G = _network(path, network)
    for section in (section for section in values if section.keyword in _NODE_VALUES):
        name = section.title.strip('"') or section.keyword[1:]
        nx.set_node_attributes(G, dict(enumerate(_values(path, section, len(G)), 1)), name)
    return G


def read_partition(source: Source, nodes: Collection[str]) -> pd.DataFrame:
    """The values of a ``.clu`` or ``.vec`` file, as text, for the `nodes` in their order."""
    section = [_Section(1, "", "", {}), *_sections(source.text())][-1]._replace(keyword="*vector")
    values = _values(source.path, section, len(nodes) or len(section.rows))
    numbers = [str(i + 1) for i in range(len(values))]
    if {*nodes} == {*numbers} and [*nodes] != numbers:
        raise AnisodiffError(
            f"{source.path} may follow the nodes' names or their order. For the names, delete its "
            "*Vertices line. For the order in a Pajek network, say node_key='id' (--node-key id)."
        )
    return pd.DataFrame({"class": [*section.rows.values()]}, [*nodes] or numbers, dtype=object)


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

    directed = any(s.rows and not s.keyword.startswith("*edges") for s in links)
    undirected = [section for section in links if section.keyword.startswith("*edges")]
    arcs = [section for section in links if section not in undirected]
    graph = _parse(vertices, arcs if directed else links)
    G = nx.MultiDiGraph() if directed else nx.MultiGraph()
    for vertex in graph.vs:
        data, number = vertex.attributes(), vertex.index + 1
        name = data.pop("name", None) or data.get("id")  # igraph before 1.0 calls it id.
        G.add_nodes_from([(number, data | {"id": number, "label": name})])
    G.add_edges_from((e.source + 1, e.target + 1, e.attributes()) for e in graph.es)
    for edge in _parse(vertices, undirected).es if directed and undirected else ():
        # Among arcs, an edge becomes an arc each way.
        for u, v in dict.fromkeys([edge.tuple, edge.tuple[::-1]]):
            G.add_edges_from([(u + 1, v + 1, edge.attributes())])
    return G


def _parse(vertices: _Section, links: list[_Section]) -> Any:
    import igraph  # Late, because igraph imports Matplotlib where it finds it.

    lines = {vertices.line: f"*vertices {vertices.title}", **vertices.rows}
    for section in links:
        lines |= {section.line: section.keyword, **section.rows}
    # igraph stops at an empty line. Comments in their place keep its line numbers right.
    text = "".join(f"{lines.get(number, '%')}\n" for number in range(1, max(lines) + 1))
    with tempfile.TemporaryDirectory() as folder:
        network = Path(folder, "network.net")
        network.write_bytes(text.encode())
        with warnings.catch_warnings(record=True, action="always") as doubts:
            graph = igraph.Graph.Read_Pajek(str(network))
    if any("ignoring rest of file" in str(doubt.message) for doubt in doubts):
        raise ValueError("a row does not start with a number.")
    return graph


def _values(path: Path, section: _Section, n_vertices: int) -> list[Any]:
    try:
        if len(section.rows) != n_vertices:
            raise ValueError(f"it has {len(section.rows)} values for {n_vertices} vertices")
        return [*map(_NODE_VALUES[section.keyword], section.rows.values())]
    except ValueError as error:
        raise line_error(path, section.line, f"this is no list of values: {error}.") from error
