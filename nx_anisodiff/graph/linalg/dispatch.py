"""Which engine suits a job of a given size."""

from functools import cache

import numpy as np

from .engine import Engine
from .matrices import Csr, Floats

# Below these sizes SciPy has finished before numba would have loaded.
COMPILE_FROM_ENTRIES = 100_000
COMPILE_FROM_ENTRIES_FOR_MANY_RUNS = 20_000
COMPILE_FROM_PATHS = 1_000_000

_PLAIN = Engine()


def engine_for(n_entries: int) -> Engine:
    """The engine for products with a matrix of so many entries."""
    return _PLAIN if n_entries < COMPILE_FROM_ENTRIES else fastest_engine()


def sparse_product(matrix: Csr, x: Floats) -> Floats:
    """``matrix @ x``, in the matrix's precision, on the engine that suits it."""
    if len(x) != matrix.shape[1]:  # the kernels check no index, and `x` may come from a file
        raise ValueError("The shapes do not fit.")
    engine = engine_for(matrix.nnz)
    out = engine.zeros(matrix.shape[0], x.shape[1], matrix.dtype)
    engine.product(matrix.tocsr(), engine.block(x, matrix.dtype), out)
    return np.ascontiguousarray(out[:, : x.shape[1]])


def engine_for_many_runs(engine: Engine, n_entries: int) -> Engine:
    """The engine for a method that learns, and loads numba for its trees in any case."""
    worthwhile = engine is _PLAIN and n_entries >= COMPILE_FROM_ENTRIES_FOR_MANY_RUNS
    return fastest_engine() if worthwhile else engine


def engine_for_paths(engine: Engine, n_paths: int) -> Engine:
    """The engine for listing triangles, of which even a small graph can have a great many."""
    return engine if n_paths < COMPILE_FROM_PATHS else fastest_engine()


@cache
def fastest_engine() -> Engine:
    """The compiled engine, unless numba has been switched off."""
    import numba

    if getattr(numba.config, "DISABLE_JIT", False):
        return _PLAIN
    from .compiled import CompiledEngine

    return CompiledEngine()
