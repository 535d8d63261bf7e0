"""Learning with local and global consistency (Zhou, Bousquet, Lal, Weston and Schölkopf 2003).

f = (1 − α)(I − αS)⁻¹ Y, with S = D^-½ W D^-½. Labels fade with distance, more slowly as α nears 1.
"""

from ..graph import Graph
from ..options import Count, Fraction
from ..targets import Targets
from .solution import Solution


def lgc(
    graph: Graph,
    targets: Targets,
    *,
    alpha: Fraction = 0.9,
    tol: Fraction = 1e-8,
    max_iter: Count = 10_000,
) -> Solution:
    f, state = graph.S.solve(targets.Y, alpha, tol, max_iter)
    return Solution(
        (1 - alpha) * f.clip(min=0), *state, resolution=10 * tol * (1 - alpha) * f.max()
    )
