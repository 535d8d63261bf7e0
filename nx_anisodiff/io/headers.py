"""The one rule that tells a table's header from its data: the cells of a row vote."""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pyarrow.compute as pc

from ..errors import warn
from .columns import CLASS_WORDS, is_usual_name, named_ends, names_nodes
from .tables import MISSING, Table, is_number

MAX_TITLE_ROWS = 10
TOTALS = ("total", "grand total")
_SAMPLE_ROWS = 200
_SURE = 1_000_000
_UNIT = r"|-|[(\[]\D{1,12}[)\]]"

Row = list[str]


def split_header(
    table: Table,
    id_columns: Callable[[Row], Sequence[int]],
    *,
    asked: Collection[object] = (),
    nodes: Collection[str] = (),
    needs_names: bool = True,
) -> bool:
    """Move the header to `table.names`, drop the titles, and say whether the rule could decide.

    `id_columns` says where nodes would be under a given header, and `asked` holds the column names
    that the user gave. A table that `needs_names` may take them from the comment above it.
    """
    if table.names:
        return True
    rows = table.head(MAX_TITLE_ROWS + _SAMPLE_ROWS)
    wanted = {name.casefold() for name in asked if isinstance(name, str) and not name.isdecimal()}
    wide = len(table.columns) > 1
    first = next((i for i, row in enumerate(rows) if sum(map(bool, row)) > wide or row[-1]), 0)
    found, best = None, 0
    votes: list[int] = []
    for i in range(first, min(len(rows), MAX_TITLE_ROWS + 1)):
        below = [row for row in rows[i + 1 :] if row != rows[i]]
        cast = _votes(table, rows[i], below, id_columns(rows[i]), wanted, nodes)
        votes = votes or cast
        # Passing over a row that may be data takes more than one vote.
        if sum(cast) >= max(best, 1 + (i > first)) and (below or i == first):
            found, best = i, sum(cast)
        elif -_SURE in cast or (found is not None and sum(cast) < 0):
            break
    if table.source.header is not None:
        found = (first if found is None else found) if table.source.header else None

    if found is not None:
        under = [*rows, ["0"]][found + 1]
        units = under[0][:1] in ("", "-", "(", "[") and all(re.fullmatch(_UNIT, c) for c in under)
        _take_header(table, rows[found], found + units)
    elif first and table.lines[first] > table.lines[first - 1] + 1 and not is_number(rows[0][0]):
        table.skip(np.arange(len(table)) < first)  # An empty row sets these titles apart.
    elif table.comments and table.source.header is None:
        names = re.split(r"\s*[,;\t]\s*", table.comments[-1].lstrip("#% "))
        names = names if len(names) > 1 else names[0].split()
        if len(names) == len(table.columns) and (needs_names or wanted & {*map(str.lower, names)}):
            chosen = sum(_votes(table, names, rows, id_columns(names), wanted, nodes)) > 0
            table.names = names if chosen else []
    last = table[0].iloc[-1]
    if last.lower() in TOTALS and not _recurs(table, last, (0, 1)):
        problem = "this looks like a row of totals. Delete it, or move it up if it is data."
        table.refuse(table.lines == table.lines[-1], problem)
    return bool(table.names or any(votes) or len(rows) == 1 or table.source.header is not None)


def header_question(table: Table) -> Exception:
    yes, no = (table.source.option("header", value) for value in (True, False))
    problem = f"the first row may be a header or data. Say which with {yes} or {no}."
    return table.question(f", line {table.lines[0]}: {problem}")


