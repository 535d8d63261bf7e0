"""Linear models of the features and of the links, alone or corrected by the graph.

Diffusing a simple model's predictions follows Correct and Smooth (Huang et al. 2021).
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.threads import in_parallel, one_core
from nx_anisodiff.data import Data, Embedding
from nx_anisodiff.data.embedding import Matrix, rarity
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.dense import logistic, ridge
from nx_anisodiff.graph.linalg.engine import sparse_product
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    as_words,
    divide,
    entry_rows,
    softmax,
    some_rows,
    unit_length,
    unit_sum_rows,
    with_data,
)

from .base import Evidence, Fold, View, remembered
from .diffusions import with_similar_nodes
from .neighbourhood import SHORT, centred_labels, leading_features, shrunken_mean
from .priors import joining_nodes

# For rows of length 1: one imagined row of zeros in every direction, and less for a softmax.
_RIDGE_PENALTY, _LOGISTIC_PENALTY = 1.0, 0.1
# The guesses reach about seven steps along the edges.
_ALPHA, _STEPS = 0.85, 15
# Each refit learns from the surer guesses too: up to so many per class, worth so many labels.
_N_REFITS, _MAX_GUESSES, _GUESS_WEIGHT = 2, 200, 20.0
# A column begins to be believed, and is in full, where the classes explain these shares of it.
_DECISIVE = 0.6, 0.9
_ROWS_FOR_A_LENGTH = 20_000


def own_features(view: View) -> Iterator[Evidence]:
    assert view.data.features
    own = view.data.features.own
    guess = _regressed(view, "own", [own.rows], own.known, even=True)
    yield Evidence("regression on the features", "features", guess, votes=True)


def telling_columns(view: View) -> Iterator[Evidence]:
    """Each column is scaled by how much of it the targets explain, so that noise drops out."""
    features = view.data.features
    assert features
    X = [features.measured, features.untamed]

    def spreads() -> Floats:
        return np.concatenate([some_rows(part).std(axis=0) for part in X])

    def relevance(fold: Fold, taught: Task) -> Floats:
        taught = view.sample(taught)
        x, y = _rows_of(X, taught.rows).astype(float), taught.known - taught.known.mean(axis=0)
        x -= x.mean(axis=0)
        explained = np.einsum("ij,ij->j", x, y @ ridge(y, x, 1e-6))
        variance = np.einsum("ij,ij->j", x, x)
        by_chance = np.linalg.matrix_rank(y) / max(len(y) - 1, 1)
        telling = (divide(explained, variance) - by_chance).clip(min=0) ** 2
        spread = view.data.graph.remember(telling_columns, spreads)
        return (3 * divide(divide(telling, np.linalg.norm(telling)), spread)).astype("f")

    scales = view.trained("telling scales", relevance)
    guess = _regressed(view, "telling", X, features.table.present, even=True, scales=scales)
    yield Evidence("regression on the most telling columns", "features", guess, votes=True)


def class_centres(view: View) -> Iterator[Evidence]:
    """The nearest class centre in the columns that tell: a diagonal linear discriminant.

    It is believed as far as one column all but decides the class, which a distance that counts all
    the columns alike would drown.
    """
    features = view.data.features
    assert features

    def train(fold: Fold, taught: Task) -> tuple[Floats, float]:
        taught = taught.subset(features.table.present[taught.rows])
        x, y = features.measured[taught.rows].astype(float), taught.known
        centres = divide(y.T @ x, y.sum(axis=0)[:, np.newaxis])
        n, n_classes = max(len(x), 1), np.count_nonzero(y.any(axis=0))
        total = ((x - x.sum(axis=0) / n) ** 2).sum(axis=0) + 1e-6
        within = ((x - y @ centres) ** 2).sum(axis=0) + 0.01 * total
        # The share of each column that the classes explain, less what luck would (Schwarz 1978).
        luck = (n_classes - 1) * np.log(n) + 2 * np.log(x.shape[1])
        twice_the_nats = ((n - n_classes) * np.log(total / within) - luck).clip(min=0)
        explained = 1 - np.exp(-twice_the_nats / n)
        slopes = (centres * explained * n / within).T
        model = np.vstack([slopes, -np.einsum("jc,cj->c", slopes, centres) / 2])
        return model.astype(np.float32), float(np.interp(explained.max(), _DECISIVE, [0, 1]))

    models, trust = zip(*view.trained("centres", train), strict=True)
    logits = view.task.logits(_class_scores(features.measured, models))
    logits[~features.table.present] = 0
    name, prior = "the nearest class in the most telling columns", np.c_[list(trust)]
    yield Evidence(name, "features", logits, votes=True, prior=prior)


def every_word(view: View) -> Iterator[Evidence]:
    """The embedding keeps the common words. With many labels, the rare ones tell too."""
    data, name = view.data, "regression on every word"
    assert data.features
    guess = _on_sparse_rows(view, "words", data.features.words)
    yield Evidence(name, "features", guess, votes=True)
    yield Evidence(f"{name}, for its neighbours", "edges and features", data.graph.P @ guess, True)


def links(view: View) -> Iterator[Evidence]:
    """A kernel between nodes that have the same neighbours. It holds on this graph alone."""
    guess = _interpolated(view, _adjacency_rows(view.data))
    yield Evidence("which nodes it is linked to", "edges", guess, votes=True)


def place(view: View) -> Iterator[Evidence]:
    guess = _interpolated(view, view.data.spectral)
    yield Evidence("its place in the graph", "edges", guess, votes=True)


def nearby_features(view: View) -> Iterator[Evidence]:
    """The features of a node and of those one and two steps away, each scaled to about 1 long."""
    data, X = view.data, _hops(view.data)
    lengths = data.fitted("hops", lambda: np.array([typical_length(part) for part in X]))
    scales = np.repeat(1 / lengths, [part.shape[1] for part in X]).astype(np.float32)
    guess = _regressed(
        view, "nearby", X, np.ones(len(data), bool), scales=[scales] * len(view.folds)
    )
    yield Evidence("regression on the features nearby", "edges and features", guess, votes=True)


def guesses_nearby(view: View, guess: Floats) -> Iterator[Evidence]:
    """A regression's guesses stand in for the neighbours that have no label."""
    graph, guess, misses = view.data.graph, guess.copy(), view.block(centred_labels)
    basis = "edges and features" if view.data.features else "edges"
    for j, fold in enumerate(view.folds):
        rows = fold.shown.rows
        misses[rows, j, :-1] -= guess[rows, j]
        guess[rows, j] += misses[rows, j, :-1]
    for layer, Q in view.data.layers.items():
        yield Evidence(f"the guesses for its {layer.name}", basis, Q @ guess, votes=True)
    guess = (1 - SHORT[0]) * (graph.P @ graph.spread(guess, *SHORT))
    yield Evidence("the guesses further away", basis, guess, votes=True)
    del guess
    misses = shrunken_mean(view, graph.spread(misses, *SHORT))
    yield Evidence("how a model errs nearby", basis, misses, votes=True)


