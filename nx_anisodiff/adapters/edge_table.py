"""A pandas DataFrame with an edge in each row."""

import re
from collections.abc import Collection, Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from ..errors import AnisodiffError
from ..linalg.matrices import Ints
from .base import Adapter, EdgeList, checked_weights, spelling
from .roles import EdgeColumns, is_unnamed

_NUMBER = int | float | np.integer


class EdgeTableAdapter(Adapter):
    """The nodes are `more_nodes` and then the ends: in order if whole numbers, else as they come.

    `more_nodes` and `labelled` show which columns are the ends, and those in `not_ends` never are.
    With `settled`, the ends are the first two columns.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        *,
        directed: bool = True,
        more_nodes: Iterable[Hashable] = (),
        not_ends: Iterable[Hashable] = (),
        labelled: Collection[Hashable] = (),
        settled: bool = False,
    ) -> None:
        more = pd.Index(list(more_nodes), tupleize_cols=False).dropna().unique()
        known = pd.Index([*more, *labelled], tupleize_cols=False) if len(labelled) else more
        places, weight = [0, 1], None
        if not settled:
            frame, places, weight = _roles(frame, known, list(not_ends))
        self.directed, self._weight = directed, weight
        self._others = frame.drop(columns=frame.columns[places])
        codes, ends = _numbered(*(frame.iloc[:, i] for i in places))
        if ends.inferred_type.startswith("mixed"):
            codes, ends = _one_type(codes, ends, as_text=known.inferred_type == "string")
        nodes = ends
        if len(more):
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

        values: Any = np.ones(len(self._tails))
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

    def edge_attribute_names(self) -> list[Any]:
        return [name for name in self._others.columns if not is_unnamed(str(name))]

    def _edge_frame(self, names: list[Any]) -> pd.DataFrame:
        return pd.DataFrame({name: self._others[name].array for name in names}, copy=False)

    def _column(self, name: Hashable | None) -> pd.Series | None:
        names = list(self._others.columns)
        name = self._weight if name == "weight" and self._weight is not None else name
        name = spelling(name, names)
        return (
            self._others.iloc[:, names.index(name)] if name is not None and name in names else None
        )


def _roles(
    frame: pd.DataFrame, known: pd.Index, not_ends: list[Hashable]
) -> tuple[pd.DataFrame, list[int], Hashable | None]:
    """The frame with its index as columns where needed; the ends' places; the weight's name."""
    if frame.columns.has_duplicates:
        twice = frame.columns[frame.columns.duplicated()][0]
        raise AnisodiffError(f"The table of edges has two columns called {twice!r}. Rename one.")
    index = frame.index
    levels = {
        f"level_{i}" if name is None else name: index.get_level_values(i)
        for i, name in enumerate(index.names)
        if name not in frame.columns and (name is not None or index.nlevels > 1)
    }
    # What groupby leaves: the keys in the index, and totals beside them.
    totals = len(levels) == 2 and None not in index.names and index.is_unique
    totals = totals and all(kind.kind in "biufmM" for kind in frame.dtypes)
    tables = [frame]
    if levels:
        tables.insert(0, pd.concat([pd.DataFrame(levels), frame.reset_index(drop=True)], axis=1))
    for table in tables:
        columns = _columns(table, known)
        places, clear = columns.ends(not_ends=not_ends, hint=[0, 1] if totals else [])
        if clear:
            break
    names = table.columns.tolist()
    if not clear:
        raise AnisodiffError(
            f"A DataFrame is read as a table of edges, but its columns {names[:10]} do not show "
            "which two hold the ends. Rename those to 'source' and 'target'. If its rows are "
            "points, build a graph from them with knn_graph. The table begins "
            f"{table.iloc[:3, :10].astype(str).to_numpy().tolist()}."
        )
    if columns.may_count_apart(places):
        first, second = (names[i] for i in places)
        raise AnisodiffError(
            f"{first!r} and {second!r} have ids in common, but may number different things. If one "
            "id is one node, rename them to 'source' and 'target'. If not, set them apart, as in "
            f"edges[{second!r}] = 'right_' + edges[{second!r}].astype(str)."
        )
    weight = columns.weight("weight", places)
    return table, places, None if weight is None else names[weight]


def _columns(frame: pd.DataFrame, known: pd.Index) -> EdgeColumns:
    return EdgeColumns(
        [*map(str, frame.columns)],
        lambda column, n_rows: _as_text(frame.iloc[:n_rows, column]),
        lambda: _as_text(known.to_series()).to_pylist(),
    )


def _as_text(cells: pd.Series) -> pa.ChunkedArray:
    try:
        array = pa.array(cells)
        if pa.types.is_floating(array.type):
            with suppress(pa.ArrowInvalid):  # A gap makes floats of whole numbers.
                array = array.cast(pa.int64())
        array = array.cast(pa.string())
    except (pa.ArrowException, OverflowError, UnicodeError):
        array = pa.array([str(cell).encode(errors="replace") for cell in cells], pa.string())
    return pa.chunked_array(getattr(array.fill_null(""), "chunks", None) or [array.fill_null("")])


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
    kinds = {tails.dtype.kind, heads.dtype.kind}
    if kinds == {"i", "u"}:  # Together they would be floats, which cannot tell large ids apart.
        tails, heads = tails.astype(object), heads.astype(object)
    both = pd.concat([tails, heads], ignore_index=True)
    by_row = both.take(np.arange(len(both)).reshape(2, -1).T.ravel())
    try:
        codes, ends = pd.factorize(by_row, sort=kinds <= {*"iuf"})
    except TypeError as error:
        raise AnisodiffError(f"The ends of an edge must be hashable: {error}.") from None
    return codes.reshape(-1, 2).T, pd.Index(ends.tolist(), tupleize_cols=False)


def _one_type(codes: Ints, ends: pd.Index, *, as_text: bool) -> tuple[Ints, pd.Index]:
    """Make one node of 7 and "7", as a file would."""
    texts = {end for end in ends if isinstance(end, str)}
    numbers = {str(int(end)): int(end) for end in ends if isinstance(end, _NUMBER) and end % 1 == 0}
    if texts.isdisjoint(numbers):
        return codes, ends
    if as_text or not all(re.fullmatch(r"0|-?[1-9][0-9]{0,99}", text) for text in texts):
        spelt = {number: text for text, number in numbers.items()}
        alike = [spelt.get(end, end) for end in ends]
    else:
        alike = [int(end) if end in texts else end for end in ends]
    merged = pd.Index(alike, tupleize_cols=False)
    places, nodes = merged.factorize(sort=merged.dtype.kind in "iuf")
    return places[codes], nodes


def _check_shared(rows: pd.Index, ends: pd.Index) -> None:
    if len(ends) and not ends.isin(rows).any():
        raise AnisodiffError(
            f"No node of the edges, such as {ends.tolist()[0]!r}, is in the index of the table of "
            f"nodes, which starts with {rows.tolist()[0]!r}. Index that table by the ids that the "
            "edges use, with set_index, and give both the same type."
        )
