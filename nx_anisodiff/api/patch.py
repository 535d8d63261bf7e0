"""`predict(only=...)`: read the part of a graph that lies around a few nodes, and no more of it."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from nx_anisodiff.data import Data, Layout, Schema
from nx_anisodiff.data.adapters.base import Adapter
from nx_anisodiff.data.adapters.frames import IN_ORDER, as_pandas, is_frame
from nx_anisodiff.data.adapters.graphs import adapt, is_walkable
from nx_anisodiff.data.adapters.keys import key_of
from nx_anisodiff.data.adapters.patches import narrowed, narrowed_features
from nx_anisodiff.data.adapters.question import EDGE_TYPE, Given, Known, Names, Question, of_kind
from nx_anisodiff.data.adapters.reading import Reading, Settings
from nx_anisodiff.graph.graph import Whole
from nx_anisodiff.learn.surroundings import patch_around, patch_size, rows_around

from .jobs import JOBS
from .prepared import read
from .question import read_question
from .stages import Supply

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