def smoothed_and_diffused(view: View) -> Iterator[Evidence]:
    assert view.data.features
    logits = _self_trained(view, "smoothed", view.data.features.smoothed, with_similar_nodes(view))
    yield Evidence("regression on smoothed features, diffused", "edges and features", logits, True)


def similar_features(view: View) -> Iterator[Evidence]:
    features, n = view.data.features, len(view.data)
    assert features
    graph = features.own_graph if view.budget.search else view.data.graph.reweighted(Csr((n, n)))
    logits = _self_trained(view, "similar", features.own, graph)
    yield Evidence("regression, diffused between similar features", "features", logits, True)


def through_joins(view: View) -> Iterator[Evidence]:
    """Linear models of the nodes two steps away, and of their words."""
    ends, words = _joined(view.data)
    guess = _interpolated(view, ends)
    yield Evidence("which nodes it is joined to, by way of another", "edges", guess, votes=True)
    if words is not None:
        name = "regression on the words of the nodes that it is joined to"
        yield Evidence(name, "edges and features", _on_sparse_rows(view, "joins", words), True)


def ridge_slopes(view: View, X: Matrix, fold: Fold, labels: Task) -> Floats:
    """From a node's row of `X` to how far its label lies from the fold's mean."""
    if not len(labels := view.sample(labels)):
        return np.zeros((X.shape[1], len(labels.names)), np.float32)
    return ridge(X[labels.rows], labels.known.astype(np.float32) - fold.mean, _RIDGE_PENALTY)


