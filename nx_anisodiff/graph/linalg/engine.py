"""The few operations that every solver is built from, on SciPy; and which engine suits a job.

Nearly all the work is a sparse matrix times a *block*: a tall array with a row per node and a
column per class. `compiled.CompiledEngine` replaces these operations on large graphs. Both pad
blocks with zero columns, so make them with `Engine.zeros` or `Engine.block`.
"""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy.linalg.blas import daxpy, saxpy
from scipy.sparse.csgraph import breadth_first_order, connected_components

from .matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    entry_rows,
    membership,
    reduce_rows,
    row_lengths,
    with_data,
)

# Below these sizes SciPy has finished before numba would have loaded.
COMPILE_FROM_ENTRIES = 100_000
COMPILE_FROM_ENTRIES_FOR_MANY_RUNS = 20_000
COMPILE_FROM_PATHS = 1_000_000

# An edge is strong for a node if it has this share of the weight of its heaviest.
_STRONG = 0.25
LEFT_OUT, UNASSIGNED = -1, -2

#: A number, or one for each column.
Factor = float | np.ndarray


def aggregate(
    indptr: list[int],
    indices: list[int],
    data: list[float],
    strongest: list[float],
    group: list[int],
) -> int:
    """Number every UNASSIGNED entry of `group`, and return the number of groups.

    This is the greedy scheme of Vaněk, Mandel and Brezina (1996), except that a node joins a group
    only over an edge that is strong *for that node*, next to its `strongest` edge. So no group
    straddles a weak cut, however widely the weights range.

    The loop is plain enough to run interpreted on lists, or compiled on arrays.
    """
    n_groups = 0
    for root in range(len(group)):
        if group[root] != UNASSIGNED:
            continue
        for k in range(indptr[root], indptr[root + 1]):
            if group[indices[k]] >= 0 and data[k] >= _STRONG * strongest[root]:
                break
        else:  # no group has a strong hold on it yet
            for k in range(indptr[root], indptr[root + 1]):
                j = indices[k]
                if group[j] == UNASSIGNED and data[k] >= _STRONG * strongest[j]:
                    group[root] = group[j] = n_groups
            n_groups += group[root] >= 0

    # Latecomers attach to founders only. Otherwise a group could grow into a long chain.
    founders = group.copy()
    for i in range(len(group)):
        if group[i] != UNASSIGNED:
            continue
        best, best_weight = i, _STRONG * strongest[i]
        for k in range(indptr[i], indptr[i + 1]):
            j = indices[k]
            if data[k] >= best_weight and (founders[j] >= 0 or group[j] == UNASSIGNED):
                best, best_weight = j, data[k]
        if group[best] == UNASSIGNED:
            founders[best] = group[best] = n_groups
            n_groups += 1
        group[i] = group[best]
    return n_groups


@dataclass(eq=False)
class Laplacian:
    """The operator (L x)_i = Σ_j w_ij (x_i − x_j) + ground_i x_i.

    It is applied as that sum of differences. The usual D x − W x cancels, and loses a weak
    edge out of a strongly tied cluster in rounding.
    """

    weights: Csr
    ground: Floats
    #: The diagonal, if the operator is so well conditioned that it may be applied as D x − W x.
    diagonal: Floats | None = None

    def astype(self, dtype: DTypeLike) -> "Laplacian":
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


@dataclass(eq=False)
class Patches:
    """Patch a has the nodes from ``bounds[a]`` to ``bounds[a + 1]``. Node i counts ``root[i]``."""

    bounds: Ints
    root: Floats
    #: Of the blocks.
    width: int = 1

    @cached_property
    def root_block(self) -> Floats:
        """NumPy is slow to broadcast a column over a narrow block."""
        return self.root.repeat(self.width).reshape(-1, self.width)

    @cached_property
    def sizes(self) -> Ints:
        return np.diff(self.bounds)


