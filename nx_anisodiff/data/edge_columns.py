"""The features of the edges: as a few numbers for each edge, and summed up at each node."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    divide,
    every_so_often,
    membership,
)

from .columns import Column, places

# A category or a text gets a flag for so many of its commonest values. A number gets so many bins.
_FLAGS, _BINS, _SAMPLE = 8, 6, 20_000


class EdgeValues(NamedTuple):
    """One column of the edges. Edge ``e`` has the flags in row ``codes[e]`` of `flags`."""

    #: Linear near 0 and logarithmic beyond, with NaN in the gaps. None for categories and text.
    numbers: Floats | None
    codes: Ints
    #: A column for each bin, category or word.
    flags: Csr

    def at(self, edges: Ints) -> "EdgeValues":
        numbers = None if self.numbers is None else self.numbers[edges]
        return EdgeValues(numbers, self.codes[edges], self.flags)


@dataclass(frozen=True, eq=False)
class EdgeColumn:
    """How one column of the edges is read."""

    column: Column
    #: The size of a small one of its numbers, or 0 if it has none; and the cuts between their bins.
    unit: float
    cuts: Floats

    @classmethod
    def fit(cls, name: Any, cells: Any) -> Self | None:
        if (gaps := cells.isna().to_numpy()).all():
            return None
        # The gaps must not crowd a rare column out of its sample, but a category may need one.
        rows = np.append(every_so_often(np.flatnonzero(~gaps), _SAMPLE), np.flatnonzero(gaps)[:1])
        if not (column := Column.fit(name, sample := cells.iloc[rows], most=_FLAGS)):
            return None
        if column.kind in ("category", "text"):
            return cls(column, 0, np.zeros(0))
        numbers = _numbers(column, sample)
        sizes = abs(numbers := numbers[~np.isnan(numbers)])
        unit = float(np.quantile(sizes[sizes > 0], 0.05)) if sizes.any() else 1.0
        return cls(column, unit, _cuts(np.arcsinh(numbers / unit)))

    def read(self, table: Any, kept: Mask) -> EdgeValues:
        from .cells import distinct_cells  # loads pandas

        cells = table.iloc[:, places([self.column.name], table.columns, "edge_features")[0]]
        if not self.unit:
            codes, distinct = distinct_cells(self.column.name, cells)
            flags = self.column.encode(distinct)[-1].astype(np.float32)
            return EdgeValues(None, codes[kept].astype(np.min_scalar_type(-len(distinct))), flags)
        with np.errstate(over="ignore"):
            numbers = (
                (_numbers(self.column, cells) / self.unit).clip(-1e25, 1e25).astype(np.float32)
            )
        numbers = np.arcsinh(numbers[kept])
        codes = sum((numbers > cut for cut in self.cuts), np.zeros(len(numbers), np.int8))
        codes[np.isnan(numbers)] = n_bins = len(self.cuts) + 1
        flags = membership(np.append(np.arange(n_bins), -1), n_bins, np.float32)
        return EdgeValues(numbers, codes, flags)


def summaries(ways: list[Any], values: EdgeValues) -> Iterator[Floats]:
    """What one column holds at each node. Each of the `ways` is a matrix from `Links.at`."""
    x, codes = values.numbers, values.codes
    if x is None:
        flags = values.flags.toarray().take(codes, axis=0)
        for at in ways:
            yield divide(at @ flags, np.bincount(at.indices, minlength=at.shape[0])[:, np.newaxis])
        return
    last = values.flags.shape[1] - 1
    filled = np.where(codes > last, np.float32(0), x)
    parts = codes <= last, filled, filled * filled, np.sinh(filled), codes == 0, codes == last
    for at in ways:
        n, total, squares, amount, *in_end_bins = (
            at @ part.astype("f", copy=False) for part in parts
        )
        least, most = np.full((2, at.shape[0]), np.nan, np.float32)
        for nodes in at.indices.reshape(len(x), at.nnz // max(len(x), 1)).T:
            np.fmin.at(least, nodes, x)
            np.fmax.at(most, nodes, x)
        mean, usual = divide(total, n), total.sum(dtype=float) / max(n.sum(), 1)
        yield from (np.where(n > 0, figure, usual) for figure in (mean, least, most))
        yield np.sqrt(abs(divide(squares, n) - mean**2)) * (most > least)
        yield from (np.arcsinh(amount), *np.log1p(in_end_bins))


def _cuts(numbers: Floats) -> Floats:
    """Bins of about one size. A common value has its own, and none holds both signs."""
    distinct, counts = np.unique(numbers, return_counts=True)
    after = counts.cumsum().searchsorted(np.arange(1, _BINS) / _BINS * len(numbers))
    common = np.flatnonzero(counts > len(numbers) / _BINS)
    after = np.unique([*after, *(common - 1), distinct.searchsorted(0) - 1])
    after = after[(after >= 0) & (after < len(distinct) - 1)]
    return (distinct[after] + distinct[after + 1]) / 2


def _numbers(column: Column, cells: Any) -> Floats:
    """A date counts as its age, so that a later snapshot looks like an earlier one."""
    numbers = column.read(cells).numbers
    if column.kind != "date" or not len(dates := numbers[~np.isnan(numbers)]):
        return numbers
    # A few dates far in the future must not make all the others old.
    return (np.quantile(dates, 0.999, method="higher") - numbers).clip(min=0)
