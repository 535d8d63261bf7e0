"""Solve a grounded graph Laplacian: by lean steps, and by aggregation multigrid if those stall.

Jacobi steps remove the error that varies from node to node. What is left is nearly constant on
strongly tied groups, and is solved for on the smaller graph of those groups, recursively. Two CG
steps on a coarse level (the K-cycle of Notay and Vassilevski 2008) keep the number of iterations
from growing with the graph's diameter or the range of its weights.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from nx_anisodiff._utils.threads import one_core

from . import cg
from .cg import BlockMap, FlexibleCG, LastColumn, Solved, solve_in_slices
from .engine import LEFT_OUT, UNASSIGNED, Engine, Laplacian
from .lean import LeanCG, LeanSystem, Stalled
from .matrices import Csr, Floats, Ints, Mask, diagonal, divide, membership, reduce_rows

DIRECT_UP_TO = 150
_DAMPING = 0.8
# Jacobi alone settles a node that has this share of its weight in the ground.
_WELL_GROUNDED = 0.3
# A level gets two steps only if it is this much smaller, which bounds the cost of a cycle.
_SHRINKAGE_FOR_TWO_STEPS = 2.5


@dataclass(frozen=True, eq=False)
class Level:
    """A Laplacian on its `free` nodes, and the smaller ones below it. No solve changes it."""

    L: Laplacian
    free: Mask
    #: The inverse of a small level; of a larger one, a Jacobi step from zero.
    first_guess: Csr
    coarse: "Level | None" = None
    #: From the groups that are the coarse level's nodes to their members, and back.
    spread: Csr | None = None
    gather: Csr | None = None


def coarsen(engine: Engine, L: Laplacian, free: Mask) -> Level:
    """The levels for `L` restricted to the `free` nodes."""
    weights, n, dtype = L.weights, len(free), L.weights.dtype
    if n <= DIRECT_UP_TO:
        return Level(L, free, _direct_inverse(L, free))
    totals = engine.row_sums(weights) + L.ground
    ground = L.ground if free.all() else L.ground + weights @ (~free).astype(dtype)
    loose = free & (ground < _WELL_GROUNDED * totals)
    jacobi_step = diagonal(divide(_DAMPING * free, totals).astype(dtype))

    group = np.where(loose, np.int32(UNASSIGNED), np.int32(LEFT_OUT))
    n_groups = engine.aggregate(weights, reduce_rows(np.maximum, weights), group)
    if n_groups == 0:
        return Level(L, free, jacobi_step)
    spread = membership(group, n_groups, dtype)
    gather = spread.T.tocsr()
    coarse_weights, lost = engine.contract(weights, gather, group)
    coarse_L = Laplacian(coarse_weights, (gather @ L.ground + lost).astype(dtype))
    coarse = coarsen(engine, coarse_L, np.ones(n_groups, bool))
    return Level(L, free, jacobi_step, coarse, spread, gather)


def multigrid_steps(engine: Engine, level: Level, width: int) -> FlexibleCG:
    """For the level's Laplacian and blocks of `width` columns, with a cycle to precondition."""
    dtype = level.L.weights.dtype
    minus_free = -level.free.astype(dtype)

    def apply(x: Floats, out: Floats) -> None:
        engine.relax(level.L, x, None, out, minus_free, keep=0)

    cycle = _cycle(engine, level, width)
    return FlexibleCG(engine, apply, cycle, len(level.free), width, dtype, underestimate=1)


def _cycle(engine: Engine, level: Level, width: int) -> BlockMap:
    if level.coarse is None:
        return partial(engine.product, level.first_guess)
    L, n, n_groups = level.L, len(level.free), len(level.coarse.free)
    coarse = multigrid_steps(engine, level.coarse, width)
    two_steps = n_groups > DIRECT_UP_TO and (
        L.weights.nnz + n >= _SHRINKAGE_FOR_TWO_STEPS * (level.coarse.L.weights.nnz + n_groups)
    )
    mask, damped = level.free.astype(L.weights.dtype), level.first_guess.data
    smoothed = engine.zeros(n, width, L.weights.dtype)

    def cycle(rhs: Floats, out: Floats) -> None:
        engine.product(level.first_guess, rhs, smoothed)
        engine.relax(L, smoothed, rhs, out, mask, keep=0)
        engine.product(level.gather, out, coarse.residual)
        if two_steps:
            coarse.restart()
            coarse.step()
        else:
            coarse.precondition(coarse.residual, coarse.solution)
        engine.product(level.spread, coarse.solution, smoothed, add=smoothed)
        engine.relax(L, smoothed, rhs, out, damped, keep=1)

    return cycle


# Where weights underflow, the solve ends as not converged.
@np.errstate(divide="ignore", over="ignore", invalid="ignore")
def _direct_inverse(L: Laplacian, free: Mask) -> Csr:
    weights = L.weights.toarray().astype(np.float64)
    inverse, inside = np.zeros_like(weights), np.ix_(free, free)
    if free.any():
        inverse[inside] = _invert(weights[inside], (L.ground + weights[:, ~free].sum(axis=1))[free])
    return Csr(inverse.astype(L.weights.dtype))


def _invert(weights: Floats, ground: Floats) -> Floats:
    """Invert by halves with no subtraction, so that every entry is accurate however small.

    Eliminating nodes from a grounded Laplacian leaves a grounded Laplacian, whose diagonal follows
    from its weights and need not be updated (Grassmann, Taksar and Heyman 1985).
    """
    if len(ground) == 1:
        return 1 / ground[:, np.newaxis]
    half = len(ground) // 2
    across = weights[:half, half:]
    first = _invert(weights[:half, :half], ground[:half] + across.sum(axis=1))
    exits = first @ across
    second = _invert(
        weights[half:, half:] + across.T @ exits, ground[half:] + ground[:half] @ exits
    )

    inverse = np.empty_like(weights)
    inverse[half:, half:] = second
    inverse[:half, half:] = exits @ second
    inverse[half:, :half] = inverse[:half, half:].T
    inverse[:half, :half] = first + inverse[:half, half:] @ exits.T
    return inverse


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
