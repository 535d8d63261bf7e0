"""Read what is given for a whole graph at a few of its nodes, without going through the rest."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np
from scipy import sparse

from .base import Adapter
from .features import names_in
from .frames import IN_ORDER, as_pandas, is_frame, node_index, plain

# So many entries show whether a sequence holds a flag for each node, or names some nodes.
_FIRST_FEW = 20


def narrowed(
    adapter: Adapter, given: Any, nodes: list[Hashable], frame: Any = None, listed: bool = False
) -> Any:
    """What is `given` of these nodes, by node. A name is of an attribute or a column of `frame`.

    If nodes may be `listed`, a collection of them is narrowed too. Anything odd is left as it is.
    """
    import pandas as pd

    index, given = node_index(nodes), adapter.column_named(as_pandas(given))
    if (names := names_in(given)) and not listed and len(names) != adapter.size:
        columns = {name: _named(adapter, name, nodes, frame) for name in names}
        return columns[given] if isinstance(given, str) else pd.DataFrame(columns, index)
    if isinstance(given, str):
        return _named(adapter, given, nodes, frame)
    if isinstance(given, Mapping):
        return {node: given[key] for key, node in adapter.keys_for(nodes) if key in given}
    if hasattr(given, "iloc"):
        if not given.index.is_unique or (listed and given.dtype.kind not in "bf"):
            return given
        keys, own = zip(*adapter.keys_for(nodes), strict=True)
        if given.index.name == IN_ORDER:
            keys, own = (*adapter.positions(nodes),), (*nodes,)
        rows = given.index.get_indexer(pd.Index(keys, tupleize_cols=False))
        return given.iloc[rows[rows >= 0]].set_axis(node_index(own)[rows >= 0])
    if _has_a_row_for_each(adapter, given) and not (listed and _names_nodes(given)):
        rows = rows_at(adapter, given, nodes)
        if getattr(rows, "ndim", 1) == 2:
            return pd.DataFrame(rows.toarray() if sparse.issparse(rows) else rows, index)
        return dict(zip(nodes, rows, strict=True))
    if listed and isinstance(given, Iterable):
        wanted = dict(adapter.keys_for(nodes))
        return [wanted[key] for key in map(plain, given) if key in wanted]
    return given


def narrowed_features(adapter: Adapter, features: Any, nodes: list[Hashable]) -> Any:
    """Attributes travel with their nodes, and a matrix must stay one."""
    if features is None or names_in(features):
        return features
    if _has_a_row_for_each(adapter, features) and not hasattr(features, "iloc"):
        return rows_at(adapter, features, nodes)
    return narrowed(adapter, features, nodes)


def rows_at(adapter: Adapter, given: Any, nodes: list[Hashable]) -> Any:
    positions = adapter.positions(nodes)
    if sparse.issparse(given):
        return given.tocsr()[positions]
    return given[positions] if isinstance(given, np.ndarray) else [given[i] for i in positions]


def _named(adapter: Adapter, name: str, nodes: list[Hashable], frame: Any) -> dict[Hashable, Any]:
    pairs = zip(nodes, adapter.attribute_at(name, nodes), strict=True)
    found = {node: value for node, value in pairs if value is not None}
    if not found and is_frame(frame) and name in frame.columns:
        return dict(narrowed(adapter, frame[name], nodes).items())
    return found


def _has_a_row_for_each(adapter: Adapter, given: Any) -> bool:
    shape: Any = (len(given),) if isinstance(given, list | tuple) else getattr(given, "shape", ())
    return bool(shape) and shape[0] == adapter.size


def _names_nodes(given: Any) -> bool:
    return not all(cell in (0, 1) for cell in given[:_FIRST_FEW])
