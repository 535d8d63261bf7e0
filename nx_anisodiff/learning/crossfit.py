"""Cross-fitting: predict each known node from the others, a fold at a time.

A prediction that has seen a node's own label says nothing about nodes without one. So whatever is
compared, learned or calibrated in this package starts from these held-out predictions.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..linalg.matrices import Floats, Ints, Mask
from ..progress import advance, stage
from ..targets import Targets

NEVER_HIDDEN = -1


class HeldOut(NamedTuple):
    """A row of scores for each of some known nodes, and whether it could be predicted at all."""

    scores: Floats
    answered: Mask
    converged: bool = True

    @classmethod
    def of(cls, scores: Floats, answered: Mask) -> "HeldOut":
        """From the scores of the `answered` rows alone."""
        placed = np.zeros((len(answered), scores.shape[1]))
        placed[answered] = scores
        return cls(placed, answered)


#: Takes the targets that it is shown, and the nodes to answer for.
Predictor = Callable[[Any, Ints], HeldOut]


class Trial(NamedTuple):
    """One run of a predictor, which is told some of the targets and asked for the rest."""

    predict: Predictor
    targets: Targets
    shown: Mask

    def __call__(self) -> HeldOut:
        return self.predict(self.targets.subset(self.shown), self.targets.rows[~self.shown])


def folds(targets: Targets, n_folds: int, seed: int, hide_all: bool = False) -> Ints:
    """The fold of each known node. Each stratum is spread evenly, and an only member never hidden.

    A stratum is shuffled by keys that belong to the nodes, and cut into runs. One label more then
    moves only the few at the cuts, so that the result hardly changes.
    """
    strata, keys = targets.strata, np.random.default_rng(seed).random(targets.rows[-1] + 1)
    order = np.lexsort((keys[targets.rows], strata))
    sizes = np.bincount(strata)
    rank = np.empty(len(order), int)
    rank[order] = np.arange(len(order)) - (sizes.cumsum() - sizes)[strata[order]]
    fold = (rank * n_folds // sizes[strata] + strata) % n_folds
    return np.where((sizes[strata] > 1) | hide_all, fold, NEVER_HIDDEN)


def _run_in_turn(trials: Sequence[Trial], name: str) -> list[HeldOut]:
    outcomes = []
    with stage(name, len(trials), "trial"):
        for trial in trials:
            outcomes.append(trial())
            advance("trial")
    return outcomes


def cross_fit(
    predictors: Sequence[Predictor],
    targets: Targets,
    fold: Ints,
    run: Callable[[Sequence[Trial]], list[HeldOut]] | None = None,
    name: str = "validating",
) -> list[HeldOut]:
    """Each predictor's answer for each known node, given the other folds alone."""
    hidden = [fold == number for number in np.unique(fold[fold != NEVER_HIDDEN])]
    if not hidden:
        nothing = HeldOut(np.zeros(targets.known.shape), np.zeros(len(targets), bool))
        return [nothing] * len(predictors)
    trials = [Trial(predict, targets, ~rows) for predict in predictors for rows in hidden]
    outcomes = run(trials) if run else _run_in_turn(trials, name)
    starts = range(0, len(outcomes), len(hidden))
    return [_joined(outcomes[start : start + len(hidden)], hidden) for start in starts]


def _joined(outcomes: Sequence[HeldOut], hidden: Sequence[Mask]) -> HeldOut:
    first = outcomes[0].scores
    scores = np.zeros((len(hidden[0]), *first.shape[1:]), first.dtype)
    answered = np.zeros(len(scores), bool)
    for outcome, rows in zip(outcomes, hidden, strict=True):
        scores[rows], answered[rows] = outcome.scores, outcome.answered
    return HeldOut(scores, answered, all(outcome.converged for outcome in outcomes))
