"""The learners, which find out what the evidence means: ridge, trees, or a user's own.

Each is fitted to the held-out evidence of the known nodes, and gives the combiner one more vote.
The user's estimator is cloned, and never fitted itself.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.threads import in_parallel, one_core
from nx_anisodiff.data.tasks import Classes, Numbers, Task
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, Mask, softmax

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


# A tree splits on so many mixtures of the targets as well as on all, and much faster.
_AIMS = 8
# With fewer rows than the second number, a small class could not fill a leaf of the first.
_LEAF_SIZE, _ROWS_FOR_FULL_LEAVES = 2, 60


@dataclass(frozen=True, eq=False)
class Forest:
    """The trees lie end to end, each from one of the `roots`. See `trees` for their form."""

    name: str
    feature: Ints
    threshold: Floats
    child: Ints
    roots: Ints
    #: The mean of the targets in each leaf, in the order of the leaves; and among all the rows.
    values: Floats
    mean: Floats

    def __post_init__(self) -> None:
        """The compiled loops check no index, and a forest may come from a file."""
        nodes, leaf = np.arange(len(self.child)), self.threshold == np.inf
        onward = (nodes < self.child) & (self.child < len(nodes) - 1)
        if not (
            all(part.dtype == np.uint32 for part in (self.feature, self.child, self.roots))
            and self.feature.shape == self.threshold.shape == nodes.shape
            and self.roots.max() < len(nodes)
            and np.where(leaf, self.child == nodes, onward).all()
            and leaf.sum() == len(self.values)
        ):
            raise ValueError("These arrays are no forest.")

    def vote(self, X: Floats, task: Task) -> Floats:
        if self.feature.max() >= X.shape[1]:
            raise ValueError("The forest reads more columns than there are.")
        nodes = self.feature, self.threshold, self.child
        leaves = self._leaf[_descend(X, nodes, self.roots, np.arange(len(X))).T]
        shares = np.full(leaves.size, 1 / len(self.roots), np.float32)
        indptr = np.arange(len(X) + 1, dtype=np.int32) * len(self.roots)
        averaging = Csr((shares, leaves.ravel(), indptr), (len(X), len(self.values)))
        return as_vote(task, averaging @ self.values, self.mean)

    @cached_property
    def _leaf(self) -> Ints:
        return (self.threshold == np.inf).cumsum(dtype=np.int32) - 1


class _Tree(NamedTuple):
    #: The `feature`, `threshold` and `child` of each node.
    nodes: tuple[np.ndarray, ...]
    values: Floats
    gains: Floats
    #: The rows that it was not trained on, and their leaves.
    left_out: Ints
    leaf: Ints


def fit_forest(sample: Sample, blind: bool = False) -> Trained:
    """Each tree leaves a third of the rows out, so a third of the trees can speak for each row.

    A `blind` forest reads only what no label went into. It finds a role in a handful of rows,
    where the other is lost among the many votes.
    """
    columns = np.flatnonzero(sample.blind | (not blind))
    weights = (sample.weights / sample.weights.mean()).astype(np.float32)[:, np.newaxis] + 1e-6
    weighted = np.hstack([weights, weights * sample.task.known], dtype=np.float32)
    # Where there are no votes, the two forests would otherwise be the same.
    seed = sample.seed + 1 if blind and sample.blind.all() else sample.seed
    own = sample._replace(X=np.ascontiguousarray(sample.X[:, columns]), seed=seed)
    trees = in_parallel(partial(_plant, own, weighted), range(sample.n_trees))

    mean = weighted[:, 1:].sum(axis=0) / weights.sum()
    held_out = np.zeros((len(sample.X), len(mean)), np.float32)
    for tree in trees:
        held_out[tree.left_out] += tree.values[tree.leaf] - mean
    sizes, importance = (
        np.array([len(tree.nodes[0]) for tree in trees]),
        np.zeros(len(sample.blind)),
    )
    importance[columns] = sum(tree.gains for tree in trees)
    roots = (sizes.cumsum() - sizes).astype(np.uint32)
    feature, threshold, child, values = map(
        np.concatenate, zip(*((*tree.nodes, tree.values) for tree in trees), strict=True)
    )
    name = "trees on the nodes' descriptions" if blind else "trees on all the evidence"
    feature, child = columns.astype(np.uint32)[feature], child + roots.repeat(sizes)
    forest = Forest(name, feature, threshold, child, roots, values, mean)
    return Trained(forest, as_vote(sample.task, mean + 3 * held_out / len(trees), mean), importance)


def _plant(sample: Sample, weighted: Floats, number: int) -> _Tree:
    """`weighted` holds each row's weight, and then its targets times that."""
    from .trees import grow  # loads numba

    X, (n_rows, width), n_targets = sample.X, sample.X.shape, weighted.shape[1] - 1
    # Multiplying a key by a large number draws a new one, which rows that shared it still share.
    third = (sample.keys * (1009 + 7919 * (number // 3)) % 1 * 3).astype(int) == number % 3
    third &= not third.all()
    rng, aims = np.random.default_rng([sample.seed, number]), weighted
    if n_targets > _AIMS:
        mixing = np.zeros((1 + n_targets, 1 + _AIMS), np.float32)
        places = 1 + rng.permutation(n_targets), 1 + np.arange(n_targets) % _AIMS
        mixing[0, 0], mixing[places] = 1, rng.choice([-1, 1], n_targets)
        aims = weighted @ mixing
    nodes = tuple(np.empty(2 * n_rows, kind) for kind in (np.uint32, np.float32, np.uint32))
    values, gains = np.zeros((n_rows, n_targets), np.float32), np.zeros(width)
    leaf_size = sample.caution * _LEAF_SIZE * min(n_rows / _ROWS_FOR_FULL_LEAVES, 1.0)
    if isinstance(sample.task, Numbers):  # a leaf of one row would give its value away
        leaf_size = max(leaf_size, 1.01 * float(weighted[:, 0].max()))
    rows = np.flatnonzero(~third).astype(np.uint32)
    chance = rng.random(4 * width + 4099, np.float32)
    size = grow(X, (aims, weighted), rows, leaf_size, chance, (*nodes, values, gains))

    nodes, left_out = tuple(part[:size].copy() for part in nodes), np.flatnonzero(third)
    leaf = np.isinf(nodes[1]).cumsum() - 1
    found = leaf[_descend(X, nodes, np.zeros(1, np.uint32), left_out)[0]]
    return _Tree(nodes, values[: leaf[-1] + 1].copy(), gains, left_out, found)


def _descend(X: Floats, nodes: tuple[np.ndarray, ...], roots: Ints, rows: Ints) -> Ints:
    from .trees import descend

    leaves = np.empty((len(roots), len(rows)), np.uint32)
    descend(X, rows.astype(np.uint32), nodes, roots, leaves)
    return leaves
