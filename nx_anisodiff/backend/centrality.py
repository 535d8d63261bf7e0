"""NetworkX's three centralities that are diffusions.

Each takes NetworkX's steps from its start, and stops by its rule. A better solver would return the
limit where NetworkX returns an iterate, and would succeed where NetworkX raises.
"""

import array
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import networkx as nx
import numpy as np

from nx_anisodiff.data.adapters.networkx_graph import NetworkXAdapter
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, from_edges

ByNode = Mapping[Hashable, float]


def pagerank(
    G: nx.Graph,
    alpha: float = 0.85,
    personalization: ByNode | None = None,
    max_iter: int = 100,
    tol: float = 1e-6,
    nstart: ByNode | None = None,
    weight: Hashable | None = "weight",
    dangling: ByNode | None = None,
) -> dict[Hashable, float]:
    """Iterate x ← α (Wᵀ D⁻¹ x + d · the part of x that has no way out) + (1 − α) p.

    Parameters
    ----------
    G : networkx.Graph
    alpha : float
        The chance that the walk goes on.
    personalization : mapping, optional
        p, where the walk restarts; by default anywhere.
    max_iter : int
        The most steps.
    tol : float
        The steps end once x moves by less than this per node.
    nstart : mapping, optional
        The first x, by node.
    weight : str or None
        The edge attribute of the weights.
    dangling : mapping, optional
        d, where it goes from a node with no way out; by default p.

    Returns
    -------
    dict
        Node to value, as from NetworkX's own function.

    Raises
    ------
    networkx.PowerIterationFailedConvergence
        If `max_iter` steps are not enough.

    References
    ----------
    Page, Brin, Motwani and Winograd (1999).

    Examples
    --------
    >>> round(pagerank(nx.path_graph(3))[1], 3)
    0.486
    """
    if not len(G):
        return {}
    [alpha], W_T = _floats([alpha]), _inflow(G, weight)
    start, p = _amounts(G, nstart), _amounts(G, personalization)
    if p.sum() == 0:
        raise ZeroDivisionError("The values of personalization sum to 0.")
    d = p if dangling is None else _amounts(G, dangling)
    start, p, d = (x / x.sum() for x in (start, p, d))
    degree = W_T.sum(axis=0)
    stuck = np.flatnonzero(degree == 0)
    degree[stuck] = np.inf

    def step(x: Floats) -> Floats:
        return alpha * (W_T @ (x / degree) + x[stuck].sum() * d) + (1 - alpha) * p

    return _by_node(G, _iterate(step, start, max_iter, tol))


def katz_centrality(
    G: nx.Graph,
    alpha: float = 0.1,
    beta: Any = 1.0,
    max_iter: int = 1000,
    tol: float = 1e-6,
    nstart: ByNode | None = None,
    normalized: bool = True,
    weight: Hashable | None = None,
) -> dict[Hashable, float]:
    """Iterate x ← α Wᵀ x + β.

    Parameters
    ----------
    G : networkx.Graph
    alpha : float
        What each further edge of a walk discounts it by.
    beta : float or mapping
        What every node starts with.
    max_iter : int
        The most steps.
    tol : float
        The steps end once x moves by less than this per node.
    nstart : mapping, optional
        The first x, by node.
    normalized : bool
        Scale the answer to length 1.
    weight : str or None
        The edge attribute of the weights.

    Returns
    -------
    dict
        Node to value, as from NetworkX's own function.

    Raises
    ------
    networkx.PowerIterationFailedConvergence
        If `max_iter` steps are not enough.
    networkx.NetworkXError
        If `beta` lacks a node.

    References
    ----------
    Katz (1953).

    Examples
    --------
    >>> round(katz_centrality(nx.path_graph(2), normalized=False)[0], 3)
    1.111
    """
    if not len(G):
        return {}
    try:
        b = _floats([float(beta)])
    except (TypeError, ValueError, AttributeError) as error:
        if set(beta) != set(G):
            raise nx.NetworkXError("beta must be a number, or have one for every node.") from error
        b = _floats(beta[node] for node in G)
    [alpha], start = _floats([alpha]), _start(G, nstart, 0)
    W_T = _inflow(G.to_directed(as_view=True), weight)
    x = _iterate(lambda x: alpha * (W_T @ x) + b, start, max_iter, tol)
    return _by_node(G, _unit(x) if normalized else x, nstart)


