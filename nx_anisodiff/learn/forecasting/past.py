"""All that a forecast may read, each part with the time at which it became known."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data import Links, NodeTable, Timeline
from nx_anisodiff.data.columns import Column, places
from nx_anisodiff.data.edges import EdgeColumn, EdgeValues
from nx_anisodiff.data.tasks.history import History
from nx_anisodiff.graph.linalg.matrices import Floats


@dataclass(frozen=True, eq=False)
class Past:
    timeline: Timeline
    table: NodeTable | None
    history: History
    #: The user's weights are this multiple of those of the links.
    unit: float

    def __len__(self) -> int:
        return len(self.timeline.nodes)

    @property
    def links(self) -> Links:
        assert self.timeline.links
        return self.timeline.links

    @cached_property
    def came(self) -> Floats:
        """When each edge came."""
        return self.timeline.came(self.links.tails, self.links.heads, self.timeline.edges)

    def of_edges(self, column: EdgeColumn) -> EdgeValues:
        return column.read(self.links.table, self.links.kept)

    def of_nodes(self, column: EdgeColumn) -> EdgeValues:
        """For the rows of the table."""
        cells = self.cells(column.column)
        return column.read(cells.to_frame(), np.ones(len(cells), bool))

    def cells(self, column: Column) -> Any:
        assert self.table
        if not self.table.named:
            raise AnisodiffError(
                "The model was fitted on named columns, so features must be a table."
            )
        return self.table.values.iloc[:, places([column.name], self.table.values.columns)[0]]
