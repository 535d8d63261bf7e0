"""Compiled loops. Most work on rows ``start`` to ``stop``, and all release the GIL.

A row's sums are always added in the same order, so results do not depend on how rows are shared
among threads. numba's own ``parallel=True`` is avoided: depending on its threading layer, it aborts
under two Python threads or after ``fork``. `engine.Engine` states what each loop computes.
"""

from typing import Any

import numpy as np

from . import engine
from .jit import compiled, inlined
from .simd import (
    Array,
    Lanes,
    Vector,
    lane_sum,
    larger_magnitude,
    load,
    prefetch,
    regrouped_sum,
    splat,
    store,
    zero_below,
)

Csr = tuple[Array, Array, Array]  # indptr, indices, data

ROWS_PER_SUM = 256
# To `prefetch` a block's rows so many entries ahead pays only if it has more bytes than the cache.
_LOOKAHEAD, _CACHE = 48, 12_000_000
_ONE, _TWO = np.uint64(1), np.uint64(2)


@inlined
def _span(starts: Array, i: int) -> range:
    """The entries of row `i` of a matrix, or the nodes of patch `i`."""
    # For a signed index, numba would test whether it counts from the end, at a cost in short rows.
    return range(starts[np.uint64(i)], starts[np.uint64(i + 1)])


@inlined
def _rows(group: int, x: Array) -> range:
    """Those of a group that has its own partial sums."""
    return range(group * ROWS_PER_SUM, min((group + 1) * ROWS_PER_SUM, len(x)))


@inlined
def _ahead(indices: Array, k: int) -> int:
    """The index that a loop at entry `k` should `prefetch` for."""
    return indices[min(np.uint32(k + _LOOKAHEAD), np.uint32(len(indices) - 1))]


@inlined
def _row_sum(matrix: Csr, i: int, x: Array, c: int, origin: Vector) -> Any:
    """Σ_j matrix[i, j] (x_j − origin), for the columns from `c` on."""
    indptr, indices, data = matrix
    row = _span(indptr, i)
    k, end, last = np.uint64(row.start), np.uint64(row.stop), np.uint64(len(indices) - 2)
    even = odd = splat(0, origin)  # Two sums need not wait for each other.
    while k + _ONE < end:
        if x.nbytes > _CACHE:
            ahead = min(k + np.uint64(_LOOKAHEAD), last)
            prefetch(x, indices[ahead], c)
            prefetch(x, indices[ahead + _ONE], c)
        even = even + data[k] * (load(x, indices[k], c, origin) - origin)
        odd = odd + data[k + _ONE] * (load(x, indices[k + _ONE], c, origin) - origin)
        k += _TWO
    if k < end:
        even = even + data[k] * (load(x, indices[k], c, origin) - origin)
    return even + odd


@compiled
def product(
    matrix: Csr, x: Array, add: Array, out: Array, tiny: float, lanes: Lanes, start: int, stop: int
) -> None:
    for c in range(0, x.shape[1], len(lanes)):
        for i in range(start, stop):
            total = _row_sum(matrix, i, x, c, splat(0, lanes))
            if len(add):
                total = total + load(add, i, c, lanes)
            # Subnormal numbers, which a diffusion's front is full of, are slow on many processors.
            store(out, i, c, zero_below(total, splat(tiny, lanes)))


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
    for c in range(0, x.shape[1], len(lanes)):
        for i in range(start, stop):
            own = load(x, i, c, lanes)
            flow = _row_sum(weights, i, x, c, own) - ground[i] * own
            if len(rhs):
                flow = flow + load(rhs, i, c, lanes)
            store(out, i, c, keep * own + gain[i] * flow)


@compiled
def extremes(pattern: Csr, x: Array, out: Array, start: int, stop: int) -> None:
    indptr, indices, _ = pattern
    for i in range(start, stop):
        least, most = out[i, 0], out[i, 1]
        for k in _span(indptr, i):
            prefetch(x, _ahead(indices, k), 0)
            row, first = x[indices[k]], k == indptr[i]
            for c in range(len(row)):
                least[c] = row[c] if first else min(least[c], row[c])
                most[c] = row[c] if first else max(most[c], row[c])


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
            for i in _rows(group, x):
                own = load(x, i, c, lanes)
                xy = regrouped_sum(xy, own * load(y, i, c, lanes))
                xz = regrouped_sum(xz, own * load(z, i, c, lanes))
                peak = larger_magnitude(peak, own)
            store(sums, 3 * group, c, xy)
            store(sums, 3 * group + 1, c, xz)
            store(sums, 3 * group + 2, c, peak)


@compiled
def curvature(
    S: Csr, p: Array, image: Array, sums: Array, lanes: Lanes, start: int, stop: int
) -> None:
    """``start`` and ``stop`` count groups of rows, as in `inner`."""
    for c in range(0, p.shape[1], len(lanes)):
        for group in range(start, stop):
            total = splat(0, lanes)
            for i in _rows(group, p):
                own = load(p, i, c, lanes)
                value = own - _row_sum(S, i, p, c, splat(0, lanes))
                store(image, i, c, value)
                total = total + own * value
            store(sums, group, c, total)


