"""Turn a table of numbers into rows that can be compared by distance.

How columns are treated follows from their values, not from whether they are stored sparse or dense.
The columns' units have no effect.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..linalg.matrices import Csr, Floats, Mask, divide, unit_rows, with_data
from ..linalg.threads import one_core

MAX_DIMENSIONS = 256
#: More columns of counts than this are like words, of which only the mixture matters.
NARROW = 32
# A column is a measurement if it has more than two values, and hardly any row lacks it.
_FILLED_IF_MEASURED = 0.9


@dataclass(frozen=True, eq=False)
class Table:
    """A dense or sparse row of finite `values` per node, which counts only where `present`."""

    values: Any
    present: Mask
    #: Whether the user gave these very numbers, rather than columns that had to be encoded.
    as_given: bool = True
    #: Columns that only name their rows.
    ids: tuple[int, ...] = ()


class Embedding(NamedTuple):
    """Centred float32 rows, about 1 long on average. A row is zero unless `known`."""

    rows: Floats
    known: Mask
    #: Whether only the rows' directions count, as with words, and not their lengths.
    directional: bool
    #: The table's own columns, at most `MAX_DIMENSIONS` of them, for a learner to pick from.
    columns: Floats


def embed_by_column(table: Table, seed: int) -> Embedding:
    """Treat each column as a measurement, a flag, or one of many counts."""
    values = _present_rows(table)
    if table.ids:
        values = values[:, np.setdiff1d(np.arange(values.shape[1]), table.ids)]
    values = _varying_columns(values)
    filled, two_valued = _describe_columns(values)
    counted = np.where(two_valued, filled < 1, filled < _FILLED_IF_MEASURED)
    counted &= counted.sum() > NARROW
    if counted.all() and len(counted):
        return _directions(_tf_idf(Csr(values)), table, seed)

    columns = _dense(values[:, ~counted])
    rows = columns = _scaled_columns(columns, two_valued[~counted])
    if counted.any():
        counts = _tf_idf(Csr(values[:, counted]))
        # Each count that a row has weighs as much as a measurement.
        counts = _reduce(counts, seed) * np.float32(np.sqrt(counts.nnz / len(rows)))
        rows = np.hstack([rows, counts - counts.mean(axis=0)])
    rows = _reduce(rows, seed)
    rows = rows / np.float32(np.sqrt(np.einsum("ij,ij", rows, rows, dtype=float) / len(rows)) or 1)
    rows, columns = _for_all_nodes(rows, table), _for_all_nodes(columns[:, :MAX_DIMENSIONS], table)
    return Embedding(rows, table.present & rows.any(), False, columns)


def embed_whole(table: Table, seed: int) -> Embedding:
    """Treat all the columns alike: as coordinates if they are few, and else as a direction.

    This is part of the definition of the named methods, whose answers do not change.
    """
    values = _varying_columns(_present_rows(table))
    n_rows, n_columns = values.shape
    n_values = values.nnz if sparse.issparse(values) else np.count_nonzero(values)
    if n_columns > NARROW:
        words = n_values < n_rows * n_columns / 2
        rows = _tf_idf(Csr(values)) if words else _standardize(_dense(values))
        return _directions(rows, table, seed)
    rows = _standardize(_dense(values)) / np.float32(max(n_columns, 1) ** 0.5)
    rows = _for_all_nodes(rows, table)
    return Embedding(rows, table.present & rows.any(), False, rows)


def _directions(rows: Any, table: Table, seed: int) -> Embedding:
    """A row of zeros has no direction, and so says nothing about its node."""
    rows = unit_rows(_reduce(rows, seed))
    filled = rows.any(axis=1)
    rows[filled] -= rows[filled].mean(axis=0, dtype=np.float64)
    rows = _for_all_nodes(rows, table)
    return Embedding(rows, np.asarray(rows.any(axis=1)), True, rows[:, :0])


def _present_rows(table: Table) -> Any:
    return table.values if table.present.all() else table.values[table.present]


def _for_all_nodes(rows: Floats, table: Table) -> Floats:
    if table.present.all():
        return rows
    placed = np.zeros((len(table.present), rows.shape[1]), np.float32)
    placed[table.present] = rows
    return placed


def _dense(table: Any) -> Any:
    return table.toarray() if sparse.issparse(table) else table


def _varying_columns(table: Any) -> Any:
    if not sparse.issparse(table):
        varying = table.min(axis=0) < table.max(axis=0)
        return table if varying.all() else table[:, varying]
    # Hashed features may have far more columns than values, so renumber them before anything else.
    used, columns = np.unique(table.indices, return_inverse=True)
    shape = table.shape[0], len(used)
    table = Csr((table.data.astype(np.float64), columns, table.indptr.copy()), shape=shape)
    table.eliminate_zeros()
    if not table.nnz:
        return np.zeros((shape[0], 0))
    return table[:, (table.min(axis=0).toarray() < table.max(axis=0).toarray()).ravel()]


def _describe_columns(table: Any) -> tuple[Floats, Mask]:
    """The share of each column that is not zero, and whether it has just two values."""
    n_rows, n_columns = table.shape
    if not sparse.issparse(table):
        at_an_end = (table == table.min(axis=0)) | (table == table.max(axis=0))
        return np.count_nonzero(table, axis=0) / n_rows, np.asarray(at_an_end.all(axis=0))
    low, high = table.min(axis=0).toarray().ravel(), table.max(axis=0).toarray().ravel()
    filled = np.bincount(table.indices, minlength=n_columns) / n_rows
    between = (table.data != low[table.indices]) & (table.data != high[table.indices])
    zero_between = (filled < 1) & (low < 0) & (high > 0)
    return filled, (np.bincount(table.indices, between, n_columns) == 0) & ~zero_between


def _scaled_columns(table: Any, flags: Mask) -> Floats:
    """Measurements get unit variance and their tails drawn in. A flag's two values are 1 apart.

    A rare flag then counts for little, and a category's flags together as one measurement.
    """
    rows = _standardize(table, tame=True)
    rows[:, flags] = divide(rows[:, flags], np.ptp(rows[:, flags], axis=0))
    return rows


def _standardize(table: Any, tame: bool = False) -> Floats:
    rows = np.empty(table.shape, np.float32)
    for start in range(0, table.shape[1], NARROW):  # a few columns at a time need float64
        part = table[:, start : start + NARROW].astype(np.float64)
        part /= abs(part).max(axis=0)
        if tame:  # linear for most of the values, and logarithmic beyond
            part -= np.median(part, axis=0)
            usual = np.quantile(abs(part), 0.75, axis=0)
            usual = np.where(usual > 1e-100, usual, abs(part).mean(axis=0))
            part = np.arcsinh(divide(part, usual))
        part -= part.mean(axis=0)
        rows[:, start : start + NARROW] = divide(part, part.std(axis=0))
    return rows


def _tf_idf(table: Csr) -> Csr:
    """Weigh rare columns up, after scaling each column's non-zeros to a mean square of 1."""
    from sklearn.feature_extraction.text import TfidfTransformer

    columns, values = table.indices, table.data.astype(np.float64)
    largest = np.zeros(table.shape[1])
    np.maximum.at(largest, columns, abs(values))
    values /= largest[columns]
    values /= np.sqrt(np.bincount(columns, values**2) / np.bincount(columns))[columns]
    return Csr(TfidfTransformer().fit_transform(with_data(table, values.astype(np.float32))))


def _reduce(rows: Any, seed: int) -> Floats:
    """The coordinates along the leading singular directions."""
    if rows.shape[1] <= MAX_DIMENSIONS:
        return _dense(rows)
    from sklearn.utils.extmath import randomized_svd

    with one_core():
        directions = randomized_svd(rows, MAX_DIMENSIONS, n_iter=4, random_state=seed)[2]
        return rows @ np.ascontiguousarray(directions.T)
