"""What the rest of the package needs from a user's graph, whichever library it comes from."""

import array
import math
import sys
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from ..errors import AnisodiffError
from ..linalg.matrices import Csr, Floats, Ints, Mask, from_edges

if TYPE_CHECKING:
    import pandas as pd

    from .reading import Settings

#: Where `knn_graph` leaves a DataFrame's whole-number index, on a graph that numbers its nodes.
ROW_IDS = "_nx_anisodiff_row_ids"
Columns = Mapping[str, list[Any]]
_WRITTEN: dict[int, dict[str, set[str]]] = {}


class EdgeList(NamedTuple):
    """Each edge once, with its checked weight and, if they were asked for, its type."""

    tails: Ints
    heads: Ints
    weights: Floats
    directed: bool
    types: list[Any] | None = None

    def matrix(self, n: int, which: Any = slice(None)) -> Csr:
        tails, heads, weights = self.tails[which], self.heads[which], self.weights[which]
        return from_edges(tails, heads, weights, n, self.directed)


class Adapter(ABC):
    """A live view of the user's graph. Only `write` changes it."""

    nodes: Sequence[Hashable]
    holds_attributes = False

    @abstractmethod
    def find(self, key: Any) -> int | None:
        """The position of the node that `key` stands for, if there is one."""

    def edge_list(self, weight: Hashable | None, edge_type: Hashable | None) -> EdgeList:
        """The edges, which may hold parallel ones, self-loops and zeros."""
        raise AnisodiffError("Only a graph or a table of edges can have edge types.")

    def arcs(self, weight: Hashable | None) -> tuple[Csr, bool]:
        """The same as a matrix, and whether it is directed."""
        edges = self.edge_list(weight, None)
        return edges.matrix(len(self.nodes)), edges.directed

    def edge_attribute_names(self) -> Collection[Any]:
        """The edges' attributes, or a table's columns apart from the ends, as they first come."""
        return []

    def edge_columns(self, names: Iterable[Hashable] | Literal[True]) -> "pd.DataFrame":
        """These edge attributes as they are, or all of them, in the rows of `edge_list`."""
        present = list(self.edge_attribute_names())
        wanted = present if names is True else [names] if isinstance(names, str) else list(names)
        for name in wanted:
            if spelling(name, present) not in present:
                at_hand = ", ".join(map(repr, present[:20]))
                raise AnisodiffError(
                    f"No edge has an attribute called {name!r}. "
                    + (f"The edges have: {at_hand}." if present else "They have no attributes.")
                )
        return self._edge_frame(list(dict.fromkeys(spelling(name, present) for name in wanted)))

    def _edge_frame(self, names: list[Any]) -> "pd.DataFrame":
        raise AnisodiffError("Only a graph or a table of edges can have edge attributes.")

    def has_edge_attribute(self, name: Hashable) -> bool:
        names = self.edge_attribute_names()
        return spelling(name, names) in names

    def attribute(self, name: str) -> list[Any] | None:
        """Each node's value (None where it has none), or None if no node has the attribute."""
        return None

    def attribute_names(self) -> set[Any]:
        """The names of all node attributes."""
        return set()

    def write(self, columns: Columns, remove: set[str], nodes: list[Any] | None = None) -> None:
        """Set some attributes and remove others, at some `nodes` or at all.

        It does all of that or, if interrupted, none. A value of None means no value.
        """
        raise TypeError("This graph has no node attributes.")

    @property
    def written(self) -> dict[str, set[str]]:
        """By `attribute`, the names that the last call wrote. It lives as long as the graph."""
        graph = getattr(self, "G", self)
        if id(graph) not in _WRITTEN:
            _WRITTEN[id(graph)] = {}
            weakref.finalize(graph, _WRITTEN.pop, id(graph), None)
        return _WRITTEN[id(graph)]

    def complete(self, settings: "Settings") -> "Settings":
        """With the settings and the features that this kind of graph implies."""
        return settings

    def column_named(self, given: Any) -> Any:
        """What an argument stands for, if this kind of graph has its own way to name a column."""
        return given

    def rows_named(self, name: str) -> slice | None:
        """The nodes that go by this name together, if this kind of graph has such names."""
        return None

    def name_of(self, rows: slice) -> str | None:
        """The reverse of `rows_named`."""
        return None

    def in_row_order(self, column: Any) -> bool:
        """Whether the index of this Series cannot mean nodes, so that only its order counts."""
        return False

    def subject(self, given: Any, rows: Ints, among: Mask | None) -> slice:
        """The nodes that an answer has rows for, when `given` is known at these `rows`."""
        return slice(None)

    def refreshed(self) -> "Adapter":
        """A view of the graph as it is now, which must still have the same nodes."""
        return self

    def check_keys(self, keys: list[Any], source: Any, what: str) -> None:
        """Stop if the `keys`, taken from `source`, may be meant for other nodes."""
        return

    def position(self, key: Any, what: str) -> int:
        """Like `find`, but an unknown node in the argument called `what` is an error."""
        try:
            found = self.find(key)
        except TypeError:  # it cannot be hashed
            found = None
        if found is None:
            raise AnisodiffError(
                f"{what} names node {key!r}, which is not in the graph. {self._advice(key)}"
            )
        return found

    def require_attribute(self, name: str, what: str) -> list[Any]:
        """Like `attribute`, but it is an error if no node has it."""
        values = self.attribute(name)
        if values is None:
            names = ", ".join(sorted(map(repr, self.attribute_names()))[:20])
            raise AnisodiffError(
                f"{what} names the attribute {name!r}, which no node has. "
                + (f"The nodes have: {names}." if names else "Pass the values themselves instead.")
            )
        return values

    # The next few serve a call about a few nodes. A graph that can be walked where it lies does
    # them without going through its other nodes.

    @property
    def size(self) -> int:
        return len(self.nodes)

    def node(self, key: Any, what: str) -> Hashable:
        """The one of `nodes` that `key` stands for."""
        return self.nodes[self.position(plain(key), what)]

    def keys_for(self, nodes: list[Any]) -> list[tuple[Hashable, Hashable]]:
        """Each key that stands for one of these nodes, with that node."""
        return [(node, node) for node in nodes]

    def positions(self, nodes: list[Any]) -> list[int]:
        return [self.position(node, "only") for node in nodes]

    def attribute_at(self, name: str, nodes: list[Any]) -> list[Any]:
        values = self.attribute(name)
        return [values[row] if values else None for row in self.positions(nodes)]

    def neighbours(self, node: Any) -> Collection[Any]:
        """In either direction."""
        raise NotImplementedError

    def subgraph(self, nodes: list[Any]) -> tuple[Any, Ints]:
        """The graph among these nodes in NetworkX, and how many other neighbours each has."""
        raise NotImplementedError

    def _advice(self, key: Any) -> str:
        twin: Any = str(key)
        if isinstance(key, str):
            twin = int(key) if key.removeprefix("-").isdecimal() and len(key) < 100 else key
        if self.find(twin) is not None:
            return (
                f"There is a node {twin!r}: convert the keys from "
                f"{type(key).__name__} to {type(twin).__name__}."
            )
        return "Remove it, or add the node."


