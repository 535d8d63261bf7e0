"""The matrices of a graph, as operators on plain arrays with a row per node.

Engines want padded blocks, and are fastest in float32. Both stay in here: an operator takes any
array, and returns a new one of the same shape.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from nx_anisodiff._utils.progress import advance, stage

from .linalg.cg import FlexibleCG, Solved, column_slices, solve_from_zero
from .linalg.engine import Engine
from .linalg.lean import LeanCG, LeanSystem
from .linalg.matrices import Csr, Floats, Ints, Mask, row_lengths

NO_ROWS = np.empty(0, int)


@dataclass(eq=False)
class Operator:
    """The matrix A = diag(left) · weights · diag(right)."""

    engine: Engine
    dtype: type
    weights: Csr
    left: Floats
    right: Floats | None = None

    @cached_property
    def exact(self) -> "Operator":
        """The same operator, without the rounding that is traded for speed on large graphs."""
        return replace(self, dtype=np.float64)

    @cached_property
    def T(self) -> "Operator":
        """The transpose, if the weights are symmetric."""
        left = np.ones(len(self.left)) if self.right is None else self.right
        return replace(self, left=left, right=self.left)

    @cached_property
    def n_neighbors(self) -> Ints:
        return row_lengths(self.weights)

    def __matmul__(self, x: Floats | Mask) -> Floats:
        return self.engine.times(self._matrix, x.reshape(len(x), -1)).reshape(x.shape)

    def in_sequence(self, x: Floats) -> Floats:
        """``self @ x``, with each row's terms added one after another, whatever the engine."""
        return self._matrix @ x

    def extremes(self, x: Floats) -> Floats:
        """The least of each column among a row's neighbours, and then the greatest; 0 if none."""
        return self.engine.extremes(self.weights, x.astype(np.float32, order="C"))

    def walk(self, f: Floats, n_steps: int, held: Ints = NO_ROWS, step: float = 1) -> Floats:
        """Repeat f ← f − step (I − A) f, leaving the `held` rows as they are."""
        return self._steps(self._matrix, f, n_steps, held, step)

    def spread(self, source: Floats | Mask, alpha: float, n_steps: int) -> Floats:
        """Σ (αA)ᵗ source, for t from 0 to `n_steps`. It tends to (I − αA)⁻¹ source."""
        alpha_A, flat = self._times(alpha, self.dtype), source.reshape(len(source), -1)
        return self._steps(alpha_A, flat, n_steps, spreading=True).reshape(source.shape)

    def solve(self, source: Floats, alpha: float, tol: float, max_iter: int) -> Solved:
        """(I − αA)⁻¹ source, for a symmetric A with no eigenvalue above 1."""
        engine, exact = self.engine, self._times(alpha, np.float64)
        rounded = exact if self.dtype is np.float64 else self._times(alpha, self.dtype)
        system = LeanSystem.plain(rounded, self.dtype, underestimate=1 / (1 - alpha))
        steps, apply = partial(LeanCG, engine, system), partial(engine.curvature, exact)
        return solve_from_zero(engine, steps, apply, source, tol, max_iter)

    def _steps(
        self,
        A: Csr,
        x: Floats | Mask,
        n_steps: int,
        held: Ints = NO_ROWS,
        step: float = 1,
        spreading: bool = False,
    ) -> Floats:
        """Those of `walk` from `x`. If it is `spreading`, each step also adds `x` again."""
        engine, dtype = self.engine, self.dtype
        parts = column_slices(*x.shape)
        out: Floats = np.empty(x.shape, dtype)
        with stage("diffusing", n_steps, "step"):
            for number, columns in enumerate(parts):
                now = engine.block(x[:, columns], dtype)
                spare, held_values = engine.zeros(len(now), now.shape[1], dtype), now[held]
                source = engine.block(now, dtype) if spreading else None
                for t in range(n_steps):
                    engine.product(A, now, spare, add=source)
                    if step != 1:
                        engine.combine(1 - step, now, step, spare, spare)
                    spare[held] = held_values
                    now, spare = spare, now
                    if t % len(parts) == number:
                        advance("step")
                del spare, source, held_values  # so that they are free before `out` is touched
                out[:, columns] = now[:, : columns.stop - columns.start]
        return out

    @cached_property
    def _matrix(self) -> Csr:
        return self._times(1, self.dtype)

    def _times(self, factor: float, dtype: type) -> Csr:
        return self.engine.scaled(self.weights, factor * self.left, self.right, dtype)


def solve_symmetric(
    engine: Engine,
    A: Callable[[Floats], Floats],
    diagonal: Floats,
    source: Floats,
    tol: float,
    max_iter: int,
) -> Solved:
    """A⁻¹ source, for a positive definite A, given its action and roughly its diagonal."""

    def apply(x: Floats, out: Floats) -> None:
        out[:] = A(x)

    precondition = partial(np.multiply, 1 / diagonal[:, np.newaxis])
    steps = partial(FlexibleCG, engine, apply, precondition, len(source))
    return solve_from_zero(engine, steps, apply, source, tol, max_iter)
