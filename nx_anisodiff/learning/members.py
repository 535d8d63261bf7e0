"""The members of the pool: diffusions and regressions that each give every node a guess.

All of them treat the classes as equally large, which leaves the class sizes to the pool.
"""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ..features import Features
from ..graph import Graph
from ..linalg.cg import Convergence
from ..linalg.matrices import Floats, unit_sum_rows, with_data
from ..linalg.threads import one_core
from ..methods.diffusion import RESOLUTION, and_
from ..methods.poisson import poisson
from ..methods.scoring import to_scores
from ..methods.solution import Solution
from ..targets import Classes, Targets
from . import constants as k
from .kernel_graphs import from_a_kernel
from .self_training import regression, regression_on_telling_columns, regression_with_diffusion

#: Returns rows that sum to 1 or, where it has no answer, to 0; and how its solver ended, if any.
Guesser = Callable[[Classes], tuple[Floats, Convergence]]


class Member(NamedTuple):
    """A weighted mean of some guessers. Members may share one, which then runs once."""

    name: str
    #: What it draws on: "edges", "features" or "edges and features".
    source: str
    parts: Mapping[Any, float]
    #: Its weight in the pool before any label has spoken. A rival has none.
    favour: float = 0


def line_up(graph: Graph, labels: Classes, **solver_options: Any) -> tuple[list[Member], float]:
    """The members that suit this graph, and how loyal the pool should be to the favourites."""

    far = bool(np.median(labels.counts) < k.LABELS_FOR_CLUSTERS[1]) and from_a_kernel(graph)

    def blend(on: Graph) -> dict[Guesser, float]:
        solvers = partial(anisotropic, far=far), partial(poisson, **solver_options)
        guessers = (partial(_diffuse, solve, on) for solve in solvers)
        return dict(zip(guessers, (k.AND_SHARE, 1 - k.AND_SHARE), strict=True))

    edges = Member("AND blended with Poisson learning", "edges", blend(graph), favour=1)
    features = graph.features
    if not (features and features.own.known.any()):
        and_alone = Member("AND", "edges", {next(iter(edges.parts)): 1})
        return [edges, and_alone, *_other_readings(graph)], k.LOYALTY

    search, linear = len(labels) < k.PLENTY_OF_LABELS, _suits_a_linear_model(features)
    fused = features.fused_graph if search else graph
    own = Member("regression on the features", "features", {partial(regression, features.own): 1})
    smoothed = {partial(regression_with_diffusion, features.smoothed, fused): 1.0}
    both = [Member("regression on smoothed features, diffused", "edges and features", smoothed)]
    if search and linear < 1:
        both.append(Member("diffusion between similar nodes", "edges and features", blend(fused)))
    if not graph.weights.nnz:
        both = [member._replace(source="features") for member in both]
    alone = [own]
    if features.own.columns.shape[1] > 1:
        telling = {partial(regression_on_telling_columns, features.own): 1.0}
        alone.append(Member("regression on the most telling columns", "features", telling))
    if features.follow_edges:
        shares = [linear, 1 - linear] if len(both) == 2 else [1]
        both = [member._replace(favour=share) for member, share in zip(both, shares, strict=True)]
        sure = features.own.directional or from_a_kernel(graph)
        rivals = [*alone, edges._replace(favour=0)] if graph.weights.nnz else alone
        return [*both, *rivals], k.LOYALTY if sure else k.LOYALTY_TO_A_HEDGE

    # One of the two sources is probably useless, and there is no telling which without labels.
    hedge = [own._replace(favour=1), edges, both[0], *alone[1:]]
    if search:
        similar = features.own_graph
        regressed = {partial(regression_with_diffusion, features.own, similar): 1.0}
        parts = regressed if linear > 0.5 else blend(similar)
        hedge.append(Member("diffusion between similar features", "features", parts, 0.5))
    return hedge, k.LOYALTY_TO_A_HEDGE