@compiled
def descend(
    bounds: Array,
    root: Array,
    r: Array,
    length: float,
    image: Array,
    sums: Array,
    squares: Array,
    lanes: Lanes,
    start: int,
    stop: int,
) -> None:
    """Here and in `redirect`, ``start`` and ``stop`` count patches."""
    for c in range(0, r.shape[1], len(lanes)):
        for patch in range(start, stop):
            total = square = splat(0, lanes)
            for i in _span(bounds, patch):
                value = load(r, i, c, lanes) - length * load(image, i, c, lanes)
                store(r, i, c, value)
                total = regrouped_sum(total, root[i] * value)
                square = regrouped_sum(square, value * value)
            store(sums, patch, c, total)
            store(squares, patch, c, square)


@compiled
def redirect(
    bounds: Array,
    root: Array,
    r: Array,
    coarse: Array,
    turn: float,
    p: Array,
    length: float,
    x: Array,
    lanes: Lanes,
    start: int,
    stop: int,
) -> None:
    for c in range(0, r.shape[1], len(lanes)):
        for patch in range(start, stop):
            constant = load(coarse, patch, c, lanes)
            for i in _span(bounds, patch):
                old = load(p, i, c, lanes)
                store(x, i, c, load(x, i, c, lanes) + length * old)
                guess = load(r, i, c, lanes) + root[i] * constant
                store(p, i, c, guess + turn * old)


@compiled
def peaks(x: Array, scale: Array, out: Array, lanes: Lanes, start: int, stop: int) -> None:
    """``start`` and ``stop`` count groups of rows, as in `inner`."""
    for group in range(start, stop):
        peak = splat(0, lanes)
        for i in _rows(group, x):
            total = splat(0, lanes)
            for c in range(0, x.shape[1], len(lanes)):
                value = scale[i] * load(x, i, c, lanes)
                peak, total = larger_magnitude(peak, value), total + value
            peak = larger_magnitude(peak, splat(lane_sum(total), lanes))
        store(out, group, 0, peak)


@compiled
def edge_distances(pattern: Csr, x: Array, out: Array, lanes: Lanes, start: int, stop: int) -> None:
    indptr, indices, _ = pattern
    for i in range(start, stop):
        for k in _span(indptr, i):
            if x.nbytes > _CACHE:
                prefetch(x, _ahead(indices, k), 0)
            total = splat(0, lanes)
            for c in range(0, x.shape[1], len(lanes)):
                gap = load(x, i, c, lanes) - load(x, indices[k], c, lanes)
                total = total + gap * gap
            out[k] = lane_sum(total)


@compiled
def list_triangles(forward: Csr, out: Array, start: int, stop: int) -> int:
    indptr, heads, _ = forward
    edge_to = np.full(len(indptr) - 1, -1, np.int32)
    count = 0
    for u in range(start, stop):
        for uw in _span(indptr, u):
            edge_to[heads[uw]] = uw
        for uv in _span(indptr, u):
            prefetch(heads[:, None], indptr[_ahead(heads, uv)], 0)
            for vw in _span(indptr, heads[uv]):
                # Every path is written, and kept if it closes: a branch here is unpredictable.
                closing = edge_to[heads[vw]]
                out[count, 0], out[count, 1], out[count, 2] = uv, closing, vw
                count += closing >= np.int64(indptr[u])
    return count


@compiled
def transitions(
    edges: Csr, q: Array, inverse_degree: Array, table: Array, sums: Array, start: int, stop: int
) -> None:
    tails, heads, weights = edges
    for e in range(np.uint64(start), np.uint64(stop)):
        own = q[e]
        flow = weights[e] * own
        along, against = flow * inverse_degree[tails[e]], flow * inverse_degree[heads[e]]
        table[e, 0], table[e, 1], table[e, 2] = own, along, against
        sums[e] = own + own + along + against


@inlined
def _triple(table: Array, i: int) -> tuple[float, float, float]:
    """Row `i`, without the cost of making an array of it."""
    return table[i, 0], table[i, 1], table[i, 2]


