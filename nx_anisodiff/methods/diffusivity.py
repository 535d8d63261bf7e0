"""The diffusivity q of the anisotropic methods: estimated from f, and diffused in its turn.

Kim's poster diffuses "M" along with f, so that close nodes have similar diffusivity towards any
third node, but does not define M. Taking it to be Q with a unit diagonal is our reading.
"""

from functools import cached_property

import numpy as np

from nx_anisodiff.data.tasks import Classes
from nx_anisodiff.data.tasks.targets import Targets
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, Mask, divide

FLOOR = 1e-12
# A mean squared gap below this is float32 rounding, not a class boundary.
_NO_CONTRAST = 1e-12


class Diffusivity:
    """q on each of the graph's edges, starting at 1."""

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
        self.graph, self.targets = graph, targets
        self.bandwidth, self.n_smoothings = bandwidth, n_smoothings
        #: Whether a gap counts for less where little of the labels' mass has arrived yet.
        self.patient = patient
        #: Whether the gaps are those of `Targets.stretched`.
        self.stretch = stretch
        self.floor = max(floor, FLOOR)
        self.q: Floats | None = None

    def refresh(self, f: Floats) -> Csr:
        """Recompute q from `f`, and return the weights W∘Q."""
        self.q = None  # so that the old and the new are not held at once
        q = self._assign_labels(self._estimate(f))
        for _ in range(self.n_smoothings):
            q = self._smooth(self._assign_labels(q))
        self.q = q
        return self.graph.edges.weighted(q)

    def relative(self) -> Csr:
        """q, divided by what the same smoothing makes of q = 1, which falls with the degree."""
        q: Floats = np.ones_like(self.graph.edges.weights)
        if self.q is not None:
            for _ in range(self.n_smoothings):
                q = self._smooth(q)
            q = self.q / q
        return self.graph.edges.matrix(q).astype(np.float64)

    def _estimate(self, f: Floats) -> Floats:
        """q_ij = exp(−‖g_i − g_j‖² / h'), where g is what f says of each node."""
        graph, edges, targets = self.graph, self.graph.edges, self.targets
        f = np.asfortranarray(f)  # NumPy is several times as fast along the long side
        reached, mass, g = graph.reached_from(targets.rows), targets.mass(f), targets.estimates(f)
        # In a flat f the only gaps are around the labels, and q would wall those in.
        gaps = edges.squared_gaps(targets.stretched(g) if self.stretch else g)
        # The front of the diffusion is no class boundary, and must not hold itself back.
        if (waiting := reached & (mass == 0)).any():
            gaps = edges.damped(gaps, ~waiting)
        mean = float(divide(edges.total(gaps), graph.degree[reached].sum() / 2))
        if mean < _NO_CONTRAST:
            return edges.gaussian(gaps, np.inf, self.floor)
        if self.patient:
            gaps = edges.damped(gaps, np.minimum(mass / np.median(mass[mass > 0]), 1))
        return edges.gaussian(gaps, max(self.bandwidth * mean, 1e-25), self.floor)

    def _assign_labels(self, q: Floats) -> Floats:
        """Open the edges between labelled nodes of one class, and shut those between two."""
        edges = self.graph.edges
        return edges.assigned(q, self._between_labels, edges.largest(q), FLOOR)

    def _smooth(self, q: Floats) -> Floats:
        """Q ← ½ Q + ½ P (Q + I) on the edges only, made symmetric again."""
        edges = self.graph.edges
        return self.graph.triangles.diffused(edges, q, divide(1, edges.degree(q)))

    @cached_property
    def _between_labels(self) -> tuple[Ints, Mask]:
        code = np.full(len(self.graph), -1, np.int16)
        if isinstance(self.targets, Classes):  # two numbers agree by degrees, as their gap says
            code[self.targets.rows] = self.targets.given
        return self.graph.edges.between(code)
