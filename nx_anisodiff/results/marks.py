"""Find the marks that tell the labels, and that the open nodes lack.

A mark is the nodes on one side of a threshold, in any evidence that a method can read. If the open
nodes are a mixture of the labelled classes, each class brings its marks along. So a mark that they
lack leaves its class no room among them (Blanchard, Lee and Scott 2010).
"""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from nx_anisodiff.data import Data, Features
from nx_anisodiff.data.adapters.reading import EDGE_COLUMN, EDGE_TYPE, GUESSES
from nx_anisodiff.data.embedding import dense
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    divide,
    every_so_often,
    membership,
)
from nx_anisodiff.learn.sources.edges import edge_summaries

#: Evidence repeats the labels if it shares so much with them.
REPEATS = 0.97
# A mark tells if the labels explain so much of it. That can add 15 points to an estimate.
_TELLS = 0.15
# A mark is lacking if it leaves its class less than this part of its share among the labels. That
# class may just have been labelled more, so a mark that tells less must leave far less room.
_LACKING = 0.6
# The chance that random labels raise a suspicion; and the labels that go into allowing for luck.
_FALSE_ALARM, _SPARE_LABELS = 0.01, 6
_FEWEST, _SAMPLE, _MOST_COLUMNS, _MOST_TYPES = 10, 5000, 32, 32


class Piece(NamedTuple):
    """Some evidence as numbers, with a row for each node, and the name of each column's origin."""

    values: Any
    names: Sequence[Any]
    #: The nodes that it can describe.
    present: Mask

    def of(self, name: Hashable) -> Any:
        return self.values[:, [j for j, own in enumerate(self.names) if own == name]]


class Mark(NamedTuple):
    name: Hashable
    nodes: Mask
    #: The share of it that the labels explain, or of the positives that have it.
    told: float
    #: Whether its evidence is the same on all the open nodes, as a gap or a default is.
    blank: bool


class Cut(NamedTuple):
    """The mark ``sign * x >= least``, which is lacking below a `ratio` of the labels' share."""

    gain: float
    sign: int
    least: float
    told: float
    ratio: float