def _votes(
    table: Table,
    row: Row,
    below: list[Row],
    ids: Sequence[int],
    wanted: set[str],
    nodes: Collection[str],
) -> list[int]:
    """For each cell, more than 0 if it looks like a name, and less if it looks like data."""
    lower = [cell.casefold() for cell in row]
    if len(row) > 1 and row == [str(i) for i in range(len(row))] and not ids:
        return [_counting_vote(table, row, below)]
    unnamed_index = not row[0] and all(row[1:]) and all(other[0] for other in below)
    if unnamed_index or {"source", "target"} <= {*lower}:
        return [_SURE + len(row)]
    stranger = bool(nodes and below) and row[0] not in nodes and below[0][0] in nodes
    votes = []
    for column, cell in enumerate(row):
        values = [other[column] for other in below if other[column].lower() not in MISSING]
        if lower[column] in wanted and cell not in values:
            votes.append(_SURE + 2 * len(row))
        elif column in ids:
            votes.append(_id_vote(table, cell, values, ids, nodes))
        elif lower[column] in MISSING:
            votes.append(0)
        elif is_number(cell) or cell in values:
            votes.append(-1)
        else:
            rare = stranger and 0 < len({*values}) <= len(values) / 3
            usual = lower[column] in ("weight", *CLASS_WORDS) or bool(named_ends(row))
            letters = len(ids) == 2 and len(row[0]) == len(row[1]) == 1  # As likely to be nodes.
            apart = _set_apart(cell, values, is_number) and not letters
            votes.append(int(rare or usual or apart))
    return votes


def _id_vote(
    table: Table, cell: str, values: Row, ids: Sequence[int], nodes: Collection[str]
) -> int:
    usual = is_usual_name(cell) and sum(map(is_usual_name, values)) <= len(values) / 10
    if is_number(cell) or (cell in nodes and not usual) or _recurs(table, cell, ids):
        return -_SURE
    if usual:
        return _SURE // 2 if names_nodes(cell) and cell not in nodes and len(ids) == 1 else 1
    return int(any(_set_apart(cell, values, trait) for trait in (is_number, _has_digits)))


def _counting_vote(table: Table, row: Row, below: list[Row]) -> int:
    """pandas heads the columns of an array 0, 1, 2 and so on, which could also be a point."""
    fractions = all("." in other[0] for other in below[:10] or [row])
    if 3 < len(row) <= 10 and table.source.header is None:
        if not fractions:
            raise header_question(table)
        option = table.source.option("header", False)
        warn(
            f"{table.source.path}: the row {row} is taken as a header. If it is data, say {option}."
        )
    return 1 if fractions or len(row) > 3 else -_SURE


def _set_apart(cell: str, values: Row, trait: Callable[[str], bool]) -> bool:
    """Whether nearly all the values have a trait that the cell above them lacks."""
    return (
        bool(cell and values) and not trait(cell) and sum(map(trait, values)) >= 0.9 * len(values)
    )


def _has_digits(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _recurs(table: Table, cell: str, columns: Sequence[int]) -> bool:
    """Whether `cell` is in these columns of rows that differ. Joined files repeat their header."""
    cells = [column for i, column in enumerate(table.columns) if i in columns]
    rows = np.any([pc.equal(column, cell).to_numpy() for column in cells], axis=0)
    kept = np.flatnonzero(rows)[:1000]
    return bool(cell) and any(len(column.take(kept).unique()) > 1 for column in table.columns[:3])


def _take_header(table: Table, row: Row, place: int) -> None:
    names = row[: max(i + 1 for i, name in enumerate(row) if name)]
    repeats = np.all(
        [(table[i] == name).to_numpy(bool) for i, name in enumerate(names[:3])], axis=0
    )
    if not names[0] or any(map(is_number, names)):  # Data may well look like such a header.
        repeats[:] = False
    table.names, table.n_skipped = names, table.n_skipped - 1
    table.first_line = table.lines[place] + 1
    table.skip(repeats | (np.arange(len(table)) <= place))
    # R's write.table gives its row numbers no field in the header.
    counted = table[0].iloc[:1000].tolist() == [str(i + 1) for i in range(min(len(table), 1000))]
    if counted and len(table) > 2 and (table.n_fields == len(names) + 1).all():
        table.names = [""] * (len(table.columns) - len(names)) + names
    table.refuse_wider(
        len(table.names),
        f"but the header has {len(names)}. Name every column, and put double quotes around a "
        "field that holds the separator.",
    )
