"""`propagate`: read the graph, run a method, write the result back."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from .adapters.features import attribute_sources
from .adapters.graphs import Symmetrize, adapt
from .adapters.problem import read_problem
from .adapters.writing import WriteScores, check_destination, check_room, write_result
from .errors import ConvergenceWarning, UnreachedWarning, warn
from .methods import balances, method_options, run_method
from .options import Flag, FlagOrNone, check
from .result import Result


def propagate(
    G: Any,
    labels: Any,
    *,
    method: str = "auto",
    features: Any = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    attribute: str | None = "prediction",
    write_scores: WriteScores = "columns",
    priors: Mapping[Any, float] | None = None,
    balance: bool | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Result:
    """Predict the class of every node from the classes of a few, and write it onto the nodes.

    Parameters
    ----------
    G : networkx.Graph, igraph.Graph or SciPy sparse adjacency matrix
        Read as undirected. Parallel edges are summed and self-loops ignored.
    labels : mapping, str, sequence or pandas.Series
        The known classes: by node, as the name of a node attribute, or in node order. Any hashable
        value is a class, except that None, NaN and ``""`` mean unlabelled. On igraph, an int key
        is a vertex index and a str key a ``name``.
    method : str, default="auto"
        ``"auto"``, ``"laplace"``, ``"poisson"``, ``"lgc"``, ``"laplacian_power"``, ``"lnp"``, or
        one of the diffusion family: ``"iso"``, ``"al"``, ``"an"``, ``"ald"`` and ``"and"``.
    features : str, list of str, mapping, DataFrame or matrix, optional
        Numbers that describe the nodes: the name of one or more node attributes, a vector by node,
        or a dense or sparse row per node in node order. Nodes with similar features are joined by
        extra edges. A node may have none.
    weight : str or None, default="weight"
        The edge attribute that says how *similar* two nodes are; 1 where it is missing. None gives
        every edge weight 1.
    symmetrize : {"sum", "max"}, default="sum"
        How the two opposite arcs of a directed graph combine into one edge.
    attribute : str or None, default="prediction"
        The node attribute for the class. ``<attribute>_confidence`` gets its score. None, or a
        matrix as `G`, writes nothing. Nothing is written unless the whole call succeeds.
    write_scores : {"columns", "vector", None}, default="columns"
        Write each class's score as ``<attribute>_score_<class>``, all of them as the list
        ``<attribute>_scores``, or none. GraphML and GEXF files cannot hold a list.
    priors : mapping, optional
        The expected share of the nodes in each class.
    balance : bool, optional
        Scale each class's column so that its total matches its prior (without `priors`, its count
        among the labels plus one). By default the diffusion family does, and the other methods do
        when given `priors`. Without either, ``"auto"`` judges the class sizes for itself.
    seed : int, default=0
        For the validation folds of ``"auto"`` and the embedding of `features`.
    n_jobs : int, optional
        The number of threads; all cores by default. It does not change the result.
    progress : bool, default=False
        Show a count of iterations on stderr.
    **options
        The method's own, such as ``tol``, ``max_iter``, ``alpha`` or ``n_steps``. The manual's
        page on methods lists them.

    Returns
    -------
    Result

    Raises
    ------
    AnisodiffError
        If an input or an option cannot be used. `G` is then unchanged.

    Warns
    -----
    UnreachedWarning
        If some nodes have no path to a label. They get no prediction.
    ConvergenceWarning
        If a solver stops short of its tolerance.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.path_graph(5)
    >>> result = propagate(G, {0: "left", 4: "right"}, method="laplace")
    >>> result.labels[1], round(G.nodes[1]["prediction_confidence"], 2)
    ('left', 0.75)
    """
    adapter = adapt(G)
    options = method_options(method, options)
    check("balance", balance, FlagOrNone)
    check("progress", progress, Flag)
    sources = attribute_sources(features) + ([labels] if isinstance(labels, str) else [])
    check_destination(attribute, write_scores, sources)
    if not adapter.holds_attributes:
        attribute = None

    shared: dict[str, Any] = {"weight": weight, "symmetrize": symmetrize, "seed": seed}
    problem = read_problem(
        adapter, labels, features=features, priors=priors, n_jobs=n_jobs, **shared
    )
    if attribute and write_scores:
        check_room(len(problem.graph), problem.n_classes)

    with _counter(method, progress) as tick:
        solution, scores = run_method(method, replace(problem, tick=tick), options, balance)
        shared["priors"] = None if priors is None else dict(priors.items())
        shared["balance"] = balances(method, problem, balance)
        result = Result(problem, solution, scores, method, options | shared)

    # Warn first: a warning that the user has made an error must also leave the graph unchanged.
    warn_of_gaps(result)
    if attribute:
        write_result(adapter, result, attribute, write_scores)
    return result


def warn_of_gaps(result: Result) -> None:
    """Warn once of nodes without a prediction, and once of a solver that stopped early."""
    if unreached := int((result.confidence == 0).sum()):
        warn(
            f"No label can reach {unreached} of the {len(result.scores)} nodes, so they get no "
            "prediction. Label a node in each connected component, or pass features.",
            UnreachedWarning,
        )
    if not result.converged:
        warn(
            f"Method {result.method!r} did not converge in {result.n_iter} iterations, so some "
            "predictions may be wrong. Raise max_iter or tol, or drop negligibly light edges.",
            ConvergenceWarning,
        )


@contextmanager
def _counter(method: str, shown: bool) -> Iterator[Callable[[], Any] | None]:
    if not shown:
        yield None
        return
    from tqdm.auto import tqdm

    with tqdm(desc=method, unit=" steps") as bar:
        yield bar.update
