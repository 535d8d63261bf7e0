"""Compare candidates on held-out labels: what `auto` and `tune` share."""

from collections.abc import Iterable

import numpy as np

from .labels import Labels
from .linalg.matrices import Floats, Ints, Mask, unit_sum_rows


def folds(labels: Labels, n_folds: int, seed: int) -> list[Mask]:
    """The labels shown in each fold. Classes are dealt out evenly; an only label stays."""
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels.codes[order], kind="stable")]
    order = order[labels.counts[labels.codes[order]] > 1]
    fold = np.full(len(labels), -1)
    n_folds = min(n_folds, len(order))
    fold[order] = np.arange(len(order)) % max(n_folds, 1)
    return [fold != number for number in range(n_folds)]


def softmax(logits: Floats) -> Floats:
    """As in scipy.special, which a small call does not otherwise need to import."""
    return unit_sum_rows(np.exp(logits - logits.max(axis=1, keepdims=True)))


def brier_losses(
    logits: Floats, codes: Ints, weights: Floats, sharpnesses: Iterable[float]
) -> tuple[Floats, float]:
    """The Brier score of each row at the sharpness that suits them best, and that sharpness.

    A count of mistakes is too coarse for a hundred labels, and the plain Brier score would
    reward whichever candidate happens to give the boldest scores.
    """

    def losses(sharpness: float) -> Floats:
        errors = softmax(sharpness * logits)
        errors[np.arange(len(codes)), codes] -= 1
        return np.einsum("ij,ij->i", errors, errors)

    best = min(sharpnesses, key=lambda sharpness: np.average(losses(sharpness), weights=weights))
    return losses(best), best


def clear_winner(losses: Floats, weights: Floats, margin: float, noise: float = 0) -> int:
    """The row of `losses` with the lowest mean, among those that beat row 0 by `margin` standard
    errors; or else 0. `noise` is added to the variance, which a few labels can understate.
    """
    share = weights / weights.sum()
    gains = losses[0] - losses
    mean = (gains * share).sum(axis=1)
    error = np.sqrt((((gains - mean[:, np.newaxis]) ** 2 + noise) * share**2).sum(axis=1))
    return int(np.argmax(mean * (mean > margin * error + 1e-6)))
