"""The distributed `propagate`: read the edges, run a method, hand back a table."""

from collections.abc import Hashable, Mapping
from typing import Any, Literal

import numpy as np

from ..adapters.labels import to_classes
from ..api.call import warn_of_gaps
from ..catalog import Classifier
from ..errors import AnisodiffError, import_extra
from ..learning.prediction import Prediction
from ..options import check
from .driver import ClusterGraph
from .edges import EdgeTable

Method = Literal["laplace", "lgc", "poisson"]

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
    method : {"lgc", "laplace", "poisson"}, default="lgc"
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
    dask, dd = import_extra("dask", "dask"), import_extra("dask.dataframe", "dask")
    check("method", method, Method)
    classifier = Classifier.of(method, options | {"balance": balance})
    if options.get("solver", "cg") != "cg":
        raise AnisodiffError(
            f"solver={options['solver']!r} takes too many steps for a cluster. Use solver='cg'."
        )

    client = _current_client()
    with dask.config.set(_NO_SIZE_WARNING):
        table = EdgeTable(client, edges, weight)
        labels = labels.compute() if isinstance(labels, dd.Series) else labels
        known = to_classes(table, labels, priors)
        prediction = classifier(ClusterGraph(table), known)
        warn_of_gaps(prediction, method)
        predictions = _predictions(prediction, known.names, table.nodes)
        frame = dd.from_pandas(predictions, chunksize=_NODES_PER_PARTITION)
        return client.persist(frame)


def _current_client() -> Any:
    distributed = import_extra("distributed", "dask")
    try:
        return distributed.get_client()
    except ValueError:
        raise AnisodiffError(
            "No Dask client is running. Connect to a cluster with "
            "dask.distributed.Client(address), or start one on this machine with Client()."
        ) from None


def _predictions(result: Prediction, classes: list[Hashable], nodes: Any) -> Any:
    pd = import_extra("pandas", "dask")
    codes = np.where(result.reached, result.scores.argmax(axis=1), -1)
    # Categories keep the classes as they are, where Dask would turn a column of objects into text.
    prediction = pd.Categorical.from_codes(codes, pd.Index(classes, tupleize_cols=False))
    columns = {"prediction": prediction, "confidence": result.scores.max(axis=1)}
    return pd.DataFrame(columns, pd.Index(nodes, name="node"))
