"""The diffusivity q of the anisotropic methods: estimated from f, and diffused in its turn.

Kim's poster diffuses "M" along with f, so that close nodes have similar diffusivity towards any
third node, but does not define M. Taking it to be Q with a unit diagonal is our reading.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from ..graph import Graph
from ..linalg.matrices import Csr, Floats, Ints, Mask, divide
from ..targets import Targets
from ..tasks import Classes

FLOOR = 1e-12
# A mean squared gap below this is float32 rounding, not a class boundary.
_NO_CONTRAST = 1e-12


class Diffusivity:
    """q on each of the graph's edges, starting at 1.

    What concerns single edges is left to the formulas below, which may run on a cluster.
    """

    def __init__(
        self,
        graph: Graph,
        targets: Targets,
        bandwidth: float,
        n_smoothings: int,
        patient: bool,
        floor: float = 0,
        stretch: bool = True,
    ) -> None:
        self.graph, self.work, self.targets = graph, graph.edge_work(n_smoothings > 0), targets
        self.bandwidth, self.n_smoothings = bandwidth, n_smoothings
        #: Whether a gap counts for less where little of the labels' mass has arrived yet.
        self.patient = patient
        #: Whether the gaps are those of `Targets.stretched`.
        self.stretch = stretch
        self.floor = max(floor, FLOOR)
        self.q: Any = None

    def refresh(self, f: Floats) -> Csr:
        """Recompute q from `f`, and return the weights W∘Q."""
        q = self._assign_labels(self._estimate(f))
        for _ in range(self.n_smoothings):
            q = self._smooth(self._assign_labels(q))
        self.q = q
        return self.work.weights(q)

    def relative(self) -> Csr:
        """q, divided by what the same smoothing makes of q = 1, which falls with the degree."""
        q: Floats = np.ones_like(self.graph.edges.weights)
        if self.q is not None:
            for _ in range(self.n_smoothings):
                q = self._smooth(q)
            q = self.q / q
        return self.graph.edges.matrix(q).astype(np.float64)

    def _estimate(self, f: Floats) -> Any:
        """q_ij = exp(−‖g_i − g_j‖² / h'), where g is what f says of each node."""
        graph, work, targets = self.graph, self.work, self.targets
        f = np.asfortranarray(f)  # NumPy is several times as fast along the long side
        reached, mass, g = graph.reached_from(targets.rows), targets.mass(f), targets.estimates(f)
        # In a flat f the only gaps are around the labels, and q would wall those in.
        g = targets.stretched(g) if self.stretch else g
        gaps = work.apply(_gaps, per_node=[g, reached & (mass == 0)])
        mean = float(divide(work.total(gaps), graph.degree[reached].sum() / 2))
        if mean < _NO_CONTRAST:
            return work.apply(_kernel, gaps, np.inf, self.floor)
        if self.patient:
            arrived = np.minimum(mass / np.median(mass[mass > 0]), 1)
            gaps = work.apply(_discounted, gaps, per_node=[arrived])
        return work.apply(_kernel, gaps, max(self.bandwidth * mean, 1e-25), self.floor)

    def _assign_labels(self, q: Any) -> Any:
        return self.work.apply(_with_labels, q, self._labelled_edges, self.work.largest(q))

    def _smooth(self, q: Any) -> Any:
        work = self.work
        return work.shared(work.apply(_smoothed, q, per_node=[divide(1, work.degree(q))]))

    @cached_property
    def _labelled_edges(self) -> Any:
        code = np.full(len(self.graph), -1, np.int16)
        if isinstance(self.targets, Classes):  # two numbers agree by degrees, as their gap says
            code[self.targets.rows] = self.targets.given
        return self.work.apply(_between_labels, per_node=[code])


def _gaps(graph: Graph, estimates: Floats, waiting: Mask) -> Floats:
    gaps = graph.squared_gaps(estimates)
    # The front of the diffusion is no class boundary, and must not hold itself back.
    if waiting.any():
        gaps[waiting[graph.edges.tails] | waiting[graph.edges.heads]] = 0
    return gaps


def _discounted(graph: Graph, gaps: Floats, arrived: Floats) -> Floats:
    return gaps * np.minimum(arrived.take(graph.edges.tails), arrived.take(graph.edges.heads))


def _kernel(graph: Graph, gaps: Floats, width: float, floor: float) -> Floats:
    q = gaps * (-1 / width)
    return np.exp(np.maximum(q, math.log(floor), out=q), out=q)


def _between_labels(graph: Graph, code: Ints) -> tuple[Ints, Mask]:
    """The edges that join two labelled nodes, and whether their classes agree."""
    tail, head = code[graph.edges.tails], code[graph.edges.heads]
    between = np.flatnonzero((tail >= 0) & (head >= 0))
    return between, tail[between] == head[between]


def _with_labels(graph: Graph, q: Floats, labelled: tuple[Ints, Mask], largest: float) -> Floats:
    """Open the edges between labelled nodes of one class, and shut those between two."""
    between, agree = labelled
    if len(between):
        q = q.copy()
        q[between] = np.where(agree, largest, FLOOR)
    return q


def _smoothed(graph: Graph, q: Floats, inverse_degree: Floats) -> Floats:
    """Q ← ½ Q + ½ P (Q + I) on the edges only, made symmetric again."""
    return graph.triangles.diffused(graph.edges, q, inverse_degree)
