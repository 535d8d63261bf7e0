"""Regularisation by a power of the normalised Laplacian, "p-L" (Zhang and Ando 2006).

Minimise Σ ‖f_i − Y_i‖² over the labelled nodes, plus λ tr fᵀ (I − S)ᵖ f. With J the diagonal mask
of labelled nodes, that is (J + λ (I − S)ᵖ) f = Y. A power above 1 removes the spikes that the
harmonic function has at its labels.
"""

from typing import Annotated

import numpy as np

from ..linalg import cg
from ..linalg.matrices import Floats
from ..options import Count, Fraction, Positive, Rule, is_whole
from ..problem import Problem, Solution

# The condition number grows as a power of p, and float64 has no room beyond this.
Power = Annotated[int, Rule("a whole number from 1 to 4", lambda v: is_whole(v) and 1 <= v <= 4)]


def laplacian_power(
    problem: Problem,
    *,
    power: Power = 2,
    regularization: Positive = 1.0,
    tol: Fraction = 1e-4,
    max_iter: Count = 20_000,
) -> Solution:
    engine, root, rows = problem.engine, problem.graph.inverse_root_degree, problem.labels.rows
    minus_S = engine.scaled(problem.graph.weights, -root, root)
    Y = problem.label_block()
    spare = engine.block(Y)
    # Dividing both terms by their sum keeps any λ within range.
    fit, penalty = 1 / (1 + regularization), regularization / (1 + regularization)

    def apply(x: Floats, out: Floats) -> None:
        image = x
        for remaining in range(power, 0, -1):
            target = out if remaining % 2 else spare
            engine.product(minus_S, image, target, add=image)
            image = target
        out *= penalty
        out[rows] += fit * x[rows]

    inverse_diagonal = 1 / (penalty + fit * problem.labelled[:, np.newaxis])

    def precondition(residual: Floats, out: Floats) -> None:
        np.multiply(inverse_diagonal, residual, out=out)

    system = cg.System(apply, precondition, underestimate=np.inf, dtype=np.float64)
    Y *= fit
    f, state = cg.solve_from_zero(engine, system, Y, tol, max_iter)
    return Solution(problem.unpad(f), *state, signed=True)
