"""The one rule for the columns' roles: what the user says, else the name, else the place."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from .tables import Column, Table

SOURCE_WORDS = ("source", "src", "from", "origin", "sender", "citing")
TARGET_WORDS = ("target", "dst", "dest", "to", "destination", "receiver", "recipient", "cited")
PLAIN_IDS = ("node", "id")
NODE_WORDS = (*PLAIN_IDS, "vertex", "name", "index")
CLASS_WORDS = ("class", "label", "target", "category", "group", "community", "prediction")
ROLE_WORDS = (*CLASS_WORDS, "weight", "tag", "tags")
# Above names, only these words show that a row is a header. Users' files rely on each of them.
_USUAL_WORDS = {
    *(SOURCE_WORDS + TARGET_WORDS + NODE_WORDS + ROLE_WORDS),
    *["user", "person", "friend", "follower", "followee", "author", "paper", "item", "actor"],
    *["gene", "protein", "character", "parent", "child", "head", "tail", "start", "end"],
}
_ROW_NUMBERS = re.compile(r"(?i)|unnamed: 0|\.\.\.1|row([ _.]?(id|names?|number))?|edge[ _.]?(id)?")


def _words(name: str) -> list[str]:
    """The words of a column name: ``FromNodeId`` and ``from_node_id2`` have the same three."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_usual_name(cell: str) -> bool:
    named = [word for word in _words(cell) if len(word) > 1]
    known = bool(named) and (named[-1] == "id" or _USUAL_WORDS.issuperset(named))
    return known or bool(re.fullmatch(r"([VX]|Var|_c|[Cc]ol(umn)?[ _]?)\d+", cell))


def names_nodes(name: str) -> bool:
    return (_words(name)[-1:] == ["id"] or name.lower() in NODE_WORDS) and not names_classes(name)


def names_classes(name: str) -> bool:
    return not set(_words(name)).isdisjoint(CLASS_WORDS) and not name.startswith("score_")


def named_ends(names: Sequence[str]) -> list[int]:
    """The columns named like source and target; ``source_id`` counts, ``source_type`` does not."""
    stems = [" ".join(w for w in _words(n) if w not in ("node", "id", "name")) for n in names]
    ends = [[stems.index(w) for w in end if w in stems][:1] for end in (SOURCE_WORDS, TARGET_WORDS)]
    return ends[0] + ends[1] if all(ends) else []


def end_columns(table: Table, source: Column | None, target: Column | None) -> list[int]:
    """The columns of an edge's two nodes."""
    given = [None if name is None else table.column(name) for name in (source, target)]
    free = [i for i, name in enumerate(table.names or "ab") if name.lower() not in ("", "weight")]
    ends, options = named_ends(table.names), "source= and target= (--source, --target)"
    if not ends and None in given and len(free) > 2 and _numbers_edges(table, free, options):
        del free[0]
    spare = (i for i in ends + free if i not in given)
    ends = [next(spare, -1) if end is None else end for end in given]
    if -1 in ends or ends[0] == ends[1]:
        raise table.question(f" needs two columns of nodes. Name them with {options}.")
    return ends


def _numbers_edges(table: Table, free: list[int], options: str) -> bool:
    name = table.names[free[0]]
    counter = name == "X" or name.lower() in ("id", "index", "idx", "key", "no", "nr", "number")
    sure = bool(_ROW_NUMBERS.fullmatch(name))
    if not ((sure or counter or counts(table, free[0])) and _could_be_ids(table, free[0])):
        return False
    a, b, c = (re.sub(r"(\d+|[ _.]?[AB]|[ _.][ab])$", "", table.names[i]) for i in free[:3])
    early, late = (_shared(table, free[1], table.columns[i].unique()) for i in free[:3:2])
    if sure or a != b == c or (late and not early and np.isnan(table.numbers(free[1])).any()):
        return True
    plain = (table.numbers(free[2]) % 1 > 0).any() or is_usual_name(b) > is_usual_name(c)
    if counter and (late or not early) and not plain:
        raise table.question(f": {name!r} may hold nodes or edge ids. Say {options}.")
    return False


def node_column(table: Table, nodes: Collection[str], taken: Collection[int]) -> int:
    """Of the columns that are named or placed like ids, the first that holds the most `nodes`."""
    free = [i for i in range(len(table.names) or 2) if i not in taken] or [0]
    if not table.names:
        return free[0]
    first = next((i for i in free if not _ROW_NUMBERS.fullmatch(table.names[i])), free[0])
    named = [i for i in free if names_nodes(table.names[i])]
    ranked = [i for i in named if table.names[i].lower() in PLAIN_IDS]
    others = [i for i in named if table.names[i].lower() != "index"]
    # Row numbers stand for the nodes only if the column after them cannot.
    counted, alone = counts(table, free[0]), bool(taken) and len(free) == 2
    if nodes or np.isnan(table.numbers(first)).all():
        ahead = counted or (alone and bool(nodes))
    else:  # R counts from 1. A pandas index from 0 may well be the nodes.
        ahead = counted and alone and table[free[0]].iloc[0] == "1"
    others += [first] * int(ahead) + [free[0], first, *named]
    ranked += [i for i in dict.fromkeys(others) if _could_be_ids(table, i)] or [*named, free[0]]
    known = pa.array([*nodes] if len({*ranked}) > 1 else [], pa.string())
    return max(ranked, key=lambda i: _shared(table, i, known))


def class_column(table: Table, key: int | None) -> int:
    if not table.names:
        if key is None or table.source.has_suffix(".content"):
            return len(table.columns) - 1
        table.refuse_wider(2, "but no header. Name the labels with column= (--label-column).")
        return int(key == 0)
    others = [i for i, name in enumerate(table.names) if name and i != key]
    others = [i for i in others if i or not _ROW_NUMBERS.fullmatch(table.names[0])] or others
    # Gephi's Label is the name to display: a different one for every node.
    gephi = table.names[:2] == ["Id", "Label"] or (table.find("label") == 1 and len(table) > 10)
    if gephi and _could_be_ids(table, 1):
        others = [i for i in others if i != 1 and table.filled(i, i + 1).any()] or others
    likely = [i for i in others if names_classes(table.names[i])] or others
    if len(likely) != 1:
        raise table.question(": which column holds the labels? Say column= (--label-column).")
    return likely[0]


def counts(table: Table, column: int) -> bool:
    """Whether a column counts the rows, from 0 or from 1."""
    start = table.columns[column][:100].to_pylist()
    return any(start == [str(i + base) for i in range(len(start))] for base in (0, 1))


def _could_be_ids(table: Table, column: int) -> bool:
    unfit = table[column].iloc[:100].str.fullmatch(r"([-+]?\d*[.,]\d*[1-9]\d*)?")
    return not unfit.any() and table[column].is_unique


def _shared(table: Table, column: int, values: pa.Array) -> int:
    return pc.is_in(table.columns[column].unique(), values).true_count
