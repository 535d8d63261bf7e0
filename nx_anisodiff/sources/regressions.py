"""Linear models of the features and of the links, alone or corrected by the graph.

Diffusing a simple model's predictions follows Correct and Smooth (Huang et al. 2021).
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse

from ..data import Data, Embedding
from ..graph import Graph
from ..linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    by_rows,
    divide,
    reduce_rows,
    softmax,
    unit_sum_rows,
    with_data,
)
from ..linalg.regression import logistic, ridge
from ..linalg.threads import one_core
from ..tasks import Classes, Task
from .base import Evidence, View
from .neighbourhood import SHORT, centred_labels, leading_features, shrunken_mean

# For rows of length 1: one imagined row of zeros in every direction, and less for a softmax.
_RIDGE_PENALTY, _LOGISTIC_PENALTY = 1.0, 0.1
# The guesses reach about seven steps along the edges.
_ALPHA, _STEPS = 0.85, 15
# Each refit learns from the surer guesses too: up to so many per class, worth so many labels.
_N_REFITS, _MAX_GUESSES, _GUESS_WEIGHT = 2, 200, 20.0


def own_features(view: View) -> Iterator[Evidence]:
    assert view.data.features
    own, name = view.data.features.own, "regression on the features"
    guess = _regressed(view, name, own.rows, own.known, even=True)
    yield Evidence(name, "features", guess, votes=True)


def telling_columns(view: View) -> Iterator[Evidence]:
    """Each column is scaled by how much of it the targets explain, so that noise drops out."""
    features, name = view.data.features, "regression on the most telling columns"
    assert features
    plain = features.encoder.embedder.measurements.untamed(features.measured)
    X = np.hstack([features.measured, plain])

    def relevance(taught: Task) -> Floats:
        x, y = X[taught.rows].astype(float), taught.known - taught.known.mean(axis=0)
        x -= x.mean(axis=0)
        explained = np.einsum("ij,ij->j", x, y @ ridge(y, x, 1e-6))
        variance = np.einsum("ij,ij->j", x, x)
        by_chance = np.linalg.matrix_rank(y) / max(len(y) - 1, 1)
        telling = (divide(explained, variance) - by_chance).clip(min=0) ** 2
        return (3 * divide(divide(telling, np.linalg.norm(telling)), X.std(axis=0))).astype("f")

    with one_core():
        X *= view.trained(f"{name}: scales", relevance)
    guess = _regressed(view, name, X, features.table.present, even=True)
    yield Evidence(name, "features", guess, votes=True)


def every_word(view: View) -> Iterator[Evidence]:
    """The embedding keeps the common words. With many labels, the rare ones tell too."""
    data, name = view.data, "regression on every word"
    assert data.features
    guess = on_sparse_rows(view, name, data.features.words)
    yield Evidence(name, "features", guess, votes=True)
    yield Evidence(f"{name}, for its neighbours", "edges and features", data.graph.P @ guess, True)


def links(view: View) -> Iterator[Evidence]:
    """A kernel between nodes that have the same neighbours. It holds on this graph alone."""
    data = view.data
    X = data.graph.remember(_adjacency_rows, lambda: _adjacency_rows(data))
    view.notes["guess"] = guess = interpolated(view, X)
    yield Evidence("which nodes it is linked to", "edges", guess, votes=True)


def place(view: View) -> Iterator[Evidence]:
    view.notes["guess"] = guess = interpolated(view, view.data.spectral)
    yield Evidence("its place in the graph", "edges", guess, votes=True)


def nearby_features(view: View) -> Iterator[Evidence]:
    data, name = view.data, "regression on the features nearby"
    X = data.graph.remember(_hops, lambda: _hops(data))
    view.notes["guess"] = guess = _regressed(view, name, X, np.ones(len(X), bool))
    yield Evidence(name, "edges and features", guess, votes=True)


def guesses_nearby(view: View) -> Iterator[Evidence]:
    """The last model's guesses stand in for the neighbours that have no label."""
    rows, P, guess = view.shown.rows, view.data.graph.P, view.notes["guess"].copy()
    basis = "edges and features" if view.data.features else "edges"
    misses = centred_labels(view)
    misses[rows, :-1] -= guess[rows]
    guess[rows] += misses[rows, :-1]
    around = {
        f"the guesses for its {layer.name}": Q @ guess for layer, Q in view.data.layers.items()
    }
    around["the guesses further away"] = (1 - SHORT[0]) * (P @ P.spread(guess, *SHORT))
    around["how a model errs nearby"] = shrunken_mean(view, P.spread(misses, *SHORT))
    for name, values in around.items():
        yield Evidence(name, basis, values, votes=True)


