"""Linear neighbourhood propagation (Wang and Zhang 2006).

Each point is rebuilt as well as possible as a convex combination of its neighbours. Labels then
spread with those weights W: f = (1 − α)(I − αW)⁻¹ Y.
"""

import math

import numpy as np
from scipy import sparse

from ..graph import Graph
from ..linalg.matrices import Csr, Floats, with_data
from ..options import Count, Fraction, Positive
from ..targets import Targets
from .solution import Solution

# A hub is rebuilt from this many of its nearest neighbours, to keep its Gram matrix small.
MAX_NEIGHBORS = 100


def lnp(
    graph: Graph,
    targets: Targets,
    *,
    alpha: Fraction = 0.99,
    ridge: Positive = 1e-3,
    tol: Fraction = 1e-6,
    max_iter: Count = 20_000,
) -> Solution:
    """Spread labels by the weights that rebuild each point (Wang and Zhang 2006).

    Parameters
    ----------
    graph, targets
        A graph with coordinates, and the known rows Y.
    alpha : float
        Labels travel further as α nears 1.
    ridge : float
        Added to the diagonal of each local Gram matrix, relative to its trace.
    tol : float
        The steps go on until αᵗ is below this.
    max_iter : int
        The most steps.

    Returns
    -------
    Solution
        f = (1 − α)(I − αW)⁻¹ Y.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> G, points = nx.path_graph(3), [[0.0], [9.0], [10.0]]
    >>> ad.propagate(G, {0: "a", 2: "b"}, method="lnp", features=points).labels[1]
    'b'
    """
    W = graph.remember((lnp, ridge), lambda: rebuilding_weights(graph, ridge))

    # W's rows sum to 1, so after k steps no value is more than α^k from its limit.
    needed = math.ceil(math.log(tol) / math.log(alpha))
    n_iter = min(needed, max_iter)
    f = (1 - alpha) * graph.averaging(W).exact.spread(targets.Y, alpha, n_iter)
    return Solution(f, needed <= max_iter, n_iter, resolution=tol * f.max())


def rebuilding_weights(graph: Graph, ridge: float) -> Csr:
    """Rows of W, up to scale. A node keeps its edge weights where coordinates are missing."""
    assert graph.points, "its row of the catalog asks for coordinates"
    weights, (points, present) = graph.weights, graph.points
    data = weights.data.copy()
    for i in np.flatnonzero(present):
        entries = np.arange(weights.indptr[i], weights.indptr[i + 1])
        usable = entries[present[weights.indices[entries]]]
        if len(usable):
            data[entries] = 0
            data[usable] = _rebuild(points[np.append(i, weights.indices[usable])], ridge)
    return with_data(weights, data)


def _rebuild(points: Floats | Csr, ridge: float) -> Floats:
    """The convex weights on ``points[1:]`` that come nearest to ``points[0]``, up to scale."""
    from scipy.optimize import nnls

    points = points.astype(np.float64)
    points = points / (abs(points).max() or 1)
    nearest = np.arange(points.shape[0] - 1)
    if len(nearest) > MAX_NEIGHBORS:
        distances = (points * points).sum(axis=1) - 2 * (points @ _dense(points[[0]])[0])
        nearest = np.argsort(distances[1:], kind="stable")[:MAX_NEIGHBORS]
    local = _dense(points[np.append(0, nearest + 1)])
    gaps = local[1:] - local[0]
    gram = gaps @ gaps.T
    gram = gram / (np.trace(gram) or 1) + max(ridge, 1e-12) * np.eye(len(gram))

    # Minimising wᵀGw on the simplex is, up to scale, minimising wᵀGw − 2 Σ w over w ≥ 0.
    lower = np.linalg.cholesky(gram / np.trace(gram))
    weights = np.zeros(points.shape[0] - 1)
    target = np.linalg.solve(lower, np.ones(len(gram)))
    weights[nearest] = nnls(lower.T, target, maxiter=30 * len(gram))[0]
    return weights


def _dense(points: Floats | Csr) -> Floats:
    return points.toarray() if sparse.issparse(points) else points  # type: ignore[union-attr]
