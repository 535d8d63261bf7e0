"""Isotropic and anisotropic diffusion, up to AND (Kim 2016), as one loop.

Labels spread by f ← (I − δ L^D) f, where [L^D f]_i ∝ Σ_j w_ij q_ij (f_i − f_j). The diffusivity q
falls on edges whose ends disagree, so that labels stop leaking across class boundaries. The five
methods differ in how often q is recomputed from f, and in whether q is then itself diffused.
"""

import math
from functools import partial

from ..graph import Graph
from ..options import Count, CountOrZero, Positive, Step
from ..progress import stage
from ..targets import Targets
from .diffusivity import Diffusivity
from .solution import Solution

# Well above where float32 blocks round to zero.
RESOLUTION = 1e-24


def isotropic(
    graph: Graph, targets: Targets, *, n_steps: Count = 200, delta: Step = 1.0
) -> Solution:
    """q = 1."""
    return _diffuse(graph, targets, n_steps, delta)


def anisotropic(
    n_refreshes: float,
    graph: Graph,
    targets: Targets,
    *,
    n_steps: Count = 200,
    delta: Step = 1.0,
    refresh_every: Count = 20,
    q_bandwidth: Positive = 4.0,
) -> Solution:
    """q is computed from f once (Szlam, Maggioni and Coifman 2008) or as f evolves (Kim 2015)."""
    q = Diffusivity(graph, targets, q_bandwidth, n_smoothings=0)
    return _diffuse(graph, targets, n_steps, delta, q, refresh_every, n_refreshes)


def joint(
    n_refreshes: float,
    graph: Graph,
    targets: Targets,
    *,
    n_steps: Count = 200,
    delta: Step = 1.0,
    refresh_every: Count = 20,
    q_bandwidth: Positive = 4.0,
    q_steps: CountOrZero = 3,
) -> Solution:
    """The same, with each new q diffused for `q_steps` steps (Kim 2016)."""
    q = Diffusivity(graph, targets, q_bandwidth, n_smoothings=q_steps)
    return _diffuse(graph, targets, n_steps, delta, q, refresh_every, n_refreshes)


al, an = partial(anisotropic, 1), partial(anisotropic, math.inf)
ald, and_ = partial(joint, 1), partial(joint, math.inf)


def _diffuse(
    graph: Graph,
    targets: Targets,
    n_steps: int,
    delta: float,
    q: Diffusivity | None = None,
    refresh_every: int = 1,
    n_refreshes: float = 0,
) -> Solution:
    f, P, remaining = targets.Y, graph.P, n_steps
    with stage("diffusing", n_steps, "step"):
        while True:
            stretch = min(refresh_every, remaining) if n_refreshes else remaining
            f = P.walk(f, stretch, held=targets.rows, step=delta)
            remaining -= stretch
            if q is None or remaining == 0:
                break
            P = graph.averaging(q.refresh(f))
            n_refreshes -= 1

    f.clip(max=targets.sources.max(), out=f)  # against rounding
    return Solution(f, True, n_steps, RESOLUTION, diffusivity=q.relative if q else None)