class NumberedAdapter(Adapter):
    """A graph whose nodes are 0, 1, 2, ..."""

    _how_to_drop_ids = "call reset_index(drop=True) before knn_graph"

    def row_ids(self) -> list[Any] | None:
        """Other whole numbers that the user may know the nodes by."""
        return None

    def check_keys(self, keys: list[Any], source: Any, what: str) -> None:
        ids = self.row_ids()
        position = {name: row for row, name in enumerate(ids or [])}
        if not (keys and all(isinstance(key, int) and key in position for key in keys)):
            return
        if moved := [key for key in keys if position[key] != key]:
            raise AnisodiffError(
                f"{what} names nodes by whole numbers, which may be their places from 0 or their "
                f"ids: id {moved[0]} is in place {position[moved[0]]}. Give {what} in node order, "
                f"with an entry for each node, or {self._how_to_drop_ids}."
            )

    def find(self, key: Any) -> int | None:
        if isinstance(key, Integral) and not isinstance(key, bool):
            return int(key) if 0 <= int(key) < len(self.nodes) else None
        return None

    def _advice(self, key: Any) -> str:
        return f"{super()._advice(key)} Node indices run from 0 to {len(self.nodes) - 1}."


def checked_weights(
    values: Any, edge_at: Callable[[int], tuple[Any, Any]], nan_is_missing: bool = False
) -> Floats:
    """Convert a list or array of weights to float64. None and pandas' NA count as 1."""
    if isinstance(values, np.ndarray):
        weights = values.astype(np.float64, copy=False)
    else:
        try:
            # Unlike NumPy, this refuses text such as "2".
            weights = np.frombuffer(array.array("d", values))
        except (TypeError, ValueError, OverflowError):
            weights = np.array([_as_weight(value) for value in values])
    if nan_is_missing:
        weights = np.nan_to_num(weights, nan=1, posinf=np.inf, neginf=-np.inf)

    if len(weights) and not 0 <= weights.min() <= weights.max() < np.inf:
        bad = int(np.argmin((weights >= 0) & (weights < np.inf)))
        value = values[bad].item() if isinstance(values[bad], np.generic) else values[bad]
        raise AnisodiffError(
            f"Edge {edge_at(bad)!r} has weight {value!r}. A weight must be a finite number, "
            "0 or more. Correct it, or pass weight=None to ignore the weights."
        )
    return weights


