"""The table of predictions."""

from typing import Any

import numpy as np
import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.files import (
    FilePath,
    as_path,
    check_suffix,
    encode,
    format_suffix,
    write_files,
)
from nx_anisodiff._utils.options import Flag, check
from nx_anisodiff.data.adapters.writing import TAG_SEPARATOR
from nx_anisodiff.results.base import BaseResult

from .attributes import node_texts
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
