"""The default method once it is fitted: sources, further rounds, learners and one combiner."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..data import Data
from ..linalg.cg import Convergence
from ..linalg.matrices import Floats
from ..linalg.threads import in_parallel
from ..progress import advance, stage
from ..shift import far_from
from ..sources import Evidence, View
from ..tasks import Task
from .combiner import Combiner
from .evidence import Plan, for_learners
from .learners import Learner
from .prediction import Prediction
from .rounds import apply_rounds

# Standardised columns are cut off here, so that a linear model cannot run away on an outlier.
_FURTHEST = 6
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Fitted:
    """All that was learned. It holds no node and no label."""

    plan: Plan
    #: What the sources fitted for themselves.
    memory: dict[str, Any]
    rounds: list[Combiner]
    #: For each column that the learners read: its mean, and one over its spread.
    scales: Floats
    learners: list[Learner]
    #: Its weights are for the sources' votes in their order, and then for the learners.
    combiner: Combiner
    #: The likely mean of the targets over all the nodes.
    population: Floats
    #: The share of the answer that each vote carries, and each kind of input.
    shares: dict[str, float]
    carried_by: dict[str, float]
    #: The share of the training rows that were far from every label.
    stranded: float = 1.0

    def view(self, data: Data, known: Task) -> View:
        """One in which nothing can be trained."""
        return View(data, known, None, self.plan.budget, self.plan.options, self.memory)

    def evidence(self, view: View) -> Iterator[Evidence]:
        yield from self.plan.gather(view)
        if self.rounds:
            yield apply_rounds(self.rounds, view)

    def scores(self, evidence: Iterable[Evidence], task: Task) -> Floats:
        """The answer at the rows of this evidence, which is read a piece at a time."""
        weights, filled = iter(self.combiner.weights.astype(np.float32)), 0
        logits: Any = None
        for piece in evidence:
            if logits is None:
                logits = np.zeros((len(piece.values), len(task.names)), np.float32)
                X = np.empty((len(logits), self.scales.shape[1] * bool(self.learners)), np.float32)
            if piece.votes and (weight := next(weights)):
                logits += weight * piece.values
            if self.learners:
                part = for_learners(piece, task)
                X[:, filled : (filled := filled + part.shape[1])] = part
        learners = list(zip(weights, self.learners, strict=True))

        def add_votes(start: int) -> None:
            rows = slice(start, start + _ROWS_AT_ONCE)
            standard = standardized(X[rows], self.scales)
            logits[rows] += sum(w * learner.vote(standard, task) for w, learner in learners)

        starts = range(0, len(logits) * bool(learners), _ROWS_AT_ONCE)
        with stage("predicting", len(starts), "batch"):
            in_parallel(add_votes, starts, done=lambda: advance("batch"))
        return task.finish(task.scores(logits + self.combiner.bias))

    def predict(self, view: View, evidence: Iterable[Evidence] | None = None) -> Prediction:
        """Run the sources once, with no folds, unless their `evidence` is at hand."""
        known, reached = view.shown, self.plan.reached(view)
        scores = view.data.node_by_node(
            partial(self.scores, task=known), evidence or self.evidence(view)
        )
        familiarity = view.data.familiarity()[0]
        if (stranded := far_from(view.data.graph, known.rows)).any():
            familiarity[stranded] *= min(1, self.stranded / stranded.mean()) ** 0.5
        known.temper(scores, familiarity)
        if not (view.data.features or view.data.guesses):
            # What a diffusion cannot bring into a component, only a learner can find there.
            learned = sum(self.shares[learner.name] for learner in self.learners)
            known.confine(scores, view.data.graph.component, learned)
        scores = known.normalised(scores.astype(float))
        scores[~reached] = 0
        known.restore(scores)
        # The slowest solve speaks for all, among those that stopped short if any did.
        solves = [solve for solve in view.solves if not solve.converged] or view.solves
        converged, n_iter = max(solves, key=lambda s: s.n_iter, default=Convergence(True, 1))
        return Prediction(scores, scores, reached, converged, max(n_iter, 1))


def standardized(X: Floats, scales: Floats) -> Floats:
    """In place."""
    X -= scales[0]
    X *= scales[1]
    return X.clip(-_FURTHEST, _FURTHEST, out=X)
