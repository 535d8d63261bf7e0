"""Arrays in files: Matrix Market, and NumPy's and SciPy's own formats. None may hold a pickle."""

import re
from io import BytesIO
from typing import Any

import numpy as np
import scipy.io
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.files import check_size, encode, parsing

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
