"""Poisson learning (Calder, Cook, Thorpe and Slepčev 2020).

Labels are point sources rather than boundary values: L u = Y − ȳ at the labelled nodes and 0
elsewhere, with Σ d_i u_i = 0. Unlike the harmonic function, u does not flatten when labels are few.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nx_anisodiff._utils.options import Count, Fraction
from nx_anisodiff.data.tasks.base import Targets
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, divide, membership

from .solution import Solution


def poisson(
    graph: Graph, targets: Targets, *, tol: Fraction = 1e-6, max_iter: Count = 2000
) -> Solution:
    """Solve L u = Y − ȳ in each component (Calder, Cook, Thorpe and Slepčev 2020).

    Parameters
    ----------
    graph, targets
        The weights W, and the known rows Y.
    tol : float
        The largest error that the solver may leave, relative to the largest value.
    max_iter : int
        The most iterations.

    Returns
    -------
    Solution
        u, of which only the order within a row has meaning.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> result = ad.propagate(nx.path_graph(5), {0: "a", 4: "b"}, method="poisson")
    >>> result.values[1].round(2).tolist()
    [0.5, -0.5]
    """
    known = targets.known.astype(float)
    sources = _centre(known, graph.component[targets.rows], np.ones(len(known)))
    # Each row of the sources sums to 0, and so does each row of u. That spares the last column.
    u, state = graph.L.solve(targets.placed(sources), tol, max_iter, lambda u: -targets.mass(u))
    u = _centre(u, graph.component, graph.degree)
    return Solution(_in_users_units(graph, u), *state, signed=True)


def poisson_influence(
    graph: Graph, targets: Targets, row: int, options: Mapping[str, Any]
) -> Floats:
    """What each known node adds to u at `row`: the steps of `poisson`, transposed and reversed."""
    around = graph.degree * (graph.component == graph.component[row])
    x, _ = graph.L.solve(
        graph.impulse(row) - divide(around, around.sum())[:, np.newaxis], **options
    )
    parts = _centre(x[targets.rows], graph.component[targets.rows], np.ones(len(targets)))
    return _in_users_units(graph, parts)[:, 0]


def _in_users_units(graph: Graph, u: Floats) -> Floats:
    """Undo the scaling of the weights, as far as float64 has room for it."""
    u /= max(graph.unit, max(u.max(), -u.min()) / 1e305)
    return u


def _centre(rows: Floats, component: Ints, mass: Floats) -> Floats:
    """Subtract from `rows` their mean in each component, weighted by `mass`."""
    share = divide(mass, np.bincount(component, mass)[component])
    averaging = membership(component, int(component.max()) + 1).T
    averaging.data = share
    rows -= (averaging @ rows)[component]
    return rows
