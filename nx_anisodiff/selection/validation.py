"""Choose among settings by cross-validation on the known labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..labels import Labels
from ..linalg.matrices import Floats, Mask, unit_sum_rows
from ..problem import Problem
from .trials import Outcome, Trial, run_trials

_N_FOLDS = 5
# A rival must beat the first candidate by this many standard errors.
_MARGIN = 1.0
_SHARPNESSES = 2.0 ** np.arange(-2, 10, 0.5)


def choose(
    method: str,
    candidates: Sequence[tuple[Problem, Mapping[str, Any]]],
    title: str | None,
    first_losses: Floats | None = None,
) -> tuple[int, Floats | None]:
    """Return the position of the best candidate, and its loss on each held-out label.

    The candidates share their labels. `first_losses` saves validating the first one again.
    """
    folds = _folds(candidates[0][0].labels, candidates[0][0].seed)
    if len(candidates) == 1 or not folds:
        return 0, first_losses
    losses = [] if first_losses is None else [first_losses]
    trials = [
        Trial(problem, method, options, shown)
        for problem, options in candidates[len(losses) :]
        for shown in folds
    ]
    outcomes = run_trials(trials, None, title)
    for start in range(0, len(trials), len(folds)):
        own = outcomes[start : start + len(folds)]
        # A rival whose solver stops short is treated as no better than the first candidate.
        usable = not losses or all(outcome.converged for outcome in own)
        losses.append(_losses(own) if usable else losses[0])

    gains = losses[0] - np.array(losses)
    mean = gains.mean(axis=1)
    clear = mean > _MARGIN * gains.std(axis=1) / np.sqrt(gains.shape[1]) + 1e-6
    best = int(np.argmax(mean * clear))
    return best, losses[best]


def _folds(labels: Labels, seed: int) -> list[Mask]:
    """The labels shown in each fold. Classes are dealt out evenly; an only label stays."""
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels.codes[order], kind="stable")]
    order = order[labels.counts[labels.codes[order]] > 1]
    fold = np.full(len(labels), -1)
    n_folds = min(_N_FOLDS, len(order))
    fold[order] = np.arange(len(order)) % max(n_folds, 1)
    return [fold != number for number in range(n_folds)]


def _losses(outcomes: Sequence[Outcome]) -> Floats:
    """The Brier score of each held-out label, after sharpening the scores as suits them best.

    A count of mistakes is too coarse for a hundred labels, and the plain Brier score would
    reward whichever setting happens to give the boldest scores.
    """
    scores = np.vstack([outcome.scores for outcome in outcomes])
    truth = np.eye(scores.shape[1])[np.concatenate([outcome.codes for outcome in outcomes])]
    relative = scores / np.maximum(scores.max(axis=1, keepdims=True), 1e-300)
    briers = (((unit_sum_rows(relative**s) - truth) ** 2).sum(axis=1) for s in _SHARPNESSES)
    return min(briers, key=np.mean)
