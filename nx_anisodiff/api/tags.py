"""`tag`: give every node any number of tags."""

from collections.abc import Hashable
from typing import Any

from ..adapters.graphs import Symmetrize
from ..adapters.values import to_tags
from ..adapters.writing import WriteScores, joined_tags, score_columns
from ..catalog import TAG_METHODS, Estimator
from ..learning.run import Run
from ..prepared import read
from ..results.tags import Tagging
from ..running import running
from .call import Destination, settings_used, warn_of_gaps


def tag(
    G: Any,
    tags: Any,
    *,
    method: str = "auto",
    features: Any = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    attribute: str | None = "prediction",
    write_scores: WriteScores = "columns",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Tagging:
    """Predict the set of tags of every node from those of some, and write it onto the nodes.

    Parameters
    ----------
    G, features, weight, symmetrize, directed, edge_type, write_scores, seed, n_jobs, progress
        As for `propagate`.
    tags : mapping, str, sequence, Series, DataFrame or matrix
        A collection of tags for each known node: by node, in node order, or as the name of a node
        attribute or of a column of `features`. An empty collection means "known to have none", and
        None means unknown. A string is one tag. Or a 0/1 table with a column per tag: a DataFrame
        indexed by the known nodes, a list of column names, or an array with rows of NaN for the
        unknown nodes. Rows by node that each hold three or more zeros and ones are a table too.
    method : {"auto", "laplace"}, default="auto"
        ``"auto"`` learns one model for all the tags. ``"laplace"`` gives each node the weighted
        mean of its neighbours, as ``"auto"`` does when fewer than 20 nodes are known.
    attribute : str or None, default="prediction"
        The node attribute for the tags, which are joined by ``|`` into one text. None, or a matrix
        or table as `G`, writes nothing.
    **options
        The method's own, as for `propagate`.

    Returns
    -------
    Tagging

    Raises
    ------
    AnisodiffError
        If no node has a tag, or another input or an option cannot be used.

    Warns
    -----
    UnreachedWarning, ConvergenceWarning
        As for `propagate`.

    Examples
    --------
    >>> import networkx as nx
    >>> G = nx.path_graph(4)
    >>> sorted(tag(G, {0: {"red", "big"}, 3: {"big"}}).labels[1])
    ['big', 'red']
    >>> G.nodes[1]["prediction"], G.nodes[2]["prediction"]
    ('big|red', 'big')
    """
    reading = read(
        G,
        features=features,
        weight=weight,
        symmetrize=symmetrize,
        directed=directed,
        edge_type=edge_type,
    )
    estimator = Estimator.of(method, options, TAG_METHODS)
    destination = Destination(reading, attribute, write_scores, tags)
    adapter, tags, tag_columns = reading.known(tags, several=True)
    known = to_tags(adapter, tags)
    destination.check_room(len(known.names))
    with running(method, n_jobs, progress):
        graph = reading.graph(seed, tag_columns)
        prediction = estimator(graph, known)
        run = Run(graph, known, estimator, prediction, n_jobs)
        result = Tagging(run, method, estimator.options | settings_used(reading, seed))

    warn_of_gaps(prediction, method, "known node")
    if destination.attribute:
        columns = {"": joined_tags(known.names, result._has)}
        columns |= score_columns(known.names, result.scores, write_scores)
        destination.write(columns, prediction.reached)
    return result
