"""The learners of the stack. Each is a bag of models that leave out one fold of the rows apiece.

The mean of all the models predicts new rows. The mean of those that left a row out predicts that
row, so held-out predictions cost no further fit.
"""

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..errors import AnisodiffError
from ..linalg.matrices import Floats, Ints, Mask, divide, membership, softmax, unit_sum_rows
from . import constants as k
from .linear import logistic, ridge

# scikit-learn's estimators save and restore the process's warning filters as they check their
# input. Two threads that do so at once would leave the wrong filters behind.
_ONE_ESTIMATOR_AT_A_TIME = threading.Lock()


class Lesson(NamedTuple):
    """Standardised rows, and what to say of them: a one-hot class, or else numbers."""

    X: Floats
    Y: Floats
    weights: Floats
    classes: bool
    #: The columns that are features, of which other columns are linear models already.
    modelled: Mask


class Model(NamedTuple):
    predict: Callable[[Floats], Floats]
    #: How much each column mattered, and a linear model's slopes, where the model can tell.
    importance: Floats | None = None
    slopes: Floats | None = None


class Learner(NamedTuple):
    name: str
    #: Takes the lesson, the rows of it to learn from, and a seed.
    fit: Callable[[Lesson, Ints, int], Model]
    n_folds: int
    n_repeats: int = 1


def _linear(lesson: Lesson, rows: Ints, seed: int) -> Model:
    """It is not shown the features. From them and a model of them, it could work out the labels
    that the model was fitted to, and those include the ones that it is tested on.
    """
    X, Y, weights = lesson.X[rows][:, ~lesson.modelled], lesson.Y[rows], lesson.weights[rows]
    slopes = np.zeros((len(lesson.modelled), Y.shape[1]), X.dtype)
    if lesson.classes:
        slopes[~lesson.modelled], intercepts = logistic(X, Y, weights, k.LEARNER_PENALTY)
        return Model(lambda X: softmax(X @ slopes + intercepts), slopes=slopes)
    centre, mean = X.mean(axis=0), Y.mean(axis=0)
    slopes[~lesson.modelled] = ridge(X - centre, Y - mean, k.LEARNER_PENALTY)
    intercepts = mean - centre @ slopes[~lesson.modelled]
    return Model(lambda X: X @ slopes + intercepts, slopes=slopes)


def _tree(lesson: Lesson, rows: Ints, seed: int) -> Model:
    """One extremely randomised tree (Geurts, Ernst and Wehenkel 2006)."""
    from sklearn.tree import ExtraTreeRegressor

    X, Y = lesson.X, lesson.Y
    aims = Y[:, 1:] if lesson.classes and Y.shape[1] == 2 else Y
    if Y.shape[1] > k.TREE_OUTPUTS:
        aims = Y @ np.random.default_rng(seed).standard_normal((Y.shape[1], k.TREE_OUTPUTS))
    weights = np.zeros(len(X))
    weights[rows] = lesson.weights[rows]
    leaf = k.LEAF_SIZE if len(rows) >= k.ROWS_FOR_FULL_LEAVES else 1
    tree = ExtraTreeRegressor(
        min_samples_leaf=leaf, max_features=k.COLUMNS_FOR_TREES, random_state=seed
    )
    tree.fit(X, aims, weights, check_input=False)
    members = membership(tree.apply(X, check_input=False), tree.tree_.node_count).T
    leaves = divide(members @ (Y * weights[:, np.newaxis]), (members @ weights)[:, np.newaxis])
    leaves, nodes = leaves.astype(np.float32), tree.tree_
    return Model(lambda X: leaves[nodes.apply(X)], nodes.compute_feature_importances())


def _boosting(lesson: Lesson, rows: Ints, seed: int) -> Model:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    # Each round grows a tree per class, so many classes get fewer and bolder rounds.
    n_rounds = int(np.clip(250 / lesson.Y.shape[1], 30, 100))
    kind = HistGradientBoostingClassifier if lesson.classes else HistGradientBoostingRegressor
    estimator = kind(
        max_iter=n_rounds,
        learning_rate=7 / n_rounds,
        max_leaf_nodes=12,
        max_features=k.COLUMNS_FOR_BOOSTING,
        max_bins=63,
        l2_regularization=5.0,
        early_stopping=False,
    )
    return _estimator(estimator, lesson, rows, seed)


def _estimator(estimator: Any, lesson: Lesson, rows: Ints, seed: int) -> Model:
    """A scikit-learn estimator: one for the classes, or one for each column of numbers."""
    from sklearn.base import clone

    X, Y, weights = lesson.X[rows], lesson.Y[rows], lesson.weights[rows]
    aims = [Y.argmax(axis=1)] if lesson.classes else list(Y.T)
    if lesson.classes and not np.ptp(aims[0]):
        return Model(lambda X: np.tile(Y[0], (len(X), 1)))
    unseeded = {
        n: seed
        for n, v in estimator.get_params().items()
        if n.endswith("random_state") and v is None
    }
    with _ONE_ESTIMATOR_AT_A_TIME:
        fitted = [clone(estimator).set_params(**unseeded).fit(X, aim) for aim in aims]
    # Not every estimator takes weights, and boosting is slow with them. Bayes' rule does as well.
    class_weights = divide(weights @ Y, Y.sum(axis=0))

    def predict(X: Floats) -> Floats:
        with _ONE_ESTIMATOR_AT_A_TIME:
            if lesson.classes:
                return unit_sum_rows(class_weights * _class_scores(fitted[0], X, Y.shape[1]))
            return np.column_stack([model.predict(X) for model in fitted])

    return Model(predict)


def _class_scores(model: Any, X: Floats, n_classes: int) -> Floats:
    scores = np.zeros((len(X), n_classes))
    if hasattr(model, "predict_proba"):
        scores[:, model.classes_] = model.predict_proba(X)
    elif hasattr(model, "decision_function"):
        margins = model.decision_function(X)
        margins = np.column_stack([-margins, margins]) if margins.ndim == 1 else 2 * margins
        scores[:, model.classes_] = softmax(margins)
    else:
        scores[np.arange(len(X)), model.predict(X)] = 1
    return scores


LINEAR = Learner("a linear model", _linear, k.N_FOLDS)
FOREST = Learner("extra trees", _tree, 3, k.N_TREES // 3)
BOOSTING = Learner("boosting", _boosting, 3)


def users_learner(estimator: Any, kind: str) -> Learner:
    """Wrap the user's scikit-learn "classifier" or "regressor". It is cloned, never fitted."""
    from sklearn.base import is_classifier, is_regressor

    usable = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not (usable and (is_classifier if kind == "classifier" else is_regressor)(estimator)):
        example = f"RandomForest{kind.title()}()"
        raise AnisodiffError(
            f"learner must be a scikit-learn {kind}, such as {example}; got {estimator!r}."
        )
    return Learner(type(estimator).__name__, partial(_estimator, estimator), k.N_FOLDS)
