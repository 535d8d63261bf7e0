"""Tables and arrays that describe each node or point."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.adapters.features import Vectors
from nx_anisodiff.data.adapters.frames import node_index
from nx_anisodiff.data.names import numbered as distinct
from nx_anisodiff.data.vectors import spread

from .arrays import ARRAY_KINDS, read_array
from .node_tables import NodeTable, read_node_table
from .nodes import Nodes, numbered, warn_of_twins
from .sources import Source
from .tables import Column, Table

# The ids; their rows, as a DataFrame unless they are an array; and how they were read.
Descriptions = tuple[list[str], Any, str]

# Classes would give the answer away.
_NO_FEATURES = "class", "label", "target", "node", "id"
_MEND = "is not a finite number. Mend it, or leave the column out with ignore= (--ignore)."


def read_descriptions(
    source: Source, nodes: Nodes, ignore: Collection[Column], use: str
) -> Descriptions:
    """A row for each node, from a table or an array. `use` is "features" or "points"."""
    if source.kind not in ARRAY_KINDS:
        ignore = [ignore] if isinstance(ignore, str | int) else ignore
        found = read_node_table(source, nodes, ignore, use)
        return descriptions_in(found, nodes, {*map(found.table.column, ignore)}, use)
    array = read_array(source)
    ids = numbered(source, np.arange(array.shape[0]), nodes)
    if (
        array.dtype.kind == "U"
        or not np.isfinite(array.data if sparse.issparse(array) else array).all()
    ):
        raise AnisodiffError(f"{source.path} must hold finite numbers. Fill in any gaps.")
    account = f"{ARRAY_KINDS[source.kind]}; nodes: rows from {ids[0]}"
    return ids, array.astype(np.float64).reshape(len(ids), -1), account


def descriptions_in(found: NodeTable, nodes: Nodes, unused: set[int], use: str) -> Descriptions:
    """Points, and numbers that have no header, come as an array."""
    (table, key, ids, _), width = found, len(found.table.columns)
    unused = unused | {i for i, name in enumerate(table.names) if name.lower() in _NO_FEATURES}
    unused |= {width - 1} if table.source.has_suffix(".content") else set()
    if not (used := [i for i in found.others if i not in unused]):
        raise table.question(f" has no columns of {'numbers' if use == 'points' else use}.")
    problem = f"the row has {(short := table.n_fields.min())} fields, but the table has {width}."
    table.refuse((table.n_fields == short) & (short <= used[-1]), f"{problem} Start a note with #.")
    option = f"If another column holds the nodes, say {table.source.option('node_column')}."
    strangers = [node for node in ids if node not in nodes] if nodes else []
    if len(strangers) == len(ids):
        raise table.question(f" has no row for any node; they look like {[*nodes][:3]}. {option}")
    if key is not None and (again := table.texts(key).duplicated().to_numpy()).any():
        line = table.lines[ids.index(ids[again.argmax()])]
        table.refuse(again, f"<cell> already has a row, on line {line}. Keep one. {option}", key)
    if strangers:
        warn_of_twins(table.source.path, "nodes", [*sorted({*nodes} - {*ids}), *strangers])
    rows = spread(frame_of(table, used))
    if (use == "points" or not table.names) and _are_numbers(rows):
        rows = rows.to_numpy(float)
    elif use == "points":
        rows = np.column_stack([table.finite(i, _MEND) for i in used])
    left_out = sorted(unused - {key})
    return ids, rows, found.account({use: used, "left out": left_out})


def frame_of(table: Table, columns: Sequence[int]) -> pd.DataFrame:
    values = dict(zip(distinct(map(table.name, columns)), map(table.values, columns), strict=True))
    for i, cells in zip(columns, values.values(), strict=True):
        if cells.dtype.kind == "f":
            table.refuse(np.isinf(cells), f"<cell> in column {table.name(i)!r} {_MEND}", i)
    return pd.DataFrame(values, range(len(table)))


def by_node(nodes: Sequence[Hashable], rows: Any, *, vectors: bool = False) -> Any:
    """The rows as a DataFrame, or as a vector by node: an array always, and numbers if asked."""
    if isinstance(rows, pd.DataFrame) and not (vectors and _are_numbers(rows)):
        return rows.set_axis(node_index(nodes, "node"))
    named = isinstance(rows, pd.DataFrame)
    found = Vectors(zip(nodes, rows.to_numpy(float) if named else rows, strict=True))
    found.labels = rows.columns.tolist() if named else None
    return found


def _are_numbers(frame: pd.DataFrame) -> bool:
    return all(kind.kind in "biuf" for kind in frame.dtypes) and frame.notna().all(axis=None)
