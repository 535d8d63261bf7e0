"""The ``.cites`` and ``.content`` pair of the citation benchmarks: Cora, CiteSeer and WebKB."""

from typing import Any

import networkx as nx

from .feature_tables import by_node, read_descriptions
from .files import FilePath, as_path
from .graphs import read_edges
from .label_tables import read_known
from .sources import Source


def read_citations(cites: FilePath, content: FilePath) -> tuple[nx.DiGraph, dict[str, str], Any]:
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
    G = read_edges(Source(as_path(cites), suffix=".cites"), "weight").to_networkx()
    papers = Source(as_path(content), suffix=".content")
    ids, rows, _ = read_descriptions(papers, G.nodes, (), "features")
    G.add_nodes_from(ids)
    return G, read_known(papers, G.nodes).classes(), by_node(ids, rows)
