"""What a source is given, and what it gives back."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, NamedTuple, TypeVar

import numpy as np

from nx_anisodiff._utils.threads import in_parallel, one_core, threads_for
from nx_anisodiff.data import Data
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.cg import Convergence
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask

from ..budget import Budget

T = TypeVar("T")

#: What a source can need: the sum of the earlier votes under their prior weights, or the estimates
#: of the first of these regressions that applies.
PRIOR, GUESS = ("prior",), ("nearby", "place", "links")
#: A key in the memory of a model of format version 1, for which two sources work as they did then.
VERSION_1 = "version 1"
# On a larger graph, threads do better to share each product than to crowd the cache with two folds.
_ENTRIES_TO_TAKE_TURNS = 300_000


class Evidence(NamedTuple):
    """Some columns with a row for each node, and words for what they are."""

    #: For people to read. A saved model knows evidence by its source and its place there.
    name: str
    #: What they draw on: "edges", "direction", "edge types", "features" or "edges and features".
    basis: str
    #: Votes have the shape (n_nodes, n_folds, n_targets). The rest is the same in every fold.
    values: Floats
    #: Whether it holds logits. The combiner weighs such votes itself. The learners read everything.
    votes: bool = False
    #: Its share of the source's prior weight: one number, or a row of one for each fold.
    prior: float | Floats = 1
    #: The key of its source, which whoever runs that fills in.
    source: str = ""


@dataclass(frozen=True, eq=False)
class Fold:
    """The labels that one run of the sources may see, and what it has made of them."""

    #: The labels that lie on the graph.
    shown: Task
    #: The labels that a source may fit something to. None when a fitted model is applied.
    taught: Task | None
    #: What the sources have fitted. A model keeps this, so the keys must stay.
    memory: dict[str, Any]

    def trained(self, key: str, train: Callable[[Task], T]) -> T:
        """What `train` makes of the taught labels, or made of them when the model was fitted."""
        if key not in self.memory:
            assert self.taught is not None
            self.memory[key] = train(self.taught)
        return self.memory[key]

    @property
    def mean(self) -> Floats:
        return self.trained("mean", lambda taught: taught.mean.astype(np.float32))


@dataclass(frozen=True, eq=False)
class View:
    """The data under several folds at once.

    Their arrays lie side by side in one block, so that one walk over the edges serves them all.
    """

    data: Data
    folds: list[Fold]
    budget: Budget
    #: `tol` and `max_iter`, for the solvers.
    options: dict[str, Any]
    solves: list[Convergence] = field(default_factory=list)

    @property
    def task(self) -> Task:
        """For what all the folds have in common."""
        return self.folds[0].shown

    @property
    def of_version_1(self) -> bool:
        return VERSION_1 in self.folds[0].memory

    def block(self, columns: Callable[[Fold], Floats]) -> Floats:
        """The `columns` of each fold, as an array of shape (n_nodes, n_folds, n_columns)."""
        if self.data.graph.weights.nnz > _ENTRIES_TO_TAKE_TURNS:
            with one_core():
                parts = [columns(fold) for fold in self.folds]
        else:
            with threads_for(len(self.data) * len(self.task.names)):
                parts = in_parallel(columns, self.folds)
        return parts[0][:, np.newaxis] if len(parts) == 1 else np.stack(parts, axis=1)

    def trained(self, key: str, train: Callable[[Fold, Task], T]) -> list[T]:
        """`Fold.trained`, for each fold."""
        return in_parallel(lambda f: f.trained(key, lambda taught: train(f, taught)), self.folds)

    def sample(self, labels: Task, usable: Mask | None = None) -> Task:
        """As many of these labels as the budget allows to train on, less those not `usable`."""
        chosen = self.budget.sample(labels.rows)
        return labels.subset(chosen if usable is None else chosen & usable[labels.rows])

    def loudness(self, key: str, votes: Floats, nodes: Sequence[Ints | slice]) -> Floats:
        """For each fold, what makes this vote as loud as the rest, going by its own `nodes`."""

        def of_one(j: int, fold: Fold) -> float:
            return fold.trained(key, lambda taught: taught.vote_scale(votes[nodes[j], j]))

        return np.array([[of_one(j, fold)] for j, fold in enumerate(self.folds)], np.float32)

    def logits(self, deviation: Floats) -> Floats:
        """Of a block of estimates that lie so far from the mean. No deviation is no vote."""
        mean = np.array([fold.mean for fold in self.folds])
        return self.task.logits(mean + deviation) - self.task.logits(mean)

    def silence(self) -> Floats:
        return np.zeros((len(self.data), len(self.folds), len(self.task.names)), np.float32)


class Source(NamedTuple):
    """A kind of evidence. It must give the same columns on any graph, and with any labels."""

    #: Takes a `View`, and then a block for each of its `needs`.
    gather: Callable[..., Iterable[Evidence]]
    #: Its weight in the combiner before any label has spoken, or None where it does not apply.
    prior: Callable[[Data, Task, Budget], float | None]
    #: The jobs that it serves.
    tasks: tuple[type[Task], ...]
    #: For each, the sources that can supply it. The first that applies does.
    needs: tuple[tuple[str, ...], ...] = ()
    #: Whether it says nothing unless labels lie on the graph.
    spreads: bool = False
    #: Whether what it says of the "features" of a node depends on that node alone.
    pointwise: bool = False
    #: Whether its votes were fitted as the answer is, and so need no scaling.
    calibrated: bool = False


def remembered(compute: Callable[[Data], T]) -> Callable[[Data], T]:
    """For work that needs no label. It is done once for each graph, however often a source runs."""

    @wraps(compute)
    def once(data: Data) -> T:
        # Of the two functions, only this one can be pickled with the graph.
        return data.graph.remember(once, lambda: compute(data))

    return once
