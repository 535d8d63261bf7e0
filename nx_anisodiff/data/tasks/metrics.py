"""Ways of scoring a prediction against the truth. Higher is better in all of them."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask

# A tag with fewer held-out members than this takes the threshold that suits all tags together.
_MEMBERS_FOR_A_THRESHOLD = 20


class Metric(NamedTuple):
    title: str
    #: Takes the rows of scores, and what a task holds as `given`.
    score: Callable[[Floats, np.ndarray], float]


def confusion(scores: Floats, truth: Ints, weights: Floats | None = None) -> np.ndarray:
    """How many of each true class (a row) were predicted as each class (a column)."""
    n = scores.shape[1]
    return np.bincount(truth * n + scores.argmax(axis=1), weights, n * n).reshape(n, n)


def auc(scores: Floats, truth: Ints) -> float:
    """The chance that a member of a class outscores a node outside it."""
    return _per_class("roc_auc_score", scores, truth)


def outscoring(scores: Floats, member: Mask) -> float:
    """The `auc` of one column of scores, or NaN unless some are members and some are not."""
    others, own = np.sort(scores[~member]), scores[member]
    places = others.searchsorted(own) + others.searchsorted(own, "right")
    return float(places.mean() / 2 / len(others)) if len(own) and len(others) else np.nan


def from_the_top(scores: Floats, member: Mask, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Down to each distinct score: the share of all that is taken, its precision and its recall."""
    order = np.argsort(-scores, kind="stable")
    ends = np.append(np.diff(scores[order]) < 0, True)
    taken, found = (own[order].cumsum()[ends] for own in (weights, weights * member))
    return taken / taken[-1], found / taken, found / found[-1]


def tag_thresholds(scores: Floats, truth: Mask) -> Floats:
    """Halfway between the threshold with the best F1 for all the tags and the best for each."""
    overall = _best_threshold(scores.ravel(), truth.ravel())
    thresholds = np.full(scores.shape[1], overall)
    for tag in np.flatnonzero(truth.sum(axis=0) >= _MEMBERS_FOR_A_THRESHOLD):
        thresholds[tag] = (overall + _best_threshold(scores[:, tag], truth[:, tag])) / 2
    return thresholds


def tags_said(scores: Floats, truth: Mask) -> Mask:
    """The tags of each half of the rows, by the thresholds that suit the other half."""
    said = np.empty(scores.shape, bool)
    even, odd = slice(0, None, 2), slice(1, None, 2)
    for half, other in (even, odd), (odd, even):
        said[half] = scores[half] >= tag_thresholds(scores[other], truth[other])
    return said


def _best_threshold(scores: Floats, truth: Mask) -> float:
    if not truth.any():
        return 0.5
    order = np.argsort(-scores, kind="stable")
    ranked = np.append(scores[order], 0)
    f1 = truth[order].cumsum() / (np.arange(1, len(order) + 1) + truth.sum())
    best = int(np.argmax(f1 * (ranked[:-1] > ranked[1:])))  # never between two equal scores
    return float(np.clip(ranked[best : best + 2].mean(), 1e-6, 1))


def _sklearn(name: str, truth: np.ndarray, said: np.ndarray, **options: object) -> float:
    from sklearn import metrics

    return float(getattr(metrics, name)(truth, said, **options))


def _per_class(name: str, scores: Floats, truth: Ints) -> float:
    """The score of the smaller of two classes, or the mean over more. NaN if there is just one."""
    codes, sizes = np.unique(truth, return_counts=True)
    if len(codes) < 2:
        return np.nan
    if scores.shape[1] == 2:
        codes = codes[[int(sizes[1] <= sizes[0])]]
    return float(np.mean([_sklearn(name, truth == code, scores[:, code]) for code in codes]))


def _accuracy(scores: Floats, truth: Ints) -> float:
    return float(np.mean(scores.argmax(axis=1) == truth))


def _balanced_accuracy(scores: Floats, truth: Ints) -> float:
    said, classes = scores.argmax(axis=1), np.unique(truth)
    return _sklearn("recall_score", truth, said, labels=classes, average="macro")


def _macro_f1(scores: Floats, truth: Ints) -> float:
    return _sklearn("f1_score", truth, scores.argmax(axis=1), average="macro")


def _r2(scores: Floats, truth: Floats) -> float:
    return _sklearn("r2_score", truth, scores) if len(truth) > 1 else np.nan


def _tag_f1(axis: int | None, scores: Floats, truth: Mask) -> float:
    said = tags_said(scores, truth)
    sizes = said.sum(axis=axis) + truth.sum(axis=axis)
    return float(np.mean(2 * (said & truth).sum(axis=axis) / np.maximum(sizes, 1)))


CLASS_METRICS = {
    "accuracy": Metric("Accuracy", _accuracy),
    "balanced_accuracy": Metric("Balanced accuracy", _balanced_accuracy),
    "macro_f1": Metric("Macro-F1", _macro_f1),
    "auc": Metric("ROC AUC", auc),
    "average_precision": Metric(
        "Average precision", partial(_per_class, "average_precision_score")
    ),
}
NUMBER_METRICS = {"r2": Metric("R²", _r2)}
TAG_METRICS = {
    "micro_f1": Metric("Micro-F1", partial(_tag_f1, None)),
    "macro_f1": Metric("Macro-F1", partial(_tag_f1, 0)),
}
METRICS = CLASS_METRICS | NUMBER_METRICS | TAG_METRICS
