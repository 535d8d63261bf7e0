"""The engine for large graphs: vectorised kernels, with rows shared among threads."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from nx_anisodiff._utils.threads import team

from . import kernels
from .engine import Engine, Factor, Laplacian, Patches
from .matrices import Csr, Floats, Ints, row_lengths, with_data
from .simd import Lanes

_MAX_LANES = 16
_CACHE_LINE = 64
# Work is counted in vector operations. Less than the minimum is not worth waking a thread for.
# More than the maximum is cut up, so that Python gets to notice Ctrl-C in between.
_MIN_WORK, _MAX_WORK = 60_000, 20_000_000

#: Its last two arguments are the start and the stop of its share of the work.
Kernel = Callable[..., None]


class CompiledEngine(Engine):
    """Computes what `Engine` does, in float32 where the caller allows it."""

    fast_dtype = np.float32

    def width(self, n_columns: int) -> int:
        lanes = min(_MAX_LANES, 1 << max(n_columns - 1, 0).bit_length())
        return -(-n_columns // lanes) * lanes

    def zeros(self, n_rows: int, n_columns: int, dtype: DTypeLike = np.float64) -> Floats:
        width = self.width(n_columns)
        memory = np.zeros(n_rows * width + _CACHE_LINE, dtype)
        skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
        return memory[skip : skip + n_rows * width].reshape(n_rows, width)

    def scaled(
        self,
        matrix: Csr,
        rows: Floats,
        columns: Floats | None = None,
        dtype: DTypeLike = np.float64,
    ) -> Csr:
        data = np.empty(matrix.nnz, dtype)
        _by_rows(kernels.rescale, matrix, rows, rows[:0] if columns is None else columns, data)
        return with_data(matrix, data)

    def row_sums(self, matrix: Csr) -> Floats:
        out = np.empty(matrix.shape[0])
        _by_rows(kernels.row_sums, matrix, out)
        return out

    def looks_symmetric(self, matrix: Csr, xy: Ints) -> bool:
        gaps = np.empty(len(xy), np.uint64)
        _by_rows(kernels.asymmetry, matrix, xy, gaps)
        return not gaps.sum()

    def for_products(self, symmetric: Csr) -> Csr:
        return symmetric

    def product(self, matrix: Csr, x: Floats, out: Floats, add: Floats | None = None) -> None:
        add = x[:0] if add is None else add
        tiny = 1e-32 if out.itemsize == 4 else 1e-300
        _by_rows(kernels.product, matrix, x, add, out, tiny, _lanes(out), reading=x)

    def extremes(self, matrix: Csr, x: Floats) -> Floats:
        out = np.zeros((matrix.shape[0], 2, x.shape[1]), x.dtype)
        _by_rows(kernels.extremes, matrix, x, out, reading=x)
        return out.reshape(len(out), -1)

    def relax(
        self, L: Laplacian, x: Floats, rhs: Floats | None, out: Floats, gain: Floats, keep: float
    ) -> None:
        rhs = x[:0] if rhs is None else rhs
        _by_rows(
            kernels.relax, L.weights, L.ground, x, rhs, out, gain, float(keep), _lanes(x), reading=x
        )

    def combine(self, a: Factor, x: Floats, b: Factor, y: Floats, out: Floats) -> None:
        factors = np.empty((2, x.shape[1]), out.dtype)
        factors[0], factors[1] = a, b
        _evenly(len(x), x.size // 8, kernels.combine, factors, x, y, out, _lanes(x))

    def inner(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats, float]:
        sums = np.empty((3 * _n_groups(x), x.shape[1]))
        _evenly(_n_groups(x), x.size // 8, kernels.inner, x, y, z, sums, _lanes(sums))
        return sums[0::3].sum(axis=0), sums[1::3].sum(axis=0), float(sums[2::3].max())

    def curvature(self, S: Csr, p: Floats, image: Floats) -> float:
        before = np.append(S.indptr[: -1 : kernels.ROWS_PER_SUM], S.indptr[-1])
        sums = np.empty((_n_groups(p), p.shape[1]))
        _by_cost(before, _n_vectors(p), kernels.curvature, _arrays(S), p, image, sums, _lanes(p))
        return float(sums.sum())

    def descend(
        self, patches: Patches, r: Floats, length: float, image: Floats
    ) -> tuple[Floats, float]:
        sums, squares = np.empty((2, len(patches.sizes), r.shape[1]))
        _by_patches(kernels.descend, patches, r, length, image, sums, squares)
        return sums, float(squares.sum())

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
        _by_patches(kernels.redirect, patches, r, coarse, turn, p, length, x)

    def peak(self, x: Floats, scale: Floats) -> float:
        out = np.empty((_n_groups(x), len(_lanes(x))))
        _evenly(len(out), x.size // 8, kernels.peaks, x, scale, out, _lanes(x))
        return float(out.max())

    def between_patches(self, weights: Csr, bounds: Ints, patch: Ints) -> Floats:
        out, patch = np.empty((len(bounds) - 1, len(bounds))), patch.view(np.uint32)
        before = weights.indptr[bounds]
        _by_cost(before, 1, kernels.between_patches, _arrays(weights), bounds, patch, out)
        return out

    def nearest_seed(self, weights: Csr, seeds: Ints) -> Ints:
        return kernels.nearest_seed(*_arrays(weights)[:2], seeds)

    def permuted(self, matrix: Csr, order: Ints, place: Ints) -> Csr:
        indptr = np.zeros_like(matrix.indptr)
        np.cumsum(row_lengths(matrix)[order], out=indptr[1:])
        out = Csr((np.empty_like(matrix.data), np.empty_like(matrix.indices), indptr), matrix.shape)
        _by_rows(kernels.permute, out, _arrays(matrix), order, place)
        return out

    def aggregate(self, weights: Csr, strongest: Floats, group: Ints) -> int:
        return kernels.aggregate(weights.indptr, weights.indices, weights.data, strongest, group)

    def contract(self, weights: Csr, members: Csr, group: Ints) -> tuple[Csr, Floats]:
        n = members.shape[0]
        indptr, lost = np.zeros(n + 1, np.int32), np.zeros(n)
        indices, data = np.empty_like(weights.indices), np.empty_like(weights.data)
        kernels.contract(_arrays(weights), _arrays(members), group, (indptr, indices, data), lost)
        return Csr((data[: indptr[-1]], indices[: indptr[-1]], indptr), shape=(n, n)), lost

    def edge_distances(self, pattern: Csr, x: Floats) -> Floats:
        out = np.empty(pattern.nnz, x.dtype)
        _by_rows(kernels.edge_distances, pattern, x, out, _lanes(x), reading=x)
        return out

    def list_triangles(self, forward: Csr, start: int, stop: int, n_paths: int) -> Ints:
        room = np.empty((n_paths + 1, 3), np.uint32)
        return room[: kernels.list_triangles(_arrays(forward), room, start, stop)]

    def transitions(
        self, tails: Ints, heads: Ints, weights: Floats, q: Floats, inverse_degree: Floats
    ) -> tuple[Floats, Floats]:
        table, sums = np.empty((len(q), 3), q.dtype), np.empty_like(q)
        ends = tails.view(np.uint32), heads.view(np.uint32), weights
        _evenly(len(q), len(q), kernels.transitions, ends, q, inverse_degree, table, sums)
        return table, sums

    def add_triangle_sums(
        self, triangles: Ints, table: Floats, sums: tuple[Floats, Floats]
    ) -> None:
        _evenly(2, triangles.size, kernels.add_triangle_sums, triangles, table, sums)

    def components(self, weights: Csr) -> Ints:
        return kernels.components(*_arrays(weights)[:2])


def _by_rows(
    kernel: Kernel, matrix: Csr, *arguments: object, reading: Floats | None = None
) -> None:
    """Share out the rows of a `matrix`, each of whose entries may be `reading` a row of a block."""
    factor = 1 if reading is None else _n_vectors(reading)
    _by_cost(matrix.indptr, factor, kernel, _arrays(matrix), *arguments)


def _by_patches(kernel: Kernel, patches: Patches, r: Floats, *arguments: object) -> None:
    bounds = patches.bounds.view(np.uint64)
    _by_cost(bounds, r.strides[0] / 32, kernel, bounds, patches.root, r, *arguments, _lanes(r))


def _by_cost(cost_before: Ints, factor: float, kernel: Kernel, *arguments: object) -> None:
    """Run the `kernel` on ranges of rows of about equal cost; a hub's row may cost a great deal."""
    total, n_rows = int(cost_before[-1]), len(cost_before) - 1
    parts = _n_parts(int((total + n_rows) * factor))
    if parts == 1:
        return kernel(*arguments, 0, n_rows)
    # The caller starts first, and had better finish last than sleep and be woken.
    lead = int(_MIN_WORK / factor * total / (total + n_rows))
    shares = [lead + (total - lead) * i // parts for i in range(1, parts)]
    cuts = cost_before.searchsorted(np.array(shares, cost_before.dtype))
    _run([0, *cuts.tolist(), n_rows], kernel, *arguments)


def _evenly(count: int, work: int, kernel: Kernel, *arguments: object) -> None:
    parts = min(_n_parts(work), count)
    if parts <= 1:
        return kernel(*arguments, 0, count)
    _run([count * part // parts for part in range(parts + 1)], kernel, *arguments)


def _n_parts(work: int) -> int:
    if work < 2 * _MIN_WORK:
        return 1
    threads = min(team().size, work // _MIN_WORK)
    return threads * (1 + work // (threads * _MAX_WORK))


def _run(bounds: list[int], kernel: Kernel, *arguments: object) -> None:
    ranges, threads = list(pairwise(bounds)), team()
    for first in range(0, len(ranges), threads.size):
        own, *others = ranges[first : first + threads.size]
        futures = [threads.helpers.submit(kernel, *arguments, *rows) for rows in others]
        kernel(*arguments, *own)
        for future in futures:
            future.result()


def _arrays(matrix: Csr) -> kernels.Csr:
    # Unsigned indices spare numba a test for negative ones at every access.
    indptr, indices = np.asarray(matrix.indptr, np.int32), np.asarray(matrix.indices, np.int32)
    return indptr.view(np.uint32), indices.view(np.uint32), matrix.data


def _n_vectors(block: Floats) -> int:
    return -(-block.shape[1] // _MAX_LANES)


def _n_groups(block: Floats) -> int:
    return -(-len(block) // kernels.ROWS_PER_SUM)


def _lanes(block: Floats) -> Lanes:
    return (block.dtype.type(0),) * min(block.shape[1], _MAX_LANES)
