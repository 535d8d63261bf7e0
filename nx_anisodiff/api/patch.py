"""`predict(only=...)`: read the part of a graph that lies around a few nodes, and no more of it."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy import sparse

from nx_anisodiff.data.adapters.base import Adapter
from nx_anisodiff.data.adapters.features import key_of, names_in
from nx_anisodiff.data.adapters.frames import IN_ORDER, as_pandas, is_frame, node_index, plain
from nx_anisodiff.data.adapters.graphs import adapt, is_walkable
from nx_anisodiff.data.adapters.reading import (
    EDGE_TYPE,
    Given,
    Known,
    Question,
    Reading,
    Settings,
    of_kind,
)
from nx_anisodiff.data.embedding import dense
from nx_anisodiff.graph.graph import Whole
from nx_anisodiff.learn.surroundings import patch_around, patch_size, rows_around

from .perform import JOBS, read_question
from .prepared import read
from .stages import Supply

if TYPE_CHECKING:
    from .model import Model

# So many entries show whether a sequence holds a flag for each node, or names some nodes.
_FIRST_FEW = 20
# The labels of a whole graph are judged by a sample, which grows until it holds so many of them.
_FIRST_SAMPLE, _LABELS_IN_A_SAMPLE = 300, 60
# A patch with more than this share of the nodes would save too little.
_LARGEST_PATCH = 0.5


class Patch(NamedTuple):
    reading: Reading
    #: On the patch alone.
    question: Question
    #: What is known of each task in the whole graph.
    supplies: list[Supply]
    #: The graph to write to, if the reading is only of a copy of the patch.
    graph: Adapter | None


class PatchReader:
    """NetworkX and igraph graphs are walked where they lie. Any other is read, and then cut."""

    def __init__(
        self, model: "Model", like: Known, G: object, settings: Settings, given: Given
    ) -> None:
        assert model._schema
        self.model = model
        self.like = like
        self.settings = settings
        self.given = given
        self.left_out = frozenset(model._left_out)
        # The age of an edge is counted from the latest of them all.
        dated = any(own.column.kind == "date" for own in model._schema.edge_columns)
        self.whole = None
        if dated or of_kind(EDGE_TYPE, self.left_out) or not is_walkable(G):
            self.whole = read(G, settings, given.known, model._layout).less(self.left_out)
        self.adapter = self.whole.adapter if self.whole else adapt(G)

        # It takes all the nodes, but no edge, to place rows that have no names.
        all_nodes = cache(lambda: self.whole or Reading(G, settings))
        self.features = as_pandas(settings.features)
        if unnamed := self.whole or self._lacks_names(self.features):
            self.features = all_nodes().frame
        self.by_node = {}
        for name in "known", "negatives", "guesses":
            cells = as_pandas(getattr(given, name))
            if hasattr(cells, "iloc") and (unnamed or self._lacks_names(cells)):
                cells = all_nodes().known(cells, name)[1]
            self.by_node[name] = cells

    def patch(self) -> Patch | None:
        """None if the whole graph had better be read."""
        adapter, model = self.adapter, self.model
        centres = list(dict.fromkeys(adapter.node(key, "only") for key in self.given.only))
        supplies = self._supplies()
        size = len(centres) * max(patch_size(supply.share) for supply in supplies)
        # Labels that were given and not found are misnamed, which only the whole graph can show.
        lost = self.given.known is not None and not any(supply.share for supply in supplies)
        if lost or not 0 < size <= _LARGEST_PATCH * adapter.size:
            return None
        reading = self.whole or self._walked(centres, size)
        seed = model.options["seed"]
        data = reading.data(seed, self.left_out, schema=model._schema)
        if self.whole:
            data = data.part(rows_around(data.graph, np.array(adapter.positions(centres)), size))
        nodes = list(data.graph.nodes)
        given = replace(self._given_at(nodes), only=centres)
        question = read_question(model.job, _unlinked(nodes), given, seed, like=self.like)
        question.data = data.with_guesses(question.data.guesses)
        return Patch(reading, question, supplies, None if self.whole else adapter)

    def _walked(self, centres: list[Hashable], size: int) -> Reading:
        nodes = patch_around(centres, self.adapter.neighbours, size)
        features = self.features
        part, n_outside = self.adapter.subgraph(nodes)
        if not names_in(features):  # attributes travel with their nodes
            matrix = self._has_a_row_for_each(features) and not hasattr(features, "iloc")
            features = self._rows_at(features, nodes) if matrix else self._narrowed(features, nodes)
        reading = read(part, replace(self.settings, features=features), None, self.model._layout)
        graph = reading.bare_graph
        graph.whole = Whole(self.adapter.size, np.diff(graph.weights.indptr) + n_outside)
        return reading

    def _supplies(self) -> list[Supply]:
        adapter = self.adapter
        known = self.given.known
        size = _FIRST_SAMPLE
        listed = isinstance(known, Mapping) and self.given.negatives is None
        pool = [] if known is None else [*known] if listed else adapter.nodes
        while len(pool):
            drawn = np.random.default_rng(0).choice(len(pool), min(size, len(pool)), replace=False)
            nodes = list(dict.fromkeys(adapter.node(pool[i], "known") for i in drawn.tolist()))
            sample = JOBS[self.model.job].read(
                _unlinked(nodes), self._given_at(nodes), [], self.like
            )
            if size >= len(pool) or sample.labelled.sum() >= _LABELS_IN_A_SAMPLE:
                found = map(Supply.of, sample.tasks)
                return [Supply(own.share * len(pool) / adapter.size, own.present) for own in found]
            size *= 8
        return [Supply(0, np.zeros(0, bool))] * len(self.like.tasks)

    def _given_at(self, nodes: list[Hashable]) -> Given:
        ranks = self.model.job == "rank"
        return Given(
            **{
                name: self._narrowed(cells, nodes, listed=ranks and name != "guesses")
                for name, cells in self.by_node.items()
            }
        )

    def _narrowed(self, given: Any, nodes: list[Hashable], listed: bool = False) -> Any:
        """What is `given` of these nodes, by node. A name is of an attribute or of a feature.

        If nodes may be `listed`, a collection of them is narrowed too. Anything odd is left as is.
        """
        import pandas as pd

        adapter = self.adapter
        given = adapter.column_named(given)
        if isinstance(given, str):
            return self._named(given, nodes)
        if (names := names_in(given)) and not listed and len(names) != adapter.size:
            return pd.DataFrame(
                {name: self._named(name, nodes) for name in names}, node_index(nodes)
            )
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
        if self._has_a_row_for_each(given) and (
            not listed or all(cell in (0, 1) for cell in given[:_FIRST_FEW])
        ):
            rows = self._rows_at(given, nodes)
            if getattr(rows, "ndim", 1) == 2:
                return pd.DataFrame(dense(rows), node_index(nodes))
            return dict(zip(nodes, rows, strict=True))
        if listed and isinstance(given, Iterable):
            wanted = dict(adapter.keys_for(nodes))
            return [wanted[key] for key in map(plain, given) if key in wanted]
        return given

    def _named(self, name: str, nodes: list[Hashable]) -> dict[Hashable, object]:
        pairs = zip(nodes, self.adapter.attribute_at(name, nodes), strict=True)
        found = {node: value for node, value in pairs if value is not None}
        if not found and is_frame(self.features) and name in self.features:
            return dict(self._narrowed(self.features[name], nodes).items())
        return found

    def _rows_at(self, given: Any, nodes: list[Hashable]) -> Any:
        positions = self.adapter.positions(nodes)
        if sparse.issparse(given):
            return given.tocsr()[positions]
        return given[positions] if isinstance(given, np.ndarray) else [given[i] for i in positions]

    def _has_a_row_for_each(self, given: object) -> bool:
        shape = (len(given),) if isinstance(given, list | tuple) else getattr(given, "shape", ())
        return shape[:1] == (self.adapter.size,)

    def _lacks_names(self, table: Any) -> bool:
        return is_frame(table) and (
            table.index.name == IN_ORDER
            or key_of(table, lambda: self.adapter, "a table") is not None
        )


def _unlinked(nodes: list[Hashable]) -> Reading:
    import networkx as nx

    return Reading(nx.empty_graph(nodes), Settings())
