"""`propagate`: read the graph, run a method, write the result back."""

from collections.abc import Hashable, Mapping
from typing import Any

from ..adapters.graphs import Symmetrize
from ..adapters.labels import to_classes
from ..adapters.writing import WriteScores, class_columns
from ..catalog import Classifier
from ..learning.run import Run
from ..prepared import read
from ..results.classes import Result
from ..running import running
from ..trust.warnings import doubt_accuracy, doubt_collapse, doubt_labels
from .call import Destination, settings_used, warn_of_gaps


def propagate(
    G: Any,
    labels: Any,
    *,
    method: str = "auto",
    features: Any = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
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
    G : NetworkX or igraph graph, DataFrame of edges, SciPy sparse adjacency, or PreparedGraph
        Parallel edges are summed and self-loops ignored. A DataFrame has an edge in each row, from
        its column ``source`` to ``target``, or between its only two columns.
    labels : mapping, str, sequence or pandas.Series
        The known classes: by node, in node order, or as the name of a node attribute or of a column
        of `features`, which is then not a feature. Any hashable value is a class, except that None,
        NaN and ``""`` mean unlabelled. On igraph, an int key is a vertex index and a str key a
        ``name``.
    method : str, default="auto"
        ``"auto"`` and ``"stack"`` learn from the labels what the edges and features say. The named
        methods are ``"laplace"``, ``"poisson"``, ``"lgc"``, ``"laplacian_power"``, ``"lnp"``,
        ``"mbo"`` and the diffusion family: ``"iso"``, ``"al"``, ``"an"``, ``"ald"`` and ``"and"``.
    features : DataFrame, str, list of str, mapping or matrix, optional
        What describes the nodes: a table indexed by node, or the names of node attributes, which
        may mix numbers, categories, booleans, dates, text and gaps; or a vector by node; or a dense
        or sparse row per node in node order. A node may have none.
    weight : str or None, default="weight"
        The edge attribute that says how *similar* two nodes are; 1 where it is missing. None gives
        every edge weight 1.
    symmetrize : {"sum", "max"}, default="sum"
        How the two opposite arcs of a directed graph combine into one edge.
    directed : bool, optional
        By default, ``"auto"`` and ``"stack"`` use the direction of the edges where it helps. False
        ignores it, and True insists that `G` has one. The named methods never use it.
    edge_type : str, optional
        The edge attribute or column that holds each edge's type. ``"auto"`` and ``"stack"`` learn
        what each type says.
    attribute : str or None, default="prediction"
        The node attribute for the class. ``<attribute>_confidence`` gets its score. None, or a
        matrix or table as `G`, writes nothing. Nothing is written unless the whole call succeeds.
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
        Show a progress bar for each stage on stderr.
    **options
        The method's own, such as ``tol``, ``max_iter``, ``alpha`` or ``learner``. The manual's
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
    AnisodiffWarning
        If the labels do not look like classes, or the result is no better than a constant guess.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.path_graph(5)
    >>> result = propagate(G, {0: "left", 4: "right"}, method="laplace")
    >>> result.labels[1], round(G.nodes[1]["prediction_confidence"], 2)
    ('left', 0.75)
    """
    reading = read(
        G,
        features=features,
        weight=weight,
        symmetrize=symmetrize,
        directed=directed,
        edge_type=edge_type,
    )
    classifier = Classifier.of(method, options | {"balance": balance})
    destination = Destination(reading, attribute, write_scores, isinstance(labels, str) and labels)
    adapter, labels, label_columns = reading.known(labels)
    known = to_classes(adapter, labels, priors)
    destination.check_room(len(known.names))
    doubt_labels(known)

    used = classifier.options | settings_used(reading, seed)
    used["priors"] = None if priors is None else dict(priors.items())
    used["balance"] = classifier.balances(known)
    with running(method, n_jobs, progress):
        graph = reading.graph(seed, label_columns)
        prediction = classifier(graph, known)
        run = Run(graph, known, classifier, prediction, n_jobs, adapter)
        result = Result(
            run, method, used, prediction.diffusivity() if prediction.diffusivity else None
        )

    warn_of_gaps(prediction, method)
    if prediction.held_out:
        doubt_accuracy(result._estimate, known)
    else:
        doubt_collapse(run, method)
    if destination.attribute:
        columns = class_columns(known.names, result.scores, write_scores)
        destination.write(columns, prediction.reached)
    return result
