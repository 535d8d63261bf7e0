"""Loops that measure, rearrange and coarsen a sparse matrix."""

from typing import Any

import numpy as np

from .. import aggregation
from ..jit import compiled, inlined
from ..simd import Array, Csr

aggregate = compiled(aggregation.aggregate)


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
