"""Laplace learning (Zhu, Ghahramani and Lafferty 2003).

Minimise the Dirichlet energy E(u) = ¼ Σ w_ij ‖u_i − u_j‖², with u = Y on the labelled nodes. The
minimiser is harmonic: every other node holds the weighted mean of its neighbours.
"""

from typing import Literal

import numpy as np

from ..linalg.cg import Convergence
from ..linalg.engine import Laplacian
from ..linalg.laplacian import solve_laplacian
from ..linalg.matrices import Floats, Mask
from ..linalg.walk import after, clamped_steps, transition_matrix
from ..options import CountOrNone, Fraction, Step
from ..problem import Problem, Solution

_CG_LIMIT, _DESCENT_LIMIT = 2000, 100_000
_STEPS_PER_CHECK = 10


def laplace(
    problem: Problem,
    *,
    solver: Literal["cg", "gradient_descent"] = "cg",
    dt: Step = 1.0,
    tol: Fraction = 1e-6,
    max_iter: CountOrNone = None,
) -> Solution:
    u, free = problem.label_block(), problem.reached & ~problem.labelled
    if solver == "cg":
        state = extend_harmonically(problem, u, free, tol, max_iter or _CG_LIMIT)
    else:
        u, state = _descend(problem, u, dt, tol, max_iter or _DESCENT_LIMIT)
    return Solution(problem.unpad(u), *state, resolution=tol)


def extend_harmonically(
    problem: Problem, u: Floats, free: Mask, tol: float = 1e-6, max_iter: int = _CG_LIMIT
) -> Convergence:
    """Fill the `free` rows of the block `u` from the other reached rows, which sum to 1."""
    graph = problem.graph
    L = Laplacian(graph.weights, ground=np.zeros(len(graph)))
    converged, n_iter = solve_laplacian(
        problem.engine,
        L,
        graph.degree,
        u,
        free=free,
        dtype=problem.dtype,
        tol=tol,
        max_iter=max_iter,
    )
    # The exact rows sum to 1, which checks the solver's own estimate of its error.
    converged = converged and _shortfall(problem, u) <= 10 * problem.n_classes * tol
    np.clip(u, 0, 1, out=u)
    return Convergence(converged, n_iter)


def _descend(
    problem: Problem, u: Floats, dt: float, tol: float, max_iter: int
) -> tuple[Floats, Convergence]:
    """Gradient descent u ← u − dt D⁻¹ L u, as in Calder's lecture notes."""
    P = transition_matrix(problem.engine, problem.graph.weights, np.float64)
    steps = clamped_steps(problem.engine, P, u, problem.labels.rows, dt)
    for done in range(0, max_iter, _STEPS_PER_CHECK):
        n_steps = min(_STEPS_PER_CHECK, max_iter - done)
        u = after(n_steps, steps)
        # From zero, u rises to the solution, so what a row lacks of 1 is exactly its error.
        if _shortfall(problem, u) <= tol:
            return u, Convergence(True, done + n_steps)
    return u, Convergence(False, max_iter)


def _shortfall(problem: Problem, u: Floats) -> float:
    return float(abs(1 - np.einsum("ij->i", u)[problem.reached]).max())
