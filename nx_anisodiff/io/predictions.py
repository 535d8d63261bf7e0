"""The table of predictions."""

import re
from io import BytesIO

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from ..errors import AnisodiffError
from ..results.classes import Result
from .attributes import node_texts
from .files import FilePath, as_path, encode, format_suffix, write_bytes
from .table_writing import SEPARATORS, format_table

TABLE_SUFFIXES = (*SEPARATORS, ".parquet")

_HARMLESS = re.compile(r"(\w[-\w .:/@]*|-\d+)?")


def write_predictions(result: Result, path: FilePath) -> None:
    """Write a row per node: ``node,prediction,confidence``, then ``score_<class>`` for each class.

    A node that no label reaches has an empty prediction. Text that a spreadsheet would run as a
    formula gets a leading ``'``. The file is replaced only once the new one is complete.

    Parameters
    ----------
    result : Result
        What `propagate` returned.
    path : str or path
        Ending in ``.csv``, in ``.tsv`` or ``.txt`` for tabs, or in ``.parquet``. A further ``.gz``
        packs it.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import networkx as nx, nx_anisodiff as ad
    >>> result = ad.propagate(nx.path_graph(2), {0: "red"})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "predictions.csv")
    ...     write_predictions(result, path)
    ...     print(path.read_text(), end="")
    node,prediction,confidence,score_red
    0,red,1,1
    1,red,1,1
    """
    path = as_path(path)
    if not isinstance(result, Result):
        raise AnisodiffError(f"result must come from propagate, got a {type(result).__name__}.")
    if format_suffix(path) not in TABLE_SUFFIXES:
        raise AnisodiffError(f"Cannot write {path}: its suffix must be one of {[*TABLE_SUFFIXES]}.")
    separator = SEPARATORS.get(format_suffix(path))
    write_bytes(path, format_predictions(result, separator) if separator else _parquet(result))


def format_predictions(result: Result, separator: str = ",") -> bytes:
    header = ["node", "prediction", "confidence", *(f"score_{name}" for name in result.classes)]
    lines = [format_table([header], separator)]
    numbers = separator.join(["%.6g"] * (len(header) - 2))
    labels = ["" if label is None else str(label) for label in result.labels.values()]
    scores = np.column_stack([result.confidence, result.scores])
    for node, label, row in zip(node_texts(result.nodes), labels, scores, strict=True):
        cells = numbers % tuple(row.tolist())
        if _HARMLESS.fullmatch(node) and _HARMLESS.fullmatch(label):  # Many times as fast.
            lines.append(f"{node}{separator}{label}{separator}{cells}\n")
        else:
            lines.append(format_table([[node, label, *cells.split(separator)]], separator))
    return encode("".join(lines))


def _parquet(result: Result) -> bytes:
    """Nodes and classes are text, as in the other tables. The numbers keep all their digits."""
    labels = [label if label is None else str(label) for label in result.labels.values()]
    names = [f"score_{name}" for name in result.classes]
    encode("".join(names))
    texts = [pa.array(cells, pa.string()) for cells in (node_texts(result.nodes), labels)]
    columns = [*texts, result.confidence, *result.scores.T]
    file = BytesIO()
    parquet.write_table(pa.table(columns, ["node", "prediction", "confidence", *names]), file)
    return file.getvalue()
