"""Graphs as adjacency matrices, square or two-mode, in an array or in a table."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from ..adapters.roles import named_ends
from ..errors import AnisodiffError
from .arrays import ARRAY_KINDS, read_array
from .edges import SECOND_MODE, Edges
from .headers import MAX_TITLE_ROWS, TOTALS
from .nodes import warn_of_twins
from .sources import LAYOUTS, Source
from .tables import Table, is_number


def read_matrix(source: Source, weight: str | None) -> Edges:
    """Nodes are numbered from 1 in Matrix Market, and otherwise from 0."""
    array, kind = read_array(source), ARRAY_KINDS[source.kind]
    if array.ndim != 2:
        raise AnisodiffError(f"{source.path} has one dimension, and a graph needs two.")
    listed = isinstance(array, np.ndarray) and source.kind != "mtx" and 2 in array.shape
    if listed and (source.format == "edgelist" or (not source.format and array.max() > 1)):
        pairs = array if array.shape[1] == 2 else array.T
        if (source.format or array.size > 4) and (pairs % 1 == 0).all():
            ids, codes = np.unique(pairs.astype(np.int64).ravel(), return_inverse=True)
            nodes, account = [*map(str, ids.tolist())], f"{kind}, a pair of nodes for each edge"
            return Edges.of(nodes, codes[::2], codes[1::2], {}, True, account)
    start = int(source.kind == "mtx")
    rows, columns = ([str(i + start) for i in range(size)] for size in array.shape)
    return _edges(source, array, rows, columns, weight, f"{kind}, nodes numbered from {start}")


def as_matrix(table: Table, weight: str | None) -> Edges | None:
    """The graph, if the user says that the table is a matrix or it cannot be an edge list."""
    if table.source.format in LAYOUTS[:2] or len(table.columns) < 3 - bool(table.source.format):
        return None
    table, mirrored = _below_titles(table)
    source, (top, *below) = table.source, table.head(20)
    asked = source.format == "matrix" or mirrored
    numeric = all(is_number(cell) or not cell for row in below for cell in row[1:50])
    names = [name.lower() for name in table.names or top]
    listed = named_ends(names) or str(weight).lower() in names
    if not asked and (listed or not numeric or len(below) < 2):
        return None

    first = table[0].iloc[1 : len(top) + 1].tolist()
    words = not top[0] or not all(is_number(cell) or not cell for cell in top[1:])
    headed = source.header or (source.header is None and words)
    headed = not table.names and (headed or (not is_number(top[0]) and top[1:] == first))
    columns = table.names or (top if headed else [])
    n_rows, start = len(table) - headed, int(headed)
    named = not all(is_number(row[0]) for row in below) or (bool(columns) and not columns[0])
    named = named or (bool(columns) and n_rows == len(top) - 1)
    distinct = len({row[0] for row in below}) == len(below)
    if not asked and not (bool(columns) and distinct if named else n_rows == len(top)):
        return None
    cells = [np.where(table[i] == "", 0, table.numbers(i)) for i in range(len(top))]
    values = np.column_stack(cells)[start:, int(named) :]
    numbers = [str(i) for i in range(max(values.shape))]
    columns = columns[named:] or numbers[: values.shape[1]]
    rows = columns if n_rows == len(columns) else numbers[:n_rows]
    rows = table[0].tolist()[start:] if named else rows
    # R changes column names that are not valid in its language.
    plain = [[re.sub(r"^[XV](?=\d)|\W", "", name) for name in side] for side in (rows, columns)]
    columns = rows if plain[0] == plain[1] else columns

    if not asked and not _is_matrix(table, values, rows, columns, named):
        return None
    for side in rows, columns:
        if side and side[-1].lower() in TOTALS:
            raise table.question(f": the matrix seems to end in totals, {side[-1]!r}. Delete them.")
        if not values.size or "" in side or len({*side}) < len(side):
            raise table.question(": a matrix needs a different name for each row and column.")
    warn_of_twins(source.path, "nodes", [*rows, *columns])
    return _edges(source, values, rows, columns, weight, table.kind)


def _below_titles(table: Table) -> tuple[Table, bool]:
    """The table from its first full row on, and whether that row names the rows below it."""
    rows, table = table.head(MAX_TITLE_ROWS + 2), replace(table, columns=[*table.columns])
    start = next((i for i, row in enumerate(rows[:-1]) if all(row[1:])), 0)
    if table.names or any(is_number(cell) for row in rows[:start] for cell in row[1:3]):
        return table, False
    if start:
        table.keep(np.arange(len(table)) >= start)
    names = {name.casefold() for name in rows[start][1:] if not is_number(name)}
    shared = len(names & {*table[0].iloc[1 : len(table.columns) + 1].str.casefold()})
    mirrored = shared > max(1, len(table.columns) / 2) and is_number(rows[start + 1][1] or "0")
    return table, bool(mirrored)


def _is_matrix(table: Table, values: Any, rows: list[str], columns: list[str], named: bool) -> bool:
    binary = np.isin(values, (0, 1)).all()
    if not named:
        hollow = not values.diagonal().any()
        return bool(binary or (hollow and (len(rows) > 4 or (values == values.T).all())))
    mirrored = {*rows} == {*columns} and (len(rows) > 2 or not values.diagonal().any())
    indexed = len(columns) > 2 and not ((table.names or table.head(1)[0])[0] or is_number(rows[0]))
    if len({*rows}) < len(values) or binary or mirrored or indexed:
        return len({*rows}) == len(values)
    if len(columns) > 2 and (values[:, :2] == 0).mean() >= 1 / 3:
        matrix, edges = (table.source.option("format", name) for name in ("matrix", "edgelist"))
        raise table.question(f" may be a matrix or an edge list. Say {matrix} or {edges}.")
    return False


def _edges(
    source: Source, array: Any, rows: list[str], columns: list[str], weight: str | None, kind: str
) -> Edges:
    entries = sparse.coo_array(array.astype(np.float64))
    entries.eliminate_zeros()
    u, v, values = entries.row, entries.col, entries.data
    bad = np.isnan(values) | (((values < 0) | np.isinf(values)) & (weight is not None))
    if bad.any():
        i = bad.argmax()
        raise AnisodiffError(
            f"{source.path}: the entry in row {rows[u[i]]!r}, column {columns[v[i]]!r} is not a "
            "finite number of at least 0. Mend it; weight=None (--unweighted) ignores signs."
        )
    shape = f"{len(rows):,} by {len(columns):,}"
    if {*rows} != {*columns} and all(map(is_number, columns)) and not {*rows}.isdisjoint(columns):
        columns = [SECOND_MODE + name for name in columns]
        shape += f", its columns named {columns[0]} and so on"
    places = {name: i for i, name in enumerate(dict.fromkeys([*rows, *columns]))}
    v = np.array([places[name] for name in columns])[v]
    square = sparse.csr_array((values, (u, v)), shape=(len(places),) * 2)
    symmetric, two_modes = not (square != square.T).nnz, len(places) == len(rows) + len(columns)
    kept = u <= v if symmetric else slice(None)
    weights = {weight: values[kept]} if weight == "weight" and (values != 1).any() else {}
    form = "two-mode" if two_modes else "symmetric" if symmetric else "directed"
    account = f"{kind}; a {form} matrix of {shape}"
    return Edges.of([*places], u[kept], v[kept], weights, form == "directed", account)
