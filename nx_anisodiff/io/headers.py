"""Telling a table's header, and any titles above it, from its data."""

import re
from collections.abc import Callable, Container, Sequence

from ..errors import AnisodiffError
from .tables import Row, Table, is_number

MAX_TITLE_ROWS = 10
_SAMPLE_ROWS = 200

SOURCE_WORDS = ("source", "src", "from", "origin", "sender", "citing")
TARGET_WORDS = ("target", "dst", "dest", "to", "destination", "receiver", "recipient", "cited")
NODE_WORDS = ("node", "id", "vertex", "name", "index")
CLASS_WORDS = ("class", "label", "target", "category", "group", "community", "prediction")
_HEADING_WORDS = {
    *SOURCE_WORDS,
    *TARGET_WORDS,
    *NODE_WORDS,
    *CLASS_WORDS,
    *["user", "person", "friend", "follower", "followee", "author", "paper", "item", "actor"],
    *["gene", "protein", "character", "parent", "child", "head", "tail", "start", "end"],
}

HeaderTest = Callable[[Row, Sequence[Row]], bool]


def words(name: str) -> list[str]:
    """The words of a column name: ``FromNodeId`` and ``from_node_id2`` have the same three."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_heading(row: Row, column: int, below: Sequence[Row]) -> bool:
    """Whether a cell is set apart from those below it: text above numbers, or a usual name."""
    name = row.cell(column)
    values = [cell for other in below if other.cells != row.cells and (cell := other.cell(column))]
    if not name or is_number(name) or name in values:
        return False
    traits = (_is_usual_name, _is_text, _lacks_digits) if values else (_is_usual_name,)
    return any(trait(name) and sum(map(trait, values)) <= len(values) / 10 for trait in traits)


def recurs(table: Table, row: Row, cells: Sequence[str]) -> bool:
    """Whether any of `cells` is also in a row that differs from `row`."""
    wanted = set(cells) - {""}
    return any(not wanted.isdisjoint(o.cells) and o.cells != row.cells for o in table.rows)


def split_header(table: Table, is_header: HeaderTest, nodes: Container[str] = ()) -> None:
    """Move the header, if there is one, from the rows to `table.names`, and drop the titles."""
    found = None
    for i, row in enumerate(table.rows[: MAX_TITLE_ROWS + 1]):
        if row.cell(0) in nodes and not _is_usual_name(row.cell(0)):
            break
        below = table.rows[i + 1 : i + 1 + _SAMPLE_ROWS]
        if (below or i == 0) and is_header(row, below):
            found = i
        elif _is_data(table, row):
            break
    if found is not None:
        table.names = table.rows[found].cells
        # Files that were joined end to end repeat their header.
        table.rows = [row for row in table.rows[found:] if row.cells != table.names]
    _check_rows(table)


def _is_data(table: Table, row: Row) -> bool:
    if all(map(is_number, row.cells[:2])):
        return True
    return sum(map(bool, row.cells)) > 1 and recurs(table, row, row.cells)


def _check_rows(table: Table) -> None:
    if not table.rows:
        raise AnisodiffError(f"{table.path} has a header but no rows.")
    for row in table.rows if table.names else []:
        if len(row.cells) > len(table.names):
            raise table.error(
                row,
                f"the row has {len(row.cells)} fields, but the header has {len(table.names)}. "
                "Name every column, and put double quotes around a field that holds the separator.",
            )
    last = table.rows[-1]
    if last.cell(0).lower() in ("total", "grand total") and not recurs(table, last, last.cells[:1]):
        raise table.error(
            last, "this looks like a row of totals. Delete it, or move it up if it is data."
        )


def _is_usual_name(cell: str) -> bool:
    named = [word for word in words(cell) if len(word) > 1]
    return bool(named) and (named[-1] == "id" or _HEADING_WORDS.issuperset(named))


def _is_text(cell: str) -> bool:
    return not is_number(cell)


def _lacks_digits(cell: str) -> bool:
    return not any(map(str.isdigit, cell))
