"""The diffusivity q of the anisotropic methods: estimated from f, and diffused in its turn.

Kim's poster diffuses "M" along with f, so that close nodes have similar diffusivity towards any
third node, but does not define M. Taking it to be Q with a unit diagonal is our reading.
"""

from functools import cached_property

import numpy as np

from ..graph import Graph
from ..linalg.matrices import Csr, Floats, Ints, Mask, divide
from ..targets import Classes, Targets

FLOOR = 1e-12
# A mean squared gap below this is float32 rounding, not a class boundary.
_NO_CONTRAST = 1e-12


class Diffusivity:
    """q on each of the graph's edges, starting at 1."""

    def __init__(
        self, graph: Graph, targets: Targets, bandwidth: float, n_smoothings: int, patient: bool
    ) -> None:
        self.graph, self.edges, self.targets = graph, graph.edges, targets
        self.bandwidth, self.n_smoothings = bandwidth, n_smoothings
        #: Whether a gap counts for less where little of the labels' mass has arrived yet.
        self.patient = patient
        self.q: Floats | None = None

    def refresh(self, f: Floats) -> Csr:
        """Recompute q from `f`, and return the weights W∘Q."""
        q = self._estimate(f)
        self._assign_labels(q)
        for _ in range(self.n_smoothings):
            self._assign_labels(q)
            q = self._smooth(q)
        self.q = q
        return self.edges.matrix(self.edges.weights * q)

    def relative(self) -> Csr:
        """q, divided by what the same smoothing makes of q = 1, which falls with the degree."""
        q: Floats = np.ones(len(self.edges))
        if self.q is not None:
            for _ in range(self.n_smoothings):
                q = self._smooth(q)
            q = self.q / q
        return self.edges.matrix(q).copy()

    def _estimate(self, f: Floats) -> Floats:
        """q_ij = exp(−‖g_i − g_j‖² / h'), where g is what f says of each node."""
        graph, edges, targets = self.graph, self.edges, self.targets
        gaps, reached = graph.squared_gaps(targets.estimates(f)), graph.reached_from(targets.rows)
        # The front of the diffusion is no class boundary, and must not hold itself back.
        if (waiting := reached & (targets.mass(f) == 0)).any():
            gaps[waiting[edges.tails] | waiting[edges.heads]] = 0

        reached_weight = graph.degree[reached].sum() / 2
        mean = divide(np.einsum("i,i", edges.weights, gaps), reached_weight)
        if mean < _NO_CONTRAST:
            return np.ones_like(gaps)
        if self.patient:
            mass = targets.mass(f)
            arrived = np.minimum(mass / np.median(mass[mass > 0]), 1)
            gaps *= np.minimum(arrived.take(edges.tails), arrived.take(edges.heads))
        gaps *= -1 / max(self.bandwidth * float(mean), 1e-300)
        return np.exp(np.maximum(gaps, np.log(FLOOR), out=gaps), out=gaps)

    def _assign_labels(self, q: Floats) -> None:
        """Open the edges between labelled nodes of one class, and shut those between two."""
        between, agree = self._labelled_edges
        if len(between):
            q[between] = np.where(agree, q.max(), FLOOR)

    def _smooth(self, q: Floats) -> Floats:
        """Q ← ½ Q + ½ P (Q + I) on the edges only, made symmetric again."""
        edges = self.edges
        flow = edges.weights * q
        inverse_degree = divide(1, edges.totals(flow))
        along, against = (flow * inverse_degree.take(ends) for ends in (edges.tails, edges.heads))
        return q / 2 + (self.graph.triangles.sums(q, along, against) + along + against) / 4

    @cached_property
    def _labelled_edges(self) -> tuple[Ints, Mask]:
        """The edges that join two labelled nodes, and whether their classes agree."""
        code = np.full(len(self.graph), -1, np.int16)
        if isinstance(self.targets, Classes):  # two numbers agree by degrees, as their gap says
            code[self.targets.rows] = self.targets.given
        tail, head = code[self.edges.tails], code[self.edges.heads]
        between = np.flatnonzero((tail >= 0) & (head >= 0))
        return between, tail[between] == head[between]
