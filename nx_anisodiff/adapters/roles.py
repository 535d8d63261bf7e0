"""Which columns of a table of edges are the ends and the weight, for files and frames alike.

The ends share values with each other, and with the nodes that came with the call. All cells are
compared as text, so that the answer does not depend on how the table was stored.
"""

import re
from collections.abc import Callable, Collection, Sequence
from functools import cache, cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .base import spelling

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
_ROWS_TO_JUDGE_A_KIND = 1000
_ROWS_TO_TELL_AN_ID = 5
_MAX_COLUMNS_TO_COMPARE = 40
# The least share of their values that two ends have in common. Small numbers meet by chance.
_LEAST_SHARE, _LEAST_SHARE_OF_SMALL_NUMBERS = 0.05, 0.3
# A pair is a rival of the best one unless that scores so many times as high.
_CLEAR_LEAD = 1.5


class Ends(NamedTuple):
    """The columns of the source and the target. Unless `clear`, they are only the best guess."""

    columns: list[int]
    clear: bool = True


def words(name: str) -> list[str]:
    """The words of a column's name: ``FromNodeId`` and ``from_node_id2`` have the same three."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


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
        cells: Callable[[int, int | None], pa.ChunkedArray],
        known: Callable[[], Collection[str]] = tuple,
    ) -> None:
        self.names, self.cells = names, cache(cells)
        self.known = cache(lambda: pa.array([*{*known()}], pa.string()))
        self._places = [i for i, name in enumerate(names) if not is_unnamed(name)]
        self.headless = [names[i] for i in self._places] == [*map(str, range(len(self._places)))]

    def ends(
        self,
        said: Sequence[int | None] = (None, None),
        not_ends: Collection[object] = (),
        hint: Sequence[int] = (),
    ) -> Ends:
        """The columns that the user `said`, or else that the names or the data show.

        `not_ends` holds names. The columns of a `hint` count as if their names showed them.
        """
        given = [end for end in said if end is not None]
        other = {"weight", *(str(name).casefold() for name in not_ends if name is not None)}
        free = [i for i in self._places if self.names[i].casefold() not in other or i in given]
        named = named_ends(self.names) or [*hint]
        named = named if {*given} <= {*named} else []
        if len(given) == 2 or len(free) < 2:
            ends = Ends(given if len(given) == 2 else named or free)
        elif len(free) == 2 or (named and self._confirms(named, free)):
            ends = Ends(named or free)
        else:
            evidence = _Evidence(self, free, given)
            ends = evidence.ends()
            if named and not (ends.clear and (evidence.most_known or not len(self.known()))):
                ends = Ends(named)
        if len({*ends.columns}) < 2:
            return Ends([], False)
        first, second = ({*words(self.names[i])} for i in ends.columns)
        backwards = first.intersection(TARGET_WORDS) and second.intersection(SOURCE_WORDS)
        if ends.columns[said.index(given[0])] != given[0] if given else backwards:
            ends.columns.reverse()
        return ends

    def weight(self, name: str | None, ends: Sequence[int]) -> int | None:
        """The column of this name in any letter case. Without a header, the third of ``u v w``."""
        untyped = [re.sub(r":(int|long|float|double)$", "", other) for other in self.names]
        if name == "weight" and self.headless:
            third = self._places[2:3] if self.is_plain(ends) else []
            return next((i for i in third if self.has(i, r"^[-+]?[\d.,]+([eE].*)?$") > 0), None)
        found = spelling(name, untyped)
        return untyped.index(found) if found in untyped and name is not None else None

    def is_plain(self, ends: Collection[int]) -> bool:
        """Whether the ends come first, with at most a weight and a time behind them."""
        return {*ends} == {*self._places[:2]} and len(self._places) <= 4

    def may_count_apart(self, ends: Sequence[int]) -> bool:
        """Whether the ends may be two kinds of thing, such as customers and products, each numbered
        from the start, so that one number means two nodes."""
        names = [self.names[i] for i in ends]
        spaces = {space for name in names for space in re.findall(r"_ID\((.*)\)", name)}
        kinds = [{w for w in words(name) if len(w) > 1} - {"id"} for name in names]
        directions = [kind.intersection(SOURCE_WORDS + TARGET_WORDS) for kind in kinds]
        if len(spaces) < 2 and (
            named_ends(names) or all(directions) or kinds[0] <= kinds[1] or kinds[1] <= kinds[0]
        ):
            return False
        if len(spaces) < 2 and any(self.has(i, r"^\d{1,15}$") < 1 for i in ends):
            return False
        pair = _Pair(*_encoded(self, ends, pa.array([], pa.string())))
        if len(spaces) == 2 or not pair.shared or pair.avoids_loops(3):
            return len(spaces) == 2 and pair.shared > 0
        (low, high), (other_low, other_high) = pair.a.span, pair.b.span
        counted = low <= 1 + high / 10 and other_low <= 1 + other_high / 10
        uneven = min(high, other_high) + 1 < 0.8 * max(high, other_high)
        return counted and (uneven or (pair.a.called_id and pair.b.called_id))

    def has(self, column: int, pattern: str) -> float:
        """The share of a column's first cells that match `pattern`."""
        cells = self.cells(column, _ROWS_TO_JUDGE_A_KIND)
        return pc.mean(pc.match_substring_regex(cells, pattern)).as_py() or 0.0

    def could_be_nodes(self, column: int) -> bool:
        """False for fractions, dates and truth values, and for a column that is half empty."""
        return self.has(column, _MEASURE) <= 0.2 and self.has(column, "^$") < 0.5

    def _confirms(self, named: list[int], free: list[int]) -> bool:
        if sum(self.could_be_nodes(i) for i in free if i not in named) < 2:
            return True
        if len(known := self.known()):
            return any(pc.any(pc.is_in(self.cells(i, None), known)).as_py() for i in named)
        return all(map(self.could_be_nodes, named))


