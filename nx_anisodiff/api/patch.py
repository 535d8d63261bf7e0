"""`predict(only=...)`: read the part of a graph that lies around a few nodes, and no more of it."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from nx_anisodiff.data import Data, Layout, Schema
from nx_anisodiff.data.adapters.base import Adapter
from nx_anisodiff.data.adapters.features import names_in
from nx_anisodiff.data.adapters.frames import IN_ORDER, as_pandas, is_frame, node_index, plain
from nx_anisodiff.data.adapters.graphs import adapt, is_walkable
from nx_anisodiff.data.adapters.keys import key_of
from nx_anisodiff.data.adapters.reading import (
    EDGE_TYPE,
    Given,
    Known,
    Names,
    Question,
    Reading,
    Settings,
    of_kind,
)
from nx_anisodiff.graph.graph import Whole
from nx_anisodiff.learn.surroundings import patch_around, patch_size, rows_around

from .perform import JOBS, read_question
from .prepared import read
from .stages import Supply

# So many entries show whether a sequence holds a flag for each node, or names some nodes.
_FIRST_FEW = 20


def narrowed(
    adapter: Adapter, given: Any, nodes: list[Hashable], frame: Any = None, listed: bool = False
) -> Any:
    """What is `given` of these nodes, by node. A name is of an attribute or a column of `frame`.

    If nodes may be `listed`, a collection of them is narrowed too. Anything odd is left as it is.
    """
    import pandas as pd

    index, given = node_index(nodes), adapter.column_named(as_pandas(given))
    if (names := names_in(given)) and not listed and len(names) != adapter.size:
        columns = {name: _named(adapter, name, nodes, frame) for name in names}
        return columns[given] if isinstance(given, str) else pd.DataFrame(columns, index)
    if isinstance(given, str):
        return _named(adapter, given, nodes, frame)
    if isinstance(given, Mapping):
        return {node: given[key] for key, node in adapter.keys_for(nodes) if key in given}
    if hasattr(given, "iloc"):
        if not given.index.is_unique or (listed and given.dtype.kind not in "bf"):
            return given
        keys, own = zip(*adapter.keys_for(nodes), strict=True)
        if given.index.name == IN_ORDER:
            keys, own = (*adapter.positions(nodes),), (*nodes,)
        rows = given.index.get_indexer(pd.Index(keys, tupleize_cols=False))
        return given.iloc[rows[rows >= 0]].set_axis(node_index(own)[rows >= 0])
    if _has_a_row_for_each(adapter, given) and not (listed and _names_nodes(given)):
        rows = rows_at(adapter, given, nodes)
        if getattr(rows, "ndim", 1) == 2:
            return pd.DataFrame(rows.toarray() if sparse.issparse(rows) else rows, index)
        return dict(zip(nodes, rows, strict=True))
    if listed and isinstance(given, Iterable):
        wanted = dict(adapter.keys_for(nodes))
        return [wanted[key] for key in map(plain, given) if key in wanted]
    return given


def narrowed_features(adapter: Adapter, features: Any, nodes: list[Hashable]) -> Any:
    """Attributes travel with their nodes, and a matrix must stay one."""
    if features is None or names_in(features):
        return features
    if _has_a_row_for_each(adapter, features) and not hasattr(features, "iloc"):
        return rows_at(adapter, features, nodes)
    return narrowed(adapter, features, nodes)


def rows_at(adapter: Adapter, given: Any, nodes: list[Hashable]) -> Any:
    positions = adapter.positions(nodes)
    if sparse.issparse(given):
        return given.tocsr()[positions]
    return given[positions] if isinstance(given, np.ndarray) else [given[i] for i in positions]


def _named(adapter: Adapter, name: str, nodes: list[Hashable], frame: Any) -> dict[Hashable, Any]:
    pairs = zip(nodes, adapter.attribute_at(name, nodes), strict=True)
    found = {node: value for node, value in pairs if value is not None}
    if not found and is_frame(frame) and name in frame.columns:
        return dict(narrowed(adapter, frame[name], nodes).items())
    return found


def _has_a_row_for_each(adapter: Adapter, given: Any) -> bool:
    shape: Any = (len(given),) if isinstance(given, list | tuple) else getattr(given, "shape", ())
    return bool(shape) and shape[0] == adapter.size


def _names_nodes(given: Any) -> bool:
    return not all(cell in (0, 1) for cell in given[:_FIRST_FEW])


# The labels of a whole graph are judged by a sample, which grows until it holds so many of them.
_FIRST_SAMPLE, _LABELS_IN_A_SAMPLE = 300, 60
# A patch with more than this share of the nodes would save too little.
_LARGEST_PATCH = 0.5


@dataclass(frozen=True, eq=False, kw_only=True)
class Patch:
    """NetworkX and igraph graphs are walked where they lie. Any other is read, and then cut."""

    job: str
    G: Any
    settings: Settings
    given: Given
    seed: int
    like: Known
    schema: Schema
    layout: Layout
    left_out: Names

    def read(self) -> tuple[Question, list[Supply], Reading] | None:
        """The question on the patch, what is known of the whole, and how the graph was read.

        None if the whole graph had better be read.
        """
        adapter = self.adapter
        centres = list(dict.fromkeys(adapter.node(key, "only") for key in self.given.only))
        supplies = self._supplies()
        size = len(centres) * max(patch_size(supply.share) for supply in supplies)
        # Labels that were given and not found are misnamed, which only the whole graph can show.
        lost = self.given.known is not None and not any(supply.share for supply in supplies)
        if lost or not 0 < size <= _LARGEST_PATCH * adapter.size:
            return None
        data, reading = self._cut(centres, size) if self._whole else self._walked(centres, size)
        nodes = list(data.graph.nodes)
        given = replace(self._given_at(nodes), only=centres)
        question = read_question(self.job, _unlinked(nodes), given, self.seed, like=self.like)
        question.data = data.with_guesses(question.data.guesses)
        return question, supplies, reading

    @cached_property
    def adapter(self) -> Adapter:
        return self._whole.adapter if self._whole else adapt(self.G)

    @cached_property
    def _whole(self) -> Reading | None:
        # The age of an edge is counted from the latest of them all.
        dated = any(column.column.kind == "date" for column in self.schema.edge_columns)
        if is_walkable(self.G) and not (dated or of_kind(EDGE_TYPE, self.left_out)):
            return None
        return read(self.G, self.settings, self.given.known, self.layout).less(self.left_out)

    @cached_property
    def _features(self) -> Any:
        if self._whole:
            return self._whole.frame
        return self._rows.frame if self._features_lack_names else as_pandas(self.settings.features)

    @cached_property
    def _features_lack_names(self) -> bool:
        return self._lacks_names(as_pandas(self.settings.features))

    @cached_property
    def _given(self) -> Given:
        def by_node(name: str) -> Any:
            given = as_pandas(getattr(self.given, name))
            unsure = hasattr(given, "iloc") and (
                self._whole or self._features_lack_names or self._lacks_names(given)
            )
            return self._rows.known(given, name)[1] if unsure else given

        return Given(
            known=by_node("known"), negatives=by_node("negatives"), guesses=by_node("guesses")
        )

    @cached_property
    def _rows(self) -> Reading:
        """It takes all the nodes, but no edge, to place rows that have no names."""
        return self._whole or Reading(self.G, self.settings)

    def _lacks_names(self, table: Any) -> bool:
        return is_frame(table) and (
            table.index.name == IN_ORDER
            or key_of(table, lambda: self.adapter, "a table") is not None
        )

    def _cut(self, centres: list[Hashable], size: int) -> tuple[Data, Reading]:
        assert self._whole
        data = self._whole.data(self.seed, self.left_out, schema=self.schema)
        rows = rows_around(data.graph, np.array(self.adapter.positions(centres)), size)
        return data.part(rows), self._whole

    def _walked(self, centres: list[Hashable], size: int) -> tuple[Data, Reading]:
        adapter = self.adapter
        nodes = patch_around(centres, adapter.neighbours, size)
        part, n_outside = adapter.subgraph(nodes)
        features = narrowed_features(adapter, self._features, nodes)
        reading = read(part, replace(self.settings, features=features), None, self.layout)
        graph = reading.bare_graph
        graph.whole = Whole(adapter.size, np.diff(graph.weights.indptr) + n_outside)
        return reading.data(self.seed, self.left_out, schema=self.schema), reading

    def _given_at(self, nodes: list[Hashable]) -> Given:
        def at(given: Any, listed: bool = False) -> Any:
            return narrowed(self.adapter, given, nodes, self._features, listed)

        given, ranks = self._given, self.job == "rank"
        return Given(
            known=at(given.known, ranks),
            negatives=at(given.negatives, ranks),
            guesses=at(given.guesses),
        )

    def _supplies(self) -> list[Supply]:
        adapter, size = self.adapter, _FIRST_SAMPLE
        listed = isinstance(self.given.known, Mapping) and self.given.negatives is None
        keys = [*self.given.known] if listed else None
        pool = adapter.nodes if keys is None and self.given.known is not None else keys or []
        while len(pool):
            drawn = np.random.default_rng(0).choice(len(pool), min(size, len(pool)), replace=False)
            nodes = list(dict.fromkeys(adapter.node(pool[i], "known") for i in drawn.tolist()))
            known = JOBS[self.job].read(_unlinked(nodes), self._given_at(nodes), [], self.like)
            if size >= len(pool) or known.labelled.sum() >= _LABELS_IN_A_SAMPLE:
                found = map(Supply.of, known.tasks)
                return [Supply(own.share * len(pool) / adapter.size, own.present) for own in found]
            size *= 8
        return [Supply(0, np.zeros(0, bool)) for _ in self.like.tasks]


def _unlinked(nodes: list[Hashable]) -> Reading:
    import networkx as nx

    return Reading(nx.empty_graph(nodes), Settings())
