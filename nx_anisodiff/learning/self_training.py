"""Logistic regression on the features, alone or corrected by a graph.

Diffusing a simple model's predictions follows Correct and Smooth (Huang et al. 2021).
"""

import numpy as np

from ..features import Embedding
from ..graph import Graph
from ..linalg.cg import Convergence
from ..linalg.matrices import Floats, Ints, Mask, divide, softmax, unit_sum_rows
from ..linalg.threads import one_core
from ..targets import Classes
from . import constants as k
from .linear import logistic


def regression(embedding: Embedding, labels: Classes) -> tuple[Floats, Convergence]:
    """Class probabilities from each node's row of the embedding."""
    scores = _fit(embedding, labels, labels.rows, labels.given, _even_weights(labels))
    return scores, Convergence(True, 0)


def regression_on_telling_columns(
    embedding: Embedding, labels: Classes
) -> tuple[Floats, Convergence]:
    """The same, with each column scaled by the share of its variance that the classes explain."""
    X, Y = embedding.columns[labels.rows].astype(float), labels.known
    X -= X.mean(axis=0)
    between = divide(np.einsum("ic,ij->cj", Y, X) ** 2, labels.counts[:, np.newaxis]).sum(axis=0)
    by_chance = (Y.shape[1] - 1) / max(len(Y) - 1, 1)
    telling = (divide(between, (X**2).sum(axis=0)) - by_chance).clip(min=0)
    rows = embedding.columns * divide(telling, np.linalg.norm(telling)).astype(np.float32)
    return regression(embedding._replace(rows=rows), labels)


def regression_with_diffusion(
    embedding: Embedding, graph: Graph, labels: Classes
) -> tuple[Floats, Convergence]:
    """Fit and diffuse; then add the more confident guesses to the labels and do so again."""

    def diffuse(start: Floats) -> Floats:
        start[labels.rows] = labels.known
        return unit_sum_rows(graph.P.spread(start, k.GUESS_ALPHA, k.GUESS_STEPS))

    first, _ = regression(embedding, labels)
    # Going halfway to even totals keeps a class with a lucky lead from taking over in the refits.
    rounds = [diffuse(unit_sum_rows(divide(first, np.einsum("ij->j", first) ** 0.5)))]
    for _ in range(k.N_REFITS):
        rows, codes = _surest_guesses(rounds[-1], embedding.known & ~labels.labelled)
        weights = np.append(_even_weights(labels), k.GUESS_WEIGHT / np.bincount(codes)[codes])
        rows, codes = np.append(labels.rows, rows), np.append(labels.given, codes)
        rounds.append(diffuse(_fit(embedding, labels, rows, codes, weights)))
    return unit_sum_rows(sum(rounds[2:], rounds[1])), Convergence(True, len(rounds) * k.GUESS_STEPS)


def _even_weights(labels: Classes) -> Floats:
    """A weight per label that gives every class the same total."""
    return labels.counts.mean() / labels.counts[labels.given]


def _surest_guesses(scores: Floats, eligible: Mask) -> tuple[Ints, Ints]:
    """An even sample from the more confident half of each predicted class: rows and classes."""
    predicted, confidence = np.where(eligible, scores.argmax(axis=1), -1), scores.max(axis=1)
    chosen = []
    for code in range(scores.shape[1]):
        members = np.flatnonzero(predicted == code)
        surer = members[np.argsort(-confidence[members], kind="stable")[: len(members) // 2]]
        chosen.append(surer[:: 1 + len(surer) // k.MAX_GUESSES])
    rows = np.concatenate(chosen)
    return rows, predicted[rows]


def _fit(embedding: Embedding, labels: Classes, rows: Ints, codes: Ints, weights: Floats) -> Floats:
    usable = embedding.known[rows]
    scores = np.zeros((len(embedding.rows), len(labels.names)), np.float32)
    seen = np.unique(codes[usable])
    if len(seen) < 2:
        return scores
    X, Y = embedding.rows[rows[usable]], codes[usable, np.newaxis] == seen
    with one_core():
        slopes, intercepts = logistic(X, Y, weights[usable], k.PENALTY)
        scores[:, seen] = softmax(embedding.rows @ slopes + intercepts)
    scores[~embedding.known] = 0
    return scores
