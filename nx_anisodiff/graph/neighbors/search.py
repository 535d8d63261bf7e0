"""Choose the cheapest search that is accurate enough: an exact one, or one by Faiss.

For Faiss, the points are projected onto their main directions and sorted into cells by k-means.
A query collects candidates from its nearest cells, and these are ranked by their full distance
(the inverted file of Jégou, Douze and Schmid, 2011).
"""

from contextlib import suppress
from types import ModuleType
from typing import Literal

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.threads import in_parallel, one_core

from ..linalg.matrices import Floats, Ints, Mask, slices
from .exact import (
    Cloud,
    Neighbors,
    Table,
    as_clouds,
    brute_search,
    cached_blocks,
    look_up,
    nearest_first,
    squared_distances,
    squared_lengths,
    stack,
    taken,
    tree_search,
)

Metric = Literal["euclidean", "cosine", "precomputed"]

_MAX_PAIRS = 200_000_000
_TREE_DIMENSIONS = 8
_DIRECTIONS = 128
_CHECKED_QUERIES = 512
_QUERIES_PER_BLOCK = 256


def nearest(
    points: Table,
    k: int,
    *,
    metric: Metric = "euclidean",
    seed: int = 0,
    queries: Table | None = None,
    recall: float = 0.98,
    max_probes: float = np.inf,
) -> Neighbors:
    """Find the `k` nearest points to each query, or to each point other than itself.

    Parameters
    ----------
    points : ndarray or csr_array of shape (n_points, n_features)
        Finite coordinates of any real type, or distances if `metric` is "precomputed".
    k : int
        Neighbours wanted. All are returned if there are fewer.
    metric : {"euclidean", "cosine", "precomputed"}, default="euclidean"
        "cosine" is the Euclidean distance between rows scaled to length 1, √(2 − 2 cos).
    seed : int, default=0
        Seed of the approximate search.
    queries : ndarray or csr_array of shape (n_queries, n_features), optional
        New points, or their distances to `points` if `metric` is "precomputed".
    recall : float, default=0.98
        Share of the true neighbours that an approximate search must find on a sample.
    max_probes : float, optional
        The cells that such a search may visit for a query. It then settles for a lower recall.

    Returns
    -------
    indices, distances : ndarray of shape (n_queries, k)
        Nearest first. An infinite distance marks an empty slot: a sparse matrix of distances
        holds too few, or, under "cosine" and without `queries`, one end is a row of zeros.
    """
    own = queries is None  # each point then finds itself too
    tables = [points] if queries is None else [points, queries]
    n_points, n_queries = points.shape[0], tables[-1].shape[0]
    k = min(int(k), n_points - own)
    if n_queries * k > _MAX_PAIRS:
        raise AnisodiffError(
            f"k={k} for {n_queries:,} points makes {n_queries * k:,} pairs, and the limit is "
            f"{_MAX_PAIRS:,}. Use a smaller k."
        )
    if k == 0:
        return np.empty((n_queries, 0), dtype=np.intp), np.empty((n_queries, 0))
    if metric == "precomputed":
        return look_up(tables[-1], k, skip_diagonal=own)

    clouds, unit = as_clouds(tables, unit_rows=metric == "cosine")
    cloud, n_wanted = clouds[0], k + own
    searched = ~_surplus_copies(cloud, n_wanted)
    # A row of zeros has no direction, yet would pass for a close neighbour of every unit row.
    directionless = (
        cloud.each(squared_lengths) == 0 if metric == "cosine" else np.zeros(n_points, bool)
    )
    if np.count_nonzero(searched & ~directionless) >= n_wanted:
        searched &= ~directionless
    if not searched.all():
        cloud = cloud.subset(searched)

    indices, distances = _search(cloud, clouds[-1], n_wanted, seed, recall, max_probes)
    indices = cloud.rows[indices]
    if own:
        indices, distances = _without_self(indices, distances)
    with np.errstate(over="ignore"):
        distances = np.minimum(distances * unit, np.finfo(float).max)
    if own and directionless.any():
        distances[directionless[:, None] | directionless[indices]] = np.inf
        return taken(distances.argsort(kind="stable"), indices, distances)
    return indices, distances


def _search(
    points: Cloud, queries: Cloud, k: int, seed: int, recall: float, max_probes: float
) -> Neighbors:
    if not points.is_sparse:
        if points.width <= _TREE_DIMENSIONS:
            return tree_search(points, queries, k)
        # Ranking a pair costs about as much as 128 of its columns. An index repays importing Faiss,
        # building it and checking its recall once brute force would take about a second.
        brute_cost = len(points) * len(queries) * (points.width + 128)
        if brute_cost > 2e10 and len(queries) > 2000 and len(points) > 100 * k:
            with suppress(OverflowError):  # an outlier lies too far out for float32
                if found := _approximate_search(points, queries, k, seed, recall, max_probes):
                    return found
    return brute_search(points, queries, k)


def _surplus_copies(cloud: Cloud, k: int) -> Mask:
    """Mark each point's copies after the first `k`, which add nothing and slow any search."""
    direction = np.random.default_rng(0).standard_normal(len(cloud.columns))
    # Unlike BLAS, einsum rounds equal rows equally wherever they lie.
    keys = cloud.each(
        lambda r: r @ direction if cloud.is_sparse else np.einsum("ij,j->i", r, direction)
    )
    order = np.argsort(keys, kind="stable")
    first = np.searchsorted(keys[order], keys[order])
    late = np.flatnonzero(np.arange(len(cloud)) - first >= k)
    if len(late):  # equal keys make equal rows likely, so count only those that are
        shared = np.flatnonzero(np.isin(first, first[late]))
        gaps = squared_distances(cloud, cloud.subset(order[first[shared]]), order[shared, None])
        same = shared[gaps[:, 0] == 0]
        late = same[np.arange(len(same)) - np.searchsorted(first[same], first[same]) >= k]
    surplus = np.zeros(len(cloud), bool)
    surplus[order[late]] = True
    return surplus