class _Column:
    """A column as codes into `values`, which all the columns under comparison have in common."""

    def __init__(
        self, table: EdgeColumns, place: int, codes: np.ndarray, values: pa.Array, known: np.ndarray
    ) -> None:
        self.place, self.codes, self._values, self.known = place, codes, values, known
        self.name = "" if table.headless else table.names[place]
        self.counts = np.bincount(codes, minlength=len(values))
        self.holds = self.counts > 0
        self.n_values, self.n_known = int(self.holds.sum()), int(self.holds[known].sum())
        self.repeats = self.n_values < len(codes)
        self.numeric = table.has(place, r"^([-+]?\d+(\.0+)?)?$") == 1
        self.called_id = words(self.name)[-1:] == ["id"]

    @cached_property
    def span(self) -> tuple[float, float]:
        values = self._values.filter(self.holds)
        numbers = values.filter(pc.match_substring_regex(values, r"^-?\d+(\.0+)?$"))
        extremes = pc.min_max(numbers.cast(pa.float64())).as_py()
        return extremes["min"] or 0, extremes["max"] or 0

    @cached_property
    def small_numbers(self) -> bool:
        """Whether these are whole numbers so close together that other numbers hit them."""
        return self.numeric and self.span[1] - self.span[0] < 20 * self.n_values


