"""Learning with local and global consistency (Zhou, Bousquet, Lal, Weston and Schölkopf 2003).

f = (1 − α)(I − αS)⁻¹ Y, with S = D^-½ W D^-½. Labels fade with distance, more slowly as α nears 1.
"""

from collections.abc import Mapping
from typing import Any

from nx_anisodiff._utils.options import Count, Fraction
from nx_anisodiff.data.tasks.base import Targets
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Floats

from .solution import Solution


def lgc(
    graph: Graph,
    targets: Targets,
    *,
    alpha: Fraction = 0.9,
    tol: Fraction = 1e-8,
    max_iter: Count = 10_000,
) -> Solution:
    """Spread the labels, and let them fade with distance (Zhou et al. 2003).

    Parameters
    ----------
    graph, targets
        The weights W, and the known rows Y.
    alpha : float
        Labels travel further as α nears 1.
    tol : float
        The largest error that the solver may leave, relative to the largest value.
    max_iter : int
        The most iterations.

    Returns
    -------
    Solution
        f = (1 − α)(I − αS)⁻¹ Y.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> result = ad.propagate(nx.path_graph(5), {0: "a", 4: "b"}, method="lgc", alpha=0.5)
    >>> result.values[1].round(2).tolist()
    [0.22, 0.02]
    """
    f, state = graph.S.solve(targets.Y, alpha, tol, max_iter)
    resolution = 10 * tol * (1 - alpha) * f.max()
    return Solution((1 - alpha) * f.clip(min=0), *state, resolution)


def lgc_influence(graph: Graph, targets: Targets, row: int, options: Mapping[str, Any]) -> Floats:
    """What each known node adds to f at `row`. S is symmetric, so the roles can be swapped."""
    x, _ = graph.S.solve(graph.impulse(row), **options)
    return (1 - options["alpha"]) * x[targets.rows, 0]
