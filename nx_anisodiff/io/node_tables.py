"""Tables with a row per node, and the columns that hold their ids and their classes."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from ..adapters.roles import is_unnamed
from .columns import NODE_WORDS, PLAIN_IDS, names_classes, names_nodes
from .headers import header_question, split_header
from .nodes import numbered
from .sources import Source
from .table_files import read_table
from .tables import NO_VALUE, Column, Table, is_number


class NodeTable(NamedTuple):
    """A table with a row for each node, once its column of ids is settled."""

    table: Table
    key: int | None  # The column of `ids`, or None where the rows are numbered.
    ids: list[str]

    def account(self, roles: dict[str, str]) -> str:
        ids = f"rows from {self.ids[0]}" if self.key is None else self.table.name(self.key)
        return self.table.account({"nodes": ids} | roles)


def read_node_table(
    source: Source, nodes: Collection[str], values: Collection[Column], use: str
) -> NodeTable:
    """Read a table of "labels", "nodes", "features" or "points". `values` hold no ids."""
    table, key = read_table(source), source.node_column
    count, length, *_ = [*table.head(1)[0], ""]
    if table.n_fields[0] == 2 < len(table.columns) and length == str(len(table.columns) - 1):
        if count != str(len(table) - 1):  # word2vec's first line counts the vectors.
            raise table.question(f" announces {count} vectors, but has {len(table) - 1}.")
        table.keep(np.arange(len(table)) > 0)
    keyless = key is False or (len(table.columns) == 1 and use != "nodes")
    holding = (i for i, _ in enumerate(table.columns) if any(n in nodes for n in table.sample(i)))
    holder = next(holding, 0)

    def ids(row: list[str]) -> list[int]:
        named = [i for i, name in enumerate(row) if name.lower() in PLAIN_IDS]
        return [] if keyless or (use == "points" and is_number(row[0])) else named[:1] or [holder]

    decided = source.has_suffix(".content") or split_header(table, ids, [key, *values], nodes)
    if not decided and use in ("features", "points"):
        raise header_question(table)
    if key is None and use in ("features", "points") and not keyless:
        start, keyed = table.numbers(0), any(not n or names_nodes(n) for n in table.names)
        measured = len(table) >= len(nodes) and "0" in nodes and (start % 1 > 0).any()
        keyless = not keyed and (measured or (use == "points" and not np.isnan(start).all()))
    if keyless:
        gaps = use == "labels" and len(table.columns) == 1  # An empty line is a node without class.
        rows = table.lines - table.first_line if gaps else np.arange(len(table))
        return NodeTable(table, None, numbered(source, rows, nodes))
    taken = [table.column(name) for name in values]
    if use == "labels" and not values:  # Unless a name says otherwise, the labels come last.
        named = [i for i, name in enumerate(table.names) if name]
        last = [i for i in named[-1:] if len(named) < 3 and table.name(i).lower() not in PLAIN_IDS]
        taken = [i for i in named if names_classes(table.names[i])][-1:] or last
    column = _node_column(table, nodes, taken, holder) if key is None else table.column(key)
    table.refuse(table[column].isin(NO_VALUE), "the row names no node. Start a note with '# '.")
    return NodeTable(table, column, table.columns[column].to_pylist())


def _node_column(table: Table, nodes: Collection[str], taken: Collection[int], holder: int) -> int:
    """Of the columns that are named or placed like ids, the first that holds the most `nodes`.

    `holder` is the first to hold any. It competes unless it may be one of small classes or counts.
    """
    free = [i for i in range(len(table.names) or 2) if i not in taken] or [0]
    first = next((i for i in free if not table.names or not is_unnamed(table.names[i])), free[0])
    named = [i for i in free if names_nodes(table.name(i))]
    ranked = [i for i in named if table.name(i).lower() in PLAIN_IDS]
    # Row numbers stand for the nodes only if the column after them cannot.
    counted, alone = table.counts(free[0]), bool(taken) and len(free) == 2
    if nodes or not any(map(is_number, table.sample(first))):
        ahead = counted or (alone and bool(nodes))
    else:  # R counts from 1. A pandas index from 0 may well be the nodes.
        ahead = counted and alone and table[free[0]].iloc[0] == "1"
    others = [i for i in named if table.name(i).lower() != "index"]
    others += [first, free[0], *named] if ahead else [free[0], first, *named]
    ranked += [i for i in dict.fromkeys(others) if _could_be_ids(table, i)] or [*named, free[0]]
    if table.name(holder).lower() in NODE_WORDS or not any(map(is_number, table.sample(holder))):
        ranked += [holder] if holder > 0 else []
    known = [*nodes] if len({*ranked}) > 1 else []
    return max(ranked, key=lambda i: table[i].drop_duplicates().isin(known).sum())


def class_column(table: Table, key: int | None) -> int:
    """The column of labels, when the user has named none. `key` is that of the ids."""
    if not table.names:
        if key is None or table.source.has_suffix(".content"):
            return len(table.columns) - 1
        table.refuse_wider(2, "but no header. Name the labels with column= (--label-column).")
        return int(key == 0)
    others = [i for i, name in enumerate(table.names) if not is_unnamed(name) and i != key]
    others = [i for i in others if (table[i] != "").any() and (i or not table.counts(0))] or others
    likely = [i for i in others if names_classes(table.names[i])] or others
    # Gephi's Label is the name to display, which few nodes have in common.
    label, gephi = table.find("label"), {"Id", "Label"} <= {*table.names}
    if label is not None and (gephi + (len(others) > 1) + (len(table) > 4)) > 1:
        names = table.sample(label)
        texts = not all(map(is_number, names)) or names == table.sample(key or 0)
        if texts and 2 * len(names) > min(len(table), 500):
            likely = [*({*likely} - {label} or {*others * gephi} - {label})]
    if len(likely) != 1:
        raise table.question(": which column holds the labels? Say column= (--label-column).")
    return likely[0]


def _could_be_ids(table: Table, column: int) -> bool:
    unfit = table[column].iloc[:100].str.fullmatch(r"([-+]?\d*[.,]\d*[1-9]\d*)?")
    return not unfit.any() and table[column].is_unique