@dataclass(eq=False)
class Comparison:
    """The labels of a task beside the nodes that they should stand for."""

    task: Task
    is_open: Mask
    among: Mask | None

    @cached_property
    def sample(self) -> Task:
        """As many of each class as fit, so that a rare one stays whole."""
        strata, most = self.task.strata, _SAMPLE // (self.task.strata.max() + 1)
        parts = [every_so_often(np.flatnonzero(strata == s), most) for s in np.unique(strata)]
        return self.task.subset(np.sort(np.concatenate(parts)))

    @cached_property
    def basis(self) -> Floats:
        """Orthonormal columns that span what the sample's labels can explain."""
        known = self.sample.known - self.sample.known.mean(axis=0, dtype=float)
        sizes, directions = np.linalg.eigh(known.T @ known)
        return known @ (directions[:, sizes > 1e-6] / np.sqrt(sizes[sizes > 1e-6]))

    def explained(self, columns: Floats) -> Floats:
        """The share of the variance of each of the sample's columns that the labels explain."""
        centred = _centred(columns)
        return divide(((self.basis.T @ centred) ** 2).sum(axis=0), (centred**2).sum(axis=0))

    def marks(self, piece: Piece) -> Iterator[Mark]:
        alike = self.is_open & piece.present
        others = np.flatnonzero(alike if alike.sum() >= len(self.task) else self.is_open)
        if min(len(self.task), len(others)) < _FEWEST:
            return
        rows = every_so_often(others, 2 * _SAMPLE)
        own, other = piece.values[self.sample.rows], piece.values[rows]
        places: Ints = np.arange(min(len(piece.names), _MOST_COLUMNS))
        if len(piece.names) > _MOST_COLUMNS:
            places = _differing(own, other)[: 10 * _MOST_COLUMNS]
            places = places[np.argsort(-self.explained(dense(own[:, places])), kind="stable")]
        places = places[:_MOST_COLUMNS]
        columns = (dense(part[:, places]).T.astype(float) for part in (own, other))
        for j, x, x_open in zip(places.tolist(), *columns, strict=True):
            cuts = [self._cut(sign, x, x_open, len(others)) for sign in (1, -1)]
            if (cut := max(cuts)).gain > 0:
                nodes = cut.sign * dense(piece.values[:, [j]])[:, 0].astype(float) >= cut.least
                if self._lacking(nodes, others, cut, len(piece.names)):
                    yield Mark(piece.names[j], nodes, cut.told, self._blank(piece, j, others))

    def _cut(self, sign: int, x: Floats, x_open: Floats, n_open: int) -> Cut:
        """Of the marks at one end of a column, the one that tells most and is most lacking."""
        order, (n, freedom) = np.argsort(-sign * x, kind="stable"), self.basis.shape
        ranked = sign * x[order]
        ends = np.flatnonzero(np.append(ranked[1:] < ranked[:-1], True))
        share = (ends + 1) / n
        on_open = 1 - np.sort(sign * x_open).searchsorted(ranked[ends]) / len(x_open)
        if self.task.teaches:
            few = 1 + np.flatnonzero(on_open < share * _LACKING).max(initial=0)
            ends, share, on_open = ends[:few], share[:few], on_open[:few]
            sums = self.basis[order[: ends[-1] + 1]].cumsum(axis=0)[ends]
            left = (1 - divide((sums**2).sum(axis=1), n * share * (1 - share))).round(9)
            told = 1 - left * n / max(n - freedom - _SPARE_LABELS, 1)
            told[told < _TELLS] = 0
            most = share * _LACKING * told**3
        else:  # positives differ from the others anyway, and must be most of the marked nodes
            told, most = share * (share >= 0.5), share * len(self.task) / n_open / 2
        gain = told * (on_open < most) * (share**0.5 - on_open**0.5)
        i = int(gain.argmax())
        return Cut(gain[i], sign, ranked[ends[i]], told[i], most[i] / share[i])

    def _lacking(self, marked: Mask, others: Ints, cut: Cut, n_columns: int) -> bool:
        """On all the open nodes, beyond chance, and on those that are asked about too."""
        own, found = marked[self.task.rows], marked[others]
        asked = found if self.among is None else marked[self.is_open & self.among]
        rate = max(found.mean(), asked.mean() if len(asked) >= _FEWEST else 0)
        counts = np.array([np.bincount(x, minlength=2) for x in (own, found)])
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        nats = np.sum(counts * np.log(np.where(counts, divide(counts, expected), 1)))
        chance = math.erfc(abs(nats) ** 0.5) / 2  # the G-test, on one side
        return bool(chance * n_columns < _FALSE_ALARM and rate < cut.ratio * own.mean())

    def _blank(self, piece: Piece, j: int, others: Ints) -> bool:
        """A value that few labels have, such as no activity at all, may be a true one."""
        values = piece.of(piece.names[j])
        learned = _vary(values[self.task.rows])
        x = dense(piece.values[:, [j]]).astype(float)
        own, value = x[self.sample.rows], x[others[0], 0]
        usual = min(np.mean(own <= value), np.mean(own >= value)) >= 0.25
        copy = not self.task.teaches or self.explained(own)[0] >= REPEATS
        return bool((usual or copy) and not _vary(values[others])[learned].any())


