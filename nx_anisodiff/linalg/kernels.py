"""Compiled loops. Each works on rows ``start`` to ``stop`` and releases the GIL.

A row's sums are always added in the same order, so results do not depend on how rows are shared
among threads. numba's own ``parallel=True`` is avoided: depending on its threading layer, it aborts
under two Python threads or after ``fork``. `engine.Engine` states what each loop computes.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from . import aggregation
from .simd import larger_magnitude, load, prefetch, splat, store, zero_below

Array = NDArray[Any]
Csr = tuple[Array, Array, Array]  # indptr, indices, data
Lanes = tuple[Any, ...]

ROWS_PER_SUM = 1024
_LOOKAHEAD = 24  # entries; hides the wait for rows of a block that is larger than the cache


def _compile(loop: Callable[..., Any]) -> Any:
    try:
        return numba.njit(loop, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:  # no writable folder for the cache
        return numba.njit(loop, nogil=True, error_model="numpy")


aggregate = _compile(aggregation.aggregate)


@_compile
def product(
    matrix: Csr, x: Array, add: Array, out: Array, tiny: float, lanes: Lanes, start: int, stop: int
) -> None:
    indptr, indices, data = matrix
    last = np.uint32(len(indices) - 1)
    for i in range(start, stop):
        for c in range(0, x.shape[1], len(lanes)):
            total = load(add, i, c, lanes) if len(add) else splat(0, lanes)
            for k in range(indptr[i], indptr[i + 1]):
                prefetch(x, indices[min(np.uint32(k + _LOOKAHEAD), last)], c)
                total = total + splat(data[k], lanes) * load(x, indices[k], c, lanes)
            # Subnormal numbers, which a diffusion's front is full of, are slow on many processors.
            store(out, i, c, zero_below(total, splat(tiny, lanes)))


@_compile
def relax(
    weights: Csr,
    ground: Array,
    x: Array,
    rhs: Array,
    out: Array,
    gain: Array,
    keep: float,
    lanes: Lanes,
    start: int,
    stop: int,
) -> None:
    indptr, indices, data = weights
    last = np.uint32(len(indices) - 1)
    for i in range(start, stop):
        for c in range(0, x.shape[1], len(lanes)):
            own = load(x, i, c, lanes)
            flow = load(rhs, i, c, lanes) if len(rhs) else splat(0, lanes)
            flow = flow - splat(ground[i], lanes) * own
            for k in range(indptr[i], indptr[i + 1]):
                prefetch(x, indices[min(np.uint32(k + _LOOKAHEAD), last)], c)
                flow = flow + splat(data[k], lanes) * (load(x, indices[k], c, lanes) - own)
            store(out, i, c, splat(keep, lanes) * own + splat(gain[i], lanes) * flow)


@_compile
def combine(
    factors: Array, x: Array, y: Array, out: Array, lanes: Lanes, start: int, stop: int
) -> None:
    for i in range(start, stop):
        for c in range(0, x.shape[1], len(lanes)):
            a, b = load(factors, 0, c, lanes), load(factors, 1, c, lanes)
            store(out, i, c, a * load(x, i, c, lanes) + b * load(y, i, c, lanes))


@_compile
def inner(x: Array, y: Array, z: Array, sums: Array, lanes: Lanes, start: int, stop: int) -> None:
    """Here ``start`` and ``stop`` count groups of rows, each with its own partial sums."""
    for group in range(start, stop):
        for c in range(0, x.shape[1], len(lanes)):
            xy = xz = peak = splat(0, lanes)
            for i in range(group * ROWS_PER_SUM, min((group + 1) * ROWS_PER_SUM, len(x))):
                own = load(x, i, c, lanes)
                xy = xy + own * load(y, i, c, lanes)
                xz = xz + own * load(z, i, c, lanes)
                peak = larger_magnitude(peak, own)
            store(sums, 3 * group, c, xy)
            store(sums, 3 * group + 1, c, xz)
            store(sums, 3 * group + 2, c, peak)


@_compile
def rescale(matrix: Csr, rows: Array, columns: Array, out: Array, start: int, stop: int) -> None:
    indptr, indices, data = matrix
    for i in range(start, stop):
        for k in range(indptr[i], indptr[i + 1]):
            out[k] = rows[i] * data[k] * (columns[indices[k]] if len(columns) else 1.0)


@_compile
def contract(weights: Csr, members: Csr, group: Array, coarse: Csr, lost: Array) -> None:
    """Not split among threads: where a coarse row starts depends on the rows before it."""
    indptr, indices, data = weights
    member_ptr, member, _ = members
    coarse_ptr, coarse_indices, coarse_data = coarse
    slot = np.full(len(lost), -1, np.int32)
    size = 0
    for a in range(len(lost)):
        row_start = size
        for m in range(member_ptr[a], member_ptr[a + 1]):
            for k in range(indptr[member[m]], indptr[member[m] + 1]):
                b = group[indices[k]]
                if b < 0:
                    lost[a] += data[k]
                elif b != a and slot[b] >= row_start:
                    coarse_data[slot[b]] += data[k]
                elif b != a:
                    slot[b], coarse_indices[size], coarse_data[size] = size, b, data[k]
                    size += 1
        coarse_ptr[a + 1] = size


@_compile
def edge_distances(pattern: Csr, x: Array, out: Array, lanes: Lanes, start: int, stop: int) -> None:
    indptr, indices, _ = pattern
    last = np.uint32(len(indices) - 1)
    squares = np.empty((1, len(lanes)), x.dtype)
    for i in range(start, stop):
        for k in range(indptr[i], indptr[i + 1]):
            prefetch(x, indices[min(np.uint32(k + _LOOKAHEAD), last)], 0)
            total = splat(0, lanes)
            for c in range(0, x.shape[1], len(lanes)):
                gap = load(x, i, c, lanes) - load(x, indices[k], c, lanes)
                total = total + gap * gap
            store(squares, 0, 0, total)
            distance = 0.0
            for lane in range(len(lanes)):
                distance += squares[0, lane]
            out[k] = distance


@_compile
def count_triangles(pattern: Csr, counts: Array, start: int, stop: int) -> None:
    """Count each edge's common neighbours, on the entry in the row of its busier end."""
    indptr, indices, _ = pattern
    beside = np.zeros(len(indptr) - 1, np.uint8)
    for i in range(start, stop):
        for k in range(indptr[i], indptr[i + 1]):
            beside[indices[k]] = 1
        for k in range(indptr[i], indptr[i + 1]):
            j = np.int64(indices[k])
            count = 0
            if (indptr[j + 1] - indptr[j], j) < (indptr[i + 1] - indptr[i], i):
                for m in range(indptr[j], indptr[j + 1]):
                    count += beside[indices[m]]
            counts[k] = count
        for k in range(indptr[i], indptr[i + 1]):
            beside[indices[k]] = 0


@_compile
def triangle_sums(
    weights: Csr, counts: Array, mirror: Array, q: Array, out: Array, start: int, stop: int
) -> None:
    """Scan only the shorter row of each edge, against a scattered copy of the longer one."""
    indptr, indices, data = weights
    row = np.zeros((len(indptr) - 1, 2))
    for i in range(start, stop):
        for k in range(indptr[i], indptr[i + 1]):
            row[indices[k], 0], row[indices[k], 1] = data[k] * q[k], q[k]
        for k in range(indptr[i], indptr[i + 1]):
            if counts[k]:
                j = indices[k]
                forward = backward = 0.0
                for m in range(indptr[j], indptr[j + 1]):
                    forward += row[indices[m], 0] * q[m]
                    backward += row[indices[m], 1] * q[m] * data[m]
                out[k], out[mirror[k]] = forward, backward
        for k in range(indptr[i], indptr[i + 1]):
            row[indices[k], 0] = row[indices[k], 1] = 0.0
