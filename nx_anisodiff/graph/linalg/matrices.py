"""Small helpers for CSR matrices, and the names of the array types used throughout."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]
Csr: TypeAlias = sparse.csr_array


def with_data(matrix: Csr, data: np.ndarray) -> Csr:
    """A matrix that shares the pattern of `matrix` and holds `data`."""
    return Csr((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def plain_arrays(matrix: Csr) -> Csr:
    """Float64 data and int32 indices, all writable. Anything else would compile more kernels."""
    data = np.require(matrix.data, np.float64, ["C", "W"])
    indices, indptr = (np.require(a, np.int32, ["C", "W"]) for a in (matrix.indices, matrix.indptr))
    return Csr((data, indices, indptr), shape=matrix.shape)


def row_lengths(matrix: Csr) -> Ints:
    """The number of stored entries in each row."""
    return np.diff(matrix.indptr)


def entry_rows(matrix: Csr) -> Ints:
    """The row of each stored entry."""
    return np.arange(matrix.shape[0], dtype=np.int32).repeat(row_lengths(matrix))


def reduce_rows(ufunc: np.ufunc, matrix: Csr) -> Floats:
    """Reduce the stored entries of each row; an empty row gives 0."""
    filled = row_lengths(matrix) > 0
    result = np.zeros(matrix.shape[0])
    result[filled] = ufunc.reduceat(matrix.data, matrix.indptr[:-1][filled])
    return result


def edges_among(weights: Csr, nodes: Mask, start: int = 0, most: int = 2**31) -> Ints:
    """Three rows: the tail, head and entry of each edge between these `nodes`, lower end first.

    The `weights` are rows of a symmetric matrix, from `start` on. Of more edges than `most`, an
    evenly spaced sample is taken.
    """
    tails, heads = entry_rows(weights), weights.indices
    tails += start
    entries = every_so_often(np.flatnonzero((tails < heads) & nodes[tails] & nodes[heads]), most)
    return np.array([tails[entries], heads[entries], entries], np.int32)


def membership(group: Ints, n_groups: int, dtype: DTypeLike = np.float64) -> Csr:
    """The 0/1 matrix with a 1 at ``(i, group[i])``; a negative group leaves its row empty."""
    member = group >= 0
    indptr = np.zeros(len(group) + 1, np.int32)
    np.cumsum(member, out=indptr[1:])
    entries = np.ones(indptr[-1], dtype), group[member].astype(np.int32), indptr
    return Csr(entries, shape=(len(group), n_groups))


def inverse(order: Ints) -> Ints:
    """The place of each node in this `order`."""
    place = np.empty(len(order), np.int32)
    place[order] = np.arange(len(order))
    return place


def diagonal(values: Floats) -> Csr:
    """The diagonal matrix, whose product scales the rows of a block."""
    indptr = np.arange(len(values) + 1, dtype=np.int32)
    return Csr((values, indptr[:-1], indptr), shape=(len(values), len(values)))


def divide(numerator: Any, denominator: Any) -> Floats:
    """Divide, with 0 where the denominator is not positive."""
    return numerator / np.where(denominator > 0, denominator, np.inf)


def unit_sum_rows(block: Floats) -> Floats:
    """Scale the rows of a non-negative `block`, in place, to sum to 1. Zero rows stay zero."""
    totals = np.einsum("...j->...", block)
    block /= np.where(totals > 0, totals, 1)[..., np.newaxis]
    return block


def unit_rows(rows: Floats) -> Floats:
    """Scale each row to length 1, in place. Zero rows stay zero."""
    rows *= divide(1, np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64)))[:, np.newaxis]
    return rows


def unit_length(rows: Csr) -> Csr:
    """The same for sparse float32 rows, as a new matrix."""
    lengths = np.sqrt(reduce_rows(np.add, with_data(rows, rows.data**2)))
    data = lengths.astype(np.float32).repeat(row_lengths(rows))
    return with_data(rows, np.divide(rows.data, data, out=data))


def as_words(pattern: Csr, rarity: Floats) -> Csr:
    """Rows of length 1, in which each entry counts as much as its column is rare."""
    return unit_length(with_data(pattern, rarity.astype(np.float32)[pattern.indices]))


def raised(weights: Csr, power: float, largest: float) -> Csr:
    """The weights, as shares of the `largest`, to a power."""
    if not power:
        return with_data(weights, np.ones_like(weights.data))
    return with_data(weights, (weights.data / np.float64(largest)).clip(min=1e-10) ** power)


def softmax(logits: Floats) -> Floats:
    """As in scipy.special, which a small call does not otherwise need to import."""
    return unit_sum_rows(np.exp(logits - logits.max(axis=-1, keepdims=True)))


def from_entries(rows: Ints, columns: Ints, data: np.ndarray, n: int) -> Csr:
    """An n × n matrix that keeps parallel entries apart, where SciPy's constructor adds them up."""
    by_row = membership(rows, n, np.int8).tocsc()  # a counting sort
    return Csr((data[by_row.indices], columns[by_row.indices], by_row.indptr), shape=(n, n))


def from_edges(tails: Ints, heads: Ints, weights: Floats, n: int, directed: bool) -> Csr:
    """Like `from_entries`, but an undirected edge is entered both ways, unless it is a loop."""
    if not directed:
        back = tails != heads
        tails, heads = np.append(heads[back], tails), np.append(tails[back], heads)
        weights = np.append(weights[back], weights)
    return from_entries(tails, heads, weights, n)


def node_keys(rows: Ints, seed: int) -> Floats:
    """A random number below 1 for each of these nodes, whichever others are asked for with it."""
    # Data that was itself made or sorted with this seed must not share its stream.
    return np.random.default_rng([seed, 0xF01D]).random(rows.max(initial=0) + 1)[rows]


def some_rows(table: Floats, most: int = 50_000) -> Floats:
    """All the rows of a `table` or, of a long one, so many at random."""
    n = len(table)
    return table[:] if n <= most else table[np.random.default_rng(0).choice(n, most, replace=False)]


def every_so_often(rows: np.ndarray, most: int) -> np.ndarray:
    """At most so many of the `rows`, evenly spaced."""
    return rows[:: 1 + (len(rows) - 1) // most] if len(rows) else rows


def slices(n: int, size: int) -> list[slice]:
    """Cut ``range(n)`` into slices of `size`."""
    size = max(size, 1)
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]
