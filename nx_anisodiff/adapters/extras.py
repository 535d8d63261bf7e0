"""Read what a call may be told besides its labels: types and columns of edges, guesses and time."""

from collections import Counter
from collections.abc import Hashable
from typing import Any

import numpy as np

from ..data import Guesses, Links
from ..errors import AnisodiffError
from ..graph import Graph
from ..linalg.matrices import Floats, Ints, softmax, unit_sum_rows
from ..tasks import check_size, in_order
from .base import Adapter, is_frame, is_missing, plain, spelling
from .graphs import check_edge_attributes
from .labels import known_by_row
from .values import to_numbers


def to_links(
    adapter: Adapter, graph: Graph, weight: Any, edge_type: Any, edge_features: Any
) -> Links | None:
    """The edges one by one, if they have types or features to use."""
    check_edge_attributes(adapter, None, edge_type)
    table = None
    if edge_features is True:
        present = adapter.edge_attribute_names()
        taken = spelling(weight, present), spelling(edge_type, present)
        table = adapter.edge_columns([name for name in present if name not in taken])
    elif edge_features is not None and edge_features is not False:
        if not isinstance(edge_features, str | list | tuple):
            raise AnisodiffError(
                "edge_features must be True, or name columns or attributes of the edges, as in "
                f"['amount', 'when']; got {type(edge_features).__name__}."
            )
        table = adapter.edge_columns(edge_features)
    if edge_type is None and table is None:
        return None

    edges = adapter.edge_list(weight, edge_type)
    kept = (edges.tails != edges.heads) & (edges.weights > 0)
    try:
        counts = Counter(edges.types or [])
    except TypeError as error:
        raise AnisodiffError(f"An edge's type must be a name or a number: {error}.") from None
    texts = {kind: "untyped" if is_missing(kind) else str(plain(kind)) for kind in counts}
    names = list(dict.fromkeys(texts[kind] for kind, _ in counts.most_common()))
    place = {name: code for code, name in enumerate(names)}
    code = {kind: place[text] for kind, text in texts.items()}
    types = np.fromiter(map(code.__getitem__, edges.types), int) if edges.types else 0 * edges.tails
    if table is not None:
        table.index.name = "Edge"
    weights, directed = edges.weights[kept] / graph.unit, graph.arcs is not None
    ends = edges.tails[kept], edges.heads[kept]
    return Links(
        *ends,
        weights,
        directed,
        types[kept].astype(np.min_scalar_type(len(names))),
        names,
        table,
        kept,
    )


def to_guesses(adapter: Adapter, given: Any) -> Guesses:
    """From a class for each of some nodes, or a DataFrame with a column of scores per class."""
    n = len(adapter.nodes)
    if is_frame(given):
        table, classes = to_numbers(adapter, given, "guesses")
        known = np.asarray(~np.isnan(table).all(axis=1))
        # Negative scores can only be logits or similarities, of which the differences count.
        if (table < 0).any():
            table = softmax(np.nan_to_num(2 * table / (np.nanstd(table) or 1), nan=-1e9))
        scores = unit_sum_rows(np.nan_to_num(table) * known[:, np.newaxis])
        return Guesses([plain(name) for name in classes or []], scores.astype(np.float32))
    guessed = {row: plain(name) for row, name in known_by_row(adapter, given, "guesses").items()}
    if not guessed or not all(isinstance(name, Hashable) for name in guessed.values()):
        raise AnisodiffError(
            "guesses must give one class to each of some nodes, or be a DataFrame that is indexed "
            "by node and has a column of scores for each class."
        )
    classes = in_order(list(guessed.values()))
    check_size(n, len(classes))
    code, scores = {name: j for j, name in enumerate(classes)}, np.zeros((n, len(classes)), "f")
    scores[list(guessed), [code[name] for name in guessed.values()]] = 1
    return Guesses(classes, scores)


def to_times(adapter: Adapter, given: Any) -> Floats:
    """When each node appeared. One without a time counts as the oldest."""
    import pandas as pd

    from ..data.cells import read_cells

    known = known_by_row(adapter, given, "time")
    column = pd.Series(list(known.values()), [adapter.nodes[row] for row in known], object)
    cells = read_cells("time", column.infer_objects())
    if not known or np.isnan(cells.numbers).any():
        node = column.index[np.isnan(cells.numbers)].tolist()[:1]
        problem = f"gives node {node[0]!r} {column[node].iloc[0]!r}" if node else "is empty"
        raise AnisodiffError(f"time {problem}. Give each node a date or a number, or None.")
    times = np.full(len(adapter.nodes), cells.numbers.min())
    times[list(known)] = cells.numbers
    return times


def to_groups(adapter: Adapter, given: Any) -> Ints:
    """A number for each node's group. One without a group is its own."""
    known, groups = known_by_row(adapter, given, "groups"), np.arange(len(adapter.nodes))
    first: dict[Hashable, int] = {}
    for row, name in sorted(known.items()):
        if not isinstance(name, Hashable):
            raise AnisodiffError(
                f"groups gives node {adapter.nodes[row]!r} {name!r}. Give each node one group."
            )
        groups[row] = first.setdefault(plain(name), row)
    return groups
