"""A graph with its features, and all that follows from them without any label."""

from collections.abc import Callable, Hashable
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.dense import orthonormal
from nx_anisodiff.graph.linalg.engine import engine_for_many_runs
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, membership, unit_rows
from nx_anisodiff.graph.operators import Operator

from .edges import EdgeColumn, EdgeValues, Layer, Links, fit_edge_columns, layers_of
from .features import N_NEIGHBORS, Encoder, Features, NodeTable, outline
from .names import respelt
from .timeline import Timeline

T = TypeVar("T")

# The leading eigenvectors that stand for a node's place in the graph, as many as DeepWalk uses.
_SPECTRAL_DIMENSIONS, _SUBSPACE_ROUNDS, _STEPS_PER_ROUND = 128, 6, 8
# A type of edge that is rarer than so many others has too few edges to learn anything from.
_MOST_TYPES = 1000
# New data may differ from the old by so many standard deviations before it counts as unlike.
_DRIFT = 0.5


class Sampling(NamedTuple):
    """What the user has said of how the labels came about. Each has an entry for every node."""

    #: The nodes that the question is about.
    among: Mask | None = None
    #: Nodes with the same number are held out together.
    groups: Ints | None = None

    def part(self, rows: Ints) -> "Sampling":
        among, groups = self
        return Sampling(
            None if among is None else among[rows], None if groups is None else groups[rows]
        )


class Guesses(NamedTuple):
    """A row of `scores` for each node, which sums to 1, or to 0 where there is no guess."""

    classes: list[Hashable]
    scores: Floats
    #: How many labels they were made from. A fold that lacks one of those must not hear them.
    n_seen: int = 0

    def at(self, rows: Ints) -> "Guesses":
        return self._replace(scores=self.scores[rows])

    def of(self, classes: list[Hashable]) -> Floats:
        """With a column for each of these classes."""
        place = {name: j for j, name in enumerate(classes)}
        own = np.array([place.get(name, -1) for name in respelt(self.classes, classes)])
        return np.ascontiguousarray(self.scores @ membership(own, len(classes), self.scores.dtype))


@dataclass(frozen=True, eq=False)
class Schema:
    """How one graph was read. A model keeps it, to read the next one in the same way."""

    encoder: Encoder | None
    layers: list[Layer]
    types: list[str]
    edge_columns: list[EdgeColumn]
    #: Scales and directions that were measured on the first graph, by name.
    fitted: dict[str, Any] = field(default_factory=dict)

    @property
    def directed(self) -> bool:
        return any(layer.way == "successors" for layer in self.layers)

    @property
    def weighted(self) -> bool:
        return Layer("neighbours of any weight") in self.layers


