"""`regress`: fill in a number at every node."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from ..adapters.graphs import Symmetrize
from ..adapters.values import to_numbers
from ..adapters.writing import value_columns
from ..catalog import NUMBER_METHODS, Estimator
from ..errors import AnisodiffError
from ..learning.run import Run
from ..prepared import read
from ..results.numbers import Estimates
from ..running import running
from ..targets import Numbers
from .call import Destination, settings_used, warn_of_gaps


def regress(
    G: Any,
    values: Any,
    *,
    method: str = "auto",
    features: Any = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    attribute: str | None = "prediction",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Estimates:
    """Estimate a number for every node from the numbers of some, and write it onto the nodes.

    Parameters
    ----------
    G, features, weight, symmetrize, directed, edge_type, seed, n_jobs, progress
        As for `propagate`.
    values : mapping, str, sequence, Series, DataFrame or list of str
        The known numbers: by node, in node order, or as the name of a node attribute or of a column
        of `features`, which is then not a feature. None and NaN mean unknown. For several columns
        at once, give a DataFrame indexed by node, a list of such names, or a row for each node.
    method : str, default="auto"
        ``"auto"`` and ``"stack"`` learn from the known values what the edges and features say, even
        if linked nodes tend to differ. ``"laplace"`` gives each node the weighted mean of its
        neighbours. ``"and"`` does so too, but keeps a step between two regions a step.
    attribute : str or None, default="prediction"
        The node attribute for the number, or ``<attribute>_value_<column>`` for several. None, or a
        matrix or table as `G`, writes nothing.
    **options
        The method's own, as for `propagate`. ``learner`` takes a scikit-learn regressor.

    Returns
    -------
    Estimates

    Raises
    ------
    AnisodiffError
        If a value is not a number of at most 1e300 in size, or another input cannot be used.

    Warns
    -----
    UnreachedWarning, ConvergenceWarning
        As for `propagate`.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.path_graph(5)
    >>> regress(G, {0: 10, 4: 30}, method="laplace").values.round(3).tolist()
    [10.0, 15.0, 20.0, 25.0, 30.0]
    """
    reading = read(
        G,
        features=features,
        weight=weight,
        symmetrize=symmetrize,
        directed=directed,
        edge_type=edge_type,
    )
    estimator = Estimator.of(method, options, NUMBER_METHODS)
    destination = Destination(reading, attribute, None, values)
    adapter, values, value_names = reading.known(values, several=True)
    table, columns = to_numbers(adapter, values, "values")
    known = ~np.isnan(table)
    if not known.any(axis=0).all():
        where = "" if columns is None else f" in column {columns[known.any(axis=0).argmin()]!r}"
        raise AnisodiffError(f"values holds no number{where}: give at least one node one.")

    # Columns that are known at the same nodes are learned together.
    groups: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(known.T):
        groups.setdefault(pattern.tobytes(), []).append(column)
    with running(method, n_jobs, progress):
        graph, runs = reading.graph(seed, value_names), []
        for group in groups.values():
            targets = Numbers.standardized(table, group)
            runs.append(Run(graph, targets, estimator, estimator(graph, targets), n_jobs))
    result = Estimates(
        runs, table, columns, method, estimator.options | settings_used(reading, seed)
    )

    warn_of_gaps(result._overall, method, "known value")
    if destination.attribute:
        destination.write(value_columns(columns, result._values), np.ones(len(table), bool))
    return result
