"""NetworkX graphs, multigraphs and views."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, compress, repeat
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Ints

from .base import Columns, Edges, Holder, or_undo
from .frames import plain

if TYPE_CHECKING:
    import networkx as nx

#: The attributes of one node or edge.
Record = dict[Hashable, Any]
# So many dicts stay in the processor's cache between two passes over them.
_AT_ONCE = 1024


class Records:
    """A dict for each node or edge. Like a DataFrame, it lists and gives its columns by name.

    `walk` goes through the dicts anew each time, which is quicker than listing them first.
    """

    def __init__(self, walk: Callable[[], Iterable[Record]]) -> None:
        self.walk = walk

    @cached_property
    def _names(self) -> dict[Hashable, None]:
        return dict.fromkeys(chain.from_iterable(filter(None, self.walk())))

    def __iter__(self) -> Iterator[Hashable]:
        return iter(self._names)

    def __contains__(self, name: Hashable) -> bool:
        return name in next(iter(self.walk()), ()) or name in self._names

    def __getitem__(self, name: Hashable) -> list[object]:
        return [data.get(name) for data in self.walk()]


class NetworkXAdapter(Holder):
    def __init__(self, G: "nx.Graph") -> None:
        self.G, self.notes = G, G.graph

    @cached_property
    def nodes(self) -> list[Hashable]:  # type: ignore[override]
        return list(self.G)

    @cached_property
    def attributes(self) -> Records:
        return Records(self._in_node_order(self.G.nodes(data=True)).__iter__)

    def _in_node_order(self, pairs: Iterable[tuple[Hashable, Record]]) -> list[Record]:
        # A view may list its nodes in another order each way that it is asked.
        return list(map(dict(iter(pairs)).__getitem__, self.nodes))

    @cached_property
    def edges(self) -> Edges:
        # The adjacency dicts are far quicker to walk than G.edges.
        rows, n = self._in_node_order(self.G.adjacency()), len(self.nodes)
        multi = self.G.is_multigraph()
        ends = [[v for v, keyed in row.items() for _ in keyed] for row in rows] if multi else rows
        tails = np.arange(n, dtype=np.int32).repeat(np.fromiter(map(len, ends), np.int64, n))
        positions: Iterable[Hashable] = chain.from_iterable(ends)
        # Where each node is its own position, the dearest step of reading is spared.
        if set(map(type, self.nodes)) != {int} or self.nodes != list(range(n)):
            positions = map(self._index.__getitem__, positions)
        heads = np.fromiter(positions, np.int32, len(tails))
        # An undirected edge is listed at both ends. Reading it at the first takes half the time,
        # and agrees with G.edges on an undirected view of opposite arcs that differ in weight.
        read = (tails <= heads) | self.G.is_directed()
        records = Records(partial(_edge_data, rows, multi, bytes(read)))
        return Edges(tails[read], heads[read], self.G.is_directed(), records)

    def detach(self) -> None:
        columns = self.edges.columns
        self.edges = self.edges._replace(columns={name: columns[name] for name in columns})

    def _has_the_nodes_of(self, other: Self) -> bool:
        # The same nodes may come in another order, as a view's do after pickling.
        return self.nodes == other.nodes or {*self.nodes} == {*other.nodes}

    def write(self, columns: Columns, nodes: list[Hashable] | None) -> None:
        G = self.G
        rows = [*self.attributes.walk()] if nodes is None else [G.nodes[node] for node in nodes]
        before = list(map(dict, rows))

        def restore() -> None:
            for data, old in zip(rows, before, strict=True):
                data.clear()
                data.update(old)

        # Other backends keep converted copies of a graph, and of those that it is a view of.
        while G is not None:
            (getattr(G, "__networkx_cache__", None) or {}).clear()
            G = getattr(G, "_graph", None)
        or_undo(lambda: _assign(rows, columns), restore)

    @cached_property
    def size(self) -> int:
        """It is kept, as the nodes are, since a prepared graph does not see later changes."""
        return len(self.G)

    def node(self, key: object, what: str) -> Hashable:
        return plain(key) if key in self.G else super().node(key, what)

    def positions(self, nodes: list[Any]) -> list[int]:
        every = self.nodes
        if all(
            type(node) is int and 0 <= node < len(every) and every[node] == node for node in nodes
        ):
            return nodes
        return super().positions(nodes)

    def attribute_at(self, name: str, nodes: list[Hashable]) -> list[object]:
        data = self.G.nodes
        return [data[node].get(name) if node in data else None for node in nodes]

    def neighbours(self, node: Hashable) -> Collection[Hashable]:
        # The dicts behind G.adj are several times as quick to walk.
        ahead = self.G._adj[node]
        return {**ahead, **self.G._pred[node]} if self.G.is_directed() else ahead

    def subgraph(self, nodes: list[Hashable]) -> tuple["nx.Graph", Ints]:
        G, place, n_outside = self.G, {node: i for i, node in enumerate(nodes)}, []
        directed, multi = G.is_directed(), G.is_multigraph()
        part = empty_graph(directed, multi)
        part.add_nodes_from((node, G.nodes[node]) for node in nodes)
        edges = []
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


def empty_graph(directed: bool, multi: bool) -> "nx.Graph":
    import networkx as nx

    return ((nx.Graph, nx.DiGraph), (nx.MultiGraph, nx.MultiDiGraph))[multi][directed]()


def _edge_data(rows: list[Record], multi: bool, read: bytes) -> Iterator[Record]:
    found = chain.from_iterable(row.values() for row in rows)
    if multi:
        found = chain.from_iterable(keyed.values() for keyed in found)
    return compress(found, read)


def _assign(nodes: list[Record], columns: Columns) -> None:
    for start in range(0, len(nodes), _AT_ONCE):
        rows = slice(start, start + _AT_ONCE)
        batch = nodes[rows]
        for name, values in columns.items():
            for data, value in zip(batch, values[rows] if values else repeat(None), strict=False):
                if value is None:
                    data.pop(name, None)
                else:
                    data[name] = value
