"""NetworkX graphs, multigraphs and views."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from itertools import chain, compress
from typing import Any

import numpy as np

from ..linalg.matrices import Csr, from_edges
from .base import Adapter, checked_weights


class NetworkXAdapter(Adapter):
    def __init__(self, G: Any) -> None:
        self.G, self.nodes = G, list(G)

    @cached_property
    def _index(self) -> dict[Hashable, int]:
        return dict(zip(self.nodes, range(len(self.nodes)), strict=True))

    @cached_property
    def _node_data(self) -> list[dict[Any, Any]]:
        return self._in_node_order(self.G.nodes(data=True))

    def _in_node_order(self, pairs: Any) -> list[Any]:
        # A view may list its nodes in another order each way that it is asked.
        return list(map(dict(iter(pairs)).__getitem__, self.nodes))

    def arcs(self, weight: Hashable | None) -> tuple[Csr, bool]:
        # The adjacency dicts are far quicker to walk than G.edges.
        rows, n = self._in_node_order(self.G.adjacency()), len(self.nodes)
        directed = self.G.is_directed()
        if self.G.is_multigraph():
            ends: Any = [[v for v, keyed in row.items() for _ in keyed] for row in rows]
            edge_data: Any = (d for row in rows for keyed in row.values() for d in keyed.values())
        else:
            ends, edge_data = rows, chain.from_iterable(row.values() for row in rows)

        tails = np.arange(n, dtype=np.int32).repeat(np.fromiter(map(len, ends), np.int64, n))
        positions = map(self._index.__getitem__, chain.from_iterable(ends))
        heads = np.fromiter(positions, np.int32, len(tails))
        if not directed:
            # Each edge is listed at both ends. Reading it at the first only takes half the time,
            # and agrees with G.edges on an undirected view of opposite arcs that differ in weight.
            first = tails <= heads
            tails, heads, edge_data = tails[first], heads[first], compress(edge_data, bytes(first))

        values = np.ones(len(heads)) if weight is None else [d.get(weight, 1.0) for d in edge_data]
        weights = checked_weights(values, lambda k: (self.nodes[tails[k]], self.nodes[heads[k]]))
        return from_edges(tails, heads, weights, n, directed), directed

    def find(self, key: Any) -> int | None:
        return self._index.get(key)

    def attribute(self, name: str) -> list[Any] | None:
        if not any(name in data for data in self._node_data):
            return None
        return [data.get(name) for data in self._node_data]

    def attribute_names(self) -> set[Any]:
        return set().union(*self._node_data)

    def write(self, columns: Mapping[str, list[Any]], remove: set[str]) -> None:
        for name in remove:
            for data in self._node_data:
                data.pop(name, None)
        names = tuple(columns)
        for data, row in zip(self._node_data, zip(*columns.values(), strict=True), strict=True):
            if row[0] is not None:
                data.update(zip(names, row, strict=False))
        # Other backends keep converted copies of the graph here, which are now out of date.
        if cache := getattr(self.G, "__networkx_cache__", None):
            cache.clear()
