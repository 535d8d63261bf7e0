"""The named methods as sources: they spread the labels, and mend guesses from outside.

For classes they treat all as equally large, which leaves the class sizes to the combiner.

How far to mend follows from the guesses alone. Mistakes that are made node by node lower the
correlation between neighbours and between nodes two steps apart by the same factor, so the two
correlations show how much of a node's own guess is noise: the nugget effect of geostatistics.
A node that truly differs from its neighbours looks just like such noise, so that is an upper bound.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.tasks import Classes, Task
from nx_anisodiff.data.tasks.base import Targets
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.cg import Convergence
from nx_anisodiff.graph.linalg.matrices import (
    Floats,
    Mask,
    divide,
    membership,
    softmax,
    unit_sum_rows,
    with_data,
)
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


_ALPHA, _BOLD_ALPHA, _STEPS = 0.95, 0.85, 10
# Neighbours count in full if their guesses may be correlated so much.
_CORRELATED = 0.1
# Guesses that are surely not may be mere noise. The labels must make up so many nats for them.
_SUSPICION = 8
# Each node is taken to have so many more neighbours, who say nothing. One voice cannot outvote it.
_SILENT_NEIGHBOURS = 1.5
# Between these shares of neighbours that are guessed alike, the mending goes from none to all.
_AGREEMENT = 0.2, 0.4
# A class that is guessed more rarely than this is less often guessed by mistake.
_COMMON = 1 / 3


def outside_guesses(view: View) -> Iterator[Evidence]:
    data, shown = view.data, view.task
    assert data.guesses
    guess, n_classes = data.guesses.of(shown.names), len(shown.names)
    if not (guessed := np.asarray(guess.any(axis=1))).any():
        raise AnisodiffError(
            f"guesses gives no node a score for any of the classes {shown.names[:20]!r}. It has "
            f"the classes {data.guesses.classes[:20]!r}. Spell them alike, and give some a score."
        )
    graph = with_similar_nodes(view)
    n_steps = int(min(_STEPS / guessed.mean(), max(view.budget.n_steps, _STEPS)))
    own, nearby = _weights(graph, guess, guessed)
    if view.of_version_1:  # it mends without those three cautions
        mended = own * guess + nearby * (graph.P.spread(guess, _BOLD_ALPHA, n_steps) - guess)
    else:
        mended = _mended(graph, guess, own, nearby, n_steps)
    mended = unit_sum_rows(mended)

    def credit(taught: Task) -> float:
        """Twice the chance that half of the guesses are informed, and not none; at most 1."""
        taught = taught.subset(np.flatnonzero(mended[taught.rows].sum(axis=1)))
        right = mended[taught.rows].argmax(axis=1) == taught.given
        odds = np.log(0.5 + 0.5 * n_classes * right).sum() - _SUSPICION * (1 - nearby)
        return float(min(1, 2 / (1 + np.exp(-odds.clip(-30, 30)))))

    trust = np.array([[fold.trained("guesses", credit)] for fold in view.folds], np.float32)
    n_seen = data.guesses.n_seen
    heard = np.array([[f.taught is None or len(f.taught) >= n_seen] for f in view.folds])

    def vote(name: str, scores: Floats, prior: float | Floats) -> Evidence:
        logits = view.silence() + heard * shown.logits(scores)[:, np.newaxis]
        return Evidence(name, "guesses", logits, votes=True, prior=prior)

    yield vote("the guesses", 0.9 * guess + 0.1 / n_classes, 0.0)
    yield vote("the guesses, diffused", mended, trust)


def _mended(graph: Graph, guess: Floats, own: float, nearby: float, n_steps: int) -> Floats:
    guessed = np.asarray(guess.any(axis=1, keepdims=True))
    degree = graph.P.n_neighbors[:, np.newaxis]
    heard = (_ALPHA * degree / (degree + _SILENT_NEIGHBOURS)).astype(np.float32)
    others = np.zeros_like(guess)
    for _ in range(n_steps):
        others = heard * (graph.P @ (guess + others))
    best = ((guess == guess.max(axis=1, keepdims=True)) & guessed).astype(np.float32)
    around = graph.P @ best
    agreement = divide(np.sum(best * around), np.sum(guessed * around))
    trust = nearby * np.where(guessed, np.interp(agreement, _AGREEMENT, (0, 1)), 1)
    kept = np.minimum(1, divide(own * _COMMON, guess[guessed[:, 0]].mean(axis=0)))
    return (guess + trust * (others - (1 - kept) * guess)).astype(np.float32)


def _weights(graph: Graph, guess: Floats, guessed: Mask) -> tuple[float, float]:
    """What a node's own guess counts for, and what those nearby do, each from 0 to 1."""
    W, present = graph.weights, guessed.astype(np.float32)
    x = (guess - guess[guessed].mean(axis=0)) * present[:, np.newaxis]
    squares = np.einsum("ij,ij->i", x, x, dtype=float)
    around, mass = graph.P @ x, (graph.P @ present[:, np.newaxis])[:, 0].astype(float)
    # Two steps may lead back to where they began, which says nothing.
    back = with_data(W, divide(W.data, graph.degree[W.indices]) ** 2).sum(axis=1)
    one = divide(np.einsum("ij,ij", x, around, dtype=float), mass @ present)
    two = divide(
        np.einsum("ij,ij", around, around, dtype=float) - back @ squares,
        np.maximum(mass @ mass - back @ present, 1),
    )
    one, two = divide(np.array([one, two]), squares[guessed].mean())
    n_pairs = (mass * graph.P.n_neighbors) @ present / 2
    error = 2 / max(n_pairs * (np.count_nonzero(x.any(axis=0)) - 1), 1) ** 0.5
    nearby = float(np.clip((one + error) / _CORRELATED, 0, 1))
    signal = one**2 / (two - error) if two - error > one**2 else 1
    return float(max(signal, 1 - nearby, _CORRELATED)), nearby
