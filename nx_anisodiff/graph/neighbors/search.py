"""Choose the cheapest search that is accurate enough: an exact one, or one by Faiss.

The points are projected onto their main directions and sorted into cells by k-means. A query
collects candidates from its nearest cells, and these are ranked by their full distance (the
inverted file of Jégou, Douze and Schmid, 2011).
"""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.threads import in_parallel, one_core

from .cloud import (
    Cloud,
    Neighbors,
    Table,
    as_clouds,
    blocks,
    cached_blocks,
    nearest_first,
    squared_lengths,
    stack,
)
from .exact import brute_search, look_up, squared_distances, tree_search

_DIRECTIONS = 128
_CHECKED_QUERIES = 512
_QUERIES_PER_BLOCK = 256

Floats = NDArray[np.float32]


def approximate_search(
    points: Cloud, queries: Cloud, k: int, *, seed: int, recall: float, max_probes: float = np.inf
) -> Neighbors:
    """Find at least the share `recall` of the true neighbours, exactly if nothing less will do.

    What `max_probes` cells yield is taken, whatever its recall.
    """
    rng = np.random.default_rng(seed)
    checked = rng.permutation(len(queries))[:_CHECKED_QUERIES]
    truth = brute_search(points, queries.subset(checked), k)[1]
    reach = truth[:, -1:] ** 2 * (1 + 1e-6)  # a tie with a true neighbour is as good
    try:
        index = _Index(points, queries, rng)
    except OverflowError:  # an outlier lies too far out for float32
        return brute_search(points, queries, k)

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
    del index
    return brute_search(points, queries, k)


class _Index:
    """An inverted file over `points`, with `queries` made ready to search it."""

    def __init__(self, points: Cloud, queries: Cloud, rng: np.random.Generator) -> None:
        import faiss

        self.faiss: Any = faiss
        self.n_cells = int(np.sqrt(len(points)))
        self.is_projected = points.width > _DIRECTIONS
        sample = rng.permutation(len(points))[: 40 * self.n_cells]

        few = points[sample[:255]]
        center = np.median(few, axis=0)
        self.unit = max(np.median(np.abs(few - center).max(axis=1)), 1e-100)
        self.points = self._to_float32(points, center)
        self.queries = self.points if queries is points else self._to_float32(queries, center)
        coarse, self.coarse_queries = self.points, self.queries
        if self.is_projected:
            from sklearn.utils.extmath import randomized_range_finder

            with one_core():
                basis = randomized_range_finder(
                    self.points[sample[:4096]].T,
                    size=_DIRECTIONS,
                    n_iter=2,
                    random_state=int(rng.integers(2**31)),
                )
            coarse = self._project(self.points, basis)
            self.coarse_queries = (
                coarse if queries is points else self._project(self.queries, basis)
            )

        width = coarse.shape[1]
        self.index = faiss.IndexIVFFlat(faiss.IndexFlatL2(width), width, self.n_cells)
        self.index.cp.seed, self.index.cp.min_points_per_centroid = int(rng.integers(2**31)), 1
        with one_core():
            self.index.train(coarse[sample])
            for block in blocks(len(coarse), 2**15):  # Ctrl-C is heard in between
                self.index.add(coarse[block])

    def search(self, which: NDArray[Any], k: int, n_probes: int, n_candidates: int) -> Neighbors:
        """Find neighbours for the queries `which`; a distance is infinite where one is lacking."""
        self.index.nprobe = n_probes
        parts = blocks(len(which), _QUERIES_PER_BLOCK)
        cells = in_parallel(
            lambda b: self.index.quantizer.assign(self.coarse_queries[which[b]], 1), parts
        )
        order = np.argsort(np.concatenate(cells).ravel(), kind="stable")  # reuses cached cells
        indices, squares = stack(
            in_parallel(lambda b: self._search_block(which[order[b]], k, n_candidates), parts)
        )
        back = np.argsort(order)
        return indices[back], np.sqrt(squares[back]) * self.unit

    def _search_block(self, which: NDArray[Any], k: int, n_candidates: int) -> Neighbors:
        squares, found = self.index.search(self.coarse_queries[which], n_candidates)
        if self.is_projected:
            queries = self.queries[which]
            arrays = map(self.faiss.swig_ptr, (squares, queries, self.points, found))
            self.faiss.fvec_L2sqr_by_idx(*arrays, queries.shape[1], *found.shape)
        squares[found < 0] = np.inf
        return nearest_first(found, squares, k)

    def _to_float32(self, cloud: Cloud, center: NDArray[np.float64]) -> Floats:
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

    def _project(self, rows: Floats, basis: Floats) -> Floats:
        return np.vstack(in_parallel(lambda b: rows[b] @ basis, blocks(len(rows), 4096)))


