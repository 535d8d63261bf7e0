"""The named methods as sources: labels spread along the edges, or between similar nodes.

For classes they treat all as equally large, which leaves the class sizes to the combiner.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from nx_anisodiff.data.tasks import Classes
from nx_anisodiff.data.tasks.base import Targets
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.cg import Convergence
from nx_anisodiff.graph.linalg.matrices import Floats, divide, membership, softmax, unit_sum_rows
from nx_anisodiff.methods.diffusion import joint
from nx_anisodiff.methods.laplace import laplace
from nx_anisodiff.methods.mbo import shortening, threshold_rounds
from nx_anisodiff.methods.poisson import poisson
from nx_anisodiff.methods.scoring import to_estimates, to_scores
from nx_anisodiff.methods.solution import Solution, in_order

from .base import Evidence, Fold, View
from .priors import PATHS_PER_EDGE

# AND draws the sharper boundaries, and Poisson learning is the steadier with few labels.
_POISSON_SHARE = 0.2
# With fewer triangles per edge than this, smoothing q has nothing to go by.
_TRIANGLES_PER_EDGE = 0.2
# The fourth powers of a kernel's weights are those of a kernel half as wide. They slow AND down,
# so it then goes on until only this share of the nodes still changes.
_SHARPENING, _SETTLE = 4, 0.005
# Threshold dynamics counts fully if it shrinks the cut to the first share, and not at the second.
# Sizes that the user gave may lengthen the cut somewhat.
_CUT_RATIOS, _CUT_RATIOS_IF_GIVEN = (0.75, 0.85), (1.4, 1.8)


def along_edges(view: View) -> Iterator[Evidence]:
    return _both(view, view.data.graph, "", "edges")


def fused(view: View) -> Iterator[Evidence]:
    return _both(view, with_similar_nodes(view), " between similar nodes", "edges and features")


def harmonic(view: View) -> Iterator[Evidence]:
    yield _vote(view, "harmonic interpolation", "edges", _harmonic(view, view.data.graph))


def fused_harmonic(view: View) -> Iterator[Evidence]:
    estimates = _harmonic(view, with_similar_nodes(view))
    yield _vote(view, "interpolation between similar nodes", "edges and features", estimates)


def anisotropic(view: View) -> Iterator[Evidence]:
    yield _vote(view, "AND", "edges", _and(view, view.data.graph))


def sharpened(view: View) -> Iterator[Evidence]:
    scores = _and(view, _raised(view.data.graph, _SHARPENING), _SETTLE)
    yield _vote(view, "AND on sharpened weights", "edges", scores)


def flattened(view: View) -> Iterator[Evidence]:
    yield _vote(view, "AND on flattened weights", "edges", _and(view, _raised(view.data.graph, 0)))


def clusters(view: View, prior: Floats) -> Iterator[Evidence]:
    """Let the clusters' own boundaries finish the answer, as far as that cuts the graph better."""
    graph = view.data.graph

    def finished(fold: Fold) -> Floats:
        labels = fold.shown
        assert isinstance(labels, Classes)
        first = softmax(prior[:, view.folds.index(fold)] * np.float32(labels.sharpness / 2))
        if not len(labels):
            return first
        u = threshold_rounds(graph, labels, first, labels.shares, shortening(12, 36))
        cut, guessed = _normalised_cut(graph, u), labels.priors is None
        ratio = cut / (_normalised_cut(graph, first) + 1e-12)
        weight = np.interp(ratio, _CUT_RATIOS if guessed else _CUT_RATIOS_IF_GIVEN, [1, 0])
        if weight and guessed:
            freed = threshold_rounds(graph, labels, u, None, [10] * 8)
            u = freed if _normalised_cut(graph, freed) < cut else u  # unless a class melts away
        u = unit_sum_rows((u - u.min(axis=1, keepdims=True)) ** 2)
        return first + weight * (u - first)

    yield _vote(view, "threshold dynamics", "edges", view.block(finished))


def with_similar_nodes(view: View) -> Graph:
    """The graph with further edges between similar nodes, if the budget allows the search."""
    features = view.data.features
    return features.fused_graph() if features and view.budget.search else view.data.graph


def _vote(view: View, name: str, basis: str, scores: Floats) -> Evidence:
    logits = view.task.logits(scores) if isinstance(view.task, Classes) else view.logits(scores)
    return Evidence(name, basis, logits.astype(np.float32, copy=False), votes=True)


