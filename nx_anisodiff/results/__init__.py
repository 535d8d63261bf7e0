"""What the calls return, how far to trust it, and how it is shown. Here are their orderings."""

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask


def descending(values: np.ndarray) -> Ints:
    """The positions of these values, the largest first. Ties keep their order."""
    return np.argsort(-values, kind="stable")


def best_first(scores: Floats, among: Mask) -> Ints:
    """The rows `among` these, by falling score."""
    rows = np.flatnonzero(among)
    return rows[descending(scores[rows])]


def largest_first(shares: dict[str, float]) -> dict[str, float]:
    return dict(sorted(shares.items(), key=lambda item: -item[1]))
