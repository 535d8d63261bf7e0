"""The diffusivity q of the anisotropic methods: estimated from f, and diffused in its turn.

Kim's poster diffuses "M" along with f, so that close nodes have similar diffusivity towards any
third node, but does not define M. Taking it to be Q with a unit diagonal is our reading.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from ..linalg.matrices import (
    Csr,
    Floats,
    Ints,
    divide,
    entry_rows,
    mirror_entries,
    reduce_rows,
    unit_sum_rows,
    with_data,
)
from ..problem import Problem

FLOOR = 1e-12
# A mean squared gap below this is float32 rounding, not a class boundary.
_NO_CONTRAST = 1e-12


class Diffusivity:
    """q for each stored entry of the graph's weights, starting at 1."""

    def __init__(self, problem: Problem, bandwidth: float, n_smoothings: int) -> None:
        self.problem, self.bandwidth, self.n_smoothings = problem, bandwidth, n_smoothings
        self.weights = problem.graph.weights
        self.q: Floats | None = None

    def refresh(self, f: Floats) -> Csr:
        """Recompute q from the block `f`, and return the weights W∘Q."""
        q = self._estimate(f)
        self._assign_labels(q)
        for _ in range(self.n_smoothings):
            self._assign_labels(q)
            q = self._smooth(q)
        self.q = q
        return with_data(self.weights, self.weights.data * q)

    def relative(self) -> Csr:
        """q, divided by what the same smoothing makes of q = 1, which falls with the degree."""
        q = np.ones(self.weights.nnz)
        if self.q is not None:
            for _ in range(self.n_smoothings):
                q = self._smooth(q)
            q = self.q / q
        return with_data(self.weights, q).copy()

    def _estimate(self, f: Floats) -> Floats:
        """q_ij = exp(−‖g_i − g_j‖² / h'), where g is f balanced, with rows that sum to 1."""
        problem, engine = self.problem, self.problem.engine
        factors = np.zeros(f.shape[1])
        totals = np.einsum("ij->j", f, dtype=np.float64)[: problem.n_classes]
        factors[: problem.n_classes] = divide(problem.shares, totals)
        g = engine.zeros(len(f), f.shape[1], f.dtype)
        engine.combine(factors / factors.max(), f, 0, f, g)
        gaps = engine.edge_distances(self.weights, unit_sum_rows(g))
        # The front of the diffusion is no class boundary, and must not hold itself back.
        if (waiting := problem.reached & (np.einsum("ij->i", g) == 0)).any():
            gaps[waiting[entry_rows(self.weights)] | waiting[self.weights.indices]] = 0

        reached_weight = problem.graph.degree[problem.reached].sum()
        mean = divide(np.einsum("i,i", self.weights.data, gaps), reached_weight)
        if mean < _NO_CONTRAST:
            return np.ones_like(gaps)
        gaps *= -1 / max(self.bandwidth * float(mean), 1e-300)
        return np.exp(np.maximum(gaps, np.log(FLOOR), out=gaps), out=gaps)

    def _assign_labels(self, q: Floats) -> None:
        """Open the edges between labelled nodes of one class, and shut those between two."""
        entries, agree = self._labelled_entries
        if len(entries):
            q[entries] = np.where(agree, q.max(), FLOOR)

    def _smooth(self, q: Floats) -> Floats:
        """Q ← ½ Q + ½ P (Q + I) on the edges only, made symmetric again."""
        flow = with_data(self.weights, self.weights.data * q)
        half_step = divide(0.25, reduce_rows(np.add, flow))
        flow.data += self._triangle_sums(q)
        moved = self.problem.engine.scaled(flow, half_step).data
        return moved + moved[self._mirror] + q / 2

    @property
    def _mirror(self) -> Ints:
        return self.problem.graph.remember("mirror", lambda: mirror_entries(self.weights))

    @cached_property
    def _triangle_sums(self) -> Callable[[Floats], Floats]:
        return self.problem.engine.triangle_sums(self.weights, self._mirror)

    @cached_property
    def _labelled_entries(self) -> tuple[Ints, Ints]:
        """The entries that join two labelled nodes, and whether their classes agree."""
        labels, weights = self.problem.labels, self.weights
        code = np.full(weights.shape[0], -1, np.int16)
        code[labels.rows] = labels.codes
        tail, head = code.repeat(np.diff(weights.indptr)), code[weights.indices]
        entries = np.flatnonzero((tail >= 0) & (head >= 0))
        return entries, tail[entries] == head[entries]
