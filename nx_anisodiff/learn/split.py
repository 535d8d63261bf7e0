"""Split: which labels each prediction may see.

A prediction that has seen a node's own label says nothing about nodes without one. So during a fit,
labels come only from a `Split`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from nx_anisodiff.data import Data, Sampling
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, node_keys

_NEVER_HIDDEN = -1
#: For a method that does not choose their number itself.
N_FOLDS = 5
# Labels count as crowded between these ratios of their labelled neighbours to other nodes'.
_CROWDED = 1.4, 2.0
# However many they are, fully crowded labels tell no more than so many scattered ones.
_WORTH_OF_A_CROWD = 25
# A block of time adds so many labels to the earlier ones, or this share of them if that is more.
_SMALLEST_BLOCK, _GROWTH = 6, 0.5
# Each block counts for this share of the next.
_FADING = 0.7
# If groups or times leave a smaller share of the labels to test on, folds are drawn at random.
_LEAST_USABLE = 0.2
_PROBES = 2000

#: Gives each time the number of its block. The first has nothing before it, and is never hidden.
Blocks = Callable[[Floats, int], Ints]


@dataclass(frozen=True, eq=False, kw_only=True)
class Split:
    """Label i is hidden in ``fold[i]``. Row f of the masks is for fold f, and the last for all."""

    task: Task
    fold: Ints
    #: The labels that a model may be taught by, and those of them that lie on the graph.
    taught: Mask
    shown: Mask
    #: What each label counts for.
    weights: Floats
    #: A random number for each label, which those of one group share.
    keys: Floats
    #: Some nodes without a label. The folds predict them in turns, to compare with the labels.
    probes: Ints
    #: Only under "random" do the held-out labels see the others as any node does. Under "one
    #: batch" they teach, but say nothing of the other groups or the later times that are asked for.
    kind: Literal["random", "crowded", "time", "one batch"]

    @classmethod
    def of(
        cls, data: Data, task: Task, n_folds: int, sampling: Sampling, blocks: Blocks | None = None
    ) -> Self:
        """If the data has a timeline, the folds are the `blocks` of time, if any are given."""
        timeline = data.timeline if blocks else None
        seed, groups = data.graph.seed, sampling.groups
        twins = groups is None and not timeline
        leaders = _leaders(task, data.twins if twins else groups, whole=twins)
        fold, numbers = _at_random(task.strata, leaders, n_folds, seed), np.c_[: n_folds + 1]
        asked = ~task.labelled if sampling.among is None else ~task.labelled & sampling.among
        probes = np.flatnonzero(asked)
        split = cls(
            task=task,
            fold=fold,
            taught=fold != numbers,
            shown=fold != numbers,
            weights=np.ones(len(task)),
            keys=node_keys(leaders, seed + 1),
            probes=probes[np.argsort(node_keys(probes, seed + 1))[:_PROBES]],
            kind="random",
        )
        if timeline and blocks:
            latest = np.full(len(data), -np.inf)
            np.maximum.at(latest, leaders, timeline.nodes[task.rows])
            split = split._in_time(blocks(latest[leaders], n_folds))
        elif task.teaches:  # positives lie together because they are alike, however drawn
            split = split._spaced(data.graph, _crowding(data.graph, task, asked))
        if (timeline or groups is not None) and split._is_lopsided:
            plain = cls.of(data, task, n_folds, Sampling(sampling.among))
            return replace(plain, kind="one batch")
        return split

    @cached_property
    def nodes(self) -> Ints:
        """All the nodes that some fold is asked for: the known ones, and then the probes."""
        return np.append(self.task.rows, self.probes)

    def folds(self) -> list[int]:
        """The number of each fold that hides something, and has something to learn from."""
        numbers = reversed(range(len(self.taught) - 1))
        return [n for n in numbers if (self.fold == n).any() and self.taught[n].any()]

    def asked(self, number: int) -> Mask:
        """Which of the `nodes` this fold is asked for."""
        turns = np.arange(len(self.probes)) % (len(self.taught) - 1)
        return np.append(self.fold, turns) == number

    def labels(self, number: int = -1) -> tuple[Task, Task]:
        """The labels that a fold is shown and taught. By default, those for the answer itself."""
        return self.task.subset(self.shown[number]), self.task.subset(self.taught[number])

    def end(self, data: Data, number: int) -> float:
        """When a block of time closes. Its labels are predicted from the data as of then."""
        assert data.timeline
        seen = self.taught[number] | (self.fold == number)
        return float(data.timeline.nodes[self.task.rows[seen]].max())

    def later(self, data: Data, number: int) -> Mask:
        """The nodes that this fold does not see, since they came after it."""
        if not (data.timeline and self.kind == "time"):
            return np.zeros(len(data), bool)
        return data.timeline.nodes > self.end(data, number)

    def ends(self, data: Data) -> Floats:
        """For each label, the `end` of its block, or NaN if it is never hidden."""
        ends = np.full(len(self.taught), np.nan)
        ends[self.folds()] = [self.end(data, number) for number in self.folds()]
        return ends[self.fold]

    def ages(self, data: Data) -> tuple[Floats, Floats]:
        """How old each label was when its block closed, and how old the probes are now."""
        assert data.timeline
        times = data.timeline.nodes
        return self.ends(data) - times[self.task.rows], data.timeline.latest - times[self.probes]

    @property
    def _is_lopsided(self) -> bool:
        """Whether nearly all the labels are never hidden, or are hidden with none to learn from."""
        usable = sum(min((self.fold == n).sum(), self.taught[n].sum()) for n in self.folds())
        return bool(usable < _LEAST_USABLE * len(self.task))

    def _in_time(self, block: Ints) -> Self:
        n_folds, strata = block.max(initial=0) + 1, self.task.strata
        earlier, weights = block < np.c_[: n_folds + 1], _FADING ** (n_folds - 1.0 - block)
        first = np.full(strata.max(initial=0) + 1, n_folds)
        np.minimum.at(first, strata, block)  # nothing can foresee the first of a class
        fold = np.where(block > first[strata], block, _NEVER_HIDDEN)
        return replace(self, fold=fold, taught=earlier, shown=earlier, weights=weights, kind="time")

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
        return replace(self, shown=shown, weights=worth * self.weights, kind="crowded")


def _crowding(graph: Graph, task: Task, asked: Mask) -> float:
    """From 0 if labels are linked to labels as often as the `asked` are, to 1 if far more."""
    near, linked = (graph.P @ task.labelled[:, np.newaxis])[:, 0], graph.degree > 0
    others = graph.reached_from(task.rows) & asked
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
    strata = np.zeros_like(first) if mixed else strata[first]
    order, sizes = np.lexsort((node_keys(nodes, seed), strata)), np.bincount(strata)
    rank = np.empty(len(order), int)
    rank[order] = np.arange(len(order)) - (sizes.cumsum() - sizes)[strata[order]]
    fold = (rank * n_folds // sizes[strata] + strata) % n_folds
    return np.where(sizes[strata] > 1, fold, _NEVER_HIDDEN)[which]


def shrinking_blocks(times: Floats, n_folds: int) -> Ints:
    """To learn from: the later blocks are shorter, so that the last is much like the future."""
    # Labels of one moment stay together, in the block that holds their middle.
    ordered = np.sort(times)
    middle = (ordered.searchsorted(times) + ordered.searchsorted(times, "right")) / 2
    blocks = ((n_folds + 1) * (1 - (1 - middle / max(len(times), 1)) ** (2 / 3))).astype(int)
    later = times > times.min(initial=np.inf)
    return np.where(later, np.maximum(blocks - 1, _NEVER_HIDDEN), _NEVER_HIDDEN)


def growing_blocks(times: Floats, n_folds: int = 0) -> Ints:
    """To be judged by: as many as it takes, so that no block's end depends on a later label."""
    ordered, ends, n = np.sort(times), [], 0
    while (n := n + max(_SMALLEST_BLOCK, int(_GROWTH * n))) < len(times):
        ends.append(ordered[n - 1])
        n = int(ordered.searchsorted(ends[-1], "right"))
    return np.searchsorted(ends, times) + _NEVER_HIDDEN
