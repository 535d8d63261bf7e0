"""Compiled loops that grow and apply extremely randomised trees (Geurts, Ernst and Wehenkel 2006).

A tree tries one random threshold in each column, and keeps the best. These loops try all the
columns at once in vector registers, and the trees are plain arrays that a model file can hold.

Node k sends a row to node ``child[k]`` if its column ``feature[k]`` is at most ``threshold[k]``,
and else to the node after that. A leaf is its own child, and has an infinite threshold.
"""

import numpy as np

from nx_anisodiff.graph.linalg.jit import compiled
from nx_anisodiff.graph.linalg.simd import Array

# A split tries this share of the columns. With fewer, it misses the few that tell roles apart.
_COLUMNS_TRIED = 0.6
# A cut lies this far above two equal values, so that rounding cannot part their like.
_MARGIN = np.float32(1e-4)
_TRIES, _ROWS_AT_ONCE = 3, 32


@compiled
def grow(
    X: Array,
    targets: tuple[Array, Array],
    rows: Array,
    leaf_weight: float,
    chance: Array,
    tree: tuple[Array, ...],
) -> int:
    """Split the `rows` again and again, and count the nodes. `chance` holds numbers below 1.

    Each of the `targets` holds a row's weight and then some values times that: those whose squared
    error is to fall, and those whose means the leaves keep.
    """
    (aims, kept), (feature, threshold, child, values, gains) = targets, tree
    starts, stops = np.zeros(len(child), np.int32), np.full(len(child), len(rows), np.int32)
    room = np.empty((aims.shape[1] + 2, X.shape[1]), np.float32)
    total, n_nodes, n_leaves, drawn = np.empty(aims.shape[1], np.float32), 1, 0, 0
    for node in range(len(child)):
        if node == n_nodes:
            break
        own, column, n_below = rows[starts[node] : stops[node]], -1, 0
        for _ in range(_TRIES if _worth_splitting(aims, own, total, leaf_weight) else 0):
            drawn = (drawn + 7919) % (len(chance) - 2 * X.shape[1] - 2)
            column = _best_column(X, aims, own, total, leaf_weight, chance[drawn:], room)
            if column >= 0:
                break
        for k in range(len(own) if column >= 0 else 0):
            below = X[own[k], column] <= room[-1, column]
            own[k], own[n_below] = own[n_below], own[k]
            n_below += below

        if 0 < n_below < len(own):
            feature[node], threshold[node], child[node] = column, room[-1, column], n_nodes
            gains[column] += room[-2, column]
            starts[n_nodes], stops[n_nodes + 1] = starts[node], stops[node]
            stops[n_nodes] = starts[n_nodes + 1] = starts[node] + n_below
            n_nodes += 2
        else:
            feature[node], threshold[node], child[node] = 0, np.inf, node
            for i in own:
                for c in range(values.shape[1]):
                    values[n_leaves, c] += kept[i, 1 + c] / total[0]
            n_leaves += 1
    return n_nodes


@compiled
def _worth_splitting(aims: Array, rows: Array, total: Array, leaf_weight: float) -> bool:
    """Whether these rows differ, and can fill two leaves. Their sums are left in `total`."""
    squares = explained = 0.0
    for a in range(len(total)):
        total[a] = 0
        for i in rows:
            total[a] += aims[i, a]
            squares += aims[i, a] * aims[i, a] / aims[i, 0]
        explained += total[a] * total[a] / total[0]
    return bool(total[0] >= 2 * leaf_weight and squares - explained > 1e-5 * squares)


@compiled
def _best_column(
    X: Array, aims: Array, rows: Array, total: Array, leaf_weight: float, chance: Array, room: Array
) -> int:
    """The column whose cut saves most, or -1. The last two rows of `room` get savings and cuts."""
    width, zero, saving, cuts = X.shape[1], np.float32(0), room[-2], room[-1]
    first, second = X[rows[int(chance[0] * len(rows))]], X[rows[int(chance[1] * len(rows))]]
    between, allowed = chance[2:], chance[2 + width :]
    for a in range(len(room)):
        for j in range(width):
            room[a, j] = zero
    for j in range(width):
        cuts[j] = first[j] + between[j] * (second[j] - first[j]) + _MARGIN
    for i in rows:
        x = X[i]
        for a in range(len(total)):
            aim, above = aims[i, a], room[a]
            for j in range(width if aim != 0 else 0):
                above[j] += aim if x[j] > cuts[j] else zero

    weight, all_weight, least = room[0], total[0], np.float32(0.999 * leaf_weight)
    for a in range(1, len(total)):
        above, mean = room[a], total[a] / all_weight
        for j in range(width):
            excess = above[j] - mean * weight[j]
            saving[j] += excess * excess
    for j in range(width):
        rest = all_weight - weight[j]
        usable = (min(weight[j], rest) >= least) & (allowed[j] < np.float32(_COLUMNS_TRIED))
        scaled = saving[j] * all_weight / (weight[j] * rest)
        saving[j] = scaled if usable else zero
    best, column = zero, -1
    for j in range(width):
        if saving[j] > best:
            best, column = saving[j], j
    return column


@compiled
def descend(X: Array, rows: Array, tree: tuple[Array, ...], roots: Array, leaves: Array) -> None:
    """Find each row's leaf below each root. Rows go in step, so that their waits overlap."""
    feature, threshold, child = tree
    for start in range(0, len(rows), _ROWS_AT_ONCE):
        some = rows[start : start + _ROWS_AT_ONCE]
        for t in range(len(roots)):
            at, moved = leaves[t, start : start + _ROWS_AT_ONCE], True
            for k in range(len(some)):
                at[k] = roots[t]
            while moved:
                moved = False
                for k in range(len(some)):
                    node = at[k]
                    at[k] = child[node] + (X[some[k], feature[node]] > threshold[node])
                    moved |= at[k] != node
