"""Solve for all the columns of a block at once, in rounds of conjugate gradients."""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from nx_anisodiff._utils.progress import advance, stage
from nx_anisodiff._utils.threads import one_core

from .engine import Engine
from .matrices import Floats, divide, slices

BlockMap = Callable[[Floats, Floats], object]  # reads its first argument, fills its second
#: The last column of a solution, from one that has zeros there. A solver may use it to save work.
LastColumn = Callable[[Floats], Floats] | None

# Sixteen float32 numbers fill a cache line. An array of more entries than this outgrows the cache.
_SLICE_WIDTH, _SLICE_FROM = 16, 2_000_000


class Convergence(NamedTuple):
    """How a solver ended."""

    converged: bool
    n_iter: int


Solved = tuple[Floats, Convergence]


class Steps(Protocol):
    """Iterations towards the correction that a `residual` calls for."""

    residual: Floats
    n_iter: int
    #: By what factor the error can be cut before rounding calls for a fresh residual.
    gain_per_round: float

    def restart(self) -> float:
        """Start from zero with the `residual` as it is now. Return the likely largest error."""

    def step(self) -> float:
        """Return the likely largest error that is left."""

    def add_to(self, x: Floats) -> None:
        """Apply the correction."""


class FlexibleCG:
    """`Steps` for a preconditioner that may vary from step to step (Notay 2000).

    `apply` is the action of a symmetric positive definite matrix on blocks of `dtype`, and
    `precondition` roughly that of its inverse. The error can exceed the preconditioned residual by
    the factor `underestimate`.
    """

    _curvature: Floats

    def __init__(
        self,
        engine: Engine,
        apply: BlockMap,
        precondition: BlockMap,
        n_rows: int,
        n_columns: int,
        dtype: type = np.float64,
        underestimate: float = np.inf,
    ) -> None:
        self.engine, self.apply, self.precondition = engine, apply, precondition
        self.residual, self.solution, self._direction, self._image, self._guess = (
            engine.zeros(n_rows, n_columns, dtype) for _ in range(5)
        )
        self.gain_per_round = 4 * float(np.finfo(dtype).eps)
        self._underestimate, self.n_iter = underestimate, 0

    def restart(self) -> float:
        """This takes the first step, since that is what shows the error."""
        return self.step(started=False)

    def step(self, started: bool = True) -> float:
        engine, r, p, image, z = (
            self.engine,
            self.residual,
            self._direction,
            self._image,
            self._guess,
        )
        self.precondition(r, z)
        overlap, _, guess_size = engine.inner(z, image, image)
        engine.combine(1, z, -divide(overlap, self._curvature) if started else 0, p, p)

        self.apply(p, image)
        self._curvature, slope, direction_size = engine.inner(p, image, r)
        length = divide(slope, self._curvature)
        engine.combine(started, self.solution, length, p, self.solution)
        engine.combine(1, r, -length, image, r)
        self.n_iter += 1
        # After k steps CG has met eigenvalues down to about 1 / k², whatever the preconditioner.
        unseen = guess_size * min(self._underestimate, self.n_iter**2)
        return max(float(abs(length).max()) * direction_size, unseen)

    def add_to(self, x: Floats) -> None:
        self.engine.combine(1, x, 1, self.solution, x)


# An overflow ends the solve as not converged.
@np.errstate(over="ignore", invalid="ignore")
def solve(cg: Steps, residual_of: BlockMap, x: Floats, tol: float, max_iter: int) -> Convergence:
    """Improve the float64 block `x` in place, until its error is below ``tol * max|x|``.

    Each round recomputes the true residual in float64 and solves for a correction in the steps'
    own precision, so float32 speeds the work without limiting its accuracy. The solve has converged
    when a round finds at its start that no entry needs to change by more than the tolerance.
    """
    previous_error = np.inf
    with stage("solving", math.ceil(-math.log10(tol)), "digit"):
        while cg.n_iter < max_iter:
            scale = float(max(x.max(), -x.min()))
            residual_of(x, cg.residual)
            error = first_error = cg.restart()
            if error <= tol * scale:
                return Convergence(True, cg.n_iter)
            scale = scale or error
            goal = max(tol * scale / 2, cg.gain_per_round * error)
            while goal < error < np.inf and cg.n_iter < max_iter:
                error = cg.step()
                if 0 < error < scale < np.inf:
                    advance("digit", to=int(math.log10(scale) - math.log10(error)))
            if not np.isfinite(error):
                break
            cg.add_to(x)
            if first_error >= previous_error:  # rounding allows no more
                break
            previous_error = first_error if previous_error < np.inf else np.finfo(float).max
    return Convergence(False, cg.n_iter)


def solve_from_zero(
    engine: Engine,
    steps: Callable[[int], Steps],
    apply: BlockMap,
    source: Floats,
    tol: float,
    max_iter: int,
) -> Solved:
    """A⁻¹ source, given the action of A on float64 blocks, and `steps` for so many columns."""

    def solve_part(part: Floats) -> Solved:
        rhs, x, image = engine.block(part), engine.zeros(*part.shape), engine.zeros(*part.shape)

        def residual_of(x: Floats, out: Floats) -> None:
            apply(x, image)
            engine.combine(1, rhs, -1, image, out)

        return x, solve(steps(part.shape[1]), residual_of, x, tol, max_iter)

    return solve_in_slices(solve_part, source, len(source))


def column_slices(n_rows: int, n: int) -> list[slice]:
    """Of an array with `n` columns."""
    return slices(n, _SLICE_WIDTH if n_rows * n > _SLICE_FROM else n)


def solve_in_slices(
    solve: Callable[[Floats], Solved], x: Floats, n_rows: int, last: LastColumn = None
) -> Solved:
    out, states = np.zeros((n_rows, x.shape[1])), [Convergence(True, 1)]
    for columns in column_slices(n_rows, x.shape[1] - bool(last)):
        with one_core():
            block, state = solve(x[:, columns])
        out[:, columns] = block[:, : columns.stop - columns.start]
        states.append(state)
    if last:
        out[:, -1] = last(out)
    return out, Convergence(all(s.converged for s in states), max(s.n_iter for s in states))
