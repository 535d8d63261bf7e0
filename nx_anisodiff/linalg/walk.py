"""Explicit diffusion: repeatedly replace each row of a block by an average of its neighbours."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .engine import Engine
from .matrices import Csr, Floats, Ints, divide, reduce_rows


def transition_matrix(engine: Engine, weights: Csr, dtype: Any) -> Csr:
    """P = D⁻¹ W: the weights, with each row scaled to sum to 1."""
    return engine.scaled(weights, divide(1, reduce_rows(np.add, weights)), dtype=dtype)


def clamped_steps(engine: Engine, P: Csr, f: Floats, held: Ints, dt: float) -> Iterator[Floats]:
    """Yield f after each step f ← f − dt (I − P) f, which leaves the `held` rows as they are.

    Two blocks take turns, `f` being one, so a yielded block is valid until the next but one.
    """
    held_values, spare = f[held], engine.zeros(len(f), f.shape[1], f.dtype)
    while True:
        engine.product(P, f, spare)
        if dt != 1:
            engine.combine(1 - dt, f, dt, spare, spare)
        spare[held] = held_values
        f, spare = spare, f
        engine.tick()
        yield f


def restarted_steps(engine: Engine, alpha_P: Csr, source: Floats) -> Iterator[Floats]:
    """Yield f after each step f ← αP f + source, from f = source. It tends to (I − αP)⁻¹ source."""
    f, spare = engine.block(source, source.dtype), engine.block(source, source.dtype)
    while True:
        engine.product(alpha_P, f, spare, add=source)
        f, spare = spare, f
        engine.tick()
        yield f


def after(n_steps: int, steps: Iterator[Floats]) -> Floats:
    """The block that `steps` yields at step `n_steps`, counting from 1."""
    for _ in range(n_steps - 1):
        next(steps)
    return next(steps)
