"""`tune` and `tune_knn`: pick options from the known labels alone."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import Seed, check, check_choice
from nx_anisodiff._utils.progress import running
from nx_anisodiff.data import Data, NodeTable, Sampling
from nx_anisodiff.data.adapters.graphs import Symmetrize, adapt, to_graph
from nx_anisodiff.data.adapters.knn import to_cloud
from nx_anisodiff.data.adapters.labels import to_classes
from nx_anisodiff.data.adapters.reading import Given, Settings
from nx_anisodiff.data.tasks import Classes
from nx_anisodiff.graph.linalg.matrices import Csr, Floats
from nx_anisodiff.graph.neighbors import Metric, nearest, neighbor_weights
from nx_anisodiff.learn.method import METHODS, METHODS_OF, Method
from nx_anisodiff.learn.split import N_FOLDS, Split, shrinking_blocks
from nx_anisodiff.methods.catalog import Setting

from .prepared import read
from .trials import JobName, choose, read_one_task


class KnnOptions(NamedTuple):
    """What `tune_knn` chose: keywords for `knn_graph`, and keywords for `propagate`."""

    graph: Setting
    options: Setting


def tune(
    G: object,
    labels: object,
    *,
    method: str,
    grid: Mapping[str, Iterable[object]] | None = None,
    job: JobName = None,
    features: object = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    time: object = None,
    edge_time: Hashable | None = None,
    groups: object = None,
    keep: object = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Setting:
    """Choose a method's options by five-fold cross-validation on the known labels.

    Parameters
    ----------
    G, features, weight, symmetrize
        As for `propagate`. Nothing is written to `G`.
    labels : mapping, str, sequence, Series or table
        The known classes, values or tags, as `propagate`, `regress` or `tag` takes them.
    job : {"propagate", "regress", "tag"}, optional
        The call that the `labels` are for. By default it follows from them, as in `evaluate`.
    method : str
        The method to tune, one of those that the job has.
    grid : mapping, optional
        The values to try for each option, ``balance`` among them if you wish. Every combination
        competes with the defaults. Without it, up to four built-in settings do.
    time, edge_time, groups
        With `time`, each fold sees only its own past, as for `propagate`. Nodes of one of the
        `groups` share a fold.
    keep : list or True, optional
        As for `propagate`.
    seed : int, default=0
        For the folds, and as for `propagate`.
    n_jobs, progress
        As for `evaluate`.

    Returns
    -------
    dict
        The options to change, for ``propagate(G, labels, method=method, **best)``. It is empty if
        the defaults stand, as they always do with one label per class.

    Raises
    ------
    AnisodiffError
        If `grid` has an option or a value that the method does not take, or another input cannot
        be used.

    Notes
    -----
    A setting is scored by the Brier score of the held-out labels, taken after raising its scores
    to the power that suits them best; numbers and tags by their squared error. It replaces the
    defaults only if it is better by more than one standard error of the difference.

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
    how = Settings(features=features, weight=weight, symmetrize=symmetrize)
    given = Given(known=labels, time=time, edge_time=edge_time, groups=groups, keep=keep)
    with running("tune", n_jobs, progress):
        question = read_one_task(read(G, how, labels, edge_time=edge_time), given, job, seed)
        data, [known] = question.data, question.known.tasks
        settings = _read_grid(method, grid, known.job)
        candidates = [(Method.of(known.job, method, setting), data) for setting in settings]
        split = Split.of(data, known, N_FOLDS, question.sampling, shrinking_blocks)
        return settings[choose(candidates, split, question.sampling, n_jobs)[0]]


