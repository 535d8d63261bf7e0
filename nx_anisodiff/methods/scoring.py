"""From a method's values to scores: the step that all methods share."""

import numpy as np

from nx_anisodiff.data.tasks import Classes
from nx_anisodiff.data.tasks.base import Targets
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, divide, unit_sum_rows

from .laplace import CG_LIMIT
from .solution import Solution

_EXTENSION_TOL = 1e-6


def to_scores(
    graph: Graph, labels: Classes, solution: Solution, balance: bool
) -> tuple[Floats, bool]:
    """Rows that sum to 1, or are zero where no label reaches; and whether all solves converged."""
    f, component, present = solution.values, graph.component, labels.present(graph.component)
    scores = _softmax(f, component, present) if solution.signed else f.copy()
    if not present.all():
        scores *= present[component]
    faint = np.einsum("ij->i", scores) <= solution.resolution

    scores[faint] = 0
    scores[labels.rows] = labels.known
    unit_sum_rows(scores)
    if balance:
        balance_classes(scores, labels.shares)
    if solution.flattens and (stretched := labels.stretched(scores)) is not scores:
        scores[:] = (
            stretched if present.all() else unit_sum_rows((stretched + 1e-30) * (scores > 0))
        )

    undisputed = (present.sum(axis=1) == 1)[component]
    scores[undisputed] = present[component[undisputed]]
    scores[labels.rows] = labels.known

    faint &= graph.reached_from(labels.rows) & ~undisputed & ~labels.labelled
    if not faint.any():
        return scores, solution.converged
    extended, converged = _extend(graph, scores, faint)
    error = abs(extended.sum(axis=1) - 1).max()
    # The small constant keeps a row valid even if the solve has failed.
    scores[faint] = unit_sum_rows((extended.clip(0, 1) + 1e-30) * present[component[faint]])
    return scores, solution.converged and converged and error <= 10 * f.shape[1] * _EXTENSION_TOL


def to_estimates(graph: Graph, targets: Targets, solution: Solution) -> tuple[Floats, bool]:
    """A weighted mean of the known rows for each node, or zeros; and whether all converged."""
    estimates = targets.estimates(solution.values)
    faint = targets.mass(solution.values) <= solution.resolution
    estimates[faint] = 0
    faint &= graph.reached_from(targets.rows)
    if not faint.any():
        return estimates, solution.converged
    estimates[faint], converged = _extend(graph, estimates, faint)
    return estimates, solution.converged and converged


def _extend(graph: Graph, values: Floats, faint: Mask) -> tuple[Floats, bool]:
    """Harmonic values for the rows that are too far from every label for f to show."""
    clear = np.flatnonzero(~faint)
    u, state = graph.laplacian(faint).interpolate(clear, values[clear], _EXTENSION_TOL, CG_LIMIT)
    return u[faint], state.converged


def balance_classes(scores: Floats, shares: Floats) -> Floats:
    """Scale each column of `scores`, in place, to total its class's share; then rescale the rows.

    The rows must already sum to 1. Each node then counts once in the totals, which would
    otherwise be set by the few large values next to the labels.
    """
    scores *= (factors := divide(shares, np.einsum("ij->j", scores)))
    unit_sum_rows(scores)
    return factors


def _softmax(values: Floats, component: Ints, present: Mask) -> Floats:
    """Positive rows in the same order as `values`, in units of each component's typical gap."""
    allowed = True if present.all() else present[component]
    best = values.max(axis=1, where=allowed, initial=values.min(), keepdims=True)
    gaps = np.subtract(values, best, out=np.zeros_like(values), where=allowed)
    gaps /= -gaps.min() or 1
    n_gaps = np.bincount(component) * (present.sum(axis=1) - 1)
    typical = divide(np.bincount(component, -np.einsum("ij->i", gaps)), n_gaps)
    gaps /= np.where(typical > 0, typical / 2, np.inf)[component, np.newaxis]
    return np.exp(gaps, out=gaps)
