"""Isotropic and anisotropic diffusion, up to AND (Kim 2016), as one loop.

Labels spread by f ← (I − δ L^D) f, where [L^D f]_i ∝ Σ_j w_ij q_ij (f_i − f_j). The diffusivity q
falls on edges whose ends disagree, so that labels stop leaking across class boundaries. The five
methods differ in how often q is recomputed from f, and in whether q is then itself diffused.
"""

import math
from functools import partial

import numpy as np

from ..linalg.walk import after, clamped_steps, transition_matrix
from ..options import Count, CountOrZero, Positive, Step
from ..problem import Problem, Solution
from .diffusivity import Diffusivity

# Well above where float32 blocks round to zero.
_RESOLUTION = 1e-24


def isotropic(problem: Problem, *, n_steps: Count = 200, delta: Step = 1.0) -> Solution:
    """q = 1."""
    return _diffuse(problem, n_steps, delta)


def anisotropic(
    n_refreshes: float,
    problem: Problem,
    *,
    n_steps: Count = 200,
    delta: Step = 1.0,
    refresh_every: Count = 20,
    q_bandwidth: Positive = 4.0,
) -> Solution:
    """q is computed from f once (Szlam, Maggioni and Coifman 2008) or as f evolves (Kim 2015)."""
    q = Diffusivity(problem, q_bandwidth, n_smoothings=0)
    return _diffuse(problem, n_steps, delta, q, refresh_every, n_refreshes)


def joint(
    n_refreshes: float,
    problem: Problem,
    *,
    n_steps: Count = 200,
    delta: Step = 1.0,
    refresh_every: Count = 20,
    q_bandwidth: Positive = 4.0,
    q_steps: CountOrZero = 3,
) -> Solution:
    """The same, with each new q diffused for `q_steps` steps (Kim 2016)."""
    q = Diffusivity(problem, q_bandwidth, n_smoothings=q_steps)
    return _diffuse(problem, n_steps, delta, q, refresh_every, n_refreshes)


al, an = partial(anisotropic, 1), partial(anisotropic, math.inf)
ald, and_ = partial(joint, 1), partial(joint, math.inf)


def _diffuse(
    problem: Problem,
    n_steps: int,
    delta: float,
    q: Diffusivity | None = None,
    refresh_every: int = 1,
    n_refreshes: float = 0,
) -> Solution:
    engine, weights = problem.engine, problem.graph.weights
    f, remaining = problem.label_block(problem.dtype), n_steps
    while True:
        stretch = min(refresh_every, remaining) if n_refreshes else remaining
        P = transition_matrix(engine, weights, f.dtype)
        f = after(stretch, clamped_steps(engine, P, f, problem.labels.rows, delta))
        remaining -= stretch
        if q is None or remaining == 0:
            break
        weights = q.refresh(f)
        n_refreshes -= 1

    values = np.minimum(problem.unpad(f), 1)
    return Solution(values, True, n_steps, _RESOLUTION, diffusivity=q.relative if q else None)
