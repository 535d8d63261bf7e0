"""Build a graph from a point cloud or a matrix of distances."""

from collections.abc import Hashable, Sequence
from typing import Any, Literal

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import Count, Jobs, Positive, Seed, check, is_whole
from nx_anisodiff._utils.threads import using_threads
from nx_anisodiff.graph.neighbors import Kernel, Metric, nearest, neighbor_weights

from .base import ROW_IDS
from .frames import is_frame, is_missing, to_points

Output = Literal["networkx", "igraph", "scipy"]


def knn_graph(
    X: Any,
    k: int = 10,
    *,
    metric: Metric = "euclidean",
    kernel: Kernel = "self_tuning",
    exponent: float = 4,
    bandwidth: float | None = None,
    output: Output = "networkx",
    seed: int = 0,
    n_jobs: int | None = None,
) -> Any:
    r"""Join each point to its `k` nearest neighbours, giving a graph ready for `propagate`.

    Parameters
    ----------
    X : array-like, sparse matrix or DataFrame of shape (n_points, n_features)
        A row per point. A DataFrame's index gives the node ids; otherwise they are 0, 1, 2, ...
    k : int, default=10
        Neighbours per point. With `k` or fewer points, each is joined to all the others. Of
        points that are equally far, those in the first rows are taken.
    metric : {"euclidean", "cosine", "precomputed"}, default="euclidean"
        "cosine" measures between the rows scaled to length 1, and leaves a row of zeros without
        edges. With "precomputed", `X` is a square matrix of distances; if it is sparse, only its
        stored entries can become edges.
    kernel : {"self_tuning", "gaussian", "unweighted"}, default="self_tuning"
        How distances become weights; see the notes.
    exponent : float, default=4
        The rate :math:`a` at which weights fall: the larger, the narrower the kernel.
    bandwidth : float, optional
        The width :math:`h` of the "gaussian" kernel, in the units of the distances.
    output : {"networkx", "igraph", "scipy"}, default="networkx"
        The kind of graph. "scipy" is by far the fastest for many points.
    seed : int, default=0
        Seed of the approximate search.
    n_jobs : int, optional
        Cores to use, by default all. The graph does not depend on it.

    Returns
    -------
    networkx.Graph, igraph.Graph or scipy.sparse.csr_array
        Undirected, with the nodes in row order and the weights in the edge attribute "weight".
        On igraph, a DataFrame's index becomes the vertex attribute "name".

    Raises
    ------
    AnisodiffError
        If `X` is not a table of finite numbers, an option is out of range, or the number of
        points times `k` exceeds 200 million.

    Notes
    -----
    With :math:`d_k(x_i)` the distance from :math:`x_i` to its `k`-th neighbour, "self_tuning"
    is the kernel of Calder's lecture notes, which does not depend on the scale of the data:

    .. math:: w_{ij} = \exp(-a \|x_i - x_j\|^2 / d_k(x_i)^2), \qquad W \leftarrow W + W^T.

    "gaussian" is equation 2 of Kim (2016), :math:`w_{ij} = \exp(-\|x_i - x_j\|^2 / h^2)`.
    Without a `bandwidth`, :math:`h` is the median of :math:`d_k` over :math:`\sqrt a`.

    The search is exact up to roughly 5,000 to 10,000 points, in up to 8 dimensions, and for
    sparse data, whose time grows with the square of the number of points. Otherwise it is
    approximate, and is widened until it finds 98% of the true neighbours of a sample.

    Examples
    --------
    >>> import nx_anisodiff as ad
    >>> G = ad.knn_graph([[0.0], [1.0], [3.0], [10.0], [11.0]], k=1)
    >>> list(G.edges)
    [(0, 1), (1, 2), (3, 4)]
    """
    check("k", k, Count)
    check("kernel", kernel, Kernel)
    check("exponent", exponent, Positive)
    check("output", output, Output)
    check("seed", seed, Seed)
    check("n_jobs", n_jobs, Jobs)
    if bandwidth is not None:
        check("bandwidth", bandwidth, Positive)
        if kernel != "gaussian":
            raise AnisodiffError(
                f"bandwidth belongs to kernel='gaussian', but kernel is {kernel!r}. "
                "Pass kernel='gaussian', or leave bandwidth out."
            )
    points, ids = to_cloud(X, metric)
    with using_threads(n_jobs):
        indices, distances = nearest(points, k, metric=metric, seed=seed)
    weights = neighbor_weights(
        indices, distances, kernel=kernel, exponent=exponent, bandwidth=bandwidth
    )
    graph = weights if output == "scipy" else _as_graph(weights, ids, output)
    if output != "networkx" and not isinstance(ids, range) and all(map(is_whole, ids)):
        setattr(graph, ROW_IDS, ids)
    return graph


def to_cloud(X: object, metric: Metric) -> tuple[Any, Sequence[Hashable]]:
    """Read `X` for a search under `metric`, with ids that can serve as nodes."""
    check("metric", metric, Metric)
    points, ids = to_points(X)
    if is_frame(X) and (bad := X.index.duplicated() | [*map(is_missing, ids)]).any():
        raise AnisodiffError(
            f"The index of X gives the node ids, but {ids[bad.argmax()]!r} is repeated or missing. "
            "Use X.reset_index(drop=True) to number the rows instead."
        )
    if metric == "precomputed":
        if is_frame(X) and set(X.columns) == set(ids):
            points = points[:, X.columns.get_indexer(X.index)]
        _check_distances(points, ids)
    return points, ids


def _check_distances(distances: np.ndarray | sparse.csr_array, ids: Sequence[Hashable]) -> None:
    """Refuse what is plainly not a matrix of distances, allowing for rounding."""
    if distances.shape[0] != distances.shape[1]:
        raise AnisodiffError(
            f"With metric='precomputed', X must be a square matrix; got shape {distances.shape}."
        )
    slack = 1e-3 * float(distances.max())
    if distances.min() < -1e-3 * slack:
        i, j = divmod(int(distances.argmin()), len(ids))
        raise AnisodiffError(
            f"Negative values in data: distances cannot be negative, but X has "
            f"{distances[i, j]} in row {ids[i]!r}, "
            f"column {ids[j]!r}."
        )
    i = int(distances.diagonal().argmax())
    if distances[i, i] > slack:
        raise AnisodiffError(
            f"A point's distance to itself must be 0, but row {ids[i]!r} of X has "
            f"{distances[i, i]}. If X holds similarities, pass it to propagate as a graph."
        )
    if not sparse.issparse(distances):
        for i in (0, -1):
            if distances[:, i].any() and not distances[i].any():
                raise AnisodiffError(
                    f"Row {ids[i]!r} of X is all zeros but its column is not. "
                    "If X is one triangle of the distances, pass X + X.T."
                )


def _as_graph(weights: sparse.csr_array, ids: Sequence[Hashable], output: Output) -> object:
    edges = sparse.triu(weights, format="coo")
    rows = zip(edges.row.tolist(), edges.col.tolist(), edges.data.tolist(), strict=True)
    if output == "igraph":
        import igraph

        names = {} if isinstance(ids, range) else {"name": ids}
        pairs = [row[:2] for row in rows]
        return igraph.Graph(
            len(ids), pairs, vertex_attrs=names, edge_attrs={"weight": edges.data.tolist()}
        )
    import networkx as nx

    (G := nx.empty_graph(ids)).add_weighted_edges_from((ids[i], ids[j], w) for i, j, w in rows)
    return G
