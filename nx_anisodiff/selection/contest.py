"""Choose among settings by cross-validation on the known labels."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..learning.crossfit import NEVER_HIDDEN, HeldOut, Predictor, cross_fit, folds
from ..linalg.matrices import Floats, Ints, softmax
from ..targets import Classes
from .trials import run_trials

_N_FOLDS = 5
# A rival must beat the first candidate by this many standard errors.
_MARGIN = 1.0
_SHARPNESSES = 2.0 ** np.arange(-2, 10, 0.5)


def choose(
    candidates: Sequence[Predictor],
    labels: Classes,
    seed: int,
    n_jobs: int | None,
    first_losses: Floats | None = None,
) -> tuple[int, Floats | None]:
    """Return the position of the best candidate, and its loss on each held-out label.

    `first_losses` saves validating the first candidate again.
    """
    fold = folds(labels, _N_FOLDS, seed)
    hidden = fold != NEVER_HIDDEN
    if len(candidates) == 1 or not hidden.any():
        return 0, first_losses
    losses = [] if first_losses is None else [first_losses]
    run = partial(run_trials, n_jobs=n_jobs)
    for outcome in cross_fit(candidates[len(losses) :], labels, fold, run):
        # A rival whose solver stops short is treated as no better than the first candidate.
        usable = not losses or outcome.converged
        losses.append(_brier_losses(outcome, labels.given)[hidden] if usable else losses[0])

    gains = losses[0] - np.array(losses)
    mean, error = gains.mean(axis=1), gains.std(axis=1) / np.sqrt(gains.shape[1])
    best = int(np.argmax(mean * (mean > _MARGIN * error + 1e-6)))
    return best, losses[best]


def _brier_losses(outcome: HeldOut, codes: Ints) -> Floats:
    """The Brier score of each row, at the sharpness that suits them best.

    A count of mistakes is too coarse for a hundred labels, and the plain Brier score would
    reward whichever candidate happens to give the boldest scores.
    """

    def losses(sharpness: float) -> Floats:
        errors = softmax(sharpness * np.log(outcome.scores + 1e-300))
        errors[np.arange(len(codes)), codes] -= 1
        return np.einsum("ij,ij->i", errors, errors)

    return min(map(losses, _SHARPNESSES), key=np.sum)
