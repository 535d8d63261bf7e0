"""Turn the columns of a DataFrame into numbers, each according to its own kind."""

import re
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ..errors import AnisodiffError
from ..linalg.matrices import Floats

_ID_NAME = re.compile(r"(.*[ _.-])?(id|uid|index|key)|unnamed: \d+", re.IGNORECASE)
_ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?"
# Fewer rows than this can count up from 0 or 1 by chance.
_ROWS_TO_TELL_A_COUNTER = 20


def encode(frame: pd.DataFrame) -> Any:
    """A dense or sparse matrix of finite numbers, with a row for each row of `frame`."""
    parts: list[Any] = [np.zeros((len(frame), 0))]
    for name, column in frame.items():
        parts += _encode_column(name, _understood(name, column))
    if any(map(sparse.issparse, parts)):
        return sparse.hstack([sparse.csr_array(part) for part in parts], format="csr")
    return np.hstack(parts)


def is_id(name: Hashable, column: pd.Series) -> bool:
    """Whether whole numbers name their rows: all differ, and they count up or are called an id."""
    if column.dtype.kind not in "iuf" or not (column := column.dropna()).is_unique:
        return False
    numbers = column.to_numpy(float)
    if not len(numbers) or not np.isfinite(numbers).all() or (numbers % 1).any():
        return False
    counts_up = numbers.min() in (0, 1) and np.ptp(numbers) == len(numbers) - 1
    long_enough = len(numbers) >= _ROWS_TO_TELL_A_COUNTER
    return bool(_ID_NAME.fullmatch(str(name))) or (counts_up and long_enough)


def _understood(name: Hashable, column: pd.Series) -> pd.Series:
    """The column with the type that its cells have, which a file may have left as text."""
    if column.dtype.kind in "biufMm" or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    cells = column.astype(object)
    cells = cells.where(cells.notna(), None)
    for node, cell in cells.items():
        if not isinstance(cell, Hashable):
            raise AnisodiffError(
                f"Node {node!r} has {cell!r} for the feature {name!r}, where one value is needed. "
                "Give each part a column of its own, or join the parts into a text."
            )
    if pd.api.types.infer_dtype(cells) == "boolean":
        return cells.astype("boolean")
    text = cells.map(lambda cell: str(cell).strip() or None, na_action="ignore").astype(object)
    with suppress(ValueError, TypeError):
        return pd.to_numeric(text)
    if text.dropna().str.fullmatch(_ISO_DATE).all():
        with suppress(ValueError):
            return pd.to_datetime(text, format="ISO8601", utc=True)
    return text


def _encode_column(name: Hashable, column: pd.Series) -> Iterator[Any]:
    if column.isna().all() or is_id(name, column):
        return
    if column.dtype.kind == "M":
        yield from _dates(pd.to_datetime(column))
    elif column.dtype.kind == "m":
        yield _numbers(column.dt.total_seconds().to_numpy(float, na_value=np.nan))
    elif column.dtype.kind in "biuf":
        values = column.to_numpy(float, na_value=np.nan)
        if np.isinf(values).any():
            row = int(np.isinf(values).argmax())
            raise AnisodiffError(
                f"Node {column.index.tolist()[row]!r} has {values[row]} for the feature {name!r}. "
                "Give it a finite number, or leave the cell empty."
            )
        yield _numbers(values)
    else:
        yield from _text(column.astype(object).map(str, na_action="ignore").fillna(""))


def _numbers(values: Floats) -> Floats:
    """The values with the median in the gaps, and where the gaps are, which often matters."""
    missing = np.isnan(values)
    filled = np.where(missing, np.median(values[~missing]), values)
    return np.column_stack([filled, missing] if missing.any() else [filled])


def _dates(column: pd.Series) -> Iterator[Floats]:
    """The time elapsed, and the places in the year, the week and the day as points on circles."""
    yield _numbers((column - column.min()).dt.total_seconds().to_numpy(float, na_value=np.nan))
    date = column.dt
    for turn in date.day_of_year / 366, date.day_of_week / 7, date.hour / 24:
        if turn.nunique() > 1:
            angle = 2 * np.pi * turn.to_numpy(float, na_value=np.nan)
            yield np.nan_to_num(np.column_stack([np.cos(angle), np.sin(angle)]))


def _text(column: pd.Series) -> Iterator[Any]:
    """Categories if the values repeat, and else their words. What only one row has is dropped."""
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import OneHotEncoder

    filled = column[column != ""]
    free_text = filled.nunique() > len(filled) / 2
    if free_text and filled.str.contains(r"\s").mean() > 0.5:
        with suppress(ValueError):  # no word occurs twice
            yield CountVectorizer(min_df=2, binary=True).fit_transform(column)
    elif not filled.is_unique:
        one_hot = OneHotEncoder().fit_transform(column.to_numpy(object)[:, np.newaxis])
        shared = np.flatnonzero(one_hot.getnnz(axis=0) > 1)
        # Of two categories, the second says only what the first does.
        yield one_hot[:, shared[:1] if one_hot.shape[1] == 2 else shared]
