"""Read node features, in any of the forms that users hold them."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import with_data

from .. import NodeTable
from ..columns import is_vector
from .base import Adapter
from .frames import check_names, is_frame, node_index, to_points
from .labels import known_by_row

if TYPE_CHECKING:
    import pandas as pd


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