class _Pair:
    def __init__(self, a: _Column, b: _Column) -> None:
        self.a, self.b, self.places = a, b, {a.place, b.place}
        self.shared = int(np.count_nonzero(a.holds & b.holds))
        self.n_nodes, self.n_rows = a.n_values + b.n_values - self.shared, len(a.codes)
        self.n_known = int((a.holds[a.known] | b.holds[a.known]).sum())
        self.n_loops = int(np.count_nonzero(a.codes == b.codes))
        self.by_chance = a.numeric and b.numeric and (a.small_numbers or b.small_numbers)
        self.share = self.shared / self.n_nodes
        if not self.by_chance and min(a.n_known, b.n_known) > self.n_known / 5:
            self.share = max(self.share, 0.5)
        # An id column never repeats. Nor does one end of a tree, so it is not ruled out.
        self.repeats = a.repeats and b.repeats
        self.may_repeat = self.repeats or self.n_rows < _ROWS_TO_TELL_AN_ID
        self.score = self.share * (1 if self.may_repeat else 0.5)

    @property
    def shares_enough(self) -> bool:
        least = _LEAST_SHARE_OF_SMALL_NUMBERS if self.by_chance else _LEAST_SHARE
        return self.share >= least and self.n_nodes > 2 and self.n_loops <= self.n_rows / 2

    @property
    def named_alike(self) -> bool:
        """Like ``node1`` and ``node2``, ``acctFrom`` and ``acctTo``, or ``u`` and ``v``."""
        a, b = ([*words(c.name), *re.findall(r"\d+", c.name)] for c in (self.a, self.b))
        twins = len(a) == len(b) > 1 and sum(x != y for x, y in zip(a, b, strict=True)) == 1
        return twins or len(self.a.name) == len(self.b.name) <= 1

    def avoids_loops(self, least: float) -> bool:
        """Whether no row has one value twice, where unrelated columns would have `least` such."""
        return not self.n_loops and int(self.a.counts @ self.b.counts) >= least * self.n_rows

    def may_have_missed(self, column: _Column) -> bool:
        """Whether a column of numbers that repeat may hold a second kind of node."""
        apart = column.small_numbers and not (column.holds & (self.a.holds | self.b.holds)).any()
        richer = min(self.a.n_values, self.b.n_values) < column.n_values < 0.8 * self.n_rows
        return apart or richer or not self.repeats

    def is_described_by(self, other: "_Pair", *, or_renamed: bool) -> bool:
        """Whether `other` only says something about each of these ends, such as its town."""
        richer = self.n_nodes > other.n_nodes or (or_renamed and self.n_nodes == other.n_nodes)
        if self.places & other.places or not richer or self.n_nodes > 1.5 * self.n_rows:
            return False
        nodes, value = np.r_[self.a.codes, self.b.codes], np.empty_like(self.a.counts)
        for values in np.r_[other.a.codes, other.b.codes], np.r_[other.b.codes, other.a.codes]:
            value[nodes] = values
            if (value[nodes] == values).all():
                return True
        return False


