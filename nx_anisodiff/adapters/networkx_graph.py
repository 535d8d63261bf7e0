"""NetworkX graphs, multigraphs and views."""

from collections.abc import Collection, Hashable, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, compress, islice
from typing import Any

import numpy as np

from ..linalg.matrices import Ints
from .base import (
    Adapter,
    Columns,
    EdgeList,
    checked_weights,
    nodes_have_changed,
    plain,
    spelling,
    undo,
)

# So many dicts stay in the processor's cache between two passes over them.
_AT_ONCE = 1024


class NetworkXAdapter(Adapter):
    """With `any_case`, ``Weight`` is the weight too, as in a table. To NetworkX it is not."""

    holds_attributes = True

    def __init__(self, G: Any, *, any_case: bool = False) -> None:
        self.G, self._any_case = G, any_case

    @cached_property
    def nodes(self) -> list[Hashable]:  # type: ignore[override]
        return list(self.G)

    @cached_property
    def _index(self) -> dict[Hashable, int]:
        return dict(zip(self.nodes, range(len(self.nodes)), strict=True))

    @property
    def _numbered(self) -> bool:
        """Whether each node is its own position, which spares the dearest step of reading."""
        return set(map(type, self.nodes)) == {int} and self.nodes == list(range(len(self.nodes)))

    @cached_property
    def _node_data(self) -> list[dict[Any, Any]]:
        return self._in_node_order(self.G.nodes(data=True))

    def _in_node_order(self, pairs: Any) -> list[Any]:
        # A view may list its nodes in another order each way that it is asked.
        return list(map(dict(iter(pairs)).__getitem__, self.nodes))

    def _edges(self) -> tuple[Ints, Ints, Iterator[dict[Any, Any]]]:
        # The adjacency dicts are far quicker to walk than G.edges.
        rows, n = self._in_node_order(self.G.adjacency()), len(self.nodes)
        if self.G.is_multigraph():
            ends: Any = [[v for v, keyed in row.items() for _ in keyed] for row in rows]
            edge_data: Any = (d for row in rows for keyed in row.values() for d in keyed.values())
        else:
            ends, edge_data = rows, chain.from_iterable(row.values() for row in rows)

        tails = np.arange(n, dtype=np.int32).repeat(np.fromiter(map(len, ends), np.int64, n))
        positions: Iterable[int] = chain.from_iterable(ends)
        if not self._numbered:
            positions = map(self._index.__getitem__, positions)
        heads = np.fromiter(positions, np.int32, len(tails))
        if not self.G.is_directed():
            # Each edge is listed at both ends. Reading it at the first only takes half the time,
            # and agrees with G.edges on an undirected view of opposite arcs that differ in weight.
            first = tails <= heads
            tails, heads, edge_data = tails[first], heads[first], compress(edge_data, bytes(first))
        return tails, heads, edge_data

    def edge_list(self, weight: Hashable | None, edge_type: Hashable | None) -> EdgeList:
        tails, heads, walk = self._edges()
        weights, types, names = np.ones(len(heads)), [], {None: None}

        def edge_at(start: int, k: int) -> tuple[Hashable, Hashable]:
            return self.nodes[tails[start + k]], self.nodes[heads[start + k]]

        for start in range(0, len(heads) if {weight, edge_type} != {None} else 0, _AT_ONCE):
            batch = list(islice(walk, _AT_ONCE))
            if not {weight, edge_type} <= names.keys():
                names |= dict.fromkeys(chain.from_iterable(filter(None, batch)))
            if weight is not None and weight in names:
                values = [data.get(weight, 1.0) for data in batch]
                weights[start : start + _AT_ONCE] = checked_weights(values, partial(edge_at, start))
            if edge_type is not None:
                types += [data.get(edge_type) for data in batch]
        spelt = spelling(weight, names), spelling(edge_type, names)
        if self._any_case and spelt != (weight, edge_type):
            return self.edge_list(*spelt)
        return EdgeList(
            tails, heads, weights, self.G.is_directed(), None if edge_type is None else types
        )

    def edge_attribute_names(self) -> list[Any]:
        return list({name: None for *_, data in self.G.edges(data=True) for name in data})

    def has_edge_attribute(self, name: Hashable) -> bool:
        exact = any(name in data for *_, data in self.G.edges(data=True))
        return exact or (self._any_case and super().has_edge_attribute(name))

    def _edge_frame(self, names: list[Any]) -> Any:
        import pandas as pd

        edge_data = list(self._edges()[2])
        columns = {name: [data.get(name) for data in edge_data] for name in names}
        return pd.DataFrame(columns, range(len(edge_data)))

    def refreshed(self) -> "NetworkXAdapter":
        now = NetworkXAdapter(self.G, any_case=self._any_case)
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

    def write(self, columns: Columns, remove: set[str], nodes: list[Any] | None = None) -> None:
        rows = self._node_data if nodes is None else [self.G.nodes[node] for node in nodes]
        before = list(map(dict, rows))

        def restore() -> None:
            for data, old in zip(rows, before, strict=True):
                data.clear()
                data.update(old)

        self._clear_caches()
        try:
            _assign(rows, dict.fromkeys(remove, [None] * len(rows)) | dict(columns))
        except BaseException:
            undo(restore)
            raise

    @property
    def size(self) -> int:
        return len(self.G)

    def node(self, key: Any, what: str) -> Hashable:
        return plain(key) if key in self.G else super().node(key, what)

    def positions(self, nodes: list[Any]) -> list[int]:
        every = self.nodes
        if all(
            type(node) is int and 0 <= node < len(every) and every[node] == node for node in nodes
        ):
            return nodes
        return super().positions(nodes)

    def attribute_at(self, name: str, nodes: list[Any]) -> list[Any]:
        data = self.G.nodes
        return [data[node].get(name) if node in data else None for node in nodes]

    def neighbours(self, node: Any) -> Collection[Any]:
        # The dicts behind G.adj are several times as quick to walk.
        ahead = self.G._adj[node]
        return {**ahead, **self.G._pred[node]} if self.G.is_directed() else ahead

    def subgraph(self, nodes: list[Any]) -> tuple[Any, Ints]:
        import networkx as nx

        G, place, n_outside = self.G, {node: i for i, node in enumerate(nodes)}, []
        directed, multi = G.is_directed(), G.is_multigraph()
        part = [[nx.Graph, nx.MultiGraph], [nx.DiGraph, nx.MultiDiGraph]][directed][multi]()
        part.add_nodes_from((node, G.nodes[node]) for node in nodes)
        edges: list[Any] = []
        for node in nodes:
            row, beside = G._adj[node], self.neighbours(node)
            # Going through the smaller of the two spares a hub's many edges.
            fewer, more = (beside, place) if len(beside) < len(place) else (place, beside)
            inside = [other for other in fewer if other in more]
            n_outside.append(len(beside) - len(inside))
            for other in inside:
                if other in row if directed else place[other] > place[node]:
                    parallel = row[other].values() if multi else [row[other]]
                    edges += [(node, other, data) for data in parallel]
        part.add_edges_from(edges)
        return part, np.array(n_outside)

    def _clear_caches(self) -> None:
        """Other backends keep converted copies of a graph, and of those that it is a view of."""
        G = self.G
        while G is not None:
            if cache := getattr(G, "__networkx_cache__", None):
                cache.clear()
            G = getattr(G, "_graph", None)


def _assign(nodes: list[dict[Any, Any]], columns: Columns) -> None:
    for start in range(0, len(nodes), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        batch = nodes[rows]
        for name, values in columns.items():
            for data, value in zip(batch, values[rows], strict=True):
                if value is None:
                    data.pop(name, None)
                else:
                    data[name] = value
