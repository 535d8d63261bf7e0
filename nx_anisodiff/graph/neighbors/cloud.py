"""Points as the searches see them: Euclidean, in float64, and converted a block at a time."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, Mask, row_lengths, slices

Table: TypeAlias = np.ndarray | Csr
Neighbors = tuple[Ints, Floats]


@dataclass(frozen=True)
class Cloud:
    """Some rows and columns of a table, each row with a divisor. The table is never copied."""

    table: Any
    rows: Ints
    columns: Ints
    divisors: Floats

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, which: slice | Ints) -> Any:
        """The coordinates of the points `which`, as a new array."""
        rows = self.rows[which]
        block = self.table[rows]
        if self.is_sparse:
            block.data = block.data / self.divisors[rows].repeat(row_lengths(block))
            return block
        if len(self.columns) < block.shape[1]:
            block = block.take(self.columns, axis=1)
        return np.divide(block, self.divisors[rows, None], dtype=np.float64, order="C")

    @property
    def is_sparse(self) -> bool:
        return sparse.issparse(self.table)

    @property
    def width(self) -> int:
        """The numbers stored per point."""
        return self.table.nnz // self.table.shape[0] + 1 if self.is_sparse else len(self.columns)

    def subset(self, which: Ints | Mask) -> "Cloud":
        return replace(self, rows=self.rows[which])

    def each(self, measure: Callable[[Table], Floats]) -> Floats:
        """A number for each point, from what `measure` makes of a block of them."""
        return np.concatenate([measure(self[b]) for b in cached_blocks(len(self), self.width)])


def as_clouds(tables: list[Table], *, unit_rows: bool) -> tuple[list[Cloud], float]:
    """Put `tables` in one space, and return the length that its unit stands for."""
    tables = _same_storage(tables)
    if unit_rows:
        return [*map(_on_the_sphere, tables)], 1.0

    columns = np.arange(tables[0].shape[1])
    if sparse.issparse(tables[0]):
        largest = max(np.abs(t.data).max(initial=0) for t in tables)
    else:
        low = np.min([t.min(axis=0).astype(float) for t in tables], axis=0)
        high = np.max([t.max(axis=0).astype(float) for t in tables], axis=0)
        columns = np.flatnonzero(low < high) if (low < high).any() else columns[:1]
        largest = np.maximum(-low, high)[columns].max()
    # A power of two rounds nothing. This one keeps squares clear of overflow and underflow.
    unit = 2.0 ** max(int(np.frexp(largest)[1]) - 400, -1000)
    clouds = [Cloud(t, np.arange(t.shape[0]), columns, np.full(t.shape[0], unit)) for t in tables]
    return clouds, unit


def cached_blocks(n: int, width: int) -> list[slice]:
    """Cut `n` rows of `width` numbers into slices that fit a processor's cache."""
    return slices(n, 2**17 // width)


def squared_lengths(block: Table) -> Floats:
    if sparse.issparse(block):
        return (block * block).sum(axis=1)
    return np.einsum("ij,ij->i", block, block)


def smallest(values: Floats, k: int, rounding: Floats | float = 0) -> Ints:
    """The columns of the `k` smallest values in each row, ascending.

    Values within `rounding` of the k-th tie with it, and the first columns win. `np.argpartition`
    would choose among them differently from one processor to the next.
    """
    k = min(k, values.shape[1])
    last = np.partition(values, k - 1, axis=1)[:, k - 1 : k]
    chosen = values <= last + rounding
    crowded = np.flatnonzero(np.count_nonzero(chosen, axis=1) > k)
    sure = values[crowded] < (last - rounding)[crowded]
    tied = chosen[crowded] & ~sure
    room = k - np.count_nonzero(sure, axis=1, keepdims=True)
    chosen[crowded] = sure | (tied & (tied.cumsum(axis=1, dtype=np.int32) <= room))
    return np.flatnonzero(chosen).reshape(-1, k) % values.shape[1]


def taken(columns: Ints, indices: Ints, distances: Floats) -> Neighbors:
    """Each row's own `columns` of both arrays."""
    return np.take_along_axis(indices, columns, 1), np.take_along_axis(distances, columns, 1)


def nearest_first(indices: Ints, distances: Floats, k: int) -> Neighbors:
    """Sort each row by distance, then by index, and keep the first `k`."""
    return taken(np.lexsort((indices, distances))[:, :k], indices, distances)


def stack(parts: Iterable[Neighbors]) -> Neighbors:
    """Join the neighbours found for consecutive blocks of queries."""
    indices, distances = zip(*parts, strict=True)
    return np.vstack(indices), np.vstack(distances).astype(float, copy=False)


def _same_storage(tables: list[Table]) -> list[Table]:
    """Make every table dense, or every table sparse and free of unused columns."""
    if not sparse.issparse(tables[0]):
        return [t.toarray() if isinstance(t, sparse.csr_array) else t for t in tables]
    stored = [Csr(t, dtype=np.float64) for t in tables]
    used = np.unique(np.concatenate([t.indices for t in stored]))
    width = max(len(used), 1)
    stored = [
        Csr((t.data, used.searchsorted(t.indices), t.indptr), (t.shape[0], width)) for t in stored
    ]
    if width <= 32 or 3 * stored[0].nnz >= stored[0].shape[0] * width:
        return [t.toarray() for t in stored]  # hardly larger, and far faster to search
    return stored


def _on_the_sphere(table: Table) -> Cloud:
    """Each row is divided by its length, which is found without overflow. Zeros stay zeros."""
    n, width = table.shape
    if isinstance(table, sparse.csr_array):
        peaks = abs(table).max(axis=1).toarray().ravel()
    else:
        peaks = np.maximum(table.max(axis=1).astype(float), -table.min(axis=1).astype(float))
    scaled = Cloud(table, np.arange(n), np.arange(width), np.where(peaks > 0, peaks, 1))
    lengths = peaks * np.sqrt(scaled.each(squared_lengths))
    return replace(scaled, divisors=np.where(peaks > 0, lengths, 1))
