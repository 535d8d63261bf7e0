"""The public readers: their arguments, and their results in the user's own nodes."""

from collections.abc import Collection, Hashable, Iterable
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.files import FilePath, as_path

from .edge_lists import Asked
from .graphs import read_any_graph, to_networkx
from .known import known_in, read_known
from .node_tables import Nodes, by_node, read_descriptions
from .sources import Source


def read_graph(
    path: FilePath,
    *,
    weight: str | None = "weight",
    node_key: str | None = None,
    source: str | int | None = None,
    target: str | int | None = None,
    format: str | None = None,
    header: bool | None = None,
    sep: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> nx.Graph:
    """Read a graph from a table of edges, an adjacency matrix or a graph file.

    Parameters
    ----------
    path : str or path
        The suffix gives the format, or else the first bytes do. A further ``.gz`` is unpacked.
    weight : str or None, default="weight"
        The column or edge attribute, in any letter case, to check and store as the weight.
        Give `propagate` the same name. None checks nothing.
    node_key : str, optional
        A node attribute to name the nodes by. The default is their id; in GML and Pajek it is
        their label, if each has its own.
    source, target : str or int, optional
        The columns of an edge's two nodes, by name or by number, counted from 1.
    format : str, optional
        In place of the suffix: ``"csv"``, ``"parquet"``, ``"excel"``, ``"mtx"``, ``"npy"``,
        ``"npz"``, ``"adjlist"``, ``"sif"``, ``"json"``, ``"apoc"``, ``"graphml"``, ``"gexf"``,
        ``"gml"`` or ``"pajek"``. ``"edgelist"``, ``"two-mode"`` and ``"matrix"`` say what a table
        holds. In a two-mode table, the second end names other nodes than the first.
    header : bool, optional
        Whether a table has a row of column names.
    sep : str, optional
        The mark between the fields of delimited text. ``" "`` means any spaces and tabs.
    encoding : str, default="utf-8"
        The encoding of text. An XML file declares its own.
    sheet : str, optional
        The sheet to read, if a workbook has several.

    Returns
    -------
    networkx.Graph
        Nodes are text. The graph is directed if the file says so or is an edge list, and a
        multigraph if an edge is repeated.

    Raises
    ------
    AnisodiffError
        If the file is missing, malformed or ambiguous. The message names the file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "edges.csv")
    ...     _ = path.write_text("Source;Target;Weight\\n007;7;0,5\\n")
    ...     list(read_graph(path).edges(data=True))
    [('007', '7', {'weight': 0.5})]
    """
    file = Source(as_path(path), format, header, sep, encoding, sheet)
    for name, value in ("weight", weight), ("node_key", node_key):
        if not isinstance(value, str | None):
            raise AnisodiffError(f"{name} must be an attribute name or None, got {value!r}.")
    return to_networkx(read_any_graph(file, Asked(weight, (source, target), node_key))[0])


def read_labels(
    path: FilePath,
    nodes: Iterable[Hashable] | None = None,
    *,
    column: str | int | None = None,
    node_column: str | int | None = None,
    format: str | None = None,
    header: bool | None = None,
    sep: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> dict[Hashable, str]:
    """Read a table of nodes and their classes.

    Parameters
    ----------
    path : str or path
        A table; a class per line, or a NumPy array, for nodes 0, 1, 2 and so on; or the
        ``.content`` file of a citation network.
    nodes : NetworkX graph or iterable, optional
        The nodes that the table is about. Its ids are matched to them by their text, so that
        ``3`` finds an integer node, and any other id is an error.
    column, node_column : str or int, optional
        The columns of classes and of nodes, by name or by number, counted from 1.
        ``node_column=False`` says that the rows stand for nodes 0, 1, 2 and so on.
    format, header, sep, encoding, sheet : optional
        As for `read_graph`.

    Returns
    -------
    dict
        Node to class, as text. Rows with an empty class are left out.

    Raises
    ------
    AnisodiffError
        If the file is missing, malformed or ambiguous, or gives a node two classes.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "labels.csv")
    ...     _ = path.write_text("id;class\\n0;red\\n1;\\n2;blue\\n")
    ...     read_labels(path, range(3))
    {0: 'red', 2: 'blue'}
    """
    file = Source(as_path(path), format, header, sep, encoding, sheet, node_column)
    by_text = Nodes.of(nodes)
    found = read_known(file, by_text, "propagate", [] if column is None else [column])
    return known_in(found, "propagate", None if nodes is None else by_text)


def read_features(
    path: FilePath,
    nodes: Iterable[Hashable] | None = None,
    *,
    ignore: Collection[str | int] = (),
    node_column: str | int | None = None,
    format: str | None = None,
    header: bool | None = None,
    sep: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> Any:
    """Read a table that describes each node in a row.

    Parameters
    ----------
    path : str or path
        A table; word2vec text; an array with a row for each of the nodes 0, 1, 2 and so on; or
        the ``.content`` file of a citation network.
    nodes : NetworkX graph or iterable, optional
        The nodes to match the ids to, by their text. Rows for other ids are returned too.
    ignore : collection of str or int
        Columns that are not features. One called ``class``, ``label`` or ``target`` never is.
        If the classes are in this table under another name, give that name here.
    node_column : str or int, optional
        As for `read_labels`.
    format, header, sep, encoding, sheet : optional
        As for `read_graph`.

    Returns
    -------
    dict or pandas.DataFrame
        Node to vector if every cell is a number or a truth value. With text or empty cells, a
        DataFrame indexed by node. `propagate` takes either for ``features``.

    Raises
    ------
    AnisodiffError
        If the file is missing, malformed or ambiguous, or has two rows for a node.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "features.csv")
    ...     _ = path.write_text("node,age,height\\nann,31,1.7\\n")
    ...     read_features(path)["ann"].tolist()
    [31.0, 1.7]
    """
    file = Source(as_path(path), format, header, sep, encoding, sheet, node_column)
    by_text = Nodes.of(nodes)
    ids, rows, _ = read_descriptions(file, by_text, ignore, "features")
    return by_node([by_text.get(text, text) for text in ids], rows, vectors=True)


def read_points(
    path: FilePath,
    *,
    ignore: Collection[str | int] = (),
    node_column: str | int | None = None,
    format: str | None = None,
    header: bool | None = None,
    sep: str | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> tuple[list[str], NDArray[np.float64]]:
    """Read a table or an array with one point in each row.

    Parameters
    ----------
    path : str or path
        A table of numbers, word2vec text or an array.
    ignore : collection of str or int
        Columns that are not coordinates. One called ``class``, ``label`` or ``target`` never is.
    node_column : str or int, optional
        The column of ids, or False if there is none.
    format, header, sep, encoding, sheet : optional
        As for `read_graph`.

    Returns
    -------
    ids : list of str
        From a column called ``id``, ``node`` or ``name``, or from a first column of text.
        Otherwise the rows are numbered from 0.
    X : ndarray of shape (n_points, n_coordinates)
        A sparse array in a file stays sparse.

    Raises
    ------
    AnisodiffError
        If the file is missing, malformed or ambiguous, or a coordinate is no finite number.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "points.csv")
    ...     _ = path.write_text("x,y\\n0,1.5\\n2,3\\n")
    ...     ids, X = read_points(path)
    >>> ids, X.tolist()
    (['0', '1'], [[0.0, 1.5], [2.0, 3.0]])
    """
    file = Source(as_path(path), format, header, sep, encoding, sheet, node_column)
    return read_descriptions(file, Nodes(), ignore, "points")[:2]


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

    Raises
    ------
    AnisodiffError
        If either file is missing or malformed.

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
    G = to_networkx(read_any_graph(Source(as_path(cites), suffix=".cites"), Asked())[0])
    papers = Source(as_path(content), suffix=".content")
    ids, rows, _ = read_descriptions(papers, Nodes.of(G), (), "features")
    G.add_nodes_from(ids)
    labels = known_in(read_known(papers, Nodes.of(G), "propagate", ()), "propagate", None)
    return G, labels, by_node(ids, rows, vectors=True)
