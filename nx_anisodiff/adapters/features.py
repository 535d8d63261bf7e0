"""Read node features, in any of the forms that users hold them."""

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from ..errors import AnisodiffError
from ..linalg.matrices import Mask, membership
from .base import Adapter
from .labels import is_missing, plain
from .points import read_points


def attribute_sources(features: Any) -> list[str]:
    """The node attributes that `features` names, if it names any."""
    if isinstance(features, str):
        return [features]
    named = isinstance(features, list | tuple) and all(isinstance(name, str) for name in features)
    return list(features) if named else []


def read_features(adapter: Adapter, features: Any) -> tuple[Any, Mask]:
    """A dense or sparse row per node, and which nodes have features. The others' rows are zero."""
    n = len(adapter.nodes)
    if names := attribute_sources(features):
        rows, table = _stack(_from_attributes(adapter, names))
    elif isinstance(features, Mapping) or (hasattr(features, "iloc") and features.ndim == 1):
        vectors = [(key, vector) for key, vector in features.items() if vector is not None]
        rows = _positions(adapter, (key for key, _ in vectors))
        rows, table = _stack(dict(zip(rows, (vector for _, vector in vectors), strict=True)))
    elif hasattr(features, "iloc"):
        rows, table = _positions(adapter, features.index), features
    else:
        values, _ = read_points(features, name="features", row_names=adapter.nodes)
        if values.shape[0] != n:
            raise AnisodiffError(
                f"features has {values.shape[0]} rows, but the graph has {n} nodes. Give one row "
                "per node in node order, or a mapping or a DataFrame keyed by node."
            )
        return values, np.ones(n, bool)

    values, _ = read_points(table, name="features", row_names=[adapter.nodes[i] for i in rows])
    source = np.full(n, -1)
    source[rows] = np.arange(len(rows))
    if sparse.issparse(values):
        return membership(source, len(rows)) @ values, source >= 0
    values = values[source]
    values[source < 0] = 0
    return values, source >= 0


def _positions(adapter: Adapter, keys: Iterable[Any]) -> list[int]:
    rows: dict[int, None] = {}
    for key in map(plain, keys):
        row = adapter.position(key, "features")
        if row in rows:
            raise AnisodiffError(f"features has two rows for node {key!r}. Keep one.")
        rows[row] = None
    return list(rows)


def _from_attributes(adapter: Adapter, names: list[str]) -> dict[int, Any]:
    columns = [adapter.require_attribute(name, "features") for name in names]
    vectors = {}
    for row, cells in enumerate(zip(*columns, strict=True)):
        if all(cell is None for cell in cells):
            continue
        for name, cell in zip(names, cells, strict=True):
            if isinstance(cell, str) or (not sparse.issparse(cell) and is_missing(cell)):
                raise AnisodiffError(
                    f"Node {adapter.nodes[row]!r} has {cell!r} for the feature {name!r}, where a "
                    "number or a vector is needed. Fill it in, or leave that feature out."
                )
        vectors[row] = cells[0] if len(cells) == 1 else [x for c in cells for x in _as_row(c)]
    return vectors


def _as_row(vector: Any) -> Any:
    if sparse.issparse(vector):
        return vector.toarray().ravel()
    return [vector] if isinstance(vector, Real | str) or not hasattr(vector, "__len__") else vector


def _stack(vectors: dict[int, Any]) -> tuple[list[int], Any]:
    rows = list(vectors.values())
    if rows and all(sparse.issparse(row) and row.shape == rows[0].shape for row in rows):
        return list(vectors), sparse.vstack([row.reshape(1, -1) for row in rows], format="csr")
    return list(vectors), [_as_row(row) for row in rows]