def tune_knn(
    X: object,
    labels: object,
    *,
    method: str,
    grid: Mapping[str, Iterable[object]] | None = None,
    metric: Metric = "euclidean",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> KnnOptions:
    """Choose `k` and the kernel's width for a point cloud, and then the method's options.

    Six graphs, cut from one neighbour search, compete under one setting of the method: for the
    diffusion family one that paces itself, and else the defaults. The options are then tuned on
    the winner. Both steps validate as `tune` does. A graph on which the labels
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

    Raises
    ------
    AnisodiffError
        If `X` is not a table of finite numbers, a label names no row of it, or `grid` has an option
        or a value that the method does not take.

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
    points, ids = to_cloud(X, metric)
    known = _point_labels(ids, labels)
    with running("tune_knn", n_jobs, progress):
        graphs = knn_graphs(points, method, metric, int(seed))
        graph, options = choose_graph_and_options(method, graphs, known, settings, n_jobs)
    k, exponent = METHODS[method].graphs[graph]
    keywords = {"k": k, "exponent": exponent, "metric": metric, "seed": seed}
    return KnnOptions(keywords, settings[options])


def knn_graphs(points: Floats | Csr, method: str, metric: Metric, seed: int) -> list[Data]:
    """The graphs that compete for this method, from one search."""
    row = METHODS[method]
    if row.needs_coordinates and metric == "precomputed":
        raise AnisodiffError(f"method={method!r} needs coordinates, not distances. Choose another.")
    indices, distances = nearest(points, max(k for k, _ in row.graphs), metric=metric, seed=seed)
    graphs = []
    for k, exponent in row.graphs:
        graph = to_graph(
            adapt(neighbor_weights(indices[:, :k], distances[:, :k], exponent=exponent))
        )
        graph.seed = seed
        table = NodeTable(points, np.ones(len(graph), bool)) if row.needs_coordinates else None
        graphs.append(Data.of(graph, table))
    return graphs


def choose_graph_and_options(
    method: str, graphs: list[Data], labels: Classes, settings: list[Setting], n_jobs: int | None
) -> tuple[int, int]:
    """Return the position of the best graph, and of the best setting for that graph."""
    order = sorted(range(len(settings)), key=lambda i: settings[i] != METHODS[method].for_any_graph)
    contenders = [Method.of(labels.job, method, settings[i]) for i in order]
    split = Split.of(Data(graphs[0].graph), labels, N_FOLDS, sampling := Sampling())
    # Validation cannot see a part that a sparser graph cuts off from all the labels.
    reached = [data.graph.reached_from(labels.rows).sum() for data in graphs]
    usable = [i for i, count in enumerate(reached) if count >= reached[0]]
    winner, losses = choose([(contenders[0], graphs[i]) for i in usable], split, sampling, n_jobs)
    candidates = [(one, graphs[usable[winner]]) for one in contenders]
    return usable[winner], order[choose(candidates, split, sampling, n_jobs, losses)[0]]


def _point_labels(ids: Sequence[Hashable], labels: object) -> Classes:
    """Read `labels` against a graph that has the points' ids and no edges yet."""
    if isinstance(ids, range):
        return to_classes(adapt(sparse.csr_array((len(ids), len(ids)))), labels)
    import networkx as nx

    return to_classes(adapt(nx.empty_graph(ids)), labels)


def _read_grid(method: str, grid: object, job: str = Classes.job) -> list[Setting]:
    check_choice("method", method, METHODS_OF[job])
    if grid is None:  # only classes can be balanced
        built_in = METHODS_OF[job][method].settings
        return [setting for setting in built_in if job == Classes.job or "balance" not in setting]
    if not isinstance(grid, Mapping):
        raise AnisodiffError(f"grid must map each option to the values to try, got {grid!r}.")
    axes = []
    for name, values in grid.items():
        axes.append(list(values) if isinstance(values, Iterable) else [])
        if isinstance(values, str) or not axes[-1]:
            raise AnisodiffError(f"grid[{name!r}] must list one or more values, got {values!r}.")
    settings = [dict(zip(grid, values, strict=True)) for values in product(*axes)]
    for setting in settings:
        Method.of(job, method, setting)
    return [{}, *settings]
