"""The ``.cites`` and ``.content`` pair of the citation benchmarks: Cora, CiteSeer and WebKB."""

from collections.abc import Hashable

import networkx as nx

from .edge_lists import read_edge_list
from .files import FilePath, as_path
from .label_tables import labels_of
from .number_tables import Vectors, features_of
from .tables import read_table


def read_citations(
    cites: FilePath, content: FilePath
) -> tuple[nx.DiGraph, dict[Hashable, str], Vectors]:
    """Read a citation network with its classes and features.

    Parameters
    ----------
    cites : str or path
        A row per citation: the cited paper, then the citing one.
    content : str or path
        A row per paper: its id, its features and its class.

    Returns
    -------
    G : networkx.DiGraph
        Every paper of either file, with an arc from each to those it cites.
    labels : dict
        Paper to class.
    features : dict
        Paper to vector. A paper that `content` lacks has neither features nor a label.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     cites, content = pathlib.Path(folder, "a.cites"), pathlib.Path(folder, "a.content")
    ...     _ = cites.write_text("35 40\\n")
    ...     _ = content.write_text("35 1 0 Theory\\n40 0 1 Robots\\n")
    ...     G, labels, features = read_citations(cites, content)
    >>> list(G.edges), labels, features["40"].tolist()
    ([('40', '35')], {'35': 'Theory', '40': 'Robots'}, [0.0, 1.0])
    """
    G = read_edge_list(as_path(cites), "weight", target_first=True)
    table = read_table(as_path(content))
    features = features_of(table, G, content=True)
    G.add_nodes_from(features)
    return G, labels_of(table, G, content=True), features
