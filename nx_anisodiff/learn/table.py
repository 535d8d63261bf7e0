"""Run the sources that suit some data, into a table with a row for each held-out label."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nx_anisodiff.data import Data
from nx_anisodiff.data.tasks import Classes, Task
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, every_so_often

from .budget import Budget
from .sources import SOURCES, Evidence, View

#: So many held-out labels count for nothing. They could only teach their own quirks.
IDLE_ROWS = 5
#: So many nodes settle a statistic of all of them.
SAMPLE = 20_000

#: The keys of some sources, in order, with their prior weights.
Sources = dict[str, float]


@dataclass(frozen=True, eq=False, kw_only=True)
class Table:
    """Row i holds what the sources said of label i of the `task`, in the `fold` that hid it."""

    pieces: list[Evidence]
    task: Task
    fold: Ints
    #: Row f marks the labels that may teach fold f.
    teachers: Mask
    #: A random number for each row. Rows that must be left out together share it.
    keys: Floats
    #: What each label counts for, whatever its value.
    worth: Floats
    #: The likely mean of the targets over all the nodes.
    population: Floats
    #: Whether each fold knew only earlier labels.
    in_time: bool = False

    def __len__(self) -> int:
        return len(self.task)

    @cached_property
    def weights(self) -> Floats:
        beyond_idle = max(0, 1 - IDLE_ROWS / max(len(self), 1))
        return beyond_idle * self.worth * self.task.row_weights(self.population)

    def subset(self, rows: Mask) -> Self:
        return replace(
            self,
            pieces=rows_of(self.pieces, np.flatnonzero(rows)),
            task=self.task.subset(rows),
            fold=self.fold[rows],
            teachers=self.teachers[:, rows],
            keys=self.keys[rows],
            worth=self.worth[rows],
        )


def can_teach(n_labels: int) -> bool:
    return n_labels > IDLE_ROWS


def rows_of(pieces: list[Evidence], rows: Ints) -> list[Evidence]:
    return [piece._replace(values=piece.values[rows]) for piece in pieces]


def stacked(parts: list[list[Evidence]]) -> list[Evidence]:
    """The same pieces at several sets of rows, one set below the other."""
    return [
        same[0]._replace(values=np.vstack([piece.values for piece in same]))
        for same in zip(*parts, strict=True)
    ]


def suited_sources(data: Data, task: Task, budget: Budget) -> Sources:
    keys = [key for key, source in SOURCES.items() if isinstance(task, source.tasks)]
    priors = {key: SOURCES[key].prior(data, task, budget) for key in keys}
    if not len(task):  # nothing else has anything to go by
        priors = {"guesses": priors["guesses"]}
    return {key: float(prior) for key, prior in priors.items() if prior is not None}


def believed(sources: Sources) -> Sources:
    """Those that have a prior weight."""
    return {key: prior for key, prior in sources.items() if prior}


def without_labels(sources: Sources) -> Sources:
    """Those that have something to say when no label lies on the graph, if any has."""
    kept: Sources = {}
    for key, prior in sources.items():
        supplied = all({"prior", *kept}.intersection(need) for need in SOURCES[key].needs)
        if supplied and not SOURCES[key].spreads:
            kept[key] = prior
    return kept or sources


def for_sources(task: Task, sources: Sources) -> Task:
    """Priors move the answer afterwards, and so keep its order. Only clusters are cut to size."""
    if isinstance(task, Classes) and task.priors is not None and "clusters" not in sources:
        return replace(task, priors=None)
    return task


def gather(view: View, sources: Sources, supplies: dict[str, Floats]) -> Iterator[Evidence]:
    """All the evidence at every node. A shown node finds its own label in it.

    `supplies` is filled with the blocks that some source needs, and always gets the "prior".
    """
    supplies["prior"] = view.silence()
    suppliers = {key: _suppliers(key, sources) for key in sources}
    wanted = {name for names in suppliers.values() for name in names}
    others = [_open_nodes(fold.shown) for fold in view.folds]
    for key, prior in sources.items():
        source = SOURCES[key]
        pieces = source.gather(view, *(supplies[name] for name in suppliers[key]))
        for number, piece in enumerate(pieces):
            if key in wanted:
                supplies[key] = piece.values
            if piece.votes and not source.calibrated:
                loudness = view.loudness(f"vote {number} of {key}", piece.values, others)
                values = np.multiply(piece.values, loudness, dtype=np.float32)
                weights = np.multiply(piece.prior, prior, dtype=np.float32)
                if prior:
                    supplies["prior"] += weights * values
                piece = piece._replace(values=values, prior=float(weights.flat[0]))
            yield piece._replace(source=key)


def reached(data: Data, shown: Task) -> Mask:
    """With no label on the graph, a node's own description is all that there is to go by."""
    if not (len(shown) or data.guesses):
        return np.ones(len(data), bool)
    return data.reached_from(shown.rows)


def _suppliers(key: str, sources: Sources) -> list[str]:
    at_hand = {"prior", *sources}
    return [next(name for name in need if name in at_hand) for need in SOURCES[key].needs]


def _open_nodes(shown: Task) -> Ints:
    return every_so_often(np.flatnonzero(~shown.labelled | shown.labelled.all()), SAMPLE)
