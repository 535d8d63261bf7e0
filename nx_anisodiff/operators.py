"""The matrices of a graph, as operators on plain arrays with a row per node.

Engines want padded blocks, and are fastest in float32. Both stay in here: an operator takes any
array, and returns a new one of the same shape. A large array is worked through in slices of its
columns, which bounds the memory and keeps a block in the processor's cache.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any

import numpy as np

from .linalg import cg
from .linalg.cg import Convergence
from .linalg.engine import Engine, Laplacian
from .linalg.matrices import Csr, Floats, Ints, Mask, divide, reduce_rows
from .linalg.multigrid import Level, coarsen, jacobi_system, multigrid_system
from .progress import advance, stage

_NO_ROWS = np.empty(0, int)
# Sixteen float32 numbers fill a cache line. An array of more entries than this outgrows the cache.
_SLICE_WIDTH, _SLICE_FROM = 16, 2_000_000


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

    @cached_property
    def n_neighbors(self) -> Ints:
        return np.diff(self.weights.indptr)

    def __matmul__(self, x: Floats | Mask) -> Floats:
        out = self.engine.zeros(self.weights.shape[0], x.shape[1], self.dtype)
        self.engine.product(self._matrix, self.engine.block(x, self.dtype), out)
        return np.ascontiguousarray(out[:, : x.shape[1]])

    def extremes(self, x: Floats) -> Floats:
        """The least of each column among a row's neighbours, and then the greatest; 0 if none."""
        return self.engine.extremes(self.weights, x.astype(np.float32, order="C"))

    def walk(self, f: Floats, n_steps: int, held: Ints = _NO_ROWS, step: float = 1) -> Floats:
        """Repeat f ← f − step (I − A) f, leaving the `held` rows as they are."""

        def steps(now: Floats, spare: Floats) -> Iterator[Floats]:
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

        def steps(now: Floats, spare: Floats) -> Iterator[Floats]:
            start = self.engine.block(now, self.dtype)
            while True:
                yield now
                self.engine.product(alpha_A, now, spare, add=start)
                now, spare = spare, now

        return self._after(n_steps, steps, source)

    def solve(
        self, source: Floats, alpha: float, tol: float, max_iter: int
    ) -> tuple[Floats, Convergence]:
        """(I − αA)⁻¹ source, for a symmetric A with no eigenvalue above 1."""
        minus_alpha_A = {kind: self._times(-alpha, kind) for kind in {np.float64, self.dtype}}

        def apply(x: Floats, out: Floats) -> None:
            self.engine.product(minus_alpha_A[x.dtype.type], x, out, add=x)

        system = cg.System(apply, None, underestimate=1 / (1 - alpha), dtype=self.dtype)
        solve = partial(cg.solve_from_zero, self.engine, system, tol=tol, max_iter=max_iter)
        return _solve_in_slices(self.engine, solve, source, len(source))

    def _after(
        self, n_steps: int, steps: Callable[[Floats, Floats], Iterator[Floats]], x: Floats | Mask
    ) -> Floats:
        """Where `steps` leads from `x`. It is given a block of `x`, and a spare one."""
        parts, out = _slices(x, self.engine, len(x)), np.empty(x.shape, self.dtype)
        with stage("diffusing", n_steps, "step"):
            for number, columns in enumerate(parts):
                now = self.engine.block(x[:, columns], self.dtype)
                states = steps(now, self.engine.zeros(len(now), now.shape[1], self.dtype))
                for t, now in enumerate(islice(states, 1, n_steps + 1)):  # noqa: B007
                    if t % len(parts) == number:
                        advance("step")
                out[:, columns] = now[:, : columns.stop - columns.start]
        return out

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

        def solve(part: Floats) -> tuple[Floats, Convergence]:
            u = self.engine.zeros(len(self.free), part.shape[1])
            u[rows, : part.shape[1]] = part
            return u, self._solve(u, None, tol, max_iter)

        return _solve_in_slices(self.engine, solve, values, len(self.free))

    def solve(self, sources: Floats, tol: float, max_iter: int) -> tuple[Floats, Convergence]:
        """The u with L u = sources on the free rows, and 0 on the others."""

        def solve(part: Floats) -> tuple[Floats, Convergence]:
            u = self.engine.zeros(*part.shape)
            return u, self._solve(u, self.engine.block(part), tol, max_iter)

        return _solve_in_slices(self.engine, solve, sources, len(sources))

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
    solve = partial(cg.solve_from_zero, engine, system, tol=tol, max_iter=max_iter)
    return _solve_in_slices(engine, solve, source, len(source))


def _slices(x: Floats | Mask, engine: Engine, n_rows: int) -> list[slice]:
    """On a cluster, each slice would cost its own round of messages."""
    n = x.shape[1]
    width = _SLICE_WIDTH if engine.can_coarsen and n_rows * n > _SLICE_FROM else max(n, 1)
    return [slice(start, min(start + width, n)) for start in range(0, n, width)]


def _solve_in_slices(
    engine: Engine, solve: Callable[[Floats], tuple[Floats, Convergence]], x: Floats, n_rows: int
) -> tuple[Floats, Convergence]:
    out, states = np.empty((n_rows, x.shape[1])), []
    for columns in _slices(x, engine, n_rows):
        block, state = solve(x[:, columns])
        out[:, columns] = block[:, : columns.stop - columns.start]
        states.append(state)
    return out, Convergence(all(s.converged for s in states), max(s.n_iter for s in states))
