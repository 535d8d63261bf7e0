"""What `auto` chooses among, and in which order of preference."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from ...linalg.cg import Convergence
from ...linalg.matrices import Floats, divide, unit_sum_rows
from ...linalg.walk import transition_matrix
from ...problem import Problem, Solution
from ..diffusion import ald, and_, isotropic
from ..laplace import laplace
from ..poisson import poisson
from ..scoring import to_scores
from .regression import regression, regression_with_diffusion
from .runs import Candidate, Member, Runs

#: The user's edges, or a graph made from the features: the names of attributes of `Features`.
GraphName = Literal["graph", "fused_graph", "own_graph"]


def line_up(problem: Problem) -> tuple[list[Candidate], float]:
    """The candidates, the favourite first; and the standard errors by which another must win."""
    features, margin = problem.features, 1 + 4 / float(np.median(problem.labels.counts))
    if features is None:
        return [_BLEND, _AND, _LAPLACE, _POISSON, _NEARBY, _TWO_HOPS], margin

    alone = _REGRESSION if features.directional else _SIMILAR
    fused = [_SMOOTHED, _FUSED] if features.directional else [_FUSED, _SMOOTHED]
    if not features.graph.weights.nnz:
        return [*fused, _REGRESSION], margin
    if features.follow_edges:
        return [*fused, alone, _BLEND], margin
    # One of the two sources is probably useless, and there is no telling which without labels.
    hedge = Candidate("the edges and the features, each alone", alone.members | _BLEND.members)
    return [hedge, alone, _SELF_TRAINED, _BLEND, _TWO_HOPS, fused[0]], 0.5


def _diffusing(solve: Callable[..., Solution], on: GraphName = "graph") -> Member:
    """Run a method on one of the graphs, and give every class the same total."""

    def member(runs: Runs) -> tuple[Floats, Convergence]:
        problem = runs.problem
        if problem.features is not None:
            problem = replace(problem, graph=getattr(problem.features, on))
        solution = solve(problem, **runs.solver_options if solve in (laplace, poisson) else {})
        scores, converged = to_scores(problem, solution, balance=False)
        # A labelled row counts as the mean of its neighbours, not as the spike that it is.
        rows = problem.labels.rows
        scores[rows] = unit_sum_rows(problem.graph.weights[rows] @ scores)
        scores *= divide(1, np.einsum("ij->j", scores))
        scores[rows] = problem.labels.one_hot
        return unit_sum_rows(scores), Convergence(converged, solution.n_iter)

    return member


def _blend(on: GraphName) -> dict[Member, float]:
    return {_diffusing(ald, on): 2 / 3, _diffusing(poisson, on): 1 / 3}


def _two_hops(problem: Problem) -> Solution:
    """f ← 0.8 P² f + Y. Where linked nodes differ, the neighbours of a neighbour often agree."""
    engine, Y = problem.engine, problem.label_block(problem.dtype)
    P = transition_matrix(engine, problem.graph.weights, Y.dtype) * 0.8**0.5
    f, halfway = engine.block(Y, Y.dtype), engine.block(Y, Y.dtype)
    for _ in range(10):
        engine.product(P, f, halfway)
        engine.product(P, halfway, f, add=Y)
    return Solution(problem.unpad(f), True, 20, resolution=1e-24)


_BLEND = Candidate("anisotropic diffusion blended with Poisson learning", _blend("graph"))
_, _poisson = _BLEND.members  # the same member, so that it runs once for both candidates
_POISSON = Candidate("Poisson learning", {_poisson: 1})
_AND = Candidate("AND", {_diffusing(partial(and_, n_steps=100)): 1})
_LAPLACE = Candidate("Laplace learning", {_diffusing(laplace): 1})
_NEARBY = Candidate("a short diffusion", {_diffusing(partial(isotropic, n_steps=10, delta=0.8)): 1})
_TWO_HOPS = Candidate("the neighbours of neighbours", {_diffusing(_two_hops): 1})

_FUSED = Candidate("diffusion on the graph fused with the features", _blend("fused_graph"))
_SMOOTHED = Candidate("regression on smoothed features, diffused", {regression_with_diffusion: 1})
_SIMILAR = Candidate("diffusion between similar features, without the edges", _blend("own_graph"))
_REGRESSION = Candidate("regression on the features, without the edges", {regression: 1})
_SELF_TRAINED = Candidate(
    "regression diffused between similar features, without the edges",
    {partial(regression_with_diffusion, use_edges=False): 1},
)
