"""Choose the cheapest search that is accurate enough."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nx_anisodiff._utils.errors import AnisodiffError

from .approximate import approximate_search
from .cloud import Cloud, Neighbors, Table, as_clouds, cached_blocks, squared_lengths
from .exact import brute_search, look_up, tree_search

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
