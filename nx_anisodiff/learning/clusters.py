"""With very few labels on a point cloud, let the clusters' own boundaries finish the answer.

Threshold dynamics needs the classes' sizes. If the user gave none, the likeliest are tried, and
kept only as far as they cut the graph clearly better than the first answer did.
"""

import numpy as np

from ..graph import Graph
from ..linalg.matrices import Floats, divide, membership, unit_sum_rows
from ..methods.mbo import shortening, threshold_rounds
from ..progress import stage
from ..targets import Classes
from . import constants as k
from .kernel_graphs import from_a_kernel


def follow_clusters(graph: Graph, labels: Classes, scores: Floats, shares: Floats) -> float:
    """Move the `scores`, in place, towards threshold dynamics. Return its share of them."""
    per_class = np.median(labels.counts)
    weight = k.CLUSTER_SHARE * float(np.interp(per_class, k.LABELS_FOR_CLUSTERS, [1, 0]))
    if not (weight and from_a_kernel(graph)):
        return 0
    rounds = shortening(*k.SIZED_ROUNDS)
    with stage("following the clusters", sum(rounds) + sum(k.FREE_ROUNDS), "step"):
        u = threshold_rounds(graph, labels, scores, shares, rounds)
        cut, guessed = _normalised_cut(graph, u), labels.priors is None
        ratio = cut / (_normalised_cut(graph, scores) + 1e-12)
        weight *= float(
            np.interp(ratio, k.CUT_RATIOS if guessed else k.CUT_RATIOS_IF_GIVEN, [1, 0])
        )
        if weight and guessed:
            freed = threshold_rounds(graph, labels, u, None, k.FREE_ROUNDS)
            u = freed if _normalised_cut(graph, freed) < cut else u  # unless a class melts away
    reached = graph.reached_from(labels.rows)
    u = u[reached] - u[reached].min(axis=1, keepdims=True)
    scores[reached] += weight * (unit_sum_rows(u**2) - scores[reached])
    return weight


def _normalised_cut(graph: Graph, u: Floats) -> float:
    """The share of each class's weight that leaves it, summed (Shi and Malik 2000)."""
    members = membership(u.argmax(axis=1), u.shape[1])
    inside = (members.T @ (graph.weights @ members)).diagonal()
    return float((1 - divide(inside, members.T @ graph.degree)).sum())
