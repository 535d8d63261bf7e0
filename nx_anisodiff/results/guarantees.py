"""From scores to actions: thresholds that aim at a promise, and the class that costs least.

The promises hold approximately, for labels that are drawn at random, and on average over the nodes.
Sets and intervals are conformal (Vovk, Gammerman and Shafer 2005), with weights for a shift
(Tibshirani et al. 2019), and are taken from cross-validation where the theory has a split.
"""

import math
from collections.abc import Hashable
from numbers import Real
from typing import NamedTuple

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data.names import respelt
from nx_anisodiff.data.tasks import LABELS_TO_TELL
from nx_anisodiff.graph.linalg.dense import logistic
from nx_anisodiff.graph.linalg.matrices import Floats, Mask, softmax
from nx_anisodiff.learn import HeldOut

from . import descending
from .shift import worth

#: The level of the test that the held-out labels must pass for a precision.
RISK = 0.05
# A figure for the top k rests on at least so many held-out labels.
_LABELS_AT_THE_TOP = 8


def conformal_bound(misses: Floats, weights: Floats, coverage: float, instead: str = "") -> float:
    """The size of miss that a new node stays within that often; infinite if there is no telling.

    Then it warns of what is done `instead`, if that is given.
    """
    order, weights = np.argsort(misses, kind="stable"), worth(weights)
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
    """The lowest confidence above which the held-out labels were right often enough, by a test.

    Thresholds are tested in a fixed sequence, from high to low, until one fails (Angelopoulos et
    al. 2021). Each test is that of Clopper and Pearson (1934). Where the sequence starts depends on
    the confidences alone, so all the tests together run no more than the one `RISK`. That is
    exact for independent labels of equal weight, which those of a graph's folds only approach.
    """
    from scipy.special import betainc

    order = descending(confidence)
    confidence, weights = confidence[order], weights[order]
    total = weights.cumsum()
    count = total**2 / (weights**2).cumsum()  # as many equal labels as they are worth
    needed = math.ceil(math.log(RISK) / math.log(precision))
    # Equal confidences stand or fall together.
    steps = np.flatnonzero(np.append(np.diff(confidence) < 0, True) & (count >= needed - 0.5))
    if not len(steps):
        if instead and (most := count.max(initial=0)) < needed - 0.5:
            _too_few(f"a precision of {precision:g}", "labels", needed, most, instead)
        return math.inf

    def chance_of_so_few(errors: np.ndarray) -> Floats:
        """Down to each label, if the precision were only just too low."""
        wrong = (weights * errors).cumsum() / total * count
        return betainc(np.maximum(count - wrong, 1e-9), wrong + 1, precision)

    expected = chance_of_so_few(1 - confidence)[steps]
    # Start where a test is likeliest to pass, going by the confidences; or else a little way in.
    start = (
        int(np.argmin(expected + 1e-9 * count[steps])) if expected.min() < 0.5 else len(steps) // 8
    )
    steps = np.append(steps[start : -1 : 1 + len(steps) // 300], steps[-1])
    passed = chance_of_so_few(~right[order])[steps] <= RISK
    n_passed = int(np.append(passed, False).argmin())
    return float(confidence[steps[n_passed - 1]]) if n_passed else math.inf


def _too_few(promise: str, what: str, needed: int, count: float, instead: str) -> None:
    why = "" if count else " The report says why none counts."
    warn(
        f"The {what} are too few to promise {promise}: it takes {needed} that can be held out, "
        f"and they count as {count:.0f}. So {instead}.{why}"
    )


class TopRow(NamedTuple):
    k: int
    precision: float
    recall: float


class Rare(NamedTuple):
    """How the held-out labels of one class rank by its score."""

    place: int
    #: The share of the nodes that are taken from the top, and the precision and the recall there.
    taken: Floats
    precision: Floats
    recall: Floats

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    def top(self, n_open: int, n_held_out: int) -> list[TopRow]:
        """Among the k best of the open nodes, going by the same share of the held-out labels."""
        rows, curve = [], (np.append(0, self.taken), np.append(0, self.recall))
        for k in (size for power in range(1, 8) for size in (10**power, 3 * 10**power)):
            if k <= n_open / 2 and (share := k / n_open) * n_held_out >= _LABELS_AT_THE_TOP:
                recall = float(np.interp(share, *curve))
                rows.append(TopRow(k, float(recall * self.precision[-1] / share), recall))
        return rows


def cost_matrix(costs: object, classes: list[Hashable]) -> Floats:
    """A row for each true class. A mistake that is not named costs 1, and a right answer 0."""
    example = f"{{{(classes[-1], classes[0])!r}: 20}}"
    if not hasattr(costs, "items"):
        raise AnisodiffError(f"costs must map (truth, answer) to a cost, as in {example}.")
    matrix = 1 - np.eye(len(classes))
    for pair, cost in costs.items():
        names = respelt(pair, classes) if isinstance(pair, tuple) else []
        if len(names) != 2 or not all(name in classes for name in names):
            raise AnisodiffError(
                f"costs has the key {pair!r}, which is no pair (truth, answer) of the classes "
                f"{classes[:20]!r}. Write it as in {example}."
            )
        if not (isinstance(cost, Real) and np.isfinite(float(cost))):
            raise AnisodiffError(f"costs[{pair!r}] must be a finite number, got {cost!r}.")
        matrix[classes.index(names[0]), classes.index(names[1])] = cost
    return matrix


def as_chances(scores: Floats, is_open: Mask, held: HeldOut, weights: Floats) -> Floats:
    """The scores of a named method only rank, so the held-out labels say what they stand for.

    With fewer labels a method scores on another scale, so each side is measured by its own.
    """
    if min(weights.sum(), is_open.sum()) < LABELS_TO_TELL:
        return scores

    def described(rows: Floats, share: Floats) -> Floats:
        x = held.task.logits(rows)
        x = x - np.average(x, axis=0, weights=share)
        return x / (np.average((x * x).mean(axis=1), weights=share) ** 0.5 + 1e-12)

    with one_core():
        model = logistic(described(held.scores, weights), held.task.known, weights, 1.0)
    return softmax(described(scores, 1.0 * is_open) @ model[:-1] + model[-1])
