"""Loops for the quantities that live on edges and triangles."""

import numpy as np

from ..jit import compiled
from ..simd import CACHE, LOOKAHEAD, Array, Csr, Lanes, lane_sum, load, prefetch, splat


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
