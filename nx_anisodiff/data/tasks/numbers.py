"""A number for each node, or several: Gaussian errors of an unknown size."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, divide

from .base import LABELS_TO_TELL, Task, WayBack
from .metrics import NUMBER_METRICS


@dataclass(frozen=True, eq=False)
class Numbers(Task):
    """Node ``rows[i]`` has the values ``centre + scale * given[i]``, in the columns `names`."""

    centre: Floats
    scale: Floats
    #: The least and the greatest value that each column can have, in the user's units.
    bounds: Floats
    #: The values as they were given, so that a subset can be standardised as if it were all.
    originals: Floats | None = None

    job = "regress"
    noun = "known value"
    metrics = NUMBER_METRICS
    baseline = "mean"

    @classmethod
    def standardized(cls, table: Floats, columns: list[int]) -> Self:
        """From some columns of a `table` with a row per node, which are NaN in the same rows."""
        rows = np.flatnonzero(~np.isnan(table[:, columns[0]]))
        originals = values = table[rows][:, columns]
        # Counts and prices have a sign. Many values that all share one are evidence of that.
        many = len(rows) >= LABELS_TO_TELL
        low, high = many & (values >= 0).all(axis=0), many & (values <= 0).all(axis=0)
        bounds = np.array([np.where(low, 0, -np.inf), np.where(high, 0, np.inf)])
        size = abs(values).max(axis=0)
        values = divide(values, size)  # against overflow
        centre, spread = values.mean(axis=0), values.std(axis=0) * (np.ptp(values, axis=0) > 0)
        values = divide(values - centre, spread)
        # The first clear deviation is made positive, so that negated values give the same run.
        first = values[(abs(values) > 0.1234).argmax(axis=0), np.arange(len(columns))]
        sign = np.where(first < 0, -1, 1)
        # So is the rounding of shifted values removed, which could tip a tree's split.
        values = (sign * values).round(9)
        scale = size * sign * spread
        return cls(len(table), rows, values, columns, size * centre, scale, bounds, originals)

    def with_values(self, table: Floats) -> Self:
        """Other known values in the same units. A node counts if it has all these columns."""
        rows = np.flatnonzero(~np.isnan(table[:, self.names]).any(axis=1))
        given = self._standard(originals := table[rows][:, self.names]).round(9)
        return replace(self, n_nodes=len(table), rows=rows, given=given, originals=originals)

    def subset(self, keep: Mask | Ints) -> Self:
        originals = None if self.originals is None else self.originals[keep]
        return replace(super().subset(keep), originals=originals)

    def alone(self, guessed: Collection[Hashable] = ()) -> tuple[Self, WayBack]:
        table = np.full((self.n_nodes, len(self.names)), np.nan)
        table[self.rows] = self.originals
        own = replace(self.standardized(table, [*range(table.shape[1])]), names=self.names)
        return own, lambda scores: self._standard(own.in_users_units(scores))

    def _standard(self, values: Floats) -> Floats:
        return (values - self.centre) / np.where(self.scale, self.scale, np.inf)

    def in_users_units(self, scores: Floats) -> Floats:
        return (self.centre + self.scale * scores).clip(*self.bounds)

    def variance(self, scores: Floats) -> Floats:
        return np.ones_like(scores)

    def loss(self, logits: Floats, known: Floats, weights: Floats) -> tuple[float, Floats]:
        """With the likeliest variance, so that a source that is never wrong wins at once."""
        misses = logits - known
        weighted = weights[:, np.newaxis] * misses
        variance = (np.einsum("ij,ij->j", weighted, misses) + 0.1) / weights.sum()
        return float(weights.sum() * np.log(variance).sum() / 2), weighted / variance

    def finish(self, scores: Floats) -> Floats:
        unit = np.where(self.scale == 0, 1, self.scale)
        return scores.clip(*np.sort((self.bounds - self.centre) / unit, axis=0), out=scores)

    def direction(self, move: Floats) -> str:
        j = int(abs(move).argmax())
        return "higher" if move[j] * self.scale[j] > 0 else "lower"
