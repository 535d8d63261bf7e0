"""Find the evidence that may have seen the labels, and judge it by all the other evidence.

A mark is the nodes on one side of a threshold, in any evidence that a method can read. If the open
nodes are a mixture of the labelled classes, each class brings its marks along. So a mark that they
lack leaves its class no room among them (Blanchard, Lee and Scott 2010).

Such a mark has two explanations. It was written from the labels, and then the unmarked open nodes
hide more of its class. Or the marked nodes are those that got labelled, and then they do not. A fit
without the suspects tells which, or leaves the question open.
"""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import warn
from nx_anisodiff.data import Data, Features, Sampling
from nx_anisodiff.data.adapters.reading import EDGE_COLUMN, EDGE_TYPE, GUESSES, Names, described
from nx_anisodiff.data.embedding import dense
from nx_anisodiff.data.tasks import LABELS_TO_TELL, Classes, Task
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    divide,
    every_so_often,
    membership,
)
from nx_anisodiff.learn.method import Method
from nx_anisodiff.learn.sources.edges import edge_summaries
from nx_anisodiff.learn.surroundings import labelled_side

from . import best_first, descending

# A difference counts from so many standard errors on.
_SURE = 2.5
# Older nodes have had more time to gather marks, and positives stand out anyway. So there a mark
# must tell this much.
_PLAIN = 0.8
# No honest guesses get so many labels outside the largest class right, and miss none.
_TOO_MANY_TO_GUESS = 100
_OUR_OWN = re.compile(r"(.*_)?(prediction|confidence|held_out|score_.+)(_value_.+)?")
# Evidence repeats the labels if it shares so much with them.
_REPEATS = 0.97
# A mark tells if the labels explain so much of it. That can add 15 points to an estimate.
_TELLS = 0.15
# A mark is lacking if it leaves its class less than this part of its share among the labels. That
# class may just have been labelled more, so a mark that tells less must leave far less room.
_LACKING = 0.6
# The chance that random labels raise a suspicion; and the labels that go into allowing for luck.
_FALSE_ALARM, _SPARE_LABELS = 0.01, 6
_FEWEST, _SAMPLE, _MOST_COLUMNS, _MOST_TYPES = 10, 5000, 32, 32


class Leaks(NamedTuple):
    #: What has seen the labels; and what may have, for all that the rest can tell.
    found: list[Hashable]
    doubted: list[Hashable]

    def warn(self) -> list[str]:
        """Warn once of each kind, and return those words."""
        notes = []
        columns = [name for name in self.found if name != GUESSES]
        if columns:
            notes.append(
                "Left out of the features, as each gives the labels away and says little of the "
                f"other nodes: {described(columns)}. To use one anyway, name it in keep."
            )
        if GUESSES in self.found:
            notes.append(
                "The guesses seem to have seen the labels. So the labels do not decide how far "
                "they are believed, and the estimate does without them. If they have not, name "
                "'guesses' in keep."
            )
        if self.doubted:
            notes.append(
                f"The labels may have gone into {described(self.doubted)}, and the other evidence "
                "cannot tell. So a result gives no estimate and no promise. If they have, leave "
                "that out. If not, name it in keep."
            )
        for note in notes:
            warn(note)
        return notes


