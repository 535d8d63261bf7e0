"""What the edges' types and columns say: of the nodes at their ends, and of whose labels count."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data import Data
from nx_anisodiff.data.edges import EdgeValues, summaries
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    divide,
    every_so_often,
    from_edges,
    plain_arrays,
    unit_rows,
    with_data,
)

from .base import Evidence, Fold, View, remembered
from .neighbourhood import LONG, centred_labels, mean_label
from .regressions import ridge_slopes

_PAIRS_TO_LEARN_FROM = 50_000


def summed_up(view: View) -> Iterator[Evidence]:
    for name, values in edge_summaries(view.data).items():
        yield Evidence(f"{name!r} on its edges", "edge features", values)


@remembered
def edge_summaries(data: Data) -> dict[str, Floats]:
    """By the column's name, a row per node: for the edges that leave it, and that reach it."""
    links = data.links
    assert links
    ways = [[links.tails, links.heads]]
    if data.fitted("arrows", lambda: links.directed):
        ways = [[links.tails], [links.heads]] if links.directed else ways * 2
    at = [links.at(len(data), *sides) for sides in ways]
    return {
        name: np.column_stack([part.astype(np.float32) for part in summaries(at, values)])
        for name, values in data.edge_values.items()
    }


def telling_edges(view: View) -> Iterator[Evidence]:
    """Learn which edges join like labels, from those between two, and diffuse along such edges."""
    data, links = view.data, view.data.links
    assert links
    kinds = [*data.edge_values.values()]
    if n_types := len(data.schema.types):
        kinds.append(EdgeValues.one_hot(None, links.types_among(data.schema.types), n_types))
    neighbours = _neighbours(data)

    def train(fold: Fold, taught: Task) -> Floats:
        pairs = np.flatnonzero(taught.labelled[links.tails] & taught.labelled[links.heads])
        both = every_so_often(pairs, _PAIRS_TO_LEARN_FROM)
        labels = unit_rows(taught.placed(taught.known - fold.mean))
        agreement = np.einsum("ij,ij->i", labels[links.tails[both]], labels[links.heads[both]])
        return _effects([kind.flags[kind.codes[both]] for kind in kinds], agreement)

    def near_and_far(fold: Fold) -> Floats:
        effects = fold.trained("agreement", partial(train, fold))
        *slopes, usual = np.split(effects, np.cumsum([kind.flags.shape[1] for kind in kinds]))
        agreement = np.repeat(usual, len(links.tails))
        for kind, part in zip(kinds, slopes, strict=True):
            if part.any():
                agreement += (kind.flags @ part).take(kind.codes)
        agreement = agreement.clip(0.01, 1, out=agreement)
        weights = (links.weights * (agreement * agreement * agreement)).take(neighbours.data)
        P = data.graph.averaging(plain_arrays(with_data(neighbours, weights)))
        sources = centred_labels(fold)
        return np.hstack([P @ sources, (1 - LONG[0]) * P.spread(sources, *LONG)])

    basis = "edge features" if data.edge_values else "edge types"
    near, far = np.split(view.block(near_and_far), 2, axis=2)
    yield mean_label(view, "the labels beside it, along telling edges", basis, near)
    yield mean_label(view, "the labels further away, along telling edges", basis, far)


@remembered
def _neighbours(data: Data) -> Csr:
    """Each node's neighbours, with parallel edges apart. An entry is the number of its edge."""
    links = data.links
    assert links
    numbers: np.ndarray = np.arange(len(links.tails), dtype=np.int32)
    return from_edges(links.tails, links.heads, numbers, len(data), directed=False)


def _effects(blocks: list[Csr], y: Floats) -> Floats:
    """What each flag adds to `y`, and then its mean.

    The flags of a block may vary only as much as their means do beyond chance (empirical Bayes),
    so a column of noise drops out.
    """
    usual = float(y.mean()) if len(y) else 1.0
    y, spreads = y - usual, []
    for block in blocks:
        counts = block.sum(axis=0)
        freedom = max(int(np.count_nonzero(counts)) - 1, 1)
        explained = divide(divide((block.T @ y) ** 2, counts).sum(), (y**2).sum()) * len(y)
        excess = max(explained - freedom - (2 * freedom) ** 0.5, 0)
        spreads += [divide(2 * excess, counts.sum()) ** 0.5] * block.shape[1]
    X = sparse.hstack(blocks, format="csr") @ sparse.diags_array(spreads)
    with one_core():
        slopes = np.linalg.solve((X.T @ X).toarray() + np.eye(len(spreads)), X.T @ y)
    return np.append(spreads * slopes, usual).astype(np.float32)


def every_type(view: View) -> Iterator[Evidence]:
    """A linear model of how many edges of each type a node has, and to which labels they lead."""
    data, links = view.data, view.data.links
    assert links
    types, n_types = links.types_among(data.schema.types), len(data.schema.types)
    arrows, typed = data.fitted("arrows", lambda: links.directed), types >= 0

    def guess(fold: Fold) -> Floats:
        shown, sides = fold.shown, []
        marks = Csr(np.column_stack([shown.placed(shown.known), np.full(len(data), 0.3)]))
        for own, other in (links.tails, links.heads), (links.heads, links.tails):
            found = marks[other[typed]].tocoo()
            places = own[typed][found.row], types[typed][found.row] * marks.shape[1] + found.col
            sides.append(Csr((found.data, places), (len(data), n_types * marks.shape[1]), "f"))
        X = sparse.hstack(sides, "csr") if arrows else sides[0] + sides[1]
        X.data = np.arcsinh(X.data)
        # What is learned here holds only for as many labels as were shown.
        return X @ fold.trained("vote by types", partial(ridge_slopes, view, X, fold))

    yield Evidence("its edges of each type", "edge types", view.block(guess), votes=True)
