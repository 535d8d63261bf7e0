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


# Well above where float32 blocks round to zero.
RESOLUTION = 1e-24
# From an f that has settled, more refreshes than these only feed on themselves.
_PACED_REFRESHES = 6
# Two classes are at least 1 apart. For numbers, this is a share of their standard deviation.
_SAME_ANSWER = 0.05
# The least q where a few hubs have nearly all the edges.
_FLOOR_AMONG_HUBS = 0.25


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
    return _diffuse(graph, targets, targets.Y, n_steps, delta, settle)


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
    return _diffuse(
        graph, targets, targets.Y, n_steps, delta, settle, q, refresh_every, n_refreshes
    )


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
    q = Diffusivity(
        graph, targets, q_bandwidth, q_steps, bool(settle), _FLOOR_AMONG_HUBS * hubness, stretch
    )
    start = targets.Y
    if hubness:
        excess = graph.P.n_neighbors[targets.rows] / graph.P.n_neighbors.mean()
        start[targets.rows] /= (np.maximum(excess, 1) ** hubness)[:, np.newaxis]
    return _diffuse(graph, targets, start, n_steps, delta, settle, q, refresh_every, n_refreshes)


al, an = partial(anisotropic, 1), partial(anisotropic, math.inf)
ald, and_ = partial(joint, 1, False, True), partial(joint, math.inf, True, True)


def _diffuse(
    graph: Graph,
    targets: Targets,
    f: Floats,
    n_steps: int,
    delta: float,
    settle: float | None,
    q: Diffusivity | None = None,
    refresh_every: int = 1,
    n_refreshes: float = 0,
) -> Solution:
    pace = _Pace(graph, targets, n_steps, delta, settle)
    with stage("diffusing", n_steps, "step"):
        if settle:  # q must not be set from a half-formed f, which it would lock in
            f = pace.until_settled(graph.P, f, n_steps // 2 if q else n_steps)
            n_refreshes = min(n_refreshes, _PACED_REFRESHES)
        else:
            f = pace.walk(graph.P, f, refresh_every if q else n_steps)
        while q and n_refreshes and pace.remaining:
            P, n_refreshes = graph.averaging(q.refresh(f)), n_refreshes - 1
            if settle and not n_refreshes:
                f = pace.until_settled(P, f, pace.remaining, refresh_every)
                break
            f = pace.walk(P, f, refresh_every if n_refreshes else n_steps)
            del P  # so that its weights are free before the next are made
            # A short stretch must be held to the same rate of change as a doubling.
            if pace.has_settled(f, min(1, 2 * refresh_every / (n_steps - pace.remaining))):
                break

    f.clip(max=targets.sources.max(), out=f)  # against rounding
    n_iter = n_steps - pace.remaining
    flattens, diffusivity = (q.stretch, q.relative) if q else (True, None)
    return Solution(f, True, n_iter, RESOLUTION, flattens=flattens, diffusivity=diffusivity)


@dataclass
class _Pace:
    """Counts the steps of a diffusion, and watches how many nodes still change their answer."""

    graph: Graph
    targets: Targets
    remaining: int
    delta: float
    settle: float | None
    _answers: Floats | None = None

    def walk(self, P: Operator, f: Floats, n_steps: int) -> Floats:
        n_steps = min(n_steps, self.remaining)
        self.remaining -= n_steps
        return P.walk(f, n_steps, held=self.targets.rows, step=self.delta)

    def until_settled(self, P: Operator, f: Floats, limit: int, first: int = 5) -> Floats:
        """Double the number of steps until that changes little. A slow drift is not missed so."""
        done, self._answers = 0, None
        while done < limit:
            n_steps = min(max(done, first), limit - done)
            f, done = self.walk(P, f, n_steps), done + n_steps
            if self.has_settled(f):
                break
        return f

    def has_settled(self, f: Floats, factor: float = 1) -> bool:
        """Whether fewer than the share `settle` of the nodes have changed since the last look."""
        if not self.settle:
            return False
        targets, before = self.targets, self._answers
        free = self.graph.reached_from(targets.rows) & ~targets.labelled
        self._answers = np.where(targets.mass(f)[:, np.newaxis] > 0, targets.answers(f), np.nan)
        if before is None:
            return False
        steady = (abs(self._answers - before) < _SAME_ANSWER).all(axis=1)
        return bool((free & ~steady).sum() <= factor * self.settle * free.sum())