@compiled
def add_triangle_sums(
    triangles: Array, table: Array, sums: tuple[Array, Array], start: int, stop: int
) -> None:
    """``start`` and ``stop`` count halves of the triangles. Each half has its own `sums`."""
    n, far = len(triangles), table.nbytes > _CACHE
    for half in range(start, stop):
        total = sums[half]
        for t in range(np.uint64(half * n // 2), np.uint64((half + 1) * n // 2)):
            if far:
                ahead = triangles[min(t + np.uint64(_LOOKAHEAD), np.uint64(n - 1)), 2]
                prefetch(table, ahead, 0)
                prefetch(total[:, None], ahead, 0)
            uv, uw, vw = _triple(triangles, t)
            q_uv, along_uv, against_uv = _triple(table, uv)
            q_uw, along_uw, against_uw = _triple(table, uw)
            q_vw, along_vw, against_vw = _triple(table, vw)
            total[uv] += along_uw * q_vw + along_vw * q_uw
            total[uw] += along_uv * q_vw + against_vw * q_uv
            total[vw] += against_uv * q_uw + against_uw * q_uv


aggregate = compiled(engine.aggregate)


@compiled
def rescale(matrix: Csr, rows: Array, columns: Array, out: Array, start: int, stop: int) -> None:
    indptr, indices, data = matrix
    for i in range(start, stop):
        for k in _span(indptr, i):
            out[k] = rows[i] * data[k] * (columns[indices[k]] if len(columns) else 1.0)


@compiled
def row_sums(matrix: Csr, out: Array, start: int, stop: int) -> None:
    indptr, _, data = matrix
    for i in range(start, stop):
        total = 0.0
        for k in _span(indptr, i):
            total += data[k]
        out[i] = total


@compiled
def asymmetry(matrix: Csr, xy: Array, out: Array, start: int, stop: int) -> None:
    indptr, indices, data = matrix
    bits = data.view(np.uint64)
    for i in range(start, stop):
        x = y = np.uint64(0)
        for k in _span(indptr, i):
            hashed = bits[k] ^ (bits[k] >> np.uint64(32))
            x, y = x + hashed * xy[indices[k], 0], y + hashed * xy[indices[k], 1]
        out[i] = xy[i, 0] * y - xy[i, 1] * x


@compiled
def permute(out: Csr, matrix: Csr, order: Array, place: Array, start: int, stop: int) -> None:
    indptr, indices, data = matrix
    out_ptr, out_indices, out_data = out
    for i in range(start, stop):
        to = np.uint64(out_ptr[i])
        for k in _span(indptr, order[i]):
            out_indices[to], out_data[to] = place[indices[k]], data[k]
            to += _ONE


@compiled
def between_patches(
    weights: Csr, bounds: Array, patch: Array, out: Array, start: int, stop: int
) -> None:
    indptr, indices, data = weights
    for a in range(start, stop):
        sums = np.zeros((len(bounds), 4))  # Most entries go to one patch, and would wait in line.
        for i in _span(bounds, a):
            if patch[i] == a:
                for k in _span(indptr, i):
                    sums[patch[indices[k]], k & 3] += data[k]
        for b in range(len(bounds)):
            out[a, b] = sums[b, 0] + sums[b, 1] + sums[b, 2] + sums[b, 3]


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
        for m in _span(member_ptr, a):
            for k in _span(indptr, member[m]):
                b = group[indices[k]]
                if b < 0:
                    lost[a] += data[k]
                elif b == a:
                    continue
                elif slot[b] >= row_start:
                    coarse_data[slot[b]] += data[k]
                else:
                    slot[b], coarse_indices[size], coarse_data[size] = size, b, data[k]
                    size += 1
        coarse_ptr[a + 1] = size


@compiled
def nearest_seed(indptr: Array, indices: Array, seeds: Array) -> Array:
    """The last nodes look for the search instead (Beamer, Asanović and Patterson 2012)."""
    n, none = len(indptr) - 1, len(seeds)
    nearest, queue = np.full(n, none, np.int32), np.empty(n + 1, np.uint32)
    for number, seed in enumerate(seeds):
        nearest[seed], queue[number] = number, seed
    head, size = 0, len(seeds)
    while head < size < n:
        level, head = queue[head:size], size
        if 3 * len(level) > n - size:
            before = nearest.copy()
            for i in range(n):
                if before[i] == none:
                    for k in _span(indptr, i):
                        if before[indices[k]] != none:
                            nearest[i], queue[size], size = before[indices[k]], i, size + 1
                            break
            continue
        for i in level:
            for k in _span(indptr, i):
                if nearest[indices[k]] == none:
                    nearest[indices[k]], queue[size], size = nearest[i], indices[k], size + 1
    return nearest


@inlined
def _root(parent: Array, i: int) -> int:
    while parent[i] != i:
        parent[i] = parent[parent[i]]
        i = parent[i]
    return i


@compiled
def components(indptr: Array, indices: Array) -> Array:
    """Union-find that spares most edges of the largest component (Sutton, Ben-Nun and Barak 2018).

    Two edges of each node join most of it. Any other edge that matters has an end outside.
    """
    n = len(indptr) - 1
    parent, largest = np.arange(n, dtype=np.uint32), np.uint32(0)
    for all_edges in False, True:
        for i in range(np.uint32(n)):
            own = _root(parent, i)
            if all_edges and own == _root(parent, largest):
                continue
            end = indptr[i + 1] if all_edges else min(indptr[i] + 2, indptr[i + 1])
            for k in range(indptr[i], end):
                other = _root(parent, indices[k])
                parent[max(own, other)] = own = min(own, other)
        if not all_edges:
            sizes = np.zeros(n, np.int32)
            for i in range(0, n, 1 + n // 1000):
                sizes[_root(parent, np.uint32(i))] += 1
            largest = np.uint32(sizes.argmax())
    count = 0
    for i in range(n):  # a parent precedes its child, so it is already numbered
        is_root = parent[i] == i
        parent[i] = count if is_root else parent[parent[i]]
        count += is_root
    return parent.view(np.int32)