def eigenvector_centrality(
    G: nx.Graph,
    max_iter: int = 100,
    tol: float = 1e-6,
    nstart: ByNode | None = None,
    weight: Hashable | None = None,
) -> dict[Hashable, float]:
    """Iterate x ← (I + Wᵀ) x, scaled to length 1.

    Parameters
    ----------
    G : networkx.Graph
    max_iter : int
        The most steps.
    tol : float
        The steps end once x moves by less than this per node.
    nstart : mapping, optional
        The first x, by node.
    weight : str or None
        The edge attribute of the weights.

    Returns
    -------
    dict
        Node to value, as from NetworkX's own function.

    Raises
    ------
    networkx.PowerIterationFailedConvergence
        If `max_iter` steps are not enough.
    networkx.NetworkXException
        If the graph is empty, or `nstart` is all zeros.

    References
    ----------
    Bonacich (1972).

    Examples
    --------
    >>> round(eigenvector_centrality(nx.path_graph(3))[1], 3)
    0.707
    """
    if not len(G):
        raise nx.NetworkXPointlessConcept("A graph without nodes has no centrality.")
    if nstart is not None and all(value == 0 for value in nstart.values()):
        # NetworkX's tests look for these words.
        raise nx.NetworkXError("The initial vector cannot have all zero values. Change nstart.")
    start = _start(G, nstart, 1)
    if not (total := sum(nstart.values()) if nstart else len(G)):
        raise ZeroDivisionError("The values of nstart sum to 0.")
    W_T = _inflow(G.to_directed(as_view=True), weight or None)
    x = _iterate(lambda x: _unit(x + W_T @ x), start / total, max_iter, tol)
    return _by_node(G, x, nstart)


def _inflow(G: nx.Graph, weight: Hashable | None) -> Csr:
    """Wᵀ, which sums what the edges bring to each node. Here a weight may be negative.

    Pass a directed view to read an undirected edge at both its ends, as NetworkX's loops do.
    """
    if callable(weight) or isinstance(weight, bool):
        raise NotImplementedError("weight is not the name of an attribute")
    tails, heads, _, edge_data = NetworkXAdapter(G).edges
    weights: Floats = np.ones(len(tails))
    if weight is not None:
        weights = _floats([data.get(weight, 1) for data in edge_data.walk()])
    return from_edges(heads, tails, weights, len(G), G.is_directed())


def _iterate(step: Callable[[Floats], Floats], x: Floats, max_iter: int, tol: float) -> Floats:
    """The first iterate that has moved by less than `tol` per node."""
    # SciPy takes these steps in less time than loading numba does.
    with np.errstate(all="ignore"):  # Divergence ends in the error below.
        for _ in range(max_iter):
            x, last = step(x), x
            if abs(x - last).sum() < len(x) * tol:
                return x
    raise nx.PowerIterationFailedConvergence(max_iter)


def _floats(values: Iterable[float]) -> Floats:
    try:  # Unlike NumPy, this refuses text and None.
        return np.frombuffer(array.array("d", values))
    except (TypeError, OverflowError) as error:
        raise NotImplementedError(f"a weight or an argument is no real number: {error}") from error


def _amounts(G: nx.Graph, given: ByNode | None, default: float = 1) -> Floats:
    if given is None:
        return np.full(len(G), default, float)
    return _floats(given.get(node, 0) for node in G)


def _start(G: nx.Graph, nstart: ByNode | None, default: float) -> Floats:
    # NetworkX would work on a part of the graph, or fail midway.
    if nstart is not None and set(nstart) != set(G):
        raise NotImplementedError("nstart does not have just the nodes of the graph")
    return _amounts(G, nstart, default)


def _unit(x: Floats) -> Floats:
    # The squares of a plain norm would overflow long before the values do.
    return x / (math.hypot(*x.tolist()) or 1)


def _by_node(G: nx.Graph, x: Floats, order: ByNode | None = None) -> dict[Hashable, float]:
    values = dict(zip(G, x.tolist(), strict=True))
    return values if order is None else {node: values[node] for node in order}
