"""What the rest of the package needs from a user's graph, whichever library it comes from."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import is_whole
from nx_anisodiff.graph.linalg.matrices import Ints, Mask

from ..names import text_of
from .frames import plain

if TYPE_CHECKING:
    import networkx as nx

    from .reading import Settings

#: Where `knn_graph` leaves a DataFrame's whole-number index, on a graph that numbers its nodes.
ROW_IDS = "_nx_anisodiff_row_ids"

#: The cells of some attributes, by their names.
Columns = Mapping[str, Sequence[object] | None]
#: Whether a text is how Python would write a whole number.
spells_whole = re.compile(r"0|-?[1-9][0-9]{0,99}").fullmatch


class Edges(NamedTuple):
    """Each edge once, as it was given: parallel ones, self-loops and zeros too."""

    tails: Ints
    heads: Ints
    directed: bool
    #: A DataFrame, or anything else that gives a cell for each edge under each of its names.
    columns: Any


class Adapter:
    """A view of the user's graph: its nodes, its edges, and the columns of both.

    Only `write` changes the graph, and only a `Holder` has it.
    """

    nodes: Sequence[Hashable]
    #: The columns of the nodes, in the form of those of the edges.
    attributes: Any = ()
    #: As in `Layout`.
    ends: Mapping[str, tuple[str, str]] = {}
    holds_attributes = False
    #: Whether NaN is a missing weight, as igraph's readers have it, and no fault.
    nan_is_gap = False
    #: The edges that are read as if they were not there, if any are.
    ignored: Mask | None = None
    #: The attributes of the graph as a whole.
    notes: Any

    def __init__(self, nodes: Iterable[Hashable]) -> None:
        self.nodes = [*nodes]

    @cached_property
    def edges(self) -> Edges:
        raise AnisodiffError(
            "Only a graph or a table of edges can have types and columns of edges."
        )

    def write(self, columns: Columns, nodes: list[Hashable] | None) -> None:
        """Set attributes at some `nodes` or at all: all of them or, if interrupted, none.

        None means no value, and a column that is None is removed.
        """
        raise NotImplementedError

    def detach(self) -> None:
        """Copy whatever of the edges would otherwise be read later, where it lies."""

    def refreshed(self) -> Self:
        """A view of the graph as it is now, which must still have the same nodes."""
        return self

    def attribute(self, name: str, what: str) -> Iterable[object]:
        """Each node's value of the attribute that the argument called `what` names."""
        if name not in self.attributes:
            names = ", ".join(sorted(map(repr, self.attributes))[:20])
            raise AnisodiffError(
                f"{what} names the attribute {name!r}, which no node has. "
                + (f"The nodes have: {names}." if names else "Pass the values themselves instead.")
            )
        return self.attributes[name]

    @cached_property
    def _index(self) -> dict[Hashable, int]:
        return dict(zip(self.nodes, range(len(self.nodes)), strict=True))

    def find(self, key: object) -> int | None:
        """The position of the node that `key` stands for, if there is one."""
        return self._index.get(key)

    def match(self, key: object) -> int | None:
        """Like `find`, for the cell of a table: there 7, 7.0 and "7" are one id."""
        if (found := self.find(key)) is None and (found := self.find(text := text_of(key))) is None:
            return self.find(int(text)) if spells_whole(text) else None
        return found

    def rows_of(self, keys: Sequence[Hashable]) -> Ints:
        """The position that each key matches, or -1."""
        rows = np.array([*map(self.find, keys)], float)
        for i in np.flatnonzero(np.isnan(rows)).tolist():
            rows[i] = self.match(keys[i])
        return np.nan_to_num(rows, nan=-1).astype(np.int32)

    def all_rows_of(self, keys: Sequence[Hashable], what: str) -> Ints:
        """Like `rows_of`, but each key in the argument called `what` must match a node."""
        self.check_keys(keys, what)
        if (rows := self.rows_of(keys)).min(initial=0) < 0:
            self.position(keys[int(rows.argmin())], what)
        return rows

    def position(self, key: object, what: str) -> int:
        """Like `find`, but an unknown node in the argument called `what` is an error."""
        found = self.find(key) if isinstance(key, Hashable) else None
        if found is None:
            raise AnisodiffError(
                f"{what} names node {key!r}, which is not in the graph. {self._advice(key)}"
            )
        return found

    def check_keys(self, keys: Sequence[Hashable], what: str) -> None:
        """Stop if these whole numbers may be the nodes' places, or other ids of theirs."""
        position = {name: row for row, name in enumerate(self.row_ids() or [])}
        whole = position and all(is_whole(key) and key in position for key in keys)
        if whole and (moved := [key for key in keys if position[key] != key]):
            raise AnisodiffError(
                f"{what} names nodes by whole numbers, which may be their places from 0 or their "
                f"ids: id {moved[0]} is in place {position[moved[0]]}. Give {what} in node order, "
                f"with an entry for each node, or {self._how_to_drop_ids}."
            )

    def name(self, row: int) -> Hashable:
        """What a message calls a node."""
        return self.nodes[row]

    def edge_name(self, k: int) -> tuple[Hashable, Hashable]:
        return self.name(int(self.edges.tails[k])), self.name(int(self.edges.heads[k]))

    def row_ids(self) -> list[Hashable] | None:
        """Other whole numbers that the user may know the nodes by."""
        return None

    _how_to_drop_ids = "call reset_index(drop=True) before knn_graph"

    def _advice(self, key: object) -> str:
        if self.match(text := str(key)) is None:
            return "Remove it, or add the node."
        twin = text if self.find(text) is not None else int(text_of(text))
        return (
            f"There is a node {twin!r}: convert the keys from "
            f"{type(key).__name__} to {type(twin).__name__}."
        )

    # The next few serve a database, and an AnnData.

    def complete(self, settings: "Settings") -> "Settings":
        """With the settings and the features that this kind of graph implies."""
        return settings

    def column_named(self, given: Any) -> Any:
        """What an argument stands for, if this kind of graph has its own way to name a column."""
        return given

    def rows_named(self, name: str) -> slice | None:
        """The nodes that go by this name together, if this kind of graph has such names."""
        return None

    def subject(self, given: object, rows: Ints, among: Mask | None) -> str | None:
        """The name of the nodes that an answer has rows for, when `given` is known at `rows`."""
        return None

    # The rest serve a call about a few nodes. A graph that can be walked where it lies does
    # them without going through its other nodes.

    @property
    def size(self) -> int:
        return len(self.nodes)

    def node(self, key: object, what: str) -> Hashable:
        """The one of `nodes` that `key` stands for."""
        return self.nodes[self.position(plain(key), what)]

    def keys_for(self, nodes: list[Hashable]) -> list[tuple[Hashable, Hashable]]:
        """Each key that stands for one of these nodes, with that node."""
        return [(node, node) for node in nodes]

    def positions(self, nodes: list[Hashable]) -> list[int]:
        return [self.position(node, "only") for node in nodes]

    def attribute_at(self, name: str, nodes: list[Hashable]) -> list[object]:
        values = list(self.attributes[name]) if name in self.attributes else None
        return [values and values[row] for row in self.positions(nodes)]

    def neighbours(self, node: Hashable) -> Collection[Hashable]:
        """In either direction."""
        raise NotImplementedError

    def subgraph(self, nodes: list[Hashable]) -> tuple["nx.Graph", Ints]:
        """The graph among these nodes in NetworkX, and how many other neighbours each has."""
        raise NotImplementedError


