"""A file to read, with what the user has said about it; and arrays in files, never pickled."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

import numpy as np
import scipy.io
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.files import check_size, decode, encode, format_suffix, parsing, read_bytes
from nx_anisodiff._utils.options import FlagOrNone, check, check_choice

# Each format's suffixes, and how a file begins that has it under another suffix.
FORMATS = {
    "csv": ("", None),
    "parquet": (".parquet .pq", rb"PAR1\x15"),
    "excel": (".xlsx .xlsm", None),
    "mtx": (".mtx .mm", rb"%%?MatrixMarket"),
    "npy": (".npy", rb"\x93NUMPY"),
    "npz": (".npz", None),
    "adjlist": (".adjlist", None),
    "sif": (".sif", None),
    "json": (".json .cyjs", rb'[\[{]\s*["{\[]'),
    "apoc": ("", rb'"?_id"?,"?_labels"?,.*_start'),
    "graphml": (".graphml .xml", rb"(<[?!][^>]*>\s*)*<graphml"),
    "gexf": (".gexf", rb"(<[?!][^>]*>\s*)*<gexf"),
    "gml": (".gml", rb'creator "|graph\s*\['),
    "pajek": (".net .paj", rb"(%.*\n)*\*(vertices|network|partition)"),
}
# What a table or an array may be said to hold, whatever it is stored in.
LAYOUTS = ("edgelist", "two-mode", "matrix")
# What would be misread as a table.
_FOREIGN = {
    "a UCINET file": (".dl .##h .##d", rb"dl\s*(\s|,)\s*(n|nr|nc|nm|format)\s*=|dl\s+n\s+\d+\s+\D"),
    "a Graphviz DOT file": (".dot .gv", rb"(strict\s+)?(di)?graph\b[^,;\t\n]{0,80}\s*\{"),
    "a pickle, which could run code": (".pickle .pkl .gpickle .pt", rb"\x80[\x02-\x05]"),
    "a GDF file": (".gdf", rb"nodedef>"),
    "a Netdraw VNA file": (".vna", rb"\*(node|tie) (data|properties)"),
    "a Tulip file": (".tlp", rb"\(tlp\b"),
    "a LEDA file": (".gw .lgr .leda", rb"LEDA\.GRAPH"),
    "a DIMACS file": (".dimacs", rb"(c\b.*\n)*p (edge|col|sp|max|min) \d+ \d+"),
    "a graph6 or sparse6 file": (".g6 .s6", rb">>(graph|sparse)6<<"),
    "an LGL file": (".lgl", None),
    "a MATLAB, R or HDF5 file": (".rds .rda .rdata .h5 .hdf5", rb"MATLAB \d|\x89HDF"),
    "an old Excel or an OpenDocument file": (".xls .ods", rb"\xd0\xcf\x11\xe0"),
    "an archive": (".zip .tar .tgz .bz2 .xz .7z .zst", rb"PK\x03\x04|\x1f\x8b"),
    "XML or HTML": ("", rb"<(\?xml|!doctype|html)"),
}
MAX_ROWS = 20_000_000
ARRAY_KINDS = {"mtx": "Matrix Market", "npy": "NumPy array", "npz": "NumPy or SciPy .npz"}


@dataclass(frozen=True)
class Source:
    """`role` is what the command line calls this file in flags such as ``--sep labels=;``.

    `suffix` marks a ``.cites`` or ``.content`` file that has another name.
    """

    path: Path
    format: str | None = None
    header: bool | None = None
    sep: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    node_column: str | int | None = None
    role: str = ""
    suffix: str | None = None

    def __post_init__(self) -> None:
        check_choice("format", self.format, [None, *FORMATS, *LAYOUTS])
        check("header", self.header, FlagOrNone)
        for name, value in ("sep", self.sep), ("encoding", self.encoding), ("sheet", self.sheet):
            if not isinstance(value, str | None) or (name == "sep" and value in ("", '"', "\n")):
                raise AnisodiffError(f"{name} must be a name or a mark, got {value!r}.")

    @cached_property
    def content(self) -> bytes:
        """It is kept, because a pipe can be read only once."""
        return read_bytes(self.path)

    @cached_property
    def kind(self) -> str:
        """How the file is stored: as the user says, or else its suffix, or else its first bytes."""
        if self.path.is_dir() and any(self.path.rglob("*.parquet")):
            return "parquet"
        suffix, start = format_suffix(self.path), self.content[:4096].lstrip(b"\xef\xbb\xbf \r\n")
        known = FORMATS | _FOREIGN

        named = [name for name, (suffixes, _) in known.items() if suffix in suffixes.split()]
        marked = [name for name, (_, mark) in known.items() if mark and re.match(mark, start, re.I)]
        kind = [*named, *marked, "csv"][0]
        if self.format in LAYOUTS:
            return kind if kind in ("parquet", "excel", "npy", "npz") else "csv"
        if not self.format and kind in _FOREIGN:
            raise AnisodiffError(
                f"{self.path} is not a table but {kind}. Save it as CSV or GraphML, or name one of "
                f"the formats {', '.join(FORMATS)} with {self.option('format')}."
            )
        return self.format or kind

    def has_suffix(self, suffix: str) -> bool:
        return suffix == (self.suffix or format_suffix(self.path))

    def text(self) -> str:
        return decode(self.path, self.content, self.encoding or "utf-8")

    def option(self, name: str, value: object = None) -> str:
        """An argument and its flag, for a message."""
        typed = "..." if value is None else {"True": "yes", "False": "no"}.get(str(value), value)
        flag = f"--{name.replace('_', '-')} {self.role and f'{self.role}='}{typed}"
        return f"{name}={'' if value is None else repr(value)} ({flag})"


def read_array(source: Source) -> np.ndarray | sparse.sparray:
    """A dense array of one or two dimensions, or a sparse one of two."""
    with parsing(path := source.path, ARRAY_KINDS[source.kind]):
        array = _matrix_market(source) if source.kind == "mtx" else _numpy(source)
        _check_shape(source, array.shape)
        if hasattr(array, "check_format"):
            array.check_format(full_check=True)
    if array.dtype.kind not in ("biufU" if array.ndim == 1 else "biuf"):
        raise AnisodiffError(f"{path} must hold real numbers, not {array.dtype}.")
    return sparse.csr_array(array) if sparse.issparse(array) else array


def _matrix_market(source: Source) -> np.ndarray | sparse.sparray:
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


def _numpy(source: Source) -> np.ndarray | sparse.sparray:
    arrays = np.load(BytesIO(source.content), allow_pickle=False)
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


def _check_shape(source: Source, shape: Sequence[int]) -> None:
    if len(shape) not in (1, 2) or min(shape) < 1 or max(shape) > MAX_ROWS:
        limit = f"The limit is two dimensions, of 1 to {MAX_ROWS:,} entries each."
        raise AnisodiffError(f"{source.path} has the shape {tuple(shape)}. {limit}")
