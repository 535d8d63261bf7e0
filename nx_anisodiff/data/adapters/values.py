"""Read known numbers, tags and positives, and the guesses and groups that may come with them."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any, TypeGuard

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, softmax, unit_sum_rows

from .. import Guesses
from ..names import MISSING, respelt, text_of
from ..tasks import Classes, Numbers, Positives, Tags, check_size, in_order
from .base import Adapter
from .features import names_in
from .frames import as_number, check_names, is_frame, is_missing, is_pandas, plain
from .labels import classes_by_row, known_by_row, to_mask, unknown_to_model
from .writing import TAG_SEPARATOR

#: It leaves room for errors and intervals, which may be larger than any value.
MAX_VALUE = 1e300


def to_numbers(adapter: Adapter, values: Any, what: str) -> tuple[Floats, list[Hashable] | None]:
    """A row per node, with NaN where nothing is known; and the names of any columns."""
    if not is_frame(values) and (isinstance(values, str) or not names_in(values)):
        table = _placed(adapter, known_by_row(adapter, values, what), what)
        return table.reshape(adapter.size, -1), [*range(table.shape[1])] if table.ndim > 1 else None
    if is_frame(values):
        check_names(values, what)
    check_size(adapter.size, len(names := [*values]), "columns")
    parts = [
        to_numbers(adapter, values[name] if is_frame(values) else name, what) for name in names
    ]
    if not parts or any(several for _, several in parts):
        raise AnisodiffError(f"{what} must have one or more columns, with a number in each cell.")
    return np.hstack([table for table, _ in parts]), names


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


def to_tags(adapter: Adapter, tags: object, like: Tags | None = None) -> Tags:
    """Read the tags. If they are to be `like` those of a fitted model, there need be none."""
    rows, has, names = _read_tags(adapter, {} if tags is None and like is not None else tags)
    if like is None and not has.any():
        raise AnisodiffError("tags holds no tag: give at least one node one.")
    wanted = names if like is None else like.names
    same = np.array(
        [[own == name for name in wanted] for own in respelt(names, wanted)], bool
    ).reshape(-1, len(wanted))
    for row, column in np.argwhere(has & ~same.any(axis=1)):
        raise unknown_to_model(adapter.nodes[rows[row]], "tag", names[column], wanted)
    return Tags(adapter.size, rows, has if like is None else has @ same, wanted)


def _read_tags(adapter: Adapter, tags: Any) -> tuple[Ints, Mask, list[Hashable]]:
    """A collection of tags per node, or a table with a 0 or a 1 for each node and tag."""
    if sparse.issparse(tags):
        if tags.ndim != 2:
            raise AnisodiffError(
                "A matrix of tags needs a row for each node, and a column for each tag."
            )
        check_size(tags.shape[0], tags.shape[1], "tags")
        tags = tags.toarray()
    named = isinstance(tags, list | tuple) and names_in(tags) and tags[0] in adapter.attributes
    if not (is_frame(tags) or named or getattr(tags, "ndim", 1) == 2):
        known = dict(sorted(known_by_row(adapter, tags, "tags").items()))
        # As collections, the rows of a table would repeat the tag 0 or 1.
        if not (known and all(_is_row(c) and len(c) > 2 and _are_flags(c) for c in known.values())):
            own = [_own_tags(adapter.nodes[row], cell) for row, cell in known.items()]
            names = in_order([name for each in own for name in each])
            check_size(adapter.size, len(names), "tags")
            column = {name: j for j, name in enumerate(names)}
            has = np.zeros((len(own), len(names)), bool)
            for i, each in enumerate(own):
                has[i, [column[name] for name in each]] = True
            return np.array([*known], int), has, names
        tags = [*map(known.get, range(adapter.size))]
    table, columns = to_numbers(adapter, tags, "tags")
    names = columns or [0]
    rows = np.flatnonzero(~np.isnan(table).all(axis=1))
    for row, j in np.argwhere(~np.isin(table[rows], (0, 1))):
        raise AnisodiffError(
            f"tags has {table[rows[row], j]} for node {adapter.nodes[rows[row]]!r} and tag "
            f"{names[j]!r}. A table of tags must hold 0 or 1, except that the whole row of a node "
            "whose tags are unknown is missing."
        )
    return rows, table[rows] > 0, names


def to_weights(adapter: Adapter, nodes: object, what: str) -> Floats:
    """A weight for each node, 0 unless it is one of `nodes` or they give it one."""
    if (
        isinstance(nodes, str)
        and adapter.find(nodes) is not None
        and nodes not in adapter.attributes
    ):
        raise AnisodiffError(f"{what} must be a collection. For this one node, pass {[nodes]!r}.")
    if not _gives_weights(adapter, nodes, what):
        return to_mask(adapter, () if nodes is None else nodes, what).astype(float)
    weights = np.nan_to_num(_placed(adapter, known_by_row(adapter, nodes, what), what))
    if len(odd := np.argwhere((weights < 0) | (weights > 0) & (weights.ndim > 1))):
        raise AnisodiffError(
            f"{what} gives node {adapter.nodes[odd[0, 0]]!r} the weight "
            f"{weights[odd[0, 0]].tolist()}. A weight must be one number, 0 or more."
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


def _gives_weights(adapter: Adapter, nodes: object, what: str) -> bool:
    """Whether `nodes` holds a number or a flag for each node, and not the nodes themselves."""
    if is_frame(nodes):
        raise AnisodiffError(f"{what} is a whole DataFrame. Pass its index, or one of its columns.")
    if not (is_pandas(nodes) or _is_row(nodes)):
        return isinstance(nodes, str | Mapping)
    cells = [plain(cell) for cell in nodes if not is_missing(cell)]
    if all(isinstance(cell, bool) for cell in cells):
        return True
    # A list of nodes has no reason to have an entry for each node.
    by_node = is_pandas(nodes) or len(nodes) == adapter.size > 2
    if not (by_node and all(isinstance(cell, Real | Decimal) for cell in cells)):
        return False
    repeats = len({*cells}) < len(cells) and isinstance(cells[0], float)
    if repeats or _are_flags(cells) or None in map(adapter.match, cells):
        return True
    if is_pandas(nodes):
        raise AnisodiffError(
            f"{what} is a Series of whole numbers, which may be nodes or weights. For nodes pass "
            "its dropna().astype(int).tolist(), and for weights a dict by node."
        )
    return False


def _own_tags(node: Hashable, cell: object) -> list[Hashable]:
    parts: Iterable[object] = [cell]
    if isinstance(cell, str):  # as we write them, and as files have them
        parts = map(str.strip, cell.split(TAG_SEPARATOR))
    elif isinstance(cell, Iterable) and not isinstance(cell, bytes):
        parts = cell
    with suppress(TypeError):
        own = [name for name in dict.fromkeys(map(plain, parts)) if not is_missing(name)]
        if not isinstance(cell, Mapping):
            # A set's own order differs from process to process.
            return sorted(own, key=repr) if isinstance(cell, set | frozenset) else own
    raise AnisodiffError(
        f"Node {node!r} has the tags {cell!r}. Give a set or a list of hashable tags, "
        "such as strings."
    )


def _is_row(cell: object) -> TypeGuard[Collection[object]]:
    if isinstance(cell, np.ndarray):
        return cell.ndim > 0 and len(cell) > 0
    return isinstance(cell, list | tuple) and len(cell) > 0


def _are_flags(cells: Iterable[object]) -> bool:
    return all(as_number(cell) in (0, 1) for cell in cells)


def _placed(adapter: Adapter, known: dict[int, Any], what: str) -> Floats:
    """A number, or a row of as many numbers, for each node."""
    cells, first = [*known.values()], next(iter(known.values()), None)
    shape = [len(first)] if _is_row(first) else []
    if shape:
        check_size(adapter.size, shape[0], "tags" if what == "tags" else "columns")
        for row, cell in known.items():
            if not _is_row(cell) or len(cell) != shape[0]:
                raise AnisodiffError(
                    f"{what} gives node {adapter.nodes[row]!r} {cell!r}, but another node "
                    f"{shape[0]} numbers. Give each node as many, with None for a gap."
                )
        cells = [part for cell in cells for part in cell]
    numbers = np.array([*map(as_number, cells)])
    if texts := [i for i, cell in enumerate(cells) if isinstance(cell, str) and cell]:
        from ..cells import as_text, numbers_in  # loads pandas

        found = numbers_in(as_text([cells[i] for i in texts])).values
        gaps = [cells[i].strip().lower() in MISSING for i in texts]
        numbers[texts] = np.where(np.isnan(found) > gaps, np.inf, found)
    if (odd := abs(numbers) > MAX_VALUE).any():
        cell, row = cells[odd.argmax()], [*known][odd.argmax() // max([1, *shape])]
        advice = " For classes, use propagate." * (isinstance(cell, str) and what == "values")
        raise AnisodiffError(
            f"{what} gives node {adapter.nodes[row]!r} the value {plain(cell)!r}. Give a finite "
            f"number of at most {MAX_VALUE:g} in size, or None if it is unknown.{advice}"
        )
    table = np.full((adapter.size, *shape), np.nan)
    table[[*known]] = numbers.reshape(-1, *shape)
    return table


def to_guesses(adapter: Adapter, given: object) -> Guesses:
    """From a class for each of some nodes, or a DataFrame with a column of scores per class."""
    if is_frame(given) and given.shape[1] > 1:
        table, classes = to_numbers(adapter, given, "guesses")
        known = ~np.isnan(table).all(axis=1, keepdims=True)
        # Negative scores can only be logits or similarities, of which the differences count.
        if (table < 0).any():
            table = softmax(np.nan_to_num(2 * table / (np.nanstd(table) or 1), nan=-1e9))
        scores = unit_sum_rows(np.nan_to_num(table) * known)
        return Guesses([plain(name) for name in classes or []], scores.astype(np.float32))
    guessed = classes_by_row(adapter, given, "guesses")
    if not guessed:
        raise AnisodiffError(
            "guesses must give one class to each of some nodes, or be a DataFrame that is indexed "
            "by node and has a column of scores for each class."
        )
    classes = in_order([*guessed.values()])
    check_size(adapter.size, len(classes))
    code = {name: j for j, name in enumerate(classes)}
    scores = np.zeros((adapter.size, len(classes)), np.float32)
    scores[[*guessed], [code[name] for name in guessed.values()]] = 1
    return Guesses(classes, scores)


def to_groups(adapter: Adapter, given: object) -> Ints:
    """A number for each node's group. One without a group is its own."""
    groups, first = np.arange(adapter.size), dict[str, int]()
    for row, name in classes_by_row(adapter, given, "groups").items():
        groups[row] = first.setdefault(text_of(name), row)
    return groups
