"""Read node features, in any of the forms that users hold them."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import AnisodiffError
from ..features import Table
from ..linalg.matrices import membership
from .base import Adapter, is_frame, is_missing, plain
from .points import to_points


class FeatureSource:
    """The user's features. Their columns stay apart, since one may turn out to hold the labels."""

    def __init__(self, adapter: Adapter, features: Any) -> None:
        self._adapter, self._given = adapter, features
        #: The node attributes that are read, with each node's value.
        self.attributes = {
            name: adapter.require_attribute(name, "features") for name in names_in(features)
        }
        self.frame = features if is_frame(features) else None

    def detach(self) -> None:
        """Stop sharing memory with the user's objects."""
        if self.frame is not None:
            self.frame = self._given = self.frame.copy()
        elif hasattr(self._given, "copy") and not isinstance(self._given, Mapping):
            self._given = self._given.copy()

    def has_column(self, name: Hashable) -> bool:
        return name in (self.attributes if self.frame is None else self.frame.columns)

    def table(self, without: Collection[Hashable] = ()) -> Table | None:
        """The features as numbers, or None if no column is left."""
        adapter, given = self._adapter, self._given
        if self.attributes:
            columns = {
                name: cells for name, cells in self.attributes.items() if name not in without
            }
            return _from_attributes(adapter, columns) if columns else None
        if self.frame is not None:
            frame = self.frame.drop(columns=list(without))
            if without and not frame.shape[1]:
                return None
            return _from_frame(adapter, _positions(adapter, frame.index, given), frame)
        if isinstance(given, Mapping) or hasattr(given, "iloc"):
            keyed = [(key, vector) for key, vector in given.items() if vector is not None]
            rows = _positions(adapter, (key for key, _ in keyed), given)
            if hasattr(given, "iloc") and not any(_is_vector(cell) for _, cell in keyed):
                return _from_frame(adapter, rows, given.loc[[k for k, _ in keyed]].to_frame())
            return _placed(adapter, rows, _stacked(adapter, rows, [cell for _, cell in keyed]))

        values, _ = to_points(given, name="features", row_names=adapter.nodes)
        if values.shape[0] != len(adapter.nodes):
            raise AnisodiffError(
                f"features has {values.shape[0]} rows, but the graph has {len(adapter.nodes)} "
                "nodes. Give one row per node in node order, or a mapping or a DataFrame keyed "
                "by node."
            )
        return Table(values, np.ones(values.shape[0], bool))


def names_in(features: Any) -> list[str]:
    """The attributes or columns that an argument names, if it names any."""
    if isinstance(features, str):
        return [features]
    named = isinstance(features, list | tuple) and all(isinstance(name, str) for name in features)
    return list(features) if named else []


def _positions(adapter: Adapter, keys: Iterable[Any], source: Any) -> list[int]:
    keys = list(map(plain, keys))
    adapter.check_keys(keys, source, "features")
    rows: dict[int, None] = {}
    for key in keys:
        row = adapter.position(key, "features")
        if row in rows:
            raise AnisodiffError(f"features has two rows for node {key!r}. Keep one.")
        rows[row] = None
    return list(rows)


def _from_attributes(adapter: Adapter, columns: dict[str, list[Any]]) -> Table:
    by_node = enumerate(zip(*columns.values(), strict=True))
    rows = [row for row, cells in by_node if not all(map(_is_absent, cells))]
    cells = {name: [column[row] for row in rows] for name, column in columns.items()}
    if all(
        _is_vector(cell) or (isinstance(cell, Real | np.bool_) and cell == cell)
        for column in cells.values()
        for cell in column
    ):
        parts = [_stacked(adapter, rows, column) for column in cells.values()]
        values = parts[0] if len(parts) == 1 else np.hstack([_dense(part) for part in parts])
        return _placed(adapter, rows, values)

    import pandas as pd

    frames = []
    for name, column in cells.items():
        if any(map(_is_vector, column)):
            filled = {r: cell for r, cell in zip(rows, column, strict=True) if not _is_absent(cell)}
            vectors = _dense(_stacked(adapter, list(filled), list(filled.values())))
            frames.append(pd.DataFrame(vectors, list(filled)).add_prefix(f"{name} ").reindex(rows))
        else:
            frames.append(pd.DataFrame({name: pd.Series(column, rows, object)}))
    return _encoded(adapter, rows, pd.concat(frames, axis=1))


def _from_frame(adapter: Adapter, rows: list[int], frame: Any) -> Table:
    from ..features.encoding import is_id

    if frame.size and (
        frame.isna().any(axis=None) or any(t.kind not in "biuf" for t in frame.dtypes)
    ):
        return _encoded(adapter, rows, frame)
    values, _ = to_points(frame, name="features", row_names=[adapter.nodes[i] for i in rows])
    ids = tuple(i for i, (name, column) in enumerate(frame.items()) if is_id(name, column))
    return _placed(adapter, rows, values, ids=ids)


def _encoded(adapter: Adapter, rows: list[int], frame: Any) -> Table:
    import pandas as pd

    from ..features.encoding import encode

    filled = frame.notna().any(axis=1).to_numpy()
    rows = np.compress(filled, rows).tolist()
    if not rows:
        raise AnisodiffError("features holds only missing values. Fill some in, or leave it out.")
    nodes = pd.Index([adapter.nodes[row] for row in rows], tupleize_cols=False)
    return _placed(adapter, rows, encode(frame[filled].set_axis(nodes)), as_given=False)


def _placed(adapter: Adapter, rows: list[int], values: Any, **facts: Any) -> Table:
    """The table with `values` in these rows, and zeros in the others."""
    source = np.full(len(adapter.nodes), -1)
    source[rows] = np.arange(len(rows))
    if sparse.issparse(values):
        return Table(membership(source, len(rows)) @ values, source >= 0, **facts)
    values = values[source]
    values[source < 0] = 0
    return Table(values, source >= 0, **facts)


def _stacked(adapter: Adapter, rows: list[int], vectors: list[Any]) -> Any:
    """A checked matrix with a number or a vector in each row."""
    if vectors and all(sparse.issparse(v) and v.shape == vectors[0].shape for v in vectors):
        table = sparse.vstack([vector.reshape(1, -1) for vector in vectors], format="csr")
    else:
        table = [v.toarray().ravel() if sparse.issparse(v) else v for v in vectors]
        table = [vector if _is_vector(vector) else [vector] for vector in table]
    return to_points(table, name="features", row_names=[adapter.nodes[i] for i in rows])[0]


def _is_vector(cell: Any) -> bool:
    return sparse.issparse(cell) or (hasattr(cell, "__len__") and not isinstance(cell, str))


def _is_absent(cell: Any) -> bool:
    return not _is_vector(cell) and is_missing(cell)


def _dense(values: Any) -> Any:
    return values.toarray() if sparse.issparse(values) else values
