"""Edges as events that befall a node, each with a row of numbers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from nx_anisodiff.data import Layer
from nx_anisodiff.data.columns import by_name
from nx_anisodiff.data.edge_columns import EdgeColumn, EdgeValues
from nx_anisodiff.data.links import MAX_LAYERED_TYPES
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, divide, every_so_often

from .past import Past

_SAMPLE, _MOST_COLUMNS = 20_000, 32


class Events(NamedTuple):
    nodes: Ints
    times: Floats
    #: The rows of some of them, and the user's column that each number comes from.
    rows: Callable[[Ints], Floats]
    names: list[str]


@dataclass(frozen=True, eq=False)
class Relation:
    """One kind of edge. An event has the edge's columns, and those of the node at its far end.

    If that node refers to one other, as an order does to its product, it has that one's too.
    """

    layer: Layer
    columns: list[EdgeColumn]
    #: By the type of edge that leads on from the far end, or None for the far end itself.
    far_columns: dict[str | None, list[EdgeColumn]]
    #: The mean row of an event.
    centre: Floats

    @classmethod
    def fit(cls, past: Past, layer: Layer, t: float, subjects: Mask) -> Self | None:
        edges, _, far = _edges_at(past, layer, subjects)
        if not (there := past.came[edges] <= t).any():
            return None
        edges, far = (every_so_often(rows[there], _SAMPLE) for rows in (edges, far))
        links, table, own, beyond = past.links, past.table, [], {}
        if links.table is not None:
            own = _columns_in(links.table.iloc[np.flatnonzero(links.kept)[edges]])
        for way in [None, *_references(past, layer, t, far)] if table and table.named else []:
            assert table
            rows = _onward(past, way, far, past.came[edges])
            if len(rows := table.places[rows[(rows >= 0) & table.present[rows]]]):
                beyond[way] = _columns_in(table.values.iloc[rows])
        relation = cls(layer, own, beyond, np.zeros(1))
        _, times, read, _ = relation._uncentred(past, subjects)
        sample = read(every_so_often(np.flatnonzero(times <= t), _SAMPLE))
        centre = divide(np.nansum(sample, axis=0), np.isfinite(sample).sum(axis=0))
        return replace(relation, centre=centre)

    def events(self, past: Past, subjects: Mask) -> Events:
        """Those of these nodes. Their rows are centred, and 0 in a gap."""
        found = self._uncentred(past, subjects)
        return found._replace(rows=lambda which: np.nan_to_num(found.rows(which) - self.centre))

    def _uncentred(self, past: Past, subjects: Mask) -> Events:
        edges, nodes, far = _edges_at(past, self.layer, subjects)
        times, everywhere = past.came[edges], np.ones(len(edges), bool)
        parts = [(c.column.name, past.of_edges(c).at(edges), everywhere) for c in self.columns]
        for way, columns in self.far_columns.items():
            assert past.table
            rows = _onward(past, way, far, times)
            rows = np.where(rows < 0, -1, past.table.places[rows])
            parts += [(c.column.name, past.of_nodes(c).at(rows), rows >= 0) for c in columns]

        def read(which: Ints) -> Floats:
            blocks = (
                np.where(there[which, np.newaxis], _as_numbers(own.at(which)), np.nan)
                for _, own, there in parts
            )
            return np.hstack([np.zeros((len(which), 0)), *blocks])

        names = [name for name, own, _ in parts for _ in _as_numbers(own.at(edges[:0])).T]
        return Events(nodes, times, read, names)


def relations_of(past: Past, t: float, subjects: Mask) -> list[Relation]:
    """The commonest types at these nodes by that time, in each direction."""
    links = past.links
    at_hand = (past.came <= t) & (subjects[links.tails] | subjects[links.heads])
    sizes = dict(zip(links.type_names, np.bincount(links.types[at_hand]), strict=False))
    types: list[Any] = sorted(sizes, key=lambda name: (-sizes[name], name))[:MAX_LAYERED_TYPES]
    ways: Any = ("successors", "predecessors") if links.directed else ("neighbours",)
    layers = (Layer(way, name) for name in types or [None] for way in ways)
    return [*filter(None, (Relation.fit(past, layer, t, subjects) for layer in layers))]


def _edges_at(past: Past, layer: Layer, subjects: Mask) -> tuple[Ints, Ints, Ints]:
    """The edges of this layer at these nodes; the node of each; and its far end."""
    links, found = past.links, []
    wanted = True if layer.type is None else links.types_among([layer.type]) == 0
    sides = {"successors": (links.tails, links.heads), "predecessors": (links.heads, links.tails)}
    for own, far in [sides[layer.way]] if layer.way in sides else sides.values():
        edges = np.flatnonzero(wanted & subjects[own])
        found.append((edges, own[edges], far[edges]))
    edges, own, far = map(np.concatenate, zip(*found, strict=True))
    return edges, own, far


def _references(past: Past, layer: Layer, t: float, far: Ints) -> list[str]:
    """The other types of which some of these nodes had an edge leaving, and none had two."""
    links, found = past.links, []
    leaving = (past.came <= t) & np.isin(links.tails, far) & links.directed
    for code in np.unique(links.types[leaving]) if links.type_names else ():
        if np.bincount(links.tails[leaving & (links.types == code)]).max() == 1:
            found.append(links.type_names[code])
    return sorted(name for name in found if name != layer.type)[:MAX_LAYERED_TYPES]


def _onward(past: Past, way: str | None, far: Ints, times: Floats) -> Ints:
    """Where each node's first edge of this type leads, or -1 if it had none by its time."""
    if way is None:
        return far
    edges = np.flatnonzero(past.links.types_among([way]) == 0)
    edges = edges[np.argsort(past.came[edges], kind="stable")]
    tails, first = np.unique(past.links.tails[edges], return_index=True)
    heads, came = np.full(len(past), -1), np.zeros(len(past))
    heads[tails], came[tails] = past.links.heads[edges[first]], past.came[edges[first]]
    return np.where(came[far] <= times, heads[far], -1)


def _columns_in(frame: Any) -> list[EdgeColumn]:
    """Another date of an event, such as when it was closed, may lie in the future."""
    fitted = (EdgeColumn.fit(*item) for item in by_name(frame.dropna(axis=1, how="all")))
    return [own for own in fitted if own and own.column.kind != "date"][:_MOST_COLUMNS]


def _as_numbers(values: EdgeValues) -> Floats:
    """Of a number: itself, and whether it is among the lowest, among the highest, or a gap."""
    codes, last = values.codes, values.flags.shape[1] - 1
    if values.numbers is None:
        return values.flags[codes].toarray()
    return np.column_stack([values.numbers, codes == 0, codes == last, codes > last])
