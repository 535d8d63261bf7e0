"""Linear neighbourhood propagation (Wang and Zhang 2006).

Each point is rebuilt as well as possible as a convex combination of its neighbours. Labels then
spread with those weights W: f = (1 − α)(I − αW)⁻¹ Y.
"""

import math

import numpy as np

from nx_anisodiff._utils.options import Count, Fraction, Positive
from nx_anisodiff._utils.threads import in_parallel
from nx_anisodiff.data.tasks.base import Targets
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, divide, entry_rows, with_data
from nx_anisodiff.graph.neighbors.exact import cached_blocks

from .solution import Solution

# A hub is rebuilt from this many of its nearest neighbours, to keep its Gram matrix small.
_MAX_NEIGHBORS = 100
_STEPS_PER_CHECK = 40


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
        The largest error that may be left in f.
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
    W = graph.averaging(graph.remember((lnp, ridge), lambda: _rebuilding_weights(graph, ridge)))
    # W's rows sum to 1, so after k steps no value is more than α^k from its limit.
    needed = math.ceil(math.log(tol) / math.log(alpha))
    # A start at Y has the right total already, which is the slowest part of the sum to build up.
    f, n_iter = targets.Y.astype(float), 0
    source = (1 - alpha) * f
    while True:
        residual = source + alpha * (W.exact @ f) - f
        converged = n_iter >= needed or abs(residual).max() <= (1 - alpha) * tol
        if converged or n_iter >= max_iter:
            return Solution(f.clip(min=0), bool(converged), n_iter, resolution=tol * f.max())
        n_steps = min(_STEPS_PER_CHECK, max_iter - n_iter)
        f, n_iter = f + W.spread(residual, alpha, n_steps - 1), n_iter + n_steps


def _rebuilding_weights(graph: Graph, ridge: float) -> Csr:
    """Rows of W, up to scale. A node keeps its edge weights where coordinates are missing."""
    assert graph.points, "its row of the catalog asks for coordinates"
    weights, (points, present), n = graph.weights, graph.points, len(graph)
    tails, heads = entry_rows(weights), weights.indices
    usable = present[tails] & present[heads]
    counts = np.bincount(tails[usable], minlength=n)
    for hub in np.flatnonzero(counts > _MAX_NEIGHBORS):
        start, stop = weights.indptr[hub : hub + 2]
        own = start + np.flatnonzero(usable[start:stop])
        usable[own[_by_distance(points[np.append(hub, heads[own])])[_MAX_NEIGHBORS:]]] = False

    counts, data = counts.clip(max=_MAX_NEIGHBORS), np.where(counts[tails] > 0, 0, weights.data)
    entries, first = np.flatnonzero(usable), counts.cumsum() - counts

    def rebuild(nodes: Ints) -> None:
        own = entries[first[nodes, np.newaxis] + np.arange(counts[nodes[0]])]
        local = _dense(points[np.column_stack([nodes, heads[own]]).ravel()])
        data[own] = _rebuild(local.reshape(len(nodes), -1, points.shape[1]).astype(float), ridge)

    batches = []  # of nodes with equally many neighbours
    for k in np.unique(counts[counts > 0]).tolist():
        nodes = np.flatnonzero(counts == k)
        batches += [nodes[rows] for rows in cached_blocks(len(nodes), k * max(k, points.shape[1]))]
    in_parallel(rebuild, batches)
    return with_data(weights, data)


def _by_distance(points: Floats | Csr) -> Ints:
    """The places in ``points[1:]``, the nearest to ``points[0]`` first."""
    points = points.astype(np.float64)
    points = points / (abs(points).max() or 1)
    distances = (points * points).sum(axis=1) - 2 * (points @ _dense(points[[0]])[0])
    return np.argsort(distances[1:], kind="stable")


def _rebuild(points: Floats, ridge: float) -> list[Floats]:
    """For each set: the convex weights on ``[1:]`` that come nearest to ``[0]``, up to scale."""
    from scipy.optimize import nnls

    points = divide(points, abs(points).max(axis=(1, 2), keepdims=True))
    gaps, k = points[:, 1:] - points[:, :1], points.shape[1] - 1
    gram = _unit_trace(_unit_trace(gaps @ gaps.mT) + max(ridge, 1e-12) * np.eye(k))
    # Minimising wᵀGw on the simplex is, up to scale, minimising wᵀGw − 2 Σ w over w ≥ 0.
    lower = np.linalg.cholesky(gram)
    targets = np.linalg.solve(lower, np.ones(k))
    return [nnls(A.T, b, maxiter=30 * k)[0] for A, b in zip(lower, targets, strict=True)]


def _unit_trace(matrices: Floats) -> Floats:
    return divide(matrices, np.einsum("nii->n", matrices)[:, np.newaxis, np.newaxis])


def _dense(points: Floats | Csr) -> Floats:
    return points if isinstance(points, np.ndarray) else points.toarray()
