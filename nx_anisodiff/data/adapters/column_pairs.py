"""What the values in two columns say about whether they are the ends of edges."""

from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask

from ..numbers import numbers_in

_FEW_ROWS = 5
# The least share of their values that two ends have in common. Small numbers meet by chance.
_LEAST_SHARE, _LEAST_SHARE_OF_SMALL_NUMBERS = 0.05, 0.3
# A pair is a rival of the best one unless that scores so many times as high.
_CLEAR_LEAD = 1.5


class _Column(NamedTuple):
    """As codes of the values that all the columns have among them, and the count of each."""

    place: int
    codes: Ints
    counts: Ints


class Pair:
    def __init__(self, first: _Column, second: _Column, numbers: Floats, known: Mask) -> None:
        a, b = first.counts > 0, second.counts > 0
        self.places, self._codes = [first.place, second.place], (first.codes, second.codes)
        self.n_rows, self._sizes = len(first.codes), np.array([a.sum(), b.sum()])
        self.n_nodes, self.n_known = (a | b).sum(), (a | b)[known].sum()
        self.n_loops = np.count_nonzero(first.codes == second.codes)
        # Unrelated columns would have some rows with one value twice.
        self.avoids_loops = not self.n_loops and first.counts @ second.counts >= 4 * self.n_rows
        # Whole numbers may be so close together that other numbers hit them. Text has no span.
        self._spans = np.array([np.ptp(numbers[a]), np.ptp(numbers[b])])
        self.by_chance = np.min(self._spans / self._sizes) < 20
        self.share = (a & b).sum() / self.n_nodes
        if not self.by_chance and min(a[known].sum(), b[known].sum()) > self.n_known / 5:
            self.share = max(self.share, 0.5)
        # An id column never repeats. Nor does one end of a tree, so it is not ruled out.
        self.repeats = self._sizes.max() < self.n_rows
        self.score = self.share * (1 if self.repeats or self.n_rows < _FEW_ROWS else 0.5)

    @property
    def shares_enough(self) -> bool:
        least = _LEAST_SHARE_OF_SMALL_NUMBERS if self.by_chance else _LEAST_SHARE
        return bool(self.share >= least and self.n_nodes > 2 and 2 * self.n_loops <= self.n_rows)

    def overlaps(self, other: "Pair") -> bool:
        return not {*self.places}.isdisjoint(other.places)

    def is_described_by(self, other: "Pair") -> bool:
        """Whether `other` only says something about each of these ends, such as its town."""
        if self.overlaps(other) or not other.n_nodes < self.n_nodes <= 1.5 * self.n_rows:
            return False
        nodes = np.concatenate(self._codes)
        value = np.empty(nodes.max() + 1, int)
        for values in np.concatenate(other._codes), np.concatenate(other._codes[::-1]):
            value[nodes] = values
            if (value[nodes] == values).all():
                return True
        return False

    def may_give_way_to(self, other: "Pair") -> bool:
        """A count may share values with a small id, and a column of categories with another."""
        if not self.by_chance:
            few = self.n_nodes**2 < 4 * self.n_rows
            return few and not self.n_known and other._sizes.min() > self.n_nodes
        further = ~np.isin(other.places, self.places) & np.isfinite(other._spans)
        size = other._sizes.max(where=further, initial=0)
        richer = (self._sizes.min() if other.share else _FEW_ROWS) < size < 0.8 * self.n_rows
        return other.by_chance and size > 0 and (richer or not self.repeats)

    def keeps_up_with(self, best: "Pair | None") -> bool:
        """As the first two columns of ``u v w``. In a tree, they have few values in common."""
        if not best:
            return bool(self.repeats or self.share or np.isnan(self._spans).all())
        tree = self.n_nodes == self.n_rows + 1 and not self.n_loops
        if self.share and (tree or self.n_rows < _FEW_ROWS):
            return True
        return self.score >= 0.9 * best.score and not best.is_described_by(self)


def pairs_of(columns: dict[int, Any], known: pa.Array) -> list[Pair]:
    """Every two of these columns of text, beside the nodes that are `known`."""
    chunks = [chunk for cells in columns.values() for chunk in cells.chunks]
    coded = pa.chunked_array(chunks, pa.string()).combine_chunks().dictionary_encode()
    values, rows = coded.dictionary, np.array_split(np.asarray(coded.indices), len(columns) or 1)
    counted = (
        _Column(place, codes, np.bincount(codes, minlength=len(values)))
        for place, codes in zip(columns, rows, strict=False)
    )
    numbers, is_known = numbers_in(values).values, np.asarray(pc.is_in(values, known))
    return [Pair(a, b, numbers, is_known) for a, b in combinations(counted, 2) if len(values)]


def rivals_among(pairs: list[Pair]) -> list[Pair]:
    """The pair that shares the most values, and then those that it does not clearly beat."""
    sharing = [pair for pair in pairs if pair.shares_enough]
    sharing = [pair for pair in sharing if not any(own.is_described_by(pair) for own in sharing)]
    sharing.sort(key=lambda pair: -pair.score)
    return [
        pair
        for pair in sharing
        if _CLEAR_LEAD * pair.score > sharing[0].score or not pair.overlaps(sharing[0])
    ]


def is_sure(pair: Pair, first: Pair | None, pairs: list[Pair]) -> bool:
    """Whether a pair without a rival is no accident. In ``u v w``, the `first` two have a claim."""
    if pair is first and (not pair.n_loops or pair.n_rows < _FEW_ROWS):
        return True
    displaces = first and first is not pair and first.by_chance and first.repeats
    return not (displaces or any(map(pair.may_give_way_to, pairs)))
