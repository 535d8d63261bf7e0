"""A pandas DataFrame with an edge in each row."""

from collections.abc import Hashable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..errors import AnisodiffError
from ..linalg.matrices import Ints
from .base import Adapter, EdgeList, checked_weights

_NAMES_OF_ENDS = [("source", "target"), ("from", "to"), ("src", "dst")]


class EdgeTableAdapter(Adapter):
    """The nodes are `more_nodes` and then the ends: in order if whole numbers, else as they come.

    The columns in `not_ends` are never taken for the ends.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        *,
        directed: bool = True,
        more_nodes: Iterable[Hashable] = (),
        not_ends: Iterable[Hashable] = (),
    ) -> None:
        self.frame, self.directed = frame, directed
        codes, ends = _numbered(*(frame[name] for name in _end_columns(frame, list(not_ends))))
        nodes = ends
        if len(more := pd.Index(list(more_nodes), tupleize_cols=False).dropna().unique()):
            _check_shared(more, ends)
            nodes = more.append(ends[~ends.isin(more)]) if len(ends) else more
            codes = nodes.get_indexer(ends)[codes]
        self._tails, self._heads = codes.astype(np.int32)
        self.nodes = nodes.tolist()

    @cached_property
    def _index(self) -> dict[Hashable, int]:
        return dict(zip(self.nodes, range(len(self.nodes)), strict=True))

    def find(self, key: Any) -> int | None:
        return self._index.get(key)

    def edge_list(self, weight: Hashable | None, edge_type: Hashable | None) -> EdgeList:
        def edge_at(k: int) -> tuple[Hashable, Hashable]:
            return self.nodes[self._tails[k]], self.nodes[self._heads[k]]

        values: Any = np.ones(len(self.frame))
        if (column := self._column(weight)) is not None:
            numeric = column.dtype.kind in "biuf"
            values = column.to_numpy(float if numeric else object, na_value=1.0)
        types = self._column(edge_type)
        return EdgeList(
            self._tails,
            self._heads,
            checked_weights(values if values.dtype == float else values.tolist(), edge_at),
            self.directed,
            None if types is None else types.tolist(),
        )

    def edge_attribute_names(self) -> set[Any]:
        return set(self.frame.columns)

    def _column(self, name: Hashable | None) -> pd.Series | None:
        names = list(self.frame.columns)
        if name == "weight" and name not in names:
            name = next((other for other in names if str(other).lower() == name), name)
        return self.frame.iloc[:, names.index(name)] if name is not None and name in names else None


def _end_columns(frame: pd.DataFrame, not_ends: list[Hashable]) -> list[Hashable]:
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise AnisodiffError(f"The table of edges has two columns called {twice!r}. Rename one.")
    lower = {str(name).lower(): name for name in frame.columns}
    for pair in _NAMES_OF_ENDS:
        if all(name in lower for name in pair):
            return [lower[name] for name in pair]
    others = [n for n in frame.columns if n not in not_ends and str(n).lower() != "weight"]
    if len(others) != 2:
        raise AnisodiffError(
            f"A DataFrame is read as a table of edges, but its columns {list(frame.columns)[:10]} "
            "do not say which two hold the ends. Rename those to 'source' and 'target'. "
            "If its rows are points, build a graph from them with knn_graph."
        )
    return others


def _numbered(tails: pd.Series, heads: pd.Series) -> tuple[Ints, pd.Index]:
    """The positions of the tails and of the heads among the distinct ends, and those ends."""
    for column in tails, heads:
        if column.isna().any():
            row = column.index[column.isna()].tolist()[0]
            raise AnisodiffError(
                f"Row {row!r} of the edges has no {column.name!r}. Fill it in, or drop the row."
            )
    categorical = all(isinstance(end.dtype, pd.CategoricalDtype) for end in (tails, heads))
    if categorical and tails.cat.categories.equals(heads.cat.categories):
        return np.stack([tails.cat.codes, heads.cat.codes]), tails.cat.categories
    both = pd.concat([tails, heads], ignore_index=True)
    by_row = both.take(np.arange(len(both)).reshape(2, -1).T.ravel())
    try:
        codes, ends = pd.factorize(by_row, sort=both.dtype.kind in "iuf")
    except TypeError as error:
        raise AnisodiffError(f"The ends of an edge must be hashable: {error}.") from None
    return codes.reshape(-1, 2).T, pd.Index(ends.tolist(), tupleize_cols=False)


def _check_shared(rows: pd.Index, ends: pd.Index) -> None:
    if len(ends) and not ends.isin(rows).any():
        raise AnisodiffError(
            f"No node of the edges, such as {ends.tolist()[0]!r}, is in the index of the table of "
            f"nodes, which starts with {rows.tolist()[0]!r}. Index that table by the ids that the "
            "edges use, with set_index, and give both the same type."
        )
