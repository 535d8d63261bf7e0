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
    CACHE,
    LOOKAHEAD,
    Array,
    Csr,
    Lanes,
    lane_sum,
    larger_magnitude,
    load,
    prefetch,
    regrouped_sum,
    splat,
    store,
    zero_below,
)

ROWS_PER_SUM = 256
_ONE, _TWO = np.uint64(1), np.uint64(2)


@inlined
def _row_sum(matrix: Csr, i: int, x: Array, c: int, origin: Any, lanes: Lanes) -> Any:
    """Σ_j matrix[i, j] (x_j − origin), for the columns from `c` on."""
    indptr, indices, data = matrix
    k, end, last = np.uint64(indptr[i]), np.uint64(indptr[i + 1]), np.uint64(len(indices) - 2)
    even = odd = splat(0, lanes)  # Two sums need not wait for each other.
    while k + _ONE < end:
        if x.size * x.itemsize > CACHE:
            ahead = min(k + np.uint64(LOOKAHEAD), last)
            prefetch(x, indices[ahead], c)
            prefetch(x, indices[ahead + _ONE], c)
        even = even + splat(data[k], lanes) * (load(x, indices[k], c, lanes) - origin)
        odd = odd + splat(data[k + _ONE], lanes) * (load(x, indices[k + _ONE], c, lanes) - origin)
        k += _TWO
    if k < end:
        even = even + splat(data[k], lanes) * (load(x, indices[k], c, lanes) - origin)
    return even + odd


@compiled
def product(
    matrix: Csr, x: Array, add: Array, out: Array, tiny: float, lanes: Lanes, start: int, stop: int
) -> None:
    for c in range(0, x.shape[1], len(lanes)):
        for i in range(start, stop):
            total = _row_sum(matrix, i, x, c, splat(0, lanes), lanes)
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
            flow = _row_sum(weights, i, x, c, own, lanes) - splat(ground[i], lanes) * own
            if len(rhs):
                flow = flow + load(rhs, i, c, lanes)
            store(out, i, c, splat(keep, lanes) * own + splat(gain[i], lanes) * flow)


@compiled
def extremes(indptr: Array, indices: Array, x: Array, out: Array, start: int, stop: int) -> None:
    last = np.uint32(len(indices) - 1)
    for i in range(start, stop):
        least, most = out[i, 0], out[i, 1]
        for k in range(indptr[i], indptr[i + 1]):
            prefetch(x, indices[min(np.uint32(k + LOOKAHEAD), last)], 0)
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
            for i in range(group * ROWS_PER_SUM, min((group + 1) * ROWS_PER_SUM, len(x))):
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
            for i in range(group * ROWS_PER_SUM, min((group + 1) * ROWS_PER_SUM, len(p))):
                own = load(p, i, c, lanes)
                value = own - _row_sum(S, i, p, c, splat(0, lanes), lanes)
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
            for i in range(np.uint64(bounds[patch]), np.uint64(bounds[patch + 1])):
                value = load(r, i, c, lanes) - splat(length, lanes) * load(image, i, c, lanes)
                store(r, i, c, value)
                total = regrouped_sum(total, splat(root[i], lanes) * value)
                square = regrouped_sum(square, value * value)
            store(sums, patch, c, total)
            store(squares, patch, c, square)


