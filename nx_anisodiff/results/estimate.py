"""How accurate a result is likely to be, and whether that is any better than a constant guess."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from nx_anisodiff.data.tasks import LABELS_TO_TELL
from nx_anisodiff.data.tasks.metrics import outscoring
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask
from nx_anisodiff.graph.linalg.regression import chance_of
from nx_anisodiff.learn import HeldOut

from .shift import Shift

_Z_95, _Z_99_ONE_SIDED = 1.96, 2.33
# A fold is not shown all the labels, which costs up to this share of its errors; more if spaced.
_GAIN_FROM_ALL_LABELS, _GAIN_IF_SPACED = 0.05, 0.1
# A gain of this share of the baseline's errors, or such an AUC, is worth having unproven.
_PROMISING, _PROMISING_AUC = 0.25, 0.65
# No single figure is quoted if more of the predictions than this are of a kind never tested.
_MOSTLY_TESTED = 0.25
# Nor if, for all that is known, the labels at hand could make it better by this much.
_VAGUE = 0.1
# However unlike the open nodes they are, the labels say as much of them as so many like ones.
_LEAST_WORTH = 13

#: "ranks" is for scores that tell the classes apart, though the accuracy does not show it.
Verdict = Literal["learned", "ranks", "unclear", "nothing", "too few"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    baseline: float
    largest_class: int
    verdict: Verdict
    accuracy: float = np.nan
    interval: tuple[float, float] = (0, 1)
    #: The share of the predictions that are of a class with no label to hold out.
    untested: float = 1
    quotable: bool = False


def estimate(held: HeldOut, shift: Shift, scores: Floats) -> Estimate:
    """For the open nodes that have these `scores`."""
    truth, shares, weights = held.task.given, held.population, shift.plain_weights
    largest, n = int(shares.argmax()), weights.sum()
    if not n:
        return Estimate(baseline=float(shares.max()), largest_class=largest, verdict="too few")

    right = held.scores.argmax(axis=1) == truth
    plain = np.average(right, weights=weights)
    moved = float(np.clip(plain + _change_in_certainty(held, weights, right, scores), 0, 1))
    accuracy = moved if shift.found and not held.at_best else plain
    never_held_out = np.bincount(truth, minlength=len(shares)) == 0
    untested = float(shares[never_held_out].sum())
    if len(scores):
        untested = max(untested, float(never_held_out[scores.argmax(axis=1)].mean()))

    # People label what is easy, so only the labels that are like the open nodes bound it below.
    alike = min(shift.weights.sum() * (1 - shift.unlike) + _LEAST_WORTH, n)
    # The predicted nodes are a sample too, and the answer may be anything on the untested ones.
    as_they_are, if_alike = (1 / (1 / size + 1 / (len(scores) or np.inf)) for size in (n, alike))
    low = wilson(min(accuracy, moved), if_alike, _Z_95)[0]
    best = max(plain, moved)
    if held.at_best and len(held.at_best.task):
        best = max(best, np.mean(held.at_best.scores.argmax(axis=1) == held.at_best.task.given))
    high = wilson(best, as_they_are, _Z_95)[1]
    high += (_GAIN_IF_SPACED if shift.spaced else _GAIN_FROM_ALL_LABELS) * (1 - high)
    vague = bool(held.at_best) and best - accuracy > _VAGUE
    judged = verdict(held.scores, truth, weights, largest)
    return Estimate(
        baseline=float(np.average(truth == largest, weights=weights)),
        largest_class=largest,
        verdict=judged,
        accuracy=float(accuracy),
        interval=(max(float(low * (1 - untested)), 0), min(float(high + untested * (1 - high)), 1)),
        untested=untested,
        quotable=judged != "too few"
        and untested <= _MOSTLY_TESTED
        and shift.unlike <= 0.5
        and not vague,
    )


def verdict(scores: Floats, truth: Ints, weights: Floats, largest: int) -> Verdict:
    n = weights.sum()
    if round(n) < LABELS_TO_TELL or not np.ptp(truth):
        return "too few"
    gains = (scores.argmax(axis=1) == truth) - (truth == largest).astype(float)
    gain, errors = gains @ weights / n, (truth != largest) @ weights / n
    if gain > _Z_99_ONE_SIDED * np.sqrt(((gains - gain) ** 2 @ weights**2) + 1) / n:
        return "learned"
    classes, sizes = np.unique(truth, return_counts=True)
    areas = np.array([outscoring(scores[:, c], truth == c) for c in classes])
    # By how many standard errors the members outscore the others (Mann and Whitney 1947).
    z = (areas - 0.5) * np.sqrt(12 * sizes * (len(truth) - sizes) / (len(truth) + 1))
    if z.max() > min(2 + len(classes) / 2, 4):
        return "ranks"
    return "unclear" if gain > _PROMISING * errors or areas.mean() > _PROMISING_AUC else "nothing"


def wilson(share: Any, n: Any, z: float) -> tuple[Any, Any]:
    """The interval of Wilson (1927) for a `share` that was seen in `n` trials."""
    middle, spread = share + z**2 / (2 * n), np.sqrt(share * abs(1 - share) / n + (z / n) ** 2 / 4)
    return (middle - z * spread) / (1 + z**2 / n), (middle + z * spread) / (1 + z**2 / n)


def _change_in_certainty(held: HeldOut, weights: Floats, right: Mask, scores: Floats) -> float:
    """How much more often the open nodes should be right, going by how sure their scores are."""
    if not len(scores) or len(right) < LABELS_TO_TELL:
        return 0
    own, others = (held.task.certainty(rows)[:, np.newaxis] for rows in (held.scores, scores))
    chance = chance_of(own, right, weights)
    return float(chance(others).mean() - np.average(chance(own), weights=weights))
