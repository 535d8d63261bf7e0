"""Node features on a graph: their embedding, its smoothed form, and the edges that they add."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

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
    membership,
    reduce_rows,
    unit_rows,
    with_data,
)
from nx_anisodiff.graph.neighbors import nearest, neighbor_weights

from .columns import Column, encode, fit_columns, places, spread
from .embedding import Embedder, Embedding, Matrix, dense

if TYPE_CHECKING:
    import pandas as pd

N_NEIGHBORS = 15
_SMOOTHING, _SMOOTHING_STEPS = 0.8, 10
# Where the true neighbours are hard to find, they are hardly closer than those found in so many
# cells.
_QUICK_SEARCH = 14


@dataclass(frozen=True, eq=False)
class NodeTable:
    """A DataFrame, or a dense or sparse matrix of finite numbers, for the `present` nodes."""

    values: Any
    present: Mask
    #: What the columns of a matrix are called, if they are, as genes are.
    labels: list[str] | None = None

    @property
    def named(self) -> bool:
        return hasattr(self.values, "columns")

    @cached_property
    def places(self) -> Ints:
        """Each node's row among the `values`, or -1."""
        return np.where(self.present, self.present.cumsum() - 1, -1)

    def only(self, rows: Ints) -> "NodeTable | None":
        """For these nodes alone. None if none of them is present."""
        own = self.places[rows[self.present[rows]]]
        values = self.values.iloc[own] if self.named else self.values[own]
        return NodeTable(values, self.present[rows], self.labels) if len(own) else None

    def placed(self, rows: Matrix) -> Matrix:
        """These rows at the present nodes, and zeros at the others."""
        if self.present.all():
            return rows
        return membership(self.places, rows.shape[0], rows.dtype) @ rows


@dataclass(frozen=True, eq=False)
class Encoder:
    """All that it takes to read another table as the first one was read."""

    #: None for a matrix, whose columns are taken as they are. Those may have `labels`.
    columns: list[Column] | None
    width: int
    embedder: Embedder
    labels: list[str] | None = None

    @classmethod
    def fit(cls, table: NodeTable, seed: int) -> tuple[Self, Matrix, tuple[Floats, Floats]]:
        """Return the table's `matrix` too, and what the embedder makes of that."""
        columns = fit_columns(table.values) if table.named else None
        matrix = table.values if columns is None else encode(table.values, columns)
        counters = np.flatnonzero([c.counter for c in columns or () for _ in range(c.width)])
        embedder, measured, rows = Embedder.fit(matrix, counters, seed)
        return cls(columns, matrix.shape[1], embedder, table.labels), matrix, (measured, rows)

    @property
    def measured_names(self) -> list[str]:
        return self.names(self.embedder.measurements.columns)

    def names(self, encoded: Ints) -> list[str]:
        """The user's column that each of these comes from."""
        if self.columns is None:
            return [self.labels[j] if self.labels else f"column {j}" for j in encoded.tolist()]
        starts = np.cumsum([column.width for column in self.columns])
        return [self.columns[i].name for i in starts.searchsorted(encoded, "right").tolist()]

    def matrix(self, table: NodeTable) -> Matrix:
        values, labels = table.values, table.labels
        if self.columns is not None:
            if not table.named:
                values = _as_frame(values, labels, [column.name for column in self.columns])
            return encode(values, self.columns)
        if table.named:
            names = self.labels or [*map(str, (values := spread(values)).columns)]
            values = encode(values, [Column(name, "number", np.nan) for name in names])
            for j in np.flatnonzero(np.isnan(values).any(axis=0)):
                raise AnisodiffError(
                    f"The model was fitted on a matrix, so column {names[j]!r} needs a number in "
                    "every row. Fill in its gaps."
                )
        elif self.labels and labels and labels != self.labels:
            values = values[:, places(self.labels, labels)]
        if values.shape[1] != self.width:
            raise AnisodiffError(
                f"The model was fitted on a matrix of {self.width:,} features, and this one has "
                f"{values.shape[1]:,}. Pass a matrix with the same columns, in the same order."
            )
        return values


def _as_frame(matrix: Matrix, labels: list[str] | None, names: list[str]) -> "pd.DataFrame":
    """The columns of these `names`. Without `labels`, they can only be the places of one vector."""
    import pandas as pd

    one_vector = len({name.rpartition(" ")[0] or name for name in names}) == 1 < len(names)
    if not (labels or (one_vector and matrix.shape[1] == len(names))):
        raise AnisodiffError(
            f"The model was fitted on features with named columns, such as {names[:3]}. Pass a "
            "DataFrame that has them."
        )
    return pd.DataFrame(dense(matrix[:, places(names, labels or names)]), columns=names)