class Engine:
    """Carries out the operations. It has no state, so threads and pickles may share one."""

    #: The precision of blocks where the weights allow a choice, even if the graph is tiny.
    fast_dtype: type = np.float64

    def width(self, n_columns: int) -> int:
        """That of a block for so many columns. SciPy is quicker with 4 or 8 than with fewer."""
        return 1 << (n_columns - 1).bit_length() if 0 < n_columns < 8 else n_columns

    def zeros(self, n_rows: int, n_columns: int, dtype: DTypeLike = np.float64) -> Floats:
        """A new block with at least `n_columns` columns."""
        return np.zeros((n_rows, self.width(n_columns)), dtype)

    def block(self, array: Floats | Mask, dtype: DTypeLike = np.float64) -> Floats:
        """Copy `array` into a new block."""
        block = self.zeros(len(array), array.shape[1], dtype)
        block[:, : array.shape[1]] = array
        return block

    def scaled(
        self,
        matrix: Csr,
        rows: Floats,
        columns: Floats | None = None,
        dtype: DTypeLike = np.float64,
    ) -> Csr:
        """diag(rows) · matrix · diag(columns)."""
        data = rows.repeat(row_lengths(matrix)) * matrix.data
        if columns is not None:
            data *= columns[matrix.indices]
        return with_data(matrix, data.astype(dtype, copy=False))

    def row_sums(self, matrix: Csr) -> Floats:
        return reduce_rows(np.add, matrix)

    def looks_symmetric(self, matrix: Csr, xy: Ints) -> bool:
        """Whether xᵀ B y = yᵀ B x in unsigned integers, where B holds a hash of each entry."""
        (x, y), bits = xy.T, matrix.data.view(np.uint64)
        hashed = with_data(matrix, bits ^ (bits >> np.uint64(32)))
        return bool(x @ (hashed @ y) == y @ (hashed @ x))

    def for_products(self, symmetric: Csr) -> Csr:
        """The same matrix, in the form that is quickest to multiply. SciPy prefers columns."""
        return symmetric.T

    def product(self, matrix: Csr, x: Floats, out: Floats, add: Floats | None = None) -> None:
        """out = matrix · x + add. `out` may be `add`, but not `x`."""
        if add is None:
            out[:] = matrix @ x
        else:
            np.add(matrix @ x, add, out=out)

    def times(self, matrix: Csr, x: Floats | Mask) -> Floats:
        """matrix · x, in the matrix's precision, for a plain array in place of a block."""
        out = self.zeros(matrix.shape[0], x.shape[1], matrix.dtype)
        self.product(matrix, self.block(x, matrix.dtype), out)
        return np.ascontiguousarray(out[:, : x.shape[1]])

    def extremes(self, matrix: Csr, x: Floats) -> Floats:
        """For each row's entries (i, j): the least of x_j in each column, and then the greatest."""
        out = np.zeros((matrix.shape[0], 2, x.shape[1]), x.dtype)
        filled = row_lengths(matrix) > 0
        for side, ufunc in enumerate([np.minimum, np.maximum]):
            out[filled, side] = ufunc.reduceat(x[matrix.indices], matrix.indptr[:-1][filled])
        return out.reshape(len(out), -1)

    def relax(
        self, L: Laplacian, x: Floats, rhs: Floats | None, out: Floats, gain: Floats, keep: float
    ) -> None:
        """out = keep · x + diag(gain) (rhs − L x): a product, a residual or a Jacobi step."""
        if L.diagonal is None:
            differences, flows = L.incidence
            excess = flows @ (differences @ x) + L.ground[:, np.newaxis] * x
        else:
            excess = L.diagonal[:, np.newaxis] * x
            excess -= L.weights @ x
        if rhs is not None:
            excess -= rhs
        excess *= gain[:, np.newaxis]
        np.subtract(keep * x if keep else 0, excess, out=out)

    def combine(self, a: Factor, x: Floats, b: Factor, y: Floats, out: Floats) -> None:
        """out = a x + b y."""
        np.add(a * x, b * y, out=out)

    def inner(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats, float]:
        """The column-by-column inner products of x with y and with z, and the largest |x|."""
        return np.einsum("ij,ij->j", x, y), np.einsum("ij,ij->j", x, z), float(abs(x).max())

    def curvature(self, S: Csr, p: Floats, image: Floats) -> float:
        """image = p − S p. Return the inner product of p with it, over all the columns."""
        return float(np.vdot(p, np.subtract(p, S @ p, out=image)))

    def descend(
        self, patches: Patches, r: Floats, length: float, image: Floats
    ) -> tuple[Floats, float]:
        """r −= length · image, which is used up. Return each patch's Σ root · r, and Σ r²."""
        _add_multiple(r, -length, image)
        weighted = np.multiply(patches.root_block, r, out=image)
        return np.add.reduceat(weighted, patches.bounds[:-1]), float(np.vdot(r, r))

    def redirect(
        self,
        patches: Patches,
        coarse: Floats,
        r: Floats,
        turn: float,
        p: Floats,
        length: float,
        x: Floats,
    ) -> None:
        """x += length · p, and then p = r + root · (its patch's row of `coarse`) + turn · p."""
        _add_multiple(x, length, p)
        guess = coarse.astype(p.dtype).repeat(patches.sizes, axis=0)
        guess *= patches.root_block
        _add_multiple(guess, turn, p)
        np.add(guess, r, out=p)

    def peak(self, x: Floats, scale: Floats) -> float:
        """The largest magnitude among the entries and the rows' sums of diag(scale) · x."""
        scaled = x * scale.astype(x.dtype)[:, np.newaxis]
        return float(max(scaled.max(), -scaled.min(), abs(np.einsum("ij->i", scaled)).max()))

    def between_patches(self, weights: Csr, bounds: Ints, patch: Ints) -> Floats:
        """The dense weights from each patch to each. One more column is for the nodes in none."""
        n = len(bounds)
        pairs = (n * patch).repeat(row_lengths(weights)) + patch[weights.indices]
        return np.bincount(pairs, weights.data, n * n).reshape(n, n)[:-1].astype(float)

    def nearest_seed(self, weights: Csr, seeds: Ints) -> Ints:
        """The place of each node's seed in a breadth-first search; one past the last if none."""
        n = weights.shape[0]
        # One search serves all the seeds, if it starts at a further node that points to them.
        indices = np.append(weights.indices, seeds)
        indptr = np.append(weights.indptr, np.int32(len(indices)))
        rooted = Csr((np.ones(len(indices)), indices, indptr), shape=(n + 1, n + 1))
        ancestor = breadth_first_order(rooted, n)[1].astype(np.intp)
        ancestor[ancestor < 0], ancestor[seeds] = n, seeds
        while not np.array_equal(ancestor, further := ancestor[ancestor]):
            ancestor = further
        number = np.full(n + 1, len(seeds), np.int32)
        number[seeds] = np.arange(len(seeds))
        return number[ancestor[:n]]

    def permuted(self, matrix: Csr, order: Ints, place: Ints) -> Csr:
        """The rows and columns in this `order`, whose inverse is `place`. No row is sorted."""
        rows = matrix[order]
        return Csr((rows.data, place[rows.indices], rows.indptr), shape=matrix.shape)

    def aggregate(self, weights: Csr, strongest: Floats, group: Ints) -> int:
        """See the function `aggregate`."""
        arrays = weights.indptr, weights.indices, weights.data, strongest, group
        lists = [array.tolist() for array in arrays]
        n_groups = aggregate(*lists)
        group[:] = lists[-1]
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
        gaps = x.repeat(row_lengths(pattern), axis=0) - x.take(pattern.indices, axis=0)
        return np.einsum("ij,ij->i", gaps, gaps)

    def list_triangles(self, forward: Csr, start: int, stop: int, n_paths: int) -> Ints:
        """The entries uv, uw and vw of each triangle u → v → w whose u is in this range of rows."""
        u, v, n = entry_rows(forward).astype(np.int64), forward.indices, forward.shape[0]
        first = np.arange(forward.indptr[start], forward.indptr[stop])
        onward = row_lengths(forward)[v[first]]
        uv = first.repeat(onward)
        vw = np.arange(n_paths) + (forward.indptr[v[first] + 1] - onward.cumsum()).repeat(onward)
        keys, wanted = u * n + v, u[uv] * n + v[vw]
        order = np.argsort(keys)
        uw = order.take(keys[order].searchsorted(wanted), mode="clip")
        closed = np.flatnonzero(keys[uw] == wanted)
        return np.array([uv[closed], uw[closed], vw[closed]]).T

    def transitions(
        self, tails: Ints, heads: Ints, weights: Floats, q: Floats, inverse_degree: Floats
    ) -> tuple[Floats, Floats]:
        """The columns Q, P and Pᵀ on the edges, for P = D⁻¹ (W∘Q); and 2 Q + P + Pᵀ."""
        flow = weights * q
        along, against = flow * inverse_degree.take(tails), flow * inverse_degree.take(heads)
        return np.array([q, along, against]).T, 2 * q + along + against

    def add_triangle_sums(
        self, triangles: Ints, table: Floats, sums: tuple[Floats, Floats]
    ) -> None:
        """Add each triangle's part of P Q + Q Pᵀ to one of the `sums`, given Q, P and Pᵀ."""
        (uv, uw, vw), (q, along, against) = triangles.T, table.T
        q_uv, q_uw, q_vw = q[uv], q[uw], q[vw]
        np.add.at(sums[0], uv, along[uw] * q_vw + along[vw] * q_uw)
        np.add.at(sums[0], uw, along[uv] * q_vw + against[vw] * q_uv)
        np.add.at(sums[0], vw, against[uv] * q_uw + against[uw] * q_uv)

    def components(self, weights: Csr) -> Ints:
        """The number of each node's connected component."""
        # The same on a symmetric matrix as the weak components, for which SciPy copies it.
        return connected_components(weights, connection="strong")[1]


