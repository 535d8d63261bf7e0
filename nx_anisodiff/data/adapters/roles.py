"""Which columns of a table of edges are the ends and the weight, for files and frames alike.

The ends share values with each other, and with the nodes that came with the call. All cells are
compared as text, so that the answer does not depend on how the table was stored.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cache
from itertools import combinations
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, every_so_often

from .. import Layout
from ..cells import numbers_in
from ..names import spelling, words

_FEW_ROWS = 5
# The least share of their values that two ends have in common. Small numbers meet by chance.
_LEAST_SHARE, _LEAST_SHARE_OF_SMALL_NUMBERS = 0.05, 0.3
# A pair is a rival of the best one unless that scores so many times as high.
_CLEAR_LEAD = 1.5
#: No data can tell which way an edge points.
SOURCE_WORDS = ("source", "src", "from", "origin", "sender", "citing")
TARGET_WORDS = ("target", "dst", "dest", "to", "destination", "receiver", "recipient", "cited")
#: What pandas, Dask and R call the row numbers that they save.
is_unnamed = re.compile(r"(?i)|unnamed: \d+|__\w*index\w*__|\.\.\.1").fullmatch
_MEASURE = (
    r"(?i)^([-+$€£]?[\d,]*\.\d*[1-9]\d*(e[-+]?\d+)?|[-+]?\d+,\d+|true|false"
    r"|\d{4}[-/.]\d\d?[-/.]\d\d?([ t].*)?|\d\d?[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{2,4}([ t].*)?"
    r"|[a-z]{3,9} \d\d?, \d{4}.*|\d\d?:\d\d(:\d\d)?)$"
)
_ROWS_TO_JUDGE_A_KIND, _ROWS_TO_JUDGE_A_RANGE = 1000, 20_000
_MAX_COLUMNS_TO_COMPARE = 40


class _Column(NamedTuple):
    """As codes of the values that all the columns have among them, and the count of each."""

    place: int
    codes: Ints
    counts: Ints


class _Pair:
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

    def overlaps(self, other: "_Pair") -> bool:
        return not {*self.places}.isdisjoint(other.places)

    def is_described_by(self, other: "_Pair") -> bool:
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

    def may_give_way_to(self, other: "_Pair") -> bool:
        """A count may share values with a small id, and a column of categories with another."""
        if not self.by_chance:
            few = self.n_nodes**2 < 4 * self.n_rows
            return few and not self.n_known and other._sizes.min() > self.n_nodes
        further = ~np.isin(other.places, self.places) & np.isfinite(other._spans)
        size = other._sizes.max(where=further, initial=0)
        richer = (self._sizes.min() if other.share else _FEW_ROWS) < size < 0.8 * self.n_rows
        return other.by_chance and size > 0 and (richer or not self.repeats)

    def keeps_up_with(self, best: "_Pair | None") -> bool:
        """As the first two columns of ``u v w``. In a tree, they have few values in common."""
        if not best:
            return bool(self.repeats or self.share or np.isnan(self._spans).all())
        tree = self.n_nodes == self.n_rows + 1 and not self.n_loops
        if self.share and (tree or self.n_rows < _FEW_ROWS):
            return True
        return self.score >= 0.9 * best.score and not best.is_described_by(self)


def _rivals_among(pairs: list[_Pair]) -> list[_Pair]:
    """The pair that shares the most values, and then those that it does not clearly beat."""
    sharing = [pair for pair in pairs if pair.shares_enough]
    sharing = [pair for pair in sharing if not any(own.is_described_by(pair) for own in sharing)]
    sharing.sort(key=lambda pair: -pair.score)
    return [
        pair
        for pair in sharing
        if _CLEAR_LEAD * pair.score > sharing[0].score or not pair.overlaps(sharing[0])
    ]


def _is_sure(pair: _Pair, first: _Pair | None, pairs: list[_Pair]) -> bool:
    """Whether a pair without a rival is no accident. In ``u v w``, the `first` two have a claim."""
    if pair is first and (not pair.n_loops or pair.n_rows < _FEW_ROWS):
        return True
    displaces = first and first is not pair and first.by_chance and first.repeats
    return not (displaces or any(map(pair.may_give_way_to, pairs)))


def named_ends(names: Sequence[str]) -> list[int]:
    """The columns named like source and target; ``source_id`` counts, ``source_type`` does not."""
    names = [re.sub(r".*:START_ID.*", "source", re.sub(r".*:END_ID.*", "target", n)) for n in names]
    stems = [" ".join(w for w in words(n) if w not in ("node", "id", "name")) for n in names]
    ends = [[stems.index(w) for w in end if w in stems][:1] for end in (SOURCE_WORDS, TARGET_WORDS)]
    return ends[0] + ends[1] if all(ends) else []


class EdgeColumns:
    """The columns of a table of edges.

    Parameters
    ----------
    names : sequence of str
        Each column's name, or its number from 0 where the table has no header.
    cells : callable
        Gives the text in a column's first so many rows, or in all of them for None.
    known : callable
        Gives the nodes that came with the call, as text. It is called only if they are needed.
    """

    def __init__(
        self,
        names: Sequence[str],
        cells: Callable[..., pa.ChunkedArray],
        known: Callable[[], Iterable[str]],
    ) -> None:
        self.names, self.cells = names, cache(cells)
        self.known = cache(lambda: pa.array([*{*known()}], pa.string()))
        self._places = [i for i, name in enumerate(names) if not is_unnamed(name)]
        self.headless = all(names[i] == str(n) for n, i in enumerate(self._places))

    def ends(self, said: list[Any], not_ends: Collection[object], like: Layout | None) -> list[int]:
        """The source and the target, or nothing if they are in doubt.

        Either may be `said` by the user, or by the names that a model knows in `like`. Otherwise
        the names or the data show them, and they have no name in `not_ends`.
        """
        lower = [name.casefold() for name in self.names]
        if like and said == [None, None]:
            said = [lower.index(end) if end in lower else None for end in like.ends.get("", said)]
        given = {*said} - {None}
        other = {"weight", *(str(name).casefold() for name in not_ends if name is not None)}
        free = [i for i in self._places if lower[i] not in other or i in given]
        named = named_ends(self.names)
        named = named if given <= {*named} else []
        ends = said if len(given) == 2 else named or free
        if len(given) < 2 < len(free) and not (named and self._confirms(named, free)):
            ends = self._by_data(free, given) or named
        if len({*ends}) != 2:
            return []
        first, second = ({*words(self.names[i])} for i in ends)
        backwards = first.intersection(TARGET_WORDS) and second.intersection(SOURCE_WORDS)
        turned = ends[0] == said[1] or ends[1] == said[0] or (backwards and not given)
        return ends[::-1] if turned else ends

    def weight(self, name: str | None, ends: Sequence[int]) -> int | None:
        """The column of this name in any letter case. Without a header, the third of ``u v w``."""
        untyped = [re.sub(r":(int|long|float|double)$", "", other) for other in self.names]
        if name == "weight" and self.headless:
            third = self._places[2:3] if self._is_plain(ends) else []
            return next((i for i in third if self._has(i, r"^[-+]?[\d.,]+([eE].*)?$") > 0), None)
        found = spelling(name, untyped)
        return None if found is None else untyped.index(found)

    def may_count_apart(self, ends: Sequence[int]) -> bool:
        """Whether the ends may be two kinds of thing, such as customers and products, each numbered
        from the start, so that one number means two nodes."""
        names = [self.names[i] for i in ends]
        if len({space for name in names for space in re.findall(r"_ID\((.*)\)", name)}) == 2:
            return self._pairs(ends)[0].share > 0
        a, b = ({w for w in words(name) if len(w) > 1} - {"id"} for name in names)
        directed = all(kind.intersection(SOURCE_WORDS + TARGET_WORDS) for kind in (a, b))
        one_kind = not self.headless and (directed or a <= b or b <= a)
        if one_kind or not all(map(self._is_numeric, ends)):
            return False
        rows = every_so_often(np.arange(len(self.cells(ends[0], None))), _ROWS_TO_JUDGE_A_RANGE)
        numbers = [numbers_in(self.cells(i, None).take(rows)).values for i in ends]
        low = np.nanmin(numbers, axis=1, initial=np.inf)
        high = np.nanmax(numbers, axis=1, initial=0)
        uneven = high.min() + 1 < 0.8 * high.max()
        if (low > 1 + high / 10).any() or not (uneven or all(map(_is_id, names))):
            return False
        pair = self._pairs(ends)[0]
        # Without names, it takes rows with one number twice to show that loops mean nothing.
        if self.headless:
            return bool(pair.n_loops and pair.repeats)
        return bool(pair.share and not pair.avoids_loops)

    def _by_data(self, free: list[int], given: set[int]) -> list[int]:
        fit = [i for i in free[:_MAX_COLUMNS_TO_COMPARE] if i in given or self._could_be_nodes(i)]
        pairs = [pair for pair in self._pairs(fit) if given <= {*pair.places}]
        most = max((pair.n_known for pair in pairs), default=0)
        pairs = [pair for pair in pairs if 2 * pair.n_known >= most]
        best = next(iter(rivals := _rivals_among(pairs)), None)
        rivals = [pair for pair in rivals if pair.n_known == len(self.known())] or rivals
        for test in self._named_alike, attrgetter("avoids_loops"):
            passing = [*filter(test, rivals)]
            if len(passing) == 1 and all(map(passing[0].overlaps, rivals)):
                return passing[0].places

        leading = [*dict.fromkeys([*given, *free])][:2]
        plain = self._is_plain(leading) and all(len(self.names[i]) == 1 for i in leading)
        plain = plain and all(self._has(i, r"^[-+\d.,eE]*$") >= 0.5 for i in free[2:])
        if plain and {*leading}.isdisjoint(fit):  # Ids such as 0704.0001 look like measures.
            return leading
        first = next((pair for pair in pairs if plain and pair.places == leading), None)
        rivals = [first] if first and first.keeps_up_with(best) else rivals
        if len(rivals) == 1 and _is_sure(rivals[0], first, pairs):
            return rivals[0].places
        # Two kinds of node share nothing. Then only two columns may hold text or be called ids.
        ids = [i for i in fit if not self._is_numeric(i) or _is_id(self.names[i])]
        apart = any(pair.places == ids and (pair.repeats or not best) for pair in pairs)
        return ids if apart and ids == fit[:2] else []

    def _confirms(self, named: list[int], free: list[int]) -> bool:
        """Columns that are named as ends give way only if they cannot be, or hold no known node."""
        if sum(map(self._could_be_nodes, {*free} - {*named})) < 2:
            return True
        if len(known := self.known()):
            return any(pc.any(pc.is_in(self.cells(i, None), known)).as_py() for i in named)
        return all(map(self._could_be_nodes, named))

    def _named_alike(self, pair: _Pair) -> bool:
        """Like ``node1`` and ``node2``, ``acctFrom`` and ``acctTo``, or ``u`` and ``v``."""
        a, b = (self.names[i] for i in pair.places)
        differences = {*words(a), *re.findall(r"\d+", a)} ^ {*words(b), *re.findall(r"\d+", b)}
        alike = len(a) == len(b) == 1 or {*words(a)} & {*words(b)}
        return bool(alike and len(differences) == 2 and not self.headless)

    def _is_plain(self, ends: Collection[int]) -> bool:
        """Whether the ends come first, with at most a weight and a time behind them."""
        return {*ends} == {*self._places[:2]} and len(self._places) <= 4

    def _has(self, column: int, pattern: str) -> float:
        """The share of a column's first cells that match `pattern`."""
        cells = self.cells(column, _ROWS_TO_JUDGE_A_KIND)
        return pc.mean(pc.match_substring_regex(cells, pattern)).as_py() or 0.0

    def _is_numeric(self, column: int) -> bool:
        return self._has(column, r"^([-+]?\d+(\.0+)?)?$") == 1

    def _could_be_nodes(self, column: int) -> bool:
        """False for fractions, dates and truth values, and for a column that is half empty."""
        return self._has(column, _MEASURE) <= 0.2 and self._has(column, "^$") < 0.5

    def _pairs(self, places: Sequence[int]) -> list[_Pair]:
        """Every two of these columns."""
        chunks = [chunk for i in places for chunk in self.cells(i, None).chunks]
        coded = pa.chunked_array(chunks, pa.string()).combine_chunks().dictionary_encode()
        if not len(values := coded.dictionary):
            return []
        rows = np.asarray(coded.indices).reshape(len(places), -1)
        counted = (
            _Column(place, codes, np.bincount(codes, minlength=len(values)))
            for place, codes in zip(places, rows, strict=True)
        )
        numbers, known = numbers_in(values).values, np.asarray(pc.is_in(values, self.known()))
        numbers[np.isinf(numbers)] = np.nan  # An id such as 1e999 is text, and has no span.
        return [_Pair(a, b, numbers, known) for a, b in combinations(counted, 2)]


def _is_id(name: str) -> bool:
    return words(name)[-1:] == ["id"]
