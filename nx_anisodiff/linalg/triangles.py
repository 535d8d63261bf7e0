"""Sums over the common neighbours of each edge's ends, from a list of the triangles.

The two-hop product W·W would hold these sums too, but a single hub makes it dense. Looking only at
the neighbours of each edge's quieter end costs the smaller of the two degrees.
"""

from collections.abc import Callable

import numpy as np

from .matrices import Csr, Floats, Ints, entry_rows


def smaller_degrees(pattern: Csr) -> Ints:
    """The smaller number of neighbours of i and of j, for each stored entry (i, j)."""
    degree = np.diff(pattern.indptr)
    return np.minimum(degree.repeat(degree), degree[pattern.indices])


def wedge_count(pattern: Csr) -> int:
    """How many pairs of adjacent edges must be tried to find every triangle on every edge."""
    return int(smaller_degrees(pattern).sum(dtype=np.int64)) // 2


def listed_triangle_sums(weights: Csr, mirror: Ints) -> Callable[[Floats], Floats]:
    """The map from symmetric q to Σ_k w_ik q_ik q_kj, for each stored entry (i, j)."""
    n, degree = weights.shape[0], np.diff(weights.indptr)
    i, j = entry_rows(weights).astype(np.int64), weights.indices.astype(np.int64)

    # Take each edge once, with j its quieter end, and try every neighbour k of j.
    rank = degree.astype(np.int64) * n + np.arange(n)
    edges = np.flatnonzero(rank[j] < rank[i])
    tries = degree[j[edges]]
    ij = edges.repeat(tries)
    jk = np.arange(len(ij)) + (weights.indptr[j[edges]] - (tries.cumsum() - tries)).repeat(tries)

    keys, wanted = i * n + j, i[ij] * n + j[jk]
    ik = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    closed = keys[ik] == wanted
    ij, ik, jk = ij[closed], ik[closed], jk[closed]
    ji, w_ik, w_jk = mirror[ij].astype(np.intp), weights.data[ik], weights.data[jk]

    def sums(q: Floats) -> Floats:
        both = q[ik] * q[jk]
        total = np.bincount(ij, w_ik * both, len(q)) + np.bincount(ji, w_jk * both, len(q))
        return total.astype(np.float64, copy=False)

    return sums
