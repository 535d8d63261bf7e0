"""A task that recurs: what happened to each node in the horizon after each date."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask

from ..timeline import Horizon
from .base import Task, WayBack
from .numbers import Numbers


@dataclass(frozen=True, eq=False)
class History:
    """Row i of the `task` is what happened to ``nodes[i]`` in the horizon after ``times[i]``.

    The times ascend.
    """

    nodes: Ints
    times: Floats
    #: As the user gave them.
    values: np.ndarray
    task: Task
    horizon: Horizon

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def known_at(self) -> Floats:
        return np.maximum.accumulate(self.horizon.after(self.times))  # months have ragged ends

    def only(self, rows: Mask | Ints) -> Self:
        nodes, times, values = self.nodes[rows], self.times[rows], self.values[rows]
        return replace(self, nodes=nodes, times=times, values=values, task=self.task.unplaced(rows))

    def teaches_by(self, t: float) -> bool:
        """It takes two dates to show what a node's earlier values say of its later ones."""
        return len(np.unique(self.times[self.known_at <= t])) > 1

    def by_date(self) -> list[tuple[float, Ints]]:
        times, starts = np.unique(self.times, return_index=True)
        return [*zip(times.tolist(), np.split(self.nodes, starts[1:]), strict=True)]

    def as_read_at(self, t: float) -> tuple[Self, WayBack]:
        """In the classes or the units of the rows known by `t`; and the way back for scores.

        Rows of a class that came later are left out.
        """
        task = self.task
        earlier, back = task.subset(self.known_at <= t).alone()
        if isinstance(earlier, Numbers):
            return replace(self, task=earlier.with_values(self.values[:, np.newaxis])), back
        place = {name: code for code, name in enumerate(earlier.names)}
        codes = np.array([place.get(name, -1) for name in task.names])[task.given]
        history = replace(self, task=replace(task, given=codes, names=earlier.names))
        return history.only(codes >= 0), back

    def last_values(self) -> Floats:
        """For each row, its node's last value that was known by its date; else the mean so far."""
        known, n_known = self.task.known, self.known_at.searchsorted(self.times, "right")
        totals = np.vstack([np.zeros(known.shape[1]), known.cumsum(axis=0, dtype=float)])
        # Ordered by node and then by row, the last known row lies just before the first unknown.
        starts = self.nodes.astype(np.int64) * (len(self) + 1)
        order = np.argsort(self.nodes, kind="stable")
        place = (starts + np.arange(len(self)))[order].searchsorted(starts + n_known) - 1
        found = (place >= 0) & (self.nodes[order[place]] == self.nodes)
        usual = totals[n_known] / np.maximum(n_known, 1)[:, np.newaxis]
        return np.where(found[:, np.newaxis], known[order[place]], usual)
