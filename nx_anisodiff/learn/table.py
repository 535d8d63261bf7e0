"""The table that the default method learns from: a row of evidence for each held-out label."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask

from .sources import Evidence

#: So many held-out labels count for nothing. They could only teach their own quirks.
IDLE_ROWS = 5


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
