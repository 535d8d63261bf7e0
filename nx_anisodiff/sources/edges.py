"""What the edges' types and columns say: of the nodes at their ends, and of whose labels count."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ..data import Data
from ..data.edge_columns import summaries
from ..linalg.matrices import Csr, Floats, every_so_often, membership, plain_arrays, unit_rows
from ..linalg.regression import ridge
from ..linalg.threads import one_core
from ..tasks import Task
from .base import Evidence, View
from .neighbourhood import LONG, centred_labels, shrunken_mean

# An edge of a kind that joins two labels fewer times than this is taken to be like any other.
_PENALTY = 10.0
_PAIRS_TO_LEARN_FROM = 50_000


def summed_up(view: View) -> Iterator[Evidence]:
    for name, values in view.data.graph.remember(
        summed_up, lambda: edge_summaries(view.data)
    ).items():
        yield Evidence(f"{name!r} on its edges", "edge features", values)


def edge_summaries(data: Data) -> dict[str, Floats]:
    """By the column's name, a row per node."""
    assert data.links
    return {
        name: np.hstack([*summaries(data.links, len(data), *column)], dtype=np.float32)
        for name, column in data.edge_values.items()
    }


def telling_edges(view: View) -> Iterator[Evidence]:
    """Learn which edges join like labels, from those between two, and diffuse along such edges."""
    data, links = view.data, view.data.links
    assert links
    types = membership(links.types_among(data.schema.types), len(data.schema.types), np.float32)
    kinds = [types, *(flags for _, flags in data.edge_values.values())]

    def train(taught: Task) -> Floats:
        both: Any = np.flatnonzero(taught.labelled[links.tails] & taught.labelled[links.heads])
        both = every_so_often(both, _PAIRS_TO_LEARN_FROM)
        X = sparse.hstack([kind[both] for kind in kinds], format="csr").astype(float)
        if not len(both):
            return np.append(np.zeros(X.shape[1]), 1)
        labels = unit_rows(taught.placed(taught.known - view.mean))
        agreement = np.einsum("ij,ij->i", labels[links.tails[both]], labels[links.heads[both]])
        usual = agreement.mean()
        with one_core():
            return np.append(ridge(X, agreement[:, np.newaxis] - usual, _PENALTY), usual)

    *slopes, usual = np.split(
        view.trained("agreement", train), np.cumsum([k.shape[1] for k in kinds])
    )
    agreement = usual + sum(kind @ part for kind, part in zip(kinds, slopes, strict=True))
    arcs = links.matrix(len(data), slice(None), agreement.clip(0.01, 1) ** 3)
    P, sources = data.graph.averaging(plain_arrays(arcs + arcs.T)), centred_labels(view)
    basis, far = "edge features" if data.edge_values else "edge types", P.spread(sources, *LONG)
    for name, sums in ("beside it", P @ sources), ("further away", (1 - LONG[0]) * far):
        logits = view.logits(shrunken_mean(view, sums))
        yield Evidence(f"the labels {name}, along telling edges", basis, logits, votes=True)


def every_type(view: View) -> Iterator[Evidence]:
    """A linear model of how many edges of each type a node has, and to which labels they lead."""
    data, links = view.data, view.data.links
    assert links
    types, n_types = links.types_among(data.schema.types), len(data.schema.types)
    marks = Csr(np.column_stack([view.shown.placed(view.shown.known), np.full(len(data), 0.3)]))
    sides, typed = [], types >= 0
    for own, other in (links.tails, links.heads), (links.heads, links.tails):
        found = marks[other[typed]].tocoo()
        places = own[typed][found.row], types[typed][found.row] * marks.shape[1] + found.col
        sides.append(Csr((found.data, places), (len(data), n_types * marks.shape[1]), np.float32))
    arrows = data.fitted("arrows", lambda: links.directed)
    X = sparse.hstack(sides, "csr") if arrows else sides[0] + sides[1]
    X.data = np.arcsinh(X.data)

    def train(taught: Task) -> Floats:
        taught = taught.subset(view.budget.sample(taught.rows))
        with one_core():
            return ridge(X[taught.rows], taught.known.astype(np.float32) - view.mean, 1.0)

    yield Evidence("its edges of each type", "edge types", X @ view.trained("types", train), True)
