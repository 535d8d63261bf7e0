"""Edge lists: CSV, TSV, SNAP and NetworkX's own."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx

from ..errors import AnisodiffError, warn
from .attributes import portable_copy
from .files import format_suffix
from .headers import SOURCE_WORDS, TARGET_WORDS, is_heading, recurs, split_header, words
from .tables import (
    SEPARATORS,
    Row,
    Table,
    format_table,
    is_number,
    number_hint,
    read_table,
    warn_of_twins,
)

Edge = tuple[str, str, dict[str, Any]]


def read_edge_list(path: Path, weight: str | None, *, target_first: bool = False) -> nx.Graph:
    """One arc per row. Whether the two directions are one edge is for `propagate` to settle."""
    table = read_table(path)
    split_header(table, partial(_is_header, table))
    source, target = _end_columns(table.names)
    if table.find_column("weight") in (source, target):
        raise AnisodiffError(f"{path} needs two columns of nodes, but has only {table.names}.")
    for row in table.rows:
        if not (row.cell(source) and row.cell(target)):
            raise table.error(
                row,
                f"an edge needs two nodes, but the row is {row.cells[:5]}. "
                "If it is a title or a note, start it with #.",
            )
    if target_first and not table.names:
        source, target = target, source

    edges: list[Edge] = [(row.cells[source], row.cells[target], {}) for row in table.rows]
    if table.names:
        _add_named_columns(table, edges, (source, target), weight)
    else:
        _check_first_row(table)
        _add_third_column(table, edges, weight)

    G = nx.DiGraph()
    G.add_edges_from(edges)
    if G.number_of_edges() < len(edges):
        G = nx.MultiDiGraph()
        G.add_edges_from(edges)
    warn_of_twins(path, "nodes", G)
    return G


def _end_columns(names: Sequence[str]) -> tuple[int, int]:
    """The columns named like source and target, or else the first two."""
    sources, targets = _named(names, SOURCE_WORDS), _named(names, TARGET_WORDS)
    if sources and targets:
        return sources[0], targets[0]
    first, second, *_ = [i for i, name in enumerate(names) if name] or [0, 1]
    return first, second


def _named(names: Sequence[str], choices: Sequence[str]) -> list[int]:
    """Columns called by one of `choices`; ``source_id`` counts, and ``source_type`` does not."""
    stems = [[w for w in words(name) if w not in ("node", "id", "name")] for name in names]
    return [i for choice in choices for i, stem in enumerate(stems) if stem == [choice]]


def _is_header(table: Table, row: Row, below: Sequence[Row]) -> bool:
    if sum(map(bool, row.cells)) < 2:
        return False
    ends = _end_columns(row.cells)
    names = [row.cells[end] for end in ends]
    if [name.lower() for name in names] == ["source", "target"]:
        return True
    weighted = "weight" in map(str.lower, row.cells[2:])
    return weighted or (
        all(is_heading(row, end, below) for end in ends) and not recurs(table, row, names)
    )


def _check_first_row(table: Table) -> None:
    """Stop at what may be a header with unusual names: a lone pair, where those are rare."""
    first = table.rows[0]
    if any(map(is_number, first.cells)) or recurs(table, first, first.cells[:2]):
        return
    degree = Counter(cell for row in table.rows for cell in row.cells[:2])
    lone_pairs = sum(degree[row.cells[0]] == degree[row.cells[1]] == 1 for row in table.rows)
    if lone_pairs < len(table.rows) / 4:
        raise table.error(
            first,
            f"{first.cells[:2]} may be a header or an edge, as no other row has these names. "
            "Call the columns source and target, in this row or in a new one above it.",
        )


def _add_named_columns(
    table: Table, edges: list[Edge], ends: tuple[int, int], weight: str | None
) -> None:
    weight_column = table.find_column(weight) if weight else None
    for column, name in enumerate(table.names):
        if column in ends or not name:
            continue
        filled = [
            (row, text, data)
            for row, (_, _, data) in zip(table.rows, edges, strict=True)
            if (text := row.cell(column))
        ]
        numeric = all(math.isfinite(table.number(text)) for _, text, _ in filled)
        for row, text, data in filled:
            if weight and column == weight_column:
                data[weight] = _weight(table, row, text)
            else:
                data[name] = table.number(text) if numeric else text


def _add_third_column(table: Table, edges: list[Edge], weight: str | None) -> None:
    narrowest = min(len(row.cells) for row in table.rows)
    for row, (_, _, data) in zip(table.rows, edges, strict=True):
        text = row.cell(2)
        if text.startswith("{"):  # What nx.write_edgelist leaves: a b {'weight': 2}
            found = re.search(rf"'{re.escape(weight or '')}':\s*([^,}}]*)", " ".join(row.cells[2:]))
            if weight and found:
                data[weight] = _weight(table, row, re.sub(r"^np\.\w+\(|\)$", "", found[1]))
        # A fourth column throughout is usually a time; a ragged one is an adjacency list.
        elif len(row.cells) > (4 if narrowest == 4 else 3):
            raise table.error(
                row,
                f"the row has {len(row.cells)} fields where source, target and weight are "
                "expected. Add a header, or double quotes around a field that holds the separator.",
            )
        elif text and weight:
            data["weight"] = _weight(table, row, text)


def _weight(table: Table, row: Row, text: str) -> float:
    value = table.number(text)
    if not 0 <= value < math.inf:
        raise table.error(
            row,
            f"the weight {text!r} is not a finite number of at least 0."
            + (number_hint(text) or " Mend it, or ignore weights: weight=None (--unweighted)."),
        )
    return value


def format_edge_list(G: nx.Graph, path: Path) -> bytes:
    if isolated := nx.number_of_isolates(G):
        warn(f"{path} leaves out {isolated} nodes that have no edge. GraphML would keep them.")
    edges = portable_copy(G, edge_reserved=("source", "target")).edges(data=True)
    names = list(dict.fromkeys(name for _, _, data in edges for name in data))
    rows = [[u, v, *map(data.get, names)] for u, v, data in edges]
    header = ["source", "target", *names]
    return format_table([header, *rows], SEPARATORS[format_suffix(path)]).encode()
