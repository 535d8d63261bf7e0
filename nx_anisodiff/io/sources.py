"""A file to read: its format, and what the user has said about it."""

import re
from dataclasses import dataclass
from pathlib import Path

from ..errors import AnisodiffError
from .files import decode, format_suffix, read_bytes

SUFFIXES = {
    "csv": "",
    "edgelist": "",
    "matrix": "",
    "parquet": ".parquet .pq",
    "excel": ".xlsx .xlsm",
    "mtx": ".mtx .mm",
    "npy": ".npy",
    "npz": ".npz",
    "adjlist": ".adjlist",
    "sif": ".sif",
    "json": ".json",
    "graphml": ".graphml .xml",
    "gexf": ".gexf",
    "gml": ".gml",
    "pajek": ".net .paj",
}
# What would be misread as a table: its name, its suffixes and how it begins.
_FOREIGN = (
    ("a UCINET file", ".dl .##h .##d", rb"dl\s*(\s|,)\s*(n|nr|nc|nm|format)\s*=|dl\s+n\s+\d+\s+\D"),
    ("a Graphviz DOT file", ".dot .gv", rb"(strict\s+)?(di)?graph\b[^,;\t\n]{0,80}\s*\{"),
    ("a pickle, which could run code", ".pickle .pkl .gpickle .pt", rb"\x80[\x02-\x05]"),
    ("a GDF file", ".gdf", rb"nodedef>"),
    ("a Netdraw VNA file", ".vna", rb"\*(node|tie) (data|properties)"),
    ("a Tulip file", ".tlp", rb"\(tlp\b"),
    ("a LEDA file", ".gw .lgr .leda", rb"LEDA\.GRAPH"),
    ("a DIMACS file", ".dimacs", rb"(c\b.*\n)*p (edge|col|sp|max|min) \d+ \d+"),
    ("a graph6 or sparse6 file", ".g6 .s6", rb">>(graph|sparse)6<<"),
    ("an LGL file", ".lgl", None),
    ("a Cytoscape file", ".xgmml .cyjs .cx .cys", None),
    ("a MATLAB, R or HDF5 file", ".mat .rds .rda .rdata .h5 .hdf5", rb"MATLAB \d|\x89HDF"),
    ("an old Excel or an OpenDocument file", ".xls .ods", rb"\xd0\xcf\x11\xe0"),
    ("an archive", ".zip .tar .tgz .bz2 .xz .7z .zst", rb"PK\x03\x04|\x1f\x8b"),
    ("Parquet", "", rb"PAR1\x15"),
    ("a NumPy array", "", rb"\x93NUMPY"),
    ("Matrix Market", "", rb"%%?MatrixMarket"),
    ("XML or HTML", "", rb"<(\?xml|!doctype|html|graphml|gexf)"),
    ("Pajek", "", rb"\*(vertices|network)"),
    ("GML", "", rb'creator "|graph\s*\['),
    ("JSON", "", rb'[\[{]\s*["{\[]'),
)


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
        sep = "," if self.sep is None else self.sep
        for name, wanted, good in (
            ("format", f"one of {[*SUFFIXES]}", self.format in (None, *SUFFIXES)),
            ("header", "True, False or None", isinstance(self.header, bool | None)),
            (
                "sep",
                "one mark, such as ';'",
                isinstance(sep, str) and re.match(r"[\t !#-~]\Z", sep),
            ),
            ("encoding", "a name, such as 'cp1252'", isinstance(self.encoding, str)),
            ("sheet", "the name of a sheet", isinstance(self.sheet, str | None)),
        ):
            if not good:
                raise AnisodiffError(f"{name} must be {wanted}, got {getattr(self, name)!r}.")

    @property
    def kind(self) -> str:
        """How the file is stored. An edge list or a matrix may be in any kind of table."""
        if self.format and self.format not in ("edgelist", "matrix"):
            return self.format
        suffix = format_suffix(self.path)
        kind = next((name for name, known in SUFFIXES.items() if suffix in known.split()), "csv")
        return "csv" if self.format and kind not in ("parquet", "excel", "npy", "npz") else kind

    def has_suffix(self, suffix: str) -> bool:
        return suffix == (self.suffix or format_suffix(self.path))

    def text(self) -> str:
        return decode(self.path, read_bytes(self.path), self.encoding)

    def table_text(self) -> str:
        """The text of a file that is to be split into rows, unless it is of another format."""
        content, suffix = read_bytes(self.path), format_suffix(self.path)
        start = content[:4096].removeprefix(b"\xef\xbb\xbf").lstrip()
        for name, suffixes, mark in () if self.format else _FOREIGN:
            if suffix in suffixes.split() or (mark and re.match(mark, start, re.IGNORECASE)):
                advice = "Save it as CSV or GraphML, or" if suffixes else "Give it its suffix, or"
                raise AnisodiffError(
                    f"{self.path} is not a table but {name}. {advice} name one of the formats "
                    f"{', '.join(SUFFIXES)} with {self.option('format')}."
                )
        return decode(self.path, content, self.encoding)

    def option(self, name: str, value: object = None) -> str:
        """An argument and its flag, for a message."""
        typed = "..." if value is None else {"True": "yes", "False": "no"}.get(str(value), value)
        flag = f"--{name.replace('_', '-')} {self.role and f'{self.role}='}{typed}"
        return f"{name}={'' if value is None else repr(value)} ({flag})"
