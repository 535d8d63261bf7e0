"""Find the columns that give the labels away.

Such a column predicts the held-out labels perfectly, and says nothing of the other nodes. What
marks it is not how well it predicts, but that the labelled nodes and the others have different
values in it. A very good predictor that all the nodes have alike is kept.
"""

import re
from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np

from ..data import NodeTable
from ..data.embedding import dense
from ..linalg.matrices import Ints, Mask, every_so_often
from ..tasks import Task

_SAMPLE, _FEWEST = 2000, 10
# Of a wider matrix, only the columns that are filled unequally often are looked at.
_NARROW = 300
_OUR_OWN = re.compile(r"(.*_)?(prediction|confidence|held_out|score_.+)(_value_.+)?")


def leaking_columns(table: NodeTable, task: Task, asked: Mask) -> dict[Hashable, str]:
    """Each such column, by name or by place, and why. `asked` are the nodes to be predicted."""
    place = table.present.cumsum() - 1
    used = every_so_often(np.flatnonzero(table.present[task.rows]), _SAMPLE)
    others = place[every_so_often(np.flatnonzero(asked & table.present & ~task.labelled), _SAMPLE)]
    if min(len(used), (asked & ~task.labelled).sum()) < _FEWEST:
        return {}
    label = np.unique(task.given[used], axis=0, return_inverse=True)[1].ravel()
    found, copies = {}, []
    for name, codes in _coded(table, place[task.rows[used]], others):
        own, other = codes[: len(used)], codes[len(used) :]
        copy = _determines(label, own) and _determines(own, label) and np.ptp(own)
        usual = np.bincount(other).argmax() if len(other) else 0
        blank = not len(other) or np.mean(other != usual) < 0.005
        apart = np.isin(own, other).mean() < 0.1 < _repeats(own) and task.teaches
        # A copy of the labels may mark only a rare class, and look like the others elsewhere.
        least = (0.02 if copy else 0.2) + 3 / max(len(other), _FEWEST)
        if blank and np.mean(own != usual) > least:
            found[name] = "is filled in only where there is a label"
        elif apart and (_determines(label, own) or (_few_values(own) and _determines(own, label))):
            found[name] = "gives the labels away, and is different on the other nodes"
        if copy and name not in found:
            copies.append(name)
    # An earlier result agrees with the labels everywhere, but only its scores show what it is.
    earlier = len(found) > 1 or any(_OUR_OWN.fullmatch(str(name)) for name in found)
    ours = [name for name in copies if earlier or _OUR_OWN.fullmatch(str(name))]
    return found | dict.fromkeys(ours, "repeats the labels, as an earlier prediction does")


def _coded(table: NodeTable, labelled: Ints, others: Ints) -> Iterator[tuple[Hashable, Ints]]:
    """Each column at these rows, with a number for each distinct value and 0 for a gap."""
    rows: Any = np.append(labelled, others)
    if table.named:
        for name, column in table.values.iloc[rows].items():
            cells = column.map(repr, na_action="ignore") if column.dtype == object else column
            yield name, cells.factorize()[0] + 1
        return
    values, columns = table.values[rows], np.arange(0)
    if values.shape[1] <= _NARROW:
        columns = np.arange(values.shape[1])
    else:
        own, other = (
            part.nonzero()[1] for part in (values[: len(labelled)], values[len(labelled) :])
        )
        used, counts = np.unique(own, return_counts=True)
        columns = np.setdiff1d(used[counts > 0.2 * len(labelled)], other)
    for j, column in zip(columns.tolist(), dense(values[:, columns]).T, strict=True):
        yield j, np.unique(column, return_inverse=True)[1] + 1


def _determines(first: Ints, second: Ints) -> bool:
    """Whether nodes that agree in the first nearly always agree in the second."""
    pairs, counts = np.unique(np.column_stack([first, second]), axis=0, return_counts=True)
    commonest = np.zeros(first.max() + 1, int)
    np.maximum.at(commonest, pairs[:, 0], counts)
    return bool(commonest.sum() >= 0.97 * len(first))


def _few_values(codes: Ints) -> bool:
    """Unlike a measurement, which tells the label too where each record was entered twice."""
    return len(np.unique(codes)) <= len(codes) / _FEWEST


def _repeats(codes: Ints) -> float:
    return float(np.mean(np.bincount(codes)[codes] > 1))
