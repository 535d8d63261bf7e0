"""Turn logits into scores whose confidence is the chance of being right.

Two numbers are matched to the held-out labels. The mean confidence is their accuracy. The highest
is the accuracy of their surer half, because some nodes defy their whole neighbourhood.
"""

from typing import NamedTuple

import numpy as np

from ...linalg.matrices import Floats, Mask
from ...validation import softmax

_EXPONENTS = np.arange(-4, 6, 0.25)
# So many imagined labels steady an estimate from a few real ones.
_IMAGINED = 2


class Record(NamedTuple):
    """For each held-out label: whether it was predicted, how surely, and how much it counts."""

    right: Mask
    lead: Floats
    weights: Floats

    def accuracy(self, imagined: float | None = None) -> float:
        """The weighted share that is right, drawn towards an `imagined` one if that is given."""
        n = len(self.right)
        share = float(np.average(self.right, weights=self.weights)) if n else 0.0
        return share if imagined is None else (n * share + _IMAGINED * imagined) / (n + _IMAGINED)

    def surer_half(self) -> "Record":
        order = np.argsort(self.lead, kind="stable")[len(self.lead) // 2 :]
        return Record(self.right[order], self.lead[order], self.weights[order])


def calibrate(logits: Floats, typical: Floats, record: Record) -> Floats:
    """Scores for `logits`, of which `typical` is a sample from the unlabelled nodes."""
    chance = 1 / logits.shape[1]
    if chance == 1 or not len(typical):
        return softmax(logits)
    mean = max(record.accuracy(imagined=(1 + chance) / 2), 0.05 + 0.95 * chance)
    # Some room above the mean keeps the nodes in order of confidence.
    highest = max(record.surer_half().accuracy(imagined=(3 + mean) / 4), mean + (1 - mean) / 4)
    signal = (highest - chance) / (1 - chance)

    def scores(logits: Floats, exponent: float) -> Floats:
        return signal * softmax(2**exponent * logits) + (1 - signal) * chance

    means = [scores(typical, exponent).max(axis=1).mean() for exponent in _EXPONENTS]
    return scores(logits, float(np.interp(mean, means, _EXPONENTS)))
