"""The user's graph and features, each converted when a call first needs it."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..data import Data, Guesses, Links, NodeTable, Schema
from ..data.features import N_NEIGHBORS
from ..graph import Graph
from ..linalg.matrices import Mask
from ..options import Seed, check
from ..split import Sampling
from ..tasks import Task
from .base import Adapter, as_pandas, is_frame
from .edge_pairs import is_edge_index
from .extras import to_groups, to_guesses, to_links, to_times
from .features import FeatureSource, names_in
from .graphs import Symmetrize, adapt, to_graph
from .keys import keyed_by_node
from .leaks import leaking_columns
from .nodes import to_mask
from .question import Given, Names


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
    def __init__(self, G: Any, settings: Settings, known: Any = None) -> None:
        features, labelled = as_pandas(settings.features), list(_keys(known))
        named = [*names_in(settings.edge_features), settings.weight, settings.edge_type]
        if is_frame(features):
            features = keyed_by_node(features, labelled, lambda: adapt(G, (), named, labelled))
        more_nodes = features.index if is_frame(features) else ()
        if is_edge_index(G) and not len(more_nodes):  # its last nodes may have no edge
            more_nodes = range(max(map(_n_rows, (features, known))))
        self.adapter = adapt(G, more_nodes, named, labelled)
        settings = self.adapter.complete(replace(settings, features=features))
        #: The node attributes, or the matrix of an AnnData, that were named as features.
        self.attributes, features = names_in(features), settings.features
        self.features = None if features is None else FeatureSource(self.adapter, features)
        self.settings, self._detached = replace(settings, features=None), False
        self._latest: tuple[Any, Data] | None = None

    def detach(self) -> None:
        """Read everything now, so that the user may go on changing the originals."""
        if self.features:
            self.features.detach()
        self._links, self._detached = self._links, True

    def live(self) -> Adapter:
        """The user's graph as it is now, to read or write its node attributes."""
        return self.adapter.refreshed() if self._detached else self.adapter

    @cached_property
    def bare_graph(self) -> Graph:
        extra_entries = 2 * N_NEIGHBORS * len(self.adapter.nodes) if self.features else 0
        own = self.settings
        return to_graph(self.adapter, own.weight, own.symmetrize, own.directed, extra_entries)

    def data(
        self,
        seed: int,
        without: Names = frozenset(),
        guesses: Guesses | None = None,
        schema: Schema | None = None,
    ) -> Data:
        """The graph with its features, less the columns that hold what is to be predicted."""
        check("seed", seed, Seed)
        latest, key = self._latest, (seed, without, schema)
        if latest is None or latest[0] != key:  # only one is kept, as the embeddings are large
            graph = replace(self.bare_graph, seed=int(seed), _memo={})
            latest = self._latest = key, Data.of(graph, self._table(without), self._links, schema)
        return latest[1].with_guesses(guesses)

    def known(self, given: Any, several: bool = False) -> tuple[Adapter, Any, Names]:
        """Where to read labels or values, what to read, and the feature columns that they are.

        With `several`, a list of texts names attributes or columns, and is no sequence by node.
        """
        given = self.adapter.column_named(in_pandas(given))
        names = names_in(given) if several or isinstance(given, str) else []
        source, frame = self.features, self.features.frame if self.features else None
        adapter = self.live() if names else self.adapter
        if frame is not None and names and all(map(frame.columns.__contains__, names)):
            if adapter.attribute(names[0]) is None:
                given = frame[given if isinstance(given, str) else names]
        elif frame is not None and hasattr(given, "iloc"):
            names = _columns_repeated(frame, given)
        return adapter, given, frozenset(n for n in names if source and source.has_column(n))

    def guesses(self, given: Any) -> tuple[Guesses | None, Names]:
        if given is None:
            return None, frozenset()
        adapter, given, columns = self.known(given)
        return to_guesses(adapter, given), columns

    def sampling(self, given: Given) -> tuple[Sampling, Names]:
        """What ``among``, ``time`` and ``groups`` say, and the feature columns that they name."""
        among, time, groups = given.among, given.time, given.groups
        columns: Names = frozenset()
        if among is not None:
            among = to_mask(self.adapter, in_pandas(among), "among")
        if time is not None:
            adapter, time, columns = self.known(time)
            time = to_times(adapter, time)
        if groups is not None:
            adapter, groups, more = self.known(groups)
            groups, columns = to_groups(adapter, groups), columns | more
        return Sampling(among, time, groups), columns

    def leaks(self, tasks: list[Task], without: Names, asked: Mask | None) -> dict[Hashable, str]:
        """The further columns that must be left out, with the reason for each."""
        if (table := self._table(without)) is None:
            return {}
        asked = np.ones(len(table.present), bool) if asked is None else asked
        return {n: why for task in tasks for n, why in leaking_columns(table, task, asked).items()}

    @cached_property
    def _links(self) -> Links | None:
        own = self.settings
        return to_links(self.adapter, self.bare_graph, own.weight, own.edge_type, own.edge_features)

    def _table(self, without: Names) -> NodeTable | None:
        return self.features.table(without) if self.features else None


def _keys(known: Any) -> Iterable[Hashable]:
    if hasattr(known, "iloc"):
        return known.dropna(how="all").index
    return known if isinstance(known, Mapping | set | frozenset) else ()


def _n_rows(rows: Any) -> int:
    in_order = isinstance(rows, list) or (hasattr(rows, "shape") and not hasattr(rows, "iloc"))
    return (rows.shape[0] if hasattr(rows, "shape") else len(rows)) if in_order else 0


def in_pandas(given: Any) -> Any:
    """Another library's column has no index, so it counts as a sequence in node order."""
    converted = as_pandas(given)
    if converted is given or is_frame(converted):
        return converted
    return (given.to_pylist if hasattr(given, "to_pylist") else given.to_list)()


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
