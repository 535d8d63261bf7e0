"""Write graphs, predictions and other tables; and all the files of one run together.

Delimited text is written so that a spreadsheet and our readers both take it as it was meant.
"""

import csv
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from io import StringIO
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError, import_extra, warn
from nx_anisodiff._utils.files import (
    FilePath,
    as_path,
    check_suffix,
    check_writable,
    encode,
    format_suffix,
    held_back,
    is_same_file,
    write_files,
)
from nx_anisodiff._utils.options import Flag, check
from nx_anisodiff.data.adapters.writing import TAG_SEPARATOR
from nx_anisodiff.plot.images import SUFFIXES
from nx_anisodiff.results.base import BaseResult
from nx_anisodiff.results.display import printable

from .documents import node_texts, portable_copy
from .graph_formats import format_gexf, format_gml, format_graphml
from .table_files import COMMENT, FORMULA
from .tables import is_number

_HARMLESS = r"(\w[-\w .:/@|]*|-\d+)?"
_ROWS_AT_A_TIME = 50_000
_SEPARATORS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
_COMMENT, _FORMULA = re.compile(rf"\s*{COMMENT}"), re.compile(FORMULA)
_FORMATTERS = {".graphml": format_graphml, ".gexf": format_gexf, ".gml": format_gml}
_TABLE_SUFFIXES, _GRAPH_SUFFIXES = (*_SEPARATORS, ".parquet"), (*_SEPARATORS, *_FORMATTERS)
# What each kind of output may end in.
_SUFFIXES: dict[str, Collection[str]] = {
    "table": _SEPARATORS,
    "predictions": (*_TABLE_SUFFIXES, *_FORMATTERS),
    "graph": _GRAPH_SUFFIXES,
    "picture": SUFFIXES,
    "page": (".html", ".htm"),
}


def write_predictions(result: BaseResult, path: FilePath, *, details: bool = False) -> None:
    """Write a row per node, with the columns of ``result.to_pandas()``.

    For classes, those are ``node,prediction,confidence``, then ``score_<class>`` for each class.
    A node that no label reaches has an empty prediction. Tags are joined by ``|``, and a ranking
    has its best node first. Text that a spreadsheet would run as a formula gets a leading ``'``.
    The file is replaced only once the new one is complete.

    Parameters
    ----------
    result : Result, Estimates, Tagging or Ranking
        What `propagate`, `regress`, `tag` or `rank` returned.
    path : str or path
        Ending in ``.csv``, in ``.tsv`` or ``.txt`` for tabs, or in ``.parquet``. A further ``.gz``
        packs it. ``"-"`` means CSV on stdout.
    details : bool, default=False
        Add the columns that tell what was given from what was predicted.

    Raises
    ------
    AnisodiffError
        If two nodes have the same text, or the file cannot be written or is read-only.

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
    check("details", details, Flag)
    if not isinstance(result, BaseResult):
        kind = type(result).__name__
        raise AnisodiffError(f"result must come from propagate, regress, tag or rank, got {kind}.")
    file, suffix = _destination(path, _TABLE_SUFFIXES)
    if suffix in _SEPARATORS:
        content = format_predictions(result, _SEPARATORS[suffix], details)
    else:
        content = _frame(result, details).to_parquet(index=False)
    write_files({file: content})


def _destination(path: FilePath, suffixes: Collection[str]) -> tuple[Path | None, str]:
    """The file, or None for stdout; and the suffix that gives its format."""
    file = as_path(path)
    return (None, ".csv") if file == Path("-") else (file, check_suffix(file, suffixes))


def format_predictions(result: BaseResult, separator: str = ",", details: bool = False) -> bytes:
    frame = _frame(result, details)
    lines = [_format_table([frame.columns], separator)]
    # Scores need six digits. The user's own numbers keep theirs.
    scores = [name == "confidence" or name.startswith("score") for name in frame]
    for start in range(0, len(frame), _ROWS_AT_A_TIME):
        part = frame.iloc[start : start + _ROWS_AT_A_TIME]
        columns = [_texts(part.iloc[:, i], score) for i, score in enumerate(scores)]
        words = part.select_dtypes("string").fillna("")
        plain = np.all([cells.str.fullmatch(_HARMLESS) for _, cells in words.items()], axis=0)
        lines += [  # Joining is many times as fast, where no cell needs quotes or a guard.
            separator.join(row) + "\n" if is_plain else _format_table([row], separator)
            for row, is_plain in zip(zip(*columns, strict=True), plain.tolist(), strict=True)
        ]
    return encode("".join(lines))


def _frame(result: Any, details: bool) -> pd.DataFrame:
    """The result's table, with text for nodes, classes and tags."""
    nodes = node_texts(result.nodes)
    encode("".join(map(str, getattr(result, "classes", ()))))  # Arrow's error would name nothing.
    frame = result.to_pandas(details=details).reset_index(drop=True)
    for name in {"prediction", "held_out"} & {*frame} if hasattr(result, "classes") else ():
        cells = frame[name].astype(object).where(frame[name].notna(), None)
        cells = [TAG_SEPARATOR.join(sorted(map(str, c))) if type(c) is set else c for c in cells]
        frame[name] = pd.array([cell if cell is None else str(cell) for cell in cells], "string")
    frame.insert(0, "node", pd.array(nodes, "string"))
    return frame.sort_values("rank", kind="stable") if "rank" in frame else frame


