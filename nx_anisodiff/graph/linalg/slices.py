"""Work through a large array in slices of its columns, to bound the memory and stay in cache."""

from collections.abc import Callable

import numpy as np

from nx_anisodiff._utils.threads import one_core

from .cg import Convergence
from .matrices import Floats

#: The last column of a solution, from one that has zeros there. A solver may use it to save work.
LastColumn = Callable[[Floats], Floats] | None

# Sixteen float32 numbers fill a cache line. An array of more entries than this outgrows the cache.
_SLICE_WIDTH, _SLICE_FROM = 16, 2_000_000


def column_slices(n_rows: int, n: int) -> list[slice]:
    """Of an array with `n` columns."""
    width = _SLICE_WIDTH if n_rows * n > _SLICE_FROM else max(n, 1)
    return [slice(start, min(start + width, n)) for start in range(0, n, width)]


def solve_in_slices(
    solve: Callable[[Floats], tuple[Floats, Convergence]],
    x: Floats,
    n_rows: int,
    last: LastColumn = None,
) -> tuple[Floats, Convergence]:
    out, states = np.zeros((n_rows, x.shape[1])), [Convergence(True, 1)]
    for columns in column_slices(n_rows, x.shape[1] - bool(last)):
        with one_core():
            block, state = solve(x[:, columns])
        out[:, columns] = block[:, : columns.stop - columns.start]
        states.append(state)
    if last:
        out[:, -1] = last(out)
    return out, Convergence(all(s.converged for s in states), max(s.n_iter for s in states))
