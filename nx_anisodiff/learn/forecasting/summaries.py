"""Describe a node as it was at a date: by its values, its edges, its features and those near it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nx_anisodiff.data.columns import PERIODS, Column, fit_columns
from nx_anisodiff.data.embedding import N_AXES, leading_axes
from nx_anisodiff.data.features import Encoder
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, Mask, divide

from ..sources import Evidence
from ..stack import for_learners
from .events import HALF_LIVES, Fading, Past, Relation, relations_of

_OWN, _NEARBY, _EDGES = "(its past values)", "(the values near it)", "(edges)"
# Between neighbours, an edge fades with this half-life in horizons, and is dropped at this age.
_HALF_LIFE_OF_A_TIE, _OLDEST_TIE = 4, 24
# In a database it takes so many steps to reach a like node: a driver, by way of the team.
_STEPS = 4
# A mean of the values nearby is halved where this weight of them has arrived.
_LITTLE = 0.01
# A season is learned once it has come round so many times.
_SEASONS = 3

#: Ascending dates, each with the nodes that are asked about then.
Dates = Sequence[tuple[float, Ints]]


@dataclass(frozen=True, eq=False)
class Description:
    encoder: Encoder | None
    axes: Floats | None
    dates: list[Column]

    @classmethod
    def fit(cls, past: Past, subjects: Mask, seed: int) -> Self:
        if not (table := past.table and past.table.only(np.flatnonzero(subjects))):
            return cls(None, None, [])
        dates = []
        if table.named and past.timeline.clock.dates:
            dates = [column for column in fit_columns(table.values) if column.kind == "date"]
            others = [name for name in table.values if all(str(name) != c.name for c in dates)]
            table = replace(table, values=table.values[others])
        encoder, _, (_, rows) = Encoder.fit(table, seed)
        axes = leading_axes(rows) if encoder.embedder.counts or rows.shape[1] > N_AXES else None
        return cls(encoder if rows.shape[1] else None, axes, dates)

    def read(self, past: Past) -> tuple[Floats, list[str], Floats]:
        """For all the nodes: their numbers, the column that each comes from, and their dates."""
        table, numbers, names = past.table, np.zeros((len(past), 0), np.float32), []
        dates = np.full((len(past), len(self.dates)), np.nan)
        if table and self.encoder:
            measured, rows = self.encoder.embedder(self.encoder.matrix(table))
            leading = measured[:, :0] if self.axes is None else rows @ self.axes
            numbers = table.placed(np.hstack([measured, leading]))
            names = self.encoder.measured_names + ["(features)"] * leading.shape[1]
        for j, column in enumerate(self.dates):
            assert table
            dates[table.present, j] = column.read(past.cells(column)).numbers
        return numbers, names, dates


@dataclass(frozen=True, eq=False)
class Summaries:
    """How the past is read. It is settled at one time, from nothing later."""

    relations: list[Relation]
    description: Description
    #: The mean of the values, and the periods of the calendar that the history has shown.
    mean: Floats
    periods: list[float]

    @classmethod
    def fit(cls, past: Past, t: float, seed: int) -> Self:
        known = past.history.only(past.history.known_at <= t)
        subjects, span = np.bincount(known.nodes, minlength=len(past)) > 0, np.ptp(known.times)
        periods = [p for p in PERIODS if known.horizon.length < p <= span / _SEASONS]
        return cls(
            relations_of(past, t, subjects),
            Description.fit(past, subjects, seed),
            known.task.mean,
            periods if past.timeline.clock.dates else [],
        )

    @property
    def width(self) -> int:
        """Roughly how many numbers describe a node."""
        encoder = self.description.encoder
        own = len(encoder.embedder.measurements.columns) if encoder else 0
        return own + len(HALF_LIVES) * (10 + sum(len(kind.centre) for kind in self.relations))

    def at_dates(self, past: Past, asked: Dates) -> Iterator[list[Evidence]]:
        """For each of some ascending dates, the evidence on the nodes that are asked about then."""
        numbers, names, dates = self.description.read(past)
        # The columns of a table come with the events, and those of a matrix with the neighbours.
        beside = numbers[:, -N_AXES:] if past.table and not past.table.named else None
        parts = [
            self._values(past, asked, beside),
            self._events(past, asked),
            self._features(past, asked, numbers, _places(names), dates),
        ]
        for (_, nodes), *found in zip(asked, *parts, strict=True):
            pieces = (piece for own in found for piece in own if piece.values.size)
            yield [p._replace(values=p.values.reshape(len(nodes), -1).astype("f")) for p in pieces]

    def _values(self, past: Past, asked: Dates, beside: Floats | None) -> Iterator[list[Evidence]]:
        """What a node's own values were, those near it, and those of all the nodes."""
        history, n, task = past.history, len(past), past.history.task
        known = task.known - self.mean
        mixed = for_learners(Evidence("", "", known, votes=True), task)
        whole, values = (
            Fading(n, history.nodes, history.known_at, own.__getitem__, history.horizon.length)
            for own in (known, mixed)
        )
        last, heard, n_known = np.zeros((n, mixed.shape[1])), np.zeros(n, bool), 0
        for (t, nodes), (P, degree) in zip(asked, _ties(past, asked), strict=True):
            whole.advance(t)
            values.advance(t)
            new = slice(n_known, n_known := int(history.known_at.searchsorted(t, "right")))
            last[history.nodes[new]], heard[history.nodes[new]] = mixed[new], True
            usual = self.mean + _means(whole.sums(t, nodes)[1], 1)
            vote = task.logits(usual) - task.logits(self.mean[np.newaxis])
            own = *values.summed_up(t, nodes), last[nodes]
            pieces = [Evidence(_OWN, "past values", vote, votes=True)]
            pieces += [Evidence(_OWN, "past values", columns) for columns in own]

            sums = np.zeros((n, 2, 1 + mixed.shape[1]))
            sums[heard] = values.sums(t, np.flatnonzero(heard))[:2].transpose(1, 0, 2)
            level = np.tile(_means(sums[heard].sum(axis=0), 1), (len(nodes), 1, 1))
            pieces.append(Evidence("(the date)", "past values", level))
            for _ in range(_STEPS):
                sums = (P @ sums.reshape(n, -1)).reshape(sums.shape)
                pieces.append(Evidence(_NEARBY, "edges", _means(sums[nodes], _LITTLE)))
            busy, near = np.log1p(degree), P[nodes]
            pieces.append(Evidence(_EDGES, "edges", np.column_stack([busy[nodes], near @ busy])))
            if beside is not None:
                pieces.append(Evidence("(features)", "edges and features", near @ beside))
            yield pieces

    def _events(self, past: Past, asked: Dates) -> Iterator[list[Evidence]]:
        subjects = np.zeros(len(past), bool)
        for _, nodes in asked:
            subjects[nodes] = True
        place, horizon, streams = subjects.cumsum() - 1, past.history.horizon.length, []
        for relation in self.relations:
            owners, times, rows, names = relation.events(past, subjects)
            fading = Fading(place[-1] + 1, place[owners], times, rows, horizon)
            kind = relation.layer.type
            streams.append((f"(edges of type {kind})" if kind else _EDGES, fading, _places(names)))
        for t, nodes in asked:
            pieces = []
            for title, fading, columns in streams:
                fading.advance(t)
                means, counts = fading.summed_up(t, place[nodes])
                pieces.append(Evidence(title, "edges", counts))
                pieces += [Evidence(c, "edges and features", means[:, columns[c]]) for c in columns]
            yield pieces

    def _features(
        self, past: Past, asked: Dates, numbers: Floats, columns: dict[str, Ints], dates: Floats
    ) -> Iterator[list[Evidence]]:
        for t, nodes in asked:
            own, ages = numbers[nodes], (t - dates[nodes]) / past.history.horizon.length
            pieces = [Evidence(name, "features", own[:, columns[name]]) for name in columns]
            ages = np.where(ages >= 0, np.log1p(abs(ages)), -1)
            for column, age in zip(self.description.dates, ages.T, strict=True):
                pieces.append(Evidence(column.name, "features", age))
            angles = np.tile([2 * np.pi * t / period for period in self.periods], (len(nodes), 1))
            season = np.hstack([np.cos(angles), np.sin(angles)])
            yield [*pieces, Evidence("(the date)", "past values", season)]


