"""Turn a table of numbers into rows that can be compared by distance.

How columns are treated follows from their values, not from whether they are stored sparse or dense.
The columns' units have no effect. What is found on one table can be applied to another.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.graph.linalg.dense import leading_directions
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    divide,
    reduce_rows,
    unit_rows,
    with_data,
)

Matrix: TypeAlias = Floats | Csr

#: Of words, and of many columns, so many of the directions that vary most stand for them all.
N_AXES = 12
_MAX_DIMENSIONS = 256
# More columns of counts than this are like words, of which only the mixture matters.
_NARROW = 32
# A column is a measurement if it has more than two values, and hardly any row lacks it.
_FILLED_IF_MEASURED = 0.9
_ROWS_FOR_A_MEDIAN = 50_000


class Embedding(NamedTuple):
    """Centred float32 rows, about 1 long on average. A row is zero unless `known`."""

    rows: Floats
    known: Mask
    #: Whether only the rows' directions count, as with words, and not their lengths.
    directional: bool


@dataclass(frozen=True, eq=False)
class Measurements:
    """Columns that get unit variance, and their tails drawn in. A flag's two values are 1 apart.

    A rare flag then counts for little, and a category's flags together as one measurement.
    """

    columns: Ints
    #: A row each for the largest size, the median, the usual deviation, the mean and the spread.
    scales: Floats

    @classmethod
    def fit(cls, table: Matrix, columns: Ints, flags: Mask) -> Self:
        scales = np.empty((5, len(columns)))
        for part, x in _few_at_a_time(table, columns):
            size = abs(x).max(axis=0)
            x /= size
            rows = np.random.default_rng(0).choice(len(x), min(len(x), _ROWS_FOR_A_MEDIAN), False)
            x -= (median := np.median(x[rows], axis=0))
            usual = np.quantile(abs(x[rows]), 0.75, axis=0)
            usual = np.where(usual > 1e-100, usual, abs(x).mean(axis=0))
            x = np.arcsinh(divide(x, usual))  # linear for most values, and logarithmic beyond
            spread = np.where(flags[part], np.ptp(x, axis=0), x.std(axis=0))
            scales[:, part] = size, median, usual, x.mean(axis=0), spread
        return cls(columns, scales)

    def __call__(self, table: Matrix) -> Floats:
        rows = np.empty((table.shape[0], len(self.columns)), np.float32)
        for part, x in _few_at_a_time(table, self.columns):
            size, median, usual, mean, spread = self.scales[:, part]
            with np.errstate(over="ignore"):
                tamed = np.arcsinh(divide(x / size - median, usual).clip(-1e300, 1e300))
            rows[:, part] = divide(tamed - mean, spread)
        return rows

    def untamed(self, rows: Floats) -> Floats:
        """With the tails let out again."""
        mean, spread = self.scales[3:].astype(np.float32)
        return np.sinh((rows * spread + mean).clip(-10, 10))


@dataclass(frozen=True, eq=False)
class Counts:
    """Columns that are weighed as words are, by TF-IDF, and cut to their leading directions."""

    columns: Ints
    weights: Floats
    directions: Floats | None

    @classmethod
    def fit(cls, table: Matrix, columns: Ints, seed: int) -> Self:
        counts = Csr(_taken(table, columns))
        which, values = counts.indices, abs(counts.data).astype(np.float64)
        largest, n_rows = np.zeros(len(columns)), np.bincount(which, minlength=len(columns))
        np.maximum.at(largest, which, values)
        typical = largest * np.sqrt(np.bincount(which, (values / largest[which]) ** 2) / n_rows)
        weights = rarity(n_rows, counts.shape[0]) / typical
        return cls(columns, weights, _directions(_tf_idf(counts, weights), seed))

    def weighted(self, table: Matrix) -> Csr:
        """Sparse rows of length 1, with a column for each count."""
        return _tf_idf(Csr(_taken(table, self.columns)), self.weights)


@dataclass(frozen=True, eq=False)
class Embedder:
    """Treats each column as a measurement, a flag, or one of many counts."""

    measurements: Measurements
    counts: Counts | None
    #: What each measurement, and then each direction of the counts, weighs in a distance.
    weights: Floats
    directions: Floats | None
    centre: Floats

    @classmethod
    def fit(cls, table: Matrix, counters: Ints, seed: int) -> tuple[Self, Floats, Floats]:
        """Return what it makes of `table` too. The `counters` are kept out of the distances."""
        varying, filled, two_valued = _varying_columns(table)
        counted = np.where(two_valued, filled < 1, filled < _FILLED_IF_MEASURED)
        counted &= counted.sum() > _NARROW
        measurements = Measurements.fit(table, varying[~counted], two_valued[~counted])
        counts = Counts.fit(table, varying[counted], seed) if counted.any() else None

        measured, words = _parts(table, measurements, counts)
        # Each count that a row has weighs as much as a measurement.
        per_row = filled[counted].sum() ** 0.5 if measured.size else 1
        weights = np.append(~np.isin(measurements.columns, counters), [per_row] * words.shape[1])
        weights = weights.astype(np.float32)
        rows = np.hstack([measured, words]) * weights
        counting = slice(None) if measured.size else rows.any(axis=1)
        centre = divide(rows[counting].sum(axis=0, dtype=float), len(rows[counting])).astype("f")
        directions = _directions(rows - centre, seed)
        if measured.size:
            rows = _along(rows - centre, directions)
            length = np.sqrt(np.einsum("ij,ij", rows, rows, dtype=float) / len(rows)) or 1
            weights, centre = weights / np.float32(length), centre / np.float32(length)
        embedder = cls(measurements, counts, weights, directions, centre)
        return embedder, measured, embedder._joined(measured, words)

    @property
    def directional(self) -> bool:
        return not len(self.measurements.columns)

    def __call__(self, table: Matrix) -> tuple[Floats, Floats]:
        """The measurements, for a learner to pick from; and the rows of the embedding."""
        measured, words = _parts(table, self.measurements, self.counts)
        return measured, self._joined(measured, words)

    def _joined(self, measured: Floats, words: Floats) -> Floats:
        rows = np.hstack([measured, words]) * self.weights - self.centre
        if self.directional:  # a row of zeros has no direction, and so says nothing of its node
            rows[~words.any(axis=1)] = 0
        return _along(rows, self.directions)


def dense(table: Any) -> Floats:
    return table.toarray() if sparse.issparse(table) else table


def rarity(uses: Ints, n_rows: int) -> Floats:
    """The inverse document frequency of columns that so many of the rows use."""
    return 1 + np.log((1 + n_rows) / (1 + uses))


def leading_axes(rows: Floats) -> Floats:
    """The directions in which these centred rows vary most."""
    with one_core():
        return np.linalg.eigh(rows.T @ rows)[1][:, -N_AXES:]


def _parts(
    table: Matrix, measurements: Measurements, counts: Counts | None
) -> tuple[Floats, Floats]:
    measured = measurements(table)
    words = _along(counts.weighted(table), counts.directions) if counts else measured[:, :0]
    return measured, words if measured.size else unit_rows(words)


def _taken(table: Matrix, columns: Ints) -> Matrix:
    """These ascending columns. Hashed features may have far more columns than values."""
    if len(columns) == table.shape[1]:
        return table
    if isinstance(table, np.ndarray) or table.shape[1] <= table.nnz:
        return table[:, columns]
    place = columns.searchsorted(table.indices)
    wanted = np.append(columns, -1)[place] == table.indices
    indptr = np.append(0, wanted.cumsum())[table.indptr]
    return Csr((table.data[wanted], place[wanted], indptr), (table.shape[0], len(columns)))


def _few_at_a_time(table: Matrix, columns: Ints) -> Iterator[tuple[slice, Floats]]:
    """Only these need float64 at once."""
    for start in range(0, len(columns), _NARROW):
        part = slice(start, start + _NARROW)
        yield part, dense(_taken(table, columns[part])).astype(np.float64)


def _varying_columns(table: Matrix) -> tuple[Ints, Floats, Mask]:
    """Their numbers, the share of each that is not zero, and whether it has just two values."""
    used = np.arange(table.shape[1]) if isinstance(table, np.ndarray) else np.unique(table.indices)
    if not len(used):
        return used, np.zeros(0), np.zeros(0, bool)
    table = _taken(table, used)
    low, high = dense(table.min(axis=0)).ravel(), dense(table.max(axis=0)).ravel()
    if isinstance(table, np.ndarray):
        filled = np.count_nonzero(table, axis=0) / len(table)
        two_valued = ((table == low) | (table == high)).all(axis=0)
    else:
        filled = np.bincount(table.indices) / table.shape[0]
        between = (table.data != low[table.indices]) & (table.data != high[table.indices])
        zero_between = (filled < 1) & (low < 0) & (high > 0)
        two_valued = (np.bincount(table.indices, between) == 0) & ~zero_between
    varies = low < high
    return used[varies], filled[varies], two_valued[varies]


def _tf_idf(counts: Csr, weights: Floats) -> Csr:
    values = (counts.data * weights[counts.indices]).clip(-1e100, 1e100)
    lengths = np.sqrt(reduce_rows(np.add, with_data(counts, values**2)))
    values = divide(values, lengths.repeat(np.diff(counts.indptr)))
    return with_data(counts, values.astype(np.float32))


def _directions(rows: Matrix, seed: int) -> Floats | None:
    wide = rows.shape[1] > _MAX_DIMENSIONS
    return leading_directions(rows, _MAX_DIMENSIONS, seed) if wide else None


def _along(rows: Matrix, directions: Floats | None) -> Floats:
    with one_core():
        return dense(rows) if directions is None else rows @ directions
