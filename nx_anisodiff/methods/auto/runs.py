"""Run candidates, each a weighted mean of the scores of some *members*."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ...labels import Labels
from ...linalg.cg import Convergence
from ...linalg.matrices import Floats, Mask, unit_sum_rows
from ...problem import Problem

#: Takes the `Runs`, and returns rows that sum to 1 or, where it has no answer, to 0.
Member = Callable[["Runs"], tuple[Floats, Convergence]]


class Candidate(NamedTuple):
    name: str
    members: dict[Member, float]


class Runs:
    """Runs each member at most once on one set of labels."""

    def __init__(self, problem: Problem, **solver_options: Any) -> None:
        self.problem = replace(problem, priors=np.ones(problem.n_classes))
        self.solver_options = solver_options
        self._done: dict[Member, tuple[Floats, Convergence]] = {}

    def with_labels(self, labels: Labels) -> "Runs":
        return Runs(self.problem.with_labels(labels), **self.solver_options)

    def logits(self, candidate: Candidate) -> tuple[Floats, Mask]:
        """The logarithm of the blend, centred and about 1 long; and which rows have an answer."""
        blend = np.zeros((len(self.problem.graph), self.problem.n_classes))
        for member, weight in candidate.members.items():
            if member not in self._done:
                self._done[member] = member(self)
            blend += weight * self._done[member][0]
        answered = np.einsum("ij->i", blend) > 0
        logits = np.log(unit_sum_rows(blend) + 1e-3 / blend.shape[1], out=blend)
        logits -= np.einsum("ij->i", logits)[:, np.newaxis] / logits.shape[1]
        # Labelled rows are one-hot, and would swamp the faint contrasts of the others.
        free = answered & ~self.problem.labelled
        spread = np.einsum("ij,ij->i", logits, logits)[free].sum() / max(free.sum(), 1)
        logits /= max(spread**0.5, 1e-6)
        return logits, answered

    def convergence(self, candidate: Candidate) -> Convergence:
        states = [self._done[member][1] for member in candidate.members]
        return Convergence(all(s.converged for s in states), max(s.n_iter for s in states))