def _add_multiple(y: Floats, a: float, x: Floats) -> None:
    """y += a x on contiguous blocks, in one pass where NumPy takes two."""
    (saxpy if y.itemsize == 4 else daxpy)(x.ravel(), y.ravel(), y.size, a)


_PLAIN = Engine()


def engine_for(n_entries: int) -> Engine:
    """The engine for products with a matrix of so many entries."""
    return _PLAIN if n_entries < COMPILE_FROM_ENTRIES else fastest_engine()


def sparse_product(matrix: Csr, x: Floats) -> Floats:
    """``matrix @ x``, in the matrix's precision, on the engine that suits it."""
    if len(x) != matrix.shape[1]:  # the kernels check no index, and `x` may come from a file
        raise ValueError("The shapes do not fit.")
    return engine_for(matrix.nnz).times(matrix.tocsr(), x)


def engine_for_many_runs(engine: Engine, n_entries: int) -> Engine:
    """The engine for a method that learns, and loads numba for its trees in any case."""
    worthwhile = engine is _PLAIN and n_entries >= COMPILE_FROM_ENTRIES_FOR_MANY_RUNS
    return fastest_engine() if worthwhile else engine


def engine_for_paths(engine: Engine, n_paths: int) -> Engine:
    """The engine for listing triangles, of which even a small graph can have a great many."""
    return engine if n_paths < COMPILE_FROM_PATHS else fastest_engine()


@cache
def fastest_engine() -> Engine:
    """The compiled engine, unless numba has been switched off."""
    import numba

    if getattr(numba.config, "DISABLE_JIT", False):
        return _PLAIN
    from .compiled import CompiledEngine

    return CompiledEngine()
