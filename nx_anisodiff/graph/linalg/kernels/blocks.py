"""Loops over the rows of blocks: products, and the steps of conjugate gradients."""

from typing import Any

import numpy as np

from ..jit import compiled, inlined
from ..simd import (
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
