"""How accurate a result is likely to be, and whether that is any better than a constant guess."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..linalg.matrices import Floats, Ints
from ..linalg.regression import chance_of
from ..tasks import LABELS_TO_TELL
from .run import Run
from .standing import Standing

_Z_95, _Z_99_ONE_SIDED = 1.96, 2.33
# A fold is not shown all the labels, which costs up to this share of its errors.
_GAIN_FROM_ALL_LABELS = 0.05
# A gain of this share of the baseline's errors is worth having, even if it is not yet proven.
_PROMISING = 0.25
# No single figure is quoted if more of the predictions than this are of a kind never tested.
_MOSTLY_TESTED = 0.25
# A correction for a shift may be wrong by this share of itself. Nodes that are like no label may
# be right less often than the others, by this share.
_ERROR_OF_A_CORRECTION, _LOSS_IF_UNLIKE = 0.5, 0.25

#: "ranks" is for scores that tell the classes apart, though the accuracy does not show it.
Verdict = Literal["learned", "ranks", "unclear", "nothing", "too few"]


@dataclass(frozen=True, eq=False)
class Estimate:
    accuracy: float
    interval: tuple[float, float]
    baseline: float
    largest_class: int
    verdict: Verdict
    #: The share of the predictions that are of a class with no label to hold out.
    untested: float
    quotable: bool


def estimate(run: Run, standing: Standing) -> Estimate:
    tested, weights = standing.tested, standing.weights
    truth, shares, n = tested.task.given, tested.population, standing.weights.sum()
    largest = int(shares.argmax())
    if not n:
        return Estimate(np.nan, (0, 1), float(shares.max()), largest, "too few", 1, False)

    right, predicted = tested.scores.argmax(axis=1) == truth, run.prediction.scores.argmax(axis=1)
    plain, accuracy = (np.average(right, weights=w) for w in (standing.plain_weights, weights))
    if standing.shift:
        accuracy = _corrected(run, standing, right)
    never_held_out = np.bincount(truth, minlength=len(shares)) == 0
    untested, n_open = float(shares[never_held_out].sum()), run.open_nodes.sum()
    if n_open:
        untested = max(untested, float(never_held_out[predicted[run.open_nodes]].mean()))

    # The predicted nodes are a sample too, and the answer may be anything on the untested ones.
    worth = np.sqrt(n * standing.plain_weights.sum())
    low, high = wilson(accuracy, 1 / (1 / worth + 1 / (n_open or np.inf)), _Z_95)
    high += _GAIN_FROM_ALL_LABELS * (1 - high)
    slack = _ERROR_OF_A_CORRECTION * abs(accuracy - plain)
    low, high = low * (1 - _LOSS_IF_UNLIKE * standing.unlike) - slack, high + slack
    interval = max(float(low * (1 - untested)), 0), min(float(high + untested * (1 - high)), 1)

    baseline = float(np.average(truth == largest, weights=standing.plain_weights))
    judged = verdict(tested.scores, truth, standing.plain_weights, largest)
    quotable = judged != "too few" and untested <= _MOSTLY_TESTED and standing.unlike <= 0.5
    return Estimate(float(accuracy), interval, baseline, largest, judged, untested, quotable)


def verdict(scores: Floats, truth: Ints, weights: Floats, largest: int) -> Verdict:
    n = weights.sum()
    if round(n) < LABELS_TO_TELL or not np.ptp(truth):
        return "too few"
    gains = (scores.argmax(axis=1) == truth) - (truth == largest).astype(float)
    gain, errors = gains @ weights / n, (truth != largest) @ weights / n
    if gain > _Z_99_ONE_SIDED * np.sqrt(((gains - gain) ** 2 @ weights**2) + 1) / n:
        return "learned"
    if max(_ranking_z(scores[:, c], truth == c) for c in np.unique(truth)) > 4:
        return "ranks"
    return "unclear" if gain > _PROMISING * errors else "nothing"


def wilson(share: Any, n: Any, z: float) -> tuple[Any, Any]:
    """The interval of Wilson (1927) for a `share` that was seen in `n` trials."""
    middle, spread = share + z**2 / (2 * n), np.sqrt(share * abs(1 - share) / n + (z / n) ** 2 / 4)
    return (middle - z * spread) / (1 + z**2 / n), (middle + z * spread) / (1 + z**2 / n)


def _corrected(run: Run, standing: Standing, right: Any) -> float:
    """Predict from its aspects whether each open node is right, and add the weighted miss.

    This is sound if either that prediction or the weights are (Robins, Rotnitzky and Zhao 1994).
    """
    aspects = standing.tested.aspects
    chance = chance_of(aspects, right, np.sqrt(standing.weights * standing.plain_weights))
    miss = np.average(right - chance(aspects), weights=standing.weights)
    return float(np.clip(chance(run.others).mean() + miss, 0, 1))


def _ranking_z(scores: Floats, member: Any) -> float:
    """By how many standard errors the members outscore the others (Mann and Whitney 1947)."""
    others, own = np.sort(scores[~member]), scores[member]
    area = np.mean(others.searchsorted(own) + others.searchsorted(own, "right")) / 2 / len(others)
    return float((area - 0.5) * np.sqrt(12 * len(own) * len(others) / (len(scores) + 1)))