def _without_self(indices: Ints, distances: Floats) -> Neighbors:
    """Drop each point from its own row, or else the row's last, if its copies crowded it out."""
    n = len(indices)
    dropped = indices == np.arange(n)[:, None]
    dropped[:, -1] |= ~dropped.any(axis=1)
    return indices[~dropped].reshape(n, -1), distances[~dropped].reshape(n, -1)


def _approximate_search(
    points: Cloud, queries: Cloud, k: int, seed: int, recall: float, max_probes: float
) -> Neighbors | None:
    """Find at least the share `recall` of the true neighbours, or None if an exact search must.

    What `max_probes` cells yield is taken, whatever its recall.
    """
    rng = np.random.default_rng(seed)
    checked = rng.permutation(len(queries))[:_CHECKED_QUERIES]
    truth = brute_search(points, queries.subset(checked), k)[1]
    reach = truth[:, -1:] ** 2 * (1 + 1e-6)  # a tie with a true neighbour is as good
    index = _Index(points, queries, rng)

    n_probes, n_candidates = 4.0, 2.0 * k if index.is_projected else k
    while n_probes <= index.n_cells / 3:  # beyond that, comparing every pair is faster
        effort = round(n_probes), min(round(n_candidates), len(points))
        indices = index.search(checked, k, *effort)[0]
        found = (indices >= 0) & (squared_distances(points, queries[checked], indices) <= reach)
        shares = found[:, 1:].mean(axis=1) if k > 1 else found[:, 0]  # a point finds itself
        surely = shares.mean() - 2.5 * shares.std() / np.sqrt(len(shares))
        if surely >= recall or n_probes >= max_probes:
            indices, distances = index.search(np.arange(len(queries)), k, *effort)
            short = np.flatnonzero(np.isinf(distances[:, -1]))  # their cells were nearly empty
            if len(short):
                indices[short], distances[short] = brute_search(points, queries.subset(short), k)
            return indices, distances
        n_probes *= 1.3
        n_candidates *= 1.15 if index.is_projected else 1
    return None


class _Index:
    """An inverted file over `points`, with `queries` made ready to search it."""

    def __init__(self, points: Cloud, queries: Cloud, rng: np.random.Generator) -> None:
        import faiss

        self.faiss: ModuleType = faiss
        self.n_cells = int(np.sqrt(len(points)))
        self.is_projected = points.width > _DIRECTIONS
        sample = rng.permutation(len(points))[: 40 * self.n_cells]

        few = points[sample[:255]]
        center = np.median(few, axis=0)
        self.unit = max(np.median(abs(few - center).max(axis=1)), 1e-100)
        clouds = [points] if queries is points else [points, queries]
        coarse = whole = [self._to_float32(cloud, center) for cloud in clouds]
        if self.is_projected:
            from sklearn.utils.extmath import randomized_range_finder

            with one_core():
                basis = randomized_range_finder(
                    whole[0][sample[:4096]].T,
                    size=_DIRECTIONS,
                    n_iter=2,
                    random_state=int(rng.integers(2**31)),
                )
            coarse = [_projected(rows, basis) for rows in whole]
        self.points, self.queries, self.coarse_queries = whole[0], whole[-1], coarse[-1]

        width = coarse[0].shape[1]
        self.index = faiss.IndexIVFFlat(faiss.IndexFlatL2(width), width, self.n_cells)
        self.index.cp.seed, self.index.cp.min_points_per_centroid = int(rng.integers(2**31)), 1
        with one_core():
            self.index.train(coarse[0][sample])
            for block in slices(len(points), 2**15):  # Ctrl-C is heard in between
                self.index.add(coarse[0][block])

    def search(self, which: Ints, k: int, n_probes: int, n_candidates: int) -> Neighbors:
        """Find neighbours for the queries `which`; a distance is infinite where one is lacking."""
        self.index.nprobe = n_probes
        parts = slices(len(which), _QUERIES_PER_BLOCK)
        cells = in_parallel(
            lambda b: self.index.quantizer.assign(self.coarse_queries[which[b]], 1), parts
        )
        order = np.argsort(np.concatenate(cells).ravel(), kind="stable")  # reuses cached cells
        indices, squares = stack(
            in_parallel(lambda b: self._search_block(which[order[b]], k, n_candidates), parts)
        )
        back = np.argsort(order)
        return indices[back], np.sqrt(squares[back]) * self.unit

    def _search_block(self, which: Ints, k: int, n_candidates: int) -> Neighbors:
        squares, found = self.index.search(self.coarse_queries[which], n_candidates)
        if self.is_projected:
            queries = self.queries[which]
            arrays = map(self.faiss.swig_ptr, (squares, queries, self.points, found))
            self.faiss.fvec_L2sqr_by_idx(*arrays, queries.shape[1], *found.shape)
        squares[found < 0] = np.inf
        return nearest_first(found, squares, k)

    def _to_float32(self, cloud: Cloud, center: Floats) -> Floats:
        converted = np.empty((len(cloud), cloud.width), dtype=np.float32)

        def convert(rows: slice) -> None:
            block = cloud[rows]
            block -= center
            block /= self.unit
            if max(block.max(), -block.min()) > 1e12:
                raise OverflowError
            converted[rows] = block

        in_parallel(convert, cached_blocks(len(cloud), cloud.width))
        return converted


def _projected(rows: Floats, basis: Floats) -> Floats:
    return np.vstack(in_parallel(lambda b: rows[b] @ basis, slices(len(rows), 4096)))
