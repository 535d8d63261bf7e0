"""Tables with a row per edge: CSV, SNAP, KONECT, NetworkX's own, Parquet and Excel."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import warn
from .columns import end_columns, named_ends
from .edges import Edges, edge_frame
from .files import format_suffix
from .headers import header_question, split_header
from .matrices import SECOND_MODE, as_matrix
from .tables import Column, Table, filled, is_number, number_hint
from .twins import warn_of_twins


def edges_of(
    table: Table, weight: str | None, source: Column | None = None, target: Column | None = None
) -> Edges:
    """One arc per row. Whether the two directions are one edge is for `propagate` to settle."""
    if source is None and target is None and (matrix := as_matrix(table, weight)):
        return matrix
    cited_first = table.source.citations or format_suffix(table.source.path) == ".cites"
    places = [int(end) - 1 for end in (source, target) if end and str(end).isdecimal()]
    third = table[2].iloc[0]
    decided = split_header(
        table,
        lambda row: places or named_ends(row) or [0, 1],
        asked=(source, target, weight),
        needs_names=len(table.columns) > 4 or bool(third and not is_number(third)),
    )
    ends = end_columns(table, source, target)
    if cited_first and not table.names and source is None:
        ends.reverse()
    for end in ends:
        problem = "an edge needs two nodes. If this row is a title or a note, start it with #."
        table.refuse(table[end] == "", problem)

    cells = [table.columns[end] for end in ends]
    two_modes = bool(table.comments and re.match(r"%\s*bip\b", table.comments[0]))
    if two_modes:  # KONECT numbers each side from 1.
        cells[1] = pc.binary_join_element_wise(SECOND_MODE, cells[1], "")
    nodes, pairs = _number_nodes(cells)
    if not decided and not _lone_pair_is_data(nodes, pairs):
        raise header_question(table)
    warn_of_twins(table.source.path, "nodes", nodes)

    roles = {"source": table.name(ends[0]), "target": table.name(ends[1])}
    attributes: dict[str, Any] = {}
    weights = table.find(weight)
    for i, name in enumerate(table.names):
        if name and i not in ends and i != weights:
            attributes[name] = _attribute(table, i)
        elif weight and i == weights:
            attributes[weight], roles["weight"] = _weights(table, i), name
    if not table.names and (column := _unnamed_weights(table, ends, weight)) is not None:
        attributes["weight"], roles["weight"] = _weights(table, column), table.name(column)
    roles["second side"] = f"named {SECOND_MODE}1 and so on" * two_modes
    frame = edge_frame(nodes, pairs[:, 0], pairs[:, 1], attributes)
    return Edges(frame, not two_modes, table.account(roles))


def _number_nodes(ends: list[pa.ChunkedArray]) -> tuple[list[str], np.ndarray]:
    """The nodes in the order of their first mention, and each edge as two positions among them."""
    coded = pa.chunked_array(ends[0].chunks + ends[1].chunks).dictionary_encode()
    codes = np.concatenate([chunk.indices for chunk in coded.chunks])
    positions, order = pd.factorize(codes.reshape(2, -1).T.ravel())
    return coded.chunks[-1].dictionary.take(order).to_pylist(), positions.reshape(-1, 2)


def _lone_pair_is_data(nodes: list[str], pairs: np.ndarray) -> bool:
    """Two names that occur nowhere else are an edge if that is common, and they are not words."""
    lone = (np.bincount(pairs.ravel())[pairs] == 1).all(axis=1)
    return lone.mean() >= 0.25 and not all(re.fullmatch(r"[^\d@/]{2,}", n) for n in nodes[:2])


def _attribute(table: Table, column: int) -> Any:
    cells = table[column][filled(table.columns[column])]
    if cells.empty or any(map(str.isdigit, cells.iloc[0])):
        numbers = table.numbers(column)
        if np.isfinite(numbers).sum() == len(cells):
            return numbers
    return cells.reindex(table.lines).array


def _unnamed_weights(table: Table, ends: list[int], weight: str | None) -> int | None:
    """Without a header, the weight follows the second node."""
    column = max(ends) + 1
    if column >= len(table.columns):
        return None
    if table[column].str.startswith("{").any():  # From nx.write_edgelist: a b {'weight': 2}
        data = pc.binary_join_element_wise(*table.columns[column:], " ")
        pattern = rf"'{re.escape(weight or '')}':\s*(?:np\.\w+\()?([^,}})\s]*)"
        found = pc.replace_substring_regex(data, rf"^\{{(?:.*{pattern})?.*$", r"\1")
        table.columns[column:] = [pc.utf8_trim_whitespace(found)]
        return column if weight and filled(table.columns[column]).any() else None
    # A further column throughout is usually a time; a ragged one is an adjacency list.
    timed = len(table.columns) == column + 2 and filled(table.columns[-1]).all()
    lists = (
        f"If each row lists a node's neighbours, say {table.source.option('format', 'adjlist')}."
    )
    table.refuse_wider(
        column + 1 + timed,
        "where source, target and weight are expected. Add a header, or double quotes around a "
        f"field that holds the separator. {lists}",
    )
    if not filled(table.columns[column]).all():
        if weight:
            _weights(table, column)  # An error should come before a doubt.
        taken = "as the weight" if weight else "not at all"
        warn(f"{table.source.path}: only some rows have a third field, read {taken}. {lists}")
    return column if weight else None


def _weights(table: Table, column: int) -> np.ndarray:
    values = table.numbers(column)
    bad = filled(table.columns[column]) & ~((values >= 0) & (values < np.inf))
    advice = number_hint(table[column].iloc[int(bad.argmax())]) or (
        "Mend it, or ignore weights: weight=None (--unweighted)."
        + " If it is a node, say source= and target= (--source, --target)." * (not table.names)
    )
    table.refuse(bad, f"the weight <cell> is not a finite number of at least 0. {advice}", column)
    return values
