"""Give the columns of the edges their roles: the weight, the type and the features."""

import array
from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, Mask, from_edges

from .. import Links
from ..names import spelling, text_of
from .base import Adapter
from .frames import as_number, as_series, factorized, is_missing, is_pandas, plain


def arcs_of(adapter: Adapter, weight: Hashable | None) -> tuple[Csr, bool]:
    """The edges as a matrix, which may hold parallel ones; and whether they are directed."""
    _check_name("weight", weight)
    if hasattr(adapter, "arcs"):  # It is a matrix already, whose weights go by any name.
        return adapter.arcs(weight)
    tails, heads, directed, columns = adapter.edges
    weights = weights_of(adapter, weight)
    if weight not in (None, "weight") and spelling(weight, columns) is None:
        warn(_absent(f"weight={weight!r}", columns, ", so every edge weighs 1"))
    return from_edges(tails, heads, weights, len(adapter.nodes), directed), directed


def has_weights(adapter: Adapter, weight: Hashable | None) -> bool:
    return hasattr(adapter, "arcs") or spelling(weight, adapter.edges.columns) is not None


def weights_of(adapter: Adapter, weight: Hashable | None) -> Floats:
    tails, _, _, columns = adapter.edges
    weights: Floats = np.ones(len(tails))
    if (name := spelling(weight, columns)) is not None:
        weights = checked_weights(columns[name], adapter.edge_name, adapter.nan_is_gap)
    return weights if adapter.ignored is None else weights * ~adapter.ignored


def checked_weights(
    values: Any, edge_at: Callable[[int], object], nan_is_gap: bool = False
) -> Floats:
    """A list, an array or a Series as float64. None, and a gap in a Series, count as 1."""
    if is_pandas(values):
        from ..cells import numbers_of

        weights = np.where(values.isna(), 1, numbers_of(values))
        values = values.array
    elif isinstance(values, np.ndarray):
        weights = values.astype(np.float64, copy=False)
    else:
        try:
            # Unlike NumPy, this refuses text such as "2".
            weights = np.frombuffer(array.array("d", values))
        except (TypeError, ValueError, OverflowError):
            weights = np.fromiter(map(_weight, values), float)
    weights = np.where(np.isnan(weights), 1, weights) if nan_is_gap else weights
    if len(weights) and not 0 <= weights.min() <= weights.max() < np.inf:
        bad = int(np.argmin((weights >= 0) & (weights < np.inf)))
        raise AnisodiffError(
            f"Edge {edge_at(bad)!r} has weight {plain(values[bad])!r}. A weight must be a finite "
            "number, 0 or more. Correct it, or pass weight=None to ignore the weights."
        )
    return weights


def _weight(cell: object) -> float:
    """NaN and an empty text are faults here, and no gaps."""
    return 1 if is_missing(cell) and not isinstance(cell, float | str) else as_number(cell)


def to_links(
    adapter: Adapter, graph: Graph, weight: Hashable, edge_type: Hashable, edge_features: object
) -> Links | None:
    """The edges one by one, if they have types or features to use. A list of none counts."""
    _check_name("edge_type", edge_type)
    if not isinstance(edge_features, bool | str | list | tuple | None):
        raise AnisodiffError(
            "edge_features must be True, or name columns or attributes of the edges, as in "
            f"['amount', 'when']; got {type(edge_features).__name__}."
        )
    if edge_type is None and edge_features in (None, False):
        return None
    import pandas as pd

    tails, heads, _, columns = adapter.edges

    def named(argument: str, name: Hashable) -> Hashable:
        if (found := spelling(name, columns)) is None:
            raise AnisodiffError(_absent(f"{argument}={name!r}", columns))
        return found

    wanted = [edge_features] if isinstance(edge_features, str) else edge_features or []
    if wanted is True:
        taken = spelling(weight, columns), spelling(edge_type, columns)
        wanted = [name for name in columns if name not in taken]
    table = pd.DataFrame(index=pd.RangeIndex(len(tails), name="Edge"))
    for name in (named("edge_features", name) for name in wanted):
        cells = columns[name]
        table[name] = cells if is_pandas(cells) else as_series(cells).infer_objects()
    cells = [] if edge_type is None else columns[named("edge_type", edge_type)]
    types, names = _types(cells, adapter.ignored)
    weights = weights_of(adapter, weight)
    kept = (tails != heads) & (weights > 0)
    return Links(
        tails[kept],
        heads[kept],
        weights[kept] / graph.unit,
        graph.arcs is not None,
        types[kept] if names else np.zeros(kept.sum(), np.uint8),
        names,
        table if wanted else None,
        kept,
    )


def _types(cells: Iterable[object], ignored: Mask | None) -> tuple[Ints, list[str]]:
    """Each edge's place among the names of the types, which has the commonest first."""
    codes, kinds = factorized(cells, "An edge's type must be a name or a number")
    names, places = np.unique(
        [*(text_of(kind) or "untyped" for kind in kinds), "untyped"], return_inverse=True
    )
    sizes = np.bincount(places[codes], None if ignored is None else ~ignored)
    order = np.argsort(-sizes, kind="stable")
    codes = order.argsort().astype(np.min_scalar_type(len(order)))[places[codes]]
    return codes, names[order[: np.count_nonzero(sizes)]].tolist()


def _check_name(argument: str, name: object) -> None:
    if not isinstance(name, Hashable) or isinstance(name, bool):
        raise AnisodiffError(f"{argument} must name an edge attribute, or be None; got {name!r}.")


def _absent(argument: str, columns: Iterable[Hashable], outcome: str = "") -> str:
    names = ", ".join(map(repr, [*columns][:20]))
    at_hand = f"The edges have: {names}." if names else "The edges have no attributes."
    return f"{argument} names an attribute that no edge has{outcome}. {at_hand}"
