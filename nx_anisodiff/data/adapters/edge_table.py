"""A pandas DataFrame with an edge in each row."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from copy import copy
from itertools import compress

import numpy as np
import pandas as pd
import pyarrow as pa

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff.graph.linalg.matrices import Ints

from .. import Layout
from ..cells import as_text
from ..names import spelling, text_of
from .base import Adapter, Edges, spells_whole
from .frames import IN_ORDER, as_ids, check_names, factorized, node_index
from .roles import EdgeColumns, is_unnamed


class EdgeTable(Adapter):
    """The ends are the first two columns of `frame`, and 7 and "7" are one of them.

    The nodes are `more_nodes` and then the ends: in order if whole numbers, else as they come.
    """

    def __init__(
        self,
        frame: pd.DataFrame,
        more_nodes: Iterable[Hashable] = (),
        *,
        directed: bool = True,
        like: Hashable = None,
    ) -> None:
        """Ends that come both as numbers and as text take the type of the node `like`."""
        whole = frame.iloc[:, :2].notna().all(axis=1).to_numpy()
        if n_loose := len(frame) - int(whole.sum()):
            row = f"{frame.index.name or 'row'} {frame.index[~whole].tolist()[0]!r}"
            if n_loose > max(2, len(frame) / 5):
                raise AnisodiffError(
                    f"{n_loose:,} of the {len(frame):,} edges lack an end, first {row}. "
                    "Fill them in, as merged cells need, or drop the rows."
                )
            warn(f"Left out of the edges for lack of an end: {n_loose:,} of the rows, first {row}.")
            frame = frame[whole]
        codes, self.nodes = _numbered(as_ids(frame.iloc[:, 0]), as_ids(frame.iloc[:, 1]), like)
        others = [name for name in frame.columns[2:] if not is_unnamed(str(name))]
        self.edges = Edges(codes[0], codes[1], directed, frame[others].reset_index(drop=True))

        self.ends, self.notes = end_names("", frame.columns), {}
        self.start_with(more_nodes)

    def start_with(self, nodes: Iterable[Hashable]) -> None:
        """Put these nodes first, in their order and spelling, whether they have an edge or not."""
        if first := node_index(nodes).dropna().unique().tolist():
            place = Adapter(first).rows_of(self.nodes)
            self.nodes = [*first, *compress(self.nodes, place < 0)]
            place[place < 0] = np.arange(len(first), len(self.nodes))
            self.edges = self.edges._replace(
                tails=place[self.edges.tails], heads=place[self.edges.heads]
            )
            vars(self).pop("_index", None)

    def take_in(self, nodes: Sequence[Hashable]) -> "EdgeTable":
        """With those of these nodes that have no edge, unless none has one and all are misnamed."""
        lacking = self.rows_of(nodes) < 0
        if lacking.all() or not lacking.any():
            return self
        twin = copy(self)
        twin.nodes = [*self.nodes, *{text_of(n): n for n in compress(nodes, lacking)}.values()]
        vars(twin).pop("_index", None)
        return twin


def end_names(table: str, columns: Sequence[Hashable]) -> dict[str, tuple[str, str]]:
    """For a `Layout`. Columns that are only numbered have none."""
    tail, head = (str(name).strip().casefold() for name in columns[:2])
    return {} if tail.isdecimal() else {table: (tail, head)}


def from_frame(
    frame: pd.DataFrame,
    more_nodes: Iterable[Hashable],
    not_ends: Collection[Hashable],
    labelled: Collection[Hashable],
    layout: Layout | None,
) -> EdgeTable:
    """A model's `layout`, or else the nodes that came with the call, show the ends.

    Those may be in the index, and are none of the columns in `not_ends`.
    """
    if frame.columns.nlevels > 1:  # as groupby leaves them
        plain = frame.columns.get_level_values(0)
        frame = frame.set_axis(
            plain if plain.is_unique else [" ".join(map(str, n)).strip() for n in frame], axis=1
        )
    check_names(frame, "The table of edges")
    known = node_index([*more_nodes, *labelled])
    levels = [name for name in frame.index.names if name not in (IN_ORDER, *frame)]
    tables = [frame]
    if levels not in ([], [None]):
        tables.insert(0, frame.reset_index(None if None in levels else levels))
    # What groupby leaves: the keys in the index, and totals beside them.
    totals = len(levels) == 2 and None not in levels and frame.index.is_unique
    totals = totals and all(kind.kind in "biufmM" for kind in frame.dtypes)
    for table in tables:
        names = table.columns.tolist()
        columns = _columns(table, known)
        if places := columns.ends([0, 1] if totals else [None, None], not_ends, layout):
            break
    else:
        raise AnisodiffError(
            f"A DataFrame is read as a table of edges, but its columns {names[:10]} do not show "
            "which two hold the ends. Rename those to 'source' and 'target'. If its rows are "
            "points, build a graph from them with knn_graph. The table begins "
            f"{table.iloc[:3, :10].astype(str).to_numpy().tolist()}."
        )
    first, second = (names[i] for i in places)
    if columns.may_count_apart(places):
        raise AnisodiffError(
            f"{first!r} and {second!r} have ids in common, but may number different things. If one "
            "id is one node, rename them to 'source' and 'target'. If not, set them apart, as in "
            f"edges[{second!r}] = 'right_' + edges[{second!r}].astype(str)."
        )
    table = table[[*dict.fromkeys([first, second, *names])]]
    if "weight" in not_ends and (weight := columns.weight("weight", places)) is not None:
        table = table.rename(columns={} if spelling("weight", names) else {names[weight]: "weight"})
    graph = EdgeTable(table, more_nodes, like=next(iter(known), None))
    n_rows = len(known) - len(labelled)
    if n_rows and len(table) and min(end.min(initial=n_rows) for end in graph.edges[:2]) >= n_rows:
        raise AnisodiffError(
            f"No node of the edges, such as {graph.nodes[-1]!r}, is in the index of the table of "
            f"nodes, which starts with {known[0]!r}. Index that table by the ids that the edges "
            "use, with set_index."
        )
    return graph


def _columns(frame: pd.DataFrame, known: pd.Index) -> EdgeColumns:
    return EdgeColumns(
        [*map(str, frame.columns)],
        lambda column, n_rows: as_text(frame.iloc[:n_rows, column]),
        lambda: map(text_of, known),
    )


def _numbered(tails: pd.Series, heads: pd.Series, like: Hashable) -> tuple[Ints, list[Hashable]]:
    """The positions of the tails and of the heads among the distinct ends, and those ends."""
    if tails.dtype != heads.dtype:  # Together they may be floats, which cannot tell long ids apart.
        both = "int64" if tails.dtype.kind == heads.dtype.kind == "i" else object
        tails, heads = tails.astype(both), heads.astype(both)
    ends = pd.concat([tails, heads], ignore_index=True)
    codes, ends = factorized(ends, "The ends of an edge must be hashable")
    if ends.dtype in (object, "category"):
        ends = node_index(ends.tolist()).infer_objects()
    if ends.inferred_type.startswith("mixed") and len({*map(text_of, ends)}) < len(ends):
        all_whole = all(map(spells_whole, map(text_of, ends)))
        kind = int if all_whole and not isinstance(like, str) else str
        ends = pd.Index([kind(t) if spells_whole(t := text_of(e)) else e for e in ends])
        places, ends = ends.factorize()
        codes = places[codes]
    # Numbers count in their order, also as text, and other ends as the rows name them.
    codes, numbers = codes.reshape(2, -1), ends
    with suppress(ValueError, IndexError):
        if ends.inferred_type == "string" and spells_whole(ends[0]):
            numbers = np.asarray(pa.array(ends).cast("int64"))
    order = numbers.argsort() if numbers.dtype.kind in "iuf" else pd.unique(codes.T.ravel())
    return np.argsort(order).astype(np.int32)[codes], ends.take(order).astype(object).tolist()
