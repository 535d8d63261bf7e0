"""Read a table of points or features: an array, nested lists, a sparse matrix or a DataFrame."""

from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import with_data

from .frames import as_number, is_frame


def to_points(
    X: Any, *, name: str = "X", row_names: Sequence[Hashable] | None = None
) -> tuple[NDArray[Any] | sparse.csr_array, Sequence[Hashable]]:
    """Check that `X` is a table of finite numbers, and return its values and row ids.

    The values keep their number type and may share memory with `X`, so never write to them. A
    sparse table stays sparse. The ids are a DataFrame's index, or else the row numbers. Errors
    call the table `name`, and name rows as the nodes in `row_names` if it is given.
    """
    ids = X.index.tolist() if (framed := is_frame(X)) else None

    def place(i: int, j: int | None = None) -> str:
        named = row_names is not None and i < len(row_names)
        row = f"the row of node {row_names[i]!r}" if named else f"row {ids[i] if ids else i!r}"  # type: ignore[index]
        return row if j is None else f"{row}, column {X.columns.tolist()[j] if framed else j!r}"

    values = X if sparse.issparse(X) else _as_array(X, name, place)
    if values.ndim != 2 or 0 in values.shape:
        got = f"shape {values.shape}" if values.ndim else type(X).__name__
        hint = " For a single column, use reshape(-1, 1)." * (values.ndim == 1)
        problem = "must be a 2-D table, a row per point"
        if 0 in values.shape:
            problem = f"has no {'columns' if values.shape[0] else 'rows'}"
        raise AnisodiffError(f"{name} {problem}; got {got}.{hint}")
    if values.dtype.kind in "OUST":
        # NumPy turns every cell of a list into text if one is, so look at the original.
        cells = np.asarray(X, dtype=object)
        for (i, j), cell in np.ndenumerate(cells):
            if not isinstance(cell, Real | Decimal | np.bool_):
                raise AnisodiffError(
                    f"{name} has {cell!r} in {place(i, j)}, which is not a number. Drop that "
                    "column, or encode it as numbers."
                )
        values = np.vectorize(as_number, [float])(cells)
    if values.dtype.kind not in "biuf":
        raise AnisodiffError(f"{name} must hold real numbers, not {values.dtype}.")
    if sparse.issparse(values):
        values = sparse.csr_array(values, copy=True)
        values.sum_duplicates()
    stored: Any = values.data if sparse.issparse(values) else values
    # The extremes show a NaN or an infinity without a mask as large as the table.
    if not np.isfinite([stored.min(initial=0), stored.max(initial=0)]).all():
        odd = (
            with_data(values, ~np.isfinite(stored))
            if stored is not values
            else ~np.isfinite(values)
        )
        i, j = divmod(int(odd.argmax()), values.shape[1])
        raise AnisodiffError(
            f"{name} has {values[i, j]} in {place(i, j)}. Every value must be finite: fill it in, "
            "or drop the row or the column."
        )
    return values, ids or range(values.shape[0])


def _as_array(X: Any, name: str, place: Callable[[int], str]) -> NDArray[Any]:
    if np.ma.is_masked(X):
        return np.where(X.mask, np.nan, X.data)
    try:
        values = np.asarray(X)
    except ValueError:
        lengths = [len(row) if hasattr(row, "__len__") else 1 for row in X]
        i = int(np.argmax(np.not_equal(lengths, lengths[0])))
        raise AnisodiffError(
            f"The rows of {name} must have one length and one number in each cell, but {place(i)} "
            f"has {lengths[i]} values and {place(0)} has {lengths[0]}."
        ) from None
    # pandas mixes bools and numbers as objects
    mixed = is_frame(X) and values.dtype == object and all(t.kind in "biuf" for t in X.dtypes)
    return X.to_numpy(dtype=float, na_value=np.nan) if mixed else values
