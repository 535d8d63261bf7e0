"""Solve a graph Laplacian system: the step that Laplace and Poisson learning share."""

from typing import Any

import numpy as np

from . import cg
from .engine import Engine, Laplacian
from .matrices import Floats, Mask, with_data
from .multigrid import jacobi_system, multigrid_system


def solve_laplacian(
    engine: Engine,
    L: Laplacian,
    degree: Floats,
    x: Floats,
    *,
    free: Mask,
    rhs: Floats | None = None,
    dtype: Any,
    tol: float,
    max_iter: int,
) -> cg.Convergence:
    """Solve L x = rhs on the `free` rows of the block `x`, in place; other rows keep their values.

    Every component with a free node needs a node that is grounded or not free.
    """
    if engine.can_coarsen:
        weights = with_data(L.weights, L.weights.data.astype(dtype, copy=False))
        working = L if dtype == np.float64 else Laplacian(weights, L.ground.astype(dtype))
        system = multigrid_system(engine, working, free, x.shape[1])
    else:
        system = jacobi_system(engine, L, free, degree)
    mask = free.astype(np.float64)

    def residual_of(x: Floats, out: Floats) -> None:
        engine.relax(L, x, rhs, out, mask, keep=0)

    return cg.solve(engine, system, residual_of, x, tol, max_iter)
