"""Further rounds: let each node's features speak of its neighbours, given what is believed of them.

A small tree says what the labels of a node's neighbours add up to, from the node's own features.
Where the beliefs about those neighbours fall short of that, the node sends them its miss, and the
more loudly the less else is in doubt. This is a Gaussian form of belief propagation (Pearl 1988),
whose step sizes are learned on held-out labels.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import Floats, divide, every_so_often, membership

from .base import Evidence, Fold, View
from .neighbourhood import leading_features

#: The key in memory of the combiners, one for each round, that `training` has fitted.
STEPS = "steps"
ROWS_PER_LEAF = 20
_LEAVES, _ROWS_FOR_THE_TREE = 16, 10_000
# No neighbourhood is known so well that its variance falls below this.
_LEAST_VARIANCE = 0.05


def further_rounds(view: View, prior: Floats, guess: Floats) -> Iterator[Evidence]:
    """It is silent until it has been given its steps."""
    if steps := view.folds[0].memory.get(STEPS):
        logits, beliefs = steps[0](first_votes(view, prior, guess)), Beliefs(view)
        for step in steps[1:]:
            logits = step(beliefs.votes(logits))
        yield as_evidence(logits - steps[0].bias.astype(np.float32))


def first_votes(view: View, prior: Floats, guess: Floats) -> Floats:
    """The sources under their prior weights, and the regression on the features nearby."""
    loudness = view.loudness("vote of the guess", guess, [slice(None)] * len(view.folds))
    return np.array([prior, loudness * guess], np.float32)


def as_evidence(logits: Floats) -> Evidence:
    name = "what its neighbours' features say of it"
    return Evidence(name, "edges and features", logits, votes=True, prior=0, source="rounds")


class Beliefs:
    """What each node expects of its neighbours' labels, in each fold of a view."""

    def __init__(self, view: View) -> None:
        self.view, self.P = view, view.data.graph.P
        degree = self.P.n_neighbors[:, np.newaxis].astype(np.float32)
        X = np.hstack([leading_features(view.data), degree], dtype=np.float32)
        trees = view.trained("rounds", partial(self._tree, X))
        # The leaves of all the folds are numbered in one row.
        leaves, n_before = [], 0
        for feature, threshold, children, values in trees:
            leaf = np.zeros(len(X), int)
            for node in np.flatnonzero(children[0] > 0):  # a parent comes before its children
                here = np.flatnonzero(leaf == node)
                leaf[here] = children[(X[here, feature[node]] > threshold[node]).astype(int), node]
            leaves.append(n_before + leaf)
            n_before += len(values)
        self.leaf, self.degree = np.column_stack(leaves), degree[:, np.newaxis]
        self.expected = np.vstack([values for *_, values in trees])[self.leaf]
        self.members = membership(self.leaf.ravel(), n_before, np.float32).T

    def votes(self, logits: Floats) -> Floats:
        """A node's last logits; its neighbours' misses; and the part of those that is its own."""
        task, P, degree = self.view.task, self.P, self.degree
        belief = task.scores(logits.copy())
        variance = task.variance(belief)
        for j, fold in enumerate(self.view.folds):
            belief[fold.shown.rows, j], variance[fold.shown.rows, j] = fold.shown.known, 0
        doubt = degree * (P @ variance) + _LEAST_VARIANCE
        miss = degree * (self.expected - P @ belief)
        squares = self.members @ (miss**2 / doubt).reshape(self.leaf.size, -1)
        noise = divide(squares, self.members.sum(axis=1)[:, np.newaxis]) + 0.01
        precision = 1 / (doubt * noise[self.leaf])
        own = (P @ precision) * (belief - task.scores(np.zeros_like(belief[:1])))
        return np.array([logits, P @ (precision * miss), own], np.float32)

    def _tree(self, X: Floats, fold: Fold, taught: Task) -> list[np.ndarray]:
        from sklearn.tree import DecisionTreeRegressor

        sums = self.P @ taught.placed(np.column_stack([taught.known, np.ones(len(taught))]))
        if not len(rows := every_so_often(np.flatnonzero(sums[:, -1]), _ROWS_FOR_THE_TREE)):
            return [np.zeros(1, int), np.zeros(1), np.zeros((2, 1), int), fold.mean[np.newaxis]]
        tree = DecisionTreeRegressor(
            max_leaf_nodes=_LEAVES, min_samples_leaf=ROWS_PER_LEAF, random_state=0
        )
        means, counts = sums[rows, :-1] / sums[rows, -1:], sums[rows, -1] * self.P.n_neighbors[rows]
        tree = tree.fit(X[rows], means, counts).tree_
        children = np.array([tree.children_left, tree.children_right])
        return [tree.feature, tree.threshold, children, tree.value[:, :, 0].astype(np.float32)]
