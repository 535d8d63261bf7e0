"""`tag`: give every node any number of tags."""

from collections.abc import Hashable
from typing import Any

from ..adapters.graphs import Symmetrize
from ..adapters.writing import WriteScores
from ..results.tags import Tagging
from .call import perform
from .model import FRONT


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
    edge_features: Any = None,
    among: Any = None,
    time: Any = None,
    groups: Any = None,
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
    G, features, weight, symmetrize, directed, edge_type, edge_features, among, time, groups,
    write_scores
        As for `propagate`. So are `seed`, `n_jobs` and `progress`.
    tags : mapping, str, sequence, Series, DataFrame or matrix
        A collection of tags for each known node: by node, in node order, or as the name of a node
        attribute or of a column of `features`. An empty collection means "known to have none", and
        None means unknown. A string is one tag, or several joined by ``|``.
        Or a 0/1 table with a column per tag: a DataFrame
        indexed by the known nodes, a list of column names, or an array with rows of NaN for the
        unknown nodes. Rows by node that each hold three or more zeros and ones are a table too.
    method : {"auto", "laplace"}, default="auto"
        ``"auto"`` learns what the edges and the features say. ``"laplace"`` gives each node the
        weighted mean of its neighbours, which is where ``"auto"`` starts from.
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
    return perform("tag", G, tags, locals(), FRONT)
