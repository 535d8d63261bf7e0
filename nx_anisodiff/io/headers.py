"""The one rule that tells a header from data: the cells of a row vote."""

import re
from collections.abc import Callable, Collection

import numpy as np

from nx_anisodiff._utils.errors import warn
from nx_anisodiff.data.adapters.features import key_rank
from nx_anisodiff.data.adapters.roles import SOURCE_WORDS, TARGET_WORDS
from nx_anisodiff.data.names import MISSING, words

from .tables import Table, is_number

MAX_TITLE_ROWS = 10
TOTALS = ("total", "grand total")
_SURE = 1000
_has_digit = re.compile(r"\d").search
# No data tells the column to predict from another column of categories.
_CLASS_WORDS = ("class", "label", "target", "category", "group", "community", "prediction")
_ROLE_WORDS = (*_CLASS_WORDS, "weight", "tag", "tags")
# Nor does it tell a header from an edge whose two names look like all the others.
_USUAL_WORDS = {
    *(SOURCE_WORDS + TARGET_WORDS + _ROLE_WORDS),
    *["node", "id", "vertex", "name", "index"],
    *["user", "person", "friend", "follower", "followee", "author", "paper", "item", "actor"],
    *["gene", "protein", "character", "parent", "child", "head", "tail", "start", "end"],
}

Row = list[str]


def names_classes(name: str) -> bool:
    return not set(words(name)).isdisjoint(_CLASS_WORDS) and not name.startswith("score_")


def split_header(
    table: Table, ids: Callable[[Row], list[int]], asked: Collection[object], nodes: Collection[str]
) -> bool:
    """Move the header to `table.names`, drop the titles, and say whether the rule could decide.

    `ids` says where nodes would be under a header, and `asked` holds the user's column names.
    """
    rows, said = table.head(200), table.source.header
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
        plain = len(ids(names)) == 2 and table.width < 5 and all(map(is_number, rows[0][2:3]))
        if len(names) == table.width and (wanted & {*map(str.casefold, names)} or not plain):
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
        if vote := _counting_vote(table, rows, len(ids) == 2):
            return vote
    cells = [row[i] for i in ids]
    if any((c in nodes and _is_unusual(c)) or _recurs(table, c, ids) for c in cells):
        return -_SURE
    keyed = key_rank(cells[0]) if len(ids) == 1 else row[0].lower() == "id"
    if keyed and ids and not any(key_rank(other[ids[0]]) for other in below):
        return _SURE
    if any(map(is_number, cells)):
        return -_SURE if all(map(is_number, row[:2])) else -1
    # An id that is no node, where the next row's is one, may head a column of categories.
    stranger = any(below and row[i] not in nodes and below[0][i] in nodes for i in ids or [0])
    letters = len(ids) == 2 and len("".join(cells)) == 2  # As likely to be nodes as names.
    votes = []
    for i, cell in enumerate(row[: max([50, *ids]) + 1]):
        values = [other[i] for other in below if other[i].lower() not in MISSING]
        # What nearly all the cells below have, and a name may lack.
        traits: dict[Callable[[str], object], object] = {
            _is_unusual: i in ids or cell.lower() in _ROLE_WORDS,
            is_number: values and (i in ids or not letters),
            _has_digit: values and (i in ids or (len(ids) == 2 and not letters)),
        }
        named = any(
            counts and not has(cell) and 10 * sum(not has(x) for x in values) <= len(values)
            for has, counts in traits.items()
        )
        few = 0 < len({*values}) <= len(values) / 3 and (stranger or len(ids) == 2) and i not in ids
        if cell.lower() in MISSING:
            votes.append(0)
        elif is_number(cell) or cell in values:
            votes.append(-1)
        else:
            votes.append(int(named or few or (stranger and len(row) == 1)))

    together = min((votes[i] for i in ids), default=0) * len(ids)
    return together + sum(vote for i, vote in enumerate(votes) if i not in ids)


def _counting_vote(table: Table, rows: list[Row], edges: bool) -> int:
    """A row of 0, 1, 2 and so on could also be a point, or an edge.

    A list begins with that edge if it is sorted, or numbers its nodes as they come.
    """
    row, fractions = rows[0], all("." in other[0] for other in rows[1:11] or rows)
    if table.source.header is None and (len(rows) > 3 if edges else 3 < len(row) <= 10):
        if (row == rows[1] or {*rows[1][:2]}.isdisjoint("012")) if edges else not fractions:
            raise header_question(table)
        if not edges or not (_recurs(table, "0", [0, 1]) or table.counts(0)):
            taken, option = "an edge" if edges else "a header", table.source.option("header", edges)
            warn(f"{table.source.path}: {row} is taken as {taken}. If it is not, say {option}.")
    return 0 if edges else 1 if fractions or len(row) > 3 else -_SURE


def _is_unusual(cell: str) -> bool:
    """Whether people and programs seldom call a column this."""
    named = [word for word in words(cell) if len(word) > 1]
    known = named and (named[-1] == "id" or _USUAL_WORDS.issuperset(named))
    return not (known or re.fullmatch(r"([VX]|Var|_c|[Cc]ol(umn)?[ _]?)\d+", cell))


def _recurs(table: Table, cell: str, columns: list[int]) -> bool:
    """Whether `cell` is in these columns of rows that differ. Joined files repeat their header."""
    rows = np.flatnonzero(np.any([(table[i] == cell).to_numpy(bool) for i in columns], axis=0))
    return bool(cell) and any(len(c.take(rows[:1000]).unique()) > 1 for c in table.columns[:3])


def _take_header(table: Table, row: Row, place: int) -> None:
    names = row[: max(i + 1 for i, name in enumerate(row) if name)]
    n_names = table.n_fields[place]
    repeats = np.all([(table[i] == n).to_numpy(bool) for i, n in enumerate(names[:3])], axis=0)
    table.names, table.first_line = names, table.lines[place] + 1
    table.keep((np.arange(len(table)) > place) & ~(repeats & (not is_number(names[-1]))))
    # R's write.table gives its row numbers no field in the header.
    if len(table) > 2 and (table.n_fields == n_names + 1).all() and table.counts(0):
        table.names = [""] * (table.width - len(names)) + names
    table.refuse_wider(len(table.names), f"but the header names {len(names)}. Name every column.")
