"""What a result keeps of its call, and the test of that call on held-out labels."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ..adapters.base import Adapter
from ..data import Data
from ..errors import AnisodiffError
from ..linalg.matrices import Floats, Ints, Mask, every_so_often
from ..model import Fitted, HeldOut, Prediction
from ..predictor import Fitter
from ..progress import advance, stage
from ..running import running
from ..shift import labelled_side, surroundings
from ..split import Sampling, Split
from ..tasks import Task

_SAMPLE = 20_000


@dataclass(frozen=True, eq=False)
class Tested:
    """The labels that were held out, in an order that no longer says whose they were."""

    task: Task
    scores: Floats
    #: Each one's `surroundings` when it was held out, and last the certainty of its scores.
    aspects: Floats
    weights: Floats
    #: The likely mean of the targets over all the nodes.
    population: Floats


class Validation(NamedTuple):
    held_out: HeldOut
    tested: Tested
    #: The aspects of some open nodes, as they would have been if those had been held out.
    others: Floats


@dataclass(eq=False)
class Run:
    fitter: Fitter
    task: Task
    #: A named method needs no folds until it is judged, so it brings only what they follow from.
    folding: Split | Sampling
    fitted: Fitted | None
    prediction: Prediction
    n_jobs: int | None
    among: Mask | None = None
    adapter: Adapter | None = None
    #: When a fitted model is applied: what its fit held out.
    earlier: Tested | None = None

    def __post_init__(self) -> None:
        self.prediction = replace(self.prediction, diffusivity=None)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"adapter": None}  # the user's graph stays behind

    @property
    def data(self) -> Data:
        return self.fitter.data

    @cached_property
    def split(self) -> Split:
        folding = self.folding
        return folding if isinstance(folding, Split) else self.fitter.split(self.task, folding)

    @cached_property
    def open_nodes(self) -> Mask:
        """The nodes that were predicted, and that the question is about."""
        asked = labelled_side(self.data.graph, self.task.rows) if self.among is None else self.among
        return self.prediction.reached & ~self.task.labelled & asked

    @property
    def held_out(self) -> HeldOut:
        """Each known node, as a whole run that was never given its fold predicts it."""
        return self._validation.held_out

    @property
    def tested(self) -> Tested:
        return self.earlier or self._validation.tested

    @property
    def others(self) -> Floats:
        if self.earlier or not self.split.plain:
            return self.aspects[self._sample]
        return self._validation.others

    @property
    def is_tested(self) -> bool:
        return bool(self.earlier) or "_validation" in vars(self)

    @cached_property
    def aspects(self) -> Floats:
        with running("validating", self.n_jobs):
            return self._aspects(self.split.labels.shown, 1, self.prediction.scores)

    def folds(self) -> Iterator[tuple[Split, Mask, Prediction]]:
        """For each fold: the split without it, the labels that it hides, and what is said then."""
        folds = list(self.split.folds())
        with running("validating", self.n_jobs), stage("validating", len(folds), "fold"):
            for number, hidden in folds:
                inner = self.split.without(number)
                yield inner, hidden, self.fitter(inner)[1]
                advance("fold")
        if self.fitter.tables:
            self.fitter.tables.made.clear()

    def position(self, node: Hashable) -> int:
        if self.adapter:
            return self.adapter.position(node, "node")
        if node not in self.data.graph.nodes:
            raise AnisodiffError(f"node names {node!r}, which is not in the graph.")
        return self.data.graph.nodes.index(node)

    def nodes_at(self, rows: Ints) -> list[Hashable]:
        return [self.data.graph.nodes[row] for row in rows.tolist()]

    @cached_property
    def _validation(self) -> Validation:
        task, sample, converged = self.task, self._sample, True
        scores, answered, _ = HeldOut.empty(len(task), len(task.names))
        aspects, others = np.zeros((len(task), 5)), np.zeros((len(sample), 5))
        n_folds = len(list(self.split.folds()))
        for turn, (inner, hidden, said) in enumerate(self.folds()):
            rows, share = task.rows[hidden], len(inner.task) / len(task) if inner.plain else 1
            found = self._aspects(inner.labels.shown, share, said.scores)
            scores[hidden], answered[hidden] = said.scores[rows], said.reached[rows]
            aspects[hidden], others[turn::n_folds] = found[rows], found[sample[turn::n_folds]]
            converged &= said.converged

        used = np.flatnonzero(answered)
        used = used[np.argsort(self.split.keys[used], kind="stable")]
        truth = replace(task.subset(used), n_nodes=len(used), rows=np.arange(len(used)))
        guesses = scores[used], self.prediction.scores[sample]
        population = self.fitted.population if self.fitted else task.population(truth, *guesses)
        if self.split.in_time:  # else a class that came late is judged by when it was hardly known
            population = truth.mean
        tested = Tested(truth, scores[used], aspects[used], self.split.weights[used], population)
        return Validation(HeldOut(scores, answered, converged), tested, others)

    @property
    def _sample(self) -> Ints:
        return every_so_often(np.flatnonzero(self.open_nodes), _SAMPLE)

    def _aspects(self, shown: Task, share: float, scores: Floats) -> Floats:
        around = surroundings(self.data.graph, shown.rows, share)
        return np.column_stack([around, shown.certainty(scores)])
