"""The one rule for the columns' roles: what the user says, else the name, else the place."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .tables import Column, Table, filled

SOURCE_WORDS = ("source", "src", "from", "origin", "sender", "citing")
TARGET_WORDS = ("target", "dst", "dest", "to", "destination", "receiver", "recipient", "cited")
PLAIN_IDS = ("node", "id")
NODE_WORDS = (*PLAIN_IDS, "vertex", "name", "index")
CLASS_WORDS = ("class", "label", "target", "category", "group", "community", "prediction")
# Above names, only these words show that a row is a header. Files rely on them, so none may go.
_USUAL_WORDS = {
    *(SOURCE_WORDS + TARGET_WORDS + NODE_WORDS + CLASS_WORDS),
    *["user", "person", "friend", "follower", "followee", "author", "paper", "item", "actor"],
    *["gene", "protein", "character", "parent", "child", "head", "tail", "start", "end"],
}
_MADE_UP_NAME = re.compile(r"([VX]|Var|_c|[Cc]ol(umn)?[ _]?)\d+")
_ROW_NUMBERS = re.compile(r"(?i)|unnamed: 0|\.\.\.1|row([ _.]?(id|names?|number))?|edge[ _.]?(id)?")
_COUNTERS = ("id", "index", "idx", "key", "n", "no", "nr", "number", "x")


def words(name: str) -> list[str]:
    """The words of a column name: ``FromNodeId`` and ``from_node_id2`` have the same three."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_usual_name(cell: str) -> bool:
    named = [word for word in words(cell) if len(word) > 1]
    known = bool(named) and (named[-1] == "id" or _USUAL_WORDS.issuperset(named))
    return known or _MADE_UP_NAME.fullmatch(cell) is not None


def names_nodes(name: str) -> bool:
    return (words(name)[-1:] == ["id"] or name.lower() in NODE_WORDS) and not names_classes(name)


def names_classes(name: str) -> bool:
    return not set(words(name)).isdisjoint(CLASS_WORDS)


def named_ends(names: Sequence[str]) -> list[int]:
    """The columns named like source and target; ``source_id`` counts, ``source_type`` does not."""
    stems = [" ".join(w for w in words(name) if w not in ("node", "id", "name")) for name in names]
    ends = [[stems.index(w) for w in end if w in stems][:1] for end in (SOURCE_WORDS, TARGET_WORDS)]
    return ends[0] + ends[1] if all(ends) else []


def end_columns(table: Table, source: Column | None, target: Column | None) -> list[int]:
    """The columns of an edge's two nodes."""
    given = [None if name is None else table.column(name) for name in (source, target)]
    ends = named_ends(table.names)
    free = [i for i, name in enumerate(table.names) if name.lower() != "weight"]
    if not table.names:
        free = [0, 1]
    elif not ends and None in given:
        free = [i for i in free if table.names[i]]
        free = free[len(free) > 2 and _numbers_the_edges(table, *free[:3]) :]
    spare = (i for i in free if i not in given)
    if not ends or given != [None, None]:
        ends = [next(spare, -1) if end is None else end for end in given]
    if -1 in ends or ends[0] == ends[1]:
        raise table.question(f" needs two columns of nodes. Name them with {_end_options(table)}.")
    return ends


def _end_options(table: Table) -> str:
    return f"{table.source.option('source')} and {table.source.option('target')}"


def _numbers_the_edges(table: Table, first: int, second: int, third: int) -> bool:
    name = table.names[first]
    if not (_ROW_NUMBERS.fullmatch(name) or name.lower() in _COUNTERS or counts(table, first)):
        return False
    if not _could_be_ids(table, first):
        return False
    stems = [
        re.sub(r"(\d+|[ _.]?[AB]|[ _.][ab])$", "", table.names[i]) for i in (first, second, third)
    ]
    if stems[0] != stems[1] == stems[2] or _ROW_NUMBERS.fullmatch(name):
        return True
    early, late = (_share(table, second, table.columns[i].unique()) > 0 for i in (first, third))
    if late and not early and not np.isfinite(table.numbers(second)).all():
        return True
    if name.lower() in _COUNTERS and (late or not early):
        raise table.question(f": {name!r} may hold nodes or edge ids. Say {_end_options(table)}.")
    return False


def node_column(table: Table, nodes: Collection[str], taken: Collection[int] = ()) -> int:
    """Of the columns that are named or placed like ids, the first that holds the most `nodes`."""
    free = [i for i in range(len(table.names)) if i not in taken]
    if len(free) < 2:
        return free[0] if free else int(0 in taken)
    first = next((i for i in free if not _ROW_NUMBERS.fullmatch(table.names[i])), free[0])
    named = [i for i in free if names_nodes(table.names[i])]
    ranked = [i for i in named if table.names[i].lower() in PLAIN_IDS]
    ranked += [i for i in named if table.names[i].lower() != "index" and _could_be_ids(table, i)]
    if first != free[0]:  # Row numbers stand for the nodes only if nothing else can.
        only = bool(taken) and len(free) == 2
        likely = nodes or only or np.isnan(table.numbers(first)).all()
        ranked += [first] * bool(likely and counts(table, free[0]) and _could_be_ids(table, first))
        ranked += [*named[:1], free[0]] + [first] * _could_be_ids(table, first)
    else:
        ranked += [first, *named] if _could_be_ids(table, first) else [*named[:1], first]
    if not nodes or len({*ranked}) == 1:
        return ranked[0]
    known = pa.array([*nodes], pa.string())
    shares = [_share(table, i, known) for i in ranked]
    return ranked[int(np.argmax(shares))]


def class_column(table: Table, key: int | None) -> int:
    others = [i for i, name in enumerate(table.names) if name and i != key]
    others = [i for i in others if i or not _ROW_NUMBERS.fullmatch(table.names[0])] or others
    # Gephi's Label is the name to display: a different one for every node.
    gephi = table.names[:2] == ["Id", "Label"] or (table.find("label") == 1 and len(table) > 10)
    if gephi and len(others) > 1 and _could_be_ids(table, 1):
        others = [i for i in others if i != 1 and filled(table.columns[i]).any()] or others
    likely = [i for i in others if names_classes(table.names[i])] or others
    likely = [i for i in likely if not table.names[i].startswith("score_")] or likely
    if len(likely) != 1:
        raise table.question(": which column holds the classes? Say column= (--label-column).")
    return likely[0]


def counts(table: Table, column: int) -> bool:
    """Whether a column counts the rows, from 0 or from 1."""
    start = table.columns[column][:100].to_pylist()
    return any(start == [str(i + base) for i in range(len(start))] for base in (0, 1))


def _could_be_ids(table: Table, column: int) -> bool:
    cells = table.columns[column]
    unfit = pc.match_substring_regex(cells[:100], r"^([-+]?\d*[.,]\d*[1-9]\d*)?$")
    return not pc.any(unfit).as_py() and len(cells.unique()) == len(table)


def _share(table: Table, column: int, values: pa.Array) -> float:
    """How many of `values` the column holds, as a share of its length."""
    return pc.is_in(table.columns[column].unique(), values).true_count / len(table)
