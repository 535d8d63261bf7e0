"""Personalised PageRank (Page, Brin, Motwani and Winograd 1999): a random walk with restart.

The walk follows an edge with chance α, and otherwise starts again from one of the known nodes. So
does a walk that has no edge to follow. A node's score is the share of the time spent there.
"""

import math

import numpy as np

from nx_anisodiff._utils.options import Count, Fraction
from nx_anisodiff.data.tasks.base import Targets
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import divide, plain_arrays, reduce_rows
from nx_anisodiff.graph.operators import Operator

from .solution import Solution


def pagerank(
    graph: Graph,
    targets: Targets,
    *,
    alpha: Fraction = 0.85,
    tol: Fraction = 1e-10,
    max_iter: Count = 10_000,
) -> Solution:
    """The share of its time that a walk with restart spends at each node (Page et al. 1999).

    Parameters
    ----------
    graph, targets
        The weights W, and the nodes to restart at, each as often as its weight says.
    alpha : float
        The chance that the walk goes on.
    tol : float
        The steps go on until αᵗ is below this.
    max_iter : int
        The most steps.

    Returns
    -------
    Solution
        p ∝ (I − α Pᵀ)⁻¹ r, where r is the chance of each restart. It sums to 1.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> ad.rank(nx.path_graph(2), [0], method="pagerank", alpha=0.5).scores.round(2).tolist()
    [0.67, 0.33]
    """
    return _walk(graph.P.exact.T, targets, alpha, tol, max_iter)


def pagerank_along_arcs(graph: Graph, targets: Targets, **options: float) -> Solution:
    """The same for a walk that follows the arrows."""
    arcs = graph.arcs
    assert arcs is not None, "directed=True is refused on an undirected graph"
    leaving = divide(1, reduce_rows(np.add, arcs))
    backwards = plain_arrays(arcs.T.tocsr())
    P_T = Operator(graph.engine, np.float64, backwards, np.ones(len(graph)), leaving)
    return _walk(P_T, targets, **options)


def _walk(P_T: Operator, targets: Targets, alpha: float, tol: float, max_iter: float) -> Solution:
    # After t steps, the share αᵗ of the walk is still missing.
    needed = math.ceil(math.log(tol) / math.log(alpha))
    n_iter = int(min(needed, max_iter))
    restarts = targets.placed(targets.importance[:, np.newaxis] / targets.importance.max())
    visits = P_T.spread(restarts, alpha, n_iter)
    return Solution(visits / visits.sum(), needed <= max_iter, n_iter)
