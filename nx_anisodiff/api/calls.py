"""The four calls: `propagate`, `regress`, `tag` and `rank`."""

from collections.abc import Hashable, Mapping
from typing import Any

from nx_anisodiff.data.adapters.graphs import Symmetrize
from nx_anisodiff.data.adapters.reading import Given, Settings
from nx_anisodiff.data.adapters.writing import PREDICTION, WriteScores
from nx_anisodiff.learn.method import Method
from nx_anisodiff.results.classes import Result
from nx_anisodiff.results.numbers import Estimates
from nx_anisodiff.results.ranking import Ranking
from nx_anisodiff.results.tags import Tagging

from .perform import Output, perform


def propagate(
    G: object,
    labels: object,
    *,
    method: str = "auto",
    features: object = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    edge_features: object = None,
    guesses: object = None,
    among: object = None,
    time: object = None,
    edge_time: Hashable | None = None,
    groups: object = None,
    keep: object = None,
    attribute: str | None = PREDICTION,
    write_scores: WriteScores = "columns",
    priors: Mapping[Any, float] | None = None,
    balance: bool | None = None,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: object,
) -> Result:
    """Predict the class of every node from the classes of a few, and write it onto the nodes.

    Parameters
    ----------
    G : graph, table of edges, sparse adjacency, AnnData, Database or PreparedGraph
        A NetworkX or igraph graph; a pandas, Polars or Arrow table with an edge in each row; a list
        of pairs; an integer ``edge_index`` array; a SciPy sparse matrix; an AnnData with a graph of
        neighbours; or what `from_tables` or `prepare` returns. Parallel edges are summed and
        self-loops ignored.
    labels : mapping, str, sequence or pandas.Series
        The known classes: by node, in node order, or as the name of a node attribute or of a column
        of `features`, which is then not a feature. Any hashable value is a class, except that None,
        NaN and ``""`` mean unlabelled. On igraph, an int key is a vertex index and a str key a
        ``name``. For a Database, ``(table, column)``. With `guesses` it may be None.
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
    edge_features : list of str or True, optional
        Attributes or columns of the edges that hold numbers, dates or categories, or True for all
        but the weight and the type. ``"auto"`` and ``"stack"`` sum them up at each node, and learn
        from them which neighbours' labels count. The named methods ignore them.
    guesses : Series, mapping, str or DataFrame, optional
        A class for each node from elsewhere, such as a language model, or a table with a column of
        scores for each class, as `guess` makes. The graph mends them, and the labels decide how
        far they are believed. Only ``"auto"`` and ``"stack"`` use them.
    among : collection of nodes, optional
        The nodes that the question is about, or a mask of them. Every node is still predicted, but
        the report and the guarantees speak of these.
    time : mapping, str, sequence or Series, optional
        When each node appeared, as a date or a number; one without counts as the oldest. The labels
        are then held out in blocks of time, and each block is predicted from the earlier labels and
        from the graph as it was when the block closed. So the report is about the future.
    edge_time : str or False, optional
        With `time`: the attribute or column that says when each edge came. By default it is the
        edges' only column of dates, among the `edge_features` if any of those is one. Without one,
        or if False, an edge comes with the later of its ends.
    groups : mapping, str, sequence or Series, optional
        Nodes of one group, such as a donor or a batch, are held out together, so that the report
        is about groups without labels. A column that `time` or `groups` names is not a feature.
    keep : list or True, optional
        Evidence that you vouch for, and that is never taken for a leak of the labels: columns of
        `features` or of the edges, types of edges, tables of a database, or ``"guesses"``. A column
        of a matrix goes by its place. True keeps everything.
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
        For the folds of held-out labels, the trees of ``"auto"``, and the embedding of `features`.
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
        The classes and scores, with the means to judge them and the fitted ``model``.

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
        If the labels do not look like classes, some evidence gives them away or may do so, or
        the result is no better than a constant guess.

    See Also
    --------
    regress, tag, rank : The same for numbers, for sets of tags, and for an order.

    Notes
    -----
    ``"auto"`` runs diffusions and simple models of the features, and combines them by stacking
    (Wolpert 1992): their weights are fitted to labels that they were not shown. The diffusion
    family follows Kim (2016); ``"laplace"`` Zhu, Ghahramani and Lafferty (2003); ``"poisson"``
    Calder, Cook, Thorpe and Slepčev (2020); ``"lgc"`` Zhou et al. (2003); ``"laplacian_power"``
    Zhang and Ando (2006); ``"lnp"`` Wang and Zhang (2006); and ``"mbo"`` Merriman, Bence and Osher
    (1992). The manual's page on the mathematics defines each.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.path_graph(5)
    >>> result = propagate(G, {0: "left", 4: "right"}, method="laplace")
    >>> result.labels[1], round(G.nodes[1]["prediction_confidence"], 2)
    ('left', 0.75)

    Guesses need no label. Here the graph mends the wrong guess for node 1.

    >>> G = nx.barbell_graph(5, 0)
    >>> propagate(G, None, guesses=list("abaaabbbbb")).labels[1]
    'a'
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
        known=labels,
        guesses=guesses,
        priors=priors,
        among=among,
        time=time,
        edge_time=edge_time,
        groups=groups,
        keep=keep,
    )
    output = Output(
        attribute=attribute, write_scores=write_scores, n_jobs=n_jobs, progress=progress
    )
    options["balance"] = balance
    return perform(Method.of("propagate", method, options), G, settings, given, output, seed)


def regress(
    G: object,
    values: object,
    *,
    method: str = "auto",
    features: object = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    edge_features: object = None,
    among: object = None,
    time: object = None,
    edge_time: Hashable | None = None,
    groups: object = None,
    keep: object = None,
    attribute: str | None = PREDICTION,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: object,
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


def tag(
    G: object,
    tags: object,
    *,
    method: str = "auto",
    features: object = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    edge_features: object = None,
    among: object = None,
    time: object = None,
    edge_time: Hashable | None = None,
    groups: object = None,
    keep: object = None,
    attribute: str | None = PREDICTION,
    write_scores: WriteScores = "columns",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: object,
) -> Tagging:
    """Predict the set of tags of every node from those of some, and write it onto the nodes.

    Parameters
    ----------
    G : graph
        Of any kind that `propagate` takes.
    tags : mapping, str, sequence, Series, DataFrame or matrix
        A collection of tags for each known node: by node, in node order, or as the name of a node
        attribute or of a column of `features`. An empty collection means "known to have none", and
        None means unknown. A string is one tag, or several joined by ``|``. Or a 0/1 table with a
        column per tag: a DataFrame indexed by the known nodes, a list of column names, or an array
        with rows of NaN for the unknown nodes. Rows by node that each hold three or more zeros and
        ones are a table too. For a Database, ``(table, column)``.
    method : {"auto", "laplace"}, default="auto"
        ``"auto"`` learns what the edges and the features say. ``"laplace"`` gives each node the
        weighted mean of its neighbours (Zhu, Ghahramani and Lafferty 2003).
    features, weight, symmetrize, directed, edge_type, edge_features
        What describes the nodes, and how the edges are read, as for `propagate`.
    among, time, edge_time, groups, keep
        The nodes that the question is about, when each node and edge came, and which are held out
        together, as for `propagate`.
    attribute : str or None, default="prediction"
        The node attribute for the tags, which are joined by ``|`` into one text. None, or a matrix
        or table as `G`, writes nothing.
    write_scores : {"columns", "vector", None}, default="columns"
        Write each tag's score as ``<attribute>_score_<tag>``, all of them as the list
        ``<attribute>_scores``, or none.
    seed, n_jobs, progress
        As for `propagate`.
    **options
        The method's own, as for `propagate`.

    Returns
    -------
    Tagging
        The sets of tags and each tag's probability, with a report and the fitted ``model``.

    Raises
    ------
    AnisodiffError
        If no node has a tag, or another input or an option cannot be used.

    Warns
    -----
    UnreachedWarning
        If some nodes have no path to a known one. They get None.
    ConvergenceWarning
        If a solver stops short of its tolerance.
    AnisodiffWarning
        If a column of the features gives the answer away, and is left out.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.path_graph(4)
    >>> sorted(tag(G, {0: {"red", "big"}, 3: {"big"}}).labels[1])
    ['big', 'red']
    >>> G.nodes[1]["prediction"], G.nodes[2]["prediction"]
    ('big|red', 'big')
    """
    settings = Settings(
        features=features,
        weight=weight,
        symmetrize=symmetrize,
        directed=directed,
        edge_type=edge_type,
        edge_features=edge_features,
    )
    given = Given(known=tags, among=among, time=time, edge_time=edge_time, groups=groups, keep=keep)
    output = Output(
        attribute=attribute, write_scores=write_scores, n_jobs=n_jobs, progress=progress
    )
    return perform(Method.of("tag", method, options), G, settings, given, output, seed)


def rank(
    G: object,
    positives: object,
    negatives: object = None,
    among: object = None,
    *,
    method: str = "auto",
    features: object = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    edge_features: object = None,
    time: object = None,
    edge_time: Hashable | None = None,
    groups: object = None,
    keep: object = None,
    attribute: str | None = PREDICTION,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: object,
) -> Ranking:
    """Order the other nodes by how much they are like the positives, and write each one's score.

    Parameters
    ----------
    G : graph
        Of any kind that `propagate` takes.
    positives : collection of nodes, mapping, Series or str
        The known examples. A mapping, a Series, or the name of a node attribute or of a column of
        `features` gives each a weight; True counts as 1, and False, 0 and None leave a node out.
        So does a mask: a True or False, or a 1 or 0, for each node in node order.
    negatives : the same, optional
        Nodes that are known not to be examples. With them, ``"auto"`` learns as `propagate` does.
    among : collection of nodes, optional
        The nodes to rank, such as one side of a bipartite graph. By default, all the others.
    method : {"auto", "pagerank"}, default="auto"
        ``"pagerank"`` is the random walk that restarts at the positives. It ignores the features,
        and only leaves the negatives out of the order. It equals ``networkx.pagerank`` on a graph
        without self-loops.
    features, weight, symmetrize, edge_type, edge_features
        What describes the nodes, and how the edges are read, as for `propagate`.
    time, edge_time, groups, keep
        When each node and edge came, and which are held out together, as for `propagate`. Without
        negatives nothing is fitted to held-out nodes, so these change only the report.
    directed : bool, optional
        As for `propagate`, except that True also makes ``"pagerank"`` follow the arrows.
    attribute : str or None, default="prediction"
        The node attribute for the score. None, or a matrix or table as `G`, writes nothing.
    seed, n_jobs, progress
        As for `propagate`.
    **options
        For ``"pagerank"``: ``alpha``, the chance of walking on (0.85), ``tol`` and ``max_iter``.

    Returns
    -------
    Ranking
        The scores and the order, with a report and the fitted ``model``.

    Raises
    ------
    AnisodiffError
        If there is no positive, a node is both positive and negative, or another input or an option
        cannot be used.

    Warns
    -----
    UnreachedWarning
        If some nodes have no path to a known one. They get no place.
    ConvergenceWarning
        If a solver stops short of its tolerance.
    AnisodiffWarning
        If a column of the features gives the answer away, and is left out.

    Notes
    -----
    From positives alone, ``"auto"`` adds Fisher's linear discriminant of the positives against all
    the nodes to personalised PageRank (Page, Brin, Motwani and Winograd 1999), which it discounts
    by degree so that hubs do not win by their size.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.barbell_graph(4, 0)
    >>> sorted(rank(G, [0, 1]).top(2))
    [2, 3]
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
        known=positives,
        negatives=negatives,
        among=among,
        time=time,
        edge_time=edge_time,
        groups=groups,
        keep=keep,
    )
    output = Output(attribute=attribute, n_jobs=n_jobs, progress=progress)
    return perform(Method.of("rank", method, options), G, settings, given, output, seed)
