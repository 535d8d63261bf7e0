"""Files that describe each node or point: numbers, and for nodes anything else too."""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import AnisodiffError, warn
from .arrays import ARRAY_KINDS, read_array
from .columns import CLASS_WORDS, PLAIN_IDS
from .files import frugal_arrow
from .node_tables import NodeTable, is_content, numbered, read_node_table
from .sources import Source
from .tables import MISSING, Column, Table, is_number, number_hint
from .twins import warn_of_twins

_AMOUNT = r"(?:-?[$€£¥] ?-?[\d.,]+|-?[\d.,]+ ?[$€£¥%])$"
_VECTOR = r"[\[(]?\s*(?:[-+.\deE]+(?:\s*[, ]\s*|[\])]?$)){2,}"


@frugal_arrow()
def read_descriptions(
    source: Source,
    nodes: Collection[str],
    key: Column | None = None,
    ignore: Collection[Column] = (),
    *,
    use: str = "features",
    answers: pd.DataFrame | None = None,
) -> tuple[list[str], Any, str]:
    """The ids, a row for each, and how the file was read.

    The rows are a matrix if all cells are numbers, and otherwise a DataFrame. A column that has
    the name and the values of one in `answers` is left out: it would hand every node its answer.
    """
    if source.kind in ARRAY_KINDS:
        array = read_array(source)
        ids = numbered(source, np.arange(array.shape[0]), nodes)
        stored = array.data if sparse.issparse(array) else array
        if array.dtype.kind == "U" or not np.isfinite(stored).all():
            raise AnisodiffError(f"{source.path} must hold finite numbers. Fill in any gaps.")
        rows = array.astype(np.float64).reshape(len(ids), -1)
        return ids, rows, f"{ARRAY_KINDS[source.kind]}; nodes: rows from {ids[0]}"

    ignore = [ignore] if isinstance(ignore, str | int) else ignore
    found = read_node_table(source, nodes, key, ignore, use=use)
    table, width = found.table, len(found.table.columns)
    hidden = (*CLASS_WORDS[:3], *PLAIN_IDS, "unnamed: 0")
    unused = {*map(table.column, ignore), *[width - 1] * is_content(source)}
    unused |= {i for i in range(width) if table.name(i).casefold() in hidden} - {found.key}
    for name, values in () if answers is None else answers.items():
        if (i := table.find(name)) is not None and not is_number(name):
            cells = table[i].set_axis(found.ids)[~pd.Index(found.ids).duplicated()]
            given = values.dropna().astype(str)
            unused |= (
                {i} if (cells.astype(object).reindex(given.index) == given).mean() > 0.5 else set()
            )
    unnamed = {i for i, name in enumerate(table.names) if not name}
    used = sorted({*range(width)} - unused - unnamed - {found.key})
    if not used:
        raise table.question(f" has no columns of {'numbers' if use == 'points' else use}.")
    short = table.n_fields.min()
    problem = f"the row has {short} fields, but the table has {width}. Start a note with #."
    table.refuse((table.n_fields == short) & (short <= used[-1]), problem)
    _check_ids(found, nodes)

    columns: dict[str, Any] = {}
    for i in used:
        for name, values in _values(table, i, numeric=use == "points").items():
            columns[f"{name} ({i + 1})" if name in columns else name] = values
    plain = all(v.dtype == float and not np.isnan(v).any() for v in columns.values())
    rows = np.column_stack([*columns.values()]) if plain else pd.DataFrame(columns)
    names = ", ".join(map(table.name, used[:8])) + f" and {len(used) - 8:,} more" * (len(used) > 8)
    left_out = ", ".join(map(table.name, sorted(unused)))
    return found.ids, rows, found.account({use: names, "left out": left_out})


def by_node(nodes: Sequence[Hashable], rows: Any) -> Any:
    """The rows in a form that `propagate` takes: a vector by node, or a DataFrame."""
    if isinstance(rows, pd.DataFrame):
        return rows.set_axis(pd.Index(nodes, dtype=object, name="node", tupleize_cols=False))
    return dict(zip(nodes, rows, strict=True))


def _check_ids(found: NodeTable, nodes: Collection[str]) -> None:
    table, ids = found.table, pd.Index(found.ids, dtype=object)
    option = f"If another column holds the nodes, say {table.source.option('node_column')}."
    strangers = ids[~ids.isin([*nodes])] if nodes else ids[:0]
    if len(strangers) == len(ids):
        raise table.question(f" has no row for any node; they look like {[*nodes][:3]}. {option}")
    if found.key is not None and not ids.is_unique:
        line = table.lines[found.ids.index(ids[ids.duplicated()][0])]
        problem = f"<cell> already has a row, on line {line}. Keep one. {option}"
        table.refuse(ids.duplicated(), problem, found.key)
    if len(strangers):
        warn_of_twins(table.source.path, "nodes", [*{*nodes}.difference(found.ids), *strangers])


def _values(table: Table, column: int, *, numeric: bool) -> dict[str, Any]:
    """A column as numbers, as several if each cell is a vector, or else as text."""
    name, numbers = table.name(column), table.numbers(column)
    if np.isfinite(numbers).all():
        return {name: numbers}
    cells = table[column]
    lower = cells.str.lower()
    missing = lower.isin(MISSING).to_numpy(bool)
    odd = ~np.isfinite(numbers) & ~(missing & (not numeric))
    if not odd.any():
        return {name: numbers}
    if lower[odd].isin(["true", "false"]).all() and not np.isfinite(numbers).any():
        return {name: np.where(missing, np.nan, (lower == "true").to_numpy(float))}
    hint = number_hint(cells[odd].iloc[0])
    if not hint and cells[~missing].str.match(_VECTOR).all() and not (numeric and missing.any()):
        parts = cells[~missing].astype(object).str.findall(r"[-+.\deE]+")
        if parts.str.len().nunique() == 1:
            vectors = pd.DataFrame(parts.tolist(), parts.index).apply(
                pd.to_numeric, errors="coerce"
            )
            if np.isfinite(vectors).all(axis=None):
                vectors = vectors.reindex(table.lines).astype(float)
                return {f"{name} {i + 1}": part.to_numpy() for i, part in vectors.items()}
    problem = f"<cell> in column {name!r} is not a finite number"
    advice = hint or "Mend it, or leave the column out with ignore= (--ignore)."
    if numeric or np.isinf(numbers[odd]).all() or all(map(number_hint, cells[odd].iloc[:100])):
        table.refuse(odd, f"{problem}. {advice}", column)
    if odd.sum() <= np.isfinite(numbers).sum() or cells[odd].str.match(_AMOUNT).all():
        problem = problem.replace("<cell>", repr(cells[odd].iloc[0][:60]))
        place = f"{table.source.path}, line {table.lines[odd.argmax()]}"
        warn(f"{place}: {problem}, so the whole column is read as text. {advice}")
    elif len(categories := cells.unique()) <= 1000:
        warn_of_twins(table.source.path, f"values of {name!r}", categories)
    return {name: np.where(cells == "", None, cells.to_numpy(object))}
