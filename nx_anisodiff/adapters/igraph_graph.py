"""igraph graphs. A node is its vertex index; a text key stands for a vertex's ``name``."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from contextlib import suppress
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ..errors import AnisodiffError
from ..linalg.matrices import Ints
from ..options import is_whole
from .base import (
    ROW_IDS,
    Columns,
    EdgeList,
    NumberedAdapter,
    checked_weights,
    is_missing,
    nodes_have_changed,
    spelling,
    undo,
)


class IgraphAdapter(NumberedAdapter):
    holds_attributes = True

    def __init__(self, G: Any) -> None:
        self.G, self.nodes = G, range(G.vcount())
        self._names = self.attribute("name") or []
        if self._names:
            self._how_to_drop_ids = (
                'make the ids text, with G.vs["name"] = list(map(str, G.vs["name"])), and then '
                "name a node by its id as text or by its place as a number"
            )

    def edge_list(self, weight: Hashable | None, edge_type: Hashable | None) -> EdgeList:
        G, names = self.G, self.edge_attribute_names()
        weight, edge_type = spelling(weight, names), spelling(edge_type, names)
        ends = np.fromiter(chain.from_iterable(G.get_edgelist()), np.int32, 2 * G.ecount())
        values = G.es[weight] if weight in names else np.ones(G.ecount())
        weights = checked_weights(
            values, lambda k: tuple(map(self._name, G.es[k].tuple)), nan_is_missing=True
        )
        types = None if edge_type is None else G.es[edge_type]
        return EdgeList(ends[0::2], ends[1::2], weights, G.is_directed(), types)

    def edge_attribute_names(self) -> list[Any]:
        return self.G.es.attributes()

    def _edge_frame(self, names: list[Any]) -> Any:
        import pandas as pd

        return pd.DataFrame({name: self.G.es[name] for name in names}, range(self.G.ecount()))

    def _name(self, vertex: int) -> Any:
        name = self._names[vertex] if self._names else None
        return name if isinstance(name, str) else vertex

    @cached_property
    def _vertices_named(self) -> dict[str, list[int]]:
        named = defaultdict(list)
        for vertex, name in enumerate(self._names):
            if isinstance(name, str):
                named[name].append(vertex)
        return dict(named)

    def row_ids(self) -> list[Any] | None:
        if self._names and all(map(is_whole, self._names)):
            return self._names
        return getattr(self.G, ROW_IDS, None)

    def refreshed(self) -> "IgraphAdapter":
        now = IgraphAdapter(self.G)
        if now.nodes != self.nodes or (self._names and repr(now._names) != repr(self._names)):
            raise nodes_have_changed(len(self.nodes), len(now.nodes))
        return now

    def find(self, key: Any) -> int | None:
        if not isinstance(key, str):
            return super().find(key)
        vertices = self._vertices_named.get(key)
        if vertices and len(vertices) > 1:
            raise AnisodiffError(
                f"The name {key!r} is shared by vertices {vertices[0]} and {vertices[1]}. "
                "Use the vertex index instead, or make the names unique."
            )
        return vertices[0] if vertices else None

    def attribute(self, name: str) -> list[Any] | None:
        return self.G.vs[name] if name in self.attribute_names() else None

    def attribute_names(self) -> set[Any]:
        return set(self.G.vs.attributes())

    def write(self, columns: Columns, remove: set[str], nodes: list[Any] | None = None) -> None:
        vertices, present = self.G.vs if nodes is None else self.G.vs[nodes], self.attribute_names()
        before = {name: vertices[name] if name in present else None for name in [*remove, *columns]}
        gone = None if nodes is None else [None] * len(nodes)
        try:
            self._assign(vertices, dict.fromkeys(remove & present, gone) | dict(columns))
        except BaseException:
            undo(lambda: self._assign(vertices, before))
            raise

    def node(self, key: Any, what: str) -> Hashable:
        if isinstance(key, str) and self._names:
            with suppress(ValueError):
                return self.G.vs.find(name=key).index
        return super().node(key, what)

    def keys_for(self, nodes: list[Any]) -> list[tuple[Hashable, Hashable]]:
        named = [(name, node) for node in nodes if isinstance(name := self._name(node), str)]
        return super().keys_for(nodes) + named

    def attribute_at(self, name: str, nodes: list[Any]) -> list[Any]:
        return self.G.vs[nodes][name] if name in self.attribute_names() else [None] * len(nodes)

    def neighbours(self, node: Any) -> Collection[Any]:
        return dict.fromkeys(self.G.neighbors(node))

    def subgraph(self, nodes: list[Any]) -> tuple[Any, Ints]:
        import networkx as nx

        own, ascending = self.G.induced_subgraph(nodes), sorted(nodes)
        part = nx.MultiDiGraph() if own.is_directed() else nx.MultiGraph()
        part.add_nodes_from((node, self.G.vs[node].attributes()) for node in nodes)
        for edge in own.es:
            data = {name: x for name, x in edge.attributes().items() if not is_missing(x)}
            part.add_edges_from([(ascending[edge.source], ascending[edge.target], data)])
        inside = set(nodes)
        return part, np.array([len(set(self.G.neighbors(node)) - inside) for node in nodes])

    def _assign(self, vertices: Any, columns: Mapping[str, list[Any] | None]) -> None:
        for name, values in columns.items():
            if values is not None:
                vertices[name] = values
            elif name in self.attribute_names():
                del self.G.vs[name]
