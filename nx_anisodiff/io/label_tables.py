"""Tables that give nodes their classes."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from functools import partial

from ..errors import AnisodiffError
from .files import FilePath, as_path
from .headers import CLASS_WORDS, is_heading, split_header
from .node_tables import id_in, is_content, names_classes, node_column, nodes_by_text
from .tables import Row, Table, is_number, read_table, warn_of_twins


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
    return labels_of(table, nodes, column, content=is_content(table))


def labels_of(
    table: Table, nodes: Iterable[Hashable] | None, column: str | None = None, *, content: bool
) -> dict[Hashable, str]:
    """The labels in a table. `content` means no header, and the classes in the last column."""
    by_text = nodes_by_text(nodes)
    if content:
        key, value = 0, len(table.rows[0].cells) - 1
    else:
        split_header(table, partial(_is_label_header, by_text), by_text)
        key = _labelled_node_column(table)
        value = table.column(column) if column is not None else _class_column(table, key)

    first_rows: dict[str, Row] = {}
    for row in table.rows:
        node = id_in(table, row, key)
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


def _labelled_node_column(table: Table) -> int:
    """The first column, unless the names rule it out: "employee,office_id" is node, class."""
    key = node_column(table) or 0
    if not table.names:
        return 0
    if names_classes(table.names[0]):
        return key or 1
    plain = table.names[key].lower() in ("node", "id")
    return key if plain or not table.names[0] or any(map(names_classes, table.names)) else 0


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
    likely = [i for i in others if names_classes(table.names[i])]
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
