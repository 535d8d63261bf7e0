"""How much a node is like some positives, when nothing is known to be negative.

PageRank alone mostly ranks hubs. Here it is discounted by degree, and joined by Fisher's linear
discriminant of the positives against all the nodes.
"""

from collections.abc import Iterator

import numpy as np

from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data import Data
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import Floats, divide
from nx_anisodiff.methods.pagerank import pagerank

from .base import Evidence, Fold, View, remembered
from .edges import edge_summaries
from .regressions import typical_length

# PageRank grows with the degree. Dividing by this power of it leaves hubs a small advantage.
_HUB_DISCOUNT = 0.7
# The spread of the degree, and of a node's own features, beside the spectral embedding's 1.
_DEGREE_WEIGHT, _OWN_WEIGHT = 0.2, 0.5
# Added to every variance, so that a few positives cannot single out a faint direction.
_SHRINKAGE = 0.02


def discriminant(view: View) -> Iterator[Evidence]:
    """As far as fewer positives are shown than taught it, it rests on the degree and features."""
    data = view.data
    X, covariance = _described(data)
    portable = slice(data.spectral.shape[1], None)

    def direction(positives: Task, columns: slice) -> Floats:
        typical = np.average(X[positives.rows, columns], axis=0, weights=positives.importance)
        return np.linalg.solve(covariance[columns, columns], typical).astype(np.float32)

    def of_one(fold: Fold) -> Floats:
        n_taught, learned = fold.trained("discriminant", lambda t: (len(t), direction(t, portable)))
        share = min(len(fold.shown) / n_taught, 1)
        values = np.zeros(len(X), np.float32)
        if share:
            values += share * (X @ direction(fold.shown, slice(None)))
        if share < 1:
            values += (1 - share) * (X[:, portable] @ learned)
        return values[:, np.newaxis]

    basis = "edges and features" if data.features else "edges"
    yield Evidence("a linear discriminant", basis, view.block(of_one), votes=True)


def closeness(view: View) -> Iterator[Evidence]:
    graph = view.data.graph

    def of_one(fold: Fold) -> Floats:
        if not len(fold.shown):
            return np.zeros((len(graph), 1), np.float32)
        visits = pagerank(graph, fold.shown, alpha=0.85, tol=1e-4).values
        visits = divide(visits, graph.degree[:, np.newaxis] ** _HUB_DISCOUNT)
        arrived = visits[visits > 0]
        values = np.log(np.maximum(visits, np.quantile(arrived, 0.01) if len(arrived) else 1))
        return (values - values.mean()).astype(np.float32)

    yield Evidence("PageRank, discounted by degree", "edges", view.block(of_one), votes=True)


@remembered
def _described(data: Data) -> tuple[Floats, Floats]:
    """Centred columns that describe the nodes, and their shrunken covariance."""
    degree = np.log1p(data.graph.P.n_neighbors)[:, np.newaxis]
    parts = [(data.spectral, 1.0), (degree, _DEGREE_WEIGHT)]
    if data.features:
        parts += [(data.features.smoothed.rows, 1.0), (data.features.own.rows, _OWN_WEIGHT)]
    if data.schema.edge_columns:
        columns = np.hstack([*edge_summaries(data).values()])
        parts.append((divide(columns, columns.std(axis=0)), _OWN_WEIGHT))
    X = np.hstack([part * (weight / typical_length(part)) for part, weight in parts], dtype="f")
    X -= X.mean(axis=0, dtype=float)
    with one_core():
        return X, (X.T @ X).astype(float) / len(X) + _SHRINKAGE * np.eye(X.shape[1])
