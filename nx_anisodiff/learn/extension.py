"""Apply a fitted method to new points that only listen to the graph, and do not change it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from nx_anisodiff.data import Data, NodeTable, Schema
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.engine import Engine
from nx_anisodiff.graph.linalg.matrices import Csr, Floats

from .learned import Learned, evidence_of_one
from .sources import SOURCES, Evidence, Fold, View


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

    def scores(self, mean: Csr, features: Any) -> Floats:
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
        return learned.scores(evidence, self.task)
