"""Choose among settings by cross-validation on the known labels."""

from collections.abc import Sequence

import numpy as np

from nx_anisodiff.data import Data, Sampling
from nx_anisodiff.graph.linalg.matrices import Floats
from nx_anisodiff.learn.method import Method
from nx_anisodiff.learn.split import Split

from .trials import Trial, run_trials

# A rival must beat the first candidate by this many standard errors.
_MARGIN = 1.0


def choose(
    candidates: Sequence[tuple[Method, Data]],
    split: Split,
    sampling: Sampling,
    n_jobs: int | None,
    first_losses: Floats | None = None,
) -> tuple[int, Floats | None]:
    """Return the position of the best candidate, and its loss on each held-out label.

    `first_losses` saves validating the first candidate again.
    """
    task, folds = split.task, [(split.shown[n], split.fold == n) for n in split.folds()]
    if len(candidates) == 1 or not folds:
        return 0, first_losses
    losses = [] if first_losses is None else [first_losses]
    rivals = candidates[len(losses) :]
    trials = [
        Trial(method, data, task, shown, asked, sampling)
        for method, data in rivals
        for shown, asked in folds
    ]
    outcomes = run_trials(trials, n_jobs)
    hidden = task.subset(np.concatenate([np.flatnonzero(asked) for _, asked in folds]))
    for start in range(0, len(trials), len(folds)):
        own = outcomes[start : start + len(folds)]
        # A rival whose solver stops short is treated as no better than the first candidate.
        usable = not losses or all(outcome.converged for outcome in own)
        losses.append(hidden.errors(np.vstack([o.scores for o in own])) if usable else losses[0])

    gains = losses[0] - np.array(losses)
    mean, error = gains.mean(axis=1), gains.std(axis=1) / np.sqrt(gains.shape[1])
    best = int(np.argmax(mean * (mean > _MARGIN * error + 1e-6)))
    return best, losses[best]
