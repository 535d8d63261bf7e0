"""`tune` and `tune_knn`: pick options from the known labels alone."""

from collections.abc import Hashable, Iterable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from ..adapters.graphs import Symmetrize, adapt, read_graph
from ..adapters.knn import read_cloud
from ..adapters.labels import read_labels
from ..adapters.problem import read_problem
from ..errors import AnisodiffError
from ..features import Features
from ..labels import Labels
from ..linalg.neighbors import Metric, nearest, neighbor_weights
from ..methods import METHODS
from ..options import Flag, Jobs, Seed, check, check_choice
from ..problem import Problem
from .contest import choose
from .grids import Setting, graph_grid, method_grid
from .trials import split_options


class KnnOptions(NamedTuple):
    """What `tune_knn` chose: keywords for `knn_graph`, and keywords for `propagate`."""

    graph: dict[str, Any]
    options: dict[str, Any]


def tune(
    G: Any,
    labels: Any,
    *,
    method: str,
    grid: Mapping[str, Iterable[Any]] | None = None,
    features: Any = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> dict[str, Any]:
    """Choose a method's options by five-fold cross-validation on the known labels.

    Parameters
    ----------
    G, labels, features, weight, symmetrize
        As for `propagate`. Nothing is written to `G`.
    method : str
        The method to tune.
    grid : mapping, optional
        The values to try for each option, ``balance`` among them if you wish. Every combination
        competes with the defaults. Without it, up to four built-in settings do.
    seed : int, default=0
        For the folds, and as for `propagate`.
    n_jobs, progress
        As for `evaluate`.

    Returns
    -------
    dict
        The options to change, for ``propagate(G, labels, method=method, **best)``. It is empty if
        the defaults stand, as they always do with one label per class.

    Notes
    -----
    A setting is scored by the Brier score of the held-out labels, taken after raising its scores
    to the power that suits them best. It replaces the defaults only if it is better by more than
    one standard error of the difference.

    Examples
    --------
    >>> import networkx as nx
    >>> import nx_anisodiff as ad
    >>> G = nx.karate_club_graph()
    >>> labels = {node: G.nodes[node]["club"] for node in range(0, 34, 3)}
    >>> best = ad.tune(G, labels, method="lgc", grid={"alpha": [0.5, 0.8, 0.99]})
    >>> ad.propagate(G, labels, method="lgc", **best).labels[32]
    'Officer'
    """
    settings = _read_grid(method, grid)
    check("progress", progress, Flag)
    problem = read_problem(
        G, labels, features=features, weight=weight, symmetrize=symmetrize, seed=seed, n_jobs=n_jobs
    )
    best, _ = choose(method, [(problem, s) for s in settings], "options" if progress else None)
    return settings[best]


def tune_knn(
    X: Any,
    labels: Any,
    *,
    method: str,
    grid: Mapping[str, Iterable[Any]] | None = None,
    metric: Metric = "euclidean",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> KnnOptions:
    """Choose `k` and the kernel's width for a point cloud, and then the method's options.

    Six graphs, cut from one neighbour search, compete under the method's defaults. Its options
    are then tuned on the winner. Both steps validate as `tune` does. A graph on which the labels
    reach fewer points than on the default one is passed over.

    Parameters
    ----------
    X, metric
        As for `knn_graph`. ``method="lnp"`` also takes `X` as its coordinates.
    labels : mapping, sequence or pandas.Series
        The known classes: by row number (by index, for a DataFrame), or in row order.
    method, grid, seed, n_jobs, progress
        As for `tune`.

    Returns
    -------
    graph : dict
        Keywords for `knn_graph`: ``k``, ``exponent``, ``metric`` and ``seed``.
    options : dict
        Keywords for `propagate`, as from `tune`.

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> import nx_anisodiff as ad
    >>> X, y = make_moons(200, noise=0.08, random_state=0)
    >>> labels = dict(enumerate(y[:20]))
    >>> best = ad.tune_knn(X, labels, method="iso")
    >>> G = ad.knn_graph(X, **best.graph)
    >>> result = ad.propagate(G, labels, method="iso", **best.options)
    >>> list(result.labels.values()) == y.tolist()
    True
    """
    settings = _read_grid(method, grid)
    check("seed", seed, Seed)
    check("n_jobs", n_jobs, Jobs)
    check("progress", progress, Flag)
    problems = knn_problems(X, labels, method, metric, int(seed), n_jobs)
    graph, options = choose_graph_and_options(method, problems, settings, progress)
    return KnnOptions(
        graph_grid(method)[graph] | {"metric": metric, "seed": seed}, settings[options]
    )


def knn_problems(
    X: Any, labels: Any, method: str, metric: Metric, seed: int, n_jobs: int | None
) -> list[Problem]:
    """A problem for each graph of `graph_grid`."""
    points, ids = read_cloud(X, metric)
    known = _read_point_labels(ids, labels)
    if method == "lnp" and metric == "precomputed":
        raise AnisodiffError("method='lnp' needs coordinates, not distances. Choose another.")
    widest = max(setting["k"] for setting in graph_grid(method))
    indices, distances = nearest(points, widest, metric=metric, seed=seed, n_jobs=n_jobs)

    problems = []
    for setting in graph_grid(method):
        k, exponent = setting["k"], setting["exponent"]
        graph = read_graph(neighbor_weights(indices[:, :k], distances[:, :k], exponent=exponent))
        present = np.ones(len(graph), bool)
        features = Features(graph, points, present, seed, n_jobs) if method == "lnp" else None
        problems.append(Problem(graph, known, features, seed=seed, n_jobs=n_jobs))
    return problems


def choose_graph_and_options(
    method: str, problems: list[Problem], settings: list[Setting], progress: bool = False
) -> tuple[int, int]:
    """Return the position of the best problem, and of the best setting for that problem."""
    # Validation cannot see a part that a sparser graph cuts off from all the labels.
    usable = [i for i, p in enumerate(problems) if p.reached.sum() >= problems[0].reached.sum()]
    candidates = [(problems[i], settings[0]) for i in usable]
    winner, losses = choose(method, candidates, "graphs" if progress else None)
    graph = usable[winner]
    candidates = [(problems[graph], setting) for setting in settings]
    return graph, choose(method, candidates, "options" if progress else None, losses)[0]


def _read_point_labels(ids: Any, labels: Any) -> Labels:
    """Read `labels` against a graph that has the points' ids and no edges yet."""
    if isinstance(ids, range):
        return read_labels(adapt(sparse.csr_array((len(ids), len(ids)))), labels)
    import networkx as nx

    return read_labels(adapt(nx.empty_graph(ids)), labels)


def _read_grid(method: str, grid: Any) -> list[Setting]:
    check_choice("method", method, METHODS)
    if grid is None:
        return method_grid(method)
    if not isinstance(grid, Mapping):
        raise AnisodiffError(f"grid must map each option to the values to try, got {grid!r}.")
    axes = []
    for name, values in grid.items():
        axes.append(list(values) if isinstance(values, Iterable) else [])
        if isinstance(values, str) or not axes[-1]:
            raise AnisodiffError(f"grid[{name!r}] must list one or more values, got {values!r}.")
    settings = [dict(zip(grid, values, strict=True)) for values in product(*axes)]
    for setting in settings:
        split_options(method, setting)
    return [{}, *settings]
