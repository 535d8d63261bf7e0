"""What a result keeps of its call, so that it can answer questions later."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from ..errors import AnisodiffError
from ..graph import Graph
from ..linalg.matrices import Floats, Ints, Mask
from ..running import running
from ..targets import Targets
from . import constants as k
from .crossfit import HeldOut, cross_fit, folds
from .distance import familiarity
from .prediction import Prediction, answer

if TYPE_CHECKING:
    from ..adapters.base import Adapter

T = TypeVar("T", bound=Targets)


@dataclass(eq=False)
class Run(Generic[T]):
    graph: Graph
    targets: T
    #: Repeats the call with other targets.
    predict: Callable[[Graph, Any], Prediction]
    prediction: Prediction
    n_jobs: int | None
    adapter: "Adapter | None" = None

    def __post_init__(self) -> None:
        self.prediction = replace(self.prediction, diffusivity=None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"adapter": None}  # the user's graph stays behind

    @property
    def open_nodes(self) -> Mask:
        """The nodes that were predicted."""
        return self.prediction.reached & ~self.targets.labelled

    @cached_property
    def held_out(self) -> HeldOut:
        """Each known node, predicted from the others. A named method is run again for this."""
        if self.prediction.held_out:
            return self.prediction.held_out
        with running("validating", self.n_jobs):
            return cross_fit([partial(answer, self.predict, self.graph)], self.targets, self._fold)[
                0
            ]

    @cached_property
    def familiarity(self) -> Floats:
        """For each node, from 1 if held-out labels lay as far from the labels, down to 0."""
        account = self.prediction.account
        if account and account.familiarity is not None:
            return account.familiarity
        if self.held_out.answered.sum() < k.LABELS_TO_LEARN:
            return np.ones(len(self.graph))
        with running("validating", self.n_jobs):
            return familiarity(self.graph, self.targets, self._fold)

    @property
    def distant_share(self) -> float:
        """The share of the predicted nodes that lie further from the labels than held-out ones."""
        return float((self.familiarity[self.open_nodes] < 1).sum() / max(self.open_nodes.sum(), 1))

    def position(self, node: Hashable) -> int:
        if self.adapter:
            return self.adapter.position(node, "node")
        if node not in self.graph.nodes:
            raise AnisodiffError(f"node names {node!r}, which is not in the graph.")
        return self.graph.nodes.index(node)

    def nodes_at(self, rows: Ints) -> list[Hashable]:
        return [self.graph.nodes[row] for row in rows.tolist()]

    @property
    def _fold(self) -> Ints:
        return folds(self.targets, k.N_FOLDS, self.graph.seed)
