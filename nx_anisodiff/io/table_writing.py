"""Tables as delimited text that a spreadsheet and our readers both take as it was meant."""

import csv
import re
from collections.abc import Iterable, Sequence
from io import StringIO
from pathlib import Path

import networkx as nx

from nx_anisodiff._utils.errors import warn
from nx_anisodiff._utils.files import (
    FilePath,
    as_path,
    check_suffix,
    encode,
    format_suffix,
    write_files,
)

from .documents import portable_copy
from .table_files import COMMENT, FORMULA
from .tables import is_number

SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}

STDOUT = Path("-")
_COMMENT, _FORMULA = re.compile(rf"\s*{COMMENT}"), re.compile(FORMULA)


def write_table(rows: Iterable[Sequence[object]], path: FilePath) -> None:
    """Write rows of cells, with the care that `write_predictions` takes.

    Parameters
    ----------
    rows : iterable of sequences
        The header comes first.
    path : str or path
        Ending in ``.csv``, or in ``.tsv`` or ``.txt`` for tabs. ``"-"`` means CSV on stdout.

    Raises
    ------
    AnisodiffError
        If the file cannot be written.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_table([["node"], ["=1+1"]], path := pathlib.Path(folder, "nodes.csv"))
    ...     path.read_text().split()
    ['node', "'=1+1"]
    """
    file = None if as_path(path) == STDOUT else as_path(path)
    separator = SEPARATORS[check_suffix(file, SEPARATORS)] if file else ","
    write_files({file: encode(format_table(rows, separator))})


def format_table(rows: Iterable[Sequence[object]], separator: str) -> str:
    """Delimited text in which a spreadsheet finds no formula, and `read_table` no comment."""
    text = StringIO()
    plain = csv.writer(text, delimiter=separator, lineterminator="\n")
    quoted = csv.writer(text, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = ["" if value is None else _guard(str(value)) for value in row]
        # A spreadsheet may also split at these marks, and find a formula behind one.
        risky = _COMMENT.match(cells[0]) or re.search("[;\t\r]", "".join(cells))
        (quoted if risky else plain).writerow(cells)
    return text.getvalue()


def format_edge_list(G: nx.Graph, path: Path) -> bytes:
    if isolated := nx.number_of_isolates(G):
        warn(f"{path} leaves out {isolated} nodes that have no edge. GraphML would keep them.")
    edges = portable_copy(G, edge_reserved=("source", "target")).edges(data=True)
    names = list(dict.fromkeys(name for _, _, data in edges for name in data))
    rows = [[u, v, *map(data.get, names)] for u, v, data in edges]
    header = ["source", "target", *names]
    return encode(format_table([header, *rows], SEPARATORS[format_suffix(path)]))


def _guard(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not is_number(cell) else cell