def _regressed(
    view: View,
    key: str,
    X: list[Floats],
    usable: Mask,
    even: bool = False,
    scales: list[Floats] | None = None,
) -> Floats:
    """How far ridge regression puts each node from the mean.

    `X` holds groups of columns. With `even`, classes count alike. Each fold may have its own
    `scales` for the columns.
    """
    ends = np.cumsum([part.shape[1] for part in X])
    scales = scales or [np.ones(ends[-1], np.float32)] * len(view.folds)

    def train(fold: Fold, taught: Task) -> Floats:
        taught = view.sample(taught, usable)
        if not len(taught):
            return np.zeros((ends[-1] + 1, len(taught.names)), np.float32)
        weights = _even_weights(taught.strata) if even else np.ones(len(taught))
        x, y = _rows_of(X, taught.rows), taught.known.astype(np.float32)
        x *= scales[view.folds.index(fold)]
        shares, root = (weights / weights.sum()).astype("f"), np.sqrt(weights, dtype="f")[:, None]
        centre, mean = shares @ x, shares @ y
        slopes = ridge(root * (x - centre), root * (y - mean), _RIDGE_PENALTY)
        return np.vstack([slopes, -centre @ slopes])

    models = view.trained(key, train)
    slopes = np.array(scales)[..., np.newaxis] * np.array(models)[:, :-1]
    guess = view.silence() + np.array(models)[:, -1]
    for part, own in zip(X, np.split(slopes, ends[:-1], axis=1), strict=True):
        guess += _applied(part, list(own))
    guess[~usable] = 0
    return guess


def _rows_of(X: list[Floats], rows: Ints) -> Floats:
    return np.hstack([part[rows] for part in X], dtype=np.float32)


def _on_sparse_rows(view: View, key: str, X: Csr) -> Floats:
    """Ridge regression on the labels that are taught, which a model keeps."""
    return _applied(X, view.trained(key, partial(ridge_slopes, view, X)))


def _interpolated(view: View, X: Matrix) -> Floats:
    """The same on those that are shown, for columns that mean nothing on another graph."""
    return _applied(X, in_parallel(lambda f: ridge_slopes(view, X, f, f.shown), view.folds))


def _applied(X: Matrix, slopes: Sequence[Floats]) -> Floats:
    """The block that each fold's linear model makes of these rows."""
    joined = np.hstack(slopes)
    with one_core():
        product = sparse_product(X, joined) if sparse.issparse(X) else X @ joined
    return product.reshape(X.shape[0], len(slopes), -1)


def _class_scores(X: Floats, models: Sequence[Floats]) -> Floats:
    """The same with a softmax. The last row of each model holds its intercepts."""
    logits = _applied(X, [model[:-1] for model in models])
    return softmax(logits + np.array([model[-1] for model in models]))