def _both(view: View, graph: Graph, where: str, basis: str) -> Iterator[Evidence]:
    sharp = _and(view, graph)
    if share := _POISSON_SHARE * view.budget.scarcity:
        blend = sharp + share * (_spread(view, partial(poisson, **view.options), graph) - sharp)
        yield _vote(view, f"AND blended with Poisson learning{where}", basis, blend)
    yield _vote(view, f"AND{where}", basis, sharp)._replace(prior=float(not share))


def _harmonic(view: View, graph: Graph) -> Floats:
    return _spread(view, partial(laplace, solver="cg", **view.options), graph)


def _and(view: View, graph: Graph, settle: float | None = None) -> Floats:
    """AND, with bounded work on edges and triangles."""
    n_steps = view.budget.n_steps
    smooth = graph.remember(_smoothable, partial(_smoothable, graph.ordered))
    # Nothing is stretched: a source evens out the classes, and the combiner sets its scale.
    solve = partial(
        joint,
        math.inf,
        True,
        False,
        n_steps=n_steps * 8 if settle else n_steps,
        delta=1.0,
        settle=settle,
        refresh_every=min(20, n_steps // 2),
        q_bandwidth=4.0,
        q_steps=3 if smooth else 0,
    )
    return _spread(view, solve, graph)


def _smoothable(graph: Graph) -> bool:
    few_paths = graph.triangles.n_paths <= PATHS_PER_EDGE * len(graph.edges)
    return few_paths and graph.triangles.count >= _TRIANGLES_PER_EDGE * len(graph.edges)


def _spread(view: View, solve: Callable[[Graph, Targets], Solution], graph: Graph) -> Floats:
    """The scores of the classes, or how far other targets lie from their mean. 0 says nothing.

    Each fold holds other nodes fixed and finds its own diffusivity, so they share no product.
    """

    def of_one(fold: Fold) -> Floats:
        shown = fold.shown
        if not len(shown):
            return np.zeros((len(graph), len(shown.names)), np.float32)
        if isinstance(shown, Classes):
            shown = replace(shown, priors=np.ones(len(shown.names)))
            solution = in_order(solve, graph, shown)
            scores, converged = to_scores(graph, shown, solution, balance=False)
            scores = _evened(graph, shown, scores)
        else:
            solution = in_order(solve, graph, shown)
            scores, converged = to_estimates(graph, shown, solution)
            scores = (scores - fold.mean) * graph.reached_from(shown.rows)[:, np.newaxis]
        view.solves.append(Convergence(converged, solution.n_iter))
        return scores.astype(np.float32, copy=False)

    return view.block(of_one)


def _evened(graph: Graph, labels: Classes, scores: Floats) -> Floats:
    """Give every class the same total. Two imagined nodes keep that from swaying a tiny graph."""
    marks = labels.labelled
    beside, lent = (graph.P @ np.column_stack([marks, divide(marks, graph.degree)])).T
    # A labelled row counts as the mean of its neighbours, not as the spike that it is.
    lenders = np.flatnonzero(lent)
    totals = np.einsum("ij->j", scores, dtype=float) + 2 - labels.counts
    totals += np.einsum("i,ij->j", (lent * graph.degree)[lenders], scores[lenders])
    scores *= (totals.min() / totals).astype(scores.dtype)
    # The totals correct for the labels' unequal reach, which means nothing right beside them.
    close = np.flatnonzero(beside > 0.5)
    undo = totals / totals.max() / np.sqrt(np.maximum(labels.counts, 1))
    scores[close] *= (undo / undo.max()) ** (2 * beside[close, np.newaxis] - 1)
    return unit_sum_rows(scores)


def _raised(graph: Graph, power: float) -> Graph:
    """The graph with its weights raised to a power."""

    def compute() -> Graph:
        raised = graph.reweighted(graph.raised(power))
        raised.component = graph.component
        raised.ordered.triangles = graph.ordered.triangles
        return raised

    return graph.remember((_raised, power), compute)


def _normalised_cut(graph: Graph, u: Floats) -> float:
    """The share of each class's weight that leaves it, summed (Shi and Malik 2000)."""
    members = membership(u.argmax(axis=1), u.shape[1])
    inside = (members.T @ (graph.weights @ members)).diagonal()
    return float((1 - divide(inside, members.T @ graph.degree)).sum())
