"""The validated graph: symmetric positive weights in CSR form, and what follows from them."""

import math
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from .errors import AnisodiffError
from .linalg.edges import Edges
from .linalg.engine import engine_for
from .linalg.matrices import Csr, Floats, Ints, divide, reduce_rows

T = TypeVar("T")

MAX_ENTRIES = 2**31 - 1
MAX_ORDERS_OF_MAGNITUDE = 400
_FLOAT32_WEIGHT_RANGE = 1e5


@dataclass(eq=False)
class Graph:
    """An undirected graph without self-loops.

    `weights` has sorted int32 indices and may share memory with the user's matrix, so it is never
    written to. The user's weights are ``unit * weights``.
    """

    nodes: Sequence[Hashable]
    weights: Csr
    unit: float = 1.0
    _memo: dict[Hashable, Any] = field(default_factory=dict, repr=False)

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def degree(self) -> Floats:
        """The total weight at each node."""
        return reduce_rows(np.add, self.weights)

    @property
    def inverse_root_degree(self) -> Floats:
        """The diagonal of D^-½, with 0 at isolated nodes."""
        return divide(1, np.sqrt(self.degree))

    @cached_property
    def component(self) -> Ints:
        """The number of each node's connected component."""
        return engine_for(self.weights, n_jobs=1).components(self.weights)

    @cached_property
    def edges(self) -> Edges:
        return Edges(self.weights)

    @cached_property
    def heaviest_per_component(self) -> Ints:
        """The first node of the largest degree in each component."""
        largest = np.zeros(self.component.max() + 1)
        np.maximum.at(largest, self.component, self.degree)
        candidates = np.flatnonzero(self.degree == largest[self.component])
        return candidates[np.unique(self.component[candidates], return_index=True)[1]]

    @cached_property
    def suits_float32(self) -> bool:
        """Whether the weakest edge would survive float32 rounding next to the strongest."""
        if not self.weights.nnz:
            return True
        smallest, largest = self.weights.data.min(), self.weights.data.max()
        # Summing parallel edges can leave all the weights far from 1, whatever the `unit`.
        return bool(largest <= _FLOAT32_WEIGHT_RANGE * smallest and 1e-10 < largest < 1e10)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Keep something that does not depend on the labels, for the next run on this graph."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]


def weight_unit(smallest: float, largest: float) -> float:
    """A power of two that brings positive weights near 1 exactly, far from overflow."""
    if math.log10(largest) - math.log10(smallest) > MAX_ORDERS_OF_MAGNITUDE:
        raise AnisodiffError(
            f"The edge weights run from {smallest:g} to {largest:g}, and the limit is "
            f"{MAX_ORDERS_OF_MAGNITUDE} orders of magnitude. Set the negligible ones to 0."
        )
    exponent = int((math.log2(smallest) + math.log2(largest)) / 2)
    return 2.0 ** min(exponent, 1023) if abs(exponent) > 8 else 1.0