def _ties(past: Past, asked: Dates) -> Iterator[tuple[Csr, Floats]]:
    """At each date: the mean over each node's neighbours, and the weight of its edges.

    The recent edges weigh most.
    """
    links, order, horizon = past.links, np.argsort(past.came, kind="stable"), past.history.horizon
    tails, heads = links.tails[order], links.heads[order]
    times, unfaded = past.came[order], past.unit * links.weights[order]
    for t, _ in asked:
        oldest = t - _OLDEST_TIE * horizon.length
        n_always, start, stop = times.searchsorted([-np.inf, oldest, t], "right")
        edges, ages = np.r_[:n_always, start:stop], (t - times[start:stop]) / horizon.length
        weights = unfaded[edges]
        weights[n_always:] *= np.exp2(-ages / _HALF_LIFE_OF_A_TIE)
        W = Csr((weights, (tails[edges], heads[edges])), (len(past), len(past)))
        degree = (W := W + W.T).sum(axis=1)
        W.data = divide(W.data, degree.repeat(np.diff(W.indptr)))
        yield W, degree


def _places(names: list[str]) -> dict[str, Ints]:
    """By the user's column, where its numbers are."""
    return {name: np.flatnonzero(np.equal(names, name)) for name in dict.fromkeys(names)}


def _means(sums: Floats, imagined: float) -> Floats:
    return sums[..., 1:] / (sums[..., :1] + imagined)
