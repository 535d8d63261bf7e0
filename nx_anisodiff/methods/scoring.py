"""From a method's values to scores: the step that all methods share."""

import numpy as np

from ..linalg.matrices import Floats, divide, unit_sum_rows
from ..problem import Problem, Solution
from .laplace import extend_harmonically


def to_scores(problem: Problem, solution: Solution, balance: bool) -> tuple[Floats, bool]:
    """Rows that sum to 1, or are zero where no label reaches; and whether all solves converged."""
    labels, component, present = problem.labels, problem.graph.component, problem.classes_present
    scores = _softmax(problem, solution.values) if solution.signed else solution.values.copy()
    if not present.all():
        scores *= present[component]
    faint = np.einsum("ij->i", scores) <= solution.resolution

    scores[faint] = 0
    scores[labels.rows] = labels.one_hot
    unit_sum_rows(scores)
    if balance:
        balance_classes(scores, problem.shares)

    undisputed = (present.sum(axis=1) == 1)[component]
    scores[undisputed] = present[component[undisputed]]
    scores[labels.rows] = labels.one_hot

    faint &= problem.reached & ~undisputed & ~problem.labelled
    if not faint.any():
        return scores, solution.converged
    block = problem.engine.block(scores)
    converged, _ = extend_harmonically(problem, block, faint)
    # The small constant keeps a row valid even if the solve has failed.
    scores[faint] = unit_sum_rows((problem.unpad(block[faint]) + 1e-30) * present[component[faint]])
    return scores, solution.converged and converged


def balance_classes(scores: Floats, shares: Floats) -> None:
    """Scale each column of `scores`, in place, to total its class's share; then rescale the rows.

    The rows must already sum to 1. Each node then counts once in the totals, which would
    otherwise be set by the few large values next to the labels.
    """
    scores *= divide(shares, np.einsum("ij->j", scores))
    unit_sum_rows(scores)


def _softmax(problem: Problem, values: Floats) -> Floats:
    """Positive rows in the same order as `values`, in units of each component's typical gap."""
    component, present = problem.graph.component, problem.classes_present
    allowed = True if present.all() else present[component]
    best = values.max(axis=1, where=allowed, initial=values.min(), keepdims=True)
    gaps = np.where(allowed, values - best, 0)
    gaps /= -gaps.min() or 1
    n_gaps = np.bincount(component) * (present.sum(axis=1) - 1)
    typical = divide(np.bincount(component, -np.einsum("ij->i", gaps)), n_gaps)
    return np.exp(divide(2 * gaps, typical[component, np.newaxis]))
