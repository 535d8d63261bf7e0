"""Solve a grounded graph Laplacian: by lean steps first, and by multigrid if those stall."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from nx_anisodiff._utils.threads import one_core

from . import cg
from .cg import LastColumn, Solved, solve_in_slices
from .engine import Engine, Laplacian
from .lean import LeanCG, LeanSystem, Stalled
from .matrices import Floats, Ints, Mask
from .multigrid import DIRECT_UP_TO, Level, coarsen, multigrid_steps

# A lean solve that takes more steps than this has stalled.
_LEAN_STEPS = 300
# The largest value lies at a label, and answers turn on far smaller ones. So a looser tolerance
# would move them, and save only a few cheap steps.
_LOOSEST_LEAN_TOL = 3e-5


@dataclass(eq=False)
class GroundedLaplacian:
    """L, to be solved for the `free` nodes while the others keep their values.

    Every component with a free node needs a node that is grounded or not free.
    """

    engine: Engine
    dtype: type
    L: Laplacian
    degree: Floats
    free: Mask
    #: Where each patch of nodes starts, if they are numbered by patch. Lean steps need that.
    bounds: Ints | None = None

    def interpolate(
        self, rows: Ints, values: Floats, tol: float, max_iter: int, last: LastColumn = None
    ) -> Solved:
        """The u that has these `values` on these `rows`, and L u = 0 on the free ones."""
        return self._solve(rows, values, tol, max_iter, last)

    def solve(self, sources: Floats, tol: float, max_iter: int, last: LastColumn = None) -> Solved:
        """The u with L u = sources on the free rows, and 0 on the others."""
        return self._solve(None, sources, tol, max_iter, last)

    @cached_property
    def _levels(self) -> Level:
        return coarsen(self.engine, self.L.astype(self.dtype), self.free)

    @cached_property
    def _lean(self) -> LeanSystem | None:
        if self.bounds is None or len(self.free) <= DIRECT_UP_TO:
            return None
        with one_core(), np.errstate(all="ignore"):  # an overflow stalls the solve
            return LeanSystem.of(
                self.engine, self.L, self.degree, self.free, self.bounds, self.dtype
            )

    def _first_guess(self, rows: Ints | None, given: Floats, lean: bool = False) -> Floats:
        u = self.engine.zeros(len(self.free), given.shape[1])
        if rows is not None:
            if lean:  # so that a column that is spared starts no worse than these
                u[:] = self.engine.block(given.mean(axis=0, keepdims=True))
                u[np.flatnonzero(~self.free)] = 0
            u[rows, : given.shape[1]] = given
        return u

    def _solve(
        self, rows: Ints | None, given: Floats, tol: float, max_iter: int, last: LastColumn
    ) -> Solved:
        """What is `given` are the values on the `rows` or, without any, the sources."""
        engine, n = self.engine, len(self.free)

        def residual_of(L: Laplacian, part: Floats, gain: Floats) -> cg.BlockMap:
            rhs = engine.block(part) if rows is None else None
            return lambda x, out: engine.relax(L, x, rhs, out, gain, keep=0)

        def by_lean_steps(system: LeanSystem, part: Floats) -> Solved:
            u, steps = (
                self._first_guess(rows, part, lean=True),
                LeanCG(engine, system, part.shape[1]),
            )
            L = replace(self.L, diagonal=self.degree + self.L.ground)
            residual = residual_of(L, part, system.unscale.data)
            state = cg.solve(steps, residual, u, min(tol, _LOOSEST_LEAN_TOL), _LEAN_STEPS)
            if not state.converged:
                raise Stalled
            return u, state

        def by_multigrid(part: Floats) -> Solved:
            u = self._first_guess(rows, part)
            steps = multigrid_steps(engine, self._levels, part.shape[1])
            residual = residual_of(self.L, part, self.free.astype(float))
            return u, cg.solve(steps, residual, u, tol, max_iter)

        # Whoever allows few iterations gets those of multigrid, which go further.
        if max_iter >= _LEAN_STEPS and self._lean:
            with suppress(Stalled):
                return solve_in_slices(partial(by_lean_steps, self._lean), given, n, last)
        return solve_in_slices(by_multigrid, given, n)
