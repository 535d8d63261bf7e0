"""Poisson learning (Calder, Cook, Thorpe and Slepčev 2020).

Labels are point sources rather than boundary values: L u = Y − ȳ at the labelled nodes and 0
elsewhere, with Σ d_i u_i = 0. Unlike the harmonic function, u does not flatten when labels are few.
"""

import numpy as np

from ..linalg.engine import Laplacian
from ..linalg.laplacian import solve_laplacian
from ..linalg.matrices import Floats, Ints, divide, membership
from ..options import Count, Fraction
from ..problem import Problem, Solution


def poisson(problem: Problem, *, tol: Fraction = 1e-6, max_iter: Count = 2000) -> Solution:
    graph, labels, engine = problem.graph, problem.labels, problem.engine
    labelled_component = graph.component[labels.rows]
    sources, u = (engine.zeros(len(graph), problem.n_classes) for _ in range(2))
    sources[labels.rows, : problem.n_classes] = _centre(
        labels.one_hot, labelled_component, np.ones(len(labels))
    )

    # L is singular, but each component's sources sum to zero. So tying one of its nodes to the
    # ground draws no current, and only picks one of the solutions.
    ground = np.zeros(len(graph))
    anchors = graph.heaviest_per_component
    ground[anchors] = graph.degree[anchors]
    state = solve_laplacian(
        engine,
        Laplacian(graph.weights, ground),
        graph.degree,
        u,
        free=problem.reached & (graph.degree > 0),
        rhs=sources,
        dtype=problem.dtype,
        tol=tol,
        max_iter=max_iter,
    )

    values = _centre(problem.unpad(u), graph.component, graph.degree)
    # Undo the scaling of the weights, as far as float64 has room for it.
    values /= max(graph.unit, abs(values).max() / 1e305)
    return Solution(values, *state, signed=True)


def _centre(rows: Floats, component: Ints, mass: Floats) -> Floats:
    """Subtract from `rows` their mean in each component, weighted by `mass`."""
    share = divide(mass, np.bincount(component, mass)[component])
    averaging = membership(component, int(component.max()) + 1).T
    averaging.data = share
    rows -= (averaging @ rows)[component]
    return rows