@compiled
def redirect(
    bounds: Array,
    root: Array,
    coarse: Array,
    r: Array,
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
            for i in range(np.uint64(bounds[patch]), np.uint64(bounds[patch + 1])):
                old = load(p, i, c, lanes)
                store(x, i, c, load(x, i, c, lanes) + splat(length, lanes) * old)
                guess = load(r, i, c, lanes) + splat(root[i], lanes) * constant
                store(p, i, c, guess + splat(turn, lanes) * old)


@compiled
def peaks(x: Array, scale: Array, out: Array, lanes: Lanes, start: int, stop: int) -> None:
    """``start`` and ``stop`` count groups of rows, as in `inner`."""
    for group in range(start, stop):
        peak = splat(0, lanes)
        for i in range(group * ROWS_PER_SUM, min((group + 1) * ROWS_PER_SUM, len(x))):
            total = splat(0, lanes)
            for c in range(0, x.shape[1], len(lanes)):
                value = splat(scale[i], lanes) * load(x, i, c, lanes)
                peak, total = larger_magnitude(peak, value), total + value
            peak = larger_magnitude(peak, splat(lane_sum(total), lanes))
        store(out, group, 0, peak)


@compiled
def edge_distances(pattern: Csr, x: Array, out: Array, lanes: Lanes, start: int, stop: int) -> None:
    indptr, indices, _ = pattern
    last = np.uint32(len(indices) - 1)
    for i in range(start, stop):
        for k in range(indptr[i], indptr[i + 1]):
            if x.size * x.itemsize > CACHE:
                prefetch(x, indices[min(np.uint32(k + LOOKAHEAD), last)], 0)
            total = splat(0, lanes)
            for c in range(0, x.shape[1], len(lanes)):
                gap = load(x, i, c, lanes) - load(x, indices[k], c, lanes)
                total = total + gap * gap
            out[k] = lane_sum(total)


@compiled
def list_triangles(forward: Csr, out: Array, start: int, stop: int) -> int:
    indptr, heads, _ = forward
    edge_to = np.full(len(indptr) - 1, -1, np.int32)
    last, count = np.uint32(len(heads) - 1), 0
    for u in range(start, stop):
        for uw in range(indptr[u], indptr[u + 1]):
            edge_to[heads[uw]] = uw
        for uv in range(indptr[u], indptr[u + 1]):
            prefetch(heads[:, None], indptr[heads[min(np.uint32(uv + LOOKAHEAD), last)]], 0)
            for vw in range(indptr[heads[uv]], indptr[heads[uv] + 1]):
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


@compiled
def add_triangle_sums(
    triangles: Array, table: Array, sums: tuple[Array, Array], start: int, stop: int
) -> None:
    """``start`` and ``stop`` count halves of the triangles. Each half has its own `sums`."""
    n, far = len(triangles), table.size * table.itemsize > CACHE
    for half in range(start, stop):
        total = sums[half]
        for t in range(np.uint64(half * n // 2), np.uint64((half + 1) * n // 2)):
            if far:
                ahead = triangles[min(t + np.uint64(LOOKAHEAD), np.uint64(n - 1)), 2]
                prefetch(table, ahead, 0)
                prefetch(total[:, None], ahead, 0)
            uv, uw, vw = triangles[t, 0], triangles[t, 1], triangles[t, 2]
            q_uv, along_uv, against_uv = table[uv, 0], table[uv, 1], table[uv, 2]
            q_uw, along_uw, against_uw = table[uw, 0], table[uw, 1], table[uw, 2]
            q_vw, along_vw, against_vw = table[vw, 0], table[vw, 1], table[vw, 2]
            total[uv] += along_uw * q_vw + along_vw * q_uw
            total[uw] += along_uv * q_vw + against_vw * q_uv
            total[vw] += against_uv * q_uw + against_uw * q_uv


aggregate = compiled(engine.aggregate)


@compiled
def rescale(matrix: Csr, rows: Array, columns: Array, out: Array, start: int, stop: int) -> None:
    indptr, indices, data = matrix
    for i in range(start, stop):
        for k in range(indptr[i], indptr[i + 1]):
            out[k] = rows[i] * data[k] * (columns[indices[k]] if len(columns) else 1.0)


@compiled
def row_sums(matrix: Csr, out: Array, start: int, stop: int) -> None:
    indptr, _, data = matrix
    for i in range(start, stop):
        total = 0.0
        for k in range(indptr[i], indptr[i + 1]):
            total += data[k]
        out[i] = total


@compiled
def asymmetry(matrix: Csr, xy: Array, out: Array, start: int, stop: int) -> None:
    indptr, indices, bits = matrix
    for i in range(start, stop):
        x = y = np.uint64(0)
        for k in range(indptr[i], indptr[i + 1]):
            hashed = bits[k] ^ (bits[k] >> np.uint64(32))
            x, y = x + hashed * xy[indices[k], 0], y + hashed * xy[indices[k], 1]
        out[i] = xy[i, 0] * y - xy[i, 1] * x


@compiled
def permute(matrix: Csr, order: Array, place: Array, out: Csr, start: int, stop: int) -> None:
    indptr, indices, data = matrix
    out_ptr, out_indices, out_data = out
    for i in range(start, stop):
        to = np.uint64(out_ptr[i])
        for k in range(indptr[order[i]], indptr[order[i] + 1]):
            out_indices[to], out_data[to] = place[indices[k]], data[k]
            to += np.uint64(1)


@compiled
def between_patches(
    weights: Csr, bounds: Array, patch: Array, out: Array, start: int, stop: int
) -> None:
    indptr, indices, data = weights
    for a in range(start, stop):
        sums = np.zeros((len(bounds), 4))  # Most entries go to one patch, and would wait in line.
        for i in range(bounds[a], bounds[a + 1]):
            if patch[i] == a:
                for k in range(indptr[i], indptr[i + 1]):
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
                for k in range(indptr[i], indptr[i + 1] if before[i] == none else indptr[i]):
                    if before[indices[k]] != none:
                        nearest[i], queue[size], size = before[indices[k]], i, size + 1
                        break
            continue
        for i in level:
            for k in range(indptr[i], indptr[i + 1]):
                if nearest[indices[k]] == none:
                    nearest[indices[k]], queue[size], size = nearest[i], indices[k], size + 1
    return nearest


@inlined
def _root(parent: Array, i: Any) -> Any:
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
            for k in range(
                indptr[i], indptr[i + 1] if all_edges else min(indptr[i] + 2, indptr[i + 1])
            ):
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
