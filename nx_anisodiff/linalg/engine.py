"""The few operations that every solver is built from, here on SciPy and NumPy.

Nearly all the work is a sparse matrix times a *block*: a tall array with a row per node and a
column per class. `compiled.CompiledEngine` replaces these operations on large graphs. It pads
blocks with zero columns, so make them with `Engine.zeros` or `Engine.block`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse.csgraph import connected_components

from .aggregation import aggregate
from .matrices import Csr, Floats, Ints, Mask, entry_rows, membership, with_data


@dataclass(eq=False)
class Laplacian:
    """The operator (L x)_i = Σ_j w_ij (x_i − x_j) + ground_i x_i.

    It is always applied as that sum of differences. The usual D x − W x cancels, and loses a weak
    edge out of a strongly tied cluster in rounding.
    """

    weights: Csr
    ground: Floats

    def astype(self, dtype: Any) -> "Laplacian":
        if dtype == self.weights.dtype:
            return self
        weights = with_data(self.weights, self.weights.data.astype(dtype))
        return Laplacian(weights, self.ground.astype(dtype))

    @cached_property
    def incidence(self) -> tuple[Csr, Csr]:
        """B, which takes the difference along each edge, and Bᵀ diag(w), which sums the flows."""
        tails, heads = entry_rows(self.weights), self.weights.indices
        once, n = tails < heads, len(self.ground)
        differences = membership(tails[once], n) - membership(heads[once], n)
        flows = with_data(differences, differences.data * self.weights.data[once].repeat(2))
        return differences, flows.T.tocsr()


class Engine:
    """Carries out the operations. It has no state, so threads and pickles may share one."""

    #: The precision of blocks on graphs whose weights allow a choice.
    fast_dtype: Any = np.float64
    #: Whether the whole matrix is at hand, so that it can be coarsened for multigrid.
    can_coarsen = True

    def zeros(self, n_rows: int, n_columns: int, dtype: Any = np.float64) -> Floats:
        """A new block with at least `n_columns` columns."""
        return np.zeros((n_rows, n_columns), dtype)

    def block(self, array: Floats | Mask, dtype: Any = np.float64) -> Floats:
        """Copy `array` into a new block."""
        block = self.zeros(len(array), array.shape[1], dtype)
        block[:, : array.shape[1]] = array
        return block

    def scaled(
        self, matrix: Csr, rows: Floats, columns: Floats | None = None, dtype: Any = np.float64
    ) -> Csr:
        """diag(rows) · matrix · diag(columns)."""
        data = rows.repeat(np.diff(matrix.indptr)) * matrix.data
        if columns is not None:
            data *= columns[matrix.indices]
        return with_data(matrix, data.astype(dtype, copy=False))

    def product(self, matrix: Csr, x: Floats, out: Floats, add: Floats | None = None) -> None:
        """out = matrix · x + add. `out` may be `add`, but not `x`."""
        if add is None:
            out[:] = matrix @ x
        else:
            np.add(matrix @ x, add, out=out)

    def extremes(self, matrix: Csr, x: Floats) -> Floats:
        """For each row's entries (i, j): the least of x_j in each column, and then the greatest."""
        out, filled = (
            np.zeros((matrix.shape[0], 2, x.shape[1]), x.dtype),
            np.diff(matrix.indptr) > 0,
        )
        for side, ufunc in enumerate([np.minimum, np.maximum]):
            out[filled, side] = ufunc.reduceat(x[matrix.indices], matrix.indptr[:-1][filled])
        return out.reshape(len(out), -1)

    def relax(
        self, L: Laplacian, x: Floats, rhs: Floats | None, out: Floats, gain: Floats, keep: float
    ) -> None:
        """out = keep · x + diag(gain) (rhs − L x): a product, a residual or a Jacobi step."""
        differences, flows = L.incidence
        excess = flows @ (differences @ x) + L.ground[:, np.newaxis] * x
        if rhs is not None:
            excess -= rhs
        np.subtract(keep * x, gain[:, np.newaxis] * excess, out=out)

    def combine(self, a: Any, x: Floats, b: Any, y: Floats, out: Floats) -> None:
        """out = a x + b y, where `a` and `b` are numbers or hold a number per column."""
        np.add(a * x, b * y, out=out)

    def inner(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats, float]:
        """The column-by-column inner products of x with y and with z, and the largest |x|."""
        return np.einsum("ij,ij->j", x, y), np.einsum("ij,ij->j", x, z), float(abs(x).max())

    def aggregate(self, weights: Csr, strongest: Floats, group: Ints) -> int:
        """See `aggregation.aggregate`."""
        numbered = group.tolist()
        arrays = weights.indptr, weights.indices, weights.data, strongest
        n_groups = aggregate(*(array.tolist() for array in arrays), group=numbered)  # type: ignore[misc]
        group[:] = numbered
        return n_groups

    def contract(self, weights: Csr, members: Csr, group: Ints) -> tuple[Csr, Floats]:
        """The weights between groups, and each group's weight to nodes that are in none."""
        outgoing = members @ weights
        coarse = outgoing @ members.T
        coarse.data[entry_rows(coarse) == coarse.indices] = 0
        coarse.eliminate_zeros()
        return coarse, outgoing @ (group < 0)

    def edge_distances(self, pattern: Csr, x: Floats) -> Floats:
        """‖x_i − x_j‖² for each stored entry (i, j)."""
        gaps = x.repeat(np.diff(pattern.indptr), axis=0) - x.take(pattern.indices, axis=0)
        return np.einsum("ij,ij->i", gaps, gaps)

    def list_triangles(self, forward: Csr, start: int, stop: int, n_paths: int) -> Ints:
        """The entries uv, uw and vw of each triangle u → v → w whose u is in this range of rows."""
        u, v = entry_rows(forward).astype(np.int64), forward.indices
        first = np.arange(forward.indptr[start], forward.indptr[stop])
        onward = np.diff(forward.indptr)[v[first]]
        uv = first.repeat(onward)
        vw = np.arange(n_paths) + (forward.indptr[v[first] + 1] - onward.cumsum()).repeat(onward)
        keys, wanted = u * forward.shape[0] + v, u[uv] * forward.shape[0] + v[vw]
        uw = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        return np.column_stack([uv, uw, vw])[keys[uw] == wanted]

    def diffusion_table(self, forward: Csr, q: Floats, inverse_degree: Floats) -> Floats:
        """The columns Q, P and Pᵀ for P = D⁻¹ (W∘Q), and sums that start at 2 Q + P + Pᵀ."""
        flow = forward.data * q
        along, against = (flow * inverse_degree[e] for e in (entry_rows(forward), forward.indices))
        return np.column_stack([q, along, against, 2 * q + along + against])

    def add_triangle_sums(self, triangles: Ints, table: Floats) -> None:
        """Add each triangle's part of P Q + Q Pᵀ to the last of the columns Q, P, Pᵀ and sums."""
        (uv, uw, vw), (q, along, against, sums) = triangles.T, table.T
        np.add.at(sums, uv, along[uw] * q[vw] + along[vw] * q[uw])
        np.add.at(sums, uw, along[uv] * q[vw] + against[vw] * q[uv])
        np.add.at(sums, vw, against[uv] * q[uw] + against[uw] * q[uv])

    def components(self, weights: Csr) -> Ints:
        """The number of each node's connected component."""
        # The same on a symmetric matrix as the weak components, for which SciPy copies it.
        return connected_components(weights, connection="strong")[1]