Metric = Literal["euclidean", "cosine", "precomputed"]

MAX_PAIRS = 200_000_000
_TREE_DIMENSIONS = 8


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
    n_points = points.shape[0]
    n_queries = n_points if queries is None else queries.shape[0]
    k = min(int(k), n_points - (queries is None))
    if n_queries * k > MAX_PAIRS:
        raise AnisodiffError(
            f"k={k} for {n_queries:,} points makes {n_queries * k:,} pairs, and the limit is "
            f"{MAX_PAIRS:,}. Use a smaller k."
        )
    if k == 0:
        return np.empty((n_queries, 0), dtype=np.intp), np.empty((n_queries, 0))
    if metric == "precomputed":
        return look_up(points if queries is None else queries, k, skip_diagonal=queries is None)

    tables = [points] if queries is None else [points, queries]
    clouds, unit = as_clouds(tables, unit_rows=metric == "cosine")
    n_wanted = k + (queries is None)
    searched = ~_surplus_copies(clouds[0], n_wanted)
    # A row of zeros has no direction, yet would pass for a close neighbour of every unit row.
    directionless = _zero_rows(clouds[0]) if metric == "cosine" else np.zeros(n_points, bool)
    if np.count_nonzero(searched & ~directionless) >= n_wanted:
        searched &= ~directionless
    cloud = clouds[0] if searched.all() else clouds[0].subset(searched)

    indices, distances = _search(
        cloud, clouds[-1], n_wanted, seed=seed, recall=recall, max_probes=max_probes
    )
    indices = cloud.rows[indices]
    if queries is None:
        indices, distances = _without_self(indices, distances)
    with np.errstate(over="ignore"):
        distances = np.minimum(distances * unit, np.finfo(float).max)
    if queries is None and directionless.any():
        distances[directionless[:, None] | directionless[indices]] = np.inf
        order = np.argsort(distances, axis=1, kind="stable")
        return np.take_along_axis(indices, order, 1), np.take_along_axis(distances, order, 1)
    return indices, distances


def _search(points: Cloud, queries: Cloud, k: int, **effort: Any) -> Neighbors:
    # Ranking a pair costs about as much as 128 of its columns. An index repays importing Faiss,
    # building it and checking its recall once brute force would take about a second.
    brute_cost = len(points) * len(queries) * (points.width + 128)
    index_pays = brute_cost > 2e10 and len(queries) > 2000 and len(points) > 100 * k
    if points.is_sparse:
        return brute_search(points, queries, k)
    if points.width <= _TREE_DIMENSIONS:
        return tree_search(points, queries, k)
    if index_pays:
        return approximate_search(points, queries, k, **effort)
    return brute_search(points, queries, k)


def _surplus_copies(cloud: Cloud, k: int) -> NDArray[np.bool_]:
    """Mark each point's copies after the first `k`, which add nothing and slow any search."""
    direction = np.random.default_rng(0).standard_normal(len(cloud.columns))
    rows = (cloud[b] for b in cached_blocks(len(cloud), cloud.width))
    # Unlike BLAS, einsum rounds equal rows equally wherever they lie.
    keys = np.concatenate(
        [r @ direction if cloud.is_sparse else np.einsum("ij,j->i", r, direction) for r in rows]
    )
    order = np.argsort(keys, kind="stable")
    first = np.searchsorted(keys[order], keys[order])
    late = np.flatnonzero(np.arange(len(cloud)) - first >= k)
    if len(late):  # equal keys make equal rows likely, so count only those that are
        shared = np.flatnonzero(np.isin(first, first[late]))
        gaps = [
            squared_lengths(cloud[order[shared[b]]] - cloud[order[first[shared[b]]]])
            for b in cached_blocks(len(shared), cloud.width)
        ]
        same = shared[np.concatenate(gaps) == 0]
        late = same[np.arange(len(same)) - np.searchsorted(first[same], first[same]) >= k]
    surplus = np.zeros(len(cloud), dtype=bool)
    surplus[order[late]] = True
    return surplus


def _zero_rows(cloud: Cloud) -> NDArray[np.bool_]:
    parts = cached_blocks(len(cloud), cloud.width)
    return np.concatenate([squared_lengths(cloud[b]) == 0 for b in parts])


def _without_self(indices: NDArray[Any], distances: NDArray[Any]) -> Neighbors:
    """Drop each point from its own row, or else the row's last, if its copies crowded it out."""
    n = len(indices)
    dropped = indices == np.arange(n)[:, None]
    dropped[:, -1] |= ~dropped.any(axis=1)
    return indices[~dropped].reshape(n, -1), distances[~dropped].reshape(n, -1)
