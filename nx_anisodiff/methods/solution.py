"""What a method gives back, and how to run one on the graph in its fastest order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from nx_anisodiff.data.tasks.base import Targets
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Csr, Floats


@dataclass(frozen=True, eq=False)
class Solution:
    """A method's function f, and what `scoring` needs to know about it."""

    values: Floats
    converged: bool
    n_iter: int
    #: A row with no entry larger than this is lost in the method's error.
    resolution: float = 0.0
    #: Whether only the order within a row of `values` has meaning, not the signs.
    signed: bool = False
    #: Whether a constant takes over `values` as the method goes on, and says little of a node.
    flattens: bool = False
    #: Computes q on the edges, which only the final run of a call needs.
    diffusivity: Callable[[], Csr] | None = None


def in_order(
    method: Callable[[Graph, Targets], Solution], graph: Graph, targets: Targets
) -> Solution:
    """``method(graph, targets)``, worked out on `Graph.ordered`, which has only the weights."""
    ordered = graph.ordered
    if ordered is graph:
        return method(graph, targets)
    moved = replace(targets, rows=ordered.place[targets.rows])
    found = method(ordered, moved.subset(np.argsort(moved.rows)))
    restored = partial(_restored, ordered, found.diffusivity) if found.diffusivity else None
    return replace(found, values=found.values.take(ordered.place, axis=0), diffusivity=restored)


def _restored(ordered: Graph, diffusivity: Callable[[], Csr]) -> Csr:
    assert ordered.order
    # The matrix is symmetric, so a transposition only sorts its rows.
    return ordered.engine.permuted(diffusivity(), ordered.place, ordered.order.nodes).T.tocsr()
