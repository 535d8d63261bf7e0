"""Thresholds that keep a promise on the predicted nodes, because they kept it on held-out ones.

They hold on average over the nodes, not for each. Sets and intervals are conformal (Vovk, Gammerman
and Shafer 2005), with weights for a shift (Tibshirani et al. 2019), and are taken from
cross-validation where the theory has a split.
"""

import math

import numpy as np

from nx_anisodiff._utils.errors import warn
from nx_anisodiff.graph.linalg.matrices import Floats, Mask

#: The chance that a promised precision is not kept.
RISK = 0.05


def conformal_bound(misses: Floats, weights: Floats, coverage: float, instead: str = "") -> float:
    """The size of miss that a new node stays within that often; infinite if there is no telling.

    Then it warns of what is done `instead`, if that is given.
    """
    order = np.argsort(misses, kind="stable")
    position = weights[order].cumsum().searchsorted(coverage * (weights.sum() + 1) - 1e-9)
    if position < len(order):
        return float(misses[order[position]])
    if instead:
        needed = math.ceil(coverage / (1 - coverage) - 1e-9)
        _too_few(f"a coverage of {coverage:g}", "known nodes", needed, weights.sum(), instead)
    return math.inf


def safe_confidence(
    confidence: Floats, right: Mask, weights: Floats, precision: float, instead: str = ""
) -> float:
    """The lowest confidence above which the held-out labels were surely right often enough.

    Thresholds are tested in a fixed sequence, from high to low, until one fails (Angelopoulos et
    al. 2021). Each test is that of Clopper and Pearson (1934). Where the sequence starts depends on
    the confidences alone, so all the tests together run no more than the one `RISK`.
    """
    from scipy.special import betainc

    order = np.argsort(-confidence, kind="stable")
    confidence, weights = confidence[order], weights[order]
    total, worth = weights.cumsum(), weights.cumsum() ** 2 / (weights**2).cumsum()
    needed = math.ceil(math.log(RISK) / math.log(precision))
    if worth.max(initial=0) < needed - 0.5:
        if instead:
            _too_few(
                f"a precision of {precision:g}", "labels", needed, worth.max(initial=0), instead
            )
        return math.inf

    def chance_of_so_few(errors: Floats) -> Floats:
        """If the precision were only just too low."""
        wrong = errors * worth
        return betainc(np.maximum(worth - wrong, 1e-9), wrong + 1, precision)

    # Equal confidences stand or fall together.
    steps = np.flatnonzero(np.append(np.diff(confidence) < 0, True) & (worth >= needed - 0.5))
    if not len(steps):
        return math.inf
    expected = chance_of_so_few((weights * (1 - confidence)).cumsum() / total)[steps]
    # Start where a test is likeliest to pass, going by the confidences; or else a little way in.
    start = (
        int(np.argmin(expected + 1e-9 * worth[steps])) if expected.min() < 0.5 else len(steps) // 8
    )
    steps = np.append(steps[start : -1 : 1 + len(steps) // 300], steps[-1])
    passed = chance_of_so_few((weights * ~right[order]).cumsum() / total)[steps] <= RISK
    n_passed = int(np.append(passed, False).argmin())
    return float(confidence[steps[n_passed - 1]]) if n_passed else math.inf


def _too_few(promise: str, what: str, needed: int, worth: float, instead: str) -> None:
    warn(
        f"The {what} are too few to promise {promise}: it takes {needed} that can be held out, "
        f"and they count as {worth:.0f}. So {instead}."
        + " The report says why none counts."
        * (not worth)
    )
