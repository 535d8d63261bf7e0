"""NetworkX graphs, multigraphs and views."""

from collections.abc import Hashable, Mapping
from functools import cached_property
from itertools import chain, compress, repeat
from operator import is_
from typing import Any

import numpy as np

from .base import Adapter, EdgeList, checked_weights, nodes_have_changed, undo


class NetworkXAdapter(Adapter):
    holds_attributes = True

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

    def edge_list(self, weight: Hashable | None, edge_type: Hashable | None) -> EdgeList:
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

        types = None
        if edge_type is not None:
            edge_data = list(edge_data)
            types = [data.get(edge_type) for data in edge_data]
        values = np.ones(len(heads)) if weight is None else [d.get(weight, 1.0) for d in edge_data]
        weights = checked_weights(values, lambda k: (self.nodes[tails[k]], self.nodes[heads[k]]))
        return EdgeList(tails, heads, weights, directed, types)

    def edge_attribute_names(self) -> set[Any]:
        return {name for *_, data in self.G.edges(data=True) for name in data}

    def has_edge_attribute(self, name: Hashable) -> bool:
        return any(name in data for *_, data in self.G.edges(data=True))

    def refreshed(self) -> "NetworkXAdapter":
        now = NetworkXAdapter(self.G)
        if now.nodes != self.nodes:
            # The same nodes may come in another order, as a view's do after pickling.
            if len(now.nodes) != len(self.nodes) or any(self.find(n) is None for n in now.nodes):
                raise nodes_have_changed(len(self.nodes), len(now.nodes))
            now.nodes = self.nodes
        return now

    def find(self, key: Any) -> int | None:
        return self._index.get(key)

    def attribute(self, name: str) -> list[Any] | None:
        if not any(name in data for data in self._node_data):
            return None
        return [data.get(name) for data in self._node_data]

    def attribute_names(self) -> set[Any]:
        return set().union(*self._node_data)

    def write(self, columns: Mapping[str, list[Any]], remove: set[str]) -> None:
        names, nodes = tuple(columns), self._node_data
        stale, before = remove.difference(names), list(map(dict, nodes))

        def restore() -> None:
            for data, old in zip(nodes, before, strict=True):
                data.clear()
                data.update(old)

        self._clear_caches()
        try:
            for data, row in zip(nodes, zip(*columns.values(), strict=True), strict=True):
                for name in stale:
                    data.pop(name, None)
                data.update(zip(names, row, strict=False))
            for name, values in columns.items():
                for data in compress(nodes, map(is_, values, repeat(None))):
                    del data[name]
        except BaseException:
            undo(restore)
            raise

    def _clear_caches(self) -> None:
        """Other backends keep converted copies of a graph, and of those that it is a view of."""
        G = self.G
        while G is not None:
            if cache := getattr(G, "__networkx_cache__", None):
                cache.clear()
            G = getattr(G, "_graph", None)
