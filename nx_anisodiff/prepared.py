"""`prepare`: read a graph once, for any number of calls."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

from .adapters.base import Adapter, is_frame
from .adapters.features import FeatureSource, names_in
from .adapters.graphs import Symmetrize, adapt, to_graph
from .errors import AnisodiffError
from .features import Features, Table
from .features.similarity import N_NEIGHBORS
from .graph import Graph
from .options import Seed, check

_DEFAULTS: dict[str, Any] = {
    "features": None,
    "weight": "weight",
    "symmetrize": "sum",
    "directed": None,
    "edge_type": None,
}


class PreparedGraph:
    """A snapshot of a graph and its features, made by `prepare`. Pass it wherever `G` goes.

    Attributes
    ----------
    nodes : list
        The nodes, in the order of the rows of every result.
    """

    def __init__(self, reading: "Reading") -> None:
        self._reading = reading

    @property
    def nodes(self) -> list[Hashable]:
        return list(self._reading.adapter.nodes)

    def __repr__(self) -> str:
        n_edges = self._reading.bare_graph.weights.nnz // 2
        features = ", with features" if self._reading.features else ""
        return f"PreparedGraph of {len(self.nodes):,} nodes and {n_edges:,} edges{features}"


def prepare(
    G: Any,
    *,
    features: Any = None,
    weight: Hashable | None = "weight",
    symmetrize: Symmetrize = "sum",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
) -> PreparedGraph:
    """Read a graph once, so that later calls skip all the work that does not depend on the labels.

    The first call on the prepared graph does that work, and the others reuse it. Each gives exactly
    what it would give on `G`, and writes its result onto `G`.

    The prepared graph is a snapshot: it does not see later changes to the edges or the features.
    Labels that are named by a node attribute are read afresh at each call. Once nodes have been
    added to `G` or removed, a call that would read or write its attributes is refused.

    Parameters
    ----------
    G, features, weight, symmetrize, directed, edge_type
        As for `propagate`. Leave all but `G` out of the later calls.

    Returns
    -------
    PreparedGraph
        It can be pickled, and takes a copy of `G` along.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> G = nx.path_graph(4)
    >>> prepared = ad.prepare(G)
    >>> for labels in {0: "a", 3: "b"}, {0: "b", 3: "a"}:
    ...     print(ad.propagate(prepared, labels).labels[1], G.nodes[1]["prediction"])
    a a
    b b
    """
    reading = read(
        G,
        features=features,
        weight=weight,
        symmetrize=symmetrize,
        directed=directed,
        edge_type=edge_type,
    )
    if isinstance(G, PreparedGraph):
        return G
    reading.detach()
    return PreparedGraph(reading)


class Reading:
    """The user's graph and features, each converted when a call first needs it."""

    def __init__(self, G: Any, features: Any, settings: dict[str, Any]) -> None:
        more_nodes = features.index if is_frame(features) else ()
        self.adapter = adapt(G, more_nodes, [settings["weight"], settings["edge_type"]])
        self.features = None if features is None else FeatureSource(self.adapter, features)
        self.settings, self._detached = settings, False
        self._tables: dict[frozenset[Hashable], Table | None] = {}
        self._latest: tuple[Any, Graph] | None = None

    def detach(self) -> None:
        """Read everything now, so that the user may go on changing the originals."""
        if self.features:
            self.features.detach()
            self._table(frozenset())
        graph = self.bare_graph
        graph.weights = graph.weights.copy()
        graph.arcs = {name: arcs.copy() for name, arcs in graph.arcs.items()}
        self._detached = True

    def live(self) -> Adapter:
        """The user's graph as it is now, to read or write its node attributes."""
        return self.adapter.refreshed() if self._detached else self.adapter

    @cached_property
    def bare_graph(self) -> Graph:
        extra_entries = 2 * N_NEIGHBORS * len(self.adapter.nodes) if self.features else 0
        return to_graph(self.adapter, **self.settings, extra_entries=extra_entries)

    def graph(self, seed: int, without: frozenset[Hashable] = frozenset()) -> Graph:
        """The graph with its features, less the columns that hold what is to be predicted."""
        check("seed", seed, Seed)
        latest, key = self._latest, (seed, without)
        if latest is None or latest[0] != key:  # only one is kept, as the embeddings are large
            graph = replace(self.bare_graph, seed=int(seed), _memo={})
            if (table := self._table(without)) is not None:
                graph.features = Features(graph, table)
            self._latest = latest = key, graph
        return latest[1]

    def known(self, given: Any, several: bool = False) -> tuple[Adapter, Any, frozenset[Hashable]]:
        """Where to read labels or values, what to read, and the feature columns that they are.

        With `several`, a list of texts names attributes or columns, and is no sequence by node.
        """
        names = names_in(given) if several or isinstance(given, str) else []
        source, frame = self.features, self.features.frame if self.features else None
        adapter = self.live() if names else self.adapter
        if frame is not None and names and all(map(frame.columns.__contains__, names)):
            if adapter.attribute(names[0]) is None:
                given = frame[given if isinstance(given, str) else names]
        elif frame is not None and hasattr(given, "iloc"):
            names = _columns_repeated(frame, given)
        return adapter, given, frozenset(n for n in names if source and source.has_column(n))

    def _table(self, without: frozenset[Hashable]) -> Table | None:
        if without not in self._tables:
            # The table of all the columns is the snapshot of features that have no names.
            kept = {key: table for key, table in self._tables.items() if not key}
            self._tables = kept | {without: self.features.table(without) if self.features else None}
        return self._tables[without]


def read(G: Any, **arguments: Any) -> Reading:
    """What every public function does with `G` and with the arguments that describe it."""
    settings = _DEFAULTS | arguments
    if not isinstance(G, PreparedGraph):
        return Reading(G, settings.pop("features"), settings)
    prepared = _DEFAULTS | G._reading.settings
    for name, value in settings.items():
        allowed = _DEFAULTS[name], prepared[name]
        if not any(value is ok or (isinstance(value, str) and value == ok) for ok in allowed):
            raise AnisodiffError(
                f"{name} cannot be set for a prepared graph. Pass it to prepare instead."
            )
    return G._reading


def _columns_repeated(frame: Any, given: Any) -> list[Any]:
    """The columns of `frame` that a Series or a DataFrame was taken from."""
    repeated = []
    for name, column in (given if is_frame(given) else given.to_frame()).items():
        if name in frame.columns and frame.index.is_unique and (name != 0 or is_frame(given)):
            column = column.dropna()
            original = frame[name].reindex(column.index)
            if original.ndim == 1 and original.tolist() == column.tolist():
                repeated.append(name)
    return repeated
