"""Arrays in files: Matrix Market, and NumPy's and SciPy's own formats. None may hold a pickle."""

import re
from collections.abc import Collection
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

from ..errors import AnisodiffError
from ..files import check_size, encode, parsing
from .nodes import numbered
from .sources import Source

MAX_ROWS = 20_000_000
ARRAY_KINDS = {"mtx": "Matrix Market", "npy": "NumPy array", "npz": "NumPy or SciPy .npz"}


def read_array(source: Source) -> Any:
    """A dense array of one or two dimensions, or a sparse one of two."""
    with parsing(path := source.path, ARRAY_KINDS[source.kind]):
        array = _matrix_market(source) if source.kind == "mtx" else _numpy(source)
        _check_shape(source, array.shape)
        if hasattr(array, "check_format"):
            array.check_format(full_check=True)
    if array.dtype.kind not in ("biufU" if array.ndim == 1 else "biuf"):
        raise AnisodiffError(f"{path} must hold real numbers, not {array.dtype}.")
    return sparse.csr_array(array) if sparse.issparse(array) else array


def read_classes(source: Source, nodes: Collection[str]) -> tuple[pd.DataFrame, str]:
    """A class for each of the nodes 0, 1, 2 and so on, as text, and how the file was read."""
    array = read_array(source)
    if not isinstance(array, np.ndarray) or array.size != len(array):
        raise AnisodiffError(f"{source.path} must hold one label per node, not {array.shape}.")
    ids = numbered(source, np.arange(len(array)), nodes)
    values = pd.Series(array.ravel(), ids).dropna().convert_dtypes().astype(str).astype(object)
    return values[values != ""].to_frame("class"), _account(source, ids)


def read_rows(source: Source, nodes: Collection[str]) -> tuple[list[str], Any, str]:
    """The ids 0, 1, 2 and so on, a row of numbers for each, and how the file was read."""
    array = read_array(source)
    ids = numbered(source, np.arange(array.shape[0]), nodes)
    stored = array.data if sparse.issparse(array) else array
    if array.dtype.kind == "U" or not np.isfinite(stored).all():
        raise AnisodiffError(f"{source.path} must hold finite numbers. Fill in any gaps.")
    return ids, array.astype(np.float64).reshape(len(ids), -1), _account(source, ids)


def _account(source: Source, ids: list[str]) -> str:
    return f"{ARRAY_KINDS[source.kind]}; nodes: rows from {ids[0]}"


def _matrix_market(source: Source) -> Any:
    # Some archives begin with one % where the format has two.
    content = re.sub(rb"\A\s*%+", b"%%", encode(source.text())).rstrip() + b"\n"
    *shape, n_entries, layout, field, _ = scipy.io.mminfo(BytesIO(content))
    _check_shape(source, shape)
    if n_entries > len(content):
        raise ValueError(f"it announces {n_entries:,} entries.")
    # SciPy reads a value as far as it fits the declared type, and drops the rest of the line.
    entries = re.sub(rb"\A(\s*%.*\n)*\s*.*\n", b"", content)
    width = 2 * (layout == "coordinate") + (field != "pattern")
    if entries and field != "complex" and np.loadtxt(BytesIO(entries), ndmin=2).shape[1] != width:
        raise ValueError(f"its first line says {field}, so each entry must have {width} numbers.")
    content = re.sub(rb"(?i)\A(.*? )(unsigned-)?integer", rb"\1real", content)
    return scipy.io.mmread(BytesIO(content), spmatrix=False)


def _numpy(source: Source) -> Any:
    arrays: Any = np.load(BytesIO(source.content), allow_pickle=False)
    if isinstance(arrays, np.ndarray):
        return arrays
    check_size(source.path, sum(part.file_size for part in arrays.zip.infolist()))
    if "format" in arrays:
        return sparse.load_npz(BytesIO(source.content))
    if len(arrays) != 1:
        raise AnisodiffError(
            f"{source.path} holds the arrays {arrays.files[:20]}. Save the one to read by itself, "
            "with numpy.save or scipy.sparse.save_npz."
        )
    return arrays[arrays.files[0]]


def _check_shape(source: Source, shape: Any) -> None:
    if not (0 < len(shape) <= 2 and 0 < min(shape) <= max(shape) <= MAX_ROWS):
        limit = f"The limit is two dimensions, of 1 to {MAX_ROWS:,} entries each."
        raise AnisodiffError(f"{source.path} has the shape {tuple(shape)}. {limit}")
