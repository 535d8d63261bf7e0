"""Regularisation by a power of the normalised Laplacian, "p-L" (Zhang and Ando 2006).

Minimise Σ ‖f_i − Y_i‖² over the labelled nodes, plus λ tr fᵀ (I − S)ᵖ f. With J the diagonal mask
of labelled nodes, that is (J + λ (I − S)ᵖ) f = Y. A power above 1 removes the spikes that the
harmonic function has at its labels.
"""

from typing import Annotated

from nx_anisodiff._utils.options import Count, Fraction, Positive, Rule, is_whole
from nx_anisodiff.data.tasks.base import Targets
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Floats
from nx_anisodiff.graph.operators import solve_symmetric

from .solution import Solution

# The condition number grows as a power of p, and float64 has no room beyond this.
Power = Annotated[int, Rule("a whole number from 1 to 4", lambda v: is_whole(v) and 1 <= v <= 4)]


def laplacian_power(
    graph: Graph,
    targets: Targets,
    *,
    power: Power = 2,
    regularization: Positive = 1.0,
    tol: Fraction = 1e-4,
    max_iter: Count = 20_000,
) -> Solution:
    """Fit the labels, under a penalty on a power of the Laplacian (Zhang and Ando 2006).

    Parameters
    ----------
    graph, targets
        The weights W, and the known rows Y.
    power : int
        p, from 1 to 4.
    regularization : float
        λ, the weight of the penalty.
    tol : float
        The largest error that the solver may leave, relative to the largest value.
    max_iter : int
        The most iterations.

    Returns
    -------
    Solution
        f, which may be negative.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> result = ad.propagate(nx.path_graph(5), {0: "a", 4: "b"}, method="laplacian_power")
    >>> result.labels[1], result.labels[3]
    ('a', 'b')
    """
    # Dividing both terms by their sum keeps any λ within range.
    fit, penalty = 1 / (1 + regularization), regularization / (1 + regularization)

    def A(f: Floats) -> Floats:
        image = f
        for _ in range(power):
            image = image - graph.S.exact @ image
        image *= penalty
        image[targets.rows] += fit * f[targets.rows]
        return image

    diagonal = penalty + fit * targets.labelled
    f, state = solve_symmetric(graph.engine, A, diagonal, targets.Y, tol, max_iter)
    return Solution(fit * f, *state, signed=True)
