"""`propagate` and `rank` for edges that are spread over a Dask cluster. Needs the ``dask`` extra.

The calling process, the *driver*, runs the ordinary methods and holds what they keep per node. The
workers hold the edges and the features, each a block of rows, and multiply by them.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError, import_extra
from nx_anisodiff._utils.options import Seed, check
from nx_anisodiff._utils.threads import using_threads
from nx_anisodiff.api.perform import warn_of_gaps
from nx_anisodiff.data import Data, Sampling
from nx_anisodiff.data.adapters.labels import to_classes
from nx_anisodiff.data.adapters.values import to_positives, to_weights
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.learn import Prediction
from nx_anisodiff.learn.method import Method
from nx_anisodiff.results.estimate import doubt_accuracy
from nx_anisodiff.results.ranking import best_first, rank_columns

from .edges import EdgeTable
from .features import FeatureTable

__all__ = ["propagate", "rank"]

MethodName = Literal["auto", "stack", "laplace", "lgc", "poisson", "iso", "al", "an", "ald", "and"]
RankMethod = Literal["pagerank"]

_NODES_PER_PARTITION = 5_000_000
# Dask warns of tasks that carry large arrays. Ours do so that it can rerun them if a worker dies.
_NO_SIZE_WARNING = {"distributed.admin.large-graph-warning-threshold": "1000 TB"}


def propagate(
    edges: object,
    labels: object,
    *,
    method: MethodName = "lgc",
    features: object = None,
    weight: Hashable | None = "weight",
    keep: object = None,
    priors: Mapping[Any, float] | None = None,
    balance: bool | None = None,
    seed: int = 0,
    **options: object,
) -> Any:
    """Predict the class of every node of an edge table, on the current Dask client's cluster.

    Parameters
    ----------
    edges : dask.dataframe.DataFrame
        An undirected edge per row, between the integer ids in ``source`` and ``target``, which may
        have gaps. Rows that join the same two nodes are summed, and self-loops are ignored.
    labels : mapping, pandas.Series or dask.dataframe.Series
        The known classes, by node id.
    method : str, default="lgc"
        ``"auto"``, the default of `nx_anisodiff.propagate`, and ``"stack"`` learn from the labels
        what the edges and features say. The named methods are ``"lgc"``, ``"laplace"``,
        ``"poisson"``, ``"iso"``, ``"al"``, ``"an"``, ``"ald"`` and ``"and"``.
    features : dask.dataframe.DataFrame, optional
        What describes the nodes, for ``"auto"`` and ``"stack"``: a table with the node ids in its
        index or in a column, which may mix numbers, categories, booleans, dates, text and gaps.
        A node may have no row, and one that has a row needs no edge.
        The workers hold the table. The calling process holds a summary of every row, which
        includes the encoded measurements themselves if there are at most 24.
    weight : str or None, default="weight"
        The column of weights. With None, or without a column "weight", every row weighs 1.
    keep : list or True, optional
        Columns of `features` that are never taken for a leak of the labels.
    priors : mapping, optional
        The expected share of the nodes in each class.
    balance : bool, optional
        Scale each class's scores so that their total matches its prior. By default ``"iso"``,
        ``"al"``, ``"an"``, ``"ald"`` and ``"and"`` do, and the others do when given `priors`.
    seed : int, default=0
        For the validation folds of ``"auto"`` and ``"stack"``, and the embedding of `features`.
    **options
        The method's own, such as ``tol``, ``max_iter``, ``alpha`` or ``learner``, as in
        `nx_anisodiff.propagate`.

    Returns
    -------
    dask.dataframe.DataFrame
        Indexed by ``node`` in ascending order, with a categorical ``prediction`` and its
        ``confidence``; missing and 0 where no label reaches. It lives on the cluster, so compute
        or save it before closing the client.

    Raises
    ------
    AnisodiffError
        If no client is running, or an input or an option cannot be used.

    Warns
    -----
    UnreachedWarning
        If some nodes have no path to a label.
    ConvergenceWarning
        If a solver stops short of its tolerance.
    AnisodiffWarning
        If a column of `features` gives the labels away and is left out, or what was learned is no
        better than a constant guess.

    See Also
    --------
    nx_anisodiff.propagate : The same on one machine, with a report on how far to trust it.

    Notes
    -----
    The calling process holds arrays with a row for each node and a column for each class, and
    no more than a sample of the edges. If a worker is lost, Dask rebuilds what it held from
    `edges` and `features`, which must therefore stay readable and unchanged.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from dask.distributed import Client
    >>> edges = dd.from_dict({"source": [10, 20, 30], "target": [20, 30, 40]}, npartitions=2)
    >>> with Client(processes=False, dashboard_address="127.0.0.1:0"):
    ...     table = propagate(edges, {10: "left", 40: "right"}, method="laplace").compute()
    >>> table["prediction"].to_dict()
    {10: 'left', 20: 'left', 30: 'right', 40: 'right'}
    """
    check("method", method, MethodName)
    chosen = Method.of("propagate", method, options | {"balance": balance})
    if options.get("solver", "cg") != "cg":
        raise AnisodiffError(
            f"solver={options['solver']!r} takes too many steps for a cluster. Use solver='cg'."
        )
    check("seed", seed, Seed)
    if features is not None and not chosen.entry.learns:
        raise AnisodiffError(
            f"On a cluster, method={method!r} reads no features. Use method='auto', or drop them."
        )

    described = None
    if features is not None:
        client = _current_client()
        described = FeatureTable(client, features, partial(EdgeTable, client, edges, weight))
    with _reading(edges, weight, described.ids() if described else []) as table:
        known = to_classes(table, _computed(labels), priors)
        # A named solver promises a tolerance that rounded weights would miss.
        exact = "tol" in chosen.options and not chosen.entry.learns
        data = Data(table.graph(not exact, int(seed)))
        data.features = described.on(data.graph, known, keep) if described else None
        prediction = _run(chosen, data, known)
        return _published(table, _predictions(prediction, known.names))


def rank(
    edges: object,
    positives: object,
    *,
    method: RankMethod = "pagerank",
    weight: Hashable | None = "weight",
    **options: object,
) -> Any:
    """Order the nodes of an edge table by their closeness to the positives, on a Dask cluster.

    Parameters
    ----------
    edges, weight
        As for `propagate`. The edges are undirected.
    positives : collection of node ids, mapping, pandas.Series or dask.dataframe.Series
        The known examples. A mapping or a Series gives each a weight.
    method : {"pagerank"}, default="pagerank"
        The random walk that restarts at the positives.
    **options
        ``alpha``, ``tol`` and ``max_iter``, as in `nx_anisodiff.rank`.

    Returns
    -------
    dask.dataframe.DataFrame
        Indexed by ``node`` in ascending order, with its ``score`` and its ``rank``, which counts
        from 1. The positives, and the nodes that they do not reach, have no rank. It lives on the
        cluster, so compute or save it before closing the client.

    Raises
    ------
    AnisodiffError
        If no client is running, or an input or an option cannot be used.

    Warns
    -----
    UnreachedWarning, ConvergenceWarning
        As for `propagate`.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> from dask.distributed import Client
    >>> edges = dd.from_dict({"source": [10, 20, 30], "target": [20, 30, 40]}, npartitions=2)
    >>> with Client(processes=False, dashboard_address="127.0.0.1:0"):
    ...     table = rank(edges, [40], tol=0.01).compute()
    >>> table["rank"].dropna().to_dict()
    {10: 3, 20: 2, 30: 1}
    """
    check("method", method, RankMethod)
    chosen = Method.of("rank", method, options)
    with _reading(edges, weight) as table:
        known = to_positives(to_weights(table, _computed(positives), "positives"))
        prediction = _run(chosen, Data(table.graph(rounded=False)), known)
        scores = prediction.scores[:, 0]
        order = best_first(scores, prediction.reached & ~known.labelled)
        return _published(table, rank_columns(scores, order))


def _run(chosen: Method, data: Data, known: Task) -> Prediction:
    fit = chosen.fit(data, known, Sampling(among=np.ones(len(data), bool)))
    warn_of_gaps(chosen, [fit], fit.prediction.reached)
    doubt_accuracy(fit)
    return fit.prediction


@contextmanager
def _reading(
    edges: object, weight: Hashable | None, more_nodes: Sequence[object] = ()
) -> Iterator[EdgeTable]:
    with import_extra("dask", "dask").config.set(_NO_SIZE_WARNING), using_threads(None):
        table = EdgeTable(_current_client(), edges, weight, more_nodes)
        with closing(table.homes):
            yield table


def _computed(known: Any) -> Any:
    lazy = isinstance(known, import_extra("dask.dataframe", "dask").Series)
    return known.compute() if lazy else known


def _published(table: EdgeTable, columns: Mapping[str, object]) -> Any:
    """A table with a row for each node, held by the cluster."""
    dd = import_extra("dask.dataframe", "dask")
    frame = pd.DataFrame(columns, pd.Index(table.nodes, name="node"))
    return table.client.persist(dd.from_pandas(frame, chunksize=_NODES_PER_PARTITION))


def _current_client() -> Any:
    distributed = import_extra("distributed", "dask")
    try:
        return distributed.get_client()
    except ValueError:
        raise AnisodiffError(
            "No Dask client is running. Connect to a cluster with "
            "dask.distributed.Client(address), or start one on this machine with Client()."
        ) from None


def _predictions(result: Prediction, classes: list[Hashable]) -> Mapping[str, object]:
    codes = np.where(result.reached, result.scores.argmax(axis=1), -1)
    # Categories keep the classes as they are, where Dask would turn a column of objects into text.
    prediction = pd.Categorical.from_codes(codes, pd.Index(classes, tupleize_cols=False))
    return {"prediction": prediction, "confidence": result.scores.max(axis=1)}