def pieces_of(data: Data, task: Task, is_open: Mask, learns: bool) -> Iterator[Piece]:
    """A method that `learns` also reads the edges' columns and the guesses."""
    everyone, links = np.ones(len(data), bool), data.links
    if data.columns:
        yield columns_of(data.columns)
    if links and links.type_names:
        ways = [[links.tails], [links.heads]] if links.directed else [[links.tails, links.heads]]
        types = membership(links.types.astype(int), len(links.type_names), np.float32)
        counts = sparse.hstack([links.at(len(data), *sides) @ types for sides in ways], "csr")
        yield Piece(counts, [(EDGE_TYPE, name) for name in links.type_names] * len(ways), everyone)
        yield from _linked_rows(data, task, is_open | task.labelled)
    if learns and data.schema.edge_columns:
        for name, values in edge_summaries(data.compiled).items():
            for side in np.hsplit(values, 1 + bool(links and links.directed)):
                yield Piece(side, [(EDGE_COLUMN, name)] * side.shape[1], everyone)
    if learns and data.guesses:
        scores = data.guesses.scores
        yield Piece(scores, [GUESSES] * scores.shape[1], np.asarray(scores.any(axis=1)))


def columns_of(features: Features) -> Piece:
    """By the user's own names; or by place, in a matrix."""
    table, width = features.table, features.encoder.width
    names: Sequence[Any] = range(width)
    if table.named:
        own = {str(name): name for name in table.values}  # "x 2" is a place in the vector "x"
        names = features.encoder.names(np.arange(width))
        names = [own.get(name, own.get(name.rpartition(" ")[0])) for name in names]
    return Piece(table.placed(features.matrix), names, table.present)


def _linked_rows(data: Data, task: Task, wanted: Mask) -> Iterator[Piece]:
    """For each type of edge, the mean of those columns that only the other tables have."""
    features, links, n = data.features, data.links, len(data)
    if not (features and links and len(task)):
        return
    foreign = np.flatnonzero(np.ptp(features.measured[task.rows], axis=0) == 0)
    names = columns_of(features).names
    names = [names[j] for j in features.encoder.embedder.measurements.columns[foreign]]
    touching = links.types[task.labelled[links.tails] | task.labelled[links.heads]]
    values = np.ascontiguousarray(features.measured[:, foreign])
    for number in np.unique(touching)[: _MOST_TYPES if names else 0]:
        arcs = links.matrix(n, links.types == number)
        arcs = Csr(arcs + arcs.T)[wanted].astype(bool).astype(np.float32)
        sums, counts = arcs @ values, arcs.sum(axis=1)[:, np.newaxis]
        means = divide(sums - counts * (sums.sum(axis=0, dtype=float) / counts.sum()), counts)
        place = membership(np.where(wanted, wanted.cumsum() - 1, -1), len(means), np.float32)
        yield Piece(place @ Csr(means.round(3).astype(np.float32)), names, wanted)


def _differing(own: Any, other: Any) -> Ints:
    """The columns whose mean, spread or number of zeros differs beyond chance, the surest first."""
    weights = np.repeat([1 / own.shape[0], -1 / other.shape[0]], [own.shape[0], other.shape[0]])
    both: Any = (sparse.vstack if sparse.issparse(own) else np.vstack)([own, other])
    used = np.unique(both.indices) if sparse.issparse(both) else np.arange(both.shape[1])
    if sparse.issparse(both):
        both = Csr(
            (both.data, used.searchsorted(both.indices), both.indptr), (len(weights), len(used))
        )
        parts = [both != 0, both / max(abs(both.data).max(initial=0), 1)]
    else:
        parts = [both != 0, centred := _centred(both), abs(centred)]
    z = np.zeros(both.shape[1])
    for x in (part.astype(float, copy=False) for part in parts):
        variance = (x * x).mean(axis=0) - x.mean(axis=0) ** 2
        z = np.maximum(z, divide((x.T @ weights) ** 2, variance * (weights @ weights)) ** 0.5)
    order = np.argsort(-z, kind="stable")
    return used[order[z[order] > 1.5 + np.sqrt(2 * np.log(2 + len(z)))]]


def _centred(columns: Any) -> Floats:
    """And scaled, so that no square overflows."""
    scaled = divide(columns := columns.astype(float), abs(columns).max(axis=0))
    return scaled - scaled.mean(axis=0)


def _vary(values: Any) -> Mask:
    return np.ravel(dense(values.max(axis=0)) != dense(values.min(axis=0)))
