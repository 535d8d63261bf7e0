"""`rank`: order the nodes by how much they are like some positives."""

from collections.abc import Hashable
from typing import Any

from nx_anisodiff.data.adapters.graphs import Symmetrize
from nx_anisodiff.data.adapters.question import Given
from nx_anisodiff.data.adapters.reading import Settings
from nx_anisodiff.data.adapters.writing import PREDICTION
from nx_anisodiff.learn.method import Method
from nx_anisodiff.results.ranking import Ranking

from .call import Output, perform


def rank(
    G: Any,
    positives: Any,
    negatives: Any = None,
    among: Any = None,
    *,
    method: str = "auto",
    features: Any = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    edge_features: Any = None,
    time: Any = None,
    edge_time: Hashable | None = None,
    groups: Any = None,
    keep: Any = None,
    attribute: str | None = PREDICTION,
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: Any,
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
