"""Threshold dynamics (Merriman, Bence and Osher 1992) with class sizes (Jacobs, Merkurjev and
Esedoḡlu 2018), from the answer of Poisson learning (Calder, Cook, Thorpe and Slepčev 2020).

Give each node one class, diffuse that briefly, and choose again. Each round shortens the boundaries
between the classes, and a constant added to each class keeps it at its size.
"""

from collections.abc import Sequence

import numpy as np

from nx_anisodiff._utils.options import Count
from nx_anisodiff._utils.progress import stage
from nx_anisodiff.data.tasks import Classes
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Floats

from .poisson import poisson
from .solution import Solution

# So many nodes fix the constants to within a fraction of a percent of the sizes.
_SAMPLE, _MAX_PASSES, _SIZE_TOL = 20_000, 40, 1e-3


def mbo(graph: Graph, labels: Classes, *, n_rounds: Count = 16, n_steps: Count = 30) -> Solution:
    """Threshold dynamics with class sizes (Jacobs, Merkurjev and Esedoḡlu 2018).

    Parameters
    ----------
    graph, labels
        The weights W, and the known classes with the share that each is to get.
    n_rounds : int
        The rounds of choosing a class and diffusing.
    n_steps : int
        The steps of the first round. Each later one has fewer.

    Returns
    -------
    Solution
        The last diffusion, plus each class's constant.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> G, priors = nx.path_graph(10), {"a": 0.3, "b": 0.7}
    >>> "".join(ad.propagate(G, {0: "a", 9: "b"}, method="mbo", priors=priors).labels.values())
    'aaabbbbbbb'
    """
    start = poisson(graph, labels, tol=1e-3)
    rounds = shortening(n_rounds, n_steps)
    with stage("diffusing", sum(rounds), "step"):
        u = threshold_rounds(graph, labels, start.values, labels.shares, rounds)
    return Solution(u, start.converged, sum(rounds), signed=True)


def shortening(n_rounds: int, n_steps: int) -> list[int]:
    """Long rounds move whole regions, and the short ones at the end keep the detail."""
    return [-(-n_steps * left // n_rounds) for left in range(n_rounds, 0, -1)]


def threshold_rounds(
    graph: Graph, labels: Classes, u: Floats, shares: Floats | None, rounds: Sequence[int]
) -> Floats:
    """Go on from the leading classes of `u`, in `rounds` of so many steps.

    Without `shares`, the sizes are free.
    """
    reached = graph.reached_from(labels.rows)
    counted = np.random.default_rng(0).permutation(graph.place[reached[graph.place]])[:_SAMPLE]

    def sized(u: Floats) -> Floats:
        return u if shares is None else u + _size_offsets(u[counted], shares)

    for n_steps in rounds:
        one_hot = np.zeros(u.shape, np.float32)
        one_hot[reached, sized(u).argmax(axis=1)[reached]] = 1
        one_hot[labels.rows] = labels.known
        u = graph.P.walk(one_hot, n_steps, held=labels.rows)
    return sized(u)


def _size_offsets(u: Floats, shares: Floats) -> Floats:
    """Constants b with which each class leads ``u + b`` in its share of the rows.

    Each class in turn takes the constant that gives it its size, as bidders raise prices.
    """
    columns, b = np.array(u.T, order="C"), np.zeros(u.shape[1], u.dtype)
    for _ in range(_MAX_PASSES if len(b) > 1 else 0):
        # The best among the classes after c, and among those before it.
        later = np.maximum.accumulate((columns + b[:, np.newaxis])[::-1])[::-1]
        sizes = (columns + b[:, np.newaxis] == later[0]).mean(axis=1)
        if abs(sizes - shares).max() <= max(_SIZE_TOL, 1 / len(u)):
            break
        earlier = np.full(len(u), -np.inf, u.dtype)
        for c, column in enumerate(columns):
            rival = np.maximum(earlier, later[c + 1]) if c + 1 < len(b) else earlier
            b[c] = np.quantile(rival - column, shares[c], method="hazen")
            np.maximum(earlier, column + b[c], out=earlier)
    return b