class Piece(NamedTuple):
    """Some evidence as numbers, with a row for each node, and the name of each column's origin."""

    values: Floats | Csr
    names: Sequence[Hashable]
    #: The nodes that it can describe.
    present: Mask

    def of(self, name: Hashable) -> Floats | Csr:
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
        strata = self.task.strata
        most = _SAMPLE // (self.task.strata.max() + 1)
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
        own = piece.values[self.sample.rows]
        other = piece.values[rows]
        places: Ints = np.arange(len(piece.names))
        if len(places) > _MOST_COLUMNS:
            places = _differing(own, other)[: 10 * _MOST_COLUMNS]
            places = places[descending(self.explained(dense(own[:, places])))[:_MOST_COLUMNS]]
        columns = (dense(part[:, places]).T.astype(float) for part in (own, other))
        for j, x, x_open in zip(places.tolist(), *columns, strict=True):
            cuts = [self._cut(sign, x, x_open, len(others)) for sign in (1, -1)]
            if (cut := max(cuts)).gain > 0:
                column = dense(piece.values[:, [j]]).astype(float)
                nodes = cut.sign * column[:, 0] >= cut.least
                name = piece.names[j]
                if self._lacking(nodes, others, cut, len(piece.names)):
                    yield Mark(name, nodes, cut.told, self._blank(column, piece.of(name), others))

    def _cut(self, sign: int, x: Floats, x_open: Floats, n_open: int) -> Cut:
        """Of the marks at one end of a column, the one that tells most and is most lacking."""
        order, (n, freedom) = descending(sign * x), self.basis.shape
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
            told = share * (share >= 0.5)
            most = share * len(self.task) / n_open / 2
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

    def _blank(self, column: Floats, values: Floats | Csr, others: Ints) -> bool:
        """Whether all the `values` that a `column` belongs to are the same on the open nodes.

        A value that few labels have, such as no activity at all, may be a true one.
        """
        own, value = column[self.sample.rows], column[others[0], 0]
        usual = min(np.mean(own <= value), np.mean(own >= value)) >= 0.25
        copy = not self.task.teaches or self.explained(own)[0] >= _REPEATS
        learned = _vary(values[self.task.rows])
        return bool((usual or copy) and not _vary(values[others])[learned].any())


def find_leaks(
    without: Callable[[Names], Data],
    tasks: list[Task],
    side: Mask | None = None,
    among: Mask | None = None,
    kept: Collection[str] = (),
    learns: bool = True,
) -> Leaks:
    """`without` gives the data less some names. The labels stand for the nodes of one `side`."""

    def vouched(name: Hashable) -> bool:
        return str(name[-1] if isinstance(name, tuple) else name) in kept

    def judged(task: Task) -> Iterator[tuple[Hashable, bool | None]]:
        """True for a leak, None for honest evidence, and False if there is no telling."""
        own = labelled_side(data.graph, task.rows) if side is None else side
        compared = Comparison(task, own & ~task.labelled, among)
        pieces = _pieces_of(data, task, compared.is_open, learns)
        marks = [m for piece in pieces for m in compared.marks(piece) if not vouched(m.name)]
        guessed = copied = False
        if learns and not vouched(GUESSES):
            guessed, copied = _repeated(data, task)
        sure = [mark.name for mark in marks if mark.blank] + [GUESSES] * copied
        sure += [name for name in _earlier_result(data, compared) if not vouched(name)]
        yield from ((name, True) for name in sure)

        least = _PLAIN if data.timeline or not task.teaches else 0
        marks = [m for m in marks if m.name not in sure and m.told >= least and _sways(m, task)]
        guessed &= GUESSES not in sure
        if not task.teaches:
            yield from ((mark.name, False) for mark in marks)
        elif suspects := [mark.name for mark in marks] + [GUESSES] * guessed:
            rest = _rest(without(frozenset(sure + suspects)), task)
            yield from ((mark.name, _judge_mark(mark, rest, compared)) for mark in marks)
            if guessed:
                yield GUESSES, _judge_guesses(data, rest, compared)

    data = without(frozenset())
    verdicts: dict[Hashable, bool] = defaultdict(bool)
    for task in tasks if data.columns or data.links or data.guesses else ():
        for name, leaks in judged(task):
            if leaks is not None:
                verdicts[name] |= leaks
    return Leaks([n for n in verdicts if verdicts[n]], [n for n in verdicts if not verdicts[n]])


def _sways(mark: Mark, task: Task) -> bool:
    """To flatter a figure, a mark must be on more than a few labels, and on two of one class."""
    marked = mark.nodes[task.rows]
    few = 0.05 * min(float(task.known.var(axis=0).sum()), 1)
    return bool(marked.mean() >= few and np.bincount(task.strata[marked]).max(initial=0) > 1)


