"""The edges one by one: their types and columns, and the layers into which they fall."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    divide,
    every_so_often,
    membership,
    plain_arrays,
)

from .columns import Column, by_name, places
from .names import respelt

if TYPE_CHECKING:
    import pandas as pd

Way = Literal["neighbours", "successors", "predecessors", "neighbours of any weight"]

#: So many of the commonest types get layers of their own. Every type counts in `sources.edges`.
MAX_LAYERED_TYPES = 8
# A category or a text gets a flag for so many of its commonest values. A number gets so many bins.
_FLAGS, _BINS, _SAMPLE = 8, 6, 20_000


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
        return replace(
            self,
            tails=rows.searchsorted(self.tails[edges]).astype(np.int32),
            heads=rows.searchsorted(self.heads[edges]).astype(np.int32),
            weights=self.weights[edges],
            types=place[types],
            type_names=[names[i] for i in order],
            table=self.rows_at(edges),
            kept=np.ones(len(types), bool),
        )

    @cached_property
    def _leaving(self) -> Csr:
        return membership(self.tails, int(self.tails.max(initial=0)) + 1, bool).T.tocsr()

    def matrix(self, n: int, which: Mask | slice) -> Csr:
        """The sum of these edges as arcs, which is not symmetric even if they are undirected."""
        ends = self.tails[which], self.heads[which]
        return Csr((self.weights[which], ends), shape=(n, n))

    def read(self, own: "EdgeColumn") -> "EdgeValues":
        """One column of their table."""
        [place] = places([own.column.name], self.table.columns, "edge_features")
        return own.read(self.table.iloc[:, place], self.kept)

    def rows_at(self, edges: Mask | Ints) -> "pd.DataFrame | None":
        """The rows of their table for these edges."""
        return None if self.table is None else self.table.iloc[np.flatnonzero(self.kept)[edges]]

    def types_among(self, names: list[str]) -> Ints:
        """The place of each edge's type in `names`, or -1."""
        place = {name: i for i, name in enumerate(respelt(names, self.type_names))}
        return np.array([*(place.get(name, -1) for name in self.type_names), -1])[self.types]


@dataclass(frozen=True)
class Layer:
    """One way of being a node's neighbour. It can be looked up on any graph."""

    way: Way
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


class EdgeValues(NamedTuple):
    """One column of the edges. Edge ``e`` has the flags in row ``codes[e]`` of `flags`."""

    #: Linear near 0 and logarithmic beyond, with NaN in the gaps. None for categories and text.
    numbers: Floats | None
    codes: Ints
    #: A column for each bin, category or word.
    flags: Csr

    @classmethod
    def one_hot(cls, numbers: Floats | None, codes: Ints, n: int) -> Self:
        """A flag for each of `n` codes. The code after those, which is also -1, has none."""
        return cls(numbers, codes, sparse.eye_array(n + 1, n, dtype=np.float32, format="csr"))

    def at(self, edges: Ints) -> "EdgeValues":
        numbers = None if self.numbers is None else self.numbers[edges]
        return EdgeValues(numbers, self.codes[edges], self.flags)


@dataclass(frozen=True, eq=False)
class EdgeColumn:
    """How one column of the edges is read."""

    column: Column
    #: The size of a small one of its numbers, or 0 if it has none; and the cuts between their bins.
    unit: float
    cuts: Floats

    @classmethod
    def fit(cls, name: Hashable, cells: "pd.Series") -> Self | None:
        if (gaps := cells.isna().to_numpy()).all():
            return None
        # The gaps must not crowd a rare column out of its sample, but a category may need one.
        rows = np.append(every_so_often(np.flatnonzero(~gaps), _SAMPLE), np.flatnonzero(gaps)[:1])
        if not (column := Column.fit(name, sample := cells.iloc[rows], most=_FLAGS)):
            return None
        if column.kind in ("category", "text"):
            return cls(column, 0, np.zeros(0))
        numbers = _numbers(column, sample)
        sizes = abs(numbers := numbers[~np.isnan(numbers)])
        unit = float(np.quantile(sizes[sizes > 0], 0.05)) if sizes.any() else 1.0
        return cls(column, unit, _cuts(np.arcsinh(numbers / unit)))

    def read(self, cells: "pd.Series", kept: Mask | slice = slice(None)) -> EdgeValues:
        from .cells import distinct_cells  # loads pandas

        if not self.unit:
            codes, distinct = distinct_cells(self.column.name, cells)
            flags = self.column.encode(distinct)[-1].astype(np.float32)
            return EdgeValues(None, codes[kept].astype(np.min_scalar_type(-len(distinct))), flags)
        with np.errstate(over="ignore"):
            sizes = (_numbers(self.column, cells) / self.unit).clip(-1e25, 1e25).astype(np.float32)
        numbers = np.arcsinh(sizes[kept])
        codes = sum((numbers > cut for cut in self.cuts), np.zeros(len(numbers), np.int8))
        codes[np.isnan(numbers)] = n_bins = len(self.cuts) + 1
        return EdgeValues.one_hot(numbers, codes, n_bins)


