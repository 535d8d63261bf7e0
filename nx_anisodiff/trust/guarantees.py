"""Thresholds that keep a promise on the predicted nodes, because they kept it on held-out ones.

They assume that the labelled nodes are a random sample of their classes, and hold on average over
the nodes, not for each. Sets and intervals are conformal (Vovk, Gammerman and Shafer 2005), taken
from cross-validation where the theory has a split.
"""

import math

import numpy as np

from ..errors import warn
from ..linalg.matrices import Floats
from .estimate import Tested, wilson

_Z_95_ONE_SIDED = 1.645


def conformal_bound(misses: Floats, weights: Floats, coverage: float, instead: str) -> float:
    """The size of miss that a new node stays within that often; infinite if there is no telling."""
    order = np.argsort(misses, kind="stable")
    position = weights[order].cumsum().searchsorted(coverage * (weights.sum() + 1) - 1e-9)
    if position < len(order):
        return float(misses[order[position]])
    needed = math.ceil(coverage / (1 - coverage) - 1e-9)
    warn(
        f"The known nodes are too few to promise a coverage of {coverage:g}: it takes {needed} "
        f"that can be held out, and they count as {weights.sum():.0f}. So {instead}."
    )
    return math.inf


def safe_confidence(tested: Tested, precision: float) -> float:
    """The lowest confidence above which the held-out labels were surely right often enough."""
    n, needed = tested.weights.sum(), _Z_95_ONE_SIDED**2 * precision / (1 - precision)
    if n < needed:
        warn(
            f"The labels are too few to promise a precision of {precision:g}: it takes "
            f"{math.ceil(needed)} that can be held out, and they count as {n:.0f}. So no node is "
            "accepted."
        )
        return math.inf
    confidence = tested.scores.max(axis=1)
    order = np.argsort(-confidence, kind="stable")
    taken, right = tested.weights[order].cumsum(), (tested.weights * tested.right)[order].cumsum()
    safe = wilson(right / taken, taken, _Z_95_ONE_SIDED)[0] >= precision
    safe[:-1] &= np.diff(confidence[order]) < 0  # equal confidences stand or fall together
    return float(confidence[order][safe][-1]) if safe.any() else math.inf
