"""What lies around a node: the labels near it, its place in the graph, and the features nearby."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data import Data
from nx_anisodiff.data.embedding import leading_axes
from nx_anisodiff.graph.linalg.matrices import Floats, divide, some_rows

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
