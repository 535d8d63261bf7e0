"""Apply a fitted method to new points that only listen to the graph, and do not change it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ..data import Data, NodeTable, Schema
from ..graph import Graph
from ..linalg.engine import Engine
from ..linalg.matrices import Csr, Floats
from ..sources import SOURCES, Evidence
from ..tasks import Task
from .fitted import Fitted


@dataclass(frozen=True, eq=False)
class Extension:
    """A new point has its own features, and otherwise the mean evidence of its neighbours.

    So its answer does not depend on which other points come with it.
    """

    fitted: Fitted
    schema: Schema
    task: Task
    evidence: list[Evidence]

    @classmethod
    def of(cls, fitted: Fitted, data: Data, task: Task) -> Self:
        return cls(fitted, data.schema, task, list(fitted.evidence(fitted.view(data, task))))

    def scores(self, mean: Csr, features: Any) -> Floats:
        """`mean` has a row of weights for each new point, and a column for each old one."""
        own, n = {}, mean.shape[0]
        if self.schema.encoder:
            alone = Graph(range(n), Csr((n, n)), Engine())
            data = Data.of(alone, NodeTable(features, np.ones(n, bool)), given=self.schema)
            nothing = replace(self.task.subset(np.zeros(0, int)), n_nodes=n)
            plan = self.fitted.plan
            plan = replace(
                plan, priors={k: p for k, p in plan.priors.items() if SOURCES[k].pointwise}
            )
            pieces = plan.gather(self.fitted.view(data, nothing))
            own = {piece.name: piece for piece in pieces if piece.basis == "features"}
        evidence = (own.get(p.name) or p._replace(values=mean @ p.values) for p in self.evidence)
        return self.fitted.scores(evidence, self.task)
