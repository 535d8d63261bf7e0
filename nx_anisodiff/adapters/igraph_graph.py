"""igraph graphs. A node is its vertex index; a text key stands for a vertex's ``name``."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from ..errors import AnisodiffError
from ..linalg.matrices import Csr, from_edges
from .base import NumberedAdapter, checked_weights


class IgraphAdapter(NumberedAdapter):
    def __init__(self, G: Any) -> None:
        self.G, self.nodes = G, range(G.vcount())

    def arcs(self, weight: Hashable | None) -> tuple[Csr, bool]:
        G = self.G
        ends = np.fromiter(chain.from_iterable(G.get_edgelist()), np.int32, 2 * G.ecount())
        tails, heads = ends[0::2], ends[1::2]
        values = G.es[weight] if weight in G.es.attributes() else np.ones(G.ecount())
        weights = checked_weights(values, lambda k: tuple(map(self._name, G.es[k].tuple)))
        return from_edges(tails, heads, weights, G.vcount(), G.is_directed()), G.is_directed()

    def _name(self, vertex: int) -> Any:
        name = self.G.vs[vertex].attributes().get("name")
        return name if isinstance(name, str) else vertex

    @cached_property
    def _vertices_named(self) -> dict[str, list[int]]:
        named = defaultdict(list)
        for vertex, name in enumerate(self.attribute("name") or []):
            if isinstance(name, str):
                named[name].append(vertex)
        return dict(named)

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

    def write(self, columns: Mapping[str, list[Any]], remove: set[str]) -> None:
        for name in remove:
            del self.G.vs[name]
        for name, values in columns.items():
            self.G.vs[name] = values
