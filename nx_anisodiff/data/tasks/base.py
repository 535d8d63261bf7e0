"""What every job must say about its targets: a generalised linear model, and how to judge it."""

from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, divide

from .metrics import Metric

#: Turns the scores of one task into those of another.
WayBack = Callable[[Floats], Floats]

MAX_CLASSES = 1000
_MAX_SCORES = 500_000_000
#: Fewer held-out labels than this say too little to quote a figure from.
LABELS_TO_TELL = 20
#: Fewer distinct values than this may well be classes, whatever they look like.
MANY_VALUES = 15


@dataclass(frozen=True, eq=False)
class Targets:
    """Node ``rows[i]`` is known to have ``given[i]``. The rows ascend."""

    n_nodes: int
    rows: Ints
    given: Any
    #: What the columns of `known` stand for.
    names: list[Any]
    #: How much each known node counts, if the user said so.
    weights: Floats | None = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.rows)

    def subset(self, keep: Mask | Ints) -> Self:
        """Some of the known nodes, with the same columns."""
        weights = None if self.weights is None else self.weights[keep]
        return replace(self, rows=self.rows[keep], given=self.given[keep], weights=weights)

    def unplaced(self, keep: Mask | Ints) -> Self:
        """A `subset` as rows of their own, which no longer say whose they were."""
        kept = self.subset(keep)
        return replace(kept, n_nodes=len(kept), rows=np.arange(len(kept)))

    def part(self, rows: Ints) -> Self:
        """What is known at these nodes, numbered in this order."""
        places = np.flatnonzero(self.labelled[rows])
        found = self.subset(self.rows.searchsorted(rows[places]))
        return replace(found, n_nodes=len(rows), rows=places)

    @property
    def importance(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights

    @cached_property
    def labelled(self) -> Mask:
        labelled = np.zeros(self.n_nodes, bool)
        labelled[self.rows] = True
        return labelled

    @property
    def known(self) -> Floats:
        """A row for each known node."""
        return np.asarray(self.given, np.float64)

    @property
    def sources(self) -> Floats:
        """What each known node sends out: its row, and a 1 that shows how much has arrived."""
        return np.column_stack([self.known, np.ones(len(self))])

    @property
    def Y(self) -> Floats:
        """The `sources` at the known nodes, and zeros elsewhere."""
        return self.placed(self.sources)

    def placed(self, rows: Floats) -> Floats:
        """An array with these `rows` at the known nodes, and zeros elsewhere."""
        placed = np.zeros((self.n_nodes, rows.shape[1]), rows.dtype)
        placed[self.rows] = rows
        return placed

    def mass(self, f: Floats) -> Floats:
        """How much of the sources has arrived at each node of the diffused `f`, from 0 to 1."""
        return f[:, -1]

    def estimates(self, f: Floats) -> Floats:
        """What the diffused `f` says of each node, in a form that neighbours can be compared by."""
        return divide(f[:, :-1], f[:, -1:])

    def stretched(self, estimates: Floats) -> Floats:
        """The `estimates` with enough contrast to decide by. Numbers must stay as they are."""
        return estimates

    def answers(self, f: Floats) -> Floats:
        """What each node would be given if the diffusion ended at `f`."""
        return self.estimates(f)


@dataclass(frozen=True, eq=False)
class Task(Targets):
    """Evidence is added up as *logits*, which `scores` turns into estimates of the known rows.

    Here logits and scores are the same, as they are for numbers.
    """

    #: The call that does this job, and what it calls one known node in a message.
    job: ClassVar[str]
    noun: ClassVar[str] = "known node"
    #: The ways of scoring a prediction. The first is the default.
    metrics: ClassVar[Mapping[str, Metric]]
    #: The constant guess that a result has to beat, in words.
    baseline: ClassVar[str]

    @property
    def strata(self) -> Ints:
        """Groups of the known nodes, each of which is to be spread evenly over the folds."""
        return np.zeros(len(self), int)

    @property
    def mean(self) -> Floats:
        """The best guess for a node of which nothing is known."""
        return self.known.sum(axis=0) / max(len(self), 1)

    @property
    def sharpness(self) -> float:
        """What the weights of all the votes add up to, before any label has spoken."""
        return 1.0

    @property
    def teaches(self) -> bool:
        """Whether a held-out node can show that one vote is better than another."""
        return True

    @property
    def redundant_columns(self) -> int:
        """How many of the first columns of a vote only repeat the others."""
        return 0

    @property
    def comparable(self) -> Mask:
        """The targets of which these nodes can show that they are guessed too high or too low."""
        return np.asarray(self.known.any(axis=0))

    def alone(self, guessed: Collection[Hashable] = ()) -> tuple[Self, WayBack]:
        """As a call that knew only this subset would have it, and the way back for its scores."""
        return self, lambda scores: scores

    def _widened(self, kept: Mask) -> WayBack:
        return lambda scores: scores @ np.eye(len(kept))[kept]

    def restore(self, scores: Floats) -> None:
        """Give the known nodes what they were known to have."""
        scores[self.rows] = self.known

    def logits(self, scores: Floats) -> Floats:
        return scores

    def scores(self, logits: Floats) -> Floats:
        return logits

    def variance(self, scores: Floats) -> Floats:
        """How far the truth may lie from these scores, squared. Here that of a probability."""
        return scores * (1 - scores)

    def vote_scale(self, logits: Floats) -> float:
        """What a source's logits are multiplied by, to be as loud as those of the others."""
        return 1.0

    def loss(self, logits: Floats, known: Floats, weights: Floats) -> tuple[float, Floats]:
        """The negative log-likelihood of these rows, and its gradient in the logits."""
        raise NotImplementedError

    def population(self, held_out: "Task", guessed: Floats, others: Floats) -> Floats:
        """The likely `mean` of all the nodes, from guesses for `held_out` and for the `others`."""
        return self.mean

    def row_weights(self, population: Floats) -> Floats:
        """What each known node must count for, if together they are to look like `population`."""
        return self.importance

    def finish(self, scores: Floats) -> Floats:
        """Bring `scores`, in place, into the range that an answer can have."""
        return scores

    def normalised(self, scores: Floats) -> Floats:
        """Without what rounding has added."""
        return scores

    def temper(self, scores: Floats, familiarity: Floats) -> None:
        """Lower the confidence in `scores`, if they hold one, where `familiarity` is below 1."""

    def confine(self, scores: Floats, component: Ints, factor: float) -> None:
        """Scale down the scores of what no known node in a component has, if that rules it out."""

    def certainty(self, scores: Floats) -> Floats:
        """A number for each row, which tells hard nodes from easy ones as far as scores can."""
        return scores.mean(axis=1)

    def surprise(self, scores: Floats) -> Floats:
        """How strongly the held-out `scores` contradict each known node."""
        return np.sqrt(((scores - self.known) ** 2).mean(axis=1))

    def errors(self, scores: Floats) -> Floats:
        """The loss of each known node, by which two settings of a method are compared."""
        return ((scores - self.known) ** 2).sum(axis=1)

    def doubt(self, scores: Floats, scatter: Floats) -> Floats:
        """How much there is to learn at each node. `scatter` is how its neighbours differ."""
        return scatter

    def direction(self, move: Floats) -> Hashable:
        """In the user's terms, where this change of a node's scores points."""
        return self.names[int(move.argmax())]


def check_size(n_nodes: int, n_columns: int, what: str = "classes") -> None:
    """Refuse a problem whose table of scores would be too large to hold."""
    if n_columns > MAX_CLASSES:
        advice = "Drop the rarest, or take them in several calls."
        if what == "classes":
            advice = "For measurements use regress, and for sets of tags use tag."
        raise AnisodiffError(
            f"There are {n_columns:,} distinct {what}, and the limit is {MAX_CLASSES:,}. {advice}"
        )
    if n_nodes * n_columns > _MAX_SCORES:
        raise AnisodiffError(
            f"{n_nodes:,} nodes and {n_columns:,} {what} need {n_nodes * n_columns:,} scores, and "
            f"the limit is {_MAX_SCORES:,}. Merge rare {what}, or work on a part of the graph."
        )


def in_order(names: list[Any]) -> list[Hashable]:
    """The distinct `names`, sorted or, if they have no order, as they first appear."""
    distinct = list(dict.fromkeys(names))
    try:
        return sorted(distinct)
    except TypeError:
        return distinct