def _rest(data: Data, task: Task) -> Floats:
    """What the default method says of each node, and of a label while it is hidden; or NaN."""
    data = copy(data)
    data.timeline = None
    if data.guesses and data.guesses.n_seen:
        data.guesses = None
    fit = Method.of(task.job, "auto", {}).fit(data, task, Sampling())
    assert fit.training
    scores = np.where(fit.prediction.reached[:, np.newaxis], fit.prediction.scores, np.nan)
    scores[task.rows] = fit.training.scores
    return scores


def _judge_mark(mark: Mark, rest: Floats, compared: Comparison) -> bool | None:
    """True for a leak, None for honest evidence, and False if there is no telling."""
    task, marked = compared.task, mark.nodes
    known = task.known - task.known.mean(axis=0, dtype=float)
    # How much like a marked label the rest finds each node.
    likeness = rest @ np.linalg.lstsq(known, marked[task.rows].astype(float), rcond=1e-4)[0]
    labelled = task.labelled & np.isfinite(likeness)
    is_open = compared.is_open & np.isfinite(likeness)
    own = likeness[labelled & ~marked]
    own_marked = likeness[labelled & marked]
    other = likeness[is_open & ~marked]
    other_marked = likeness[is_open & marked]
    lead = _excess(own_marked, own)
    share = marked[task.rows].mean()
    hides = _excess(other, own) > share * lead / 2 or _excess(own_marked, other_marked) > lead / 2
    # It means something if the open nodes that have it are like the labels that do.
    real = _excess(other_marked, other) > 0
    if hides and lead > 0:
        many = len(other_marked) >= LABELS_TO_TELL
        return not (real or (many and other_marked.mean() > other.mean() + lead / 4))
    rarer = _excess(likeness[labelled], likeness[is_open]) > share * lead / 4
    return None if real and rarer and len(other_marked) > len(own_marked) / 2 else False


def _judge_guesses(data: Data, rest: Floats, compared: Comparison) -> bool:
    """If they are as good on the open nodes, the rest agrees with them as often there."""
    assert data.guesses
    task = compared.task
    guess = data.guesses.of(compared.task.names)
    said = guess.argmax(axis=1)
    usable = guess.any(axis=1) & np.isfinite(rest[:, 0])
    own, other = usable & task.labelled, usable & compared.is_open
    if not (own.any() and other.any()):
        return False
    agrees = rest.argmax(axis=1) == said
    surplus = agrees - rest.max(axis=1)
    by_class = divide(*(np.bincount(said[own], x, len(task.names)) for x in (surplus[own], None)))
    surplus -= by_class[said]
    gap = _excess(surplus[own], surplus[other]) + _excess(surplus[other], surplus[own])
    return bool(gap > (1 - agrees[own].mean()) / 4 or agrees[other].all())


def _excess(first: Floats, second: Floats) -> float:
    """How far the first mean lies above the second, or 0 if chance explains that."""
    if min(len(first), len(second)) < 2:
        return 0
    # A handful of nodes cannot show their own spread.
    pooled = (first.var() * len(first) + second.var() * len(second)) / (len(first) + len(second))
    error = sum(max(x.var(), pooled * (len(x) < LABELS_TO_TELL)) / len(x) for x in (first, second))
    gap = float(first.mean() - second.mean())
    return gap if gap > _SURE * error**0.5 + 1e-6 else 0


def _repeated(data: Data, task: Task) -> tuple[bool, bool]:
    """Whether the guesses repeat nearly every label of each class; and more than any could."""
    if not (data.guesses and isinstance(task, Classes) and task.teaches):
        return False, False
    guess = data.guesses.of(task.names)[task.rows]
    guessed = guess.any(axis=1)
    given = task.given[guessed]
    sizes = np.bincount(given, minlength=1)
    right = guess[guessed].argmax(axis=1) == given
    nearly = len(given) >= LABELS_TO_TELL and np.average(right, None, 1 / sizes[given]) >= _REPEATS
    return bool(nearly), bool(right.all() and len(given) - sizes.max() >= _TOO_MANY_TO_GUESS)


