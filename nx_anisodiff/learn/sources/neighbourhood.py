"""What lies around a node: labels, structure and features, and what its neighbours say of it.

A small tree says what the labels of a node's neighbours add up to, from the node's own features.
Where the beliefs about those neighbours fall short of that, the node sends them its miss, and the
more loudly the less else is in doubt. This is a Gaussian form of belief propagation (Pearl 1988),
whose step sizes are learned on held-out labels.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data import Data
from nx_anisodiff.data.embedding import leading_axes
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import Floats, divide, every_so_often, membership, some_rows

from .base import Evidence, Fold, View, remembered

#: How far a long diffusion reaches, and a short one for what is already smooth: α and the steps.
LONG, SHORT = (0.9, 10), (0.7, 4)
# A mean over labels is halved where this share of the usual mass of labels has arrived.
_SHRINKAGE = 0.1
# Around a node, so many columns are read as they are. Of more, the directions that vary most.
_NARROW = 24


def labels_nearby(view: View) -> Iterator[Evidence]:
    """The mean label one step away, two steps away and further."""
    layers, sources = view.data.layers, view.block(centred_labels)
    everyone = next(iter(layers))
    arrows = [layer for layer in layers if layer.basis == "direction"]
    for layer, Q in layers.items():
        near = Q @ sources
        yield mean_label(view, f"the labels of its {layer.name}", layer.basis, near)
        # Two steps both go along any edges, or both along arrows.
        for first in [layer] if layer == everyone else arrows if layer in arrows else []:
            name = f"the labels of the {layer.name} of its {first.name}"
            yield mean_label(view, name, first.basis, layers[first] @ near)
    far = (1 - LONG[0]) * view.data.graph.spread(sources, *LONG)
    yield mean_label(view, "the labels further away", "edges", far)


def structure(view: View) -> list[Evidence]:
    return structure_of(view.data)


def triangles(view: View) -> Iterator[Evidence]:
    yield Evidence("how many of its neighbours are linked", "edges", _clustering(view.data))


def features_nearby(view: View) -> list[Evidence]:
    data, old = view.data, view.of_version_1
    return data.graph.remember((features_nearby, old), lambda: [*_features(data, old)])


def centred_labels(fold: Fold) -> Floats:
    """How far each shown label lies from the mean, and a last column of 1 for its mass."""
    known = fold.shown.known.astype(np.float32) - fold.mean
    return fold.shown.placed(np.column_stack([known, np.ones(len(known), np.float32)]))


def shrunken_mean(view: View, sums: Floats) -> Floats:
    """A block of sums of centred labels over their mass, drawn to 0 where little has arrived."""
    usual = np.array([[max(len(fold.shown), 1) / len(sums)] for fold in view.folds], sums.dtype)
    return (sums[..., :-1] / (sums[..., -1:] + _SHRINKAGE * usual)).astype(np.float32, copy=False)


def mean_label(view: View, name: str, basis: str, sums: Floats) -> Evidence:
    """The vote of that mean."""
    return Evidence(name, basis, view.logits(shrunken_mean(view, sums)), votes=True)


def leading_features(data: Data) -> Floats:
    """The columns themselves if they are few, and else the directions that vary most."""
    assert data.features
    rows, measured = data.features.own.rows, data.features.measured
    narrow = [measured[:]] if measured.shape[1] <= _NARROW else []
    if narrow and measured.shape[1] == rows.shape[1]:
        return narrow[0]
    axes = data.fitted("axes", lambda: leading_axes(some_rows(rows)))
    with one_core():
        return np.hstack([*narrow, rows @ axes])


@remembered
def structure_of(data: Data) -> list[Evidence]:
    return [*_structure(data)]


@remembered
def _clustering(data: Data) -> Floats:
    ordered, n = data.graph.ordered, data.graph.P.n_neighbors
    closed = ordered.triangles_per_node()[ordered.place]
    return np.column_stack([np.log1p(closed), divide(2 * closed, n * (n - 1.0))]).astype("f")


def _structure(data: Data) -> Iterator[Evidence]:
    graph, degrees = data.graph, []
    for layer, P in data.layers.items():
        sizes = [np.log1p(P.n_neighbors)]
        if data.schema.weighted:
            lightest = data.fitted("lightest", lambda: np.log(graph.weight_range[0] * graph.unit))
            total = -np.log(P.left, where=P.left > 0, out=np.full(len(data), np.inf))
            sizes.append(np.maximum(total + np.log(graph.unit) - lightest, -1))
        degrees.append(np.column_stack(sizes).astype(np.float32))
        yield Evidence(f"the number of its {layer.name}", layer.basis, degrees[-1])
        if layer.way == "predecessors":
            yield Evidence(f"its balance of {layer.name}", layer.basis, degrees[-1] - degrees[-2])
    own = degrees[0][:, :1]
    for layer, P in data.layers.items():
        yield Evidence(f"how well connected its {layer.name} are", layer.basis, P @ own)
    # The root magnifies rounding, which must therefore be the same on every engine.
    near, squares = np.hsplit(replace(graph.P, dtype=np.float64) @ np.hstack([own, own**2]), 2)
    spread, attention = np.sqrt(abs(squares - near**2)).astype("f"), graph.P @ np.exp(-own)
    totals = np.log1p(np.expm1(own) * np.hstack([attention, graph.P @ np.expm1(own)]))
    further = np.hstack([graph.P @ near, spread, graph.P.extremes(own), attention, totals])
    yield Evidence("how well connected its surroundings are", "edges", further)
    degree = graph.degree[:, np.newaxis]
    if graph.whole:
        degree = degree * divide(graph.P.n_neighbors, np.diff(graph.weights.indptr))[:, np.newaxis]
    visits = graph.P.exact.spread(divide(1, degree), 0.85, LONG[1])
    yield Evidence("its PageRank", "edges", np.log(np.maximum(degree * visits, 1)))


def _features(data: Data, in_sequence: bool) -> Iterator[Evidence]:
    assert data.features
    Z, P, measured = leading_features(data), data.graph.P, data.features.measured
    if measured.shape[1] > _NARROW:
        yield Evidence("its own measurements", "features", measured)
    yield Evidence("its own features", "features", Z)
    if not data.fitted("linked", lambda: data.linked):
        return
    # The trees of a model of version 1 may split on how a mean of equal values was rounded.
    around = {
        f"the features of its {layer.name}": Q.in_sequence(Z) if in_sequence else Q @ Z
        for layer, Q in data.layers.items()
    }
    near = around["the features of its neighbours"]
    around["the features two steps away"] = P @ near
    around["the extremes of its neighbours' features"] = P.extremes(Z)
    for name, values in around.items():
        yield Evidence(name, "edges and features", values.astype(np.float32, copy=False))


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
