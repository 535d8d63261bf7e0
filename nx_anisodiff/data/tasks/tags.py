"""Any number of tags for each node: a logistic model for each tag, and a threshold."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Floats

from .base import Task, WayBack
from .metrics import TAG_METRICS

# No source may be surer of a tag than this.
_FLOOR = 1e-3


@dataclass(frozen=True, eq=False)
class Tags(Task):
    """Node ``rows[i]`` has the tag ``names[j]`` if ``given[i, j]``, and else lacks it."""

    job = "tag"
    metrics = TAG_METRICS
    baseline = "commonest tags"

    @property
    def mean(self) -> Floats:
        return (self.given.sum(axis=0) + 0.5) / (len(self) + 1)

    def alone(self, guessed: Collection[Hashable] = ()) -> tuple[Self, WayBack]:
        kept = self.given.any(axis=0) | (not self.given.any())
        own = replace(self, names=[*compress(self.names, kept)], given=self.given[:, kept])
        return own, self._widened(kept)

    def logits(self, scores: Floats) -> Floats:
        scores = scores.clip(0, 1)
        return np.log((scores + _FLOOR) / (1 + _FLOOR - scores))

    def scores(self, logits: Floats) -> Floats:
        return 1 / (1 + np.exp(-logits.clip(-30, 30)))

    def loss(self, logits: Floats, known: Floats, weights: Floats) -> tuple[float, Floats]:
        scores = self.scores(logits)
        losses = np.maximum(logits, 0) - known * logits - np.log(np.maximum(scores, 1 - scores))
        return float(weights @ losses.sum(axis=1)), weights[:, np.newaxis] * (scores - known)

    def certainty(self, scores: Floats) -> Floats:
        return -np.log((scores * (1 - scores)).clip(min=0).sum(axis=1) + 1e-3)

    def doubt(self, scores: Floats, scatter: Floats) -> Floats:
        return (scores * (1 - scores)).sum(axis=1)
