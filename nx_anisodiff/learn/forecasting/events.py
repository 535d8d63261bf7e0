"""The past as events that befall a node, and their counts and means, which fade with age.

One pass through the dates serves them all: the sums of one date are faded, and the new events are
added. So the work grows with the events plus the dates, and not with their product.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data import Layer, Links, NodeTable, Timeline
from nx_anisodiff.data.columns import Column, places
from nx_anisodiff.data.edges import MAX_LAYERED_TYPES, EdgeColumn, EdgeValues, Way, fit_edge_columns
from nx_anisodiff.data.tasks.history import History
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, Mask, divide, every_so_often

if TYPE_CHECKING:
    import pandas as pd

#: In horizons. Under the last nothing fades, and what was always there counts too.
HALF_LIVES = np.array([1, 4, 16, np.inf])
# Where its events weigh this much, a mean goes halfway to that of the next half-life.
_LITTLE = 0.3
_EVENTS_AT_ONCE = 100_000
_SAMPLE, _MOST_COLUMNS = 20_000, 32


@dataclass(frozen=True, eq=False)
class Past:
    """All that a forecast may read, each part with the time at which it became known."""

    timeline: Timeline
    table: NodeTable | None
    history: History
    #: The user's weights are this multiple of those of the links.
    unit: float

    def __len__(self) -> int:
        return len(self.timeline.nodes)

    @property
    def links(self) -> Links:
        assert self.timeline.links
        return self.timeline.links

    @cached_property
    def came(self) -> Floats:
        """When each edge came."""
        return self.timeline.came(self.links.tails, self.links.heads, self.timeline.edges)

    def cells(self, column: Column) -> "pd.Series":
        assert self.table
        if not self.table.named:
            raise AnisodiffError(
                "The model was fitted on named columns, so features must be a table."
            )
        return self.table.values.iloc[:, places([column.name], self.table.values.columns)[0]]


class Fading:
    """Event e befell ``owners[e]``, one of `n`, at ``times[e]``, and has the row ``rows([e])``.

    A gap in a row counts as 0.
    """

    def __init__(
        self, n: int, owners: Ints, times: Floats, rows: Callable[[Ints], Floats], horizon: float
    ) -> None:
        self._order = np.argsort(times, kind="stable")
        self._owners, self._times = owners[self._order], times[self._order]
        self._rows, self._horizon, self._n_added = rows, horizon, 0
        #: By half-life and owner: the weight of its events, and then the weighted sum of the rows.
        self._sums = np.zeros((len(HALF_LIVES), n, 1 + rows(owners[:0]).shape[1]))
        #: When each owner's first and last dated events came. Its sums stand as of the last.
        self._first, self._last = np.full((2, n), np.nan)

    def advance(self, t: float) -> None:
        """Take in all that had happened by `t`, which never goes back."""
        stop = int(self._times.searchsorted(t, "right"))
        for start in range(self._n_added, stop, _EVENTS_AT_ONCE):
            new = slice(start, min(stop, start + _EVENTS_AT_ONCE))
            touched, which = np.unique(self._owners[new], return_inverse=True)
            times, before = self._times[new], self._last[touched]
            dated = np.where(np.isfinite(times), times, np.nan)
            np.fmin.at(self._first, self._owners[new], dated)
            np.fmax.at(self._last, self._owners[new], dated)
            now = self._last[touched]
            rows = np.column_stack(
                [np.ones(len(times)), np.nan_to_num(self._rows(self._order[new]))]
            )
            self._sums[:, touched] *= self._weights(now - before)[..., np.newaxis]
            for sums, weights in zip(self._sums, self._weights(now[which] - dated), strict=True):
                sums[touched] += Csr((weights, (which, np.arange(len(which))))) @ rows
        self._n_added = stop

    def sums(self, t: float, owners: Ints) -> Floats:
        return self._sums[:, owners] * self._weights(t - self._last[owners])[..., np.newaxis]

    def summed_up(self, t: float, owners: Ints) -> tuple[Floats, Floats]:
        """The means of these owners' rows, and the counts of their events.

        The means have the shape (owners, columns, half-lives). Each is drawn to that of the next
        half-life, and the last to 0. The counts end with how near the first and last events are.
        """
        sums, means = self.sums(t, owners), [np.zeros(1)]
        for own in sums[::-1]:
            means.append((own[:, 1:] + _LITTLE * means[-1]) / (own[:, :1] + _LITTLE))
        ages = (t - np.array([self._first[owners], self._last[owners]])) / self._horizon
        counts = np.vstack([np.log1p(sums[..., 0]), np.nan_to_num(1 / (1 + ages))])
        return np.stack(means[:0:-1], axis=-1), counts.T

    def _weights(self, ages: Floats) -> Floats:
        """For each half-life. What has no age counts only under the last."""
        weights = np.nan_to_num(np.exp2(-ages / (self._horizon * HALF_LIVES[:, np.newaxis])))
        weights[-1] = 1
        return weights


class Events(NamedTuple):
    nodes: Ints
    times: Floats
    #: The centred rows of some of them, with NaN in the gaps; and the user's column of each number.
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
        beyond = {}
        if past.table and past.table.named:
            for way in None, *_references(past, layer, t, far):
                rows = _far_rows(past, way, far, past.came[edges])
                if len(rows := rows[rows >= 0]):
                    beyond[way] = _columns_in(past.table.values.iloc[rows])
        relation = cls(layer, _columns_in(past.links.rows_at(edges)), beyond, np.zeros(1))
        _, times, read, _ = relation.events(past, subjects)
        sample = read(every_so_often(np.flatnonzero(times <= t), _SAMPLE))
        centre = divide(np.nansum(sample, axis=0), np.isfinite(sample).sum(axis=0))
        return replace(relation, centre=centre)

    def events(self, past: Past, subjects: Mask) -> Events:
        """Those of these nodes."""
        edges, nodes, far = _edges_at(past, self.layer, subjects)
        times, everywhere = past.came[edges], np.ones(len(edges), bool)
        parts = [(c.column.name, past.links.read(c).at(edges), everywhere) for c in self.columns]
        for way, columns in self.far_columns.items():
            rows = _far_rows(past, way, far, times)
            parts += [
                (c.column.name, c.read(past.cells(c.column)).at(rows), rows >= 0) for c in columns
            ]

        def read(which: Ints) -> Floats:
            blocks = (
                np.where(there[which, np.newaxis], _as_numbers(own.at(which)), np.nan)
                for _, own, there in parts
            )
            return np.hstack([np.zeros((len(which), 0)), *blocks]) - self.centre

        names = [name for name, own, _ in parts for _ in _as_numbers(own.at(edges[:0])).T]
        return Events(nodes, times, read, names)


def relations_of(past: Past, t: float, subjects: Mask) -> list[Relation]:
    """The commonest types at these nodes by that time, in each direction."""
    links = past.links
    at_hand = (past.came <= t) & (subjects[links.tails] | subjects[links.heads])
    sizes = dict(zip(links.type_names, np.bincount(links.types[at_hand]), strict=False))
    types: list[str | None] = [*sorted(sizes, key=lambda name: (-sizes[name], name))] or [None]
    ways: list[Way] = ["successors", "predecessors"] if links.directed else ["neighbours"]
    layers = (Layer(way, name) for name in types[:MAX_LAYERED_TYPES] for way in ways)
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


def _far_rows(past: Past, way: str | None, far: Ints, times: Floats) -> Ints:
    """The row in the table for each of these nodes, or for where its first edge of a type leads.

    It is -1 if there is no such row, or if there was no such edge by its time.
    """
    assert past.table
    if way is None:
        return past.table.places[far]
    edges = np.flatnonzero(past.links.types_among([way]) == 0)
    edges = edges[np.argsort(past.came[edges], kind="stable")]
    tails, first = np.unique(past.links.tails[edges], return_index=True)
    rows, came, edges = np.full(len(past), -1), np.zeros(len(past)), edges[first]
    rows[tails], came[tails] = past.table.places[past.links.heads[edges]], past.came[edges]
    return np.where(came[far] <= times, rows[far], -1)


def _columns_in(frame: "pd.DataFrame | None") -> list[EdgeColumn]:
    """Another date of an event, such as when it was closed, may lie in the future."""
    return [own for own in fit_edge_columns(frame) if own.column.kind != "date"][:_MOST_COLUMNS]


def _as_numbers(values: EdgeValues) -> Floats:
    """Of a number: itself, and whether it is among the lowest, among the highest, or a gap."""
    codes, last = values.codes, values.flags.shape[1] - 1
    if values.numbers is None:
        return values.flags[codes].toarray()
    return np.column_stack([values.numbers, codes == 0, codes == last, codes > last])
