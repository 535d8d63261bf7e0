"""Conjugate gradients for all the columns of a block at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..progress import advance, stage
from .engine import Engine
from .matrices import Floats, divide

BlockMap = Callable[[Floats, Floats], None]  # reads its first argument, fills its second


class Convergence(NamedTuple):
    """How a solver ended."""

    converged: bool
    n_iter: int


@dataclass(frozen=True)
class System:
    """A symmetric positive definite matrix A, known by its action on blocks of `dtype`."""

    apply: BlockMap
    #: An approximation of A⁻¹; None is the identity.
    precondition: BlockMap | None
    #: By what factor the error can exceed the preconditioned residual.
    underestimate: float
    dtype: Any


class ConjugateGradients:
    """Steps towards A · solution = residual, from zero. Fill `residual`, then `restart`.

    This is the flexible variant (Notay 2000), which allows the preconditioner to vary by step.
    """

    def __init__(self, engine: Engine, system: System, shape: tuple[int, ...]) -> None:
        self.engine, self.system = engine, system
        self.residual, self.solution, self._direction, self._image, self._guess = (
            engine.zeros(shape[0], shape[1], system.dtype) for _ in range(5)
        )
        self._curvature: Floats | None = None

    def restart(self) -> None:
        self._curvature = None

    def step(self) -> tuple[float, float]:
        """Return the largest entry of the preconditioned residual, and of the change made."""
        engine, p, image, z = self.engine, self._direction, self._image, self.residual
        if self.system.precondition:
            z = self._guess
            self.system.precondition(self.residual, z)

        overlap, _, guess_size = engine.inner(z, image, image)
        started = self._curvature is not None
        engine.combine(1, z, -divide(overlap, self._curvature) if started else 0, p, p)

        self.system.apply(p, image)
        self._curvature, slope, direction_size = engine.inner(p, image, self.residual)
        length = divide(slope, self._curvature)
        engine.combine(started, self.solution, length, p, self.solution)
        engine.combine(1, self.residual, -length, image, self.residual)
        return guess_size, float(abs(length).max()) * direction_size


def solve(
    engine: Engine, system: System, residual_of: BlockMap, x: Floats, tol: float, max_iter: int
) -> Convergence:
    """Improve the float64 block `x` in place, until its error is below ``tol * max|x|``.

    Each round recomputes the true residual in float64 and solves for a correction in the system's
    own precision, so float32 speeds the work without limiting its accuracy. The solve has converged
    when the first step of a round finds that no entry needs to change by more than the tolerance.
    """
    # An overflow ends the solve as not converged.
    with (
        stage("solving", math.ceil(-math.log10(tol)), "digit"),
        np.errstate(over="ignore", invalid="ignore"),
    ):
        return _refine(engine, system, residual_of, x, tol, max_iter)


def _refine(
    engine: Engine, system: System, residual_of: BlockMap, x: Floats, tol: float, max_iter: int
) -> Convergence:
    cg = ConjugateGradients(engine, system, x.shape)
    gain_per_round = 4 * float(np.finfo(system.dtype).eps)
    n_iter, scale, previous_error = 0, 0.0, np.inf

    def step() -> float:
        nonlocal n_iter, scale
        guess_size, change = cg.step()
        n_iter, scale = n_iter + 1, scale or change
        # After k steps CG has met eigenvalues down to about 1 / k², whatever the preconditioner.
        error = max(change, guess_size * min(system.underestimate, n_iter**2))
        if 0 < error < scale < np.inf:
            advance("digit", to=int(np.log10(scale) - np.log10(error)))
        return error

    while n_iter < max_iter:
        scale = float(max(x.max(), -x.min()))
        residual_of(x, cg.residual)
        cg.restart()
        error = first_error = step()
        goal = max(tol * scale / 2, gain_per_round * first_error)
        while goal < error < np.inf and n_iter < max_iter:
            error = step()
        if not np.isfinite(error):
            break
        engine.combine(1, x, 1, cg.solution, x)
        if first_error <= tol * scale:
            return Convergence(True, n_iter)
        if first_error >= previous_error:  # rounding allows no more
            break
        previous_error = first_error if previous_error < np.inf else np.finfo(float).max
    return Convergence(False, n_iter)


def solve_from_zero(
    engine: Engine, system: System, rhs: Floats, tol: float, max_iter: int
) -> tuple[Floats, Convergence]:
    """Solve A x = rhs, for a system whose `apply` takes float64 blocks as well as its own."""
    rhs = engine.block(rhs)
    x, image = engine.zeros(*rhs.shape), engine.zeros(*rhs.shape)

    def residual_of(x: Floats, out: Floats) -> None:
        system.apply(x, image)
        engine.combine(1, rhs, -1, image, out)

    return x, solve(engine, system, residual_of, x, tol, max_iter)
