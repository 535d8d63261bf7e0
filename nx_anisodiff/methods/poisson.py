"""Poisson learning (Calder, Cook, Thorpe and Slepčev 2020).

Labels are point sources rather than boundary values: L u = Y − ȳ at the labelled nodes and 0
elsewhere, with Σ d_i u_i = 0. Unlike the harmonic function, u does not flatten when labels are few.
"""

import numpy as np

from ..graph import Graph
from ..linalg.matrices import Floats, Ints, divide, membership
from ..options import Count, Fraction
from ..targets import Targets
from .solution import Solution


def poisson(
    graph: Graph, targets: Targets, *, tol: Fraction = 1e-6, max_iter: Count = 2000
) -> Solution:
    u, state = graph.L.solve(targets.placed(centred_sources(graph, targets)), tol, max_iter)
    u = centre(u, graph.component, graph.degree)
    # Undo the scaling of the weights, as far as float64 has room for it.
    u /= max(graph.unit, max(u.max(), -u.min()) / 1e305)
    return Solution(u, *state, signed=True)


def centred_sources(graph: Graph, targets: Targets) -> Floats:
    """Y − ȳ at the labelled nodes, with the mean taken in each component."""
    known = targets.known.astype(float)
    return centre(known, graph.component[targets.rows], np.ones(len(targets)))


def centre(rows: Floats, component: Ints, mass: Floats) -> Floats:
    """Subtract from `rows` their mean in each component, weighted by `mass`."""
    share = divide(mass, np.bincount(component, mass)[component])
    averaging = membership(component, int(component.max()) + 1).T
    averaging.data = share
    rows -= (averaging @ rows)[component]
    return rows
