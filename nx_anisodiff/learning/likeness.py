"""Rank nodes by how much they are like some positives, when nothing is known to be negative.

PageRank alone mostly ranks hubs. Here it is discounted by degree, and joined by Fisher's linear
discriminant of the positives against all the nodes.
"""

import numpy as np

from ..graph import Graph
from ..linalg.matrices import Floats, Mask, divide
from ..linalg.threads import one_core
from ..methods.pagerank import pagerank
from ..targets import Targets
from . import constants as k
from .description import describe, typical_length_1
from .prediction import Account, Prediction
from .training import reached_by_learning


def likeness(graph: Graph, positives: Targets) -> Prediction:
    """Scores between 0 and 1, of which only the order has meaning."""
    reached = reached_by_learning(graph, positives)
    others = reached & ~positives.labelled
    X, precision = graph.remember(_whitening, lambda: _whitening(graph))
    with one_core():
        typical = np.average(X[positives.rows], axis=0, weights=positives.importance)
        discriminant = X @ (precision @ typical).astype(np.float32)

    visits = pagerank(graph, positives, tol=1e-4).values[:, 0]
    closeness = divide(visits, graph.degree**k.HUB_DISCOUNT)
    arrived = closeness[closeness > 0]
    closeness = np.log(np.maximum(closeness, np.quantile(arrived, 0.01) if len(arrived) else 1))
    total = _standardized(discriminant, others) + k.PAGERANK_WEIGHT * _standardized(
        closeness, others
    )
    scores = (reached * (0.5 + np.arctan(total - 2) / np.pi))[:, np.newaxis]
    importance = {
        ("a discriminant", "edges and features" if graph.features else "edges"): 1
        / (1 + k.PAGERANK_WEIGHT),
        ("PageRank", "edges"): k.PAGERANK_WEIGHT / (1 + k.PAGERANK_WEIGHT),
    }
    account = Account("a linear discriminant, and PageRank discounted by degree", importance)
    return Prediction(scores, scores, reached, account=account)


def _whitening(graph: Graph) -> tuple[Floats, Floats]:
    """Centred columns that describe the nodes, and the inverse of their shrunken covariance."""
    degree = np.log1p(np.diff(graph.weights.indptr))[:, np.newaxis]
    parts = [(describe(graph).spectral, 1.0), (degree, k.DEGREE_WEIGHT)]
    if graph.features:
        parts += [(graph.features.smoothed.rows, 1.0), (graph.features.own.rows, k.OWN_WEIGHT)]
    X = np.hstack([weight * typical_length_1(part) for part, weight in parts], dtype=np.float32)
    with one_core():
        covariance = (X.T @ X).astype(float) / len(X)
        return X, np.linalg.inv(covariance + k.DISCRIMINANT_SHRINKAGE * np.eye(X.shape[1]))


def _standardized(values: Floats, among: Mask) -> Floats:
    spread = values[among].std(dtype=float) if among.any() else 0
    return (values - values[among].mean(dtype=float)) / spread if spread > 1e-6 else 0 * values
