"""`tag`: give every node any number of tags."""

from collections.abc import Hashable
from typing import Any

from nx_anisodiff.data.adapters.graphs import Symmetrize
from nx_anisodiff.data.adapters.question import Given
from nx_anisodiff.data.adapters.reading import Settings
from nx_anisodiff.data.adapters.writing import PREDICTION, WriteScores
from nx_anisodiff.learn.method import Method
from nx_anisodiff.results.tags import Tagging

from .call import Output, perform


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
    edge_time: Hashable | None = None,
    groups: Any = None,
    keep: Any = None,
    attribute: str | None = PREDICTION,
    write_scores: WriteScores = "columns",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
    **options: Any,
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
