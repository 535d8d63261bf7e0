"""Read node features in any form, and find which node each row of a table stands for."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import divide, every_so_often, with_data

from .. import NodeTable
from ..columns import is_vector
from ..names import ID_NAME, words
from .base import Adapter
from .edges import arcs_of
from .frames import IN_ORDER, as_ids, check_names, is_frame, node_index, to_points
from .labels import known_by_row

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


class Vectors(dict[Hashable, np.ndarray]):
    """A vector by node. The `labels` say what its places are called."""

    labels: list[str] | None = None


def to_table(adapter: Adapter, features: object) -> NodeTable:
    """A DataFrame comes with the places of its nodes for an index."""
    if names := names_in(features):
        import pandas as pd

        cells = {
            name: [[*x] if isinstance(x, tuple) else x for x in adapter.attribute(name, "features")]
            for name in names
        }
        features = pd.DataFrame(cells, dtype=object).infer_objects()
    if is_frame(features):
        check_names(features, "features")
        if len(twice := features.index[features.index.duplicated()]):
            node = adapter.nodes[twice[0]]
            raise AnisodiffError(f"features has two rows for node {node!r}. Keep one.")
        if (table := _from_frame(adapter, features.sort_index())) is None:
            raise AnisodiffError(
                "features holds only missing values. Fill some in, or leave it out."
            )
        return table
    if isinstance(features, Mapping):
        vectors = known_by_row(adapter, features, "features", lambda cell: cell is None)
        table = _stacked(adapter, dict(sorted(vectors.items())))
        return replace(table, labels=getattr(features, "labels", None))
    table = features if isinstance(features, NodeTable) else NodeTable(features, np.zeros(0, bool))
    values, _ = to_points(table.values, name="features", row_names=adapter.nodes)
    if values.shape[0] != adapter.size:
        raise AnisodiffError(
            f"features has {values.shape[0]} rows, but the graph has {adapter.size} nodes. Give "
            "one row per node in node order, or a mapping or a DataFrame keyed by node."
        )
    # A report is worked out later, when the user may have changed the array.
    values = values if sparse.issparse(values) else np.array(values)
    return NodeTable(values, np.ones(adapter.size, bool), table.labels)


def without(adapter: Adapter, table: NodeTable, columns: Collection[Hashable]) -> NodeTable | None:
    """None if no column is left. A matrix keeps its width."""
    values, dropped = table.values, [j for j in columns if isinstance(j, int)]
    if table.named and any(name in columns for name in values):
        kept = values[[name for name in values if name not in columns]]
        return _from_frame(adapter, kept.set_axis(np.flatnonzero(table.present)))
    if not dropped:
        return table
    if sparse.issparse(values):
        kept = with_data(values, values.data * ~np.isin(values.indices, dropped))
        return replace(table, values=kept)
    return replace(table, values=values * ~np.isin(np.arange(values.shape[1]), dropped))


def names_in(features: object) -> list[str]:
    """The attributes or columns that an argument names, if it names any."""
    if isinstance(features, str):
        return [features]
    if isinstance(features, list | tuple) and all(isinstance(name, str) for name in features):
        return list(features)
    return []


def _from_frame(adapter: Adapter, frame: "pd.DataFrame") -> NodeTable | None:
    """Its index becomes the nodes, so that an error can name one. Vectors alone are a matrix."""
    frame = frame.dropna(how="all")
    if not len(frame):
        return None
    first = frame.iloc[0, 0]
    if frame.shape[1] == 1 and is_vector(first) and not any(isinstance(x, str) for x in first):
        return _stacked(adapter, frame.iloc[:, 0].to_dict())
    nodes = node_index(adapter.nodes[row] for row in frame.index.tolist())
    return NodeTable(frame.set_axis(nodes), np.bincount(frame.index, minlength=adapter.size) > 0)


def _stacked(adapter: Adapter, cells: dict[int, Any]) -> NodeTable:
    """A checked matrix from a number or a vector in each of these ascending rows."""
    vectors = [*cells.values()]
    if vectors and all(sparse.issparse(v) and v.shape == vectors[0].shape for v in vectors):
        table = sparse.vstack([vector.reshape(1, -1) for vector in vectors], format="csr")
    else:
        table = [v.toarray().ravel() if sparse.issparse(v) else v for v in vectors]
        table = [v if hasattr(v, "__len__") and not isinstance(v, str) else [v] for v in table]
    values, _ = to_points(table, name="features", row_names=[adapter.nodes[i] for i in cells])
    return NodeTable(values, np.bincount([*cells], minlength=adapter.size) > 0)
