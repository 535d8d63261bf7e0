"""The matrices of a graph, as operators on plain arrays with a row per node.

Engines want padded blocks, and are fastest in float32. Both stay in here: an operator takes any
array, and returns a new one of the same shape.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from .linalg import cg
from .linalg.cg import Convergence
from .linalg.engine import Engine, Laplacian
from .linalg.matrices import Csr, Floats, Ints, Mask, divide, reduce_rows
from .linalg.multigrid import Level, coarsen, jacobi_system, multigrid_system
from .progress import advance, stage

_NO_ROWS = np.empty(0, int)


@dataclass(eq=False)
class Operator:
    """The matrix A = diag(left) · weights · diag(right)."""

    engine: Engine
    dtype: Any
    weights: Csr
    left: Floats
    right: Floats | None = None

    @classmethod
    def averaging(cls, engine: Engine, dtype: Any, weights: Csr) -> "Operator":
        """P = D⁻¹ W, which gives each node the weighted mean of its neighbours."""
        return cls(engine, dtype, weights, divide(1, reduce_rows(np.add, weights)))

    @cached_property
    def exact(self) -> "Operator":
        """The same operator, without the rounding that is traded for speed on large graphs."""
        return replace(self, dtype=np.float64)

    @cached_property
    def T(self) -> "Operator":
        """The transpose, if the weights are symmetric."""
        left = np.ones(len(self.left)) if self.right is None else self.right
        return replace(self, left=left, right=self.left)

    def __matmul__(self, x: Floats | Mask) -> Floats:
        out = self.engine.zeros(self.weights.shape[0], x.shape[1], self.dtype)
        self.engine.product(self._matrix, self.engine.block(x, self.dtype), out)
        return _plain(out, x)

    def walk(self, f: Floats, n_steps: int, held: Ints = _NO_ROWS, step: float = 1) -> Floats:
        """Repeat f ← f − step (I − A) f, leaving the `held` rows as they are."""
        engine, now = self.engine, self.engine.block(f, self.dtype)
        held_values, spare = now[held], engine.zeros(len(f), f.shape[1], self.dtype)
        with stage("diffusing", n_steps, "step"):
            for _ in range(n_steps):
                engine.product(self._matrix, now, spare)
                if step != 1:
                    engine.combine(1 - step, now, step, spare, spare)
                spare[held] = held_values
                now, spare = spare, now
                advance("step")
        return _plain(now, f)

    def spread(self, source: Floats | Mask, alpha: float, n_steps: int) -> Floats:
        """Σ (αA)ᵗ source, for t from 0 to `n_steps`. It tends to (I − αA)⁻¹ source."""
        engine, alpha_A = self.engine, self._times(alpha, self.dtype)
        start, now = engine.block(source, self.dtype), engine.block(source, self.dtype)
        spare = engine.zeros(len(source), source.shape[1], self.dtype)
        with stage("diffusing", n_steps, "step"):
            for _ in range(n_steps):
                engine.product(alpha_A, now, spare, add=start)
                now, spare = spare, now
                advance("step")
        return _plain(now, source)

    def solve(
        self, source: Floats, alpha: float, tol: float, max_iter: int
    ) -> tuple[Floats, Convergence]:
        """(I − αA)⁻¹ source, for a symmetric A with no eigenvalue above 1."""
        minus_alpha_A = {kind: self._times(-alpha, kind) for kind in {np.float64, self.dtype}}

        def apply(x: Floats, out: Floats) -> None:
            self.engine.product(minus_alpha_A[x.dtype.type], x, out, add=x)

        system = cg.System(apply, None, underestimate=1 / (1 - alpha), dtype=self.dtype)
        x, state = cg.solve_from_zero(self.engine, system, source, tol, max_iter)
        return _plain(x, source), state

    @cached_property
    def _matrix(self) -> Csr:
        return self._times(1, self.dtype)

    def _times(self, factor: float, dtype: Any) -> Csr:
        return self.engine.scaled(self.weights, factor * self.left, self.right, dtype)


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

    def interpolate(
        self, rows: Ints, values: Floats, tol: float, max_iter: int
    ) -> tuple[Floats, Convergence]:
        """The u that has these `values` on these `rows`, and L u = 0 on the free ones."""
        u = self.engine.zeros(len(self.free), values.shape[1])
        u[rows, : values.shape[1]] = values
        state = self._solve(u, None, tol, max_iter)
        return _plain(u, values), state

    def solve(self, sources: Floats, tol: float, max_iter: int) -> tuple[Floats, Convergence]:
        """The u with L u = sources on the free rows, and 0 on the others."""
        u = self.engine.zeros(*sources.shape)
        state = self._solve(u, self.engine.block(sources), tol, max_iter)
        return _plain(u, sources), state

    @cached_property
    def _laplacian(self) -> Laplacian:
        return Laplacian(self.weights, self.ground)

    @cached_property
    def _levels(self) -> Level:
        return coarsen(self.engine, self._laplacian.astype(self.dtype), self.free)

    def _solve(self, u: Floats, rhs: Floats | None, tol: float, max_iter: int) -> Convergence:
        engine, L, mask = self.engine, self._laplacian, self.free.astype(np.float64)
        if engine.can_coarsen:
            system = multigrid_system(engine, self._levels, u.shape[1])
        else:
            system = jacobi_system(engine, L, self.free, self.degree)

        def residual_of(x: Floats, out: Floats) -> None:
            engine.relax(L, x, rhs, out, mask, keep=0)

        return cg.solve(engine, system, residual_of, u, tol, max_iter)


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
    x, state = cg.solve_from_zero(engine, system, source, tol, max_iter)
    return _plain(x, source), state


def _plain(block: Floats, like: Floats | Mask) -> Floats:
    return np.ascontiguousarray(block[:, : like.shape[1]])
