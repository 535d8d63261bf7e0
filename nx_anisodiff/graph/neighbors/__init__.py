"""Nearest neighbours, and the symmetric edge weights made from them."""

from typing import Literal

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError

from ..linalg.matrices import Csr, Floats, Ints
from .search import Metric, nearest

__all__ = ["Kernel", "Metric", "kernel_values", "nearest", "neighbor_weights"]

Kernel = Literal["self_tuning", "gaussian", "unweighted"]

_LARGEST_EXPONENT = 700.0  # exp(−700) is still above zero, so no edge is lost to underflow


def neighbor_weights(
    indices: Ints,
    distances: Floats,
    *,
    kernel: Kernel = "self_tuning",
    exponent: float = 4,
    bandwidth: float | None = None,
) -> Csr:
    """Weigh the output of `nearest` as `knn_graph` describes."""
    n = len(indices)
    weights = kernel_values(distances, kernel=kernel, exponent=exponent, bandwidth=bandwidth)
    found = np.isfinite(distances)
    index_type = np.int32 if 2 * indices.size < 2**31 else np.int64
    starts = np.append(0, found.sum(axis=1).cumsum()).astype(index_type)
    arcs = Csr((weights[found], indices[found].astype(index_type), starts), (n, n))
    arcs.sort_indices()
    return arcs + arcs.T if kernel == "self_tuning" else arcs.maximum(arcs.T)


def kernel_values(
    distances: Floats,
    *,
    kernel: Kernel = "self_tuning",
    exponent: float = 4,
    bandwidth: float | None = None,
) -> Floats:
    """The weight of each neighbour of each point: positive, or zero for an empty slot."""
    found = np.isfinite(distances)
    if kernel == "unweighted":
        return found.astype(float)
    distances = np.where(found, distances, 0)
    width = distances.max(axis=1, initial=0, keepdims=True)
    if bandwidth is not None:
        width, exponent = np.float64(bandwidth), 1
    elif kernel == "gaussian" and width.any():
        width = np.median(width[width > 0])
    with np.errstate(over="ignore"):
        decay = exponent * (distances / np.where(width > 0, width, 1)) ** 2
    if np.count_nonzero(decay > _LARGEST_EXPONENT) > 0.9 * np.count_nonzero(found):
        culprit = f"exponent={exponent!r}" if bandwidth is None else f"bandwidth={bandwidth!r}"
        raise AnisodiffError(
            f"With {culprit}, nearly every weight rounds to zero. Widen the kernel: neighbours "
            f"are typically {np.median(distances[found]):.3g} apart."
        )
    return found * np.exp(-np.minimum(decay, _LARGEST_EXPONENT))
