"""Tables with a row per node: labels, features and points."""

import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from ..errors import AnisodiffError
from .files import FilePath, as_path, format_suffix, one_spelling
from .headers import CLASS_WORDS, NODE_WORDS, is_heading, split_header, words
from .tables import Row, Table, is_number, number_hint, read_table, warn_of_twins

Vectors = dict[Hashable, NDArray[np.float64]]


def read_labels(
    path: FilePath, nodes: Iterable[Hashable] | None = None, *, column: str | None = None
) -> dict[Hashable, str]:
    """Read a table of nodes and their classes.

    Parameters
    ----------
    path : str or path
        Delimited text, with or without a header; or the ``.content`` file of a citation network.
    nodes : NetworkX graph or iterable, optional
        The nodes that the table is about. Its ids are matched to them by their text, so that
        ``3`` finds an integer node, and any other id is an error.
    column : str, optional
        The column of classes, where the header leaves a doubt.

    Returns
    -------
    dict
        Node to class, as text. Rows with an empty class are left out.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "labels.csv")
    ...     _ = path.write_text("id;class\\n0;red\\n1;\\n2;blue\\n")
    ...     read_labels(path, range(3))
    {0: 'red', 2: 'blue'}
    """
    table = read_table(as_path(path))
    return labels_of(table, nodes, column, content=_is_content(table))


def read_features(
    path: FilePath, nodes: Iterable[Hashable] | None = None, *, ignore: Collection[str] = ()
) -> Vectors:
    """Read a table that gives each node an id and a row of numbers.

    Parameters
    ----------
    path : str or path
        Delimited text, with or without a header; or the ``.content`` file of a citation network.
    nodes : NetworkX graph or iterable, optional
        The nodes to match the ids to, by their text. Rows for other ids are returned too.
    ignore : collection of str
        Columns that are not features. One called ``class``, ``label`` or ``target`` never is.

    Returns
    -------
    dict
        Node to vector, as `propagate` takes for ``features``.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "features.csv")
    ...     _ = path.write_text("node,age,height\\nann,31,1.7\\n")
    ...     read_features(path)["ann"].tolist()
    [31.0, 1.7]
    """
    table = read_table(as_path(path))
    return features_of(table, nodes, ignore, content=_is_content(table))


