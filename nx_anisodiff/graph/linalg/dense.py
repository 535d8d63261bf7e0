"""Dense problems: penalised linear models, and leading singular directions.

scikit-learn's models warn when they stop early, as these always do, and a warning can only be
silenced for all of a process's threads at once.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lu

from nx_anisodiff._utils.threads import one_core

from .matrices import Csr, Floats, Mask, softmax

_MAX_STEPS, _SPARSE_STEPS = 100, 20
# A search for leading directions follows so many more than it needs, for so many rounds.
_SPARE, _ROUNDS = 10, 4


def logistic(
    X: Floats, Y: Floats, weights: Floats, penalty: float, start: Floats | None = None
) -> Floats:
    """The slopes, and a last row of intercepts, under whose softmax `Y` is likeliest."""
    from scipy.optimize import minimize

    shape, total = (X.shape[1] + 1, Y.shape[1]), weights.sum()
    share = (weights / total).astype(X.dtype)[:, np.newaxis]

    def loss(flat: Floats) -> tuple[float, Floats]:
        slopes, intercepts = np.split(flat.reshape(shape).astype(X.dtype), [-1])
        scores = softmax(X @ slopes + intercepts)
        errors = share * (scores - Y)
        surprise = -(share * Y * np.log(scores + 1e-30)).sum(dtype=float)
        gradient = np.vstack([X.T @ errors + penalty / total * slopes, errors.sum(axis=0)])
        return surprise + penalty / total / 2 * (slopes**2).sum(dtype=float), gradient.ravel()

    options = {"maxiter": _MAX_STEPS, "gtol": 1e-3, "ftol": 1e-6}
    first = np.zeros(shape) if start is None else start.astype(float)
    found = minimize(loss, first.ravel(), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(shape).astype(X.dtype)


def ridge(X: Csr | Floats, Y: Floats, penalty: float) -> Floats:
    """The slopes that minimise ‖X slopes − Y‖² + penalty ‖slopes‖²; roughly, if `X` is sparse."""
    if sparse.issparse(X):
        from scipy.sparse.linalg import LinearOperator, cg

        def apply(flat: Floats) -> Floats:
            return (X @ (X.T @ flat.reshape(Y.shape))).ravel() + penalty * flat

        system = LinearOperator((Y.size, Y.size), apply, dtype=Y.dtype)
        return X.T @ cg(system, Y.ravel(), rtol=1e-2, maxiter=_SPARSE_STEPS)[0].reshape(Y.shape)

    wide = X.shape[0] < X.shape[1]
    gram = (X @ X.T if wide else X.T @ X).astype(float)
    gram[np.diag_indices_from(gram)] += penalty
    if wide:
        return X.T @ np.linalg.solve(gram, Y).astype(X.dtype)
    return np.linalg.solve(gram, X.T @ Y).astype(X.dtype)


def chance_of(X: Floats, happened: Mask, weights: Floats) -> Callable[[Floats], Floats]:
    """The chance that it happens for other rows, which are held to the range of these."""
    centre, spread, bounds = X.mean(axis=0), X.std(axis=0) + 1e-3, (X.min(axis=0), X.max(axis=0))
    with one_core():
        model = logistic((X - centre) / spread, np.eye(2)[happened.astype(int)], weights, 4.0)

    def chance(rows: Floats) -> Floats:
        return softmax((rows.clip(*bounds) - centre) / spread @ model[:-1] + model[-1])[:, 1]

    return chance


def leading_directions(A: Any, count: int, seed: int) -> Floats:
    """Up to `count` orthonormal float32 columns, along which the rows of `A` vary most.

    This is the method of Halko, Martinsson and Tropp (2011). It factorises only small square
    matrices, where scikit-learn's ``randomized_svd`` spends most of its time on tall ones.
    """
    n_rows, n_columns = A.shape
    if sparse.issparse(A) and A.nnz > 0.05 * n_rows * n_columns:
        A = A.toarray()  # BLAS is then faster, at a bounded cost in memory
    wide = n_rows < n_columns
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
