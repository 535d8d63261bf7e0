"""Read node features, in any of the forms that users hold them."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from ..data import NodeTable
from ..data.embedding import dense
from ..errors import AnisodiffError
from ..linalg.matrices import with_data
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
        self._whole = replace(self._whole, values=self._whole.values.copy())

    def has_column(self, name: Hashable) -> bool:
        return name in (self.attributes if self.frame is None else self.frame.columns)

    def table(self, without: Collection[Hashable] = ()) -> NodeTable | None:
        """The features in node order, or None if no column is left. A matrix keeps its width."""
        table, values = self._whole, self._whole.values
        if self.attributes and any(name in without for name in self.attributes):
            columns = {n: cells for n, cells in self.attributes.items() if n not in without}
            if not columns:
                return None
            table = _from_attributes(self._adapter, columns)
            values = table.values
        if not without:
            return table
        if table.named:
            values = values.drop(columns=[name for name in values.columns if name in without])
            rows = np.flatnonzero(table.present).tolist()
            return (
                _from_frame(self._adapter, rows, values) if values.notna().any(axis=None) else None
            )
        dropped = [j for j in without if isinstance(j, int)]
        if sparse.issparse(values):
            return replace(
                table, values=with_data(values, values.data * ~np.isin(values.indices, dropped))
            )
        return replace(table, values=values * ~np.isin(np.arange(values.shape[1]), dropped))

    @cached_property
    def _whole(self) -> NodeTable:
        adapter, given = self._adapter, self._given
        if self.attributes:
            return _from_attributes(adapter, self.attributes)
        if self.frame is not None:
            return _from_frame(adapter, _positions(adapter, self.frame.index, given), self.frame)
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
        # A report is worked out later, when the user may have changed the array.
        values = values if sparse.issparse(values) else np.array(values)
        return NodeTable(values, np.ones(values.shape[0], bool))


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


def _from_attributes(adapter: Adapter, columns: dict[str, list[Any]]) -> NodeTable:
    """One attribute that holds vectors is a matrix. Anything else is a table with names."""
    by_node = enumerate(zip(*columns.values(), strict=True))
    rows = [row for row, cells in by_node if not all(map(_is_absent, cells))]
    cells = {name: [column[row] for row in rows] for name, column in columns.items()}
    if len(cells) == 1 and any(map(_is_vector, only := next(iter(cells.values())))):
        return _placed(adapter, rows, _stacked(adapter, rows, only))

    import pandas as pd

    frames = []
    for name, column in cells.items():
        if any(map(_is_vector, column)):
            filled = {r: cell for r, cell in zip(rows, column, strict=True) if not _is_absent(cell)}
            vectors = dense(_stacked(adapter, list(filled), list(filled.values())))
            frames.append(pd.DataFrame(vectors, list(filled)).add_prefix(f"{name} ").reindex(rows))
        else:
            frames.append(pd.DataFrame({name: pd.Series(column, rows, object).infer_objects()}))
    return _from_frame(adapter, rows, pd.concat(frames, axis=1))


def _from_frame(adapter: Adapter, rows: list[int], frame: Any) -> NodeTable:
    """Its index becomes the nodes, so that an error can name one."""
    import pandas as pd

    if len(twice := frame.columns[frame.columns.map(str).duplicated()]):
        raise AnisodiffError(f"features has two columns called {twice[0]!r}. Rename one.")
    filled = frame.notna().any(axis=1).to_numpy()
    rows = np.compress(filled, rows).tolist()
    if not rows:
        raise AnisodiffError("features holds only missing values. Fill some in, or leave it out.")
    nodes = pd.Index([adapter.nodes[row] for row in rows], object, tupleize_cols=False)
    return _placed(adapter, rows, frame[filled].set_axis(nodes))


def _placed(adapter: Adapter, rows: list[int], values: Any) -> NodeTable:
    """The table of `values`, which are those of the nodes in these `rows`."""
    present, order = np.zeros(len(adapter.nodes), bool), np.argsort(rows)
    present[rows] = True
    return NodeTable(values.iloc[order] if is_frame(values) else values[order], present)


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
