"""Which nodes the rows of a table stand for, in a file, a frame or a cluster."""

from collections.abc import Callable, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import divide, every_so_often

from ..names import ID_NAME, words
from .base import Adapter
from .edges import arcs_of
from .frames import IN_ORDER, as_ids

if TYPE_CHECKING:
    import pandas as pd

_FEW, _SAMPLE = 20, 2000
# So many standard errors show that linked rows are alike.
_CLEARLY = 4

# These put the rows in an order, and do not name them.
_RANKINGS = {"rank", "ranking", "place", "position", "day", "time", "date", "step"}


def key_rank(name: Hashable) -> int:
    """2 if a column is plainly called a key, 1 if it may be, and else 0."""
    text = str(name).lower()
    if text in ("node", "id"):
        return 2
    likely = text in ("vertex", "name") or words(name)[-1:] == ["id"] or ID_NAME.fullmatch(text)
    return 1 if likely and not text.startswith(("index", "unnamed")) else 0


def best_key(
    columns: dict[Any, "pd.Series"], is_node: Callable[[Hashable], bool]
) -> tuple[Any, float]:
    """The column that names the rows, and how many nodes it holds.

    That is the one that holds most, unless one that is called a key holds half as many. Between
    equals the name decides, and then the order.
    """
    held = {name: _n_nodes(cells, is_node) for name, cells in columns.items()}
    fit = [name for name in held if 2 * held[name] >= max(held.values())]
    best = max(fit, key=lambda name: (key_rank(name) > 0, held[name], key_rank(name)))
    return best, held[best]


def _n_nodes(cells: "pd.Series | pd.Index", is_node: Callable[[Hashable], bool]) -> float:
    """How many distinct nodes a Series or an index holds, as a sample shows."""
    distinct = cells.unique()
    sample = distinct[every_so_often(np.arange(len(distinct)), _SAMPLE)].tolist()
    return sum(map(is_node, sample)) * len(distinct) / max(len(sample), 1)


def key_of(frame: "pd.DataFrame", graph: Callable[[], Adapter], what: str) -> Hashable | None:
    """The column that holds the graph's nodes, if the frame's index only counts its rows."""
    index = frame.index
    if index.name not in (None, IN_ORDER) or index.dtype.kind != "i" or frame.shape[1] < 2:
        return None
    unique = {
        name: cells
        for name, cells in frame.items()
        if could_be_ids(cells) and (key_rank(name) or _RANKINGS.isdisjoint(words(name)))
    }
    if not unique or frame.columns.has_duplicates:
        return None
    adapter = graph()

    def is_node(key: Hashable) -> bool:
        return adapter.match(key) is not None

    (name, held), by_row = best_key(unique, is_node), _n_nodes(index, is_node)
    cells, full = unique[name], len(frame) == adapter.size == by_row
    if not held or (held < by_row and (full or not key_rank(name) or 2 * held < by_row)):
        return None
    if key_rank(name) or held > by_row:
        return name
    if cells.tolist() == index.tolist():  # It counts the rows, which no class's scores do.
        return name if what == "guesses" and len(frame) >= _FEW else None
    # The column may be a ranking or a count. The edges can tell, where they are at hand.
    lead = _likeness(adapter, frame, name, cells) - _likeness(adapter, frame, name, index)
    if abs(lead) > _CLEARLY or len(frame) < 3 or index.max() >= len(frame):
        return name if lead > _CLEARLY else None
    raise AnisodiffError(
        f"The nodes of {what} may be in its column {name!r}, or be its row numbers. Say which with "
        f"set_index({name!r}) or rename_axis('node'), or call the column of nodes 'node'."
    )


def keyed(frame: "pd.DataFrame", key: Hashable | None) -> "pd.DataFrame":
    return frame if key is None else frame.drop(columns=key).set_axis(as_ids(frame[key]))


def in_node_order(adapter: Adapter, frame: "pd.DataFrame", what: str) -> "pd.DataFrame":
    """The table, with the places of its nodes for an index."""
    if frame.index.name == IN_ORDER and len(frame) == adapter.size:
        if (
            adapter.find(0) is not None
            and (rows := adapter.rows_of(frame.index)).min() >= 0
            and any(rows != frame.index)
        ):
            raise AnisodiffError(
                f"The rows of {what} have no names. They may be in the order of the nodes, which "
                f"begins {[*adapter.nodes[:3]]}, or stand for nodes 0, 1, 2 and so on. Add a "
                "column called 'node', or index the rows by node."
            )
        return frame
    frame = frame if what == "features" else frame.dropna(how="all")
    return frame.set_axis(adapter.all_rows_of(frame.index.tolist(), what)).rename_axis(IN_ORDER)


def could_be_ids(column: "pd.Series") -> bool:
    if len(column) > _SAMPLE and not could_be_ids(column.iloc[:100]):
        return False
    kind = column.dtype.kind
    try:
        whole = kind in "iuOTU" or (kind == "f" and not (column % 1).any())
        return bool(whole and column.notna().all() and len({*column}) == len(column) > 0)
    except TypeError:
        return False


def _likeness(
    adapter: Adapter, frame: "pd.DataFrame", name: Hashable, keys: "pd.Series | pd.Index"
) -> float:
    """By how many standard errors linked rows are alike or unlike, in the column where most so."""
    try:
        arcs = arcs_of(adapter, None)[0].tocoo()
    except AnisodiffError:
        return 0
    row = np.full(adapter.size + 1, -1)
    row[adapter.rows_of(keys.tolist())] = np.arange(len(frame))
    ends = row[np.stack(arcs.coords)]
    usable = np.flatnonzero((ends >= 0).all(axis=0) & (ends[0] != ends[1]))
    ends, scores = ends[:, every_so_often(usable, 10 * _SAMPLE)], [0.0]
    for _, column in frame.drop(columns=name).iloc[:, :100].items():
        x = column.rank() if column.dtype.kind in "biuf" else column.astype(str).rank()
        products = np.nan_to_num(x.to_numpy(float, na_value=np.nan) - x.mean())[ends].prod(axis=0)
        scores.append(float(divide(abs(products.sum()), np.sqrt(2 * (products**2).sum()))))
    return max(scores)
