"""Turn raw feature columns, or a graph, into rows that can be compared by distance.

How columns are treated follows from their values, not from whether they are stored sparse or dense.
"""

from typing import Any

import numpy as np
from scipy import sparse

from .engine import Engine
from .matrices import Csr, Floats, divide, with_data
from .threads import serial_blas
from .walk import after, clamped_steps, transition_matrix

MAX_DIMENSIONS = 256
#: Up to this many columns are coordinates, whose lengths matter. Beyond it, only directions do.
NARROW = 32
_SKETCH_DIMENSIONS, _SKETCH_STEPS = 128, 10


def embed(table: Any, seed: int) -> tuple[Floats, bool]:
    """Centred float32 rows about 1 long, and whether it is their directions that count.

    The columns' units have no effect. In a wide table that is mostly zeros, a row of zeros says
    nothing about its node, and stays zero.
    """
    table = _varying_columns(table)
    n_rows, n_columns = table.shape
    n_values = table.nnz if sparse.issparse(table) else np.count_nonzero(table)
    if n_columns > NARROW and n_values < n_rows * n_columns / 2:
        rows = _tf_idf(Csr(table))
    else:
        rows = _standardize(table.toarray() if sparse.issparse(table) else table)
        if n_columns <= NARROW:
            return rows / np.float32(max(n_columns, 1) ** 0.5), False

    rows = unit_rows(_reduce(rows, seed))
    filled = rows.any(axis=1)
    rows[filled] -= rows[filled].mean(axis=0, dtype=np.float64)
    return rows, True


def unit_rows(rows: Floats) -> Floats:
    """Scale each row to length 1, in place. Zero rows stay zero."""
    rows *= divide(1, np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64)))[:, np.newaxis]
    return rows


def _varying_columns(table: Any) -> Any:
    if not sparse.issparse(table):
        varying = table.min(axis=0) < table.max(axis=0)
        return table if varying.all() else table[:, varying]
    # Hashed features may have far more columns than values, so renumber them before anything else.
    used, columns = np.unique(table.indices, return_inverse=True)
    shape = table.shape[0], len(used)
    table = Csr((table.data.astype(np.float64), columns, table.indptr.copy()), shape=shape)
    table.eliminate_zeros()
    if not table.nnz:
        return np.zeros((shape[0], 0))
    return table[:, (table.min(axis=0).toarray() < table.max(axis=0).toarray()).ravel()]


def _standardize(table: Any) -> Floats:
    rows = np.empty(table.shape, np.float32)
    for start in range(0, table.shape[1], NARROW):  # a few columns at a time need float64
        part = table[:, start : start + NARROW].astype(np.float64)
        part /= abs(part).max(axis=0)
        part -= part.mean(axis=0)
        rows[:, start : start + NARROW] = divide(part, part.std(axis=0))
    return rows


def _tf_idf(table: Csr) -> Csr:
    """Weigh rare columns up, after scaling each column's non-zeros to a mean square of 1."""
    from sklearn.feature_extraction.text import TfidfTransformer

    columns, values = table.indices, table.data.astype(np.float64)
    largest = np.zeros(table.shape[1])
    np.maximum.at(largest, columns, abs(values))
    values /= largest[columns]
    values /= np.sqrt(np.bincount(columns, values**2) / np.bincount(columns))[columns]
    return Csr(TfidfTransformer().fit_transform(with_data(table, values.astype(np.float32))))


def _reduce(rows: Any, seed: int) -> Floats:
    """The coordinates along the leading singular directions."""
    if rows.shape[1] <= MAX_DIMENSIONS:
        return rows.toarray() if sparse.issparse(rows) else rows
    from sklearn.utils.extmath import randomized_svd

    with serial_blas():
        directions = randomized_svd(rows, MAX_DIMENSIONS, n_iter=4, random_state=seed)[2]
        return rows @ np.ascontiguousarray(directions.T)


def diffusion_sketch(engine: Engine, weights: Csr, seed: int) -> Floats:
    """Unit rows whose inner products say how much short random walks from two nodes overlap.

    Diffusing random columns projects each walk's distribution at random, which keeps angles.
    """
    shape = weights.shape[0], _SKETCH_DIMENSIONS
    noise = engine.block(np.random.default_rng(seed).standard_normal(shape, np.float32), np.float32)
    P = transition_matrix(engine, weights, np.float32)
    rows = after(_SKETCH_STEPS, clamped_steps(engine, P, noise, np.empty(0, int), dt=0.8))
    rows -= rows.mean(axis=0, dtype=np.float64)
    return unit_rows(rows)
