"""Logistic regression on the features, alone or corrected by the graph.

Diffusing a simple model's predictions follows Correct and Smooth (Huang et al. 2021).
"""

import warnings

import numpy as np

from ...features import Embedding
from ...linalg.cg import Convergence
from ...linalg.matrices import Floats, Ints, Mask, divide, unit_sum_rows
from ...linalg.threads import serial_blas
from ...linalg.walk import after, restarted_steps, transition_matrix
from ...problem import Problem
from .runs import Runs

# Against scikit-learn's default penalty, whose parameter is named differently across versions.
_LABEL_WEIGHT = 10.0
_ALPHA, _N_STEPS = 0.85, 15
_N_REFITS = 2
# In a refit each class has up to this many guesses, which together weigh this many labels.
_MAX_GUESSES, _GUESS_WEIGHT = 200, 20.0
# With more rows to learn from, the penalty can be this much lighter.
_REFIT_BOOST = 5


def regression(runs: Runs) -> tuple[Floats, Convergence]:
    """Class probabilities from each node's own features."""
    problem, labels = runs.problem, runs.problem.labels
    assert problem.features is not None
    scores = _fit(problem, problem.features.own, labels.rows, labels.codes, _even_weights(problem))
    return scores, Convergence(True, 0)


def regression_with_diffusion(runs: Runs, use_edges: bool = True) -> tuple[Floats, Convergence]:
    """Fit and diffuse; then add the surer guesses to the labels and do so again, twice."""
    problem, labels, engine = runs.problem, runs.problem.labels, runs.problem.engine
    features = problem.features
    assert features is not None
    embedding = features.smoothed if use_edges else features.own
    graph = features.fused_graph if use_edges else features.own_graph
    alpha_P = transition_matrix(engine, graph.weights, problem.dtype) * _ALPHA

    def diffuse(start: Floats) -> Floats:
        start[labels.rows] = labels.one_hot
        steps = restarted_steps(engine, alpha_P, engine.block(start, problem.dtype))
        return unit_sum_rows(problem.unpad(after(_N_STEPS, steps)))

    first = _fit(problem, embedding, labels.rows, labels.codes, _even_weights(problem))
    # Going halfway to even totals keeps a class with a lucky lead from taking over in the refits.
    rounds = [diffuse(unit_sum_rows(divide(first, np.einsum("ij->j", first) ** 0.5)))]
    for _ in range(_N_REFITS):
        rows, codes = _surer_half(rounds[-1], embedding.known & ~problem.labelled)
        weights = np.append(_even_weights(problem), _GUESS_WEIGHT / np.bincount(codes)[codes])
        rows, codes = np.append(labels.rows, rows), np.append(labels.codes, codes)
        rounds.append(diffuse(_fit(problem, embedding, rows, codes, _REFIT_BOOST * weights)))
    return unit_sum_rows(sum(rounds[2:], rounds[1])), Convergence(True, len(rounds) * _N_STEPS)


def _even_weights(problem: Problem) -> Floats:
    """A weight per label that gives every class the same total."""
    counts = problem.labels.counts
    return counts.mean() / counts[problem.labels.codes]


def _surer_half(scores: Floats, eligible: Mask) -> tuple[Ints, Ints]:
    """An even sample from the more confident half of each predicted class: rows and classes."""
    predicted, confidence = np.where(eligible, scores.argmax(axis=1), -1), scores.max(axis=1)
    chosen = []
    for code in range(scores.shape[1]):
        members = np.flatnonzero(predicted == code)
        surer = members[np.argsort(-confidence[members], kind="stable")[: len(members) // 2]]
        chosen.append(surer[:: 1 + len(surer) // _MAX_GUESSES])
    rows = np.concatenate(chosen)
    return rows, predicted[rows]


def _fit(
    problem: Problem, embedding: Embedding, rows: Ints, codes: Ints, weights: Floats
) -> Floats:
    from sklearn.linear_model import LogisticRegression

    usable = embedding.known[rows]
    scores = np.zeros((len(embedding.rows), problem.n_classes))
    if len(np.unique(codes[usable])) < 2:
        return scores
    model = LogisticRegression(tol=1e-3, max_iter=200)
    with serial_blas(), warnings.catch_warnings():
        # scikit-learn objects to one label per class, and a rough fit is enough here.
        warnings.simplefilter("ignore", UserWarning)
        model.fit(embedding.rows[rows[usable]], codes[usable], _LABEL_WEIGHT * weights[usable])
        scores[:, model.classes_] = model.predict_proba(embedding.rows)
    scores[~embedding.known] = 0
    problem.engine.tick()
    return scores
