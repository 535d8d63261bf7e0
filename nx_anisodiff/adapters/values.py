"""Read known numbers, tags and positives, in any of the forms that users hold them."""

import math
from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import AnisodiffError
from ..linalg.matrices import Floats
from ..tasks import Classes, Numbers, Positives, Tags, check_size, in_order
from .base import Adapter, is_frame, is_missing, plain
from .features import names_in
from .labels import known_by_row, unknown_to_model
from .nodes import to_mask
from .writing import TAG_SEPARATOR

#: It leaves room for errors and intervals, which may be larger than any value.
MAX_VALUE = 1e300


def to_numbers(adapter: Adapter, values: Any, what: str) -> tuple[Floats, list[Hashable] | None]:
    """A row per node, with NaN where nothing is known; and the names of any columns."""
    columns: dict[Hashable, Any] | None = None
    if is_frame(values):
        if values.columns.has_duplicates:
            raise AnisodiffError(f"{what} has two columns of one name. Rename one.")
        columns = dict(values.items())
    elif not isinstance(values, str) and names_in(values):
        columns = {name: name for name in values}
    if columns is not None:
        check_size(len(adapter.nodes), len(columns), "columns")
        parts = [
            _placed(adapter, known_by_row(adapter, c, what, _is_gap), what)
            for c in columns.values()
        ]
        if not parts or any(part.ndim > 1 for part in parts):
            raise AnisodiffError(
                f"{what} must have one or more columns, with a number in each cell."
            )
        return np.column_stack(parts), list(columns)
    known = known_by_row(adapter, values, what, _is_gap)
    first: Any = next(iter(known.values()), None)
    if _is_row(first):
        check_size(len(adapter.nodes), len(first), "tags" if what == "tags" else "columns")
    table = _placed(adapter, known, what)
    return (table, list(range(table.shape[1]))) if table.ndim > 1 else (table[:, np.newaxis], None)


def number_tasks(table: Floats, columns: list[Hashable] | None) -> list[Numbers]:
    """Columns that are known at the same nodes are learned together."""
    known = ~np.isnan(table)
    if not known.any(axis=0).all():
        where = "" if columns is None else f" in column {columns[known.any(axis=0).argmin()]!r}"
        raise AnisodiffError(f"values holds no number{where}: give at least one node one.")
    groups: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(known.T):
        groups.setdefault(pattern.tobytes(), []).append(column)
    return [Numbers.standardized(table, group) for group in groups.values()]


def to_tags(adapter: Adapter, tags: Any, like: Tags | None = None) -> Tags:
    """Read the tags. If they are to be `like` those of a fitted model, there need be none."""
    found = _read_tags(adapter, {} if tags is None and like is not None else tags)
    if like is None:
        if not found.given.any():
            raise AnisodiffError("tags holds no tag: give at least one node one.")
        return found
    has = np.zeros((len(found), len(like.names)), bool)
    for name, column in zip(found.names, found.given.T, strict=True):
        if name in like.names:
            has[:, like.names.index(name)] = column
        elif column.any():
            raise unknown_to_model(adapter.nodes[found.rows[column][0]], "tag", name, like.names)
    return Tags(found.n_nodes, found.rows, has, like.names)


def _read_tags(adapter: Adapter, tags: Any) -> Tags:
    """A collection of tags per node, or a table with a 0 or a 1 for each node and tag."""
    n = len(adapter.nodes)
    if sparse.issparse(tags):
        if tags.ndim != 2:
            raise AnisodiffError(
                "A matrix of tags needs a row for each node, and a column for each tag."
            )
        check_size(tags.shape[0], tags.shape[1], "tags")
        tags = tags.toarray()
    named = isinstance(tags, list | tuple) and names_in(tags) and adapter.attribute(tags[0])
    if is_frame(tags) or named or getattr(tags, "ndim", 1) == 2:
        return _tags_from_table(adapter, *to_numbers(adapter, tags, "tags"))

    known = known_by_row(adapter, tags, "tags", _is_gap)
    if _are_rows_of_flags(list(known.values())):
        table = _placed(adapter, known, "tags")
        return _tags_from_table(adapter, table, list(range(table.shape[1])))
    rows = sorted(known)
    collections = [_own_tags(adapter.nodes[row], known[row]) for row in rows]
    names = in_order([name for own in collections for name in own])
    check_size(n, len(names), "tags")
    column, has = {name: j for j, name in enumerate(names)}, np.zeros((len(rows), len(names)), bool)
    for i, own in enumerate(collections):
        has[i, [column[name] for name in own]] = True
    return Tags(n, np.array(rows, int), has, names)


