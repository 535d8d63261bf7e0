"""Node features, and the graph that they add to the user's edges."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from .graph import Graph
from .linalg.matrices import Mask


@dataclass(eq=False)
class Features:
    """A dense or sparse row of `values` per node of `graph`; it counts only where `present`."""

    graph: Graph
    values: Any
    present: Mask
    seed: int
    n_jobs: int | None

    @cached_property
    def fused_graph(self) -> Graph:
        raise NotImplementedError
