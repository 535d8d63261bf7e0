"""The nodes' own features, for a forecast. A date counts as its age, once it has come."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data.columns import Column, fit_columns
from nx_anisodiff.data.features import Encoder
from nx_anisodiff.graph.linalg.matrices import Floats, Mask

from .past import Past

#: Of words, and of many columns, the directions that vary most.
DIRECTIONS = 12


@dataclass(frozen=True, eq=False)
class Description:
    encoder: Encoder | None
    axes: Floats | None
    dates: list[Column]

    @classmethod
    def fit(cls, past: Past, subjects: Mask, seed: int) -> Self:
        if not (table := past.table and past.table.only(np.flatnonzero(subjects))):
            return cls(None, None, [])
        dates = []
        if table.named and past.timeline.clock.dates:
            dates = [column for column in fit_columns(table.values) if column.kind == "date"]
            others = [name for name in table.values if all(str(name) != c.name for c in dates)]
            table = replace(table, values=table.values[others])
        encoder, _, (_, rows) = Encoder.fit(table, seed)
        axes = None
        if encoder.embedder.counts or rows.shape[1] > DIRECTIONS:
            with one_core():
                axes = np.linalg.eigh(rows.T @ rows)[1][:, -DIRECTIONS:]
        return cls(encoder if rows.shape[1] else None, axes, dates)

    def read(self, past: Past) -> tuple[Floats, list[str], Floats]:
        """For all the nodes: their numbers, the column that each comes from, and their dates."""
        table, numbers, names = past.table, np.zeros((len(past), 0), np.float32), []
        dates = np.full((len(past), len(self.dates)), np.nan)
        if table and self.encoder:
            measured, rows = self.encoder.embedder(self.encoder.matrix(table))
            leading = measured[:, :0] if self.axes is None else rows @ self.axes
            numbers = table.placed(np.hstack([measured, leading]))
            names = self.encoder.names(self.encoder.embedder.measurements.columns)
            names += ["(features)"] * leading.shape[1]
        for j, column in enumerate(self.dates):
            assert table
            dates[table.present, j] = column.read(past.cells(column)).numbers
        return numbers, names, dates
