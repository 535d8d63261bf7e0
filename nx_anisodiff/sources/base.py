"""What a source is given, and what it gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..budget import Budget
from ..data import Data
from ..linalg.cg import Convergence
from ..linalg.matrices import Floats
from ..tasks import Task


class Evidence(NamedTuple):
    """Some columns with a row for each node, and words for what they are."""

    name: str
    #: What they draw on: "edges", "direction", "edge types", "features" or "edges and features".
    basis: str
    values: Floats
    #: Whether there is a column of logits for each target. The combiner weighs such votes itself.
    #: The learners read all the evidence.
    votes: bool = False
    #: Its share of the source's prior weight.
    prior: float = 1


@dataclass(eq=False)
class View:
    """One look at the data, with some of the labels."""

    data: Data
    #: The labels that lie on the graph.
    shown: Task
    #: The labels that a source may fit something to. None when a fitted model is applied.
    taught: Task | None
    budget: Budget
    #: `tol` and `max_iter`, for the solvers.
    options: dict[str, Any]
    #: What the sources have fitted, by name. A model keeps this.
    memory: dict[str, Any] = field(default_factory=dict)
    #: What one source leaves for a later one in the same look.
    notes: dict[Any, Any] = field(default_factory=dict)
    solves: list[Convergence] = field(default_factory=list)

    def trained(self, name: str, train: Callable[[Any], Any]) -> Any:
        """What `train` makes of the taught labels, or made of them when the model was fitted."""
        if name not in self.memory:
            self.memory[name] = train(self.taught)
        return self.memory[name]

    def scale(self, name: str, logits: Floats, rows: Any = slice(None)) -> np.float32:
        """What makes this vote as loud as the others, going by some of its `rows`."""
        return np.float32(
            self.trained(f"{name}: scale", lambda task: task.vote_scale(logits[rows]))
        )

    @property
    def mean(self) -> Floats:
        return self.trained("mean", lambda taught: taught.mean.astype(np.float32))

    def logits(self, deviation: Floats) -> Floats:
        """Of estimates that lie so far from the mean. No deviation is no vote."""
        mean = self.mean[np.newaxis]
        return self.shown.logits(mean + deviation) - self.shown.logits(mean)

    def silence(self) -> Floats:
        return np.zeros((len(self.data), len(self.shown.names)), np.float32)


class Source(NamedTuple):
    """A kind of evidence. It must give the same names on any graph, and with no label shown."""

    gather: Callable[[View], Iterable[Evidence]]
    #: Its weight in the combiner before any label has spoken, or None where it does not apply.
    prior: Callable[[Data, Task, Budget], float | None]
    #: The jobs that it serves.
    tasks: tuple[type[Task], ...]
    #: Whether what it says of the "features" of a node depends on that node alone.
    pointwise: bool = False