def smoothed_and_diffused(view: View) -> Iterator[Evidence]:
    features, name = view.data.features, "regression on smoothed features, diffused"
    assert features
    graph = features.fused_graph() if view.budget.search else view.data.graph
    yield Evidence(
        name, "edges and features", _self_trained(view, name, features.smoothed, graph), True
    )


def similar_features(view: View) -> Iterator[Evidence]:
    features, name = view.data.features, "regression, diffused between similar features"
    assert features
    yield Evidence(
        name, "features", _self_trained(view, name, features.own, features.own_graph), True
    )


def _regressed(view: View, name: str, X: Floats, usable: Mask, even: bool = False) -> Floats:
    """How far ridge regression puts each node from the mean. With `even`, classes count alike."""

    def train(taught: Task) -> Floats:
        taught = taught.subset(usable[taught.rows] & view.budget.sample(taught.rows))
        if not len(taught):
            return np.zeros((X.shape[1] + 1, len(taught.names)), np.float32)
        weights = _even_weights(taught.strata) if even else np.ones(len(taught))
        x, y, root = (
            X[taught.rows],
            taught.known.astype(np.float32),
            np.sqrt(weights, dtype="f")[:, None],
        )
        centre, mean = (np.average(a, axis=0, weights=weights).astype("f") for a in (x, y))
        slopes = ridge(root * (x - centre), root * (y - mean), _RIDGE_PENALTY)
        return np.vstack([slopes, -centre @ slopes])

    with one_core():
        model = view.trained(name, train)
        return (X @ model[:-1] + model[-1]) * usable[:, np.newaxis]


def on_sparse_rows(view: View, name: str, X: Csr) -> Floats:
    def train(taught: Task) -> Floats:
        taught = taught.subset(view.budget.sample(taught.rows))
        return ridge(X[taught.rows], taught.known.astype(np.float32) - view.mean, _RIDGE_PENALTY)

    with one_core():
        return X @ view.trained(name, train)


def interpolated(view: View, X: Any) -> Floats:
    rows = view.shown.rows[view.budget.sample(view.shown.rows)]
    if not len(rows):
        return view.silence()
    with one_core():
        return X @ ridge(X[rows], centred_labels(view)[rows, :-1], _RIDGE_PENALTY)


def _self_trained(view: View, name: str, embedding: Embedding, graph: Graph) -> Floats:
    """Fit and diffuse; then add the surer guesses to the labels and do so again."""
    shown = view.shown

    def diffuse(start: Floats) -> Floats:
        start[shown.rows] = shown.known
        return unit_sum_rows(graph.P.spread(start, _ALPHA, _STEPS))

    def guess(model: Floats) -> Floats:
        return softmax(embedding.rows @ model[:-1] + model[-1]) * embedding.known[:, np.newaxis]

    def train(taught: Classes) -> Floats:
        taught = taught.subset(embedding.known[taught.rows] & view.budget.sample(taught.rows))
        rows, codes, weights = taught.rows, taught.given, _even_weights(taught.given)
        models = [_softmax_model(embedding.rows[rows], codes, weights, len(taught.names))]
        start = guess(models[0])
        # Going halfway to even totals keeps a class with a lucky lead from taking over.
        start = unit_sum_rows(divide(start, np.einsum("ij->j", start) ** 0.5))
        for _ in range(_N_REFITS if view.budget.scarcity else 0):
            more, guessed = _surest(diffuse(start), embedding.known & ~taught.labelled)
            worth = np.append(
                weights, _GUESS_WEIGHT * view.budget.scarcity / np.bincount(guessed)[guessed]
            )
            X = embedding.rows[np.append(rows, more)]
            models.append(
                _softmax_model(X, np.append(codes, guessed), worth, len(taught.names), models[-1])
            )
            start = guess(models[-1])
        return np.array(models[-_N_REFITS:])

    with one_core():
        models = view.trained(name, train)
        start = np.mean([guess(model) for model in models], axis=0)
    return shown.logits(diffuse(start)).astype(np.float32, copy=False)


