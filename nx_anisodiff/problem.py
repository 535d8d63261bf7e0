"""What a method is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .graph import Graph
from .labels import Labels
from .linalg.engine import Engine, engine_for
from .linalg.matrices import Csr, Floats, Mask

if TYPE_CHECKING:
    from .features import Features


@dataclass(frozen=True, eq=False)
class Problem:
    """A graph, its known labels, and the settings that every method shares."""

    graph: Graph
    labels: Labels
    features: "Features | None" = None
    priors: Floats | None = None
    seed: int = 0
    n_jobs: int | None = None
    #: Called once per iteration, to show progress.
    tick: Callable[[], Any] | None = None

    def with_labels(self, labels: Labels) -> "Problem":
        """The same problem with other labels. Work done on the graph and features is shared."""
        return replace(self, labels=labels)

    def __getstate__(self) -> dict[str, Any]:
        # An engine holds threads, which cannot travel to another process.
        return {name: value for name, value in vars(self).items() if name != "engine"}

    @cached_property
    def engine(self) -> Engine:
        return engine_for(self.graph.weights, self.n_jobs, self.tick)

    @property
    def dtype(self) -> Any:
        """The fastest precision that is safe on this graph."""
        return self.engine.fast_dtype if self.graph.suits_float32 else np.float64

    @property
    def n_classes(self) -> int:
        return len(self.labels.classes)

    @property
    def shares(self) -> Floats:
        """The priors if given, or else each class's count among the labels plus one, scaled."""
        shares = self.labels.counts + 1.0 if self.priors is None else self.priors
        return shares / shares.sum()

    @cached_property
    def labelled(self) -> Mask:
        labelled = np.zeros(len(self.graph), bool)
        labelled[self.labels.rows] = True
        return labelled

    @cached_property
    def classes_present(self) -> Mask:
        """Which classes each connected component has a label of."""
        component = self.graph.component
        present = np.zeros((component.max() + 1, self.n_classes), bool)
        present[component[self.labels.rows], self.labels.codes] = True
        return present

    @cached_property
    def reached(self) -> Mask:
        """Which nodes have a path to a label."""
        return np.asarray(self.classes_present.any(axis=1))[self.graph.component]

    def label_block(self, dtype: Any = np.float64) -> Floats:
        """Y as a new block: one-hot rows at the labelled nodes, zeros elsewhere."""
        block = self.engine.zeros(len(self.graph), self.n_classes, dtype)
        block[self.labels.rows, self.labels.codes] = 1
        return block

    def unpad(self, block: Floats) -> Floats:
        """The columns of `block` that stand for classes, in float64."""
        return np.ascontiguousarray(block[:, : self.n_classes], np.float64)


@dataclass(frozen=True, eq=False)
class Solution:
    """A method's function f, and what `scoring` needs to know about it."""

    values: Floats
    converged: bool
    n_iter: int
    #: A row with no entry larger than this is lost in the method's error.
    resolution: float = 0.0
    #: Whether only the order within a row of `values` has meaning, not the signs.
    signed: bool = False
    #: Computes q on the edges, which only the final run of a call needs.
    diffusivity: Callable[[], Csr] | None = None
    #: What the method settled on, and its accuracy on held-out labels.
    chosen: str | None = None
    accuracy: float | None = None
