"""The leading singular directions of a matrix, by randomised subspace iteration.

This is the method of Halko, Martinsson and Tropp (2011). It factorises only small square matrices,
where scikit-learn's ``randomized_svd`` spends most of its time on factorising tall ones.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lu

from nx_anisodiff._utils.threads import one_core

from .matrices import Floats

_SPARE, _ROUNDS = 10, 4


def leading_directions(A: Any, count: int, seed: int) -> Floats:
    """Up to `count` orthonormal float32 columns, along which the rows of `A` vary most."""
    if sparse.issparse(A) and A.nnz > 0.05 * A.shape[0] * A.shape[1]:
        A = A.toarray()  # BLAS is then faster, at a bounded cost in memory
    wide = A.shape[0] < A.shape[1]
    tall = A.T if wide else A
    start = np.random.RandomState(seed).normal(size=(tall.shape[1], count + _SPARE))
    basis: Floats = start.astype(np.float32)
    with one_core():
        for _ in range(_ROUNDS):
            # Any basis that is well conditioned will do between the rounds, and LU's is cheapest.
            basis = lu(tall.T @ (tall @ basis), permute_l=True, check_finite=False)[0]
        span = orthonormal(tall @ basis)
        image = tall.T @ span
        if wide:
            return np.ascontiguousarray(span @ _spectrum(image)[1][:, :count])
        return np.ascontiguousarray(orthonormal(image)[:, :count])


def orthonormal(block: Floats) -> Floats:
    """The left singular vectors of a tall block, less those that are lost in rounding."""
    values, vectors = _spectrum(block)
    return block @ (vectors / values)


def _spectrum(block: Floats) -> tuple[Floats, Floats]:
    """The singular values, the largest first, and the right singular vectors."""
    exact = block.astype(np.float64)
    squares, vectors = np.linalg.eigh(exact.T @ exact)
    kept = np.flatnonzero(squares > 1e-12 * squares.max(initial=0))[::-1]
    return np.sqrt(squares[kept]).astype(np.float32), vectors[:, kept].astype(np.float32)
