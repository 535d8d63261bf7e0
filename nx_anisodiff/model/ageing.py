"""Training in time: whether old nodes look unlike new ones, and each fold as it once looked."""

from dataclasses import replace

import numpy as np

from ..data import Data
from ..linalg.matrices import Ints, divide
from ..sources import Fold, View
from ..sources.edges import edge_summaries
from ..sources.neighbourhood import structure_of
from ..split import Split

# By chance, a column follows the order of time this closely about once in 100,000 tries.
_STANDARD_ERRORS = 4.4


def age_shows(data: Data, nodes: Ints) -> bool:
    """Whether any count or summary of these nodes' edges goes with when they came."""
    from scipy.stats import rankdata

    assert data.timeline
    if not data.linked:
        return False
    parts = [piece.values for piece in structure_of(data)]
    parts += edge_summaries(data).values() if data.schema.edge_columns else []
    columns = [data.timeline.nodes[nodes], *(part[nodes].round(4) for part in parts)]
    ranks = rankdata(np.column_stack(columns), axis=0)
    ranks = divide(ranks - ranks.mean(axis=0), ranks.std(axis=0))
    return bool(abs(ranks[:, 0] @ ranks[:, 1:]).max() > _STANDARD_ERRORS * len(nodes) ** 0.5)


def fold_as_of(view: View, split: Split, number: int) -> tuple[View, Ints]:
    """The view of one fold when its block closed, and where ``split.nodes`` lie in that.

    The hidden nodes get no edge at a greater age than the open nodes have reached, rank for rank.
    """
    data, [fold], hidden = view.data, view.folds, split.fold == number
    assert data.timeline
    assert fold.taught is not None
    ends, (then, now) = np.full(len(data), split.end(data, number)), split.ages(data)
    if len(now):
        ranks = np.sort(then[hidden]).searchsorted(then[hidden], "right") / hidden.sum()
        nodes, ages = split.task.rows[hidden], np.quantile(now, ranks, method="higher")
        ends[nodes] = np.minimum(ends[nodes], data.timeline.nodes[nodes] + ages)
    rows, past = data.as_of(ends)
    own = Fold(fold.shown.part(rows), fold.taught.part(rows), fold.memory)
    place = rows.searchsorted(split.nodes).clip(max=len(rows) - 1)
    return replace(view, data=past, folds=[own]), place
