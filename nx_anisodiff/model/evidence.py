"""Run the sources: for the answer, and once for each fold with that fold's labels hidden."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from ..budget import Budget
from ..data import Data
from ..linalg.matrices import Floats, Ints, Mask, every_so_often, membership
from ..sources import SOURCES, Evidence, View
from ..split import Labels
from ..tasks import Task

# The learners read at most so many mixtures of the targets from each vote.
_WIDEST_VOTE = 24
#: So many nodes settle a statistic of all of them.
SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Plan:
    """The sources that suit some data, with their prior weights, and what they may spend."""

    priors: dict[str, float]
    budget: Budget
    options: dict[str, Any]

    @classmethod
    def of(cls, data: Data, task: Task, options: dict[str, Any], n_shown: int) -> Self:
        budget = Budget.of(data, len(task.names), len(task), n_shown)
        suited = (item for item in SOURCES.items() if isinstance(task, item[1].tasks))
        if not len(task):
            suited = (item for item in SOURCES.items() if item[0] == "guesses")
        priors = {name: source.prior(data, task, budget) for name, source in suited}
        return cls({n: float(p) for n, p in priors.items() if p is not None}, budget, options)

    def view(self, data: Data, labels: Labels) -> View:
        return View(data, labels.shown, labels.taught, self.budget, self.options)

    def gather(self, view: View) -> Iterator[Evidence]:
        """All the evidence at every node. A shown node finds its own label in it."""
        labelled = view.shown.labelled
        others = every_so_often(np.flatnonzero(~labelled | labelled.all()), SAMPLE)
        view.notes["prior"] = view.silence()
        for name, prior in self.priors.items():
            for piece in SOURCES[name].gather(view):
                if piece.votes:
                    scale = view.scale(piece.name, piece.values, others)
                    piece = piece._replace(
                        values=np.multiply(piece.values, scale, dtype="f"),
                        prior=piece.prior * prior,
                    )
                    if prior:
                        view.notes["prior"] += np.float32(piece.prior) * piece.values
                yield piece

    def reached(self, view: View) -> Mask:
        """With no label on the graph, a node's own description is all that there is to go by."""
        if not (len(view.shown) or view.data.guesses):
            return np.ones(len(view.data), bool)
        return view.data.reached_from(view.shown.rows)


class Table(NamedTuple):
    """What one view of the labels says of some `nodes`."""

    nodes: Ints
    pieces: list[Evidence]
    reached: Mask
    view: View


@dataclass(eq=False)
class Tables:
    """The folds' tables for the nodes to train on. Two fits that hide the same labels share one."""

    data: Data
    plan: Plan
    nodes: Ints
    made: dict[tuple[bytes, bytes], Table] = field(default_factory=dict)

    @classmethod
    def of(cls, data: Data, task: Task, options: dict[str, Any], n_shown: int) -> Self:
        plan = Plan.of(data, task, options, n_shown)
        sample = plan.budget.sample(task.rows, plan.budget.n_folds / plan.budget.n_trials)
        return cls(data, plan, task.rows[sample])

    def __getitem__(self, labels: Labels) -> Table:
        key = labels.taught.rows.tobytes(), labels.shown.rows.tobytes()
        if key not in self.made:
            view = self.plan.view(self.data, labels)
            nodes = self.nodes[~labels.taught.labelled[self.nodes]]
            pieces = [p._replace(values=p.values[nodes]) for p in self.plan.gather(view)]
            view.notes = {name: view.notes.get(name) for name in ("prior", "guess")}
            self.made[key] = Table(nodes, pieces, self.plan.reached(view), view)
        return self.made[key]


def for_learners(piece: Evidence, task: Task) -> Floats:
    """Of many targets, some mixtures say nearly as much to a learner, at a bounded cost."""
    width = piece.values.shape[1]
    if not piece.votes:
        return piece.values
    if width <= _WIDEST_VOTE:
        return piece.values[:, task.redundant_columns :]
    return piece.values @ membership(np.arange(width) % _WIDEST_VOTE, _WIDEST_VOTE, np.float32)
