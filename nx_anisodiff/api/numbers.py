"""`regress`: fill in a number at every node."""

from collections.abc import Hashable
from typing import Any

from nx_anisodiff.data.adapters.graphs import Symmetrize
from nx_anisodiff.data.adapters.question import Given
from nx_anisodiff.data.adapters.reading import Settings
from nx_anisodiff.data.adapters.writing import PREDICTION
from nx_anisodiff.learn.method import Method
from nx_anisodiff.results.numbers import Estimates

from .call import Output, perform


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
    edge_time: Hashable | None = None,
    groups: Any = None,
    keep: Any = None,
    attribute: str | None = PREDICTION,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Estimates:
    """Estimate a number for every node from the numbers of some, and write it onto the nodes.

    Parameters
    ----------
    G : graph
        Of any kind that `propagate` takes.
    values : mapping, str, sequence, Series, DataFrame or list of str
        The known numbers: by node, in node order, or as the name of a node attribute or of a column
        of `features`, which is then not a feature. None and NaN mean unknown. For several columns
        at once, give a DataFrame indexed by node, a list of such names, or a row for each node.
        For a Database, ``(table, column)``.
    method : {"auto", "stack", "laplace", "and"}, default="auto"
        ``"auto"`` and ``"stack"`` learn from the known values what the edges and features say, even
        if linked nodes tend to differ. ``"laplace"`` gives each node the weighted mean of its
        neighbours. ``"and"`` does so too, but keeps a step between two regions a step.
    features, weight, symmetrize, directed, edge_type, edge_features
        What describes the nodes, and how the edges are read, as for `propagate`.
    among, time, edge_time, groups, keep
        The nodes that the question is about, when each node and edge came, and which are held out
        together, as for `propagate`.
    attribute : str or None, default="prediction"
        The node attribute for the number, or ``<attribute>_value_<column>`` for several. None, or a
        matrix or table as `G`, writes nothing.
    seed, n_jobs, progress
        As for `propagate`.
    **options
        The method's own, as for `propagate`. ``learner`` takes a scikit-learn regressor.

    Returns
    -------
    Estimates
        The numbers, with intervals, a report and the fitted ``model``.

    Raises
    ------
    AnisodiffError
        If no value is known, one is not a number of at most 1e300 in size, or another input or an
        option cannot be used.

    Warns
    -----
    UnreachedWarning
        If some nodes have no path to a known one. They get NaN.
    ConvergenceWarning
        If a solver stops short of its tolerance.
    AnisodiffWarning
        If a column of the features gives the answer away, and is left out.

    Notes
    -----
    If a column has 20 or more known values and none is negative, no estimate is negative either,
    and likewise for none that is positive. ``"laplace"`` is the harmonic function of Zhu,
    Ghahramani and Lafferty (2003), and ``"and"`` the anisotropic diffusion of Kim (2016).

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.path_graph(5)
    >>> regress(G, {0: 10, 4: 30}, method="laplace").values.round(3).tolist()
    [10.0, 15.0, 20.0, 25.0, 30.0]
    """
    settings = Settings(
        features=features,
        weight=weight,
        symmetrize=symmetrize,
        directed=directed,
        edge_type=edge_type,
        edge_features=edge_features,
    )
    given = Given(
        known=values, among=among, time=time, edge_time=edge_time, groups=groups, keep=keep
    )
    output = Output(attribute=attribute, n_jobs=n_jobs, progress=progress)
    return perform(Method.of("regress", method, options), G, settings, given, output, seed)
