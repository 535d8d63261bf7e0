"""Find the nodes in a table that has no index of its own, as one fresh from ``read_csv``."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..data.columns import ID_NAME
from ..errors import AnisodiffError
from ..linalg.matrices import divide, every_so_often
from .base import Adapter, plain

_SAMPLE = 2000


def keyed_by_node(frame: Any, labelled: list[Any], graph: Callable[[], Adapter]) -> Any:
    """The frame, indexed by the column that holds the graph's nodes if its index does not."""
    index = frame.index
    if index.name is not None or index.dtype.kind != "i" or index.nlevels > 1 or not len(frame):
        return frame
    unique = [name for name, column in frame.items() if _could_be_ids(column)]
    if not unique or not frame.columns.is_unique:
        return frame
    try:
        adapter = graph()
    except AnisodiffError:  # it has no edges, or needs this table to show its ends
        named = [name for name in unique if set(labelled) <= set(frame[name].tolist())]
        named = named if labelled else [n for n in named if _is_called_a_key(n)]
        indexed = bool(labelled) and set(labelled) <= set(index.tolist())
        return frame.set_index(named[0]) if named and not indexed else frame

    def covered(keys: Any) -> float:
        sample = keys[every_so_often(np.arange(len(keys)), _SAMPLE)].tolist()
        return float(np.mean([adapter.find(plain(key)) is not None for key in sample]))

    fits = {name: covered(frame[name].to_numpy()) for name in unique}
    best, by_row = max(fits.values()), covered(index.to_numpy())
    counting = len(frame) == len(adapter.nodes) and by_row == 1
    rivals = [
        name for name in unique if fits[name] == best and frame[name].tolist() != index.tolist()
    ]
    if not (best and rivals) or (counting and best < 1):
        return frame
    named = [name for name in rivals if _is_called_a_key(name)]
    if named and best >= 0.5 * by_row:
        return frame.set_index(named[0])
    if best > by_row + 0.1 or (best > by_row and best == 1):
        return frame.set_index(rivals[0])
    # Both could be meant, since the column may be a ranking. The edges can tell.
    for name in rivals if best >= by_row else ():
        others = frame.drop(columns=name)
        if _likeness(adapter, others, frame[name]) > max(_likeness(adapter, others, index), 0) + 4:
            return frame.set_index(name)
    return frame


def _could_be_ids(column: Any) -> bool:
    if len(column) > _SAMPLE and not _could_be_ids(column.iloc[:100]):
        return False
    try:
        whole = column.dtype.kind in "iuOTU" or (
            column.dtype.kind == "f" and not (column % 1).any()
        )
        return bool(whole and column.notna().all() and column.is_unique)
    except TypeError:
        return False


def _is_called_a_key(name: Any) -> bool:
    return bool(ID_NAME.fullmatch(str(name))) or str(name).lower() in ("node", "vertex", "name")


def _likeness(adapter: Adapter, frame: Any, keys: Any) -> float:
    """By how many standard errors linked rows are alike or unlike, in the column where most so."""
    arcs, row = adapter.arcs(None)[0].tocoo(), np.full(len(adapter.nodes) + 1, -1)
    places = (adapter.find(plain(key)) for key in keys.tolist())
    row[[-1 if place is None else place for place in places]] = np.arange(len(frame))
    usable = np.flatnonzero((row[arcs.row] >= 0) & (row[arcs.col] >= 0) & (arcs.row != arcs.col))
    edges = every_so_often(usable, 10 * _SAMPLE)
    scores = [0.0]
    for _, column in frame.iloc[:, :100].items() if len(edges) else ():
        x = column.rank() if column.dtype.kind in "biuf" else column.astype(str).rank()
        x = np.nan_to_num(x.to_numpy(float, na_value=np.nan) - x.mean())
        products = x[row[arcs.row[edges]]] * x[row[arcs.col[edges]]]
        scores.append(float(divide(abs(products.sum()), np.sqrt(2 * (products**2).sum()))))
    return max(scores)
