"""Tables with a row of numbers per node: features and points."""

import math
from collections.abc import Collection, Hashable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..errors import AnisodiffError
from .files import FilePath, as_path
from .headers import CLASS_WORDS, split_header
from .node_tables import id_in, is_content, names_nodes, node_column, nodes_by_text
from .tables import Row, Table, is_number, number_hint, read_table

Vectors = dict[Hashable, NDArray[np.float64]]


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
    return features_of(table, nodes, ignore, content=is_content(table))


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
    key = node_column(table)
    if key is None and not any(is_number(row.cell(0)) for row in table.rows):
        key = 0
    X = _matrix(table, key, ignore)
    return [str(i) for i in range(len(X))] if key is None else _distinct_ids(table, key), X


def features_of(
    table: Table,
    nodes: Iterable[Hashable] | None,
    ignore: Collection[str] = (),
    *,
    content: bool,
) -> Vectors:
    """The features in a table. `content` means no header, and the classes in the last column."""
    by_text = nodes_by_text(nodes)
    if content:
        table = Table(table.path, [Row(row.line, row.cells[:-1]) for row in table.rows])
    else:
        split_header(table, _is_number_header, by_text)
    key = node_column(table) or 0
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


def _is_number_header(row: Row, below: Sequence[Row]) -> bool:
    names = row.cells
    if not any(map(is_number, names)):
        complete = below and len(names) >= len(below[0].cells) - 1 and all(names[1:])
        missing = {name.lower() for name in names} & {"nan", "na", "n/a"}
        return bool(complete and not missing) or names_nodes(names[0])
    # pandas numbers the columns of an array: ",0,1,2" with its index and "0,1,2" without.
    if not names[0] or names_nodes(names[0]):
        return len(names) > 1 and names[1:] == [str(i) for i in range(len(names) - 1)]
    return names == [str(i) for i in range(len(names))] and (
        len(names) > 3 or all("." in other.cell(0) for other in below[:10] or [row])
    )


def _distinct_ids(table: Table, key: int) -> list[str]:
    lines: dict[str, int] = {}
    for row in table.rows:
        node = id_in(table, row, key)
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
