"""Run the stack from end to end, for any kind of targets, and blend it with a favourite."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..graph import Graph
from ..linalg.matrices import Floats, Ints, Mask, unit_sum_rows
from ..targets import Classes, Tags, Targets
from . import constants as k
from .blend import blend
from .crossfit import NEVER_HIDDEN, HeldOut, cross_fit
from .description import Columns, describe
from .distance import crowding
from .evidence import gather
from .learners import BOOSTING, FOREST, LINEAR, Learner
from .stack import Evidence, Stack


@dataclass(frozen=True, eq=False)
class Learned:
    """The learners' part of the answer. With the favourite's share of its own, it is the whole."""

    scores: Floats
    favourite_share: float
    #: For the known nodes that were used, with the favourite blended in.
    held_out: Floats
    #: How much each piece of evidence counts in the whole answer, by its name and its source.
    importance: dict[tuple[str, str], float]
    learners: list[str]

    def in_words(self, favourite: dict[str, float]) -> str:
        """The shares of the answer, given those within the favourite."""
        parts = {name: self.favourite_share * share for name, share in favourite.items()}
        stack = f"the stack of {', '.join(self.learners)}" if self.learners else "a constant"
        return in_words(parts | {stack: 1 - self.favourite_share})


def in_words(shares: dict[str, float]) -> str:
    ranked = sorted(shares.items(), key=lambda part: -part[1])
    return "; ".join(f"{share:.0%} {name}" for name, share in ranked if share >= 0.05)


def learn(
    graph: Graph,
    targets: Targets,
    fold: Ints,
    used: Mask,
    weights: Floats,
    *,
    favourite: Floats | None,
    extra: Iterable[tuple[Columns, Callable[[], Floats]]] = (),
    learner: Learner | None = None,
) -> Learned:
    """Train on the `used` known nodes, with these `weights`, and predict the unknown ones.

    `favourite` holds the held-out rows of the prediction to beat. Each of `extra` is further
    evidence: its held-out rows, and how to compute it for all the nodes.
    """
    extra, taught = list(extra), targets.subset(used)
    classes, truth = isinstance(targets, Classes), taught.known
    by_pairs = isinstance(targets, Tags) or (
        classes and truth.shape[1] > k.MAX_CLASSES_SIDE_BY_SIDE
    )
    evidence = _held_out_evidence(graph, targets, fold, used, by_pairs)
    evidence.of_targets.extend(columns for columns, _ in extra)
    _silence_contrary_models(evidence, truth)
    stack = Stack(evidence, taught, weights, classes, by_pairs, graph.seed)

    learners = [learner] if learner else [LINEAR] if by_pairs else [LINEAR, FOREST]
    said, constant = stack.fit(learners), np.average(truth, axis=0, weights=weights)

    def loss(rows: Floats) -> float:
        return float(((rows - truth) ** 2).sum(axis=1) @ weights)

    shares, held_out = blend(favourite, said, constant, truth, weights, fold[used])
    promising = favourite is None or loss(held_out) < (1 - k.GAIN_TO_BOOST) * loss(favourite)
    if promising and not learner and len(stack) >= k.ROWS_TO_BOOST:
        learners, said = [*learners, BOOSTING], said + stack.fit([BOOSTING])
        shares, held_out = blend(favourite, said, constant, truth, weights, fold[used])

    # Numbers are spared this, since their favourite cannot see the features and so travels worse.
    if classes and favourite is not None:
        gain = (loss(favourite) - loss(held_out)) / loss(constant)
        doubt = crowding(graph, targets, fold) * np.interp(gain, k.GAINS_ON_PATCHES, [1, 0])
        shares += doubt * (np.eye(len(shares))[0] - shares)
        held_out += doubt * (favourite - held_out)

    counted = {who: share for who, share in zip(learners, shares[1:-1], strict=True) if share > 0}
    scores = np.zeros((len(graph), len(constant)), np.float32 if classes else float)
    if counted and len(unknown := np.flatnonzero(~targets.labelled)):
        further = [(part, compute()) for part, compute in extra]
        for columns in _slices(targets, by_pairs):
            new = _evidence(graph, targets, by_pairs, columns)
            new.of_targets.extend(part._replace(values=v[:, columns]) for part, v in further)
            scores[unknown, columns] = stack.predict(new, unknown, columns, counted)
            del new
        if classes:
            unit_sum_rows(scores)
            scores *= sum(counted.values())
    scores += shares[-1] * constant
    importance = sum(counted.values()) * stack.importances()
    named = {
        (c.name, c.source): float(i) for c, i in zip(evidence.columns, importance, strict=True)
    }
    return Learned(scores, float(shares[0]), held_out, named, [who.name for who in counted])


def _silence_contrary_models(evidence: Evidence, truth: Floats) -> None:
    """Blank each fitted model that held-out labels contradict.

    That can only be chance, but every fold shares it. A learner would find it, read the model
    backwards, and seem to have learned something.
    """
    centred = truth - truth.mean(axis=0)
    for i, part in enumerate(evidence.of_targets):
        if part.fitted and np.einsum("ij,ij", part.values, centred) < 0:
            evidence.of_targets[i] = part._replace(values=np.zeros_like(part.values))


def reached_by_learning(graph: Graph, targets: Targets) -> Mask:
    """The nodes with a path to a known node or, if a known node has one, to any features."""
    reached = graph.reached_from(targets.rows)
    if graph.features:
        described = graph.reached_from(graph.features.own.known)
        if described[targets.rows].any():
            return reached | described
    return reached


def scarce(targets: Targets) -> bool:
    return len(targets) < k.SCARCE_SHARE * targets.n_nodes


def n_folds(graph: Graph, targets: Targets) -> int:
    """No more than a typical class has labels, so that each fold takes as many from every class."""
    most, most_if_large, large = k.FOLDS_IF_SCARCE if scarce(targets) else k.FOLDS_IF_PLENTY
    sizes = np.bincount(targets.strata)
    most = most if graph.weights.nnz < 2 * large else most_if_large
    return int(np.clip(np.median(sizes[targets.strata]), 2, most))


def _slices(targets: Targets, by_pairs: bool) -> list[slice]:
    """Of the targets' columns. With the column for the mass, 15 of them fill a cache line."""
    n_columns = len(targets.names)
    width = max(15, k.SCORES_AT_ONCE // targets.n_nodes) if by_pairs else n_columns
    return [slice(start, start + width) for start in range(0, n_columns, width)]


def _evidence(
    graph: Graph, shown: Targets, by_pairs: bool, columns: slice, rows: Any = slice(None)
) -> Evidence:
    description = describe(graph)
    of_nodes = description.few_columns if by_pairs else description.columns
    evidence = Evidence([part._replace(values=part.values[rows]) for part in of_nodes], [])
    for part, about_targets in gather(graph, shown, columns):
        values = part.values[rows].astype(np.float32, copy=False)
        (evidence.of_targets if about_targets else evidence.of_nodes).append(
            part._replace(values=values)
        )
    return evidence


def _held_out_evidence(
    graph: Graph, targets: Targets, fold: Ints, used: Mask, by_pairs: bool
) -> Evidence:
    """The evidence at each `used` known node, from the other folds alone."""
    assert (fold[used] != NEVER_HIDDEN).all()
    layouts: list[Evidence] = []

    def predict(shown: Targets, rows: Ints) -> HeldOut:
        found = [_evidence(graph, shown, by_pairs, c, rows) for c in _slices(shown, by_pairs)]
        joined = [
            parts[0]._replace(values=np.hstack([part.values for part in parts]))
            for parts in zip(*(evidence.of_targets for evidence in found), strict=True)
        ]
        layouts[:] = [Evidence(found[0].of_nodes, joined)]
        return HeldOut(layouts[0].side_by_side(np.arange(len(rows))), np.ones(len(rows), bool))

    [joined], [layout] = cross_fit([predict], targets, fold, name="gathering evidence"), layouts
    ends = np.cumsum([part.values.shape[1] for part in layout.columns])
    blocks = np.split(joined.scores[used], ends[:-1], axis=1)
    parts = [
        part._replace(values=block) for part, block in zip(layout.columns, blocks, strict=True)
    ]
    return Evidence(parts[: len(layout.of_nodes)], parts[len(layout.of_nodes) :])
