"""Any library's table or column as pandas, without loss. Other values do not load pandas."""

import math
import sys
from collections.abc import Hashable, Iterable
from contextlib import suppress
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError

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
