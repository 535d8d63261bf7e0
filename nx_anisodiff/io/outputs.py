"""The outputs of one run: the table of predictions, and all its files, written together."""

import os
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError, import_extra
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

from .documents import node_texts
from .graphs import FORMATTERS
from .table_writing import SEPARATORS, STDOUT, format_table

TABLE_SUFFIXES = (*SEPARATORS, ".parquet")

_HARMLESS = r"(\w[-\w .:/@|]*|-\d+)?"
_ROWS_AT_A_TIME = 50_000


def write_predictions(result: Any, path: FilePath, *, details: bool = False) -> None:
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
    path = as_path(path)
    check("details", details, Flag)
    if not isinstance(result, BaseResult):
        kind = type(result).__name__
        raise AnisodiffError(f"result must come from propagate, regress, tag or rank, got {kind}.")
    if path == STDOUT or check_suffix(path, TABLE_SUFFIXES) in SEPARATORS:
        content = format_predictions(result, SEPARATORS.get(format_suffix(path), ","), details)
    else:
        content = _frame(result, details).to_parquet(index=False)
    write_files({None if path == STDOUT else path: content})


def format_predictions(result: Any, separator: str = ",", details: bool = False) -> bytes:
    frame = _frame(result, details)
    lines = [format_table([frame.columns], separator)]
    # Scores need six digits. The user's own numbers keep theirs.
    scores = [name == "confidence" or name.startswith("score") for name in frame]
    for start in range(0, len(frame), _ROWS_AT_A_TIME):
        part = frame.iloc[start : start + _ROWS_AT_A_TIME]
        columns = [_texts(part.iloc[:, i], score) for i, score in enumerate(scores)]
        words = part.select_dtypes("string").fillna("")
        plain = np.all([cells.str.fullmatch(_HARMLESS) for _, cells in words.items()], axis=0)
        lines += [  # Joining is many times as fast, where no cell needs quotes or a guard.
            separator.join(row) + "\n" if is_plain else format_table([row], separator)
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


_SUFFIXES: dict[str, Collection[str]] = {
    "table": SEPARATORS,
    "predictions": dict.fromkeys([*TABLE_SUFFIXES, *FORMATTERS]),
    "graph": FORMATTERS,
    "picture": SUFFIXES,
    "page": (".html", ".htm"),
}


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
        twins = [*map(os.path.realpath, paths.values())].count(os.path.realpath(path)) > 1
        for wrong, problem in (
            (
                kind == "model" and path.suffix.lower() == ".gz",
                "a model is packed already. Drop the .gz",
            ),
            (twins, "two outputs have this name. Rename one"),
            (not path.parent.is_dir(), f"there is no folder {path.parent}"),
            (path.is_dir(), "it is a folder. Pick a new name"),
            (
                any(is_same_file(path, s) for s in inputs),
                "it is one of the inputs. Pick a new name",
            ),
        ):
            if wrong:
                raise AnisodiffError(f"Cannot write {path}: {problem}.")
        check_writable(path)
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
