"""Split: which labels each prediction may see.

A prediction that has seen a node's own label says nothing about nodes without one. So during a fit,
labels come only from a `Split`. To test a whole fit, `without` gives it a split that does not hold
the hidden labels at all, so that nothing which it learns can depend on them.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .data import Data
from .graph import Graph
from .linalg.matrices import Floats, Ints, Mask, node_keys
from .tasks import Task

NEVER_HIDDEN = -1
# Labels count as crowded between these ratios of their labelled neighbours to other nodes'.
_CROWDED = 1.4, 2.0
# However many they are, fully crowded labels tell no more than so many scattered ones.
_WORTH_OF_A_CROWD = 25
# Each block of time counts for this share of the next.
_FADING = 0.7


class Labels(NamedTuple):
    """The labels that a model may be `taught` by, and those of them that lie on the graph."""

    taught: Task
    shown: Task


class Sampling(NamedTuple):
    """What the user has said of how the labels came about. Each has an entry for every node."""

    #: The nodes that the question is about.
    among: Mask | None = None
    #: When each node appeared.
    time: Floats | None = None
    #: Nodes with the same number are held out together.
    groups: Ints | None = None


@dataclass(frozen=True, eq=False)
class Split:
    """Label i is hidden in ``fold[i]``. Row f of the masks is for fold f, and the last for all."""

    task: Task
    fold: Ints
    taught: Mask
    shown: Mask
    #: What each label counts for.
    weights: Floats
    #: A random number for each label, which those of one group share.
    keys: Floats
    #: Whether the held-out labels see the others as any node does. Not so in time, or in a crowd.
    plain: bool = True
    in_time: bool = False
    #: The share of the `shown` labels that is left on the graph.
    share: float = 1.0

    @classmethod
    def of(cls, data: Data, task: Task, n_folds: int, sampling: Sampling) -> Self:
        seed, groups = data.graph.seed, sampling.groups
        leaders = _leaders(task, data.twins if groups is None else groups, whole=groups is None)
        keys, numbers = node_keys(leaders, seed + 1), np.arange(n_folds + 1)[:, np.newaxis]
        if sampling.time is not None:
            fold = _in_time(sampling.time[task.rows], leaders, n_folds)
            earlier, weights = fold < numbers, _FADING ** (n_folds - 1.0 - fold)
            # The future will differ in ways that no number of past labels can show.
            weights *= min(1, 2 / max(weights.sum(), 1) ** 0.5)
            first = np.full(task.strata.max(initial=0) + 1, n_folds)
            np.minimum.at(first, task.strata, fold)  # nothing can foresee the first of a class
            fold = np.where(fold > first[task.strata], fold, NEVER_HIDDEN)
            return cls(task, fold, earlier, earlier, weights, keys, plain=False, in_time=True)
        fold = _at_random(task.strata, leaders, n_folds, seed)
        split = cls(task, fold, fold != numbers, fold != numbers, np.ones(len(task)), keys)
        if not task.teaches:  # positives lie together because they are alike, however drawn
            return split
        return split._spaced(data.graph, crowding(data.graph, task, sampling.among))

    @classmethod
    def whole(cls, task: Task) -> Self:
        """A split that hides nothing."""
        ones, everything = np.ones(len(task)), np.ones((1, len(task)), bool)
        return cls(task, np.full(len(task), NEVER_HIDDEN), everything, everything, ones, ones)

    @property
    def labels(self) -> Labels:
        """Those for the answer itself."""
        return self._labels(-1)

    def folds(self) -> Iterator[tuple[int, Mask]]:
        """The number of each fold that has something to learn from, and the labels it hides."""
        for number in reversed(range(len(self.taught) - 1)):
            if (hidden := self.fold == number).any() and self.taught[number].any():
                yield number, hidden

    def trials(self) -> Iterator[tuple[Labels, Mask]]:
        """For each fold, the labels that it may see and the labels that it is asked for."""
        return ((self._labels(number), hidden) for number, hidden in self.folds())

    def without(self, number: int) -> Self:
        """The split of what this fold may see, as if no other label had ever been given."""
        kept, shown = self.taught[number], self.shown & self.shown[number]
        masks, rest = (self.taught[:, kept], shown[:, kept]), (self.weights[kept], self.keys[kept])
        task, fold = self.task.subset(kept), self.fold[kept]
        return type(self)(task, fold, *masks, *rest, self.plain, self.in_time, self.share)

    def thinned(self, share: float) -> Self:
        """The same, with only a share of the labels left on the graph.

        The held-out labels can then say no more of those few than all the folds together show.
        """
        worth = min(1, share * (len(self.taught) - 1)) or 1
        return replace(self, share=share, weights=worth * self.weights)

    def _labels(self, row: int) -> Labels:
        taught, shown = self.task.subset(self.taught[row]), self.task.subset(self.shown[row])
        if self.share < 1:
            # Each fold draws its own, or else a fit would learn where a few labels happen to lie.
            keys = node_keys(shown.rows, int(taught.rows.sum()))
            shown = shown.subset(_some_of_each(shown.strata, keys, self.share))
        return Labels(taught, shown)

    def _spaced(self, graph: Graph, crowded: float) -> Self:
        """Take the labels beside the hidden ones off the graph too, as far as they are `crowded`.

        Else a fit would learn how labels are linked to each other, which the other nodes are not.
        """
        if not crowded:
            return self
        task, shown = self.task, self.shown.copy()
        hidden = task.placed((~self.taught[:-1]).T.astype(np.float32))
        for fold, beside in enumerate((graph.P @ hidden)[task.rows].T > 0):
            chance = np.where(shown[fold], node_keys(task.rows, graph.seed + 2 + fold), -1)
            luckiest = np.zeros(task.strata.max() + 1)  # one of each class stays
            np.maximum.at(luckiest, task.strata, chance)
            shown[fold] &= ~beside | (chance >= np.minimum(crowded, luckiest[task.strata]))
        worth = min(1, _WORTH_OF_A_CROWD / len(task)) ** crowded
        return replace(self, shown=shown, weights=worth * self.weights, plain=False)


def crowding(graph: Graph, task: Task, among: Mask | None) -> float:
    """From 0 if labels are linked to labels as often as other nodes are, to 1 if far more often."""
    if sparse.issparse(graph.weights) and not graph.weights[task.rows][:, task.rows].nnz:
        return 0
    near, linked = (graph.P @ task.labelled[:, np.newaxis])[:, 0], graph.degree > 0
    others = graph.reached_from(task.rows) & ~task.labelled & (True if among is None else among)
    if not (others.any() and (n_linked := np.count_nonzero(near[task.rows]))):
        return 0
    # If each class is sampled at a rate of its own, all the nodes are at the rates' harmonic mean.
    own, strata = near[task.labelled & linked], task.strata[linked[task.rows]]
    rates = (np.bincount(strata, own) + 5 * own.mean()) / (np.bincount(strata) + 5)
    surely = (1 - 2 / n_linked**0.5) / np.mean(1 / rates[strata])
    usual = near[others].mean() + 1 / others.sum() ** 0.5 * near[task.rows].std()
    return float(np.interp(surely, np.multiply(_CROWDED, usual), [0, 1]))


def _leaders(task: Task, groups: Ints | None, whole: bool) -> Ints:
    """The first labelled node of each label's group. If `whole`, a group needs all labelled.

    Where some twins have no label, the labelled ones are a fair guide to them.
    """
    if groups is None:
        return task.rows
    _, first, which, counts = np.unique(groups[task.rows], True, True, True)
    together = (counts[which] == np.bincount(groups)[groups[task.rows]]) | (not whole)
    return np.where(together, task.rows[first[which]], task.rows)


def _at_random(strata: Ints, leaders: Ints, n_folds: int, seed: int) -> Ints:
    """Each stratum is spread evenly over the folds, and its only member is never hidden.

    A stratum is shuffled by keys that belong to the nodes, and cut into runs. One label more then
    moves only the few at the cuts, so that the result hardly changes.
    """
    nodes, first, which = np.unique(leaders, return_index=True, return_inverse=True)
    mixed = np.mean(strata[first][which] != strata) > 0.1 if len(nodes) else False
    strata = strata[first] * (not mixed)
    order, sizes = np.lexsort((node_keys(nodes, seed), strata)), np.bincount(strata)
    rank = np.empty(len(order), int)
    rank[order] = np.arange(len(order)) - (sizes.cumsum() - sizes)[strata[order]]
    fold = (rank * n_folds // sizes[strata] + strata) % n_folds
    return np.where(sizes[strata] > 1, fold, NEVER_HIDDEN)[which]


def _some_of_each(strata: Ints, keys: Floats, share: float) -> Ints:
    """The places of a share of each stratum, and of at least one unless the share is 0."""
    order, sizes = np.lexsort((keys, strata)), np.bincount(strata)
    rank = np.arange(len(order)) - (sizes.cumsum() - sizes)[strata[order]]
    return np.sort(order[rank < np.maximum((share * sizes).round(), share > 0)[strata[order]]])


def _in_time(times: Floats, leaders: Ints, n_folds: int) -> Ints:
    """Blocks of labels in order of time. The first has nothing before it, and is never hidden."""
    latest = np.full(leaders.max(initial=0) + 1, -np.inf)
    np.maximum.at(latest, leaders, times)
    times = latest[leaders]
    # Labels of one moment stay together, in the block that holds their middle.
    middle: Any = sum(np.sort(times).searchsorted(times, side) for side in ("left", "right")) / 2
    # The later blocks are shorter, so that the last is predicted much as the future will be.
    blocks = ((n_folds + 1) * (1 - (1 - middle / max(len(times), 1)) ** (2 / 3))).astype(int)
    return np.where(
        times > times.min(initial=np.inf), np.maximum(blocks - 1, NEVER_HIDDEN), NEVER_HIDDEN
    )
