"""NetworkX's two node classifiers.

Without ``method=``, the answer is NetworkX's, which differs from that of `propagate`: it is the
iterate after exactly `max_iter` steps, self-loops count, and ties and unreached nodes take the
class that comes first in node order.
"""

from collections.abc import Hashable
from inspect import signature
from typing import Any

import networkx as nx
import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.adapters.edges import arcs_of
from nx_anisodiff.data.adapters.networkx_graph import NetworkXAdapter
from nx_anisodiff.graph.linalg.engine import Engine
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, divide

# NetworkX fills these in before it calls, so they look the same as values that the user gave.
# Only its very own float shows that `alpha` was left out.
_MAX_ITER = 30
_ALPHA = signature(nx.node_classification.local_and_global_consistency).parameters["alpha"].default


def harmonic_function(
    G: nx.Graph,
    max_iter: int = _MAX_ITER,
    label_name: Hashable = "label",
    *,
    method: str | None = None,
    weight: Hashable | None = "weight",
    **options: Any,
) -> list[Hashable]:
    """Iterate F ← D⁻¹ W F + Y, where the labelled nodes take nothing from their neighbours.

    Parameters
    ----------
    G : networkx.Graph
    max_iter : int
        The number of steps.
    label_name : hashable
        The node attribute of the known classes.
    method : str, optional
        A method of `propagate`, to run in place of NetworkX's steps.
    weight : str or None
        The edge attribute of the weights.
    **options
        With `method`, further keywords of `propagate`.

    Returns
    -------
    list
        A class for each node, in node order.

    Raises
    ------
    networkx.NetworkXError
        If no node has the attribute.
    AnisodiffError
        If a weight or an option cannot be used.

    References
    ----------
    Zhu, Ghahramani and Lafferty (2003).

    Examples
    --------
    >>> G = nx.path_graph(4)
    >>> G.nodes[0]["label"], G.nodes[3]["label"] = "A", "B"
    >>> harmonic_function(G)
    ['A', 'A', 'B', 'B']
    """
    seeds = _read_seeds(G, label_name)
    if method is not None:
        return _run_method(G, seeds, method, weight, max_iter, options)
    W, degree = _read_weights(G, weight, options)
    gain = divide(1, degree)
    gain[list(seeds)] = 0
    return _iterate(Engine().scaled(W, gain), seeds, 1, max_iter)


def local_and_global_consistency(
    G: nx.Graph,
    alpha: float = _ALPHA,
    max_iter: int = _MAX_ITER,
    label_name: Hashable = "label",
    *,
    method: str | None = None,
    weight: Hashable | None = "weight",
    **options: Any,
) -> list[Hashable]:
    """Iterate F ← α D^-½ W D^-½ F + (1 − α) Y.

    Parameters
    ----------
    G : networkx.Graph
    alpha : float
        Labels travel further as it nears 1.
    max_iter : int
        The number of steps.
    label_name : hashable
        The node attribute of the known classes.
    method : str, optional
        A method of `propagate`, to run in place of NetworkX's steps.
    weight : str or None
        The edge attribute of the weights.
    **options
        With `method`, further keywords of `propagate`.

    Returns
    -------
    list
        A class for each node, in node order.

    Raises
    ------
    networkx.NetworkXError
        If no node has the attribute.
    AnisodiffError
        If a weight or an option cannot be used.

    References
    ----------
    Zhou, Bousquet, Lal, Weston and Schölkopf (2003).

    Examples
    --------
    >>> G = nx.path_graph(4)
    >>> G.nodes[0]["label"], G.nodes[3]["label"] = "A", "B"
    >>> local_and_global_consistency(G)
    ['A', 'A', 'B', 'B']
    """
    seeds = _read_seeds(G, label_name)
    if method is not None:
        if alpha is not _ALPHA:
            options["alpha"] = alpha
        return _run_method(G, seeds, method, weight, max_iter, options)
    W, degree = _read_weights(G, weight, options)
    root = divide(1, np.sqrt(degree))
    return _iterate(alpha * Engine().scaled(W, root, root), seeds, 1 - alpha, max_iter)


def _read_seeds(G: nx.Graph, label_name: Hashable) -> dict[int, Hashable]:
    """The class at each position in node order whose node has the attribute, even as None."""
    attributes = (data for _, data in G.nodes(data=True))
    seeds = {row: data[label_name] for row, data in enumerate(attributes) if label_name in data}
    if not seeds:
        raise nx.NetworkXError(
            f"No node has the attribute {label_name!r}. Label some, or pass another label_name."
        )
    return seeds


def _read_weights(
    G: nx.Graph, weight: Hashable | None, options: dict[str, Any]
) -> tuple[Csr, Floats]:
    if options:
        raise AnisodiffError(
            f"{next(iter(options))!r} is not an argument of NetworkX's function. "
            "If it is an option of one of this backend's methods, pass method=... too."
        )
    adapter = NetworkXAdapter(G)
    # To NetworkX, ``Weight`` is not the weight.
    W, _ = arcs_of(
        adapter, weight if weight != "weight" or weight in adapter.edges.columns else None
    )
    # This also sorts the rows. Sums then round as NetworkX's do, and near ties fall the same way.
    W.sum_duplicates()
    return W, W.sum(axis=0)


def _iterate(P: Csr, seeds: dict[int, Hashable], strength: float, n_steps: int) -> list[Hashable]:
    """The leading classes after `n_steps` of F ← P F + strength · Y, from zero."""
    code = {name: number for number, name in enumerate(dict.fromkeys(seeds.values()))}
    labelled = np.array(list(seeds)), np.array([code[name] for name in seeds.values()])
    F = np.zeros((P.shape[0], len(code)))
    # SciPy takes these few steps in less time than reading the graph, or loading numba, does.
    for _ in range(n_steps):
        F = P @ F
        F[labelled] += strength
    return np.array(list(code))[F.argmax(axis=1)].tolist()


def _run_method(
    G: nx.Graph,
    seeds: dict[int, Hashable],
    method: str,
    weight: Hashable | None,
    max_iter: int,
    options: dict[str, Any],
) -> list[Hashable]:
    from nx_anisodiff.api.calls import propagate

    if options.pop("attribute", None) is not None:
        raise AnisodiffError(
            "NetworkX's functions leave the graph unchanged. To write the predictions to an "
            "attribute, call nx_anisodiff.propagate."
        )
    if max_iter != _MAX_ITER:
        options["max_iter"] = max_iter
    labels = [seeds.get(row) for row in range(len(G))]
    result = propagate(G, labels, method=method, weight=weight, attribute=None, **options)
    return list(result.labels.values())