def to_weights(adapter: Adapter, nodes: Any, what: str) -> Floats:
    """A weight for each node, 0 unless it is one of `nodes` or they give it one."""
    if isinstance(nodes, str) and adapter.find(nodes) is not None and not adapter.attribute(nodes):
        raise AnisodiffError(f"{what} must be a collection. For this one node, pass {[nodes]!r}.")
    if not _gives_weights(adapter, nodes, what):
        return to_mask(adapter, () if nodes is None else nodes, what).astype(float)
    known = known_by_row(adapter, nodes, what, _is_gap)
    weights = np.zeros(len(adapter.nodes))
    for row, cell in known.items():
        weights[row] = -1 if _is_row(cell) else _number(adapter, row, cell, what)
        if weights[row] < 0:
            raise AnisodiffError(
                f"{what} gives node {adapter.nodes[row]!r} the weight {plain(cell)!r}. "
                "A weight must be one number, 0 or more."
            )
    return weights


def to_positives(weights: Floats, needed: bool = True) -> Positives:
    """The nodes that have a weight."""
    if not len(rows := np.flatnonzero(weights)) and needed:
        raise AnisodiffError("positives holds no node: give at least one, with a weight above 0.")
    relative = (weights[rows] / (weights.max() or 1)).clip(1e-300)
    return Positives(len(weights), rows, np.ones((len(rows), 1)), [True], weights=relative)


def to_examples(positive: Floats, negative: Floats) -> Classes:
    """Weights count within each class, where they are scaled to a mean of 1."""
    rows, weights = np.flatnonzero((positive > 0) | (negative > 0)), np.zeros(len(positive))
    for own in positive, negative:
        if own.any():
            relative = own[own > 0] / own.max()
            weights[own > 0] = relative / relative.mean()
    codes = (positive[rows] > 0).astype(int)
    return Classes(len(positive), rows, codes, [False, True], weights=weights[rows].clip(1e-9))


def _could_be_nodes(adapter: Adapter, floats: Any) -> bool:
    """A gap makes floats of a column of ids."""
    whole = floats.is_unique and not (floats % 1).any()
    return bool(whole) and all(adapter.find(int(x)) is not None for x in floats)


def _gives_weights(adapter: Adapter, nodes: Any, what: str) -> bool:
    """Whether `nodes` holds a number or a flag for each node, and not the nodes themselves."""
    if is_frame(nodes):
        raise AnisodiffError(f"{what} is a whole DataFrame. Pass its index, or one of its columns.")
    if hasattr(nodes, "iloc"):
        filled = nodes.dropna()
        whole = nodes.dtype.kind in "iu" or (
            nodes.dtype.kind == "f" and _could_be_nodes(adapter, filled)
        )
        if whole and not filled.isin([0, 1]).all():
            raise AnisodiffError(
                f"{what} is a Series of whole numbers, which may be nodes or weights. "
                "For nodes pass its dropna().astype(int).tolist(), and for a weight by node its "
                "to_dict()."
            )
        return nodes.dtype.kind in "iuf" or _are_booleans(nodes.dropna())
    if _is_row(nodes):
        # A list of nodes has no reason to name the nodes 0 and 1 over and over.
        return _are_booleans(nodes) or (len(nodes) == len(adapter.nodes) > 2 and _are_flags(nodes))
    return isinstance(nodes, str | Mapping)