def _earlier_result(data: Data, compared: Comparison) -> list[Hashable]:
    """Our predictions repeat the labels and mix as they do, so only their names show them."""
    task = compared.task
    if not (data.columns and data.columns.table.named and task.teaches and len(task) >= 10):
        return []
    table = data.columns.table
    texts = {str(name) for name in table.values}
    ours = [n for n in table.values if _OUR_OWN.fullmatch(str(n)) or f"{n}_confidence" in texts]
    if not ours:
        return []
    piece, copies, constant = _columns_of(data.columns), [], []
    for name in ours:
        x = dense(piece.of(name)[compared.sample.rows]).astype(float)
        if not (varies := np.ptp(x, axis=0) > 0).any() or str(name).endswith("prediction"):
            constant.append(name)
        if varies.any() and compared.explained(x[:, varies]).min() >= _REPEATS:
            copies.append(name)
    return [*dict.fromkeys(copies + constant)] if copies else []


def _pieces_of(data: Data, task: Task, is_open: Mask, learns: bool) -> Iterator[Piece]:
    """A method that `learns` also reads the edges' columns and the guesses."""
    everyone, links = np.ones(len(data), bool), data.links
    if data.columns:
        yield _columns_of(data.columns)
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


def _columns_of(features: Features) -> Piece:
    """By the user's own names; or by place, in a matrix."""
    table, width = features.table, features.encoder.width
    names: Sequence[Hashable] = range(width)
    if table.named:
        own = {str(name): name for name in table.values}  # "x 2" is a place in the vector "x"
        encoded = features.encoder.names(np.arange(width))
        names = [own.get(name, own.get(name.rpartition(" ")[0])) for name in encoded]
    return Piece(table.placed(features.matrix), names, table.present)


def _linked_rows(data: Data, task: Task, wanted: Mask) -> Iterator[Piece]:
    """For each type of edge, the mean of those columns that only the other tables have."""
    features, links, n = data.features, data.links, len(data)
    if not (features and links and len(task)):
        return
    foreign = np.flatnonzero(np.ptp(features.measured[task.rows], axis=0) == 0)
    names = _columns_of(features).names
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


def _differing(own: Floats | Csr, other: Floats | Csr) -> Ints:
    """The columns whose mean, spread or number of zeros differs beyond chance, the surest first."""
    weights = np.repeat([1 / own.shape[0], -1 / other.shape[0]], [own.shape[0], other.shape[0]])
    if sparse.issparse(own):
        both = sparse.vstack([own, other])
        used = np.unique(both.indices)
        shape = len(weights), len(used)
        both = Csr((both.data, used.searchsorted(both.indices), both.indptr), shape)
        parts = [both != 0, both / max(abs(both.data).max(initial=0), 1)]
    else:
        both = np.vstack([own, other])
        used, centred = np.arange(both.shape[1]), _centred(both)
        parts = [both != 0, centred, abs(centred)]
    z = np.zeros(both.shape[1])
    for x in (part.astype(float, copy=False) for part in parts):
        variance = (x * x).mean(axis=0) - x.mean(axis=0) ** 2
        z = np.maximum(z, divide((x.T @ weights) ** 2, variance * (weights @ weights)) ** 0.5)
    return used[best_first(z, z > 1.5 + np.sqrt(2 * np.log(2 + len(z))))]


def _centred(columns: Floats) -> Floats:
    """And scaled, so that no square overflows."""
    scaled = divide(columns := columns.astype(float), abs(columns).max(axis=0))
    return scaled - scaled.mean(axis=0)


def _vary(values: Floats | Csr) -> Mask:
    return np.ravel(dense(values.max(axis=0)) != dense(values.min(axis=0)))
