"""Tables that describe each node or point: numbers, and for nodes anything else too."""

from collections.abc import Collection, Hashable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from .arrays import ARRAY_KINDS, read_rows
from .columns import CLASS_WORDS, PLAIN_IDS
from .node_tables import NodeTable, read_node_table
from .nodes import warn_of_twins
from .sources import Source
from .tables import MISSING, Column, Table, is_grouped

# The ids; their rows, as a matrix if all cells are numbers, else a DataFrame; how they were read.
Descriptions = tuple[list[str], Any, str]
_VECTOR = r"[\[(]?\s*([-+.\deE]+(\s*[, ]\s*|[\])]?$)){2,}$"


def read_descriptions(
    source: Source, nodes: Collection[str], ignore: Collection[Column], use: str
) -> Descriptions:
    """A row for each node, from a table or an array. `use` is "features" or "points"."""
    if source.kind in ARRAY_KINDS:
        return read_rows(source, nodes)
    ignore = [ignore] if isinstance(ignore, str | int) else ignore
    found = read_node_table(source, nodes, ignore, use)
    return descriptions_in(found, nodes, {*map(found.table.column, ignore)}, use)


def descriptions_in(
    found: NodeTable, nodes: Collection[str], unused: set[int], use: str, *, named: bool = False
) -> Descriptions:
    """With `named`, a table of numbers is a DataFrame too, and keeps the names of its columns."""
    (table, key, ids), width = found, len(found.table.columns)
    hidden = ("", *CLASS_WORDS[:3], *PLAIN_IDS, "unnamed: 0")  # Classes would give the answer away.
    unused = unused | {i for i, name in enumerate(table.names) if name.lower() in hidden}
    unused |= {width - 1} if table.source.has_suffix(".content") else set()
    if not (used := [i for i in range(width) if i not in unused and i != key]):
        raise table.question(f" has no columns of {'numbers' if use == 'points' else use}.")
    problem = f"the row has {(short := table.n_fields.min())} fields, but the table has {width}."
    table.refuse((table.n_fields == short) & (short <= used[-1]), f"{problem} Start a note with #.")

    option = f"If another column holds the nodes, say {table.source.option('node_column')}."
    strangers = [node for node in ids if node not in nodes] if nodes else []
    if len(strangers) == len(ids):
        raise table.question(f" has no row for any node; they look like {[*nodes][:3]}. {option}")
    if key is not None and (again := table[key].duplicated().to_numpy()).any():
        line = table.lines[ids.index(ids[again.argmax()])]
        table.refuse(again, f"<cell> already has a row, on line {line}. Keep one. {option}", key)
    if strangers:
        warn_of_twins(table.source.path, "nodes", [*sorted({*nodes} - {*ids}), *strangers])

    rows = values_in(table, used, named=named, numeric=use == "points")
    shown = ", ".join(map(table.name, used[:8])) + f" and {len(used) - 8:,} more" * (len(used) > 8)
    left_out = ", ".join(table.name(i) for i in sorted(unused) if i != key)
    return ids, rows, found.account({use: shown, "left out": left_out})


def values_in(table: Table, used: Sequence[int], *, named: bool, numeric: bool = False) -> Any:
    """These columns as a DataFrame, or as a matrix if they hold only numbers and need no names."""
    parts = [_values(table, i, numeric=numeric) for i in used]
    names = pd.Series([*map(table.name, used)]).repeat([part[:1].size for part in parts])
    place = " " + (names.groupby(names.to_numpy()).cumcount() + 1).astype(str)
    names += place.where(names.duplicated(keep=False), "")
    if all(part.dtype == float and not np.isnan(part).any() for part in parts):
        matrix = np.column_stack(parts)
        return pd.DataFrame(matrix, columns=names.tolist()) if named else matrix
    return pd.concat(map(pd.DataFrame, parts), axis=1).set_axis(names.tolist(), axis=1)


def by_node(nodes: Sequence[Hashable], rows: Any) -> Any:
    """The rows in a form that `propagate` takes: a vector by node, or a DataFrame."""
    if isinstance(rows, pd.DataFrame):
        return rows.set_axis(pd.Index(nodes, dtype=object, name="node", tupleize_cols=False))
    return dict(zip(nodes, rows, strict=True))


def _values(table: Table, column: int, *, numeric: bool) -> np.ndarray:
    """A column as numbers, as a matrix if each cell is a vector, or else as text."""
    if np.isfinite(numbers := table.numbers(column)).all():
        return numbers
    cells, lower = table[column], table[column].str.lower()
    missing = lower.isin(() if numeric else MISSING).to_numpy(bool)
    if not (odd := ~np.isfinite(numbers) & ~missing).any():
        return numbers
    if lower[~missing].isin(["true", "false"]).all():
        return np.where(missing, np.nan, (lower == "true").to_numpy(float))
    grouped = all(map(is_grouped, cells[odd].iloc[:100]))
    if not grouped and cells[odd].str.match(_VECTOR).all():
        parts = cells[~missing].astype(object).str.findall(r"[-+.\deE]+")
        with suppress(ValueError):  # Of different lengths, or not numbers after all.
            if np.isfinite(vectors := np.array(parts.tolist(), float)).all():
                return pd.DataFrame(vectors, parts.index).reindex(table.lines).to_numpy()
    problem = f"<cell> in column {table.name(column)!r} is not a finite number. Mend it, or leave "
    problem += "the column out with ignore= (--ignore)."
    table.refuse(odd & (numeric or grouped or np.isinf(numbers)), problem, column)
    return cells.where(cells != "").to_numpy(object, na_value=None)
