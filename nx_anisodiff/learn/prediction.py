"""What a method has found, before it is put in the user's terms."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from nx_anisodiff.data import Data
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, Mask, unit_sum_rows


@dataclass(frozen=True, eq=False, kw_only=True)
class Prediction:
    #: A row per node, in the terms of the task. It is zero where the node is not `reached`.
    scores: Floats
    #: The method's own function.
    values: Floats
    reached: Mask
    converged: bool
    n_iter: int
    diffusivity: Callable[[], Csr] | None = None
    #: What each class's scores were multiplied by, if a learned method balanced them.
    balanced_by: Floats | None = None

    def balanced(self, scores: Floats) -> Floats:
        """Other scores of the same method, balanced as these were."""
        return scores if self.balanced_by is None else unit_sum_rows(scores * self.balanced_by)

    def at(self, rows: Ints) -> Self:
        scores, values, reached = self.scores[rows], self.values[rows], self.reached[rows]
        return replace(self, scores=scores, values=values, reached=reached, diffusivity=None)


class Fitted(Protocol):
    def predict(self, data: Data, shown: Task, taught: Task | None = None) -> Prediction:
        """The answer with these labels on the graph. It holds no node and no label of its own.

        To test a fit on its own labels, whatever has read them directly learns anew from `taught`.
        """


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut:
    """Some labels, and what was said of each while it was hidden. Every report rests on this."""

    task: Task
    scores: Floats
    #: Each one's `surroundings` at that time, and last the certainty of its scores. A column with
    #: a NaN cannot be compared with those of other nodes.
    aspects: Floats
    weights: Floats
    #: The likely mean of the targets over all the nodes.
    population: Floats
    #: If these were held out with fewer labels at hand than there are now: some with more.
    at_best: "HeldOut | None" = None

    def subset(self, rows: Ints) -> Self:
        """These rows, which no longer say whose they were."""
        return replace(
            self,
            task=self.task.unplaced(rows),
            scores=self.scores[rows],
            aspects=self.aspects[rows],
            weights=self.weights[rows],
        )

    def joined(self, other: Self, share: float) -> Self:
        """This `share` of the other's rows, and the rest from these."""
        rng = np.random.default_rng(0)
        parts = [
            held.subset(rng.permutation(len(held.task))[: round(own * len(held.task))])
            for held, own in ((self, 1 - share), (other, share))
        ]
        given = np.concatenate([part.task.given for part in parts])
        task = replace(self.task, n_nodes=len(given), rows=np.arange(len(given)), given=given)
        if task.weights is not None:
            task = replace(task, weights=np.concatenate([part.task.importance for part in parts]))
        return replace(
            self,
            at_best=other,
            task=task,
            scores=np.vstack([part.scores for part in parts]),
            aspects=np.vstack([part.aspects for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
        )
