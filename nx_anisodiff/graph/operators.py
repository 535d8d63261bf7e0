"""The matrices of a graph, as operators on plain arrays with a row per node.

Engines want padded blocks, and are fastest in float32. Both stay in here: an operator takes any
array, and returns a new one of the same shape.
"""

from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from nx_anisodiff._utils.progress import advance, stage

from .linalg import cg
from .linalg.cg import Convergence, FlexibleCG, column_slices, solve_in_slices
from .linalg.engine import Engine
from .linalg.lean import LeanCG, LeanSystem
from .linalg.matrices import Csr, Floats, Ints, Mask

NO_ROWS = np.empty(0, int)


@dataclass(eq=False)
class Operator:
    """The matrix A = diag(left) · weights · diag(right)."""

    engine: Engine
    dtype: Any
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
        return np.diff(self.weights.indptr)

    def __matmul__(self, x: Floats | Mask) -> Floats:
        flat = x.reshape(len(x), -1)
        out = self.engine.zeros(len(x), flat.shape[1], self.dtype)
        self.engine.product(self._matrix, self.engine.block(flat, self.dtype), out)
        return np.ascontiguousarray(out[:, : flat.shape[1]]).reshape(x.shape)

    def in_sequence(self, x: Floats) -> Floats:
        """``self @ x``, with each row's terms added one after another, whatever the engine."""
        return self._matrix @ x

    def extremes(self, x: Floats) -> Floats:
        """The least of each column among a row's neighbours, and then the greatest; 0 if none."""
        return self.engine.extremes(self.weights, x.astype(np.float32, order="C"))

    def walk(self, f: Floats, n_steps: int, held: Ints = NO_ROWS, step: float = 1) -> Floats:
        """Repeat f ← f − step (I − A) f, leaving the `held` rows as they are."""

        def steps(now: Floats, spare: Floats) -> Generator[Floats, None, None]:
            held_values = now[held]
            while True:
                yield now
                self.engine.product(self._matrix, now, spare)
                if step != 1:
                    self.engine.combine(1 - step, now, step, spare, spare)
                spare[held] = held_values
                now, spare = spare, now

        return self._after(n_steps, steps, f)

    def spread(self, source: Floats | Mask, alpha: float, n_steps: int) -> Floats:
        """Σ (αA)ᵗ source, for t from 0 to `n_steps`. It tends to (I − αA)⁻¹ source."""
        alpha_A = self._times(alpha, self.dtype)

        def steps(now: Floats, spare: Floats) -> Generator[Floats, None, None]:
            start = self.engine.block(now, self.dtype)
            while True:
                yield now
                self.engine.product(alpha_A, now, spare, add=start)
                now, spare = spare, now

        return self._after(n_steps, steps, source.reshape(len(source), -1)).reshape(source.shape)

    def solve(
        self, source: Floats, alpha: float, tol: float, max_iter: int
    ) -> tuple[Floats, Convergence]:
        """(I − αA)⁻¹ source, for a symmetric A with no eigenvalue above 1."""
        engine, exact = self.engine, self._times(alpha, np.float64)
        rounded = exact if self.dtype is np.float64 else self._times(alpha, self.dtype)
        system = LeanSystem.plain(rounded, self.dtype, underestimate=1 / (1 - alpha))

        def apply(x: Floats, out: Floats) -> None:
            engine.curvature(exact, x, out)

        def solve(part: Floats) -> tuple[Floats, Convergence]:
            steps = LeanCG(engine, system, part.shape[1])
            return cg.solve_from_zero(engine, steps, apply, part, tol, max_iter)

        return solve_in_slices(solve, source, len(source))

    def _after(
        self,
        n_steps: int,
        steps: Callable[[Floats, Floats], Generator[Floats, None, None]],
        x: Floats | Mask,
    ) -> Floats:
        """Where `steps` leads from `x`. It is given a block of `x`, and a spare one."""
        parts, out = column_slices(*x.shape), np.empty(x.shape, self.dtype)
        with stage("diffusing", n_steps, "step"):
            for number, columns in enumerate(parts):
                now = self.engine.block(x[:, columns], self.dtype)
                states = steps(now, self.engine.zeros(len(now), now.shape[1], self.dtype))
                for t, now in enumerate(islice(states, 1, n_steps + 1)):  # noqa: B007
                    if t % len(parts) == number:
                        advance("step")
                states.close()  # so that its other blocks are free before `out` is touched
                out[:, columns] = now[:, : columns.stop - columns.start]
        return out

    @cached_property
    def _matrix(self) -> Csr:
        return self._times(1, self.dtype)

    def _times(self, factor: float, dtype: Any) -> Csr:
        return self.engine.scaled(self.weights, factor * self.left, self.right, dtype)


def solve_symmetric(
    engine: Engine,
    A: Callable[[Floats], Floats],
    diagonal: Floats,
    source: Floats,
    tol: float,
    max_iter: int,
) -> tuple[Floats, Convergence]:
    """A⁻¹ source, for a positive definite A, given its action and roughly its diagonal."""
    inverse_diagonal = 1 / diagonal[:, np.newaxis]

    def apply(x: Floats, out: Floats) -> None:
        out[:] = A(x)

    def precondition(residual: Floats, out: Floats) -> None:
        np.multiply(inverse_diagonal, residual, out=out)

    system = cg.System(apply, precondition, underestimate=np.inf, dtype=np.float64)

    def solve(part: Floats) -> tuple[Floats, Convergence]:
        steps = FlexibleCG(engine, system, part.shape)
        return cg.solve_from_zero(engine, steps, apply, part, tol, max_iter)

    return solve_in_slices(solve, source, len(source))