@dataclass(eq=False)
class Features:
    """The `table` of the nodes of `graph`, as `encoder` reads it. Nothing here knows a label."""

    graph: Graph
    table: NodeTable
    encoder: Encoder
    #: The encoded columns, for the present nodes.
    matrix: Any
    #: The measurements and flags among them, standardised, for all the nodes.
    measured: Floats
    own: Embedding

    @classmethod
    def of(cls, graph: Graph, table: NodeTable, encoder: Encoder | None = None) -> Self:
        """Fit an encoder to the table, unless a model brings its own."""
        if encoder:
            return cls.encoded(graph, table, encoder, encoder.matrix(table))
        return cls.encoded(graph, table, *Encoder.fit(table, graph.seed))

    @classmethod
    def encoded(
        cls,
        graph: Graph,
        table: NodeTable,
        encoder: Encoder,
        matrix: Matrix,
        embedded: tuple[Floats, Floats] | None = None,
    ) -> Self:
        """From the encoded `matrix`, and from what the embedder makes of it if that is at hand."""
        measured, rows = embedded or encoder.embedder(matrix)
        rows, directional = table.placed(rows), encoder.embedder.directional
        known = np.asarray(rows.any(axis=1)) if directional else table.present
        own = Embedding(rows, known, directional)
        return cls(graph, table, encoder, matrix, table.placed(measured), own)

    def part(self, graph: Graph, rows: Ints) -> "Features":
        """Those of these nodes, which make up `graph`."""
        present = self.table.present[rows]
        own = self.own._replace(rows=self.own.rows[rows], known=self.own.known[rows])
        matrix = self.matrix[self.table.places[rows[present]]]
        table = NodeTable(None, present)
        return Features(graph, table, self.encoder, matrix, self.measured[rows], own)

    @cached_property
    def words(self) -> Csr:
        """The columns of counts, weighed and whole, for all the nodes."""
        assert self.encoder.embedder.counts
        return self.table.placed(self.encoder.embedder.counts.weighted(self.matrix))

    @property
    def untamed(self) -> Floats:
        """The `measured` columns in proportion to the user's own again, for a linear model."""
        return self.encoder.embedder.measurements.untamed(self.measured)

    def outline(self) -> Floats:
        """Of the `measured` columns."""
        return outline(self.measured)

    @cached_property
    def fingerprints(self) -> Floats:
        """A number for each present node, which those with the same features share."""
        matrix = self.matrix
        if sparse.issparse(matrix):
            terms = matrix.data * np.cos(1.0 + matrix.indices)
            return reduce_rows(np.add, with_data(matrix, terms))
        # Unlike BLAS, einsum rounds equal rows equally wherever they lie.
        return np.einsum("ij,j->i", matrix, np.cos(1.0 + np.arange(matrix.shape[1])))

    @cached_property
    def smoothed(self) -> Embedding:
        """A mean of the features nearby: Z ← 0.8 Ŝ Z + 0.2 Z₀, with Ŝ normalised from W + I."""
        own, weights, degree = self.own, self.graph.weights, self.graph.degree
        if not (weights.nnz and own.known.any()):
            return own
        loop = degree.sum() / weights.nnz
        looped = weights + loop * sparse.eye_array(len(degree), format="csr")
        root = (degree + loop) ** -0.5
        S = replace(self.graph.S, dtype=np.float32, weights=looped, left=root, right=root)
        mass = S.spread(own.known[:, np.newaxis], _SMOOTHING, _SMOOTHING_STEPS)
        mass[mass < 1e-20] = 0
        sums = S.spread(own.rows, _SMOOTHING, _SMOOTHING_STEPS)
        return own._replace(rows=self.means(sums, mass, own.directional), known=mass[:, 0] > 0)

    @staticmethod
    def means(sums: Floats, mass: Floats, directional: bool) -> Floats:
        """Rows of the embedding, from sums of so much `mass` of them."""
        rows = divide(sums, mass)
        return unit_rows(rows) if directional else rows

    def fused_graph(self, max_probes: float = _QUICK_SEARCH) -> Graph:
        """W / ΣW + K / ΣK, where K joins each node that has features to those most like it."""

        def fuse() -> Graph:
            W, K = self.graph.weights, self._similarities(self.smoothed, max_probes)
            if not K.nnz:
                return self.graph
            return self.graph.reweighted(
                W + K * (self.graph.degree.sum() / K.sum()) if W.nnz else K
            )

        return self.graph.remember((Features, max_probes), fuse)

    @cached_property
    def own_graph(self) -> Graph:
        """Each node joined to those whose own features are most like its own, and to no others."""
        if not self.graph.weights.nnz:
            return self.fused_graph()
        return self.graph.reweighted(self._similarities(self.own))

    def _similarities(self, embedding: Embedding, max_probes: float = _QUICK_SEARCH) -> Csr:
        """Weights that join each node that has features to those whose rows are most like its."""
        known = self.own.known
        n, n_known = len(known), int(known.sum())
        points = embedding.rows[slice(None) if known.all() else np.flatnonzero(known)]
        if n_known < 2 or not points.any():
            return Csr((n, n))
        # On a small graph, a fixed k would join every node to most of the others.
        k = min(N_NEIGHBORS, round(n_known**0.5))
        found = nearest(points, k, seed=self.graph.seed, recall=0.9, max_probes=max_probes)
        place = membership(np.where(known, known.cumsum() - 1, -1), n_known)
        return (place @ neighbor_weights(*found, exponent=1) @ place.T).sorted_indices()


def outline(X: Floats | Mask) -> Floats:
    """The mean, the spread, the least and the greatest of each column."""
    spread = np.maximum(X.std(axis=0, dtype=float), 0.3)
    return np.array([X.mean(axis=0, dtype=float), spread, X.min(axis=0), X.max(axis=0)])