def _texts(cells: pd.Series, is_score: bool) -> list[str]:
    if cells.dtype.kind != "f":
        return cells.astype("string").fillna("").tolist()
    form = "%.6g" if is_score else "%.15g"
    return [form % number if number == number else "" for number in cells.tolist()]


@contextmanager
def writing(
    outputs: Mapping[str, FilePath | None], inputs: Collection[FilePath] = ()
) -> Iterator[None]:
    """Hold back the files that this library writes, and replace all of them at the end, or none.

    Parameters
    ----------
    outputs : mapping
        From ``"predictions"``, ``"table"``, ``"graph"``, ``"picture"``, ``"page"`` or ``"model"``
        to the file that will hold it, or None.
    inputs : collection of str or path
        Files that must not be replaced.

    Raises
    ------
    AnisodiffError
        At once, if an output could only fail or do harm after the work.

    Examples
    --------
    >>> import pathlib, tempfile, networkx as nx, nx_anisodiff as ad
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     with writing({"graph": (path := pathlib.Path(folder, "path.gml"))}):
    ...         ad.io.write_graph(nx.path_graph(3), path)
    ...         before = path.exists()
    ...     before, path.exists()
    (False, True)
    """
    paths = {kind: Path(name) for kind, name in outputs.items() if name is not None}
    for kind, path in paths.items():
        if kind in _SUFFIXES:
            check_suffix(path, _SUFFIXES[kind])
        if kind == "model" and path.suffix.lower() == ".gz":
            problem = "a model is packed already. Drop the .gz"
        elif [*map(os.path.realpath, paths.values())].count(os.path.realpath(path)) > 1:
            problem = "two outputs have this name. Rename one"
        elif not path.parent.is_dir():
            problem = f"there is no folder {path.parent}"
        elif path.is_dir():
            problem = "it is a folder. Pick a new name"
        elif any(is_same_file(path, other) for other in inputs):
            problem = "it is one of the inputs. Pick a new name"
        else:
            check_writable(path)
            continue
        raise AnisodiffError(f"Cannot write {path}: {problem}.")

    if "picture" in paths:
        import_extra("matplotlib", "plot")
    with held_back():
        yield


def print_facts(facts: Mapping[str, str]) -> None:
    """Print a summary on stderr, in characters that it can show.

    Parameters
    ----------
    facts : mapping
        From a short name to lines of text.

    Examples
    --------
    >>> print_facts({"graph": "8 nodes"})
    """
    for name, fact in facts.items():
        for line in fact.splitlines():
            print(printable(f"{name + ':':<12} {line}"), file=sys.stderr)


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
    file, suffix = _destination(path, _SEPARATORS)
    write_files({file: encode(_format_table(rows, _SEPARATORS[suffix]))})


def _format_table(rows: Iterable[Sequence[object]], separator: str) -> str:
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


def _guard(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) and not is_number(cell) else cell


def _format_edge_list(G: nx.Graph, path: Path) -> bytes:
    if isolated := nx.number_of_isolates(G):
        warn(f"{path} leaves out {isolated} nodes that have no edge. GraphML would keep them.")
    edges = portable_copy(G, edge_reserved=("source", "target")).edges(data=True)
    names = list(dict.fromkeys(name for _, _, data in edges for name in data))
    rows = [[u, v, *map(data.get, names)] for u, v, data in edges]
    header = ["source", "target", *names]
    return encode(_format_table([header, *rows], _SEPARATORS[format_suffix(path)]))


def write_graph(G: nx.Graph, path: FilePath) -> None:
    """Write a graph with its attributes, replacing the file only once the new one is complete.

    Parameters
    ----------
    G : networkx.Graph
        It is not changed. Values that the format cannot hold, such as lists, are written as text.
    path : str or path
        The suffix gives the format: ``.graphml``, ``.gexf`` or ``.gml``; or ``.csv``, ``.tsv`` or
        ``.txt`` for an edge list, which holds no node attributes. A further ``.gz`` packs it.

    Raises
    ------
    AnisodiffError
        If the format cannot hold the nodes' names, or the file cannot be written or is read-only.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "path.graphml")
    ...     write_graph(nx.path_graph(3), path)
    ...     list(nx.read_graphml(path).edges)
    [('0', '1'), ('1', '2')]
    """
    path = as_path(path)
    if not isinstance(G, nx.Graph):
        advice = "Convert an igraph graph with its to_networkx()."
        raise AnisodiffError(f"G must be a NetworkX graph, got a {type(G).__name__}. {advice}")
    formatter = _FORMATTERS.get(check_suffix(path, _GRAPH_SUFFIXES), _format_edge_list)
    write_files({path: formatter(G, path)})
