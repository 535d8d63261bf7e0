"""Compiled loops. Most work on rows ``start`` to ``stop``, and all release the GIL.

A row's sums are always added in the same order, so results do not depend on how rows are shared
among threads. numba's own ``parallel=True`` is avoided: depending on its threading layer, it aborts
under two Python threads or after ``fork``. `engine.Engine` states what each loop computes.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import aggregation
from .jit import compiled
from .simd import larger_magnitude, load, prefetch, splat, store, zero_below

Array = NDArray[Any]
Csr = tuple[Array, Array, Array]  # indptr, indices, data
Lanes = tuple[Any, ...]

ROWS_PER_SUM = 1024
_LOOKAHEAD = 48  # entries; hides the wait for rows of a block that is larger than the cache


aggregate = compiled(aggregation.aggregate)


@compiled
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


@compiled
def extremes(indptr: Array, indices: Array, x: Array, out: Array, start: int, stop: int) -> None:
    last = np.uint32(len(indices) - 1)
    for i in range(start, stop):
        least, most = out[i, 0], out[i, 1]
        for k in range(indptr[i], indptr[i + 1]):
            prefetch(x, indices[min(np.uint32(k + _LOOKAHEAD), last)], 0)
            row, first = x[indices[k]], k == indptr[i]
            for c in range(len(row)):
                least[c] = row[c] if first else min(least[c], row[c])
                most[c] = row[c] if first else max(most[c], row[c])


@compiled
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


@compiled
def combine(
    factors: Array, x: Array, y: Array, out: Array, lanes: Lanes, start: int, stop: int
) -> None:
    for i in range(start, stop):
        for c in range(0, x.shape[1], len(lanes)):
            a, b = load(factors, 0, c, lanes), load(factors, 1, c, lanes)
            store(out, i, c, a * load(x, i, c, lanes) + b * load(y, i, c, lanes))


@compiled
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


@compiled
def rescale(matrix: Csr, rows: Array, columns: Array, out: Array, start: int, stop: int) -> None:
    indptr, indices, data = matrix
    for i in range(start, stop):
        for k in range(indptr[i], indptr[i + 1]):
            out[k] = rows[i] * data[k] * (columns[indices[k]] if len(columns) else 1.0)


@compiled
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


@compiled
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


@compiled
def list_triangles(forward: Csr, out: Array, start: int, stop: int) -> int:
    indptr, heads, _ = forward
    edge_to = np.full(len(indptr) - 1, -1, np.int32)
    last, count = np.uint32(len(heads) - 1), 0
    for u in range(start, stop):
        for uw in range(indptr[u], indptr[u + 1]):
            edge_to[heads[uw]] = uw
        for uv in range(indptr[u], indptr[u + 1]):
            prefetch(heads[:, None], indptr[heads[min(np.uint32(uv + _LOOKAHEAD), last)]], 0)
            for vw in range(indptr[heads[uv]], indptr[heads[uv] + 1]):
                # Every path is written, and kept if it closes: a branch here is unpredictable.
                closing = edge_to[heads[vw]]
                out[count, 0], out[count, 1], out[count, 2] = uv, closing, vw
                count += closing >= np.int64(indptr[u])
    return count


@compiled
def diffusion_table(
    forward: Csr, q: Array, inverse_degree: Array, out: Array, start: int, stop: int
) -> None:
    indptr, heads, weights = forward
    for u in range(start, stop):
        for e in range(indptr[u], indptr[u + 1]):
            flow = weights[e] * q[e]
            along, against = flow * inverse_degree[u], flow * inverse_degree[heads[e]]
            out[e, 0], out[e, 1], out[e, 2] = q[e], along, against
            out[e, 3] = 2 * q[e] + along + against


@compiled
def add_triangle_sums(triangles: Array, table: Array) -> None:
    """Not split among threads, which would add to the same edges."""
    q, along, against, total = 0, 1, 2, 3
    for t in range(len(triangles)):
        prefetch(table, triangles[min(t + _LOOKAHEAD, len(triangles) - 1), 2], 0)
        uv, uw, vw = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        table[uv, total] += table[uw, along] * table[vw, q] + table[vw, along] * table[uw, q]
        table[uw, total] += table[uv, along] * table[vw, q] + table[vw, against] * table[uv, q]
        table[vw, total] += table[uv, against] * table[uw, q] + table[uw, against] * table[uv, q]


@compiled
def components(indptr: Array, indices: Array) -> Array:
    """Union-find, which reads the rows in order where a search would jump between them."""
    parent = np.arange(len(indptr) - 1, dtype=np.int32)
    for i in range(len(parent)):
        root = np.int32(i)
        for k in range(indptr[i], indptr[i + 1]):
            j = np.int32(indices[k])
            if j > i:  # the row is sorted, and these edges come again in later rows
                break
            while parent[j] != j:
                parent[j] = parent[parent[j]]
                j = parent[j]
            parent[max(root, j)] = min(root, j)
            root = min(root, j)
    count = 0
    for i in range(len(parent)):  # a parent precedes its child, so it is already numbered
        is_root = parent[i] == i
        parent[i] = count if is_root else parent[parent[i]]
        count += is_root
    return parent