def anisotropic(
    graph: Graph, targets: Targets, settle: float | None = None, far: bool = False
) -> Solution:
    """AND, with bounded work on edges and triangles. Labels that must go `far` get more."""
    n_edges = len(graph.edges)
    most, visits = k.FAR_STEPS_AND_VISITS if far else (k.AND_STEPS, k.EDGE_VISITS)
    most = k.PACED_STEPS if settle else most
    n_steps = int(np.clip(visits / max(n_edges, 1), k.FEWEST_STEPS, most))
    smooth = graph.triangles.n_paths <= k.PATHS_PER_EDGE * n_edges
    smooth = smooth and graph.triangles.count >= k.TRIANGLES_PER_EDGE * n_edges
    every, q_steps = min(20, n_steps // 3), 3 * smooth
    return and_(
        graph, targets, n_steps=n_steps, settle=settle, refresh_every=every, q_steps=q_steps
    )


def _other_readings(graph: Graph) -> list[Member]:
    """Other ways of reading the edges: at one step, at two steps, sharpened and flattened."""

    def member(name: str, solve: Callable[..., Solution], on: Graph, favour: float = 0) -> Member:
        return Member(name, "edges", {partial(_diffuse, solve, on): 1}, favour)

    members = [
        member("the nearest labels", partial(_walks, 1), graph),
        member("the neighbours of neighbours", partial(_walks, 2), graph),
    ]
    weights = graph.weights.data
    if not len(weights) or weights.max() <= 2 * weights.min():  # as when some arcs go both ways
        return members
    spread, from_kernel = np.log(weights).std(), from_a_kernel(graph)
    wide = spread > k.WIDE_SPREAD
    blunt = spread < k.WIDE_SPREAD_OF_A_KERNEL if from_kernel else not wide
    if blunt and weights.max() < 1e10 * weights.min() and len(graph.edges) < k.EDGES_TO_SHARPEN:
        slowly, sharp = partial(anisotropic, settle=k.SETTLE), _raised(graph, k.SHARPENING)
        members.append(member("AND on sharpened weights", slowly, sharp, float(from_kernel)))
    if wide or not from_kernel:
        favour = 0.5 * (wide and not from_kernel)
        members.append(member("AND on flattened weights", anisotropic, _raised(graph, 0), favour))
    return members


def _raised(graph: Graph, power: float) -> Graph:
    """The graph with its weights raised to a power."""

    def compute() -> Graph:
        W = graph.weights
        raised = graph.reweighted(with_data(W, (W.data / W.data.max()) ** power))
        raised.triangles, raised.component = graph.triangles, graph.component
        return raised

    return graph.remember((_raised, power), compute)


def _suits_a_linear_model(features: Features) -> float:
    """From 0 for a few effective dimensions, to 1 for many."""
    if features.own.directional:
        return 1
    with one_core():
        spread = (features.own.rows.T @ features.own.rows).astype(float)
    dimensions = np.trace(spread) ** 2 / (spread**2).sum()
    return float(
        np.interp(np.log(dimensions), np.log([k.FEW_DIMENSIONS, k.MANY_DIMENSIONS]), [0, 1])
    )


def _diffuse(
    solve: Callable[..., Solution], graph: Graph, labels: Classes
) -> tuple[Floats, Convergence]:
    """Run a method, and give every class the same total."""
    solution = solve(graph, labels)
    scores, converged = to_scores(graph, labels, solution, balance=False)
    # A labelled row counts as the mean of its neighbours, not as the spike that it is.
    rows = labels.rows
    scores[rows] = unit_sum_rows(graph.weights[rows] @ scores)
    totals = np.einsum("ij->j", scores, dtype=float) + k.IMAGINED_NODES
    scores *= (totals.min() / totals).astype(scores.dtype)
    # The totals correct for the labels' unequal reach, which means nothing right beside them.
    beside = (graph.P @ labels.labelled[:, np.newaxis])[:, 0]
    close = np.flatnonzero(beside > 0.5)
    undo = totals / totals.max() / np.sqrt(np.maximum(labels.counts, 1))
    scores[close] *= (undo / undo.max()) ** (2 * beside[close, np.newaxis] - 1)
    scores[rows] = labels.known
    return unit_sum_rows(scores), Convergence(converged, solution.n_iter)


def _walks(stride: int, graph: Graph, labels: Classes) -> Solution:
    """Short walks from the labels, `stride` steps at a time.

    Where linked nodes differ, the neighbours of a neighbour often agree.
    """
    f = labels.Y
    for _ in range(k.LONG_STEPS // 2):
        f = graph.P.walk(f, stride)
        f *= 0.4 * stride
        f[labels.rows] += labels.known
    # What has not arrived by now says nothing, and needs no solve to fill it in.
    return Solution(f + RESOLUTION, True, 0)
