"""Points as the searches see them, and the exact searches: a k-d tree, or every pair.

Of points that are equally far, each takes those with the lowest row numbers.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.threads import in_parallel

from ..linalg.matrices import Csr, Floats, Ints, Mask, row_lengths, slices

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


_QUERIES_PER_TILE = 256
_POINTS_PER_TILE = 2048
# How far a processor's matrix product may move a rank, relative to the query's squared length.
_ROUNDING, _ROUGH_ROUNDING = 1e-14, 1e-5
# A search in float32 keeps a copy of the points, and some rows of ranks, within so many numbers.
_NUMBERS_TO_ROUND = 2**23


def tree_search(points: Cloud, queries: Cloud, k: int) -> Neighbors:
    """Search a k-d tree, which is fast in few dimensions only."""
    from scipy.spatial import KDTree

    tree = KDTree(points[:])

    def search(block: Floats, n_candidates: int = k + 1) -> Neighbors:
        distances, indices = tree.query(block, n_candidates)
        found, reach = nearest_first(indices, distances, k)
        # The tree breaks ties as it likes, so look further until the k-th distance is passed.
        tied = np.flatnonzero(distances[:, -1] == reach[:, -1])
        for rows in slices(len(tied), 2**20 // n_candidates) if n_candidates < len(points) else ():
            found[tied[rows]] = search(block[tied[rows]], 2 * n_candidates)[0]
        return found, reach

    return stack(in_parallel(lambda rows: search(queries[rows]), slices(len(queries), 4096)))


def brute_search(points: Cloud, queries: Cloud, k: int) -> Neighbors:
    """Compare every query with every point, a tile at a time."""
    indices, distances = _empty_slots(len(queries), k)
    if not points.is_sparse and k < len(points) <= _NUMBERS_TO_ROUND // (points.width + 256):
        indices, distances = _rough_search(points, queries, k)

    def search(rows: Ints) -> None:
        indices[rows], distances[rows] = _search_tile(points, queries[rows], k)

    doubtful = np.flatnonzero(~np.isfinite(distances[:, 0]))
    in_parallel(search, [doubtful[tile] for tile in slices(len(doubtful), _QUERIES_PER_TILE)])
    return indices, distances


def _rough_search(points: Cloud, queries: Cloud, k: int) -> Neighbors:
    """Rank in float32, at twice the speed. Distances are NaN where rounding may have decided."""
    rough = points[:]
    rough -= (center := rough.mean(axis=0))
    scale = abs(rough).max() or 1
    rough = (rough / scale).astype(np.float32)
    lengths = squared_lengths(rough)

    @np.errstate(over="ignore", invalid="ignore")
    def search(tile: slice) -> Neighbors:
        block = queries[tile]
        own = ((block - center) / scale).astype(np.float32)
        ranks = -2 * own @ rough.T
        ranks += lengths
        best = np.argpartition(ranks, k, axis=1)[:, : k + 1]
        ranks, best = np.take_along_axis(ranks, best, 1), best[:, :k]
        gaps = ranks[:, k] - ranks[:, :k].max(axis=1)
        squares = squared_distances(points, block, best)
        squares[~(gaps > _ROUGH_ROUNDING * (squared_lengths(own) + lengths.max()))] = np.nan
        return nearest_first(best, np.sqrt(squares), k)

    return stack(in_parallel(search, slices(len(queries), _QUERIES_PER_TILE // 2)))


def _search_tile(points: Cloud, queries: Table, k: int) -> Neighbors:
    """Rank by ‖p‖² − 2 q·p, a matrix product, and then measure the winners directly."""
    center = None if points.is_sparse else np.median(queries[::8], axis=0)
    centered = queries if center is None else queries - center
    doubled, lengths = -2 * centered, squared_lengths(centered)
    rounding = _ROUNDING * lengths[:, np.newaxis]
    indices, ranks = _empty_slots(len(lengths), 0)
    for tile in slices(len(points), _POINTS_PER_TILE):
        block = points[tile]
        if center is None:
            products = (doubled @ block.T).toarray()
        else:
            block -= center
            products = doubled @ block.T
        products += squared_lengths(block)
        best = smallest(products, k, rounding)
        indices = np.hstack([indices, best + tile.start])
        ranks = np.hstack([ranks, np.take_along_axis(products, best, 1)])
        indices, ranks = taken(smallest(ranks, k, rounding), indices, ranks)

    squares = squared_distances(points, queries, indices)
    # Far from the centre, the product's rounding can exceed the gaps between close points.
    reach = squares.max(axis=1)
    for i in np.flatnonzero((reach > 0) & (reach < 1e-9 * lengths)):
        to_all = squared_distances(points, queries[[i]], np.arange(len(points))[None])
        indices[i] = smallest(to_all, k)
        squares[i] = to_all[0, indices[i]]
    return nearest_first(indices, np.sqrt(squares), k)


def squared_distances(points: Cloud, queries: Table | Cloud, indices: Ints) -> Floats:
    """Measure from each query to the points in its row of `indices`."""
    ends = indices.ravel()
    starts = np.arange(len(ends)) // indices.shape[1]
    pairs = cached_blocks(len(ends), points.width)
    squares = [squared_lengths(points[ends[b]] - queries[starts[b]]) for b in pairs]
    return np.concatenate(squares).reshape(indices.shape)


def look_up(distances: Table, k: int, *, skip_diagonal: bool) -> Neighbors:
    """Pick each row's smallest distances. Those that a sparse matrix lacks count as infinite."""
    if isinstance(distances, sparse.csr_array):
        return _look_up_stored(distances.tocoo(), k, skip_diagonal)

    def search(rows: slice) -> Neighbors:
        block = distances[rows].astype(float)
        if skip_diagonal:
            np.fill_diagonal(block[:, rows], np.inf)
        best = smallest(block, k)
        return nearest_first(best, np.take_along_axis(block, best, 1), k)

    return stack(map(search, cached_blocks(*distances.shape)))


def _look_up_stored(pairs: sparse.coo_array, k: int, skip_diagonal: bool) -> Neighbors:
    order = np.lexsort((pairs.data, pairs.row))
    if skip_diagonal:
        order = order[pairs.row[order] != pairs.col[order]]
    rows = pairs.row[order]
    slots = np.arange(len(rows)) - rows.searchsorted(rows)
    kept = slots < k
    entries, spots = order[kept], (rows[kept], slots[kept])
    indices, distances = _empty_slots(pairs.shape[0], k)
    indices[spots], distances[spots] = pairs.col[entries], pairs.data[entries]
    return indices, distances


def _empty_slots(n_queries: int, k: int) -> Neighbors:
    return np.zeros((n_queries, k), np.intp), np.full((n_queries, k), np.inf)
