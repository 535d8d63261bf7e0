"""Arrays in files: Matrix Market, and NumPy's and SciPy's own formats. None may hold a pickle."""

import re
from collections.abc import Collection
from io import BytesIO
from typing import Any
from zipfile import ZipFile

import numpy as np
import pandas as pd
import scipy.io
from scipy import sparse

from ..errors import AnisodiffError
from .files import check_size, encode, parsing, read_bytes
from .nodes import numbered
from .sources import Source

MAX_ROWS = 20_000_000
ARRAY_KINDS = {"mtx": "Matrix Market", "npy": "NumPy array", "npz": "NumPy or SciPy .npz"}


def read_array(source: Source) -> Any:
    """A dense array of one or two dimensions, or a sparse one of two."""
    path = source.path
    content = encode(source.text()) if source.kind == "mtx" else read_bytes(path)
    with parsing(path, ARRAY_KINDS[source.kind]):
        if source.kind == "mtx":
            # Some archives begin with one % where the format has two.
            content = re.sub(rb"\A\s*%+", b"%%", content).rstrip() + b"\n"
            *shape, n_entries = scipy.io.mminfo(BytesIO(content))[:3]
            _check_shape(source, shape)
            if n_entries > len(content):
                raise ValueError(f"it announces {n_entries:,} entries.")
            array = scipy.io.mmread(BytesIO(content), spmatrix=False)
        elif content.startswith(b"\x93NUMPY"):
            array = np.load(BytesIO(content), allow_pickle=False)
        else:
            array = _from_archive(source, BytesIO(content))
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


def _from_archive(source: Source, file: BytesIO) -> Any:
    check_size(source.path, sum(part.file_size for part in ZipFile(file).infolist()))
    file.seek(0)
    arrays = np.load(file, allow_pickle=False)
    if "format" in arrays:
        file.seek(0)
        return sparse.load_npz(file)
    if len(arrays) != 1:
        raise AnisodiffError(
            f"{source.path} holds the arrays {arrays.files[:20]}. Save the one to read by itself, "
            "with numpy.save or scipy.sparse.save_npz."
        )
    return arrays[arrays.files[0]]


def _check_shape(source: Source, shape: Any) -> None:
    if not (0 < len(shape) <= 2 and 0 < min(shape) <= max(shape) <= MAX_ROWS):
        raise AnisodiffError(
            f"{source.path} has the shape {tuple(shape)}. The limit is two dimensions, of 1 to "
            f"{MAX_ROWS:,} entries each."
        )
