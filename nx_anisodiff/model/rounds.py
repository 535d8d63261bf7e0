"""Further rounds: let each node's features speak of its neighbours, given what is believed of them.

A small tree says what the labels of a node's neighbours add up to, from the node's own features.
Where the beliefs about those neighbours fall short of that, the node sends them its miss, and the
more loudly the less else is in doubt. This is a Gaussian form of belief propagation (Pearl 1988),
whose step sizes are learned on held-out labels.
"""

from collections.abc import Callable

import numpy as np

from ..linalg.matrices import Floats, Ints, divide, membership
from ..sources import Evidence, View
from ..sources.neighbourhood import leading_features
from ..tasks import Task
from .combiner import Combiner

_LEAVES, _ROWS_PER_LEAF, _ROWS_FOR_THE_TREE = 16, 20, 10_000
# No neighbourhood is known so well that its variance falls below this.
_LEAST_VARIANCE = 0.05
# What a further round must save on the held-out labels.
_NATS_FOR_A_ROUND, _NATS_PER_LABEL = 3.0, 0.002


def fit_rounds(
    views: list[View],
    nodes: list[Ints],
    taught: Task,
    weights: Floats,
    combine: Callable[..., Combiner],
) -> tuple[list[Combiner], list[Evidence]]:
    """A combiner for each round that the held-out `nodes` gain by, and the last round's vote.

    Each fold keeps its own beliefs, which are made without its labels.
    """
    data, known, n_rounds = views[0].data, taught.known.astype(np.float32), views[0].budget.n_rounds
    if not (n_rounds and data.features and data.linked and len(taught) > 2 * _ROWS_PER_LEAF):
        return [], []

    def step(votes: list[Floats]) -> tuple[Combiner, Floats, float]:
        held = np.concatenate([v[:, own] for v, own in zip(votes, nodes, strict=True)], axis=1)
        combiner = combine(held, prior=np.eye(len(held))[0])
        return combiner, combiner(held), taught.loss(combiner(held), known, weights)[0]

    first, believed, loss = step(votes := [_first_votes(view) for view in views])
    rounds, beliefs = [first], [Beliefs(w, first(v)) for w, v in zip(views, votes, strict=True)]
    while len(rounds) <= n_rounds:
        combiner, now, new_loss = step(votes := [belief.votes() for belief in beliefs])
        if loss - new_loss < _NATS_FOR_A_ROUND + _NATS_PER_LABEL * weights.sum():
            break
        rounds.append(combiner)
        believed, loss = now, new_loss
        for belief, own in zip(beliefs, votes, strict=True):
            belief.logits = combiner(own)
    return (rounds, [_as_evidence(believed, first)]) if len(rounds) > 1 else ([], [])


def apply_rounds(rounds: list[Combiner], view: View) -> Evidence:
    beliefs = Beliefs(view, rounds[0](_first_votes(view)))
    for combiner in rounds[1:]:
        beliefs.logits = combiner(beliefs.votes())
    return _as_evidence(beliefs.logits, rounds[0])


def _first_votes(view: View) -> Floats:
    """The sources under their prior weights, and the regression on the features nearby."""
    guess = view.notes["guess"]
    return np.array([view.notes["prior"], view.scale("guess", guess) * guess], np.float32)


def _as_evidence(logits: Floats, first: Combiner) -> Evidence:
    name, values = "what its neighbours' features say of it", logits - first.bias.astype("f")
    return Evidence(name, "edges and features", values, votes=True, prior=0)


class Beliefs:
    """The logits of every node, as one view of the labels has them."""

    def __init__(self, view: View, logits: Floats) -> None:
        self.view, self.logits, self.P = view, logits, view.data.graph.P
        self.degree = self.P.n_neighbors[:, np.newaxis].astype(np.float32)
        X = np.hstack([leading_features(view.data), self.degree], dtype=np.float32)
        feature, threshold, children, values = view.trained("rounds", lambda t: self._tree(X, t))
        self.leaf: Ints = np.zeros(len(X), int)
        for node in np.flatnonzero(children[0] > 0):  # a parent comes before its children
            here = np.flatnonzero(self.leaf == node)
            self.leaf[here] = children[(X[here, feature[node]] > threshold[node]).astype(int), node]
        self.expected, self.members = values[self.leaf], membership(self.leaf, len(values), "f").T

    def votes(self) -> Floats:
        """A node's last logits; its neighbours' misses; and the part of those that is its own."""
        shown, P, degree = self.view.shown, self.P, self.degree
        belief = shown.scores(self.logits.copy())
        belief[shown.rows] = shown.known
        variance = shown.variance(belief) * ~shown.labelled[:, np.newaxis]
        doubt = degree * (P @ variance) + _LEAST_VARIANCE
        miss = degree * (self.expected - P @ belief)
        noise = divide(self.members @ (miss**2 / doubt), self.members @ np.ones_like(degree)) + 0.01
        precision = 1 / (doubt * noise[self.leaf])
        own = (P @ precision) * (belief - shown.scores(np.zeros_like(belief[:1])))
        return np.array([self.logits, P @ (precision * miss), own], np.float32)

    def _tree(self, X: Floats, taught: Task) -> list[np.ndarray]:
        from sklearn.tree import DecisionTreeRegressor

        sums = self.P @ taught.placed(np.column_stack([taught.known, np.ones(len(taught))]))
        rows = np.flatnonzero(sums[:, -1])
        rows = rows[:: 1 + len(rows) // _ROWS_FOR_THE_TREE]
        tree = DecisionTreeRegressor(
            max_leaf_nodes=_LEAVES, min_samples_leaf=_ROWS_PER_LEAF, random_state=0
        )
        means, counts = sums[rows, :-1] / sums[rows, -1:], sums[rows, -1] * self.degree[rows, 0]
        tree = tree.fit(X[rows], means, counts).tree_
        children = np.array([tree.children_left, tree.children_right])
        return [tree.feature, tree.threshold, children, tree.value[:, :, 0].astype(np.float32)]
