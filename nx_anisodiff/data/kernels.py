"""Tell a graph of nearest neighbours, weighted by their distances, from a network.

Its weights may be sharpened and its clusters followed, neither of which is safe on a network.
"""

import numpy as np

from nx_anisodiff.graph.graph import Graph

# In a graph of nearest neighbours, every node has at least this many.
_FEWEST_NEIGHBORS = 5
#: Listing the triangles visits every two-edge path. With more per edge than this, it is left out.
PATHS_PER_EDGE = 30


def from_a_kernel(graph: Graph) -> bool:
    return graph.remember(
        from_a_kernel, lambda: _could_be(graph) and _close_pairs_agree(graph.ordered)
    )


def _could_be(graph: Graph) -> bool:
    """Every node has several neighbours, and the weights are neither equal nor counts."""
    if graph.P.n_neighbors.min() < _FEWEST_NEIGHBORS:
        return False
    return bool(np.ptp(graph.weight_range) and (graph.some_weights * graph.unit % 1).any())


def _close_pairs_agree(graph: Graph) -> bool:
    """The heavier an edge, the more neighbours its ends share, by three standard errors."""
    if graph.triangles.n_paths > PATHS_PER_EDGE * len(graph.edges):
        return True  # so dense that all pairs share most of their neighbours
    shared, weights = graph.shared_neighbors()
    closeness = np.log(weights)
    if not (np.ptp(shared) and np.ptp(closeness)):
        return bool(shared.any())
    return bool(np.corrcoef(shared, closeness)[0, 1] > 3 / len(shared) ** 0.5)
