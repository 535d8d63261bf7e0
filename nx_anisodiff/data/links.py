"""The edges one by one, with their types and their columns; and the layers into which they fall."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from scipy import sparse

from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, Mask, membership, plain_arrays

from .names import respelt

#: So many of the commonest types get layers of their own. Every type counts in `sources.edges`.
MAX_LAYERED_TYPES = 8


@dataclass(frozen=True, eq=False)
class Links:
    """Each edge once, without self-loops. It has the type ``type_names[types[e]]``."""

    tails: Ints
    heads: Ints
    weights: Floats
    directed: bool
    types: Ints
    #: The commonest first. It is empty if the edges have no types.
    type_names: list[str]
    #: A DataFrame of the user's edges' features, if they have any; and which rows are these edges.
    table: Any
    kept: Mask

    @classmethod
    def of(cls, graph: Graph) -> Self:
        """The entries of a graph that came as a matrix."""
        arcs = (sparse.triu(graph.weights) if graph.arcs is None else graph.arcs).tocoo()
        types, kept = np.zeros(arcs.nnz, np.uint8), np.ones(arcs.nnz, bool)
        return cls(arcs.row, arcs.col, arcs.data, graph.arcs is not None, types, [], None, kept)

    def at(self, n: int, *sides: Ints) -> sparse.csc_array:
        """A row for each node, with a 1 for each edge that has it at one of these `sides`."""
        nodes = np.column_stack(sides).ravel()
        indptr = np.arange(0, len(nodes) + 1, len(sides), dtype=np.int32)
        return sparse.csc_array((np.ones(len(nodes), "f"), nodes, indptr), (n, len(self.tails)))

    def part(self, rows: Ints) -> tuple[Ints, Self]:
        """The numbers of the edges among these nodes; and those edges, without their table."""
        leaving, order = self._leaving, np.argsort(rows)
        edges = np.sort(leaving[rows[rows < leaving.shape[0]]].indices)
        edges = edges[np.isin(self.heads[edges], rows)]
        tails, heads = (
            order[rows.searchsorted(ends[edges], sorter=order)] for ends in (self.tails, self.heads)
        )
        weights, types = self.weights[edges], self.types[edges]
        part = replace(self, tails=tails, heads=heads, weights=weights, types=types, table=None)
        return edges, part

    def only(self, edges: Mask, rows: Ints) -> Self:
        """These edges, all among these ascending nodes, as if the user had given no others."""
        names, types = self.type_names, self.types[edges]
        sizes = np.bincount(types, minlength=len(names))
        order = sorted(np.flatnonzero(sizes) if names else [], key=lambda i: (-sizes[i], names[i]))
        place = np.zeros(max(len(names), 1), types.dtype)
        place[order] = np.arange(len(order))
        table = None if self.table is None else self.table.iloc[np.flatnonzero(self.kept)[edges]]
        return replace(
            self,
            tails=rows.searchsorted(self.tails[edges]).astype(np.int32),
            heads=rows.searchsorted(self.heads[edges]).astype(np.int32),
            weights=self.weights[edges],
            types=place[types],
            type_names=[names[i] for i in order],
            table=table,
            kept=np.ones(len(types), bool),
        )

    @cached_property
    def _leaving(self) -> Csr:
        return membership(self.tails, int(self.tails.max(initial=0)) + 1, bool).T.tocsr()

    def matrix(self, n: int, which: Mask | slice) -> Csr:
        """The sum of these edges as arcs, which is not symmetric even if they are undirected."""
        ends = self.tails[which], self.heads[which]
        return Csr((self.weights[which], ends), shape=(n, n))

    def types_among(self, names: list[str]) -> Ints:
        """The place of each edge's type in `names`, or -1."""
        place = {name: i for i, name in enumerate(respelt(names, self.type_names))}
        return np.array([*(place.get(name, -1) for name in self.type_names), -1])[self.types]


@dataclass(frozen=True)
class Layer:
    """One way of being a node's neighbour. It can be looked up on any graph."""

    way: Literal["neighbours", "successors", "predecessors", "neighbours of any weight"]
    #: The type of the edges, or None for all of them.
    type: str | None = None

    @property
    def name(self) -> str:
        return self.way if self.type is None else f"{self.way} by {self.type!r}"

    @property
    def basis(self) -> str:
        if self.type is not None:
            return "edge types"
        return "edges" if self.way.startswith("neighbours") else "direction"

    def weights(self, graph: Graph, links: Links | None) -> Csr:
        if self.way == "neighbours of any weight":
            return graph.raised(0)
        arcs = graph.weights if graph.arcs is None else graph.arcs
        if self.type is not None:
            assert links, "a model that knows types is refused a graph without them"
            arcs = links.matrix(len(graph), links.types_among([self.type]) == 0)
            if self.way == "neighbours" or not links.directed:
                arcs = arcs + arcs.T
        return plain_arrays(arcs.T.tocsr() if self.way == "predecessors" else arcs)


def layers_of(graph: Graph, links: Links | None) -> list[Layer]:
    """All the neighbours; then those by type and direction, and those of any weight alike."""
    layers, names = [Layer("neighbours")], links.type_names if links else []
    for name in names[:MAX_LAYERED_TYPES] if len(names) > 1 else [None]:
        arcs = None if graph.arcs is None else Layer("successors", name).weights(graph, links)
        if arcs is not None and (arcs != arcs.T).nnz:
            layers += [Layer("successors", name), Layer("predecessors", name)]
        elif name is not None:
            layers.append(Layer("neighbours", name))
    lightest, heaviest = graph.weight_range
    # Opposite arcs of weight 1 add up to 2, which makes no graph a weighted one.
    if heaviest > 2 * lightest:
        layers.append(Layer("neighbours of any weight"))
    return layers
