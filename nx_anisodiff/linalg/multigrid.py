"""An approximate inverse of a grounded graph Laplacian, by aggregation multigrid.

Jacobi steps remove the error that varies from node to node. What is left is nearly constant on
strongly tied groups, and is solved for on the smaller graph of those groups, recursively. Two CG
steps on a coarse level (the K-cycle of Notay and Vassilevski 2008) keep the number of iterations
from growing with the graph's diameter or the range of its weights.
"""

from functools import partial

import numpy as np

from .aggregation import LEFT_OUT, UNASSIGNED
from .cg import BlockMap, ConjugateGradients, System
from .engine import Engine, Laplacian
from .matrices import Csr, Floats, Mask, divide, membership, reduce_rows

_DIRECT_UP_TO = 150
_DAMPING = 0.8
# Jacobi alone settles a node that has this share of its weight in the ground.
_WELL_GROUNDED = 0.3
# A level gets two steps only if it is this much smaller, which bounds the cost of a cycle.
_SHRINKAGE_FOR_TWO_STEPS = 2.5


def multigrid_system(engine: Engine, L: Laplacian, free: Mask, width: int) -> System:
    """`L` restricted to the `free` nodes, preconditioned for blocks of `width` columns."""
    dtype = L.weights.dtype
    apply = partial(_apply, engine, L, -free.astype(dtype))
    if len(free) <= _DIRECT_UP_TO:
        return System(apply, partial(engine.product, _direct_inverse(L, free)), 1, dtype)
    return System(apply, _cycle(engine, L, free, width), 1, dtype)


def jacobi_system(engine: Engine, L: Laplacian, free: Mask, degree: Floats) -> System:
    """The same operator, preconditioned by its diagonal only."""
    inverse = divide(free, degree + L.ground)[:, np.newaxis]

    def precondition(residual: Floats, out: Floats) -> None:
        np.multiply(inverse, residual, out=out)

    return System(partial(_apply, engine, L, -free.astype(float)), precondition, np.inf, np.float64)


def _apply(engine: Engine, L: Laplacian, minus_free: Floats, x: Floats, out: Floats) -> None:
    engine.relax(L, x, None, out, minus_free, keep=0)


def _cycle(engine: Engine, L: Laplacian, free: Mask, width: int) -> BlockMap:
    weights, n, dtype = L.weights, len(free), L.weights.dtype
    diagonal = reduce_rows(np.add, weights) + L.ground
    ground = L.ground if free.all() else L.ground + weights @ (~free).astype(dtype)
    loose = free & (ground < _WELL_GROUNDED * diagonal)

    group = np.where(loose, np.int32(UNASSIGNED), np.int32(LEFT_OUT))
    n_groups = engine.aggregate(weights, reduce_rows(np.maximum, weights), group)
    spread = membership(group, n_groups, dtype)
    gather = spread.T.tocsr()

    mask, damped = free.astype(dtype), divide(_DAMPING * free, diagonal).astype(dtype)
    first_step = Csr((damped, np.arange(n, dtype=np.int32), np.arange(n + 1, dtype=np.int32)))
    if n_groups == 0:
        return partial(engine.product, first_step)

    coarse_weights, lost = engine.contract(weights, gather, group)
    coarse_L = Laplacian(coarse_weights, (gather @ L.ground + lost).astype(dtype))
    coarse_system = multigrid_system(engine, coarse_L, np.ones(n_groups, bool), width)
    coarse = ConjugateGradients(engine, coarse_system, (n_groups, width))
    two_steps = n_groups > _DIRECT_UP_TO and (
        weights.nnz + n >= _SHRINKAGE_FOR_TWO_STEPS * (coarse_weights.nnz + n_groups)
    )
    smoothed = engine.zeros(n, width, dtype)

    def cycle(rhs: Floats, out: Floats) -> None:
        engine.product(first_step, rhs, smoothed)
        engine.relax(L, smoothed, rhs, out, mask, keep=0)
        engine.product(gather, out, coarse.residual)
        if two_steps:
            coarse.restart()
            coarse.step()
            coarse.step()
        else:
            assert coarse_system.precondition
            coarse_system.precondition(coarse.residual, coarse.solution)
        engine.product(spread, coarse.solution, smoothed, add=smoothed)
        engine.relax(L, smoothed, rhs, out, damped, keep=1)

    return cycle


def _direct_inverse(L: Laplacian, free: Mask) -> Csr:
    weights = L.weights.toarray().astype(np.float64)
    inverse, inside = np.zeros_like(weights), np.ix_(free, free)
    if free.any():
        inverse[inside] = _invert(weights[inside], (L.ground + weights[:, ~free].sum(axis=1))[free])
    return Csr(inverse.astype(L.weights.dtype))


def _invert(weights: Floats, ground: Floats) -> Floats:
    """Invert by halves with no subtraction, so that every entry is accurate however small.

    Eliminating nodes from a grounded Laplacian leaves a grounded Laplacian, whose diagonal follows
    from its weights and need not be updated (Grassmann, Taksar and Heyman 1985).
    """
    if len(ground) == 1:
        return 1 / ground[:, np.newaxis]
    half = len(ground) // 2
    across = weights[:half, half:]
    first = _invert(weights[:half, :half], ground[:half] + across.sum(axis=1))
    exits = first @ across
    second = _invert(
        weights[half:, half:] + across.T @ exits, ground[half:] + ground[:half] @ exits
    )

    inverse = np.empty_like(weights)
    inverse[half:, half:] = second
    inverse[:half, half:] = exits @ second
    inverse[half:, :half] = inverse[:half, half:].T
    inverse[:half, :half] = first + inverse[:half, half:] @ exits.T
    return inverse
