"""A method on one question: its answer, and what it says of each label while that is hidden."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from nx_anisodiff._utils.progress import advance, running, stage
from nx_anisodiff._utils.threads import team
from nx_anisodiff.data import Data, Sampling
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    every_so_often,
    unit_sum_rows,
)

from .sources import Evidence
from .split import N_FOLDS, Split, growing_blocks
from .stack import Stack
from .surroundings import labelled_side, surroundings
from .table import SAMPLE

# With so many held-out labels at hand, a report runs no further fold.
_ENOUGH_FOR_A_REPORT = 2000
# A label counts so little if it was older than so many of the open nodes are, when it was tested.
# Its edges had had time to tell what theirs cannot yet.
_TOO_OLD, _MOST_OPEN_NODES = 0.01, 0.9


@dataclass(frozen=True, eq=False, kw_only=True)
class Prediction:
    #: A row per node, in the terms of the task. It is zero where the node is not `reached`.
    scores: Floats
    #: The method's own function.
    values: Floats
    reached: Mask
    converged: bool
    n_iter: int
    diffusivity: Callable[[], Csr] | None = None
    #: What each class's scores were multiplied by, if a learned method balanced them.
    balanced_by: Floats | None = None

    def balanced(self, scores: Floats) -> Floats:
        """Other scores of the same method, balanced as these were."""
        return scores if self.balanced_by is None else unit_sum_rows(scores * self.balanced_by)

    def at(self, rows: Ints) -> Self:
        return replace(
            self,
            scores=self.scores[rows],
            values=self.values[rows],
            reached=self.reached[rows],
            diffusivity=None,
        )


class Fitted(Protocol):
    def predict(self, data: Data, shown: Task, taught: Task | None = None) -> Prediction:
        """The answer with these labels on the graph. It holds no node and no label of its own.

        To test a fit on its own labels, whatever has read them directly learns anew from `taught`.
        """


@dataclass(frozen=True, eq=False, kw_only=True)
class HeldOut:
    """Some labels, and what was said of each while it was hidden. Every report rests on this."""

    task: Task
    scores: Floats
    #: Each one's `surroundings` at that time, and last the certainty of its scores. A column with
    #: a NaN cannot be compared with those of other nodes.
    aspects: Floats
    weights: Floats
    #: The likely mean of the targets over all the nodes.
    population: Floats
    #: If these were held out with fewer labels at hand than there are now: some with more.
    at_best: "HeldOut | None" = None

    def subset(self, rows: Ints) -> Self:
        """These rows, which no longer say whose they were."""
        return replace(
            self,
            task=self.task.unplaced(rows),
            scores=self.scores[rows],
            aspects=self.aspects[rows],
            weights=self.weights[rows],
        )

    def joined(self, other: Self, share: float) -> Self:
        """This `share` of the other's rows, and the rest from these."""
        rng = np.random.default_rng(0)
        parts = [
            held.subset(rng.permutation(len(held.task))[: round(own * len(held.task))])
            for held, own in ((self, 1 - share), (other, share))
        ]
        given = np.concatenate([part.task.given for part in parts])
        task = replace(self.task, n_nodes=len(given), rows=np.arange(len(given)), given=given)
        if task.weights is not None:
            task = replace(task, weights=np.concatenate([part.task.importance for part in parts]))
        return replace(
            self,
            at_best=other,
            task=task,
            scores=np.vstack([part.scores for part in parts]),
            aspects=np.vstack([part.aspects for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
        )


class Probes(NamedTuple):
    """Some places in ``split.nodes``, one fold's evidence there, and the stack of that fold."""

    places: Ints
    evidence: list[Evidence]
    stack: Stack


class Training(NamedTuple):
    """What a method that learns has found out on the way."""

    split: Split
    #: The labels' cross-fitted scores, or NaN; and those labels that it had no time for.
    scores: Floats
    pending: Mask
    #: For each label that has such scores, what `Learned.diffused` said of it.
    diffused: Floats
    probes: list[Probes]
    #: By the fold's number, what its sources fitted.
    memories: dict[int, dict[str, Any]]


@dataclass(eq=False)
class Fit:
    data: Data
    task: Task
    sampling: Sampling
    fitted: Fitted
    prediction: Prediction
    training: Training | None = None
    #: If it was fitted on another graph: what was held out there.
    borrowed: HeldOut | None = None
    #: What the same method says as of an earlier time, from the labels that it is given.
    replay: Callable[[Data, Task, Sampling, float], Prediction] | None = None
    #: Whether some of the evidence may have seen the labels.
    doubted: bool = False
    #: For the work that is done later, on request.
    n_jobs: int | None = field(default_factory=lambda: team().n_jobs)

    @cached_property
    def split(self) -> Split:
        """A method that learns nothing needs no folds until it is judged."""
        # In time, training has read the later rows too. Only fresh fits show what was foreseen.
        if self.training and not (self.replay and self.data.timeline):
            return self.training.split
        return Split.of(self.data, self.task, N_FOLDS, self.sampling, growing_blocks)

    @property
    def withheld(self) -> bool:
        """Whether its held-out labels say nothing of the open nodes."""
        return not self.borrowed and (self.doubted or self.split.kind == "one batch")

    @property
    def _training(self) -> Training | None:
        """If its folds are those that the fit is judged by."""
        return self.training if self.training and self.training.split is self.split else None

    @cached_property
    def open_nodes(self) -> Mask:
        """The nodes that were predicted, and that the question is about."""
        among = self.sampling.among
        asked = labelled_side(self.data.graph, self.task.rows) if among is None else among
        return self.prediction.reached & ~self.task.labelled & asked

    def predictions(self, numbers: list[int]) -> Iterator[tuple[int, Prediction]]:
        """Run each of these folds."""
        with running("validating", self.n_jobs), stage("validating", len(numbers), "fold"):
            for number in numbers:
                shown, taught = self.split.labels(number)
                if self.replay and self.split.kind == "time":
                    end = self.split.end(self.data, number)
                    said = self.replay(self.data, taught, self.sampling, end)
                else:
                    said = self.fitted.predict(self.data, shown, None if self.borrowed else taught)
                yield number, said
                advance("fold")

    @property
    def hidden_scores(self) -> Floats:
        """What is said of each label while its fold is hidden, or NaN if nothing can be."""
        return self._all_scores[: len(self.task)]

    @property
    def is_tested(self) -> bool:
        """Whether `held_out` can be had without running a fold."""
        return bool(self.borrowed) or "_all_scores" in vars(self) or self._trained_enough

    @cached_property
    def held_out(self) -> HeldOut:
        return self.borrowed or self._tested[0]

    @property
    def others(self) -> Floats:
        """The aspects of some open nodes, as far as can be as if they had been held out."""
        if self.borrowed or self.split.kind != "random":
            return self.aspects[self._sample]
        return self._tested[1]

    @property
    def lent(self) -> HeldOut:
        """`held_out` as a model borrows it, with its aspects on the scale of an answer.

        An answer has all the labels at hand, and is surer than any fold. A model runs no fold, and
        would take that for a sign of unlike nodes. The probes show how large the gap is.
        """
        held, by_fold, probes = self._tested
        if self.split.kind != "random" or not len(probes):
            return held
        return replace(held, aspects=held.aspects + (self.aspects[probes] - by_fold).mean(axis=0))

    @cached_property
    def aspects(self) -> Floats:
        with running("validating", self.n_jobs):
            around = surroundings(self.data.graph, self.task.rows)
        return np.column_stack([around, self.task.certainty(self.prediction.scores)])

    @property
    def _trained_enough(self) -> bool:
        if not (training := self._training):
            return False
        n_tested = np.isfinite(training.scores[:, 0]).sum()
        return bool(n_tested >= _ENOUGH_FOR_A_REPORT or not training.pending.any())

    @cached_property
    def _trained_scores(self) -> Floats:
        """A row for each of ``split.nodes``, with what training has found out of it, or NaN."""
        scores = np.full((len(self.split.nodes), len(self.task.names)), np.nan)
        if training := self._training:
            scores[: len(self.task)] = training.scores
            with running("validating", self.n_jobs):
                for places, evidence, stack in training.probes:
                    scores[places] = self.prediction.balanced(stack.scores(evidence, self.task))
        return scores

    @cached_property
    def _all_scores(self) -> Floats:
        """The same, with the folds run that are pending. The stack has not seen their labels."""
        split, scores = self.split, self._trained_scores.copy()
        folds = split.fold[self._training.pending] if self._training else split.fold
        numbers = [number for number in split.folds() if number in folds]
        for number, said in self.predictions(numbers):
            wanted = split.asked(number) & np.isnan(scores[:, 0]) & said.reached[split.nodes]
            scores[wanted] = said.scores[split.nodes[wanted]]
        return scores

    @cached_property
    def _tested(self) -> tuple[HeldOut, Floats, Ints]:
        """The held-out labels; the aspects of the open nodes predicted with them; and those."""
        task, split = self.task, self.split
        scores = self._trained_scores if self._trained_enough else self._all_scores
        aspects = np.full((len(scores), 5), np.nan)
        with running("validating", self.n_jobs):
            for number in split.folds():
                own = np.flatnonzero(split.asked(number) & np.isfinite(scores[:, 0]))
                shown, taught = split.labels(number)
                share = len(taught) / len(task) if split.kind == "random" else 1
                aspects[own, -1] = task.certainty(scores[own])
                if len(own) and split.kind != "time":  # else they lay in a smaller graph
                    around = surroundings(self.data.graph, shown.rows, share)
                    aspects[own, :-1] = around[split.nodes[own]]

        answered = np.isfinite(aspects[:, -1]) & (not self.withheld)
        used = np.flatnonzero(answered[: len(task)])
        used = used[np.argsort(split.keys[used], kind="stable")]
        truth = task.unplaced(used)
        population, weights = getattr(self.fitted, "population", None), split.weights[used]
        if split.kind == "time":
            population = truth.mean  # else a late class is judged by when it was hardly known
            then, now = split.ages(self.data)
            oldest = np.quantile(now, _MOST_OPEN_NODES, method="higher") if len(now) else np.inf
            weights = weights * np.where(then[used] > oldest, _TOO_OLD, 1)
        elif population is None:
            population = task.population(truth, scores[used], self.prediction.scores[self._sample])
        held_out = HeldOut(
            task=truth,
            scores=scores[used],
            aspects=aspects[used],
            weights=weights,
            population=population,
        )
        probed = answered & self.open_nodes[split.nodes]
        return held_out, aspects[probed], split.nodes[probed]

    @property
    def _sample(self) -> Ints:
        return every_so_often(np.flatnonzero(self.open_nodes), SAMPLE)
