"""Exact searches: a k-d tree, a comparison of every pair, and a look-up in given distances.

Of points that are equally far, each takes those with the lowest row numbers.
"""

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.threads import in_parallel
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, slices

from .cloud import (
    Cloud,
    Neighbors,
    Table,
    cached_blocks,
    nearest_first,
    smallest,
    squared_lengths,
    stack,
    taken,
)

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