def read_points(
    path: FilePath, *, ignore: Collection[str] = ()
) -> tuple[list[str], NDArray[np.float64]]:
    """Read a table with one point in each row.

    Parameters
    ----------
    path : str or path
        Delimited text, with or without a header.
    ignore : collection of str
        Columns that are not coordinates. One called ``class``, ``label`` or ``target`` never is.

    Returns
    -------
    ids : list of str
        From a column called ``id``, ``node`` or ``name``, or from a first column of text.
        Otherwise the rows are numbered from 0.
    X : ndarray of shape (n_points, n_coordinates)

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
    table = read_table(as_path(path))
    split_header(table, _is_number_header)
    key = _node_column(table)
    if key is None and not any(is_number(row.cell(0)) for row in table.rows):
        key = 0
    X = _matrix(table, key, ignore)
    return [str(i) for i in range(len(X))] if key is None else _distinct_ids(table, key), X


def labels_of(
    table: Table, nodes: Iterable[Hashable] | None, column: str | None = None, *, content: bool
) -> dict[Hashable, str]:
    """The labels in a table. `content` means no header, and the classes in the last column."""
    by_text = _by_text(nodes)
    if content:
        key, value = 0, len(table.rows[0].cells) - 1
    else:
        split_header(table, partial(_is_label_header, by_text), by_text)
        key = _labelled_node_column(table)
        value = table.column(column) if column is not None else _class_column(table, key)

    first_rows: dict[str, Row] = {}
    for row in table.rows:
        node = _id(table, row, key)
        if not row.cell(value):
            continue
        if nodes is not None and node not in by_text:
            raise table.error(row, _unknown_node(node, by_text, row is table.rows[0]))
        first = first_rows.setdefault(node, row)
        if first.cells[value] != row.cells[value]:
            raise table.error(
                row,
                f"node {node!r} has the class {row.cells[value]!r}, but on line {first.line} it "
                f"has {first.cells[value]!r}. Keep one of them.",
            )
    if not first_rows:
        raise AnisodiffError(f"{table.path} has no labels. Each row needs a node and a class.")
    labels = {by_text.get(node, node): row.cells[value] for node, row in first_rows.items()}
    warn_of_twins(table.path, "classes", labels.values(), any_case=True)
    return labels


def features_of(
    table: Table,
    nodes: Iterable[Hashable] | None,
    ignore: Collection[str] = (),
    *,
    content: bool,
) -> Vectors:
    """The features in a table. `content` means no header, and the classes in the last column."""
    by_text = _by_text(nodes)
    if content:
        table = Table(table.path, [Row(row.line, row.cells[:-1]) for row in table.rows])
    else:
        split_header(table, _is_number_header, by_text)
    key = _node_column(table) or 0
    X = _matrix(table, key, ignore)
    vectors: Vectors = {
        by_text.get(node, node): x for node, x in zip(_distinct_ids(table, key), X, strict=True)
    }
    if by_text and vectors.keys().isdisjoint(by_text.values()):
        raise AnisodiffError(
            f"{table.path} has no row for any node: its ids look like {list(vectors)[:3]}, and "
            f"the nodes like {list(by_text)[:3]}. Each row needs its node in the first column."
        )
    return vectors


def _is_content(table: Table) -> bool:
    return format_suffix(table.path) == ".content"


def _by_text(nodes: Iterable[Hashable] | None) -> dict[str, Hashable]:
    if isinstance(nodes, str) or not isinstance(nodes, Iterable | None):
        raise AnisodiffError(
            f"nodes must be a NetworkX graph or a list of nodes, got a {type(nodes).__name__}."
        )
    by_text: dict[str, Hashable] = {}
    for node in () if nodes is None else nodes:
        text = one_spelling(str(node)).strip()
        if by_text.setdefault(text, node) != node:
            raise AnisodiffError(
                f"A table cannot tell the nodes {by_text[text]!r} and {node!r} apart. Rename one."
            )
    return by_text


def _is_label_header(nodes: Collection[str], row: Row, below: Sequence[Row]) -> bool:
    if len(row.cells) < 2 or is_number(row.cells[0]):
        return False
    node, label = row.cells[:2]
    classes = [other.cell(1) for other in below if other.cells != row.cells]
    if not node:  # pandas leaves its index unnamed.
        return all(other.cell(0) for other in below)
    if any(name.lower() in CLASS_WORDS for name in row.cells) and is_heading(row, 1, below):
        return True
    if label in classes or is_number(label):
        return node.lower() in ("node", "id")
    # Names of the user's own: no such node, and no such class where the others are common.
    stranger = bool(below) and node not in nodes and below[0].cell(0) in nodes
    return is_heading(row, 0, below) or (stranger and len(set(classes)) <= len(classes) / 3)


def _is_number_header(row: Row, below: Sequence[Row]) -> bool:
    names = row.cells
    if not any(map(is_number, names)):
        complete = below and len(names) >= len(below[0].cells) - 1 and all(names[1:])
        missing = {name.lower() for name in names} & {"nan", "na", "n/a"}
        return bool(complete and not missing) or _names_nodes(names[0])
    # pandas numbers the columns of an array: ",0,1,2" with its index and "0,1,2" without.
    if not names[0] or _names_nodes(names[0]):
        return len(names) > 1 and names[1:] == [str(i) for i in range(len(names) - 1)]
    return names == [str(i) for i in range(len(names))] and (
        len(names) > 3 or all("." in other.cell(0) for other in below[:10] or [row])
    )


def _names_nodes(name: str) -> bool:
    named = words(name)
    return bool(named) and (named[-1] == "id" or name.lower() in NODE_WORDS)


def _names_classes(name: str) -> bool:
    return not set(words(name)).isdisjoint(CLASS_WORDS)


def _node_column(table: Table) -> int | None:
    found = [i for i, n in enumerate(table.names) if _names_nodes(n) and not _names_classes(n)]
    if found:  # A plain "id" is the row's own; "parent_id" may not be.
        return min(found, key=lambda i: table.names[i].lower() not in ("node", "id"))
    return 0 if table.names and not table.names[0] else None  # pandas leaves its index unnamed.


def _labelled_node_column(table: Table) -> int:
    """The first column, unless the names rule it out: "employee,office_id" is node, class."""
    key = _node_column(table) or 0
    if not table.names:
        return 0
    if _names_classes(table.names[0]):
        return key or 1
    plain = table.names[key].lower() in ("node", "id")
    return key if plain or not table.names[0] or any(map(_names_classes, table.names)) else 0


def _class_column(table: Table, key: int) -> int:
    if not table.names:
        for row in table.rows:
            if len(row.cells) > 2:
                raise table.error(
                    row,
                    f"the row has {len(row.cells)} fields where a node and a class are expected. "
                    "Add a header, or double quotes around a field that holds the separator.",
                )
        return 1
    others = [i for i, name in enumerate(table.names) if name and i != key]
    likely = [i for i in others if _names_classes(table.names[i])]
    if len(likely or others) != 1:
        raise AnisodiffError(
            f"{table.path}: which of the columns {table.names[:20]} holds the classes? "
            "Name it with column= (--label-column)."
        )
    return (likely or others)[0]


def _unknown_node(node: str, by_text: Collection[str], first_row: bool) -> str:
    return (
        f"the graph has no node {node!r}; its nodes look like {list(by_text)[:3]}. "
        + ("If this row is a header, call its columns node and class. " if first_row else "")
        + "To name the nodes by an attribute, use node_key= (--node-key). "
        "To keep nodes that have no edge, add them to the graph (--add-nodes)."
    )


def _id(table: Table, row: Row, key: int) -> str:
    if not row.cell(key):
        raise table.error(row, "the row names no node. If it is a note, start it with #.")
    return row.cells[key]


def _distinct_ids(table: Table, key: int) -> list[str]:
    lines: dict[str, int] = {}
    for row in table.rows:
        node = _id(table, row, key)
        if lines.setdefault(node, row.line) != row.line:
            raise table.error(row, f"{node!r} already has a row, on line {lines[node]}. Keep one.")
    return list(lines)


def _matrix(table: Table, key: int | None, ignore: Collection[str]) -> NDArray[np.float64]:
    width = len(table.names or table.rows[0].cells)
    skipped = {key, *map(table.column, [ignore] if isinstance(ignore, str) else ignore)}
    # Classes among the features would hand every node its answer.
    skipped |= {i for i, name in enumerate(table.names) if name.lower() in CLASS_WORDS[:3]}
    skipped |= {i for i, name in enumerate(table.names) if not name}
    columns = [i for i in range(width) if i not in skipped]
    if not columns:
        raise table.error(table.rows[0], "there are no columns of numbers.")
    return np.array([_vector(table, row, columns, width) for row in table.rows])


def _vector(table: Table, row: Row, columns: list[int], width: int) -> NDArray[np.float64]:
    if not columns[-1] < len(row.cells) <= width:
        raise table.error(
            row,
            f"the row has {len(row.cells)} fields, but the first has {width}. "
            "Every row needs a number in every column; start a note with #.",
        )
    try:
        vector = np.array([float(row.cells[i]) for i in columns])
    except ValueError:
        vector = np.array([table.number(row.cells[i]) for i in columns])
    if not np.isfinite(vector).all():
        column = next(i for i, x in zip(columns, vector, strict=True) if not math.isfinite(x))
        text, name = row.cells[column], table.names[column] if table.names else column + 1
        raise table.error(
            row,
            f"{text!r} in column {name!r} is not a finite number."
            + (number_hint(text) or " Mend it, or leave the column out with ignore= (--ignore)."),
        )
    return vector
