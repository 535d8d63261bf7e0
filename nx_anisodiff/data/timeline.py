"""What times are counted in, when each node and edge appeared, and the graph at an earlier time."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from nx_anisodiff.graph.graph import Graph, weight_unit
from nx_anisodiff.graph.linalg.engine import engine_for
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    entry_rows,
    plain_arrays,
    with_data,
)

from .edges import Links

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Clock:
    """Dates are held as seconds since 1970, in UTC if they have a zone."""

    dates: bool = False
    zoned: bool = False

    def __str__(self) -> str:
        return f"dates {'with' if self.zoned else 'without'} a zone" if self.dates else "numbers"

    def shown(self, times: Floats) -> "pd.Index":
        """An index of these times in the user's terms."""
        import pandas as pd

        times = np.where(np.isfinite(times), times, np.nan)
        if self.dates:
            return pd.to_datetime((1000 * times).round(), unit="ms", utc=self.zoned)
        return pd.Index(times if (times % 1).any() else times.astype(int))

    def text(self, time: float) -> str:
        return str(self.shown(np.array([time]))[0]).removesuffix(" 00:00:00")


@dataclass(frozen=True)
class Horizon:
    length: float
    #: If it goes by the calendar, and `length` is only a mean.
    months: int = 0

    def after(self, times: Floats) -> Floats:
        """When the windows that open at these times close."""
        if not self.months:
            return (times + self.length).round(9)
        import pandas as pd

        later = Clock(dates=True).shown(times) + pd.DateOffset(months=self.months)
        return later.to_numpy("datetime64[ms]").astype(np.int64) / 1000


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
        engine = engine_for(weights.nnz)
        own = Graph(nodes, weights, engine, unit, arcs if directed else None, seed=graph.seed)
        return rows, own, past
