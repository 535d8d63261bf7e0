"""What a method is told: a row of numbers for each of some nodes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, divide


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
