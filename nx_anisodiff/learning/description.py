"""What can be said of each node without any label: its place in the graph, and its features."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..graph import Graph
from ..linalg.matrices import Csr, Floats, divide, plain_arrays, reduce_rows, unit_rows, with_data
from ..linalg.threads import one_core
from ..operators import Operator
from . import constants as k

_SUBSPACE_ROUNDS, _STEPS_PER_ROUND = 6, 8


class Columns(NamedTuple):
    """Some columns for the learner, with words for what they are."""

    name: str
    #: What they draw on: "edges", "direction", "edge types", "features" or "edges and features".
    source: str
    values: Floats
    #: Whether they are a fitted model's guesses of the targets, which should agree with them.
    fitted: bool = False

    @property
    def modelled(self) -> bool:
        """For columns about nodes, whether they are features, to which models are fitted too."""
        return "features" in self.source


class Layer(NamedTuple):
    """One way of being a node's neighbour, and the mean over such neighbours."""

    name: str
    source: str
    P: Operator


def describe(graph: Graph) -> "Description":
    return graph.remember(Description, lambda: Description(graph))


@dataclass(eq=False)
class Description:
    graph: Graph

    @cached_property
    def layers(self) -> list[Layer]:
        """All the neighbours; then those by type and direction, and those of any weight alike."""
        graph, W = self.graph, self.graph.weights
        layers = [Layer("neighbours", "edges", graph.P)]
        for kind, arcs in graph.arcs.items():
            typed, source = ("", "direction") if kind is None else (f" by {kind!r}", "edge types")
            back = plain_arrays(arcs.T.tocsr())
            if (arcs != back).nnz:
                layers.append(Layer(f"successors{typed}", source, graph.averaging(arcs)))
                layers.append(Layer(f"predecessors{typed}", source, graph.averaging(back)))
            elif len(graph.arcs) > 1:
                layers.append(Layer(f"neighbours{typed}", source, graph.averaging(arcs)))
        if self._weighted:
            flat = graph.averaging(with_data(W, np.ones(W.nnz)))
            layers.append(Layer("neighbours of any weight", "edges", flat))
        return layers

    @cached_property
    def _weighted(self) -> bool:
        """Opposite arcs of weight 1 add up to 2, which makes no graph a weighted one."""
        weights = self.graph.weights.data
        return bool(len(weights) and weights.max() > 2 * weights.min())

    @cached_property
    def columns(self) -> list[Columns]:
        """The structure around each node, and its features with those of its neighbours."""
        columns = [*self._structure()]
        if (Z := self._leading_features) is not None:
            P = self.graph.P
            near = P @ Z
            columns.append(Columns("its own features", "features", Z))
            around = {f"the features of its {name}": Q @ Z for name, _, Q in self.layers[1:]}
            around["the features of its neighbours"] = near
            around["the features two steps away"] = P @ near
            around["the spread of its neighbours' features"] = np.sqrt(abs(P @ Z**2 - near**2))
            around["the features further away"] = P.spread(Z, k.LONG_ALPHA, k.LONG_STEPS)
            columns += [Columns(name, "edges and features", x) for name, x in around.items()]
        return [c._replace(values=c.values.astype(np.float32)) for c in columns]

    @cached_property
    def views(self) -> list[Columns]:
        """Wide tables for linear models, with rows about 1 long. The most telling comes last."""
        graph, views = self.graph, []
        if graph.weights.nnz:
            views.append(Columns("which nodes it is linked to", "edges", self._adjacency_rows()))
        if graph.features and graph.features.own.known.any():
            own = graph.features.own.rows
            views.append(Columns("a model of its own features", "features", own))
            if graph.weights.nnz:
                near = graph.P @ own
                hops = [own, near, graph.P @ near]
                hops += [Q @ own[:, : k.RAW_COLUMNS] for *_, Q in self.layers[1:]]
                nearby = np.hstack([typical_length_1(part) for part in hops])
                name = "a model of the features nearby"
                views.append(Columns(name, "edges and features", nearby))
        return views

    @cached_property
    def few_columns(self) -> list[Columns]:
        """The structure alone, for a model that has a row for every target of every node."""
        return [part for part in self.columns if not part.modelled]

    @cached_property
    def spectral(self) -> Floats:
        """Unit rows: the leading eigenvectors of S, times their eigenvalues squared.

        A few rounds of subspace iteration find them well enough, and take no longer on a graph
        whose leading eigenvalues are nearly equal.
        """
        graph, width = self.graph, min(k.SPECTRAL_DIMENSIONS, len(self.graph))
        shape = len(graph), min(width + width // 4, len(graph))
        basis = np.random.default_rng(graph.seed).standard_normal(shape, np.float32)
        with one_core():
            for _ in range(_SUBSPACE_ROUNDS):
                basis = np.linalg.qr(
                    graph.S.walk(basis, _STEPS_PER_ROUND, step=0.6).astype(np.float32)
                )[0]
            values, vectors = np.linalg.eigh(basis.T @ (graph.S @ basis))
            rows = basis @ (vectors * np.maximum(values, 0) ** 2)[:, -width:].astype(np.float32)
        rows[graph.degree == 0] = 0
        return unit_rows(rows)

    def _structure(self) -> Iterator[Columns]:
        graph = self.graph
        degrees = []
        for name, source, P in self.layers:
            sizes = [np.log1p(np.diff(P.weights.indptr))]
            if self._weighted and P.weights.nnz:
                total = reduce_rows(np.add, P.weights)
                sizes.append(np.log(np.maximum(total, P.weights.data.min() / 2)))
            degrees.append(np.column_stack(sizes))
            yield Columns(f"the number of its {name}", source, degrees[-1])
            if name.startswith("predecessors"):
                yield Columns(f"its balance of {name}", source, degrees[-1] - degrees[-2])
        own = degrees[0][:, :1]
        for name, source, P in self.layers:
            yield Columns(f"how well connected its {name} are", source, P @ own)
        near = graph.P @ own
        further = np.hstack([graph.P @ near, np.sqrt(abs(graph.P @ own**2 - near**2))])
        yield Columns("how well connected its surroundings are", "edges", further)
        visits = divide(1, graph.degree)[:, np.newaxis]
        visits = graph.P.exact.spread(visits, k.PAGERANK_ALPHA, k.LONG_STEPS)
        pagerank = np.log(np.maximum(graph.degree[:, np.newaxis] * visits, 1))
        yield Columns("its PageRank", "edges", pagerank)

    @cached_property
    def _leading_features(self) -> Floats | None:
        """The columns themselves if they are few, and else the directions that vary most."""
        if not (self.graph.features and self.graph.features.own.known.any()):
            return None
        own = self.graph.features.own
        columns = own.columns[:, : k.RAW_COLUMNS]
        if columns.shape[1] == own.rows.shape[1]:
            return columns
        with one_core():
            directions = np.linalg.eigh(own.rows.T @ own.rows)[1][:, -k.LEADING_DIRECTIONS :]
            return np.hstack([columns, own.rows @ directions])

    def _adjacency_rows(self) -> Csr:
        """Each node's neighbours as if they were the words of a text: TF-IDF, at length 1."""
        parts = [P.weights for _, source, P in self.layers if source != "edges"] or [
            self.graph.weights
        ]
        links = sparse.hstack(parts, format="csr")
        rarity = 1 + np.log((1 + len(self.graph)) / (1 + np.bincount(links.indices)))
        links = with_data(links, rarity[links.indices])
        lengths = np.sqrt(reduce_rows(np.add, with_data(links, links.data**2)))
        return with_data(
            links, (links.data / lengths.repeat(np.diff(links.indptr))).astype(np.float32)
        )


def typical_length_1(rows: Floats) -> Floats:
    rows = (rows - rows.mean(axis=0, dtype=float)).astype(np.float32)
    return rows / np.float32(np.sqrt(np.einsum("ij,ij", rows, rows, dtype=float) / len(rows)) or 1)