def _self_trained(view: View, key: str, embedding: Embedding, graph: Graph) -> Floats:
    """Fit and diffuse; then add the surer guesses to the labels and do so again."""
    folds, n_classes, scarcity = view.folds, len(view.task.names), view.budget.scarcity

    def diffuse(start: Floats) -> Floats:
        for j, fold in enumerate(folds):
            start[fold.shown.rows, j] = fold.shown.known
        return unit_sum_rows(graph.spread(start, _ALPHA, _STEPS))

    def guess(models: Sequence[Floats]) -> Floats:
        scores = _class_scores(embedding.rows, models)
        scores[~embedding.known] = 0
        return scores

    def fit(j: int, last: list[Floats] | None = None, diffused: Floats | None = None) -> Floats:
        taught = folds[j].taught
        assert taught is not None
        taught = view.sample(taught, embedding.known)
        rows, codes, weights = taught.rows, taught.given, _even_weights(taught.given)
        if diffused is not None:
            more, guessed = _surest(diffused[:, j], embedding.known & ~taught.labelled)
            worth = _GUESS_WEIGHT * scarcity / np.bincount(guessed)[guessed]
            rows, codes = np.append(rows, more), np.append(codes, guessed)
            weights = np.append(weights, worth)
        start = last[j] if last else None
        return _softmax_model(embedding.rows[rows], codes, weights, n_classes, start)

    if key not in folds[0].memory:
        fits = [in_parallel(fit, range(len(folds)))]
        for _ in range(_N_REFITS if scarcity else 0):
            start = guess(fits[-1])
            if len(fits) == 1:  # going halfway to even totals keeps a lucky class from taking over
                start = unit_sum_rows(divide(start, np.einsum("ijk->jk", start) ** 0.5))
            again = partial(fit, last=fits[-1], diffused=diffuse(start))
            fits.append(in_parallel(again, range(len(folds))))
        for j, fold in enumerate(folds):
            fold.memory[key] = np.array([models[j] for models in fits[-_N_REFITS:]])
    guesses = [guess(models) for models in zip(*(fold.memory[key] for fold in folds), strict=True)]
    return view.task.logits(diffuse(np.mean(guesses, axis=0))).astype(np.float32, copy=False)


def _softmax_model(
    X: Floats, codes: Ints, weights: Floats, n_classes: int, start: Floats | None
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


@remembered
def _hops(data: Data) -> list[Floats]:
    assert data.features
    own, (P, *others) = data.features.own.rows, data.layers.values()
    near = P @ own
    return [own, near, P @ near, *(Q @ leading_features(data) for Q in others)]


def typical_length(rows: Floats) -> float:
    return float(np.sqrt(some_rows(rows, _ROWS_FOR_A_LENGTH).var(axis=0, dtype=float).sum())) or 1.0


@remembered
def _adjacency_rows(data: Data) -> Csr:
    """Each node's neighbours, of each kind apart, as the words of a text."""
    parts = [P.weights for layer, P in data.layers.items() if layer.basis != "edges"]
    if parts:
        links = sparse.hstack(parts, format="csr")
        return as_words(links, _rarity(links))
    graph = data.graph
    n_nodes = graph.whole.n_nodes if graph.whole else len(graph)
    return graph.as_words(rarity(graph.P.n_neighbors, n_nodes))


def _rarity(rows: Csr) -> Floats:
    return rarity(np.bincount(rows.indices, None, rows.shape[1]), rows.shape[0])


@remembered
def _joined(data: Data) -> tuple[Csr, Csr | None]:
    """Rows of length 1: the nodes that are two steps away, and their words beside its own."""
    joining = data.graph.weights[joining_nodes(data)].astype(bool).astype(np.float32)
    paths = joining.T.tocsr() @ joining
    paths.data *= entry_rows(paths) != paths.indices
    paths.eliminate_zeros()
    ends = _weighed(with_data(paths, np.sqrt(paths.data)), _rarity(paths))
    if not (data.features and (counts := data.features.encoder.embedder.counts)):
        return ends, None
    own = data.features.table.placed(counts.weighted(data.features.matrix))
    far = ends @ own
    far = _weighed(far, data.fitted("rarity beyond joins", lambda: _rarity(far)))
    return ends, sparse.hstack([own, far], format="csr")


def _weighed(rows: Csr, weights: Floats) -> Csr:
    return unit_length(with_data(rows, rows.data * weights[rows.indices]))