@dataclass(eq=False)
class Data:
    """Each piece is computed when first needed, and then serves every later run."""

    graph: Graph
    #: The features as they were given. Most code wants `features`.
    columns: Features | None = None
    links: Links | None = None
    guesses: Guesses | None = None
    #: The schema of the model that is being applied, if one is.
    given: Schema | None = None
    timeline: Timeline | None = None

    @classmethod
    def of(
        cls,
        graph: Graph,
        table: NodeTable | None,
        links: Links | None = None,
        given: Schema | None = None,
        timeline: Timeline | None = None,
    ) -> Self:
        encoder, features = given.encoder if given else None, None
        if table and (encoder or not given):
            features = Features.of(graph, table, encoder)
        return cls(graph, features, links, None, given, timeline)

    def with_guesses(self, guesses: Guesses | None) -> Self:
        """The same data, which shares all that has been worked out."""
        if guesses is None:
            return self
        twin = copy(self)
        twin.guesses, twin.schema = guesses, self.schema
        return twin

    def __len__(self) -> int:
        return len(self.graph)

    @property
    def compiled(self) -> "Data":
        """The same on the engine that suits many runs, which repay loading it much sooner."""
        n_entries = self.graph.weights.nnz + (2 * N_NEIGHBORS * len(self) if self.columns else 0)
        engine = engine_for_many_runs(self.graph.engine, n_entries)
        if engine is self.graph.engine:
            return self

        def twin() -> Data:
            graph = replace(self.graph, engine=engine, _memo={})
            columns = replace(self.columns, graph=graph) if self.columns else None
            data = replace(self, graph=graph, columns=columns, guesses=None)
            data.edge_values = self.edge_values
            return data

        return self.graph.remember(Data, twin).with_guesses(self.guesses)

    def part(self, rows: Ints) -> "Data":
        """These nodes in this order, read as the whole was."""
        graph, guesses = self.graph.part(rows), self.guesses
        part = Data(
            graph,
            self.columns.part(graph, rows) if self.columns else None,
            guesses=guesses.at(rows) if guesses else None,
            given=self.schema,
        )
        if self.links:
            edges, part.links = self.links.part(rows)
            part.edge_values = {name: own.at(edges) for name, own in self.edge_values.items()}
        return part

    def as_of(self, t: float | Floats, afresh: bool = False) -> tuple[Ints, "Data"]:
        """The nodes that had appeared by `t`, and the data without all that came later.

        It is read as the whole is, so that one model serves both; or `afresh`, as a call at that
        time would have read it, so that nothing later leaves a trace. Ages count from its own end.
        """
        assert self.timeline
        rows, graph, timeline = self.timeline.until(t, self.graph)
        links, columns = timeline.links if self.links else None, self.columns
        if afresh:
            past = Data.of(graph, columns.table.only(rows) if columns else None, links)
        else:
            graph.engine = self.graph.engine
            past = Data(graph, columns.part(graph, rows) if columns else None, links)
            past.given = past.schema = self.schema
        if self.guesses:
            past.guesses = self.guesses.at(rows)
        past.timeline = timeline
        return rows, past

    @cached_property
    def features(self) -> Features | None:
        """None if they are the same for all nodes, unless a model expects them."""
        found = self.columns
        if self.given:
            return found if self.given.encoder else None
        return found if found and (found.own.rows.any() or found.measured.any()) else None

    @cached_property
    def schema(self) -> Schema:
        if self.given:
            return replace(self.given, fitted=dict(self.given.fitted))
        encoder = self.features.encoder if self.features else None
        links = self.links
        types = links.type_names[:_MOST_TYPES] if links else []
        columns = fit_edge_columns(links.table) if links else []
        return Schema(encoder, layers_of(self.graph, links), types, columns)

    @cached_property
    def edge_values(self) -> dict[str, EdgeValues]:
        """By its name, each column of the edges."""
        columns = self.schema.edge_columns
        return {own.column.name: self.links.read(own) for own in columns} if self.links else {}

    @cached_property
    def twins(self) -> Ints | None:
        """A number for each node, which a few that have just the same features share."""
        if not self.features:
            return None
        sums, present = self.features.fingerprints, self.features.table.present
        _, which, sizes = np.unique(sums, return_inverse=True, return_counts=True)
        twins = len(sizes) + np.arange(len(self))
        twins[present] = np.where(sizes[which] <= len(self) / 20, which, twins[present])
        return twins

    def fitted(self, name: str, compute: Callable[[], T]) -> T:
        """Something that is measured on the first graph, and taken over on any other."""
        if name not in self.schema.fitted:
            self.schema.fitted[name] = compute()
        return self.schema.fitted[name]

    @property
    def linked(self) -> bool:
        return bool(self.graph.degree.any())

    @cached_property
    def layers(self) -> dict[Layer, Operator]:
        """The mean over each kind of neighbour."""
        graph, (first, *others) = self.graph, self.schema.layers
        return {first: graph.P} | {o: graph.averaging(o.weights(graph, self.links)) for o in others}

    def familiarity(self) -> tuple[Floats, list[str]]:
        """For each node, from 1 if it is like those that the model was fitted on, down to 0.

        Beside that, what is unlike: columns that have moved as a whole, or left their range.
        """
        degree = np.log1p(self.graph.P.n_neighbors)[:, np.newaxis]
        parts, names = [degree], ["the number of neighbours"]
        stats = [self.fitted("usual 0", partial(outline, degree))]
        if features := self.features:
            parts += [features.measured, features.own.known[:, np.newaxis]]
            names += [*map(repr, features.encoder.measured_names), "how many nodes have features"]
            stats.append(self.fitted("usual 1", features.outline))
            stats.append(self.fitted("usual 2", partial(outline, parts[2])))
        if not self.given:
            return np.ones(len(self)), []
        X, (mean, spread, least, most) = np.hstack(parts), np.hstack(stats)
        moved = abs(X.mean(axis=0, dtype=float) - mean) / spread - _DRIFT - 3 / len(X) ** 0.5
        if self.graph.whole:  # the nodes around a few are no sample of them all
            moved[:] = 0
        beyond = (np.maximum(X - most, least - X) / spread - 3 * _DRIFT).clip(min=0)
        odd = (moved > 0) | ((beyond > 0).mean(axis=0) > 0.05)
        excess = max(moved.max(), 0) + beyond.max(axis=1)
        return 1 / (1 + excess), list(dict.fromkeys(compress(names, odd)))

    def reached_from(self, rows: Ints) -> Mask:
        """The nodes with a path to one of these or a guess; or to what describes such a node."""
        reached = self.graph.reached_from(rows)
        if self.guesses:
            reached |= self.graph.reached_from(np.flatnonzero(self.guesses.scores.any(axis=1)))
        described = (self.graph.degree > 0) & bool(self.schema.edge_columns)
        if self.features:
            described |= self.graph.reached_from(self.features.own.known)
        return reached | described if self.given or described[reached].any() else reached

    @cached_property
    def spectral(self) -> Floats:
        """Unit rows: the leading eigenvectors of S, times their eigenvalues squared.

        A few rounds of subspace iteration find them well enough, and take no longer on a graph
        whose leading eigenvalues are nearly equal.
        """
        graph, width = self.graph, min(_SPECTRAL_DIMENSIONS, len(self))
        shape = len(graph), min(width + width // 4, len(graph))
        basis = np.random.default_rng(graph.seed).standard_normal(shape, np.float32)
        with one_core():
            for _ in range(_SUBSPACE_ROUNDS):
                walked = graph.S.walk(basis, _STEPS_PER_ROUND, step=0.6)
                basis = orthonormal(walked.astype(np.float32, copy=False))
            values, vectors = np.linalg.eigh(basis.T @ (graph.S @ basis))
            rows = basis @ (vectors * np.maximum(values, 0) ** 2)[:, -width:].astype(np.float32)
        rows[graph.degree == 0] = 0
        return unit_rows(rows)

    @cached_property
    def with_points(self) -> Graph:
        """The graph, with the encoded features as the coordinates of its nodes."""
        assert self.columns
        table = self.columns.table
        points = table.placed(self.columns.matrix), table.present
        return replace(self.graph, points=points, _memo={})
