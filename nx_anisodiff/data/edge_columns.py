"""The features of the edges: as a few numbers for each edge, and summed up at each node."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..linalg.matrices import Floats, divide, every_so_often, membership
from .columns import Column, pick
from .links import Links

# A category or a text gets a flag for so many of its commonest values. A number gets so many bins.
_FLAGS, _BINS, _SAMPLE = 8, 6, 20_000


@dataclass(frozen=True, eq=False)
class EdgeColumn:
    """How one column of the edges is read."""

    column: Column
    #: The usual size of its numbers, and the cuts between their bins.
    unit: float
    cuts: Floats

    @classmethod
    def fit(cls, name: Any, cells: Any) -> Self | None:
        sample = cells.iloc[every_so_often(np.arange(len(cells)), _SAMPLE)]
        if not (column := Column.fit(name, sample, most=_FLAGS)):
            return None
        numbers = _numbers(column, sample)
        if not len(sizes := abs(numbers[~np.isnan(numbers)])):
            return cls(column, 0, np.zeros(0))
        unit = float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0
        cuts = np.nanquantile(np.arcsinh(numbers / unit), np.arange(1, _BINS) / _BINS)
        # Whether a number is negative often says more than its size.
        return cls(column, unit, np.unique([*cuts, -1e-9]))

    def read(self, table: Any) -> tuple[Floats, Any]:
        """Its tamed numbers with NaN in the gaps, and a sparse flag for each bin or category."""
        cells = pick(table, self.column, "edge_features")
        if not self.unit:
            return np.full(len(cells), np.nan), self.column.encode(cells)[-1]
        numbers = np.arcsinh(_numbers(self.column, cells) / self.unit)
        bins = np.where(np.isnan(numbers), -1, self.cuts.searchsorted(numbers))
        return numbers, membership(bins, len(self.cuts) + 1, np.float32)


def summaries(links: Links, n_nodes: int, numbers: Floats, flags: Any) -> Iterator[Floats]:
    """For the edges that leave each node, and that reach it: what they hold in one column."""
    ends = [[links.tails], [links.heads]] if links.directed else [[links.tails, links.heads]]
    filled = ~np.isnan(numbers)
    for sides in ends:
        at = [membership(side, n_nodes, np.float32).T for side in sides]
        counts: Any = sum((edges @ flags).toarray() for edges in at)
        shares = divide(counts, counts.sum(axis=1, keepdims=True))
        if not filled.any():
            yield shares
            continue
        nodes, x = (
            np.concatenate([side[filled] for side in sides]),
            np.tile(numbers[filled], len(sides)),
        )
        n, total, squares, negative = (
            np.bincount(nodes, part, n_nodes) for part in (None, x, x**2, x < 0)
        )
        least, most, mean = np.full(n_nodes, np.inf), np.full(n_nodes, -np.inf), divide(total, n)
        np.minimum.at(least, nodes, x)
        np.maximum.at(most, nodes, x)
        spread = np.sqrt(abs(divide(squares, n) - mean**2))
        usual = np.where(n[:, np.newaxis] > 0, np.column_stack([mean, least, most]), x.mean())
        yield np.column_stack(
            [usual, spread, np.arcsinh(total), np.log1p(negative), np.log1p(counts[:, [0, -1]])]
        )


def _numbers(column: Column, cells: Any) -> Floats:
    """A date counts as its age at the last one, so that a later snapshot looks like an earlier."""
    numbers = column.read(cells).numbers
    return np.nanmax(numbers, initial=-np.inf) - numbers if column.kind == "date" else numbers