class _Evidence:
    """Every pair of columns that could be the ends, and the choice among them."""

    def __init__(self, table: EdgeColumns, free: list[int], given: list[int]) -> None:
        self.table, self.first_two = table, [*dict.fromkeys([*given, *free])][:2]
        fit = [i for i in free[:_MAX_COLUMNS_TO_COMPARE] if table.could_be_nodes(i)]
        self.columns: list[_Column] = []
        for column in _encoded(table, sorted({*fit, *given}), table.known()):
            if not any(np.array_equal(column.codes, other.codes) for other in self.columns):
                self.columns.append(column)
        pairs = [_Pair(*two) for two in combinations(self.columns, 2)]
        pairs = [pair for pair in pairs if pair.places.issuperset(given)]
        self.most_known = max((pair.n_known for pair in pairs), default=0)
        self.pairs = [pair for pair in pairs if 2 * pair.n_known >= self.most_known]
        self.first = next((pair for pair in self.pairs if pair.places == {*self.first_two}), None)
        self.plain = table.is_plain(self.first_two) and all(
            table.has(i, r"^[-+\d.,eE]*$") >= 0.5 for i in free if i not in self.first_two
        )

    def ends(self) -> Ends:
        sharing = [pair for pair in self.pairs if pair.shares_enough]
        sharing = [
            pair
            for pair in sharing
            if not any(p.is_described_by(pair, or_renamed=p is self.first) for p in sharing)
        ]
        best = max(sharing, key=lambda pair: pair.score, default=None)
        chosen = (best and self._by_sharing(sharing, best)) or self._by_layout(best)
        if chosen := chosen or self._by_kind(best):
            return Ends(sorted(chosen.places))
        # Ids such as 0704.0001 look like measures.
        unfit = {*self.first_two}.isdisjoint(column.place for column in self.columns)
        clear = self.plain and self.table.headless and unfit
        return Ends(sorted(best.places), False) if best else Ends(self.first_two, clear)

    def _by_sharing(self, sharing: list[_Pair], best: _Pair) -> _Pair | None:
        """The one pair that stands out from those that share values."""
        rivals = [
            pair
            for pair in sharing
            if pair.score * _CLEAR_LEAD > best.score or not pair.places & best.places
        ]
        if self.most_known == len(self.table.known()):
            rivals = [pair for pair in rivals if pair.n_known == self.most_known] or rivals
        if len(rivals) == 1:
            return None if self._is_doubtful(rivals[0]) else rivals[0]
        for test in lambda pair: pair.avoids_loops(5), lambda pair: pair.named_alike:
            passing = [*filter(test, rivals)]
            if len(passing) == 1 and all(pair.places & passing[0].places for pair in rivals):
                return passing[0]
        return None

    def _is_doubtful(self, pair: _Pair) -> bool:
        """A count may share values with a small id, and a column of categories with another."""
        others = [column for column in self.columns if column.place not in pair.places]
        if pair.by_chance and not (pair.a.name and pair.named_alike):
            recurring = [column for column in others if column.numeric and column.repeats]
            if any(c.called_id for c in recurring) and pair.a.called_id != pair.b.called_id:
                return True
            first = self.first if self.plain and self.table.headless else None
            displaced = first and first is not pair and first.by_chance and first.may_repeat
            if (displaced or any(map(pair.may_have_missed, recurring))) and not pair.avoids_loops(
                4
            ):
                return True
        richer = sum(column.n_values > pair.n_nodes for column in others)
        if richer < 2 or (pair.n_known and not pair.by_chance):
            return False
        edges = pair.a.codes.astype(np.int64) * len(pair.a.counts) + pair.b.codes
        return 2 * pc.count_distinct(pa.array(edges)).as_py() < pair.n_rows

    def _by_layout(self, best: _Pair | None) -> _Pair | None:
        """The first two columns of ``u v w``, if no other pair does better."""
        first = self.first
        if not (first and self.plain and first.named_alike and first.a.numeric == first.b.numeric):
            return None
        if best is None:
            return first if first.repeats or first.shared or not first.a.numeric else None
        beaten = first.n_loops and best.avoids_loops(2)
        slack = 1 / first.n_nodes if first.shared and first.n_rows < _ROWS_TO_TELL_AN_ID else 0
        return first if first.score + slack >= 0.9 * best.score and not beaten else None

    def _by_kind(self, best: _Pair | None) -> _Pair | None:
        """Two kinds of node, such as people and clubs, share nothing. Then only two columns may
        hold text or be called ids."""
        ids = [column for column in self.columns if not column.numeric or column.called_id]
        if len(ids) > 2 and self.most_known:
            ids = [c for c in ids if c.repeats or c.n_known == self.most_known]
        pair = next((pair for pair in self.pairs if [pair.a, pair.b] == ids), None)
        if pair is None or (best and not self._is_doubtful(best)):
            return None
        before = (c for c in self.columns if c.place < pair.b.place and c is not pair.a)
        return None if any(column.repeats for column in before) else pair


def _encoded(table: EdgeColumns, places: Sequence[int], nodes: pa.Array) -> list[_Column]:
    chunks = [chunk for i in places for chunk in table.cells(i, None).chunks]
    coded = pa.chunked_array(chunks, pa.string()).dictionary_encode()
    if not len(coded):
        return []
    codes = np.concatenate([chunk.indices for chunk in coded.chunks]).reshape(len(places), -1)
    values = coded.chunks[-1].dictionary
    known = np.flatnonzero(pc.is_in(values, nodes))
    return [_Column(table, i, row, values, known) for i, row in zip(places, codes, strict=True)]
