"""igraph graphs. A node is its vertex index; a text key stands for a vertex's ``name``."""

from collections.abc import Collection, Hashable
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import is_whole
from nx_anisodiff.graph.linalg.matrices import Ints

from .base import ROW_IDS, Columns, Edges, Holder, NumberedAdapter, or_undo
from .frames import is_missing
from .networkx_graph import empty_graph

if TYPE_CHECKING:
    import igraph
    import networkx as nx


class IgraphAdapter(NumberedAdapter, Holder):
    nan_is_gap = True

    def __init__(self, G: "igraph.Graph") -> None:
        self.G, self.nodes, self.notes = G, range(G.vcount()), G
        # `Graph.from_networkx` keeps the nodes under the second name.
        key = next((key for key in ("name", "_nx_name") if key in G.vs.attributes()), None)
        self._key, self._names = key, G.vs[key] if key else []
        if key:
            self._how_to_drop_ids = (
                f'make the ids text, with G.vs["name"] = list(map(str, G.vs["{key}"])), and then '
                "name a node by its id as text or by its place as a number"
            )

    @cached_property
    def attributes(self) -> dict[str, list[object]]:
        return {name: self.G.vs[name] for name in self.G.vs.attributes()}

    @cached_property
    def edges(self) -> Edges:
        G = self.G
        ends = np.fromiter(chain.from_iterable(G.get_edgelist()), np.int32, 2 * G.ecount())
        columns = {name: G.es[name] for name in G.es.attributes()}
        return Edges(ends[0::2], ends[1::2], G.is_directed(), columns)

    def name(self, row: int) -> Hashable:
        name = self._names[row] if self._names else None
        return name if isinstance(name, str) else row

    @cached_property
    def _vertices_named(self) -> dict[Hashable, list[int]]:
        named: dict[Hashable, list[int]] = {}
        for vertex in range(self.size):
            named.setdefault(self.name(vertex), []).append(vertex)
        return named

    def row_ids(self) -> list[Hashable] | None:
        if self._names and all(map(is_whole, self._names)):
            return self._names
        return getattr(self.G, ROW_IDS, None)

    def _has_the_nodes_of(self, other: Self) -> bool:
        renamed = self._names and repr(self._names) != repr(other._names)
        return self.nodes == other.nodes and not renamed

    def find(self, key: object) -> int | None:
        if not isinstance(key, str):
            return super().find(key)
        vertices = self._vertices_named.get(key)
        if vertices and len(vertices) > 1:
            raise AnisodiffError(
                f"The name {key!r} is shared by vertices {vertices[0]} and {vertices[1]}. "
                "Use the vertex index instead, or make the names unique."
            )
        return vertices[0] if vertices else None

    def write(self, columns: Columns, nodes: list[Hashable] | None) -> None:
        every = self.G.vs
        vertices, present = every if nodes is None else every[nodes], every.attributes()
        before = {name: vertices[name] if name in present else None for name in columns}

        def assign(columns: Columns, everywhere: bool) -> None:
            for name, values in columns.items():
                if values is not None:
                    vertices[name] = values
                elif name in every.attributes() and everywhere:
                    del every[name]
                elif name in every.attributes():
                    vertices[name] = [None]

        or_undo(lambda: assign(columns, nodes is None), lambda: assign(before, True))

    def node(self, key: object, what: str) -> Hashable:
        if isinstance(key, str) and self._key:
            with suppress(ValueError):
                return self.G.vs.find(**{self._key: key}).index
        return super().node(key, what)

    def keys_for(self, nodes: list[Any]) -> list[tuple[Hashable, Hashable]]:
        named = [(name, node) for node in nodes if isinstance(name := self.name(node), str)]
        return super().keys_for(nodes) + named

    def attribute_at(self, name: str, nodes: list[Hashable]) -> list[object]:
        return self.G.vs[nodes][name] if name in self.G.vs.attributes() else [None] * len(nodes)

    def neighbours(self, node: Hashable) -> Collection[Hashable]:
        return dict.fromkeys(self.G.neighbors(node))

    def subgraph(self, nodes: list[Any]) -> tuple["nx.Graph", Ints]:
        # Of two vertices with one name, `node` has taken either.
        names = {key for key, node in self.keys_for(nodes) if key != node}
        if names and sum(map(names.__contains__, self._names)) > len(names):
            raise AnisodiffError("Vertices share a name, so the whole graph must be read.")
        own, ascending = self.G.induced_subgraph(nodes), sorted(nodes)
        part = empty_graph(own.is_directed(), multi=True)
        part.add_nodes_from((node, self.G.vs[node].attributes()) for node in nodes)
        for edge in own.es:
            data = {name: x for name, x in edge.attributes().items() if not is_missing(x)}
            part.add_edges_from([(ascending[edge.source], ascending[edge.target], data)])
        inside = set(nodes)
        return part, np.array([len(set(self.G.neighbors(node)) - inside) for node in nodes])
