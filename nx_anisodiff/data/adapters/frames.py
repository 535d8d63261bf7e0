"""Any library's table, column or points, read without loss. Other values do not load pandas."""

import math
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import Ints, with_data

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

#: The name of an index that holds no nodes, but their places. Rows without names get one.
IN_ORDER = "place in node order"


def as_pandas(value: Any) -> Any:
    """A table or a column with NumPy's types, or pandas' own where those would lose whole numbers.

    Anything else stays as it is.
    """
    libraries = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    if libraries.isdisjoint(["pandas", "polars", "pyarrow", "modin", "cudf", "narwhals"]):
        return value
    import pandas as pd

    if is_frame(value) and any(isinstance(kind, pd.ArrowDtype) for kind in value.dtypes):
        return pd.concat([as_pandas(column) for _, column in value.items()], axis=1)
    if isinstance(value, pd.Series) and isinstance(value.dtype, pd.ArrowDtype):
        return _from_arrow(value.array.__arrow_array__()).set_axis(value.index).rename(value.name)
    if "pandas" in libraries:
        return value
    import narwhals as nw

    if hasattr(value, "to_pylist") and not hasattr(value, "columns"):
        return _from_arrow(value).rename_axis(IN_ORDER)
    found = nw.from_native(value, allow_series=True, pass_through=True)
    found = found.collect() if isinstance(found, nw.LazyFrame) else found
    if isinstance(found, nw.Series):
        wide = found.dtype in (nw.Int128, nw.UInt128, nw.Object)
        cells = pd.Series(found.to_list(), dtype=object) if wide else _from_arrow(found.to_arrow())
        return cells.rename(found.name or None).rename_axis(IN_ORDER)
    if not isinstance(found, nw.DataFrame):
        return value
    if "pyarrow" in libraries and value.schema.pandas_metadata:  # It knows its index.
        return as_pandas(value.to_pandas(types_mapper=_whole_type))
    return pd.DataFrame({name: as_pandas(found[name]) for name in found.columns}, copy=False)


def as_ids(column: "pd.Series") -> "pd.Series":
    """The whole numbers that a gap has made floats of. It is too late for long ones."""
    if column.dtype.kind != "f" or (column.dropna() % 1 != 0).any():
        return column
    if column.abs().max() >= 2 ** (np.finfo(f"f{column.dtype.itemsize}").nmant + 1):
        raise AnisodiffError(
            f"{column.name!r} holds ids such as {column.abs().max():.0f} as floats, which have "
            "lost their last digits. Read the column again as text, or with dtype='Int64'."
        )
    return column.astype("Int64")


def node_index(nodes: Iterable[Hashable], name: str | None = None) -> "pd.Index":
    import pandas as pd

    return pd.Index(list(nodes), object, name=name, tupleize_cols=False)


def check_names(frame: "pd.DataFrame", what: str) -> None:
    if len(twice := frame.columns[frame.columns.map(str).duplicated()]):
        raise AnisodiffError(f"{what} has two columns called {twice[0]!r}. Rename one.")


def as_series(cells: Iterable[object]) -> "pd.Series":
    """Left to itself, pandas would make floats of whole numbers beside a None."""
    import pandas as pd

    return cells if is_pandas(cells) else pd.Series(cells, dtype=object)


def factorized(cells: Iterable[object], rule: str) -> tuple[Ints, "pd.Index"]:
    """Each cell's place among the distinct ones, and those. A list in a cell breaks the `rule`."""
    try:
        return as_series(cells).factorize()
    except TypeError as error:
        raise AnisodiffError(f"{rule}: {error}.") from None


def is_from(value: object, library: str, kind: str) -> bool:
    """A library that is not yet imported cannot have made the value, and so is not loaded."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def is_frame(value: object) -> TypeGuard["pd.DataFrame"]:
    return is_from(value, "pandas", "DataFrame")


def is_pandas(value: object) -> TypeGuard["pd.Series | pd.DataFrame"]:
    return hasattr(value, "iloc")


def is_missing(value: object) -> bool:
    """Whether `value` is None, '', NaN or one of pandas' missing values."""
    if value is None or value is getattr(sys.modules.get("pandas"), "NA", None):
        return True
    if isinstance(value, str):
        return not value
    return value is np.ma.masked or (isinstance(value, Hashable) and bool(value != value))


def as_number(cell: object) -> float:
    """NaN for a gap, and infinite for what is no number, as a text or a length of time is not."""
    if isinstance(cell, Real | Decimal | np.bool_) and not isinstance(cell, np.timedelta64):
        with suppress(OverflowError):
            return float(cell)
    return math.nan if is_missing(cell) else math.inf


def plain(value: Any) -> Any:
    """The Python scalar for a NumPy number or string."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value


def _from_arrow(cells: "pa.ChunkedArray") -> "pd.Series":
    return cells.to_pandas(types_mapper=_whole_type if cells.null_count else None)


def _whole_type(kind: "pa.DataType") -> object:
    import pandas as pd

    name = str(kind).replace("uint", "UInt").replace("int", "Int")
    return pd.api.types.pandas_dtype(name) if name.startswith(("Int", "UInt")) else None


def to_points(
    X: Any, *, name: str = "X", row_names: Sequence[Hashable] = ()
) -> tuple[np.ndarray | sparse.csr_array, Sequence[Hashable]]:
    """Check that `X` is a table of finite numbers, and return its values and row ids.

    The values keep their number type and may share memory with `X`, so never write to them. A
    sparse table stays sparse. The ids are a DataFrame's index, or else the row numbers. Errors
    call the table `name`, and name rows as the nodes in `row_names` if it is given.
    """
    ids = X.index.tolist() if is_frame(X) else None

    def row(i: int) -> str:
        if i < len(row_names):
            return f"the row of node {row_names[i]!r}"
        return f"row {ids[i] if ids else i!r}"

    def place(i: int, j: int) -> str:
        return f"{row(i)}, column {X.columns.tolist()[j] if ids else j!r}"

    values = X if sparse.issparse(X) else _as_array(X, name, row)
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
    stored = values
    if sparse.issparse(values):
        values = sparse.csr_array(values, copy=True)
        values.sum_duplicates()
        stored = values.data
    # The extremes show a NaN or an infinity without a mask as large as the table.
    if not np.isfinite([stored.min(initial=0), stored.max(initial=0)]).all():
        odd = ~np.isfinite(stored)
        first = odd.argmax() if stored is values else with_data(values, odd).argmax()
        i, j = divmod(int(first), values.shape[1])
        raise AnisodiffError(
            f"{name} has {values[i, j]} in {place(i, j)}. Every value must be finite: fill it in, "
            "or drop the row or the column."
        )
    return values, ids or range(values.shape[0])


def _as_array(X: Any, name: str, place: Callable[[int], str]) -> np.ndarray:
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
