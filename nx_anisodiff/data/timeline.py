"""When each node and each edge appeared, and the graph that they made at an earlier time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from nx_anisodiff.graph.graph import Graph, weight_unit
from nx_anisodiff.graph.linalg.dispatch import engine_for
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    entry_rows,
    plain_arrays,
    with_data,
)

from .clock import Clock
from .links import Links


@dataclass(frozen=True, eq=False)
class Timeline:
    """Dates are in seconds. What was always there has the time -inf."""

    clock: Clock
    nodes: Floats
    #: The edges one by one, and when each came. Without them an edge comes with its later end.
    links: Links | None = None
    edges: Floats | None = None
    #: Whether the larger of two opposite arcs counts, and not their sum.
    larger_arc: bool = False

    @cached_property
    def latest(self) -> float:
        edges = -np.inf if self.edges is None else self.edges.max(initial=-np.inf)
        return float(max(self.nodes.max(initial=-np.inf), edges))

    def came(self, tails: Ints, heads: Ints, times: Floats | None) -> Floats:
        """An edge is never older than its ends, whatever its own time."""
        later_end = np.maximum(self.nodes[tails], self.nodes[heads])
        return later_end if times is None else np.maximum(later_end, times)

    def until(self, t: float | Floats, graph: Graph) -> tuple[Ints, Graph, Self]:
        """The nodes that were there at `t`, their graph, and their timeline.

        If each node has a `t` of its own, an edge must have come by that of both its ends.
        """
        ends = np.broadcast_to(t, self.nodes.shape)
        rows = np.flatnonzero(self.nodes <= ends)
        past = replace(self, nodes=self.nodes[rows])

        def there(tails: Ints, heads: Ints, times: Floats | None = None) -> Mask:
            return self.came(tails, heads, times) <= np.minimum(ends[tails], ends[heads])

        def cut(matrix: Csr) -> Csr:
            kept = with_data(matrix, matrix.data * there(entry_rows(matrix), matrix.indices))
            kept = kept[rows][:, rows]
            kept.eliminate_zeros()
            return plain_arrays(kept.sorted_indices())

        if self.links:
            edges = there(self.links.tails, self.links.heads, self.edges)
            times = None if self.edges is None else self.edges[edges]
            past = replace(past, links=self.links.only(edges, rows), edges=times)
        if past.links and past.edges is not None:
            arcs = plain_arrays(past.links.matrix(len(rows), slice(None)))
            weights = plain_arrays(arcs.maximum(arcs.T) if self.larger_arc else arcs + arcs.T)
        else:
            weights = cut(graph.weights)
            arcs = weights if graph.arcs is None else cut(graph.arcs)
        # Even the unit of the weights must owe nothing to later ones.
        sizes = graph.unit * (past.links.weights if past.links else arcs.data)
        unit = weight_unit(sizes.min(), sizes.max()) if len(sizes) else 1.0
        weights, arcs = (with_data(own, own.data * graph.unit / unit) for own in (weights, arcs))
        if past.links:
            past = replace(past, links=replace(past.links, weights=sizes / unit))
        nodes, directed = [graph.nodes[row] for row in rows.tolist()], graph.arcs is not None
        own = Graph(nodes, weights, engine_for(weights.nnz), unit, arcs if directed else None)
        own.seed = graph.seed
        return rows, own, past
