"""Training in time: whether old nodes look unlike new ones, and each fold as it once looked."""

from dataclasses import replace

import numpy as np

from nx_anisodiff.data import Data
from nx_anisodiff.graph.linalg.matrices import Ints, Mask, divide

from .sources import Fold, View
from .sources.edges import edge_summaries
from .sources.neighbourhood import structure_of
from .split import Split

# By chance, a column follows the order of time this closely about once in 100,000 tries.
_STANDARD_ERRORS = 4.4


def age_shows(data: Data, split: Split, among: Mask | None) -> bool:
    """Whether the known nodes have gained edges with age that the open ones cannot have yet."""
    # The first test also settles the scales of those columns on the whole graph, for all the folds.
    return data.linked and (
        _go_with_time(data, split.nodes) or _a_kind_comes_late(data, split, among)
    )


def _a_kind_comes_late(data: Data, split: Split, among: Mask | None) -> bool:
    """Whether some type or value of the edges comes later in life than most open nodes are old.

    Chargebacks do, and can give a rare class away though they are too few to show in any count.
    """
    timeline, links = data.timeline, data.links
    if not (timeline and links and timeline.edges is not None and len(split.probes)):
        return False
    alike = True if among is None else among | split.task.labelled
    born, usual = np.where(alike, timeline.nodes, -np.inf), np.median(split.ages(data)[1])
    came = timeline.came(links.tails, links.heads, timeline.edges)
    late = came - usual > np.maximum(born[links.tails], born[links.heads])
    names = (own.column.name for own in data.schema.edge_columns if own.column.kind != "date")
    for codes in links.types, *(data.edge_values[name].codes for name in names):
        kinds = codes.astype(int) + 1
        expected = np.bincount(kinds) * late.mean()
        if (np.bincount(kinds, late) - expected > _STANDARD_ERRORS * (expected + 1) ** 0.5).any():
            return True
    return False


def _go_with_time(data: Data, nodes: Ints) -> bool:
    """Whether any count or summary of these nodes' edges goes with when they came."""
    from scipy.stats import rankdata

    assert data.timeline
    parts = [piece.values for piece in structure_of(data)]
    parts += edge_summaries(data).values() if data.schema.edge_columns else []
    columns = [data.timeline.nodes[nodes], *(part[nodes].round(4) for part in parts)]
    ranks = rankdata(np.column_stack(columns), axis=0)
    ranks = divide(ranks - ranks.mean(axis=0), ranks.std(axis=0))
    return bool(abs(ranks[:, 0] @ ranks[:, 1:]).max() > _STANDARD_ERRORS * len(nodes) ** 0.5)


def fold_as_of(view: View, split: Split, number: int) -> tuple[View, Ints]:
    """The view of one fold when its block closed, and where ``split.nodes`` lie in that.

    It is to learn from, so the hidden nodes are given the ages that the open ones have now: the
    view is taken as much later as the youngest of those is old, and none outlives its like in rank.
    """
    data, [fold], hidden = view.data, view.folds, split.fold == number
    assert data.timeline
    assert fold.taught is not None
    ends, (then, now) = np.full(len(data), split.end(data, number)), split.ages(data)
    if len(now):
        ends += now.min()
        ranks = np.sort(then[hidden]).searchsorted(then[hidden], "right") / hidden.sum()
        nodes, ages = split.task.rows[hidden], np.quantile(now, ranks, method="higher")
        ends[nodes] = np.minimum(ends[nodes], data.timeline.nodes[nodes] + ages)
    rows, past = data.as_of(ends)
    own = Fold(fold.shown.part(rows), fold.taught.part(rows), fold.memory)
    place = rows.searchsorted(split.nodes).clip(max=len(rows) - 1)
    return replace(view, data=past, folds=[own]), place