def fit_edge_columns(table: "pd.DataFrame | None") -> list[EdgeColumn]:
    fitted = [] if table is None else [EdgeColumn.fit(*item) for item in by_name(table)]
    return [column for column in fitted if column]


def summaries(ways: list[sparse.csc_array], values: EdgeValues) -> Iterator[Floats]:
    """What one column holds at each node. Each of the `ways` is a matrix from `Links.at`."""
    x, codes = values.numbers, values.codes
    if x is None:
        flags = values.flags.toarray().take(codes, axis=0)
        for at in ways:
            yield divide(at @ flags, np.bincount(at.indices, minlength=at.shape[0])[:, np.newaxis])
        return
    last = values.flags.shape[1] - 1
    filled = np.where(codes > last, np.float32(0), x)
    parts = codes <= last, filled, filled * filled, np.sinh(filled), codes == 0, codes == last
    for at in ways:
        n, total, squares, amount, *in_end_bins = (
            at @ part.astype("f", copy=False) for part in parts
        )
        least, most = np.full((2, at.shape[0]), np.nan, np.float32)
        for nodes in at.indices.reshape(len(x), at.nnz // max(len(x), 1)).T:
            np.fmin.at(least, nodes, x)
            np.fmax.at(most, nodes, x)
        mean, usual = divide(total, n), total.sum(dtype=float) / max(n.sum(), 1)
        yield from (np.where(n > 0, figure, usual) for figure in (mean, least, most))
        yield np.sqrt(abs(divide(squares, n) - mean**2)) * (most > least)
        yield from (np.arcsinh(amount), *np.log1p(in_end_bins))


def _cuts(numbers: Floats) -> Floats:
    """Bins of about one size. A common value has its own, and none holds both signs."""
    distinct, counts = np.unique(numbers, return_counts=True)
    after = counts.cumsum().searchsorted(np.arange(1, _BINS) / _BINS * len(numbers))
    common = np.flatnonzero(counts > len(numbers) / _BINS)
    after = np.unique([*after, *(common - 1), distinct.searchsorted(0) - 1])
    after = after[(after >= 0) & (after < len(distinct) - 1)]
    return (distinct[after] + distinct[after + 1]) / 2


def _numbers(column: Column, cells: "pd.Series") -> Floats:
    """A date counts as its age, so that a later snapshot looks like an earlier one."""
    numbers = column.read(cells).numbers
    if column.kind != "date" or not len(dates := numbers[~np.isnan(numbers)]):
        return numbers
    # A few dates far in the future must not make all the others old.
    return (np.quantile(dates, 0.999, method="higher") - numbers).clip(min=0)


@dataclass(frozen=True)
class Layout:
    """How a graph's edges were read. An older model knows only whether it needs direction."""

    #: For each table of edges, what its two ends are called, in lower case. A lone table is "".
    ends: dict[str, tuple[str, str]]
    #: The name of the weights, if they differ.
    weight: Hashable | None
    #: Whether anything was learned from the direction.
    directed: bool

    def turned(self, table: str, ends: tuple[str, str]) -> bool:
        """Whether the edges of this table, with ends of these names, point the other way."""
        tail, head = self.ends.get(table, (None, None))
        return ends[0] != ends[1] and (ends[0] == head or ends[1] == tail) and tail != head

    def check(self, now: "Layout", weighted: bool) -> None:
        """Stop if a graph, as it was read `now`, lacks what the fit had. Weights may be waived."""
        for table, ends in now.ends.items():
            if self.directed and self.turned(table, ends):
                tail, head = self.ends[table]
                raise AnisodiffError(
                    f"The model's edges went from {tail!r} to {head!r}, and these go from "
                    f"{ends[0]!r} to {ends[1]!r}. Swap the two columns."
                )
        if weighted and self.weight is not None and now.weight is None:
            raise AnisodiffError(
                f"The model was fitted with the weights in {self.weight!r}, which these edges "
                "lack. Name theirs with weight=, or pass weight=None if they have none."
            )
        if self.directed and not now.directed:
            raise AnisodiffError(
                "The model uses the direction of the edges, and this graph has none. Pass a "
                "directed one, or fit a model with directed=False."
            )
