"""`regress`: fill in a number at every node."""

from collections.abc import Hashable
from typing import Any

from ..adapters.graphs import Symmetrize
from ..results.numbers import Estimates
from .call import perform
from .model import FRONT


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
    edge_features: Any = None,
    among: Any = None,
    time: Any = None,
    groups: Any = None,
    attribute: str | None = "prediction",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Estimates:
    """Estimate a number for every node from the numbers of some, and write it onto the nodes.

    Parameters
    ----------
    G, features, weight, symmetrize, directed, edge_type, edge_features, among, time, groups
        As for `propagate`. So are `seed`, `n_jobs` and `progress`.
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
    return perform("regress", G, values, locals(), FRONT)