def _own_tags(node: Hashable, cell: Any) -> list[Hashable]:
    several = isinstance(cell, Iterable) and not isinstance(cell, str | bytes)
    if isinstance(cell, str):  # as we write them, and as files have them
        cell, several = [part.strip() for part in cell.split(TAG_SEPARATOR)], True
    with suppress(TypeError):
        own = list(dict.fromkeys(map(plain, cell if several else [cell])))
        if not isinstance(cell, Mapping):
            own = [name for name in own if not is_missing(name)]
            # A set's own order differs from process to process.
            return sorted(own, key=repr) if isinstance(cell, set | frozenset) else own
    raise AnisodiffError(
        f"Node {node!r} has the tags {cell!r}. Give a set or a list of hashable tags, "
        "such as strings."
    )


def _tags_from_table(adapter: Adapter, table: Floats, names: list[Hashable] | None) -> Tags:
    rows = np.flatnonzero(~np.isnan(table).all(axis=1))
    if len(odd := np.argwhere((table[rows] != 0) & (table[rows] != 1))):
        row, column = rows[odd[0, 0]], odd[0, 1]
        raise AnisodiffError(
            f"tags has {table[row, column]} for node {adapter.nodes[row]!r} and tag "
            f"{(names or [0])[column]!r}. A table of tags must hold 0 or 1, except that the whole "
            "row of a node whose tags are unknown is missing."
        )
    check_size(len(table), table.shape[1], "tags")
    return Tags(len(table), rows, table[rows] > 0, names or [0])


def _is_gap(cell: Any) -> bool:
    if isinstance(cell, np.ndarray):
        return cell is np.ma.masked
    return (isinstance(cell, str) or not hasattr(cell, "__len__")) and is_missing(cell)


def _is_row(cell: Any) -> bool:
    return (
        isinstance(cell, list | tuple | np.ndarray)
        and getattr(cell, "ndim", 1) > 0
        and len(cell) > 0
    )


def _are_booleans(cells: Iterable[Any]) -> bool:
    return all(isinstance(cell, bool | np.bool_) for cell in cells)


def _are_flags(cells: Iterable[Any]) -> bool:
    return all(isinstance(cell, Real | np.bool_) and cell in (0, 1) for cell in cells)


def _are_rows_of_flags(cells: list[Any]) -> bool:
    """Whether these are a table's rows. As collections, they would repeat the tag 0 or 1."""
    return bool(cells) and all(_is_row(c) and len(c) > 2 and _are_flags(c) for c in cells)


def _number(adapter: Adapter, row: int, cell: Any, what: str) -> float:
    if _is_gap(cell):
        return math.nan
    # NumPy counts a length of time among the whole numbers.
    if isinstance(cell, Real | Decimal | np.bool_) and not isinstance(cell, np.timedelta64):
        with suppress(OverflowError):
            if abs(float(cell)) <= MAX_VALUE:
                return float(cell)
    advice = " For classes, use propagate." if isinstance(cell, str) and what == "values" else ""
    raise AnisodiffError(
        f"{what} gives node {adapter.nodes[row]!r} the value {plain(cell)!r}. Give a finite "
        f"number of at most {MAX_VALUE:g} in size, or None if it is unknown.{advice}"
    )


def _placed(adapter: Adapter, known: dict[int, Any], what: str) -> Floats:
    """A number, or a row of as many numbers, for each node."""
    first: Any = next(iter(known.values()), None)
    table = np.full((len(adapter.nodes), *([len(first)] if _is_row(first) else [])), np.nan)
    for row, cell in known.items():
        if table.ndim == 1:
            table[row] = _number(adapter, row, cell, what)
        elif _is_row(cell) and len(cell) == table.shape[1]:
            table[row] = [_number(adapter, row, part, what) for part in cell]
        else:
            raise AnisodiffError(
                f"{what} gives node {adapter.nodes[row]!r} {cell!r}, but another node "
                f"{table.shape[1]} numbers. Give each node as many, with None for a gap."
            )
    return table
