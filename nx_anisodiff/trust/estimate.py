"""How accurate a result is likely to be, and whether that is any better than a constant guess."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from ..learning import constants as k
from ..learning.run import Run
from ..learning.shares import label_weights, trust_in_counts
from ..linalg.matrices import Floats, Ints
from ..targets import Classes

_Z_95, _Z_99_ONE_SIDED = 1.96, 2.33
# A fold is shown only four fifths of the labels, which costs up to this share of its errors.
_GAIN_FROM_ALL_LABELS = 0.05
# A gain of this share of the baseline's errors is worth having, even if it is not yet proven.
_PROMISING = 0.25
#: No single figure is quoted if more of the predictions than this are of a kind never tested.
MOSTLY_TESTED = 0.25

Verdict = Literal["learned", "unclear", "nothing", "too few"]


@dataclass(frozen=True, eq=False)
class Tested:
    """The labels that were held out: their scores, their classes and how much each counts."""

    scores: Floats
    truth: Ints
    weights: Floats

    @property
    def right(self) -> Any:
        return self.scores.argmax(axis=1) == self.truth


@dataclass(frozen=True, eq=False)
class Estimate:
    tested: Tested
    accuracy: float
    interval: tuple[float, float]
    baseline: float
    largest_class: int
    verdict: Verdict
    #: The shares of the predictions that are of a class with no label to hold out, and that lie
    #: further from the labels than any held-out one did.
    untested: float
    distant: float

    @property
    def quotable(self) -> bool:
        return self.verdict != "too few" and self.untested + self.distant <= MOSTLY_TESTED


def estimate(run: Run[Classes]) -> Estimate:
    labels, held_out = run.targets, run.held_out
    scores, truth = held_out.scores[held_out.answered], labels.given[held_out.answered]
    predicted = run.prediction.scores.argmax(axis=1)[run.open_nodes]
    shares = _shares(run, scores, truth, predicted)
    tested = Tested(scores, truth, label_weights(truth, shares))
    n, largest = tested.weights.sum(), int(shares.argmax())
    if not n:
        return Estimate(tested, np.nan, (0, 1), float(shares.max()), largest, "too few", 1, 0)

    accuracy, baseline = (float(x @ tested.weights / n) for x in (tested.right, truth == largest))
    never_held_out = np.bincount(truth, minlength=len(shares)) == 0
    untested = float(shares[never_held_out].sum())
    distant = run.distant_share
    if len(predicted):
        untested = max(untested, float(never_held_out[predicted].mean()))

    # The predicted nodes are a sample too, and the answer may be anything on the untested ones.
    low, high = wilson(accuracy, 1 / (1 / n + 1 / (len(predicted) or np.inf)), _Z_95)
    high += _GAIN_FROM_ALL_LABELS * (1 - high)
    unknown = min(untested + distant, 1)
    interval = float(low * (1 - unknown)), float(high + unknown * (1 - high))

    gains, gain = tested.right - (truth == largest).astype(float), accuracy - baseline
    error = np.sqrt(((gains - gain) ** 2 @ tested.weights**2) + 1) / n
    verdict: Verdict = "unclear" if gain > _PROMISING * (1 - baseline) else "nothing"
    if round(n) < k.LABELS_TO_LEARN or not np.ptp(truth):
        verdict = "too few"
    elif gain > _Z_99_ONE_SIDED * error:
        verdict = "learned"
    return Estimate(tested, accuracy, interval, baseline, largest, verdict, untested, distant)


def wilson(share: Any, n: Any, z: float) -> tuple[Any, Any]:
    """The interval of Wilson (1927) for a `share` that was seen in `n` trials."""
    middle, spread = (
        share + z**2 / (2 * n),
        z * np.sqrt(share * abs(1 - share) / n + (z / n) ** 2 / 4),
    )
    return (middle - spread) / (1 + z**2 / n), (middle + spread) / (1 + z**2 / n)


def _shares(run: Run[Classes], scores: Floats, truth: Ints, predicted: Ints) -> Floats:
    labels, account = run.targets, run.prediction.account
    if labels.priors is not None:
        return labels.priors
    if account and account.shares is not None:
        return account.shares
    shares = labels.counts ** trust_in_counts(
        labels.counts, truth, scores.argmax(axis=1), predicted
    )
    return shares / shares.sum()
