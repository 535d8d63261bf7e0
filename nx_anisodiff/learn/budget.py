"""How much work a fit may do. Every amount follows from a few counts, and from no label's value."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nx_anisodiff.data import Data
from nx_anisodiff.data.tasks import Classes, Task
from nx_anisodiff.graph.linalg.matrices import Ints, Mask, node_keys

#: A run of the sources is allowed about so many visits to an edge, for each vector of targets.
WORK = 20_000_000
# A vector instruction serves this many targets at once.
_LANES = 16
# Between so many labels per target, the tricks for few labels fade out, and so does their cost.
_FEW_LABELS = 40, 80
# A model does the same work on a graph of up to so many times the size of its first.
_ROOM_TO_GROW = 4


@dataclass(frozen=True)
class Budget:
    n_folds: int
    #: How many of the folds are run to train on.
    n_trials: int
    #: The steps of a diffusion.
    n_steps: int
    #: The most labels that anything is trained on.
    n_rows: int
    n_trees: int
    n_rounds: int
    #: From 1 for a few labels per target, to 0 for many.
    scarcity: float
    #: Whether neighbours may be searched for among the features.
    search: bool
    #: The nodes and edges that it was made for. None if it is to be the same on every graph.
    size: int | None

    @classmethod
    def of(cls, data: Data, task: Task) -> Self:
        size, n_targets, n_labels = _size(data), len(task.names), len(task)
        passes, per_target = WORK / size / -(-n_targets // _LANES), max(n_labels, 1) / n_targets
        scarcity = float(np.interp(n_labels / n_targets, _FEW_LABELS, [1, 0]))
        # No more folds than a class has labels, so that each takes as many from every class.
        n_folds = _between(2, n_labels / n_targets, 5)
        n_rows = _between(2000, WORK / 100 / n_targets, 20_000)
        enough = n_folds * n_rows / max(n_labels, 1) + 0.99
        # The fewer labels there are, the further they have to go.
        far = 1 + 3 / max(per_target, 1)
        steps = min(5000 / per_target, far * max(passes, 36), 100 * min(far, 2))
        width = data.features.own.rows.shape[1] if data.features else 0
        search = len(data) < WORK / 50 if scarcity else len(data) * width < WORK / 500
        # With few labels, the sources for classes take up to three times as long.
        affordable = passes / 4 / (1 + 2 * scarcity if isinstance(task, Classes) else 1)
        return cls(
            n_folds=n_folds,
            n_trials=_between(1, min(max(affordable, 2), enough), n_folds),
            n_steps=_between(12, steps, 200),
            n_rows=n_rows,
            n_trees=3 * _between(8, WORK / 120 / max(min(n_labels, n_rows), len(data) / 20), 40),
            n_rounds=_between(0, passes / 4, 12),
            scarcity=scarcity,
            search=bool(width and search),
            size=size,
        )

    def suited_to(self, data: Data, task: Task) -> Self:
        """For predicting. On a far larger graph, no more than a fit would spend there."""
        if self.size is None or _size(data) <= _ROOM_TO_GROW * self.size:
            return self
        most = self.of(data, task)
        return replace(
            self, n_steps=min(self.n_steps, most.n_steps), search=self.search and most.search
        )

    def spares_trees(self, n_nodes: int) -> bool:
        """Whether so many nodes would spend long enough in the trees to try doing without."""
        return n_nodes * self.n_trees > WORK / 10

    def sample(self, rows: Ints, factor: float = 1) -> Mask:
        """About `factor` times `n_rows` of these nodes."""
        return node_keys(rows, 2**40) * len(rows) < factor * self.n_rows


def _size(data: Data) -> int:
    return len(data) + int(data.graph.weights.nnz) // 2


def _between(least: int, amount: float, most: int) -> int:
    return int(np.clip(amount, least, most))
