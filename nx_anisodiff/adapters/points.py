"""Read a table of points or features: an array, nested lists, a sparse matrix or a DataFrame."""

from collections.abc import Hashable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..errors import AnisodiffError

_NUMERIC_KINDS = "biuf"


def to_points(
    X: Any, *, name: str = "X", row_names: Sequence[Hashable] | None = None
) -> tuple[NDArray[Any] | sparse.csr_array, Sequence[Hashable]]:
    """Check that `X` is a table of finite numbers, and return its values and row ids.

    The values keep their number type and may share memory with `X`, so never write to them. A
    sparse table stays sparse. The ids are a DataFrame's index, or else the row numbers. Errors
    call the table `name`, and name rows as the nodes in `row_names` if it is given.
    """
    is_frame = hasattr(X, "columns") and hasattr(X, "iloc")
    ids = X.index.tolist() if is_frame else None
    place = _Place(name, ids, row_names, X.columns.tolist() if is_frame else None)
    if sparse.issparse(X):
        values = X
    elif is_frame and not all(t.kind in _NUMERIC_KINDS for t in X.dtypes):
        values = X.to_numpy(dtype=object)
    else:
        values = _as_array(X, place)
        if is_frame and values.dtype == object:  # pandas mixes bools and numbers as objects
            values = X.to_numpy(dtype=float, na_value=np.nan)

    if values.ndim and values.shape[0] == 0:
        raise AnisodiffError(f"{name} has no rows.")
    if values.ndim != 2:
        got = f"shape {values.shape}" if values.ndim else type(X).__name__
        hint = " For a single column, use reshape(-1, 1)." if values.ndim == 1 else ""
        raise AnisodiffError(f"{name} must be a 2-D table, a row per point; got {got}.{hint}")
    if values.shape[1] == 0:
        raise AnisodiffError(f"{name} has no columns.")
    if values.dtype.kind in "OUST":
        # NumPy turns every cell of a list into text if one is, so look at the original.
        values = _as_numbers(values if is_frame else np.asarray(X, dtype=object), place)
    if values.dtype.kind not in _NUMERIC_KINDS:
        raise AnisodiffError(f"{name} must hold real numbers, not {values.dtype}.")
    if sparse.issparse(values):
        values = sparse.csr_array(values, copy=True)
        values.sum_duplicates()
    _check_finite(values, place)
    return values, range(values.shape[0]) if ids is None else ids


class _Place:
    """Words for a row or a cell, in the user's own names."""

    def __init__(self, name: str, ids: Any, nodes: Any, columns: Any) -> None:
        self.name, self.ids, self.nodes, self.columns = name, ids, nodes, columns

    def row(self, i: int) -> str:
        if self.nodes is not None and i < len(self.nodes):
            return f"the row of node {self.nodes[i]!r}"
        return f"row {int(i) if self.ids is None else self.ids[i]!r}"

    def cell(self, i: int, j: int) -> str:
        return f"{self.row(i)}, column {int(j) if self.columns is None else self.columns[j]!r}"


def _as_array(X: Any, place: _Place) -> NDArray[Any]:
    if np.ma.is_masked(X):
        return np.where(np.ma.getmaskarray(X), np.nan, np.ma.getdata(X))
    try:
        return np.asarray(X)
    except ValueError:
        lengths = [len(row) if hasattr(row, "__len__") else 1 for row in X]
        for i, length in enumerate(lengths):
            if length != lengths[0]:
                raise AnisodiffError(
                    f"The rows of {place.name} must have one length, but {place.row(i)} has "
                    f"{length} values and {place.row(0)} has {lengths[0]}."
                ) from None
        raise AnisodiffError(f"{place.name} must have one number in each cell.") from None


def _as_numbers(cells: NDArray[Any], place: _Place) -> NDArray[np.float64]:
    numbers = np.empty(cells.shape)
    for (i, j), cell in np.ndenumerate(cells):
        if not isinstance(cell, Real | Decimal | np.bool_):
            raise AnisodiffError(
                f"{place.name} has {cell!r} in {place.cell(i, j)}, which is not a number. "
                "Drop that column, or encode it as numbers."
            )
        try:
            numbers[i, j] = cell
        except OverflowError:
            numbers[i, j] = np.inf
    return numbers


def _check_finite(values: Any, place: _Place) -> None:
    stored = values.data if sparse.issparse(values) else values
    # The extremes show a NaN or an infinity without a mask as large as the table.
    if stored.size == 0 or (np.isfinite(stored.min()) and np.isfinite(stored.max())):
        return
    first = np.argmin(np.isfinite(stored))
    if sparse.issparse(values):
        i, j = np.searchsorted(values.indptr, first, side="right") - 1, values.indices[first]
    else:
        i, j = np.unravel_index(first, values.shape)
    raise AnisodiffError(
        f"{place.name} has {values[i, j]} in {place.cell(int(i), int(j))}. "
        "Every value must be finite: fill it in, or drop the row or the column."
    )
