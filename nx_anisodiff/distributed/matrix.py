"""A square sparse matrix whose rows are on the workers, with the little that is asked of one."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self
from uuid import uuid4

import numpy as np

from ..linalg.matrices import Csr, Floats, Ints, by_rows, with_data
from .blocks import RowBlock
from .homes import Homes
from .rows import Rows

Operation = Callable[[RowBlock, Floats], Floats]


@dataclass(frozen=True, eq=False)
class ClusterMatrix:
    """W, or for the engine's products diag(row_scale) · W · diag(column_scale)."""

    homes: Homes
    #: A future `RowBlock` for each range of rows. Dask rebuilds any that it loses.
    blocks: list[Any]
    touched: list[Ints]
    row_scale: Any = 1.0
    column_scale: Any = 1.0

    @classmethod
    def of(cls, homes: Homes, blocks: list[Any]) -> Self:
        return cls(homes, blocks, homes.gathered(operator.attrgetter("touched"), blocks))

    @classmethod
    def from_rows(cls, rows: Rows) -> Self:
        homes = rows.homes
        return cls.of(homes, homes.each(RowBlock.from_rows, rows.parts, homes.bounds[:-1]))

    def rows(self) -> Rows:
        """Sparse parts with a column for every node."""
        return self.map(RowBlock.rows, self.homes.bounds[-1])

    def map(self, function: Callable[..., Any], *arguments: Any) -> Rows:
        """``function(block, *arguments)`` for each block."""
        return Rows(self.homes, self.blocks).map(function, *arguments)

    @cached_property
    def indptr(self) -> Ints:
        """Where each row would start, if the whole matrix were held here."""
        counts = self.homes.gathered(RowBlock.n_neighbors, self.blocks)
        return np.append(0, np.concatenate(counts).cumsum())

    @property
    def nnz(self) -> int:
        return int(self.indptr[-1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.homes.bounds[-1], self.homes.bounds[-1]

    @property
    def data(self) -> Rows:
        return self.map(operator.attrgetter("weights.data"))

    def sum(self, axis: int | None = None) -> Any:
        """The matrix is symmetric, so both axes give the same."""
        totals = np.concatenate(self.homes.gathered(RowBlock.degree, self.blocks))
        return totals.sum() if axis is None else totals

    def __mul__(self, factor: float) -> "ClusterMatrix":
        return with_data(self, self.data * factor)

    def __truediv__(self, divisor: float) -> "ClusterMatrix":
        return with_data(self, self.data / divisor)

    def __add__(self, other: "ClusterMatrix | Csr") -> Self:
        rows = other.rows() if isinstance(other, ClusterMatrix) else Rows.sent(self.homes, other)
        return self.from_rows(self.rows().map(operator.add, rows))

    def __matmul__(self, x: Csr) -> Floats:
        return self.apply(RowBlock.product, x.toarray())

    def apply(self, operation: Operation, x: Any) -> Any:
        """Give each block the rows of `x` that it touches, and stack what `operation` returns.

        The result lies where `x` does: on the driver, or on the workers.
        """
        if isinstance(x, Rows):
            return self._among_workers(operation, x)
        # The rows travel inside the task. Scattered data would be lost with its worker for good,
        # and could draw the block away to wherever it had landed.
        # Each call names a group of its own: Dask places the tasks of a large group without
        # regard to their inputs, which would copy every block to every worker.
        group, client = f"{operation.__name__}-{uuid4().hex}", self.homes.client
        futures = [
            client.submit(operation, block, x.take(self.touched[i], axis=0), key=(group, i))
            for i, block in enumerate(self.blocks)
        ]
        return np.concatenate(client.gather(futures))

    def _among_workers(self, operation: Operation, x: Rows) -> Rows:
        submit, parts = self.homes.submit, []
        for i, borrowed in enumerate(self._borrowed):
            lent = [submit(j, np.take, x.parts[j], rows, 0) for j, rows in borrowed.items()]
            parts.append(
                submit(i, partial(_on_touched, operation), self.blocks[i], x.parts[i], *lent)
            )
        # Else the rows for many products could be on their way at once.
        self.homes.wait(parts)
        return Rows(self.homes, parts)

    @cached_property
    def _borrowed(self) -> list[dict[int, Any]]:
        """For each block, and each other one: the future rows of the other that it touches."""
        return [
            {
                j: self.homes.submit(i, RowBlock.borrowed, block, nodes.start, nodes.stop)
                for j, nodes in enumerate(self.homes.ranges)
                if j != i
            }
            for i, block in enumerate(self.blocks)
        ]


@with_data.register
def _(matrix: ClusterMatrix, data: Rows) -> ClusterMatrix:
    return replace(matrix, blocks=matrix.map(RowBlock.with_data, data).parts)


@by_rows.register
def _(matrix: ClusterMatrix, function: Callable[..., Any], *arguments: Any) -> Rows:
    return matrix.rows().map(function, *arguments)


def _on_touched(operation: Operation, block: RowBlock, *parts: Floats) -> Floats:
    return operation(block, np.concatenate(parts))