def _as_weight(value: Any) -> float:
    try:
        return 1.0 if value is None or value is _pandas("NA") else array.array("d", [value])[0]
    except (TypeError, ValueError, OverflowError):
        return -math.inf


def nodes_have_changed(before: int, now: int) -> AnisodiffError:
    return AnisodiffError(
        f"The graph's nodes have changed since it was prepared (it had {before:,}, and has "
        f"{now:,}). Call prepare again, or pass attribute=None and the labels as a mapping."
    )


def undo(restore: Callable[[], None]) -> None:
    """Run `restore` to its end, even if the user presses Ctrl-C again."""
    for _ in range(100):
        try:
            return restore()
        except KeyboardInterrupt:
            continue


def is_missing(value: Any) -> bool:
    """Whether `value` is None, '', NaN or one of pandas' missing values."""
    if value is None or value is _pandas("NA"):
        return True
    if isinstance(value, str):
        return not value
    return isinstance(value, Hashable) and bool(value != value)


def plain(value: Any) -> Any:
    """The Python scalar for a NumPy number or string."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value


def spelling(name: Any, names: Collection[Any]) -> Any:
    """The one of `names` that is `name` in any letter case, or else `name` itself."""
    if not isinstance(name, str) or name in names:
        return name
    return next((n for n in names if isinstance(n, str) and n.casefold() == name.casefold()), name)


def as_pandas(value: Any) -> Any:
    """An eager frame or series that Narwhals knows, as pandas; anything else as it is."""
    libraries = {kind.__module__.partition(".")[0] for kind in type(value).__mro__}
    if libraries.isdisjoint(["polars", "pyarrow", "modin", "cudf", "narwhals"]):
        return value
    import narwhals

    wrapped = narwhals.from_native(value, allow_series=True, pass_through=True)
    return (
        wrapped.to_pandas() if isinstance(wrapped, narwhals.DataFrame | narwhals.Series) else value
    )


def is_frame(value: Any) -> bool:
    return isinstance(value, _pandas("DataFrame") or ())


def _pandas(name: str) -> Any:
    """Something of pandas', without importing it: until then, no value can be one of its own."""
    return getattr(sys.modules.get("pandas"), name, None)
