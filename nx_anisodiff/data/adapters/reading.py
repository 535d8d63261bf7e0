"""What a call is told, and the user's graph and features, each converted when first needed."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import Seed, check
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask

from .. import Data, Guesses, Layout, Links, Sampling, Schema, Timeline
from ..features import N_NEIGHBORS
from ..names import spelling, text_of
from .base import Adapter
from .edges import has_weights, to_links
from .features import in_node_order, key_of, keyed, names_in, to_table, without
from .frames import IN_ORDER, as_pandas, is_frame, is_pandas
from .graphs import Symmetrize, adapt, is_edge_index, to_graph
from .labels import to_mask
from .values import to_groups, to_guesses

if TYPE_CHECKING:
    import pandas as pd

    from .times import Times


#: Columns of the nodes by their names, or places in a matrix; and other evidence as (kind, name).
Names = frozenset[Hashable]
EDGE_COLUMN, EDGE_TYPE, GUESSES = "the edges' column", "the edges of type", ("the", "guesses")


def of_kind(kind: str, names: Iterable[Hashable]) -> list[str]:
    return [name[1] for name in names if isinstance(name, tuple) and name[:1] == (kind,)]


def vouched_for(keep: object, names: Sequence[Hashable]) -> set[str]:
    """Those of these names that `keep` means. The name of a table stands for all its parts."""
    if keep is None or isinstance(keep, bool):
        return {*map(str, names if keep else ())}
    texts, found = [*dict.fromkeys(map(str, names))], set()
    for entry in keep if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]:
        name = (".".join(map(str, entry)) if isinstance(entry, tuple) else str(entry)).casefold()
        if not (own := [text for text in texts if f"{text}.".casefold().startswith(f"{name}.")]):
            raise AnisodiffError(
                f"keep names {entry!r}, which is no column of the features or of the edges, and "
                f"no type of edges. It can name {texts[:20]}."
            )
        found.update(own)
    return found


def described(names: Sequence[Hashable]) -> str:
    texts = [f"{k} {name!r}" for k in (EDGE_TYPE, EDGE_COLUMN) for name in of_kind(k, names)]
    texts += [f"column {name!r}" for name in names if not isinstance(name, tuple)]
    texts += ["the guesses"] * (GUESSES in names)
    return first_few(texts)


def first_few(texts: list[str]) -> str:
    return ", ".join(texts[:8]) + f" and {len(texts) - 8:,} more" * (len(texts) > 8)


@dataclass(frozen=True, eq=False, kw_only=True)
class Given:
    """What is known, and how that came about, in the user's own forms."""

    known: Any
    negatives: Any = None
    guesses: Any = None
    priors: Mapping[Any, float] | None = None
    among: Any = None
    time: Any = None
    edge_time: Any = None
    groups: Any = None
    keep: object = None
    #: The nodes to answer for, if not all.
    only: Any = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Known:
    #: One, unless columns of numbers are known at different nodes.
    tasks: list[Any]
    #: The nodes of which something was given.
    labelled: Mask
    #: The columns of the features that it was read from.
    spent: Names = frozenset()
    #: For numbers: the values as they were given, with NaN elsewhere; and the names of any columns.
    table: Floats | None = None
    names: list[Hashable] | None = None


@dataclass(eq=False, kw_only=True)
class Question:
    data: Data
    known: Known
    sampling: Sampling
    #: The nodes that the answer has rows for.
    window: slice | Ints
    #: The table of a database that they belong to.
    subject: str | None
    layout: Layout
    #: What the report must say of how the input was read.
    notes: list[str]
    #: The user's graph, to find nodes by. A pickle leaves it behind.
    adapter: Adapter | None
    #: The node attributes that were named as features, and the columns that were not used as such.
    attributes: list[str]
    left_out: Names
    #: Why the held-out labels may flatter the answer, if they may.
    doubt: str | None = None
    #: The arguments that would give the same answer again.
    options: dict[str, Any] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"adapter": None}


@dataclass(frozen=True, eq=False, kw_only=True)
class Settings:
    """The arguments that say how `G` is to be read."""

    features: Any = None
    weight: Hashable | None = "weight"
    symmetrize: Symmetrize = "sum"
    directed: bool | None = None
    edge_type: Hashable | None = None
    edge_features: Any = None

    def as_options(self) -> dict[str, Any]:
        """The arguments that would read another graph in the same way."""
        options = vars(replace(self, features=None)).items()
        return {name: value for name, value in options if value is not None or name == "weight"}


