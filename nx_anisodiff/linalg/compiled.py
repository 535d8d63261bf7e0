"""The engine for large graphs: vectorised kernels, with rows shared among threads."""

from collections.abc import Callable
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np

from . import kernels
from .engine import Engine, Laplacian
from .matrices import Csr, Floats, Ints, with_data
from .threads import team

_MAX_LANES = 16
_CACHE_LINE = 64
# Work is counted in vector operations. Less than the minimum is not worth waking a thread for.
# More than the maximum is cut up, so that Python gets to notice Ctrl-C in between.
_MIN_WORK, _MAX_WORK = 60_000, 20_000_000


class CompiledEngine(Engine):
    """Computes what `Engine` does, in float32 where the caller allows it."""

    fast_dtype = np.float32

    def zeros(self, n_rows: int, n_columns: int, dtype: Any = np.float64) -> Floats:
        lanes = min(_MAX_LANES, max(2, 1 << (n_columns - 1).bit_length()))
        width = -(-n_columns // lanes) * lanes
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

    def product(self, matrix: Csr, x: Floats, out: Floats, add: Floats | None = None) -> None:
        add = x[:0] if add is None else add
        tiny = 1e-32 if x.itemsize == 4 else 1e-300
        task = partial(kernels.product, _arrays(matrix), x, add, out, tiny, _lanes(x))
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

    def aggregate(self, weights: Csr, strongest: Floats, group: Ints) -> int:
        return kernels.aggregate(weights.indptr, weights.indices, weights.data, strongest, group)

    def contract(self, weights: Csr, members: Csr, group: Ints) -> tuple[Csr, Floats]:
        n = members.shape[0]
        indptr, lost = np.zeros(n + 1, np.int32), np.zeros(n)
        indices, data = np.empty_like(weights.indices), np.empty_like(weights.data)
        kernels.contract(_arrays(weights), _arrays(members), group, (indptr, indices, data), lost)
        return Csr((data[: indptr[-1]], indices[: indptr[-1]], indptr), shape=(n, n)), lost

    def edge_distances(self, pattern: Csr, x: Floats) -> Floats:
        out = np.empty(pattern.nnz)
        task = partial(kernels.edge_distances, _arrays(pattern), x, out, _lanes(x))
        self._by_entries(task, pattern, x)
        return out

    def list_triangles(self, forward: Csr, start: int, stop: int, n_paths: int) -> Ints:
        room = np.empty((n_paths + 1, 3), np.uint32)
        return room[: kernels.list_triangles(_arrays(forward), room, start, stop)]

    def diffusion_table(self, forward: Csr, q: Floats, inverse_degree: Floats) -> Floats:
        table = self.zeros(len(q), 4)
        task = partial(kernels.diffusion_table, _arrays(forward), q, inverse_degree, table)
        self._by_entries(task, forward)
        return table

    def add_triangle_sums(self, triangles: Ints, table: Floats) -> None:
        kernels.add_triangle_sums(triangles, table)

    def components(self, weights: Csr) -> Ints:
        return kernels.components(*_arrays(weights)[:2])

    def _by_entries(
        self, task: Callable[[int, int], None], matrix: Csr, x: Floats | None = None
    ) -> None:
        self._split(task, matrix.indptr, 1 if x is None else -(-x.shape[1] // _MAX_LANES))

    def _split(self, task: Callable[[int, int], None], cost_before: Any, factor: int = 1) -> None:
        """Run `task` on ranges of rows of about equal cost; a hub's row may cost a great deal."""
        total, n_rows = int(cost_before[-1]), len(cost_before) - 1
        parts = self._part_count((total + n_rows) * factor)
        if parts == 1:
            return task(0, n_rows)
        shares = np.array([total * part // parts for part in range(1, parts)], cost_before.dtype)
        self._run(task, [0, *cost_before.searchsorted(shares).tolist(), n_rows])

    def _evenly(self, task: Callable[[int, int], None], count: int, work: int) -> None:
        parts = self._part_count(work)
        self._run(task, [count * part // parts for part in range(parts + 1)])

    def _part_count(self, work: int) -> int:
        threads = max(1, min(team().size, work // _MIN_WORK))
        return threads * (1 + work // (threads * _MAX_WORK))

    def _run(self, task: Callable[[int, int], None], bounds: list[int]) -> None:
        ranges, threads = list(pairwise(bounds)), team()
        for first in range(0, len(ranges), threads.size):
            own, *others = ranges[first : first + threads.size]
            futures = [threads.helpers.submit(task, *rows) for rows in others]
            task(*own)
            for future in futures:
                future.result()


def _arrays(matrix: Csr) -> kernels.Csr:
    # Unsigned indices spare numba a test for negative ones at every access.
    indptr, indices = (a.astype(np.int32, copy=False) for a in (matrix.indptr, matrix.indices))
    return indptr.view(np.uint32), indices.view(np.uint32), matrix.data


def _lanes(block: Floats, dtype: Any = None) -> kernels.Lanes:
    dtype = dtype or block.dtype.type
    return _zero_tuple(min(block.shape[1], _MAX_LANES), dtype)


@cache
def _zero_tuple(count: int, dtype: Any) -> kernels.Lanes:
    return (dtype(0),) * count
