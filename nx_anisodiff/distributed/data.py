"""The data that the default method sees on a cluster: the usual kind, with `Rows` for arrays."""

import operator
from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from ..data import Data, Embedding, Features, NodeTable
from ..data.features import QUICK_SEARCH, Encoder, similarities
from ..graph import Graph
from ..linalg.matrices import Csr, Floats, Mask
from ..sources import Evidence
from .blocks import worker_engine
from .matrix import ClusterMatrix
from .rows import Rows


class ClusterData(Data):
    def node_by_node(self, answer: Callable[[Any], Floats], evidence: Iterable[Any]) -> Floats:
        homes, pieces, values = self.graph.weights.homes, [], []
        for piece in evidence:
            pieces.append(piece._replace(values=None))
            values.append(Rows.sent(homes, piece.values))
        first, *others = values
        return np.concatenate(first.results(partial(_answered, answer, pieces), *others))


class ClusterFeatures(Features):
    """Each range of nodes has ordinary `Features`. They stand here in the place of the `matrix`."""

    @classmethod
    def from_parts(cls, graph: Graph, parts: Rows, encoder: Encoder) -> Self:
        present, known = (
            np.concatenate(parts.results(operator.attrgetter(name)))
            for name in ("table.present", "own.known")
        )
        measured: Any = parts.map(operator.attrgetter("measured"))
        rows: Any = parts.map(operator.attrgetter("own.rows"))
        own = Embedding(rows, known, encoder.embedder.directional)
        return cls(graph, NodeTable(None, present), encoder, parts, measured, own)

    @cached_property
    def words(self) -> Any:
        return self.matrix.map(_words)

    def fingerprints(self) -> Floats:
        return np.concatenate(self.matrix.results(Features.fingerprints))

    def _neighbor_weights(self, embedding: Any, max_probes: float = QUICK_SEARCH) -> Any:
        """One worker searches for all. The budget allows a search only among few enough nodes."""
        homes, settings = self.matrix.homes, (self.own.known, self.graph.seed, max_probes)
        whole = homes.submit(0, _searched, embedding.rows.parts, *settings)
        parts = [homes.submit(0, operator.getitem, whole, nodes) for nodes in homes.ranges]
        return ClusterMatrix.from_rows(Rows(homes, parts))


# The rest runs on the workers.


def _words(part: Features) -> Csr:
    return copy(part).words  # the part itself must not grow unknown to Dask


def _answered(answer: Callable[[Any], Floats], pieces: list[Evidence], *values: Floats) -> Floats:
    with worker_engine():
        return answer(piece._replace(values=own) for piece, own in zip(pieces, values, strict=True))


def _searched(parts: list[Floats], known: Mask, seed: int, max_probes: float) -> Csr:
    with worker_engine():
        return similarities(np.concatenate(parts), known, seed, max_probes)
