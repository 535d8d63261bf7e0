"""Solve a grounded graph Laplacian: by lean steps first, and by multigrid if those stall."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from nx_anisodiff._utils.threads import one_core

from . import cg
from .cg import Convergence, FlexibleCG, LastColumn, solve_in_slices
from .engine import Engine, Laplacian
from .lean import LeanCG, LeanSystem, Stalled
from .matrices import Csr, Floats, Ints, Mask
from .multigrid import DIRECT_UP_TO, Level, coarsen, multigrid_system

#: For some columns, and whether the steps will be lean: the first guess and the right-hand side.
Start = Callable[[Floats, bool], tuple[Floats, Floats | None]]

# A lean solve that takes more steps than this has stalled.
_LEAN_STEPS = 300
# The largest value lies at a label, and answers turn on far smaller ones. So a looser tolerance
# would move them, and save only a few cheap steps.
_LOOSEST_LEAN_TOL = 3e-5


@dataclass(eq=False)
class GroundedLaplacian:
    """L + diag(ground), to be solved for the `free` nodes while the others keep their values.

    Every component with a free node needs a node that is grounded or not free.
    """

    engine: Engine
    dtype: Any
    weights: Csr
    degree: Floats
    ground: Floats
    free: Mask
    #: Where each patch of nodes starts, if they are numbered by patch. Lean steps need that.
    bounds: Ints | None

    def interpolate(
        self, rows: Ints, values: Floats, tol: float, max_iter: int, last: LastColumn = None
    ) -> tuple[Floats, Convergence]:
        """The u that has these `values` on these `rows`, and L u = 0 on the free ones."""

        def start(part: Floats, lean: bool) -> tuple[Floats, None]:
            u = self.engine.zeros(len(self.free), part.shape[1])
            if lean:  # so that a column that is spared starts no worse than these
                u[:] = self.engine.block(part.mean(axis=0, keepdims=True))
                u[np.flatnonzero(~self.free)] = 0
            u[rows, : part.shape[1]] = part
            return u, None

        return self._solve(start, values, tol, max_iter, last)

    def solve(
        self, sources: Floats, tol: float, max_iter: int, last: LastColumn = None
    ) -> tuple[Floats, Convergence]:
        """The u with L u = sources on the free rows, and 0 on the others."""

        def start(part: Floats, lean: bool) -> tuple[Floats, Floats]:
            return self.engine.zeros(*part.shape), self.engine.block(part)

        return self._solve(start, sources, tol, max_iter, last)

    @cached_property
    def _laplacian(self) -> Laplacian:
        return Laplacian(self.weights, self.ground)

    @cached_property
    def _levels(self) -> Level:
        return coarsen(self.engine, self._laplacian.astype(self.dtype), self.free)

    @cached_property
    def _lean(self) -> LeanSystem | None:
        if self.bounds is None or len(self.free) <= DIRECT_UP_TO:
            return None
        with one_core(), np.errstate(all="ignore"):  # an overflow stalls the solve
            return LeanSystem.of(
                self.engine, self._laplacian, self.degree, self.free, self.bounds, self.dtype
            )

    def _solve(
        self, start: Start, given: Floats, tol: float, max_iter: int, last: LastColumn
    ) -> tuple[Floats, Convergence]:
        engine, n = self.engine, len(self.free)

        def residual_of(L: Laplacian, rhs: Floats | None, gain: Floats) -> cg.BlockMap:
            return lambda x, out: engine.relax(L, x, rhs, out, gain, keep=0)

        def by_lean_steps(system: LeanSystem, part: Floats) -> tuple[Floats, Convergence]:
            (u, rhs), steps = start(part, True), LeanCG(engine, system, part.shape[1])
            L = replace(self._laplacian, diagonal=self.degree + self.ground)
            residual = residual_of(L, rhs, system.unscale.data)
            state = cg.solve(steps, residual, u, min(tol, _LOOSEST_LEAN_TOL), _LEAN_STEPS)
            if not state.converged:
                raise Stalled
            return u, state

        def by_multigrid(part: Floats) -> tuple[Floats, Convergence]:
            u, rhs = start(part, False)
            system = multigrid_system(engine, self._levels, u.shape[1])
            residual = residual_of(self._laplacian, rhs, self.free.astype(np.float64))
            return u, cg.solve(FlexibleCG(engine, system, u.shape), residual, u, tol, max_iter)

        # Whoever allows few iterations gets those of multigrid, which go further.
        if max_iter >= _LEAN_STEPS and self._lean:
            with suppress(Stalled):
                return solve_in_slices(partial(by_lean_steps, self._lean), given, n, last)
        return solve_in_slices(by_multigrid, given, n)
