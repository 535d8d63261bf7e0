"""Columns with several values in each cell: embeddings, and lists of words."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError

from .names import MISSING

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_SPELT = re.compile(rf"[\[(]?\s*{_NUMBER}([,\s]+{_NUMBER})+\s*[\])]?")
_ONE_NUMBER = re.compile(
    r"\(?[-+]?([1-9]\d{0,2}([,. ]\d{2,3})*[,. ]\d{3}([.,]\d+)?|\d+,\d+([eE].*)?)\)?"
)


def is_vector(cell: Any) -> bool:
    return sparse.issparse(cell) or isinstance(cell, list | tuple | set | np.ndarray)


def spread(frame: Any, wanted: Collection[str] = ()) -> Any:
    """With a column for each number of a vector, and a text for each list of words.

    Those columns are counted from 1, unless a model has `wanted` them from 0 or as one text.
    """
    import pandas as pd

    parts = {}
    for name, column in frame.items():
        cells: Any = column.dropna() if column.dtype.kind in "OU" else ()
        if not len(cells) or not _holds_several(cells, name, wanted):
            continue
        cells = column.reset_index(drop=True).astype(object).dropna()
        if any(isinstance(word, str) for cell in filter(is_vector, cells[:100]) for word in cell):
            joined = cells.map(lambda c: " ".join(sorted(map(str, c))) if is_vector(c) else c)
            parts[name] = joined.to_frame(name)
        elif (vectors := _vectors(name, cells, frame.index)) is not None:
            first = f"{name} 0" not in wanted
            parts[name] = vectors.rename(columns=lambda j: f"{name} {j + first}")  # noqa: B023
    if not parts:
        return frame
    rows = frame.reset_index(drop=True)
    return (
        pd.concat([parts.get(name, rows[name]) for name in rows], axis=1)
        .reindex(rows.index)
        .set_axis(frame.index)
    )


def _holds_several(cells: Any, name: Any, wanted: Collection[str]) -> bool:
    """A tuple in a table is one category."""
    if not isinstance(cells.iloc[0], str):
        return is_vector(cells.iloc[0]) and not isinstance(cells.iloc[0], tuple)
    first = [cell for cell in map(str, cells.iloc[:20]) if cell.lower() not in MISSING]
    spelt = (
        first and all(map(_SPELT.fullmatch, first)) and not all(map(_ONE_NUMBER.fullmatch, first))
    )
    return bool(spelt) and str(name) not in wanted


def _vectors(name: Any, cells: Any, nodes: Any) -> Any:
    """None for texts that are no vectors after all."""
    import pandas as pd

    if isinstance(cells.iloc[0], str):
        cells = cells[~cells.astype(str).str.lower().isin(MISSING)].astype(str).str.findall(_NUMBER)
        with suppress(ValueError):
            return pd.DataFrame(np.array(cells.tolist(), float), cells.index)
        return None
    rows = [np.ravel(c.toarray() if sparse.issparse(c) else c) for c in cells]
    for row, vector in zip(cells.index, rows, strict=True):
        if len(vector) != len(rows[0]) or vector.dtype.kind not in "biuf":
            raise AnisodiffError(
                f"Node {nodes[row]!r} has {vector.tolist()[:9]} for the feature {name!r}, which "
                f"holds vectors of {len(rows[0])} numbers. Give each node as many, or none."
            )
    return pd.DataFrame(np.array(rows, float), cells.index)
