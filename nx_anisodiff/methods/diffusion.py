"""Isotropic and anisotropic diffusion, up to AND (Kim 2016), as one loop.

Kim's poster diffuses "M" along with f, so that close nodes have similar diffusivity towards any
third node, but does not define M. Taking it to be Q with a unit diagonal is our reading.

Labels spread by f ← (I − δ L^D) f, where [L^D f]_i ∝ Σ_j w_ij q_ij (f_i − f_j). The diffusivity q
falls on edges whose ends disagree, so that labels stop leaking across class boundaries. The five
methods differ in how often q is recomputed from f, and in whether q is then itself diffused.

For classes, q and the answer are read from f with its contrast restored: see `Classes.stretched`.

With `settle`, a run paces itself by how many nodes still change their answer, and `n_steps` is only
a limit.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from nx_anisodiff._utils.options import Count, CountOrZero, FractionOrNone, Positive, Step
from nx_anisodiff._utils.progress import stage
from nx_anisodiff.data.tasks import Classes
from nx_anisodiff.data.tasks.base import Targets
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints, Mask, divide
from nx_anisodiff.graph.operators import Operator

from .solution import Solution

# The least q, which keeps every edge in the graph.
_FLOOR = 1e-12
# A mean squared gap below this is float32 rounding, not a class boundary.
_NO_CONTRAST = 1e-12
# Well above where float32 blocks round to zero.
_RESOLUTION = 1e-24
# From an f that has settled, more refreshes than these only feed on themselves.
_PACED_REFRESHES = 6
# Two classes are at least 1 apart. For numbers, this is a share of their standard deviation.
_SAME_ANSWER = 0.05
# The least q where a few hubs have nearly all the edges.
_FLOOR_AMONG_HUBS = 0.25


@dataclass(eq=False)
class Diffusivity:
    """q on each of the graph's edges, starting at 1."""

    graph: Graph
    targets: Targets
    bandwidth: float
    n_smoothings: int
    #: Whether a gap counts for less where little of the labels' mass has arrived yet.
    patient: bool
    floor: float = _FLOOR
    #: Whether the gaps are those of `Targets.stretched`.
    stretch: bool = True
    q: Floats | None = None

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
        return edges.assigned(q, self._between_labels, edges.largest(q), _FLOOR)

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


def isotropic(
    graph: Graph,
    targets: Targets,
    *,
    n_steps: Count = 200,
    delta: Step = 1.0,
    settle: FractionOrNone = None,
) -> Solution:
    """Diffuse with q = 1, resetting the known rows after each step. This is ``"iso"``.

    Parameters
    ----------
    graph, targets
        The weights W, and the known rows Y.
    n_steps : int
        The steps of f; T1 in Kim (2016).
    delta : float
        The length δ of a step.
    settle : float or None
        Stop once fewer than this share of the nodes still change their answer.

    Returns
    -------
    Solution
        f, which tends to the harmonic function as the steps go on.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> result = ad.propagate(nx.path_graph(5), {0: "a", 4: "b"}, method="iso", n_steps=1)
    >>> result.values[1].round(2).tolist()
    [0.5, 0.0]
    """
    return _Diffusion(graph, targets, targets.Y, n_steps, delta, settle).isotropic()


def anisotropic(
    n_refreshes: float,
    graph: Graph,
    targets: Targets,
    *,
    n_steps: Count = 200,
    delta: Step = 1.0,
    settle: FractionOrNone = None,
    refresh_every: Count = 20,
    q_bandwidth: Positive = 4.0,
) -> Solution:
    """Diffuse with a q that is computed from f, so that labels stop at class boundaries.

    ``"al"`` computes it once (Szlam, Maggioni and Coifman 2008), and ``"an"`` again and again as f
    evolves (Kim et al. 2015).

    Parameters
    ----------
    n_refreshes : float
        How often q is computed: 1, or infinity.
    graph, targets, n_steps, delta, settle
        As for `isotropic`.
    refresh_every : int
        The steps of f before q is first computed, and between refreshes.
    q_bandwidth : float
        h′, in units of the mean squared gap along an edge. The smaller, the sharper q is.

    Returns
    -------
    Solution
        f, and the means to compute q on the edges.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> q = ad.propagate(nx.barbell_graph(5, 0), {0: "a", 9: "b"}, method="an").diffusivity
    >>> bool(q[4, 5] < 0.1 < 0.9 < q[1, 2])  # the bridge, and an edge of a clique
    True
    """
    q = Diffusivity(graph, targets, q_bandwidth, n_smoothings=0, patient=bool(settle))
    diffusion = _Diffusion(graph, targets, targets.Y, n_steps, delta, settle)
    return diffusion.anisotropic(q, refresh_every, n_refreshes)


