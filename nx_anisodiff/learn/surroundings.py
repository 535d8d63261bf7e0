"""Where a node lies: among its neighbours, and among the labels. No label's value goes in."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from itertools import islice
from typing import TypeVar

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, divide, node_keys

N = TypeVar("N", bound=Hashable)

#: What the columns of `surroundings` mean, where they are higher and where lower.
ASPECTS = [
    ("have more neighbours", "have fewer neighbours"),
    ("have better connected neighbours", "have less connected neighbours"),
    ("are more often linked to labels", "are less often linked to labels"),
    ("lie closer to other labels", "lie further from other labels"),
]
#: Those columns that are logarithms of how densely the labels lie.
LABELS_NEARBY = slice(2, 4)
_LABELS_ON_ONE_SIDE = 20
# So many random signs measure how much the count of labels on a long walk varies.
_PARTS, _DRAWS, _FAR_AROUND = 5, 26, (0.9, 12)
# A node is answered from so many around it, or from as many as it takes to hold so many labels.
_NODES_AROUND, _LABELS_AROUND = 400, 20
# A walk goes on with this chance. It follows only so many edges of a hub, which each carry little.
_ONWARD, _EDGES_FOLLOWED = 0.85, 100


def label_density(graph: Graph, rows: Ints, share: float = 1) -> Floats:
    """The labelled share of the nodes nearby, if `rows` are this `share` of the labels."""
    marks = np.zeros((len(graph), 1), np.float32)
    marks[rows] = 1 / share
    around = 0.36 * graph.P.spread(graph.P @ marks, 0.7, 4)[:, 0]
    return around + 0.03 * max(len(rows) / share, 1) / len(graph)


def lack_of_labels(graph: Graph, rows: Ints) -> Floats:
    """How many fewer labels lie around each node than is usual, in standard deviations.

    Around a node with few neighbours a gap says little, and in a dense group it says much. A label
    is judged without the fifth of them that it is in.
    """
    side, part = labelled_side(graph, rows), (_PARTS * node_keys(rows, graph.seed)).astype(int)
    marks = np.zeros((len(graph), _PARTS + 1 + _DRAWS), np.float32)
    marks[rows, part], marks[side, _PARTS] = 1, 1
    marks[side, -_DRAWS:] = np.random.default_rng(graph.seed).choice([-1, 1], (side.sum(), _DRAWS))
    around = graph.P.spread(graph.P @ marks, *_FAR_AROUND).astype(float)
    found, shown = around[:, :_PARTS].sum(axis=1), np.ones(len(graph))
    found[rows] -= around[rows, part]
    shown[rows] = 1 - 1 / _PARTS
    # The usual rate is that of the labels' own surroundings, so that a gap does not lower it.
    rate = shown * divide(found[rows].sum(), (shown * around[:, _PARTS])[rows].sum()).clip(max=0.99)
    variance = rate * (1 - rate) * (around[:, -_DRAWS:] ** 2).mean(axis=1)
    return divide(rate * around[:, _PARTS] - found, np.sqrt(abs(variance)))


def far_from(graph: Graph, marks: np.ndarray) -> Mask:
    """For each column of `marks`, the nodes that have no marked one within four steps."""
    return graph.spread(marks, 1, 4) == 0


def labelled_side(graph: Graph, rows: Ints) -> Mask:
    """All the nodes, less one side of a bipartite graph if the labels plainly avoid that side."""
    everyone, W = np.ones(len(graph), bool), graph.weights
    chances = len(rows) - len(np.unique(graph.component[rows]))
    if chances < _LABELS_ON_ONE_SIDE or W[rows][:, rows].nnz:
        return everyone
    # Each node has an even copy and an odd one, and every edge leads from one kind to the other.
    cover = connected_components(sparse.block_array([[None, W], [W, None]]), directed=False)[1]
    even, odd = np.isin(cover, cover[rows]).reshape(2, -1)
    return everyone if odd[rows].mean() > 0.5 else even | ~odd


def surroundings(graph: Graph, rows: Ints, share: float = 1) -> Floats:
    """A row of `ASPECTS` for each node, which says nothing of one that is itself among `rows`."""
    columns = np.zeros((len(graph), 2), np.float32)
    columns[:, 0], columns[rows, 1] = np.log1p(graph.P.n_neighbors), 1 / share
    near, usual = graph.P @ columns, max(len(rows) / share, 1) / len(graph)
    crowds = np.log(near[:, 1] + 0.3 * usual), np.log(label_density(graph, rows, share))
    return np.column_stack([columns[:, 0], near[:, 0], *crowds])


def patch_size(share: float) -> int:
    """How many nodes it takes to answer for one, if this share of all the nodes is known."""
    return max(_NODES_AROUND, int(_LABELS_AROUND / share) if share else 0)


def patch_around(
    centres: Iterable[N], neighbours: Callable[[N], Collection[N]], size: int
) -> list[N]:
    """The centres, all their neighbours, and up to `size` nodes in all by personalised PageRank.

    Each node passes its rank on once, the highest first (after Andersen, Chung and Lang 2006).
    """
    fresh = dict.fromkeys(centres, 1.0)
    found: dict[N, float] = {}
    waiting: dict[N, float] = defaultdict(float)
    while fresh:
        first = not found
        found |= fresh
        if len(found) >= size and not first:
            break
        for node, rank in fresh.items():
            beside = neighbours(node)
            share = _ONWARD * rank / max(len(beside), 1)
            for other in islice(beside, None if first else _EDGES_FOLLOWED):
                if other not in found:
                    waiting[other] += share
        count = len(waiting) if first else min(1 + len(found) // 2, size - len(found))
        fresh = {
            node: waiting.pop(node) for node in heapq.nlargest(count, waiting, waiting.__getitem__)
        }
    return list(found)


def rows_around(graph: Graph, centres: Ints, size: int) -> Ints:
    """`patch_around`, on a graph that has been read."""
    starts, ends = graph.weights.indptr, graph.weights.indices

    def neighbours(row: int) -> list[int]:
        return ends[starts[row] : starts[row + 1]].tolist()

    return np.array(patch_around(centres.tolist(), neighbours, size))
