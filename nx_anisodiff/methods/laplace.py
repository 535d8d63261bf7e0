"""Laplace learning (Zhu, Ghahramani and Lafferty 2003).

Minimise the Dirichlet energy E(u) = ¼ Σ w_ij ‖u_i − u_j‖², with u = Y on the labelled nodes. The
minimiser is harmonic: every other node holds the weighted mean of its neighbours.
"""

from collections.abc import Mapping
from typing import Literal

from nx_anisodiff._utils.options import CountOrNone, Fraction, Step
from nx_anisodiff._utils.progress import stage
from nx_anisodiff.data.tasks.base import Targets
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Floats, Mask

from .solution import Solution

CG_LIMIT, _DESCENT_LIMIT = 2000, 100_000
_STEPS_PER_CHECK = 10


def laplace(
    graph: Graph,
    targets: Targets,
    *,
    solver: Literal["cg", "gradient_descent"] = "cg",
    dt: Step = 1.0,
    tol: Fraction = 1e-6,
    max_iter: CountOrNone = None,
) -> Solution:
    """The harmonic function that takes the known values (Zhu, Ghahramani and Lafferty 2003).

    Parameters
    ----------
    graph, targets
        The weights W, and the known rows Y.
    solver : {"cg", "gradient_descent"}
        Preconditioned conjugate gradients, or the plain descent u ← u − dt D⁻¹ L u.
    dt : float
        The step of the descent.
    tol : float
        The largest error that the solver may leave, relative to the largest value.
    max_iter : int or None
        The most iterations; by default 2,000, or 100,000 for the descent.

    Returns
    -------
    Solution
        u, which is 0 in a component without a known node.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> result = ad.propagate(nx.path_graph(5), {0: "a", 4: "b"}, method="laplace")
    >>> result.values[1].round(2).tolist()
    [0.75, 0.25]
    """
    reached, Y = graph.reached_from(targets.rows), targets.sources
    if solver == "gradient_descent":
        return _descend(graph, targets, reached, dt, tol, max_iter or _DESCENT_LIMIT)

    L = graph.laplacian(free=reached & ~targets.labelled)
    # The exact mass is 1 everywhere. That spares the last column, or else checks the solver.
    u, (converged, n_iter) = L.interpolate(
        targets.rows, Y, tol, max_iter or CG_LIMIT, last=lambda u: reached - targets.mass(u)
    )
    converged = converged and _shortfall(targets, u, reached) <= 10 * Y.shape[1] * tol
    # By the maximum principle, only rounding can take u beyond the known values.
    u.clip(min(Y.min(), 0), Y.max(), out=u)
    return Solution(u, converged, n_iter, resolution=tol)


def _descend(
    graph: Graph, targets: Targets, reached: Mask, dt: float, tol: float, max_iter: int
) -> Solution:
    """Gradient descent u ← u − dt D⁻¹ L u, as in Calder's lecture notes."""
    u = targets.Y
    with stage("descending", max_iter, "step"):
        for done in range(0, max_iter, _STEPS_PER_CHECK):
            n_steps = min(_STEPS_PER_CHECK, max_iter - done)
            u = graph.P.exact.walk(u, n_steps, held=targets.rows, step=dt)
            # From zero, the mass rises to 1, so what it lacks bounds the error.
            if _shortfall(targets, u, reached) <= tol:
                return Solution(u, True, done + n_steps, resolution=tol)
    return Solution(u, False, max_iter, resolution=tol)


def _shortfall(targets: Targets, u: Floats, reached: Mask) -> float:
    return float(abs(1 - targets.mass(u)[reached]).max())


def laplace_influence(
    graph: Graph, targets: Targets, row: int, options: Mapping[str, float]
) -> Floats:
    """What each known node adds to u at `row`: the chance that a walk from there meets it first."""
    free = graph.reached_from(targets.rows) & ~targets.labelled
    if not free[row]:
        return (targets.rows == row).astype(float)
    x, _ = graph.laplacian(free).solve(graph.impulse(row), options["tol"] / 100, CG_LIMIT)
    return graph.weights[targets.rows] @ x[:, 0]
