"""The engine for large graphs: vectorised kernels, with rows shared among threads."""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from nx_anisodiff._utils.threads import team

from . import kernels, simd
from .engine import Engine, Laplacian, Patches
from .matrices import Csr, Floats, Ints, with_data

_MAX_LANES = 16
_CACHE_LINE = 64
# Work is counted in vector operations. Less than the minimum is not worth waking a thread for.
# More than the maximum is cut up, so that Python gets to notice Ctrl-C in between.
_MIN_WORK, _MAX_WORK = 60_000, 20_000_000


class CompiledEngine(Engine):
    """Computes what `Engine` does, in float32 where the caller allows it."""

    fast_dtype = np.float32

    def width(self, n_columns: int) -> int:
        lanes = min(_MAX_LANES, 1 << max(n_columns - 1, 0).bit_length())
        return -(-n_columns // lanes) * lanes

    def zeros(self, n_rows: int, n_columns: int, dtype: Any = np.float64) -> Floats:
        width = self.width(n_columns)
        memory = np.zeros(n_rows * width + _CACHE_LINE, dtype)
        skip = -memory.ctypes.data % _CACHE_LINE // memory.itemsize
        return memory[skip : skip + n_rows * width].reshape(n_rows, width)

    def scaled(
        self, matrix: Csr, rows: Floats, columns: Floats | None = None, dtype: Any = np.float64
    ) -> Csr:
        data = np.empty(matrix.nnz, dtype)
        columns = rows[:0] if columns is None else columns
        self._by_entries(partial(kernels.rescale, _arrays(matrix), rows, columns, data), matrix)
        return with_data(matrix, data)

    def row_sums(self, matrix: Csr) -> Floats:
        out = np.empty(matrix.shape[0])
        self._by_entries(partial(kernels.row_sums, _arrays(matrix), out), matrix)
        return out

    def looks_symmetric(self, matrix: Csr, x: Ints, y: Ints) -> bool:
        gaps, (indptr, indices, data) = np.empty_like(x), _arrays(matrix)
        arrays = indptr, indices, data.view(np.uint64)
        self._by_entries(partial(kernels.asymmetry, arrays, np.column_stack([x, y]), gaps), matrix)
        return not gaps.sum()

    def for_products(self, symmetric: Csr) -> Any:
        return symmetric

    def product(self, matrix: Csr, x: Floats, out: Floats, add: Floats | None = None) -> None:
        add = x[:0] if add is None else add
        tiny = 1e-32 if out.itemsize == 4 else 1e-300
        task = partial(kernels.product, _arrays(matrix), x, add, out, tiny, _lanes(out))
        self._by_entries(task, matrix, x)

    def extremes(self, matrix: Csr, x: Floats) -> Floats:
        out = np.zeros((matrix.shape[0], 2, x.shape[1]), x.dtype)
        self._by_entries(partial(kernels.extremes, *_arrays(matrix)[:2], x, out), matrix, x)
        return out.reshape(len(out), -1)

    def relax(
        self, L: Laplacian, x: Floats, rhs: Floats | None, out: Floats, gain: Floats, keep: float
    ) -> None:
        rhs = x[:0] if rhs is None else rhs
        arguments = _arrays(L.weights), L.ground, x, rhs, out, gain, float(keep), _lanes(x)
        self._by_entries(partial(kernels.relax, *arguments), L.weights, x)

    def combine(self, a: Any, x: Floats, b: Any, y: Floats, out: Floats) -> None:
        factors = np.empty((2, x.shape[1]), out.dtype)
        factors[0], factors[1] = a, b
        self._evenly(partial(kernels.combine, factors, x, y, out, _lanes(x)), len(x), x.size // 8)

    def inner(self, x: Floats, y: Floats, z: Floats) -> tuple[Floats, Floats, float]:
        n_groups = -(-len(x) // kernels.ROWS_PER_SUM)
        sums = np.empty((3 * n_groups, x.shape[1]))
        task = partial(kernels.inner, x, y, z, sums, _lanes(x, np.float64))
        self._evenly(task, n_groups, x.size // 8)
        return sums[0::3].sum(axis=0), sums[1::3].sum(axis=0), float(sums[2::3].max())

    def curvature(self, S: Csr, p: Floats, image: Floats) -> float:
        entries_before = np.append(S.indptr[: -1 : kernels.ROWS_PER_SUM], S.indptr[-1])
        sums = np.empty((len(entries_before) - 1, p.shape[1]))
        task = partial(kernels.curvature, _arrays(S), p, image, sums, _lanes(p))
        self._split(task, entries_before, _n_vectors(p))
        return float(sums.sum())

    def descend(
        self, patches: Patches, r: Floats, length: float, image: Floats
    ) -> tuple[Floats, float]:
        sums, squares = np.empty((2, len(patches.bounds) - 1, r.shape[1]))
        arguments = patches.bounds, patches.root, r, length, image, sums, squares, _lanes(r)
        self._split(partial(kernels.descend, *arguments), patches.bounds, r.strides[0] / 32)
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
        arguments = patches.bounds, patches.root, coarse, r, turn, p, length, x, _lanes(r)
        self._split(partial(kernels.redirect, *arguments), patches.bounds, r.strides[0] / 32)

    def peak(self, x: Floats, scale: Floats) -> float:
        out = np.empty((-(-len(x) // kernels.ROWS_PER_SUM), len(_lanes(x))))
        self._evenly(partial(kernels.peaks, x, scale, out, _lanes(x)), len(out), x.size // 8)
        return float(out.max())

    def between_patches(self, weights: Csr, bounds: Ints, patch: Ints) -> Floats:
        out = np.empty((len(bounds) - 1, len(bounds)))
        task = partial(
            kernels.between_patches, _arrays(weights), bounds, patch.view(np.uint32), out
        )
        self._split(task, weights.indptr[bounds], 1)
        return out

    def nearest_seed(self, weights: Csr, seeds: Ints) -> Ints:
        return kernels.nearest_seed(*_arrays(weights)[:2], seeds)

    def permuted(self, matrix: Csr, order: Ints, place: Ints) -> Csr:
        indptr = np.zeros_like(matrix.indptr)
        np.cumsum(np.diff(matrix.indptr)[order], out=indptr[1:])
        out = Csr((np.empty_like(matrix.data), np.empty_like(matrix.indices), indptr), matrix.shape)
        self._by_entries(partial(kernels.permute, _arrays(matrix), order, place, _arrays(out)), out)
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
        task = partial(kernels.edge_distances, _arrays(pattern), x, out, _lanes(x))
        self._by_entries(task, pattern, x)
        return out

    def list_triangles(self, forward: Csr, start: int, stop: int, n_paths: int) -> Ints:
        room = np.empty((n_paths + 1, 3), np.uint32)
        return room[: kernels.list_triangles(_arrays(forward), room, start, stop)]

    def transitions(
        self, tails: Ints, heads: Ints, weights: Floats, q: Floats, inverse_degree: Floats
    ) -> tuple[Floats, Floats]:
        table, sums = np.empty((len(q), 3), q.dtype), np.empty_like(q)
        ends = tails.view(np.uint32), heads.view(np.uint32), weights
        self._evenly(
            partial(kernels.transitions, ends, q, inverse_degree, table, sums), len(q), len(q)
        )
        return table, sums

    def add_triangle_sums(
        self, triangles: Ints, table: Floats, sums: tuple[Floats, Floats]
    ) -> None:
        self._evenly(partial(kernels.add_triangle_sums, triangles, table, sums), 2, triangles.size)

    def components(self, weights: Csr) -> Ints:
        return kernels.components(*_arrays(weights)[:2])

    def _by_entries(
        self, task: Callable[[int, int], None], matrix: Csr, x: Floats | None = None
    ) -> None:
        self._split(task, matrix.indptr, 1 if x is None else _n_vectors(x))

    def _split(self, task: Callable[[int, int], None], cost_before: Any, factor: float) -> None:
        """Run `task` on ranges of rows of about equal cost; a hub's row may cost a great deal."""
        total, n_rows = int(cost_before[-1]), len(cost_before) - 1
        parts = self._part_count(int((total + n_rows) * factor))
        if parts == 1:
            return task(0, n_rows)
        # The caller starts first, and had better finish last than sleep and be woken.
        lead = int(_MIN_WORK / factor * total / (total + n_rows))
        shares = np.array(
            [lead + (total - lead) * i // parts for i in range(1, parts)], cost_before.dtype
        )
        self._run(task, [0, *cost_before.searchsorted(shares).tolist(), n_rows])

    def _evenly(self, task: Callable[[int, int], None], count: int, work: int) -> None:
        parts = min(self._part_count(work), max(count, 1))
        if parts == 1:
            return task(0, count)
        self._run(task, [count * part // parts for part in range(parts + 1)])

    def _part_count(self, work: int) -> int:
        if work < 2 * _MIN_WORK:
            return 1
        threads = min(team().size, work // _MIN_WORK)
        return threads * (1 + work // (threads * _MAX_WORK))

    def _run(self, task: Callable[[int, int], None], bounds: list[int]) -> None:
        ranges, threads = list(pairwise(bounds)), team()
        for first in range(0, len(ranges), threads.size):
            own, *others = ranges[first : first + threads.size]
            futures = [threads.helpers.submit(task, *rows) for rows in others]
            task(*own)
            for future in futures:
                future.result()


def _arrays(matrix: Csr) -> simd.Csr:
    # Unsigned indices spare numba a test for negative ones at every access.
    indptr, indices = np.asarray(matrix.indptr, np.int32), np.asarray(matrix.indices, np.int32)
    return indptr.view(np.uint32), indices.view(np.uint32), matrix.data


def _n_vectors(block: Floats) -> int:
    return -(-block.shape[1] // _MAX_LANES)


def _lanes(block: Floats, dtype: Any = None) -> simd.Lanes:
    dtype = dtype or block.dtype.type
    return _zero_tuple(min(block.shape[1], _MAX_LANES), dtype)


@cache
def _zero_tuple(count: int, dtype: Any) -> simd.Lanes:
    return (dtype(0),) * count