class Reading:
    def __init__(
        self,
        G: object,
        settings: Settings,
        known: object = None,
        layout: Layout | None = None,
        edge_time: object = None,
        unlinked: Sequence[Hashable] = (),
    ) -> None:
        """What is `known`, and the `layout` of a model, show the ends in a table of edges."""
        G, features, labelled = as_pandas(G), as_pandas(settings.features), _keys(known)
        named = [settings.weight, settings.edge_type]
        named += names_in(settings.edge_features) + names_in(edge_time)

        @cache
        def known_nodes() -> Adapter:
            try:
                return adapt(G, (), named, labelled, layout)
            except AnisodiffError:  # it has no edges, or needs the features to show its ends
                return Adapter(labelled or features.iloc[:, 0])

        key, more_nodes = None, ()
        if is_pandas(features):
            features = features if is_frame(features) else features.to_frame()
            key, rows = key_of(features, known_nodes, "features"), features.index
            features = keyed(features, key)
            more_nodes = features.index
        elif is_edge_index(G):  # its last nodes may have no edge
            more_nodes = range(max(map(_n_rows, (features, known))))  # type: ignore[assignment]
        if key is not None and is_frame(G) and hasattr(known_nodes(), "start_with"):
            (G := known_nodes()).start_with(more_nodes)  # type: ignore[attr-defined]
        self.adapter = adapt(G, more_nodes, named, labelled, layout)
        if unlinked and hasattr(self.adapter, "take_in"):
            self.adapter = self.adapter.take_in(unlinked)
        if is_frame(features):
            features = in_node_order(self.adapter, features, "features")
        #: Where each of the user's rows went, if a column holds their nodes.
        self._places = (
            None if key is None or rows.has_duplicates else features.index.to_series(rows)
        )
        settings = self.adapter.complete(replace(settings, features=features))
        #: The node attributes, or the matrices of an AnnData, that were named as features.
        self.attributes, features = names_in(features), settings.features
        #: The features in the user's rows, if they are a table; and in any case in node order.
        self.frame = features.copy() if is_frame(features) else None
        self.features = None if features is None else to_table(self.adapter, features)
        self.settings, self._detached = replace(settings, features=None), False
        self._latest: tuple[object, Data] | None = None

    def detach(self) -> None:
        """Read everything now, so that the user may go on changing the originals."""
        self.adapter.detach()
        self.links, self._detached = self.links, True

    @property
    def layout(self) -> Layout:
        graph, weight = self.bare_graph, self.settings.weight
        weighted = weight is not None and has_weights(self.adapter, weight)
        return Layout(dict(self.adapter.ends), weight if weighted else None, graph.arcs is not None)

    def live(self) -> Adapter:
        """The user's graph as it is now, to read or write its node attributes."""
        return self.adapter.refreshed() if self._detached else self.adapter

    @cached_property
    def bare_graph(self) -> Graph:
        extra_entries = 2 * N_NEIGHBORS * self.adapter.size if self.features else 0
        own = self.settings
        return to_graph(self.adapter, own.weight, own.symmetrize, own.directed, extra_entries)

    def data(
        self,
        seed: int,
        spent: Names = frozenset(),
        guesses: Guesses | None = None,
        schema: Schema | None = None,
        timeline: Timeline | None = None,
    ) -> Data:
        """The graph with its features, less the columns that hold what is to be predicted."""
        check("seed", seed, Seed)
        latest, key = self._latest, (seed, spent, schema, timeline)
        if latest is None or latest[0] != key:  # only one is kept, as the embeddings are large
            graph = replace(self.bare_graph, seed=int(seed), _memo={})
            table = self.features and without(self.adapter, self.features, spent)
            data = Data.of(graph, table, self.links, schema, timeline)
            latest = self._latest = key, data
        return latest[1].with_guesses(guesses)

    def known(self, given: object, what: str, several: bool = False) -> tuple[Adapter, Any, Names]:
        """Where to read the argument called `what`, what to read, and the features that it is.

        With `several`, a list of texts names attributes or columns, and is no sequence by node.
        """
        adapter, frame, given = self.adapter, self.frame, as_pandas(given)
        given = adapter.column_named(given)
        if names := names_in(given) if several or isinstance(given, str) else []:
            adapter = self.live()
            if frame is not None and {*names} <= {*frame} and names[0] not in adapter.attributes:
                given = frame[given if isinstance(given, str) else names]
        elif is_pandas(given):
            given = self._by_node(given, what)
            if frame is not None and is_pandas(given) and given.index.name == IN_ORDER:
                names = repeated(frame, given)
        return adapter, given, frozenset(names)

    def _by_node(self, given: "pd.Series | pd.DataFrame", what: str) -> object:
        """A table by its own key. Rows that were taken from the features go where those do."""
        key = key_of(given, lambda: self.adapter, what) if is_frame(given) else None
        rows, named = given.index, getattr(given, "name", "") is not None
        if key is None and self._places is not None and rows.name == self._places.index.name:
            places = self._places.reindex(rows, fill_value=-1)
            placed = given.set_axis(places).rename_axis(IN_ORDER)
            if places.min() >= 0 and repeated(self.frame, placed):
                return placed
            own = [*map(self.adapter.find, rows)] if rows.name is None else rows.tolist()
            if named and rows.equals(self._places.index) and own != places.tolist():
                if None in own and places.tolist() == [*range(self.adapter.size)]:
                    return placed
                if None in own or not repeated(self.frame, given.set_axis(own)):
                    raise AnisodiffError(
                        f"The rows of {what} may be those of features, which has its nodes in a "
                        f"column, or be in another order. Make {what} a column of features and "
                        "pass its name, or pass a dict by node."
                    )
        if not is_frame(given) and rows.name == IN_ORDER:
            return given if len(given) == self.adapter.size else given.tolist()
        if is_frame(given) or (self.frame is not None and given.name in self.frame):
            return in_node_order(self.adapter, keyed(given, key), what)
        return given

    def guesses(self, given: object) -> tuple[Guesses | None, Names]:
        if given is None:
            return None, frozenset()
        adapter, given, columns = self.known(given, "guesses")
        return to_guesses(adapter, given), columns

    def sampling(self, given: Given) -> tuple[Sampling, Names]:
        """What ``among`` and ``groups`` say, and the feature columns that they name."""
        among = as_pandas(given.among)
        if is_pandas(among) and among.dtype.kind == "b":
            among = self._by_node(among, "among")
        adapter, groups, spent = self.known(given.groups, "groups")
        return Sampling(
            among=None if among is None else to_mask(self.adapter, among, "among"),
            groups=None if groups is None else to_groups(adapter, groups),
        ), spent

    def timeline(
        self, given: Given, subject: str | None, history: "Times | None" = None
    ) -> tuple[Timeline, Names]:
        """When the nodes and the edges came, and the column that was spent on it.

        For a forecast it is on the clock of the `history`, and has each edge apart.
        """
        from .times import like, one_clock, times_of_edges, times_of_nodes  # loads pandas

        adapter, cells, spent = self.known(given.time, "time")
        own, links = [] if cells is None else [times_of_nodes(adapter, cells)], self.links
        nodes = own[0].values if own else np.full(adapter.size, np.nan)
        # Within a year, nothing says whether an edge came before a forecast's date or after it.
        comparable = partial(like, first := history or own[0], years=not history)
        if hasattr(self.adapter, "dated"):
            nodes, edges, more = self.adapter.dated(nodes, given.edge_time, subject, comparable)
        else:
            features = () if links is None or links.table is None else links.table
            taken = self.settings.weight, self.settings.edge_type
            found = times_of_edges(self.adapter, given.edge_time, features, taken)
            more = [comparable(found)] if found else []
            edges = more[0].values if more else None
        clock = one_clock([first, *more])
        if edges is not None or history:
            links = self._each_edge
            edges = None if edges is None else edges[links.kept]
        larger = self.settings.symmetrize == "max" and edges is not None and adapter.edges.directed
        nodes = np.where(np.isnan(nodes), -np.inf, nodes)
        return Timeline(clock, nodes, links, edges, larger), spent

    def less(self, names: Names) -> "Reading":
        """Without the edges of the types, and the edges' columns, that are among these `names`."""
        types, columns = of_kind(EDGE_TYPE, names), of_kind(EDGE_COLUMN, names)
        if not (self.links and (types or columns)):
            return self
        twin = copy(self)
        twin._latest, twin.adapter = None, copy(self.adapter)
        for name in ("bare_graph", "links", "_each_edge") if types else ("_each_edge",):
            vars(twin).pop(name, None)
        if types:
            twin.adapter.ignored = ~self.links.kept
            twin.adapter.ignored[self.links.kept] = self.links.types_among(types) >= 0
        if twin.links and (table := twin.links.table) is not None:
            table = table[[name for name in table if str(name) not in columns]]
            twin.links = replace(twin.links, table=table)
        return twin

    def kept(self, keep: object) -> set[str]:
        """The names, as texts, of the evidence that the user vouches for."""
        table, links, names = self.features, self.links, list[Hashable](["guesses"])
        if table:
            names += [*table.values] if table.named else range(table.values.shape[1])
        if links:
            names += [*links.type_names, *(() if links.table is None else links.table)]
        found = vouched_for(keep, names + (labels := (table and table.labels) or []))
        return found | {str(j) for j, label in enumerate(labels) if label in found}

    @cached_property
    def links(self) -> Links | None:
        own = self.settings
        return to_links(self.adapter, self.bare_graph, own.weight, own.edge_type, own.edge_features)

    @cached_property
    def _each_edge(self) -> Any:
        if self.links:
            return self.links
        if hasattr(self.adapter, "arcs"):
            return Links.of(self.bare_graph)
        return to_links(self.adapter, self.bare_graph, self.settings.weight, None, [])


def repeated(frame: "pd.DataFrame", given: "pd.Series | pd.DataFrame") -> list[str]:
    """The columns of `frame` that have the name and, mostly, the values of one that is `given`."""
    found = []
    for name, column in given.items() if is_frame(given) else [(given.name, given)]:
        if (name := spelling(name, frame)) is not None and frame.index.is_unique:
            texts = column.dropna().iloc[:1000].astype(object).map(text_of)
            if frame[name].astype(object).reindex(texts.index).map(text_of).eq(texts).mean() > 0.9:
                found.append(name)
    return found


def _keys(known: object) -> list[Hashable]:
    if is_pandas(known):
        return known.dropna(how="all").index.tolist()
    return [*known] if isinstance(known, Mapping | set | frozenset) else []


def _n_rows(rows: object) -> int:
    """Those of an array or a list, which is in node order. Anything else has none."""
    if hasattr(rows, "shape") and not is_pandas(rows):
        return rows.shape[0]
    return len(rows) if isinstance(rows, list) else 0
