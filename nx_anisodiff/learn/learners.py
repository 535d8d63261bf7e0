"""What a learner is, and two kinds: a ridge, and a user's own scikit-learn estimator.

Each is fitted to the held-out evidence of the known nodes, and gives the combiner one more vote.
The user's estimator is cloned, and never fitted itself.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data.tasks import Classes, Numbers, Task
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, softmax

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

# For standardised columns, most of which say the same: imagined rows of zeros, per column.
_PENALTY = 0.5
# Many estimators refuse fewer rows than this.
_FEWEST_ROWS = 10


class Sample(NamedTuple):
    """Standardised rows of evidence, and what is known of them."""

    X: Floats
    task: Task
    weights: Floats
    fold: Ints
    #: A random number for each row. Rows that must be left out together share it.
    keys: Floats
    #: The columns that no label went into, and the votes that rest on the features.
    blind: Mask
    of_features: Mask
    n_trees: int
    seed: int
    caution: float


class Learner(Protocol):
    @property
    def name(self) -> str: ...

    def vote(self, X: Floats, task: Task) -> Floats: ...


class Trained(NamedTuple):
    learner: Learner
    #: Its vote on each row of the sample, from parts of it that were not trained on that row.
    held_out: Floats
    #: How much each column mattered.
    importance: Floats


@dataclass(frozen=True, eq=False)
class Linear:
    """Ridge regression. As in a linear discriminant, its answers are logits up to scale."""

    name: str
    slopes: Floats

    def vote(self, X: Floats, task: Task) -> Floats:
        return X @ self.slopes


def fit_linear(sample: Sample, blind: bool = False) -> Trained:
    """It reads the votes or, if `blind`, all the rest.

    From both features and a model of them, it could work out the labels that the model hid.
    """
    columns, root = sample.blind == blind, np.sqrt(sample.weights, dtype=np.float32)[:, np.newaxis]
    X = sample.X[:, columns]
    Y = sample.task.known.astype(np.float32)
    Y -= np.average(Y, axis=0, weights=sample.weights).astype(np.float32)
    with one_core():
        scaled = root * X
        penalty = sample.caution * (10 + _PENALTY * X.shape[1])
        gram = (scaled.T @ scaled).astype(float) + penalty * np.eye(X.shape[1])
        solved = scaled @ np.linalg.inv(gram).astype(np.float32)
        slopes = solved.T @ (root * Y)
        # Leaving one row out has a closed form (Allen 1974).
        leverage = np.einsum("ij,ij->i", solved, scaled)[:, np.newaxis]
        held_out = (X @ slopes - leverage * Y) / (1 - leverage)
    placed = np.zeros((len(sample.blind), Y.shape[1]), np.float32)
    placed[columns] = slopes
    name = "a linear model of the " + ("nodes' descriptions" if blind else "votes")
    return Trained(Linear(name, placed), held_out, (placed**2).sum(axis=1))


def as_vote(task: Task, scores: Floats, mean: Floats) -> Floats:
    """The logits of a learner's estimates, less those of their `mean`."""
    return task.logits(0.97 * scores + 0.03 * mean) - task.logits(mean[np.newaxis])


@dataclass(frozen=True, eq=False)
class Custom:
    name: str
    #: For each fold that was left out: one for the classes, or one for each other target.
    clones: list[list["BaseEstimator"]]
    mean: Floats
    columns: Mask

    def vote(self, X: Floats, task: Task) -> Floats:
        return np.mean([self.vote_of(clones, X, task) for clones in self.clones], axis=0)

    def vote_of(self, clones: list["BaseEstimator"], X: Floats, task: Task) -> Floats:
        X = X[:, self.columns]
        if isinstance(task, Classes):
            scores = _class_scores(clones[0], X, len(task.names))
        elif isinstance(task, Numbers):
            scores = np.column_stack([clone.predict(X) for clone in clones])
        else:
            scores = np.column_stack([_class_scores(clone, X, 2)[:, 1] for clone in clones])
        return as_vote(task, scores.astype(np.float32), self.mean)


def fit_custom(estimator: "BaseEstimator", sample: Sample, blind: bool) -> Trained:
    """It reads the votes or, if `blind`, everything but the votes that rest on the features.

    From both features and a model of them, it could work out the labels that the model hid.
    """
    columns = ~sample.of_features if blind else ~sample.blind
    name = type(estimator).__name__ if blind else f"{type(estimator).__name__} on the votes"
    narrow = sample._replace(X=sample.X[:, columns])
    task, fold = sample.task, sample.fold if np.ptp(sample.fold) else (3 * sample.keys).astype(int)
    aims = [task.given] if isinstance(task, Classes) else list(task.given.T)
    learner = Custom(name, [], task.mean.astype(np.float32), columns)
    held_out = np.zeros(task.known.shape, np.float32)
    for hidden in fold == np.unique(fold)[:, np.newaxis]:
        with one_core():
            learner.clones.append([_fitted(estimator, narrow, ~hidden, aim) for aim in aims])
            held_out[hidden] = learner.vote_of(learner.clones[-1], sample.X[hidden], task)
    return Trained(learner, held_out, columns.astype(float))


def check_learner(estimator: "BaseEstimator", task: Task) -> None:
    from sklearn.base import is_classifier, is_regressor

    numbers = isinstance(task, Numbers)
    usable = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
    if not (usable and (is_regressor if numbers else is_classifier)(estimator)):
        kind = "regressor" if numbers else "classifier"
        raise AnisodiffError(
            f"learner must be a scikit-learn {kind}, such as RandomForest{kind.title()}(); "
            f"got {estimator!r}."
        )


def _fitted(
    estimator: "BaseEstimator", sample: Sample, rows: Mask, aim: np.ndarray
) -> "BaseEstimator":
    from sklearn.base import clone
    from sklearn.dummy import DummyClassifier, DummyRegressor

    task, numbers = sample.task, isinstance(sample.task, Numbers)
    X, aim = (part[rows if rows.any() else ~rows] for part in (sample.X, aim))
    aim = aim if numbers else aim.astype(int)
    if len(aim) < _FEWEST_ROWS or not np.ptp(aim):
        return (DummyRegressor() if numbers else DummyClassifier()).fit(X, aim)
    changes: dict[str, object] = {}
    for name, value in estimator.get_params().items():
        if name.endswith("random_state") and value is None:
            changes[name] = sample.seed
        elif (
            name.endswith("class_weight") and isinstance(value, dict) and isinstance(task, Classes)
        ):
            changes[name] = {code: value.get(task.names[code], 1) for code in np.unique(aim)}
    return clone(estimator).set_params(**changes).fit(X, aim)


def _class_scores(model: "BaseEstimator", X: Floats, n_classes: int) -> Floats:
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
