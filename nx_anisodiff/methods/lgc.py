"""Learning with local and global consistency (Zhou, Bousquet, Lal, Weston and Schölkopf 2003).

f = (1 − α)(I − αS)⁻¹ Y, with S = D^-½ W D^-½. Labels fade with distance, more slowly as α nears 1.
"""

import numpy as np

from ..linalg import cg
from ..linalg.matrices import Floats
from ..options import Count, Fraction
from ..problem import Problem, Solution


def lgc(
    problem: Problem, *, alpha: Fraction = 0.9, tol: Fraction = 1e-8, max_iter: Count = 10_000
) -> Solution:
    engine, root = problem.engine, problem.graph.inverse_root_degree
    minus_alpha_S = {
        dtype: engine.scaled(problem.graph.weights, -alpha * root, root, dtype)
        for dtype in {np.float64, problem.dtype}
    }

    def apply(x: Floats, out: Floats) -> None:
        engine.product(minus_alpha_S[x.dtype.type], x, out, add=x)

    system = cg.System(apply, None, underestimate=1 / (1 - alpha), dtype=problem.dtype)
    f, state = cg.solve_from_zero(engine, system, problem.label_block(), tol, max_iter)
    values = (1 - alpha) * np.maximum(problem.unpad(f), 0)
    return Solution(values, *state, resolution=10 * tol * values.max())
