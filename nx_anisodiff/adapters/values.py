"""Read known numbers, tags and positives, in any of the forms that users hold them."""

import math
from collections.abc import Hashable, Iterable, Mapping
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import AnisodiffError
from ..linalg.matrices import Floats
from ..targets import Tags, Targets, check_size, in_order
from .base import Adapter, is_frame, is_missing, plain
from .features import names_in
from .labels import known_by_row
from .nodes import to_mask


def to_numbers(adapter: Adapter, values: Any, what: str) -> tuple[Floats, list[Hashable] | None]:
    """A row per node, with NaN where nothing is known; and the columns' names, if it has columns."""
    columns: dict[Hashable, Any] | None = None
    if is_frame(values):
        if values.columns.has_duplicates:
            raise AnisodiffError(f"{what} has two columns of one name. Rename one.")
        columns = dict(values.items())
    elif not isinstance(values, str) and names_in(values):
        columns = {name: name for name in values}
    if columns is not None:
        check_size(len(adapter.nodes), len(columns), "columns")
        parts = [_placed(adapter, known_by_row(adapter, c, what), what) for c in columns.values()]
        if not parts or any(part.ndim > 1 for part in parts):
            raise AnisodiffError(f"{what} must have one or more columns, with a number in each cell.")
        return np.column_stack(parts), list(columns)
    table = _placed(adapter, known_by_row(adapter, values, what, _is_gap), what)
    return (table, list(range(table.shape[1]))) if table.ndim > 1 else (table[:, np.newaxis], None)


def to_tags(adapter: Adapter, tags: Any) -> Tags:
    """Read a collection of tags per node, or a table with a 0 or a 1 for each node and tag."""
    n = len(adapter.nodes)
    if sparse.issparse(tags):
        check_size(*tags.shape, "tags")
        tags = tags.toarray()
    named = isinstance(tags, list | tuple) and names_in(tags) and adapter.attribute(tags[0])
    if is_frame(tags) or named or getattr(tags, "ndim", 1) == 2:
        return _tags_from_table(adapter, *to_numbers(adapter, tags, "tags"))

    known = known_by_row(adapter, tags, "tags", _is_gap)
    rows, collections = sorted(known), []
    for row in rows:
        cell = known[row]
        several = isinstance(cell, Iterable) and not isinstance(cell, str | bytes)
        own = [plain(name) for name in cell] if several else [plain(cell)]
        if isinstance(cell, Mapping) or not all(isinstance(name, Hashable) for name in own):
            raise AnisodiffError(
                f"Node {adapter.nodes[row]!r} has the tags {cell!r}. Give a set or a list of "
                "hashable tags, such as strings."
            )
        own = [name for name in own if not is_missing(name)]
        # A set's own order differs from process to process.
        collections.append(sorted(own, key=repr) if isinstance(cell, set | frozenset) else own)
    names = in_order([name for own in collections for name in own])
    if not names:
        raise AnisodiffError("tags holds no tag: give at least one node one.")
    check_size(n, len(names), "tags")
    column, has = {name: j for j, name in enumerate(names)}, np.zeros((len(rows), len(names)), bool)
    for i, own in enumerate(collections):
        has[i, [column[name] for name in own]] = True
    return Tags(n, np.array(rows), has, names)


def to_weights(adapter: Adapter, nodes: Any, what: str) -> Floats:
    """A weight for each node, 0 unless it is one of `nodes` or they give it one."""
    keyed = isinstance(nodes, str | Mapping)
    if hasattr(nodes, "iloc") and nodes.ndim == 1 and nodes.dtype.kind in "iuf":
        if nodes.dtype.kind != "f" and not nodes.dropna().isin([0, 1]).all():
            raise AnisodiffError(
                f"{what} is a Series of whole numbers, which may be nodes or weights. "
                "For nodes pass its tolist(), and for a weight by node its to_dict()."
            )
        keyed = True
    elif hasattr(nodes, "iloc") and nodes.ndim == 1:
        keyed = all(isinstance(cell, bool | np.bool_) for cell in nodes.dropna())
    if not keyed:
        return to_mask(adapter, () if nodes is None else nodes, what).astype(float)
    weights = np.nan_to_num(_placed(adapter, known_by_row(adapter, nodes, what), what))
    if weights.ndim > 1 or (weights < 0).any():
        row = int(np.argmin(weights.reshape(len(weights), -1)[:, 0]))
        raise AnisodiffError(
            f"{what} gives node {adapter.nodes[row]!r} the weight {weights[row]}. "
            "A weight must be one number, 0 or more."
        )
    return weights


def to_positives(weights: Floats) -> Targets:
    """The nodes that have a weight."""
    if not len(rows := np.flatnonzero(weights)):
        raise AnisodiffError("positives holds no node: give at least one, with a weight above 0.")
    relative = (weights[rows] / weights.max()).clip(1e-300)
    return Targets(len(weights), rows, np.ones((len(rows), 1)), [True], weights=relative)


def _tags_from_table(adapter: Adapter, table: Floats, names: list[Hashable] | None) -> Tags:
    rows = np.flatnonzero(~np.isnan(table).all(axis=1))
    if len(odd := np.argwhere((table[rows] != 0) & (table[rows] != 1))):
        row, column = rows[odd[0, 0]], odd[0, 1]
        raise AnisodiffError(
            f"tags has {table[row, column]} for node {adapter.nodes[row]!r} and tag "
            f"{(names or [0])[column]!r}. A table of tags must hold 0 or 1, except that the whole "
            "row of a node whose tags are unknown is missing."
        )
    if not table[rows].any():
        raise AnisodiffError("tags holds no tag: give at least one node one.")
    check_size(*table.shape, "tags")
    return Tags(len(table), rows, table[rows] > 0, names or [0])


def _is_gap(cell: Any) -> bool:
    return (isinstance(cell, str) or not hasattr(cell, "__len__")) and is_missing(cell)


def _placed(adapter: Adapter, known: dict[int, Any], what: str) -> Floats:
    """A number, or a row of as many numbers, for each node."""

    def number(row: int, cell: Any) -> float:
        if _is_gap(cell):
            return math.nan
        if isinstance(cell, Real | Decimal | np.bool_) and abs(float(min(cell, 1e309))) < math.inf:
            return float(cell)
        raise AnisodiffError(
            f"{what} gives node {adapter.nodes[row]!r} the value {plain(cell)!r}. Give a finite "
            "number, or None if it is unknown." + " For classes, use propagate." * isinstance(cell, str)
        )

    def is_row(cell: Any) -> bool:
        return isinstance(cell, list | tuple | np.ndarray)

    first = next(iter(known.values()), None)
    table = np.full((len(adapter.nodes), *([len(first)] if is_row(first) else [])), np.nan)
    for row, cell in known.items():
        if table.ndim == 1:
            table[row] = number(row, cell)
        elif is_row(cell) and len(cell) == table.shape[1] > 0:
            table[row] = [number(row, part) for part in cell]
        else:
            raise AnisodiffError(
                f"{what} gives node {adapter.nodes[row]!r} {cell!r}, but another node "
                f"{table.shape[1]} numbers. Give each node as many, with None for a gap."
            )
    return table
