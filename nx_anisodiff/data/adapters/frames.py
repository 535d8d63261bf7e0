"""Any library's table, column, points or pairs, read without loss. Others do not load pandas."""

import math
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import is_whole
from nx_anisodiff.graph.linalg.matrices import with_data

#: The name of an index that holds no nodes, but their places. Rows without names get one.
IN_ORDER = "place in node order"


def as_pandas(value: Any) -> Any:
    """A table or a column with NumPy's types, or pandas' own where those would lose whole numbers.

    Anything else stays as it is.
    """
    if isinstance(value, (_pandas("DataFrame"), _pandas("Series"))):
        return value if value.ndim == 2 and not any(map(_is_arrow, value.dtypes)) else _each(value)
    libraries = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    if libraries.isdisjoint(["polars", "pyarrow", "modin", "cudf", "narwhals"]):
        return value
    import narwhals as nw
    import pandas as pd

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


def as_ids(column: Any) -> Any:
    """The whole numbers that a gap has made floats of. It is too late for long ones."""
    if column.dtype.kind != "f" or (column.dropna() % 1 != 0).any():
        return column
    if column.abs().max() >= 2 ** (np.finfo(f"f{column.dtype.itemsize}").nmant + 1):
        raise AnisodiffError(
            f"{column.name!r} holds ids such as {column.abs().max():.0f} as floats, which have "
            "lost their last digits. Read the column again as text, or with dtype='Int64'."
        )
    return column.astype("Int64")


def node_index(nodes: Iterable[Hashable], name: str | None = None) -> Any:
    import pandas as pd

    return pd.Index(list(nodes), object, name=name, tupleize_cols=False)


def check_names(frame: Any, what: str) -> None:
    if len(twice := frame.columns[frame.columns.map(str).duplicated()]):
        raise AnisodiffError(f"{what} has two columns called {twice[0]!r}. Rename one.")


def is_frame(value: Any) -> bool:
    return isinstance(value, _pandas("DataFrame"))


def is_missing(value: Any) -> bool:
    """Whether `value` is None, '', NaN or one of pandas' missing values."""
    if value is None or value is _pandas("NA"):
        return True
    if isinstance(value, str):
        return not value
    return value is np.ma.masked or (isinstance(value, Hashable) and bool(value != value))


def as_number(cell: Any) -> float:
    """NaN for a gap, and infinite for what is no number, as a text or a length of time is not."""
    if isinstance(cell, Real | Decimal | np.bool_) and not isinstance(cell, np.timedelta64):
        with suppress(OverflowError):
            return float(cell)
    return math.nan if is_missing(cell) else math.inf


def plain(value: Any) -> Any:
    """The Python scalar for a NumPy number or string."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value


def _each(table: Any) -> Any:
    import pandas as pd

    if table.ndim == 2:
        return pd.concat([_each(column) for _, column in table.items()], axis=1)
    if not _is_arrow(table.dtype):
        return table
    return _from_arrow(table.array.__arrow_array__()).set_axis(table.index).rename(table.name)


def _is_arrow(dtype: Any) -> bool:
    return isinstance(dtype, _pandas("ArrowDtype"))


def _from_arrow(cells: Any) -> Any:
    return cells.to_pandas(types_mapper=_whole_type if cells.null_count else None)


def _whole_type(kind: Any) -> Any:
    import pandas as pd

    name = str(kind).replace("uint", "UInt").replace("int", "Int")
    return pd.api.types.pandas_dtype(name) if name.startswith(("Int", "UInt")) else None


class _Absent:
    """Stands for anything of pandas' until it is imported, as no value can be one of its own."""


def _pandas(name: str) -> Any:
    return getattr(sys.modules.get("pandas"), name, _Absent)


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


# An array whose largest number leaves more nodes than this without an edge holds ids, not places.
_MAX_UNUSED_NUMBERS = 1_000_000


def is_edge_index(G: Any) -> bool:
    """Whether `G` holds whole numbers in two rows or two columns. A square may be an adjacency."""
    if sparse.issparse(G) or is_frame(G) or not hasattr(G, "__array__"):
        return False
    shape = tuple(getattr(G, "shape", ()))
    return len(shape) == 2 and shape.count(2) == 1 and np.asarray(G).dtype.kind in "iu"


def is_list_of_pairs(G: Any) -> bool:
    """Whether `G` lists pairs of nodes. Pairs with fractions are more likely to be points."""
    if not isinstance(G, list | tuple):
        return False
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in G):
        return False
    return not any(isinstance(end, float | np.floating) and end % 1 > 0 for p in G for end in p)


def as_edge_frame(pairs: Any) -> Any:
    import pandas as pd

    if not isinstance(pairs, list | tuple):
        pairs = np.asarray(pairs)
        pairs = pairs if pairs.shape[1] == 2 else pairs.T
    return pd.DataFrame(pairs, columns=["source", "target"])


def node_numbers(edges: Any, more_nodes: Iterable[Hashable]) -> range:
    """The nodes of an ``edge_index``: all from 0 to the largest, as the rows of an array are."""
    numbers = edges.to_numpy()
    more: list[Any] = [node for node in more_nodes if is_whole(node)]
    least, largest = numbers.min(initial=0), max([int(numbers.max(initial=0)), *more])
    if least < 0 or largest > numbers.size + len(more) + _MAX_UNUSED_NUMBERS:
        raise AnisodiffError(
            f"An edge_index array numbers the nodes from 0, but this one has {least or largest}. "
            "If these are ids, pass a list of pairs, or a DataFrame with 'source' and 'target'."
        )
    return range(largest + 1 if numbers.size or more else 0)
