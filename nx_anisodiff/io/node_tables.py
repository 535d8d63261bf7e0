"""Tables with a row per node, and the nodes that their rows stand for."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from .columns import PLAIN_IDS, names_classes, names_nodes, node_column
from .headers import header_question, split_header
from .nodes import numbered
from .sources import Source
from .table_files import read_table
from .tables import Column, Table, is_number


class NodeTable(NamedTuple):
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

    def ids(row: list[str]) -> list[int]:
        named = [i for i, name in enumerate(row) if name.lower() in PLAIN_IDS]
        return [] if keyless or (use == "points" and is_number(row[0])) else named[:1] or [0]

    decided = source.has_suffix(".content") or split_header(table, ids, [key, *values], nodes)
    if not decided and use in ("features", "points"):
        raise header_question(table)
    if key is None and use in ("features", "points") and not keyless:
        start, named = table.numbers(0), any(not n or names_nodes(n) for n in table.names)
        measured = len(table) >= len(nodes) and "0" in nodes and (start % 1 > 0).any()
        keyless = not named and (measured or (use == "points" and not np.isnan(start).all()))
    if keyless:
        gaps = use == "labels" and len(table.columns) == 1  # An empty line is a node without class.
        rows = table.lines - table.first_line if gaps else np.arange(len(table))
        return NodeTable(table, None, numbered(source, rows, nodes))
    taken = [table.column(name) for name in values]
    if use == "labels" and not values:  # Unless a name says otherwise, the labels come last.
        taken = [i for i, name in enumerate(table.names) if names_classes(name)][-1:]
        narrow = (
            0 < len([*filter(None, table.names)]) < 3 and table.names[-1].lower() not in PLAIN_IDS
        )
        taken = taken or [len(table.names) - 1] * narrow
    column = node_column(table, nodes, taken) if key is None else table.column(key)
    table.refuse(table[column] == "", "the row names no node. If it is a note, start it with #.")
    return NodeTable(table, column, table.columns[column].to_pylist())
