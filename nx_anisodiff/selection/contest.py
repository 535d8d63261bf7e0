"""Choose among settings by cross-validation on the known labels."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..linalg.matrices import Floats
from ..problem import Problem
from ..validation import brier_losses, clear_winner, folds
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
    shown_sets = folds(candidates[0][0].labels, _N_FOLDS, candidates[0][0].seed)
    if len(candidates) == 1 or not shown_sets:
        return 0, first_losses
    losses = [] if first_losses is None else [first_losses]
    trials = [
        Trial(problem, method, options, shown)
        for problem, options in candidates[len(losses) :]
        for shown in shown_sets
    ]
    outcomes = run_trials(trials, None, title)
    for start in range(0, len(trials), len(shown_sets)):
        own = outcomes[start : start + len(shown_sets)]
        # A rival whose solver stops short is treated as no better than the first candidate.
        usable = not losses or all(outcome.converged for outcome in own)
        losses.append(_losses(own) if usable else losses[0])

    best = clear_winner(np.array(losses), np.ones(len(losses[0])), _MARGIN)
    return best, losses[best]


def _losses(outcomes: Sequence[Outcome]) -> Floats:
    logits = np.log(np.vstack([outcome.scores for outcome in outcomes]) + 1e-300)
    codes = np.concatenate([outcome.codes for outcome in outcomes])
    return brier_losses(logits, codes, np.ones(len(codes)), _SHARPNESSES)[0]