def _softmax_model(
    X: Floats, codes: Ints, weights: Floats, n_classes: int, start: Floats | None = None
) -> Floats:
    """Slopes, and a last row of intercepts. A class without a row is never guessed."""
    model, seen = np.zeros((X.shape[1] + 1, n_classes), np.float32), np.unique(codes)
    if len(seen) > 1:
        model[-1] = -30
        model[:, seen] = logistic(
            X,
            codes[:, np.newaxis] == seen,
            weights,
            _LOGISTIC_PENALTY,
            None if start is None else start[:, seen],
        )
    return model


def _even_weights(strata: Ints) -> Floats:
    """A weight per label that gives every class the same total."""
    counts = np.bincount(strata)
    return len(strata) / max(int(np.count_nonzero(counts)), 1) / counts[strata]


def _surest(scores: Floats, eligible: Mask) -> tuple[Ints, Ints]:
    """An even sample from the more confident half of each predicted class: rows and classes."""
    predicted, confidence = np.where(eligible, scores.argmax(axis=1), -1), scores.max(axis=1)
    chosen = []
    for code in range(scores.shape[1]):
        members = np.flatnonzero(predicted == code)
        surer = members[np.argsort(-confidence[members], kind="stable")[: len(members) // 2]]
        chosen.append(surer[:: 1 + len(surer) // _MAX_GUESSES])
    rows = np.concatenate(chosen)
    return rows, predicted[rows]


def _hops(data: Data) -> Floats:
    """The features of a node and of those one and two steps away, each about 1 long."""
    assert data.features
    own, (P, *others) = data.features.own.rows, data.layers.values()
    near = P @ own
    parts = [own, near, P @ near, *(Q @ leading_features(data) for Q in others)]
    lengths = data.fitted("hops", lambda: np.array([typical_length(part) for part in parts]))
    return np.hstack(
        [part / length for part, length in zip(parts, lengths.tolist(), strict=True)],
        dtype=np.float32,
    )


def typical_length(rows: Floats) -> float:
    return float(np.sqrt(rows.var(axis=0, dtype=float).sum())) or 1.0


def _adjacency_rows(data: Data) -> Csr:
    """Each node's neighbours as if they were the words of a text: TF-IDF, at length 1."""
    parts = [P.weights for layer, P in data.layers.items() if layer.basis != "edges"]
    if parts:
        links = sparse.hstack(parts, format="csr")
        return _as_words(links, rarity(links))
    graph = data.graph
    return by_rows(graph.weights, _as_words, _rarity(graph.P.n_neighbors, len(graph)))


def _as_words(links: Csr, weights: Floats) -> Csr:
    return unit_length(with_data(links, weights[links.indices]))


def rarity(rows: Csr) -> Floats:
    """The inverse document frequency of each column."""
    return _rarity(np.bincount(rows.indices, None, rows.shape[1]), rows.shape[0])


def _rarity(uses: Ints, n_rows: int) -> Floats:
    return 1 + np.log((1 + n_rows) / (1 + uses))


def unit_length(rows: Csr) -> Csr:
    lengths = np.sqrt(reduce_rows(np.add, with_data(rows, rows.data**2)))
    return with_data(rows, (rows.data / lengths.repeat(np.diff(rows.indptr))).astype("f"))
