"""Whether the other nodes lie further from the labels than the held-out labels did.

Held-out labels can vouch only for nodes like themselves. When the labels sit together in one corner
of the graph, each has another close by, and most of the other nodes do not.
"""

import numpy as np

from ..graph import Graph
from ..linalg.matrices import Floats, Ints
from ..targets import Targets
from . import constants as k
from .crossfit import NEVER_HIDDEN

# On a graph where labels lie further apart than this, distance is not judged.
_MAX_STEPS = 30


def crowding(graph: Graph, targets: Targets, fold: Ints) -> float:
    """From 0 if the labels are scattered as if at random, to 1 if they sit together in patches.

    It counts the held-out labels that have more labels near them than nine in ten unlabelled nodes.
    """
    others = np.flatnonzero(graph.reached_from(targets.rows) & ~targets.labelled)
    hidden = np.flatnonzero(fold != NEVER_HIDDEN)
    if min(len(others), len(hidden)) < k.LABELS_TO_LEARN:
        return 0
    shown = targets.placed((fold[:, np.newaxis] != np.arange(fold.max() + 1)).astype(np.float32))
    near = graph.P @ graph.P.spread(shown, k.SHORT_ALPHA, k.SHORT_STEPS)
    many = 1.001 * np.quantile(near[others], 0.9, axis=0)  # rounding must not break a tie
    crowded = near[targets.rows[hidden], fold[hidden]] > many[fold[hidden]]
    return float(np.interp(crowded.mean(), k.CROWDED_SHARES, [0, 1]))


def familiarity(graph: Graph, targets: Targets, fold: Ints) -> Floats:
    """1 as far out as the held-out labels lay and a step more, falling to 0 at twice that."""
    hidden = np.flatnonzero(fold != NEVER_HIDDEN)
    familiar, connected = np.ones(len(graph)), graph.reached_from(targets.rows)
    if not len(hidden):
        return familiar
    # A column for the labels that each fold is shown, and a last one for all of them.
    arrived = np.zeros((len(graph), fold.max() + 2), bool)
    arrived[targets.rows] = fold[:, np.newaxis] != np.arange(fold.max() + 2)
    waiting = np.zeros(len(targets), bool)
    for number in np.unique(fold[hidden]):
        waiting |= (fold == number) & graph.reached_from(arrived[:, number])[targets.rows]
    if not waiting.any():
        return familiar

    reach = 0
    while reach == 0 or waiting.any():
        if reach == _MAX_STEPS:
            return familiar
        arrived, reach = arrived | (graph.P @ arrived > 0), reach + 1
        waiting &= ~arrived[targets.rows, fold]
    near = arrived[:, -1:]
    for _ in range(reach + 1):
        if not (beyond := connected & ~(near := near | (graph.P @ near > 0))[:, 0]).any():
            break
        familiar[beyond] -= 1 / (reach + 1)
    return familiar.clip(min=0)
