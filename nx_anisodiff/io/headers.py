"""The one rule that tells a header from data: the cells of a row vote."""

import re
from collections.abc import Callable, Collection

import numpy as np

from ..errors import warn
from .columns import ROLE_WORDS, is_usual_name, names_nodes
from .tables import MISSING, Table, is_number

MAX_TITLE_ROWS = 10
TOTALS = ("total", "grand total")
_SURE = 1000
_has_digit = re.compile(r"\d").search
Row = list[str]


def split_header(
    table: Table, ids: Callable[[Row], list[int]], asked: Collection[object], nodes: Collection[str]
) -> bool:
    """Move the header to `table.names`, drop the titles, and say whether the rule could decide.

    `ids` says where nodes would be under a header, and `asked` holds the user's column names.
    """
    rows, width, said = table.head(200), len(table.columns), table.source.header
    wanted = {name.casefold() for name in asked if isinstance(name, str) and not name.isdecimal()}
    first = next((i for i, row in enumerate(rows) if sum(map(bool, row)) > 1 or row[-1]), 0)
    votes: list[int] = []
    for i in range(first, min(max(len(rows) - 1, first + 1), MAX_TITLE_ROWS + 1)):
        if table.names or (votes and votes[-1] < 0 and (max(votes) > 0 or votes[-1] == -_SURE)):
            break
        # Passing over a row that may be data takes more than one vote.
        votes.append(_votes(table, rows[i:], ids(rows[i]), wanted, nodes) - (i > first))
    best = int(np.argmax(np.clip(votes or [0], 0, None)))
    if votes and (votes[best] > 0 if said is None else said):
        _take_header(table, rows[first + best], first + best)
    elif first and table.lines[first] > table.lines[first - 1] + 1 and not is_number(rows[0][0]):
        table.keep(np.arange(len(table)) >= first)  # An empty row sets these titles apart.
    elif table.comments and said is None:
        # A comment names the columns only where their places cannot: STRING's "#node1 node2 ...".
        comment = table.comments[-1].strip("#% \t")
        names = re.split(r"\s*[,;\t]\s*" if re.search("[,;\t]", comment) else " +", comment)
        plain = len(ids(names)) == 2 and width < 5 and all(map(is_number, rows[0][2:3]))
        if len(names) == width and (wanted & {*map(str.casefold, names)} or not plain):
            table.names = names * (_votes(table, [names, *rows], ids(names), wanted, nodes) > 0)
    if (last := table[0].iloc[-1]).lower() in TOTALS and not _recurs(table, last, [0, 1]):
        problem = "this looks like a row of totals. Delete it, or move it up if it is data."
        table.refuse(table.lines == table.lines[-1], problem)
    return bool(table.names or votes[:1] != [0] or len(rows) == 1 or said is not None)


def header_question(table: Table) -> Exception:
    yes, no = (table.source.option("header", value) for value in (True, False))
    return table.question(f", line {table.lines[0]}: is it a header or data? Say {yes} or {no}.")


def _votes(
    table: Table, rows: list[Row], ids: list[int], wanted: set[str], nodes: Collection[str]
) -> int:
    """More than 0 if the first of `rows` looks like names, and less if it looks like data."""
    row, below = rows[0], [other for other in rows if other != rows[0]]
    lower = {cell.casefold() for i, cell in enumerate(row) if all(r[i] != cell for r in below)}
    if wanted & lower or {"source", "target"} <= {*map(str.lower, row)}:
        return 2 * _SURE
    if not row[0] and all(row[1:]) and all(other[0] for other in below):  # An unnamed index.
        return _SURE
    if row[1:] and row == [str(i) for i in range(len(row))]:  # As pandas heads an array.
        if below and any(not any(is_number(other[i]) for other in below) for i in ids):
            return _SURE
        if len(ids) < 2:
            return _counting_vote(table, row, all("." in other[0] for other in below[:10] or [row]))
    cells = [row[i] for i in ids]
    if any((c in nodes and not is_usual_name(c)) or _recurs(table, c, ids) for c in cells):
        return -_SURE
    keyed = names_nodes(cells[0]) if len(ids) == 1 else row[0].lower() == "id"
    if keyed and ids and not any(names_nodes(other[ids[0]]) for other in below):
        return _SURE
    if any(map(is_number, cells)):
        return -_SURE if all(map(is_number, row[:2])) else -1
    # An id that is no node, where the next row's is one, may head a column of categories.
    stranger = any(below and row[i] not in nodes and below[0][i] in nodes for i in ids or [0])
    letters = len(ids) == 2 and len("".join(cells)) == 2  # As likely to be nodes as names.
    votes = []
    for i, cell in enumerate(row[: max([50, *ids]) + 1]):
        values = [other[i] for other in below if other[i].lower() not in MISSING]
        traits: list[Callable[[str], object]] = []
        if i in ids or cell.lower() in ROLE_WORDS:
            traits.append(lambda text: not is_usual_name(text))
        if values and (i in ids or not letters):
            traits.append(is_number)
        if values and (i in ids or (len(ids) == 2 and not letters)):
            traits.append(_has_digit)
        common = (t for t in traits if sum(not t(value) for value in values) <= len(values) / 10)
        few = 0 < len({*values}) <= len(values) / 3 and (stranger or len(ids) == 2) and i not in ids
        named = not all(trait(cell) for trait in common) or few or (stranger and len(row) == 1)
        vote = -1 if is_number(cell) or cell in values else int(named)
        votes.append(0 if cell.lower() in MISSING else vote)
    together = min((votes[i] for i in ids), default=0) * len(ids)
    return together + sum(vote for i, vote in enumerate(votes) if i not in ids)


def _counting_vote(table: Table, row: Row, above_fractions: bool) -> int:
    """A row of 0, 1, 2 and so on could also be a point."""
    if 3 < len(row) <= 10 and table.source.header is None:
        if not above_fractions:
            raise header_question(table)
        option = table.source.option("header", False)
        warn(f"{table.source.path}: {row} is taken as a header. If it is data, say {option}.")
    return 1 if above_fractions or len(row) > 3 else -_SURE


def _recurs(table: Table, cell: str, columns: list[int]) -> bool:
    """Whether `cell` is in these columns of rows that differ. Joined files repeat their header."""
    rows = np.flatnonzero(np.any([(table[i] == cell).to_numpy(bool) for i in columns], axis=0))
    return bool(cell) and any(len(c.take(rows[:1000]).unique()) > 1 for c in table.columns[:3])


def _take_header(table: Table, row: Row, place: int) -> None:
    names = row[: max(i + 1 for i, name in enumerate(row) if name)]
    repeats = np.all([(table[i] == n).to_numpy(bool) for i, n in enumerate(names[:3])], axis=0)
    table.names, table.first_line = names, table.lines[place] + 1
    table.keep((np.arange(len(table)) > place) & ~(repeats & (not is_number(names[-1]))))
    # R's write.table gives its row numbers no field in the header.
    if len(table) > 2 and (table.n_fields == len(names) + 1).all() and table.counts(0):
        table.names = [""] * (len(table.columns) - len(names)) + names
    table.refuse_wider(len(table.names), f"but the header has {len(names)}. Name every column.")
