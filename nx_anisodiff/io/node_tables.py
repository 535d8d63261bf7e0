"""Tables with a row per node, and the nodes that their rows stand for."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from ..errors import AnisodiffError
from .columns import PLAIN_IDS, names_classes, names_nodes, node_column
from .files import format_suffix, one_spelling
from .headers import header_question, split_header
from .sources import Source
from .table_files import read_table
from .tables import Column, Table, is_number

Nodes = dict[str, Hashable]


@dataclass
class NodeTable:
    """`key` is the column of `ids`, or None where the rows are numbered."""

    table: Table
    key: int | None
    ids: list[str]

    def account(self, roles: dict[str, str]) -> str:
        ids = f"rows from {self.ids[0]}" if self.key is None else self.table.name(self.key)
        return self.table.account({"nodes": ids} | roles)


def nodes_by_text(nodes: Iterable[Hashable] | None) -> Nodes:
    if isinstance(nodes, str) or not isinstance(nodes, Iterable | None):
        raise AnisodiffError(
            f"nodes must be a NetworkX graph or a list of nodes, got a {type(nodes).__name__}."
        )
    by_text: Nodes = {}
    for node in () if nodes is None else nodes:
        text = one_spelling(str(node)).strip()
        if by_text.setdefault(text, node) != node:
            raise AnisodiffError(
                f"A table cannot tell the nodes {by_text[text]!r} and {node!r} apart. Rename one."
            )
    return by_text


def is_content(source: Source) -> bool:
    """A citation network's file of nodes: no header, and the classes in the last column."""
    return source.citations or format_suffix(source.path) == ".content"


def read_node_table(
    source: Source,
    nodes: Collection[str],
    key: Column | None,
    values: Collection[Column] = (),
    *,
    use: str,
) -> NodeTable:
    """Read a table of ``"labels"``, ``"features"`` or ``"points"``. `values` hold no ids."""
    table = read_table(source)
    _skip_word2vec_sizes(table)
    keyless = key is False or len(table.columns) == 1

    def id_columns(row: list[str]) -> list[int]:
        if keyless or (use == "points" and is_number(row[0])):
            return []
        return [next((i for i, name in enumerate(row) if name.lower() in PLAIN_IDS), 0)]

    if not is_content(source):
        wide = use != "labels" or len(table.columns) > 2
        known = split_header(table, id_columns, asked=(key, *values), nodes=nodes, needs_names=wide)
        if not known and use != "labels":
            raise header_question(table)
    if key is not None and not keyless:
        column = table.column(key)
    elif keyless or not _has_ids(table, nodes, use):
        gaps = use == "labels" and len(table.columns) == 1  # An empty line is a node without class.
        rows = table.lines - table.first_line if gaps else np.arange(len(table))
        return NodeTable(table, None, numbered(source, rows, nodes))
    else:
        taken = [table.column(name) for name in values]
        if use == "labels" and not values:
            taken = [i for i, name in enumerate(table.names) if names_classes(name)][-1:]
            taken = taken or [1] * (
                len(table.names) == 2 and table.names[1].lower() not in PLAIN_IDS
            )
            taken = taken or [2] * (len(table.names) == 3 and not table.names[0])
        column = node_column(table, nodes, taken)
    table.refuse(table[column] == "", "the row names no node. If it is a note, start it with #.")
    return NodeTable(table, column, table.columns[column].to_pylist())


def _has_ids(table: Table, nodes: Collection[str], use: str) -> bool:
    if any(map(names_nodes, table.names)) or table.names[:1] == [""] or use == "labels":
        return True
    start = table.numbers(0)
    if use == "points":
        return bool(np.isnan(start).all())
    return not (len(table) >= len(nodes) > 0 and "0" in nodes and (start % 1 > 0).any())


def numbered(source: Source, rows: Any, nodes: Collection[str]) -> list[str]:
    """Ids for rows that have none: from 0, or from 1 if the graph's nodes run from there."""
    start = int("0" not in nodes and str(rows[-1] + 1) in nodes)
    gapless = len(rows) == rows[-1] + 1
    covered = {str(i + start) for i in range(rows[-1] + 1)} if nodes and gapless else nodes
    if strays := [node for node in nodes if node not in covered]:
        raise AnisodiffError(
            f"{source.path} names no nodes, so its {len(rows):,} rows stand for nodes {start}, "
            f"{start + 1} and so on, but none is for node {strays[0]!r}. Add a column of nodes."
        )
    return pa.array(rows + start).cast(pa.string()).to_pylist()


def _skip_word2vec_sizes(table: Table) -> None:
    """word2vec's first line gives the number of vectors and their length."""
    count, length, *rest = [*table.head(1)[0], ""]
    if count.isdecimal() and length == str(len(table.columns) - 1) and rest[1:] and not any(rest):
        if count != str(len(table) - 1) and table.n_fields[0] == 2:
            raise table.question(f" announces {count} vectors, but has {len(table) - 1}.")
        table.skip((np.arange(len(table)) == 0) & (table.n_fields[0] == 2))
