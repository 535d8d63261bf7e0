"""`rank`: order the nodes by how much they are like some positives."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np

from ..adapters.graphs import Symmetrize
from ..adapters.nodes import to_mask
from ..adapters.values import to_positives, to_weights
from ..catalog import RANK_METHODS, Classifier, method_options, rank_by
from ..errors import AnisodiffError
from ..learning.run import Run
from ..linalg.matrices import Floats
from ..prepared import read
from ..results.ranking import Ranking
from ..running import running
from ..targets import Classes
from .call import Destination, settings_used, warn_of_gaps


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
    attribute: str | None = "prediction",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Ranking:
    """Order the other nodes by how much they are like the positives, and write each one's score.

    Parameters
    ----------
    G, features, weight, symmetrize, edge_type, seed, n_jobs, progress
        As for `propagate`.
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
    directed : bool, optional
        As for `propagate`, except that True also makes ``"pagerank"`` follow the arrows.
    attribute : str or None, default="prediction"
        The node attribute for the score. None, or a matrix or table as `G`, writes nothing.
    **options
        For ``"pagerank"``: ``alpha``, the chance of walking on (0.85), ``tol`` and ``max_iter``.

    Returns
    -------
    Ranking

    Raises
    ------
    AnisodiffError
        If there is no positive, a node is both positive and negative, or another input or an option
        cannot be used.

    Warns
    -----
    UnreachedWarning, ConvergenceWarning
        As for `propagate`.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.barbell_graph(4, 0)
    >>> sorted(rank(G, [0, 1]).top(2))
    [2, 3]
    """
    reading = read(
        G,
        features=features,
        weight=weight,
        symmetrize=symmetrize,
        directed=directed,
        edge_type=edge_type,
    )
    options = method_options(method, options, RANK_METHODS)
    names = [given for given in (positives, negatives) if isinstance(given, str)]
    destination = Destination(reading, attribute, None, *names)
    adapter, positives, positive_column = reading.known(positives)
    positive = to_weights(adapter, positives, "positives")
    adapter, negatives, negative_column = reading.known(negatives)
    negative = to_weights(adapter, negatives, "negatives")
    targets = to_positives(positive)
    if len(both := np.flatnonzero((positive > 0) & (negative > 0))):
        raise AnisodiffError(
            f"Node {adapter.nodes[both[0]]!r} is among both the positives and the negatives. "
            "Take it out of one."
        )
    candidates, given = to_mask(adapter, among, "among"), (positive > 0) | (negative > 0)

    predict: Any
    if negative.any() and RANK_METHODS[method].learns:
        targets = _two_classes(positive, negative)
        predict = Classifier.of(method, options)
    else:
        predict = partial(rank_by, method, options, bool(reading.settings["directed"]))
    with running(method, n_jobs, progress):
        graph = reading.graph(seed, positive_column | negative_column)
        prediction = predict(graph, targets)
    run, used = (
        Run(graph, targets, predict, prediction, n_jobs),
        options | settings_used(reading, seed),
    )
    result = Ranking(run, positive > 0, given, candidates, method, used)

    warn_of_gaps(prediction, method, "given node")
    if destination.attribute:
        destination.write({"": result.scores.tolist()}, prediction.reached)
    return result


def _two_classes(positive: Floats, negative: Floats) -> Classes:
    """Weights count within each class, where they are scaled to a mean of 1."""
    rows, weights = np.flatnonzero((positive > 0) | (negative > 0)), np.zeros(len(positive))
    for own in positive, negative:
        relative = own[own > 0] / own.max()
        weights[own > 0] = relative / relative.mean()
    codes = (positive[rows] > 0).astype(int)
    return Classes(len(positive), rows, codes, [False, True], weights=weights[rows].clip(1e-9))
