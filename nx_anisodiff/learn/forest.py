"""A forest of extremely randomised trees, held in plain arrays."""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from nx_anisodiff._utils.threads import in_parallel
from nx_anisodiff.data.tasks import Numbers, Task
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints

from .learners import Sample, Trained, as_vote

# A tree splits on so many mixtures of the targets as well as on all, and much faster.
_AIMS = 8
# With fewer rows than the second number, a small class could not fill a leaf of the first.
_LEAF_SIZE, _ROWS_FOR_FULL_LEAVES = 2, 60


@dataclass(frozen=True, eq=False)
class Forest:
    """The trees lie end to end, each from one of the `roots`. See `trees` for their form."""

    name: str
    feature: Ints
    threshold: Floats
    child: Ints
    roots: Ints
    #: The mean of the targets in each leaf, in the order of the leaves; and among all the rows.
    values: Floats
    mean: Floats

    def __post_init__(self) -> None:
        """The compiled loops check no index, and a forest may come from a file."""
        nodes, leaf = np.arange(len(self.child)), self.threshold == np.inf
        onward = (nodes < self.child) & (self.child < len(nodes) - 1)
        if not (
            all(part.dtype == np.uint32 for part in (self.feature, self.child, self.roots))
            and self.feature.shape == self.threshold.shape == nodes.shape
            and self.roots.max() < len(nodes)
            and np.where(leaf, self.child == nodes, onward).all()
            and leaf.sum() == len(self.values)
        ):
            raise ValueError("These arrays are no forest.")

    def vote(self, X: Floats, task: Task) -> Floats:
        if self.feature.max() >= X.shape[1]:
            raise ValueError("The forest reads more columns than there are.")
        nodes = self.feature, self.threshold, self.child
        leaves = self._leaf[_descend(X, nodes, self.roots, np.arange(len(X))).T]
        shares = np.full(leaves.size, 1 / len(self.roots), np.float32)
        indptr = np.arange(len(X) + 1, dtype=np.int32) * len(self.roots)
        averaging = Csr((shares, leaves.ravel(), indptr), (len(X), len(self.values)))
        return as_vote(task, averaging @ self.values, self.mean)

    @cached_property
    def _leaf(self) -> Ints:
        return (self.threshold == np.inf).cumsum(dtype=np.int32) - 1


class _Tree(NamedTuple):
    #: The `feature`, `threshold` and `child` of each node.
    nodes: tuple[np.ndarray, ...]
    values: Floats
    gains: Floats
    #: The rows that it was not trained on, and their leaves.
    left_out: Ints
    leaf: Ints


def fit_forest(sample: Sample, blind: bool = False) -> Trained:
    """Each tree leaves a third of the rows out, so a third of the trees can speak for each row.

    A `blind` forest reads only what no label went into. It finds a role in a handful of rows,
    where the other is lost among the many votes.
    """
    columns = np.flatnonzero(sample.blind | (not blind))
    weights = (sample.weights / sample.weights.mean()).astype(np.float32)[:, np.newaxis] + 1e-6
    weighted = np.hstack([weights, weights * sample.task.known], dtype=np.float32)
    # Where there are no votes, the two forests would otherwise be the same.
    seed = sample.seed + 1 if blind and sample.blind.all() else sample.seed
    own = sample._replace(X=np.ascontiguousarray(sample.X[:, columns]), seed=seed)
    trees = in_parallel(partial(_plant, own, weighted), range(sample.n_trees))

    mean = weighted[:, 1:].sum(axis=0) / weights.sum()
    held_out = np.zeros((len(sample.X), len(mean)), np.float32)
    for tree in trees:
        held_out[tree.left_out] += tree.values[tree.leaf] - mean
    sizes, importance = (
        np.array([len(tree.nodes[0]) for tree in trees]),
        np.zeros(len(sample.blind)),
    )
    importance[columns] = sum(tree.gains for tree in trees)
    roots = (sizes.cumsum() - sizes).astype(np.uint32)
    feature, threshold, child, values = map(
        np.concatenate, zip(*((*tree.nodes, tree.values) for tree in trees), strict=True)
    )
    name = "trees on the nodes' descriptions" if blind else "trees on all the evidence"
    feature, child = columns.astype(np.uint32)[feature], child + roots.repeat(sizes)
    forest = Forest(name, feature, threshold, child, roots, values, mean)
    return Trained(forest, as_vote(sample.task, mean + 3 * held_out / len(trees), mean), importance)


def _plant(sample: Sample, weighted: Floats, number: int) -> _Tree:
    """`weighted` holds each row's weight, and then its targets times that."""
    from .trees import grow  # loads numba

    X, (n_rows, width), n_targets = sample.X, sample.X.shape, weighted.shape[1] - 1
    # Multiplying a key by a large number draws a new one, which rows that shared it still share.
    third = (sample.keys * (1009 + 7919 * (number // 3)) % 1 * 3).astype(int) == number % 3
    third &= not third.all()
    rng, aims = np.random.default_rng([sample.seed, number]), weighted
    if n_targets > _AIMS:
        mixing = np.zeros((1 + n_targets, 1 + _AIMS), np.float32)
        places = 1 + rng.permutation(n_targets), 1 + np.arange(n_targets) % _AIMS
        mixing[0, 0], mixing[places] = 1, rng.choice([-1, 1], n_targets)
        aims = weighted @ mixing
    nodes = tuple(np.empty(2 * n_rows, kind) for kind in (np.uint32, np.float32, np.uint32))
    values, gains = np.zeros((n_rows, n_targets), np.float32), np.zeros(width)
    leaf_size = sample.caution * _LEAF_SIZE * min(n_rows / _ROWS_FOR_FULL_LEAVES, 1.0)
    if isinstance(sample.task, Numbers):  # a leaf of one row would give its value away
        leaf_size = max(leaf_size, 1.01 * float(weighted[:, 0].max()))
    rows = np.flatnonzero(~third).astype(np.uint32)
    chance = rng.random(4 * width + 4099, np.float32)
    size = grow(X, (aims, weighted), rows, leaf_size, chance, (*nodes, values, gains))

    nodes, left_out = tuple(part[:size].copy() for part in nodes), np.flatnonzero(third)
    leaf = np.isinf(nodes[1]).cumsum() - 1
    found = leaf[_descend(X, nodes, np.zeros(1, np.uint32), left_out)[0]]
    return _Tree(nodes, values[: leaf[-1] + 1].copy(), gains, left_out, found)


def _descend(X: Floats, nodes: tuple[np.ndarray, ...], roots: Ints, rows: Ints) -> Ints:
    from .trees import descend

    leaves = np.empty((len(roots), len(rows)), np.uint32)
    descend(X, rows.astype(np.uint32), nodes, roots, leaves)
    return leaves