class Holder(Adapter):
    """A graph `G` that holds attributes, and that its owner may change between two calls."""

    G: Any
    holds_attributes = True

    def refreshed(self) -> Self:
        now = type(self)(self.G)
        if not self._has_the_nodes_of(now):
            raise AnisodiffError(
                f"The graph's nodes have changed since it was prepared (it had "
                f"{len(self.nodes):,}, and has {now.size:,}). Call prepare again, or pass "
                "attribute=None and the labels as a mapping."
            )
        now.nodes = self.nodes
        return now

    def _has_the_nodes_of(self, other: Self) -> bool:
        return self.nodes == other.nodes


class NumberedAdapter(Adapter):
    """A graph whose nodes are 0, 1, 2, ..."""

    def find(self, key: Any) -> int | None:
        return int(key) if is_whole(key) and 0 <= int(key) < self.size else None

    def _advice(self, key: object) -> str:
        return f"{super()._advice(key)} Node indices run from 0 to {self.size - 1}."


def or_undo(change: Callable[[], None], restore: Callable[[], None]) -> None:
    """If `change` fails, run `restore` to its end, even if the user presses Ctrl-C again."""
    try:
        change()
    except BaseException:
        for _ in range(100):
            try:
                restore()
                break
            except KeyboardInterrupt:
                continue
        raise
