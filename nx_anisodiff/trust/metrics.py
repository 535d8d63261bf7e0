"""Ways of scoring rows of class scores against the true classes."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..linalg.matrices import Floats, Ints, divide


class Metric(NamedTuple):
    title: str
    score: Callable[[Floats, Ints], float]


def confusion(scores: Floats, truth: Ints, weights: Floats | None = None) -> Any:
    """How many of each true class (a row) were predicted as each class (a column)."""
    n = scores.shape[1]
    return np.bincount(truth * n + scores.argmax(axis=1), weights, n * n).reshape(n, n)


def _accuracy(scores: Floats, truth: Ints) -> float:
    return float(np.mean(scores.argmax(axis=1) == truth))


def _balanced_accuracy(scores: Floats, truth: Ints) -> float:
    table = confusion(scores, truth)
    sizes = table.sum(axis=1)
    return float(divide(table.diagonal(), sizes)[sizes > 0].mean())


def _macro_f1(scores: Floats, truth: Ints) -> float:
    table = confusion(scores, truth)
    sizes = table.sum(axis=0) + table.sum(axis=1)
    return float(divide(2 * table.diagonal(), sizes)[sizes > 0].mean())


def auc(scores: Floats, truth: Ints) -> float:
    """The chance that a member of a class outscores a node outside it."""
    from sklearn.metrics import roc_auc_score

    return _per_class(roc_auc_score, scores, truth)


def _average_precision(scores: Floats, truth: Ints) -> float:
    from sklearn.metrics import average_precision_score

    return _per_class(average_precision_score, scores, truth)


def _per_class(score: Callable[..., float], scores: Floats, truth: Ints) -> float:
    """The score of the smaller of two classes, or the mean over more. NaN if there is just one."""
    codes, sizes = np.unique(truth, return_counts=True)
    if len(codes) < 2:
        return np.nan
    if scores.shape[1] == 2:
        codes = codes[[int(sizes[1] <= sizes[0])]]
    return float(np.mean([score(truth == code, scores[:, code]) for code in codes]))


METRICS = {
    "accuracy": Metric("Accuracy", _accuracy),
    "balanced_accuracy": Metric("Balanced accuracy", _balanced_accuracy),
    "macro_f1": Metric("Macro-F1", _macro_f1),
    "auc": Metric("ROC AUC", auc),
    "average_precision": Metric("Average precision", _average_precision),
}
