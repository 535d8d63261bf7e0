"""The distributed `propagate` and `rank`: read the edges, run a method, hand back a table."""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

import numpy as np
import pandas as pd

from ..adapters.labels import to_classes
from ..adapters.values import to_positives, to_weights
from ..api.call import warn_of_gaps
from ..data import Data
from ..errors import AnisodiffError, import_extra
from ..model import Prediction
from ..options import check
from ..predictor import Predictor
from ..results.ranking import best_first, rank_columns
from ..split import Split
from ..tasks import Task
from ..trust.run import Run
from .driver import ClusterGraph
from .edges import EdgeTable

Method = Literal["laplace", "lgc", "poisson", "iso", "al", "an", "ald", "and"]
RankMethod = Literal["pagerank"]

_NODES_PER_PARTITION = 5_000_000
# Dask warns of tasks that carry large arrays. Ours do so that it can rerun them if a worker dies.
_NO_SIZE_WARNING = {"distributed.admin.large-graph-warning-threshold": "1000 TB"}


def propagate(
    edges: Any,
    labels: Any,
    *,
    method: Method = "lgc",
    weight: Hashable | None = "weight",
    priors: Mapping[Any, float] | None = None,
    balance: bool | None = None,
    **options: Any,
) -> Any:
    """Predict the class of every node of an edge table, on the current Dask client's cluster.

    Parameters
    ----------
    edges : dask.dataframe.DataFrame
        An undirected edge per row, between the integer ids in ``source`` and ``target``, which may
        have gaps. Rows that join the same two nodes are summed, and self-loops are ignored.
    labels : mapping, pandas.Series or dask.dataframe.Series
        The known classes, by node id.
    method : {"lgc", "laplace", "poisson", "iso", "al", "an", "ald", "and"}, default="lgc"
    weight : str or None, default="weight"
        The column of weights. With None, or without a column "weight", every row weighs 1.
    priors, balance, **options
        As in `nx_anisodiff.propagate`.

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
        If the solver stops short of its tolerance.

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
    check("method", method, Method)
    predictor = Predictor.of("propagate", method, options | {"balance": balance})
    if options.get("solver", "cg") != "cg":
        raise AnisodiffError(
            f"solver={options['solver']!r} takes too many steps for a cluster. Use solver='cg'."
        )

    with _reading(edges, weight) as table:
        known = to_classes(table, _computed(labels), priors)
        prediction = _run(predictor, table, known)
        return _published(table, _predictions(prediction, known.names))


def rank(
    edges: Any,
    positives: Any,
    *,
    method: RankMethod = "pagerank",
    weight: Hashable | None = "weight",
    **options: Any,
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
    predictor = Predictor.of("rank", method, options)
    with _reading(edges, weight) as table:
        known = to_positives(to_weights(table, _computed(positives), "positives"))
        prediction = _run(predictor, table, known)
        scores = prediction.scores[:, 0]
        order = best_first(scores, prediction.reached & ~known.labelled)
        return _published(table, rank_columns(scores, order))


def _run(predictor: Predictor, table: EdgeTable, known: Task) -> Prediction:
    fitter, split = predictor.on(Data(ClusterGraph(table)), known), Split.whole(known)
    run = Run(fitter, split, *fitter(split), None)
    warn_of_gaps(run.prediction.reached, [run])
    return run.prediction


@contextmanager
def _reading(edges: Any, weight: Hashable | None) -> Iterator[EdgeTable]:
    with import_extra("dask", "dask").config.set(_NO_SIZE_WARNING):
        yield EdgeTable(_current_client(), edges, weight)


def _computed(known: Any) -> Any:
    lazy = isinstance(known, import_extra("dask.dataframe", "dask").Series)
    return known.compute() if lazy else known


def _published(table: EdgeTable, columns: dict[str, Any]) -> Any:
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


def _predictions(result: Prediction, classes: list[Hashable]) -> dict[str, Any]:
    codes = np.where(result.reached, result.scores.argmax(axis=1), -1)
    # Categories keep the classes as they are, where Dask would turn a column of objects into text.
    prediction = pd.Categorical.from_codes(codes, pd.Index(classes, tupleize_cols=False))
    return {"prediction": prediction, "confidence": result.scores.max(axis=1)}
