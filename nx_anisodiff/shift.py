"""How the labelled nodes differ from those that the question is about.

People label the old nodes, the well-known ones, or one batch. A logistic regression that tells the
two kinds apart gives the odds by which each label must count, if together they are to stand for the
others (importance weighting, Shimodaira 2000). Only where the labels lie goes into it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .graph import Graph
from .linalg.matrices import Floats, Ints, Mask, divide, every_so_often
from .linalg.regression import logistic
from .linalg.threads import one_core

#: What the columns of `surroundings` mean, where they are higher and where lower.
ASPECTS = [
    ("have more neighbours", "have fewer neighbours"),
    ("have better connected neighbours", "have less connected neighbours"),
    ("are more often linked to labels", "are less often linked to labels"),
    ("lie closer to other labels", "lie further from other labels"),
]
#: Those columns that are logarithms of how densely the labels lie.
LABELS_NEARBY = slice(2, 4)
# Labels that are drawn at random gain fewer nats than this, about 99 times in 100.
_BY_CHANCE = 12.0
_SAMPLE, _LABELS_ON_ONE_SIDE = 4000, 20


def label_density(graph: Graph, rows: Ints, share: float = 1) -> Floats:
    """The labelled share of the nodes nearby, if `rows` are this `share` of the labels."""
    marks = np.zeros((len(graph), 1), np.float32)
    marks[rows] = 1 / share
    around = 0.36 * graph.P.spread(graph.P @ marks, 0.7, 4)[:, 0]
    return around + 0.03 * max(len(rows) / share, 1) / len(graph)


def far_from(graph: Graph, rows: Ints) -> Mask:
    """The nodes that have none of `rows` within four steps."""
    marks = np.zeros((len(graph), 1), np.float32)
    marks[rows] = 1
    return graph.P.spread(marks, 1, 4)[:, 0] == 0


def labelled_side(graph: Graph, rows: Ints) -> Mask:
    """All the nodes, less one side of a bipartite graph if the labels plainly avoid that side."""
    everyone, W = np.ones(len(graph), bool), graph.weights
    chances = len(rows) - len(np.unique(graph.component[rows]))
    if chances < _LABELS_ON_ONE_SIDE or not sparse.issparse(W) or W[rows][:, rows].nnz:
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


@dataclass(frozen=True, eq=False)
class Shift:
    """The log odds of being an open node are ``rows @ slopes``, up to a constant."""

    slopes: Floats
    #: How far the labelled nodes lie above the others in each column, in standard deviations.
    gaps: Floats

    @classmethod
    def between(cls, labelled: Floats, others: Floats) -> Self:
        """No shift at all, unless there is more of it than chance would make."""
        parts = [rows[every_so_often(np.arange(len(rows)), _SAMPLE)] for rows in (labelled, others)]
        nothing = np.zeros(labelled.shape[1])
        if min(map(len, parts)) < 2:
            return cls(nothing, nothing)
        X = np.vstack(parts).astype(float)
        scale = divide(1, np.sqrt((parts[0].var(axis=0) + parts[1].var(axis=0)) / 2 + 1e-4))
        X = (X - X.mean(axis=0)) * scale
        is_open = np.repeat([0, 1], [len(part) for part in parts])
        sizes = np.bincount(is_open)
        with one_core():
            model = logistic(X, np.eye(2)[is_open], sizes.min() / sizes[is_open], 1.0)
        slopes = model[:-1, 1] - model[:-1, 0]
        logits = X @ slopes + model[-1, 1] - model[-1, 0]
        losses = np.logaddexp(0, np.where(is_open, -logits, logits))
        # Balanced classes of these sizes carry as much evidence as so many nodes.
        worth = 4 * sizes.prod() / sizes.sum()
        gain = worth * (np.log(2) - np.mean(np.bincount(is_open, losses) / sizes))
        trust = max(0, 1 - (_BY_CHANCE / gain) ** 2) if gain > 0 else 0
        return cls(trust * slopes * scale, scale * (parts[0].mean(axis=0) - parts[1].mean(axis=0)))

    def __bool__(self) -> bool:
        return bool(self.slopes.any())

    def weights(self, labelled: Floats) -> Floats:
        """They sum to the equal labels that they are worth. The largest are cut (Ionides 2008)."""
        odds = labelled @ self.slopes
        odds = np.exp(odds - odds.max(initial=-np.inf))
        odds = odds.clip(1e-6, odds.sum() / max(len(odds), 1) ** 0.5)
        return odds * divide(odds.sum(), (odds**2).sum())
