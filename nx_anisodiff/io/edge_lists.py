"""Tables with a row per edge: CSV, SNAP, KONECT, NetworkX's own, Parquet and Excel."""

import re
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from ..errors import warn
from .columns import end_columns, named_ends
from .edges import SECOND_MODE, Edges, edge_frame
from .headers import header_question, split_header
from .tables import Column, Table
from .twins import warn_of_twins


def edges_of(table: Table, weight: str | None, *asked: Column | None) -> Edges:
    """One arc per row. `asked` holds the user's columns for the source and the target."""
    places = [int(end) - 1 for end in asked if end and str(end).isdecimal() and int(end) > 0]
    places = [place for place in places if place < len(table.columns)]
    usual = [0, 1][: len(table.columns)]
    decided = split_header(
        table, lambda row: places or named_ends(row) or usual, [*asked, weight], ()
    )
    ends = end_columns(table, *asked)
    if table.source.has_suffix(".cites") and not table.names and not any(asked):
        ends.reverse()
    for end in ends:
        problem = "an edge needs two nodes. If this row is a title or a note, start it with #."
        table.refuse(table[end] == "", problem)

    tails, heads = (table.columns[end] for end in ends)
    if two_modes := bool(re.match(r"\s*%\s*bip\b", "".join(table.comments))):
        heads = pc.binary_join_element_wise(SECOND_MODE, heads, "")  # KONECT numbers each side.
    coded = pa.chunked_array(tails.chunks + heads.chunks).dictionary_encode()
    codes = np.concatenate([chunk.indices for chunk in coded.chunks])
    codes, order = pd.factorize(codes.reshape(2, -1).T.ravel())  # In the order of first mention.
    nodes = coded.chunks[-1].dictionary.take(order).to_pylist()
    # Two names that occur nowhere else are an edge if that is common, and they are not words.
    if not decided and (
        (np.bincount(codes)[codes] == 1).reshape(-1, 2).all(axis=1).mean() < 0.25
        or all(re.fullmatch(r"[^\d@/]{2,}", node) for node in nodes[:2])
    ):
        raise header_question(table)
    warn_of_twins(table.source.path, "nodes", nodes)

    roles = {"source": table.name(ends[0]), "target": table.name(ends[1])}
    roles["second side"] = f"named {SECOND_MODE}1 and so on" * two_modes
    attributes: dict[str, Any] = {}
    braced = not table.names and table[max(ends) + 1].str.startswith("{").any()
    weights = table.find(weight) if table.names else _third_field(table, max(ends) + 1, weight)
    for i in range(len(table.columns)):
        if weight and i == weights and i not in ends:
            attributes[weight if table.names or braced else "weight"] = _weights(table, i)
            roles["weight"] = table.name(i)
        elif i not in ends and any(table.names[i : i + 1]):
            numbers, cells = table.numbers(i), table[i].where(table[i] != "")
            numeric = np.isfinite(numbers).sum() == cells.count()
            attributes[table.names[i]] = numbers if numeric else cells.array
    frame = edge_frame(nodes, codes[::2], codes[1::2], attributes)
    return Edges(frame, not two_modes, table.account(roles))


def _third_field(table: Table, column: int, weight: str | None) -> int | None:
    """Without a header, the weight follows the second node."""
    if table[column].str.startswith("{").any():  # From nx.write_edgelist: a b {'weight': 2}
        data = pc.binary_join_element_wise(*table.columns[column:], " ")
        pattern = rf"^\{{(?:.*'{re.escape(weight or '')}':\s*(?:np\.\w+\()?([^,}})\s]*))?.*$"
        table.columns[column:] = [
            pc.utf8_trim(pc.replace_substring_regex(data, pattern, r"\1"), " ")
        ]
        return column if table.filled(column).any() else None
    # A further column throughout is usually a time; a ragged one is an adjacency list.
    timed = len(table.columns) == column + 2 and bool(table.filled(-1).all())
    lists = f"If rows list a node's neighbours, say {table.source.option('format', 'adjlist')}."
    table.refuse_wider(column + 1 + timed, f"but no header names them. {lists}")
    if column < len(table.columns) and not table.filled(column, column + 1).all():
        if weight:
            _weights(table, column)  # An error should come before a doubt.
        taken = "as the weight" if weight else "not at all"
        warn(f"{table.source.path}: only some rows have a third field, read {taken}. {lists}")
    return column


def _weights(table: Table, column: int) -> np.ndarray:
    values = table.numbers(column)
    table.refuse(
        table.filled(column, column + 1) & ~((values >= 0) & (values < np.inf)),
        "the weight <cell> is not a finite number of at least 0. Mend it, or say weight=None "
        "(--unweighted); if it is a node, say source= and target= (--source, --target).",
        column,
    )
    return values
