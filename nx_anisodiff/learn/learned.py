"""The default method once it is fitted: its sources with what they have learned, and the stack."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nx_anisodiff.data import Data, NodeTable, Schema
from nx_anisodiff.data.embedding import Matrix
from nx_anisodiff.data.tasks import Classes, Task
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.cg import Convergence
from nx_anisodiff.graph.linalg.engine import Engine
from nx_anisodiff.graph.linalg.matrices import Csr, Floats
from nx_anisodiff.methods.scoring import balance_classes

from .budget import Budget
from .fit import Prediction
from .sources import SOURCES, Evidence, Fold, View
from .sources.base import VERSION_1
from .sources.neighbourhood import STEPS
from .stack import Stack
from .surroundings import far_from
from .table import Sources, for_sources, gather, reached


@dataclass(frozen=True, eq=False, kw_only=True)
class Learned:
    """All that was learned. It holds no node and no label."""

    sources: Sources
    budget: Budget
    #: `tol` and `max_iter`, for the sources' solvers.
    options: dict[str, Any]
    #: What the sources fitted for themselves.
    memory: dict[str, Any]
    stack: Stack
    #: The likely mean of the targets over all the nodes.
    population: Floats
    #: The share of the training rows that were far from every label.
    stranded: float
    #: Whether class totals are matched to the priors.
    balance: bool

    def predict(self, data: Data, shown: Task, taught: Task | None = None) -> Prediction:
        memory = self.memory if taught is None else {STEPS: self.memory.get(STEPS)}
        view = self.view(data, Fold(shown, taught, memory))
        return self.answer(view, evidence_of_one(view, self.sources), shown)

    def diffused(self, data: Data, shown: Task) -> Floats:
        """The logits of the plain diffusions alone, as a fresh call on these labels has them."""
        budget = Budget.of(data, shown)
        shown = for_sources(shown, self.sources)
        fold = Fold(shown, shown, {"mean": self.memory["mean"]} if "mean" in self.memory else {})
        view = View(data.compiled, [fold], budget, self.options)
        return prior_vote(view, self.diffusions)[:, 0]

    @property
    def diffusions(self) -> Sources:
        """The sources that spread labels, and are believed before any has spoken."""
        return {key: p for key, p in self.sources.items() if p and SOURCES[key].spreads}

    def view(self, data: Data, fold: Fold) -> View:
        budget = self.budget.suited_to(data, fold.shown)
        if VERSION_1 not in self.memory:
            fold = replace(fold, shown=for_sources(fold.shown, self.sources))
        return View(data.compiled, [fold], budget, self.options)

    def answer(self, view: View, evidence: Iterable[Evidence], known: Task) -> Prediction:
        """From the `evidence` of a view with one fold."""
        data = view.data
        scores = self.stack.scores(evidence, known)
        familiarity = data.familiarity()[0]
        if (stranded := far_from(data.graph, known.labelled[:, np.newaxis])[:, 0]).any():
            familiarity[stranded] *= min(1, self.stranded / stranded.mean()) ** 0.5
        known.temper(scores, familiarity)
        if not (data.features or data.guesses):
            # What a diffusion cannot bring into a component, only a learner can find there.
            learned = sum(self.stack.shares[learner.name] for learner in self.stack.learners)
            known.confine(scores, data.graph.component, learned)
        scores, answered = known.normalised(scores.astype(float)), reached(data, known)
        scores[~answered] = 0
        known.restore(scores)
        factors = None
        if self.balance and isinstance(known, Classes):
            factors = balance_classes(scores, known.shares)
            known.restore(scores)
        # The slowest solve speaks for all, among those that stopped short if any did.
        solves = [solve for solve in view.solves if not solve.converged] or view.solves
        slowest = max(solves, key=lambda solve: solve.n_iter, default=Convergence(True, 1))
        return Prediction(
            scores=scores,
            values=scores,
            reached=answered,
            converged=slowest.converged,
            n_iter=max(slowest.n_iter, 1),
            balanced_by=factors,
        )


def evidence_of_one(view: View, sources: Sources) -> Iterator[Evidence]:
    """Of a view with one fold, so that votes too are plain tables."""
    for piece in gather(view, sources, {}):
        yield piece._replace(values=piece.values[:, 0]) if piece.votes else piece


def prior_vote(view: View, sources: Sources) -> Floats:
    """The sum of these sources' votes under their prior weights, as a block."""
    supplies: dict[str, Floats] = {}
    deque(gather(view, sources, supplies), 0)
    return supplies["prior"]


@dataclass(frozen=True, eq=False)
class Extension:
    """A new point has its own features, and otherwise the mean evidence of its neighbours.

    So its answer does not depend on which other points come with it.
    """

    learned: Learned
    schema: Schema
    task: Task
    evidence: list[Evidence]

    @classmethod
    def of(cls, learned: Learned, data: Data, task: Task) -> Self:
        view = learned.view(data, Fold(task, None, learned.memory))
        return cls(learned, data.schema, task, list(evidence_of_one(view, learned.sources)))

    def scores(self, mean: Csr, features: Matrix) -> Floats:
        """`mean` has a row of weights for each new point, and a column for each old one."""
        own, n, learned = {}, mean.shape[0], self.learned
        if self.schema.encoder:
            alone = Graph(range(n), Csr((n, n)), Engine())
            data = Data.of(alone, NodeTable(features, np.ones(n, bool)), given=self.schema)
            nothing = replace(self.task.subset(np.zeros(0, int)), n_nodes=n)
            view = View(data, [Fold(nothing, None, learned.memory)], learned.budget, {})
            pointwise = {k: p for k, p in learned.sources.items() if SOURCES[k].pointwise}
            pieces = evidence_of_one(view, pointwise)
            own = {piece.name: piece for piece in pieces if piece.basis == "features"}
        evidence = (own.get(p.name) or p._replace(values=mean @ p.values) for p in self.evidence)
        return learned.stack.scores(evidence, self.task)
