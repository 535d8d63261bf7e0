"""A ranking from examples alone. With nothing known to be negative, no weight can be learned."""

from dataclasses import dataclass

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Floats

from .base import Task


@dataclass(frozen=True, eq=False)
class Positives(Task):
    """The nodes `rows` are examples, each as much as its weight says."""

    job = "rank"
    noun = "given node"
    teaches = False
    sharpness = 1.5

    @property
    def mean(self) -> Floats:
        return np.zeros(1)

    def scores(self, logits: Floats) -> Floats:
        """Between 0 and 1, of which only the order has meaning."""
        return 0.5 + np.arctan(logits - 2) / np.pi

    def vote_scale(self, logits: Floats) -> float:
        spread = logits.std(dtype=float) if logits.size else 0
        return 1 / spread if spread > 1e-6 else 0.0

    def direction(self, move: Floats) -> str:
        return "higher" if move[0] > 0 else "lower"

    def restore(self, scores: Floats) -> None:
        """The positives keep the scores that they earn."""