def joint(
    n_refreshes: float,
    steadied: bool,
    stretch: bool,
    graph: Graph,
    targets: Targets,
    *,
    n_steps: Count = 200,
    delta: Step = 1.0,
    settle: FractionOrNone = None,
    refresh_every: Count = 20,
    q_bandwidth: Positive = 4.0,
    q_steps: CountOrZero = 3,
) -> Solution:
    """Diffuse f, and each new q too (Kim 2016). ``"ald"`` has one q, and ``"and"`` many.

    Parameters
    ----------
    n_refreshes, graph, targets, n_steps, delta, settle, refresh_every, q_bandwidth
        As for `anisotropic`.
    steadied : bool
        Among hubs, q would wall the labels in, and a label on a hub would drown the other classes.
        A steadied run guards against both, in proportion to how uneven the degrees are.
    stretch : bool
        Whether q and the answer are read from f with its contrast restored, as in a named method.
    q_steps : int
        The steps of q after each refresh; T2 in the poster.

    Returns
    -------
    Solution
        f, and the means to compute q on the edges.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> G = nx.barbell_graph(5, 0)
    >>> "".join(ad.propagate(G, {0: "a", 9: "b"}, method="and").labels.values())
    'aaaaabbbbb'
    """
    hubness = graph.hubness if steadied and isinstance(targets, Classes) else 0
    floor = max(_FLOOR_AMONG_HUBS * hubness, _FLOOR)
    q = Diffusivity(graph, targets, q_bandwidth, q_steps, bool(settle), floor, stretch)
    start = targets.Y
    if hubness:
        excess = graph.P.n_neighbors[targets.rows] / graph.P.n_neighbors.mean()
        start[targets.rows] /= (np.maximum(excess, 1) ** hubness)[:, np.newaxis]
    diffusion = _Diffusion(graph, targets, start, n_steps, delta, settle)
    return diffusion.anisotropic(q, refresh_every, n_refreshes)


al, an = partial(anisotropic, 1), partial(anisotropic, math.inf)
ald, and_ = partial(joint, 1, False, True), partial(joint, math.inf, True, True)


@dataclass
class _Diffusion:
    """One run from `f`. It counts its steps, and the nodes that still change their answer."""

    graph: Graph
    targets: Targets
    f: Floats
    n_steps: int
    delta: float
    settle: float | None
    _done: int = 0
    _answers: Floats | None = None

    def isotropic(self) -> Solution:
        with stage("diffusing", self.n_steps, "step"):
            self._go_on(self.graph.P, self.n_steps)
        return self._solution(flattens=True)

    def anisotropic(self, q: Diffusivity, refresh_every: int, n_refreshes: float) -> Solution:
        with stage("diffusing", self.n_steps, "step"):
            # A paced run must not set q from a half-formed f, which it would lock in.
            self._go_on(self.graph.P, self.n_steps // 2 if self.settle else refresh_every)
            if self.settle:
                n_refreshes = min(n_refreshes, _PACED_REFRESHES)
            while self._done < self.n_steps:
                P, n_refreshes = self.graph.averaging(q.refresh(self.f)), n_refreshes - 1
                if not n_refreshes:
                    self._go_on(P, self.n_steps, refresh_every)
                    break
                self._walk(P, refresh_every)
                del P  # so that its weights are free before the next are made
                # A short stretch must be held to the same rate of change as a doubling.
                if self._has_settled(min(1, 2 * refresh_every / self._done)):
                    break
        return self._solution(q.stretch, q.relative)

    def _walk(self, P: Operator, n_steps: int) -> None:
        n_steps = min(n_steps, self.n_steps - self._done)
        self.f = P.walk(self.f, n_steps, held=self.targets.rows, step=self.delta)
        self._done += n_steps

    def _go_on(self, P: Operator, end: int, first: int = 5) -> None:
        """Walk by `P` up to step `end`. A paced run doubles its steps until that changes little.

        A slow drift is not missed so.
        """
        if not self.settle:
            return self._walk(P, end)
        begun, self._answers = self._done, None
        while self._done < end:
            self._walk(P, min(max(self._done - begun, first), end - self._done))
            if self._has_settled():
                break

    def _has_settled(self, factor: float = 1) -> bool:
        """Whether fewer than the share `settle` of the nodes have changed since the last look."""
        if not self.settle:
            return False
        f, targets, before = self.f, self.targets, self._answers
        free = self.graph.reached_from(targets.rows) & ~targets.labelled
        self._answers = np.where(targets.mass(f)[:, np.newaxis] > 0, targets.answers(f), np.nan)
        if before is None:
            return False
        steady = (abs(self._answers - before) < _SAME_ANSWER).all(axis=1)
        return (free & ~steady).sum() <= factor * self.settle * free.sum()

    def _solution(self, flattens: bool, q: Callable[[], Csr] | None = None) -> Solution:
        self.f.clip(max=self.targets.sources.max(), out=self.f)  # against rounding
        return Solution(self.f, True, self._done, _RESOLUTION, flattens=flattens, diffusivity=q)
