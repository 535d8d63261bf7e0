"""Graphs as adjacency matrices, square or two-mode, in an array or in a table."""

import re

import numpy as np
import pandas as pd
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.adapters.edge_table import EdgeTable
from nx_anisodiff.data.adapters.roles import named_ends
from nx_anisodiff.data.names import spelling

from .headers import MAX_TITLE_ROWS, TOTALS
from .node_tables import SECOND_MODE
from .sources import ARRAY_KINDS, LAYOUTS, Source, read_array
from .tables import Table, is_number


def read_matrix(source: Source, weight: str | None) -> tuple[EdgeTable, str]:
    """Nodes are numbered from 1 in Matrix Market, and otherwise from 0."""
    array, kind = read_array(source), ARRAY_KINDS[source.kind]
    if array.ndim != 2:
        raise AnisodiffError(f"{source.path} has one dimension, and a graph needs two.")
    listed = isinstance(array, np.ndarray) and source.kind != "mtx" and 2 in array.shape
    if listed and (source.format == "edgelist" or (not source.format and array.max() > 1)):
        pairs = array if array.shape[1] == 2 else array.T
        if (source.format or array.size > 4) and (pairs % 1 == 0).all():
            graph = EdgeTable(pd.DataFrame(pairs.astype(np.int64)))
            graph.nodes = [*map(str, graph.nodes)]
            return graph, f"{kind}, a pair of nodes for each edge"
    start = int(source.kind == "mtx")
    rows, columns = ([str(i + start) for i in range(size)] for size in array.shape)
    return _edges(source, array, rows, columns, weight, f"{kind}, nodes numbered from {start}")


def as_matrix(table: Table, weight: str | None) -> tuple[EdgeTable, str] | None:
    """The graph, if the user says that the table is a matrix or it cannot be an edge list."""
    source, width, asked = table.source, table.width, table.source.format == "matrix"
    top, start = _header(table)
    first = table[0].iloc[start:]
    named = not all(map(is_number, filter(None, first.iloc[:20]))) or top[:1] == [""]
    named = named or (bool(top) and len(first) == width - 1)

    shaped = bool(top) and first.iloc[:20].is_unique if named else len(first) == width
    sample = [
        is_number(cell) for row in table.head(start + 20)[start:] for cell in row[1:50] if cell
    ]
    listed = named_ends(top) or spelling(weight, top) or 2 * sample.count(None) > len(sample)
    small = min(width - 1, len(first)) < 2
    if not asked and (source.format in LAYOUTS or listed or small or not shaped):
        return None

    cells = [np.where(table[i] == "", 0, table.numbers(i)) for i in range(width)]
    values = np.column_stack(cells)[start:, int(named) :]
    numbers = [*map(str, range(max(values.shape)))]
    columns = top[named:] or numbers[: values.shape[1]]
    rows = columns if len(first) == len(columns) else numbers[: len(first)]
    rows = first.tolist() if named else rows
    # R changes column names that are not valid in its language.
    plain = [[re.sub(r"^[XV](?=\d)|\W", "", name) for name in side] for side in (rows, columns)]
    columns = rows if plain[0] == plain[1] else columns
    if not (asked or _is_matrix(table, values, rows, columns, top[0] if named else None)):
        return None
    for side in rows, columns:
        if not values.size or "" in side or len({*side}) < len(side) or side[-1].lower() in TOTALS:
            raise table.question(": a matrix needs a name for each row and column, and no totals.")
    return _edges(source, values, rows, columns, weight, table.kind)


def _header(table: Table) -> tuple[list[str], int]:
    """The names of a matrix's columns, if it has any; and the place of its first row."""
    if table.names:
        return table.names, 0
    head = table.head(MAX_TITLE_ROWS + 1)
    full = (i for i, row in enumerate(head) if all(row[1:]) or any(map(is_number, row[1:3])))
    top = head[start := next(full, 0)]
    below = table[0].iloc[start + 1 : start + len(top)].tolist()
    mirrored = not is_number(top[0]) and top[1:] == below
    named = not top[0] or mirrored or not all(map(is_number, filter(None, top[1:])))
    headed = named if table.source.header is None else table.source.header
    return top if headed else [], start + headed


def _is_matrix(
    table: Table, values: np.ndarray, rows: list[str], columns: list[str], corner: str | None
) -> bool:
    """The `corner` is the cell above the names of the rows, if they have any."""
    binary, hollow = np.isin(values, (0, 1)).all(), not values.diagonal().any()
    if corner is None:
        return bool(binary or (hollow and (len(rows) > 4 or (values == values.T).all())))
    # Names on both sides show a matrix even if one is misspelt. Numbers must all agree.
    shared = len({*rows} & {*columns})
    mirrored = {*rows} == {*columns} or (2 * shared > len(columns) + 1 and not is_number(rows[0]))
    indexed = len(columns) > 2 and not (corner or is_number(rows[0]) or np.isnan(values).any())
    if len({*rows}) < len(values):
        return False
    if binary or indexed or (mirrored and (len(rows) > 2 or hollow)):
        return True
    if len(columns) > 2 and (values[:, :2] == 0).mean() >= 1 / 3:
        matrix, edges = (table.source.option("format", name) for name in ("matrix", "edgelist"))
        raise table.question(f" may be a matrix or an edge list. Say {matrix} or {edges}.")
    return False


def _edges(
    source: Source,
    array: np.ndarray | sparse.sparray,
    rows: list[str],
    columns: list[str],
    weight: str | None,
    kind: str,
) -> tuple[EdgeTable, str]:
    entries = sparse.coo_array(array.astype(np.float64))
    entries.eliminate_zeros()
    u, v, values = entries.row, entries.col, entries.data
    for i in np.flatnonzero(~np.isfinite(values) | ((values < 0) & (weight is not None))):
        raise AnisodiffError(
            f"{source.path}: the entry in row {rows[u[i]]!r}, column {columns[v[i]]!r} is not a "
            "finite number of at least 0. Mend it; weight=None (--unweighted) ignores signs."
        )
    if {*rows} != {*columns} and all(map(is_number, columns)) and not {*rows}.isdisjoint(columns):
        columns = [SECOND_MODE + name for name in columns]
    nodes = pd.Index([*rows, *columns]).unique()
    v = nodes.get_indexer(columns)[v]
    square = sparse.csr_array((values, (u, v)), shape=(len(nodes),) * 2)
    symmetric, two_modes = not (square != square.T).nnz, {*rows}.isdisjoint(columns)
    weights = {weight: values} if weight == "weight" and (values != 1).any() else {}
    frame = pd.DataFrame({0: nodes[u], 1: nodes[v]} | weights)[(u <= v) | (not symmetric)]
    form = "two-mode" if two_modes else "symmetric" if symmetric else "directed"
    account = (
        f"{kind}; a {form} matrix of {len(rows):,} by {len(columns):,}, from column {columns[0]}"
    )
    return EdgeTable(frame, nodes, directed=form == "directed"), account
