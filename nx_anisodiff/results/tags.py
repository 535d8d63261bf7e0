"""What `tag` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ..learning import constants as k
from ..learning.run import Run
from ..linalg.matrices import Floats, Mask, divide
from ..options import Flag, check
from ..targets import Tags
from ..trust.display import Display, Table
from ..trust.report import clustered, describe_sources, sources
from .base import BaseResult, column_names

# A tag with fewer held-out members than this takes the threshold that suits all tags together.
_MEMBERS_FOR_A_THRESHOLD = 20


class TagRow(NamedTuple):
    tag: Hashable
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True, repr=False, eq=False)
class TagsReport(Display):
    """How well the known tags were predicted when their nodes were held out. It prints as text.

    Attributes
    ----------
    micro_f1, macro_f1 : float
        The harmonic mean of precision and recall, over all the tags at once and averaged by tag.
    baseline : float
        The best `micro_f1` that giving every node the same tags can reach.
    per_tag : list of named tuples
        ``(tag, precision, recall, f1, support)``, which ``to_pandas()`` also gives.
    carried_by : dict
        Roughly what share of the result rests on the edges, the features and so on.
    notes : list of str
        What a reader must know, in plain words.
    """

    micro_f1: float
    macro_f1: float
    baseline: float
    per_tag: list[TagRow]
    carried_by: dict[str, float]
    notes: list[str]

    def _facts(self) -> dict[str, str]:
        return {
            "Held-out F1": f"{self.micro_f1:.1%} overall, and {self.macro_f1:.1%} averaged by tag",
            "Giving every node the commonest tags": f"{self.baseline:.1%} overall",
        } | describe_sources(self.carried_by)

    def _tables(self) -> list[Table]:
        return [Table("By tag", TagRow._fields, self.per_tag)]


class Tagging(BaseResult):
    """The tags that one call to `tag` predicted, and how far to trust them.

    Attributes
    ----------
    labels : dict
        Each node's set of tags, or None where no known node reaches.
    nodes, classes : list
        The order of the rows and of the columns: the nodes, and the tags.
    scores : ndarray of shape (n_nodes, n_tags)
        The probability that each node has each tag: 0 or 1 where that was given.
    thresholds : ndarray of shape (n_tags,)
        A node gets the tags whose scores reach these. They gave a high F1 on held-out nodes, and
        are 0.5 if fewer than 20 nodes are known.
    labelled : ndarray of bool, shape (n_nodes,)
        Which nodes had their tags given.
    method, options, chosen, converged
        As for `Result`.
    """

    def __init__(self, run: Run[Tags], method: str, options: dict[str, Any]) -> None:
        super().__init__(run.graph.nodes, run.prediction, run.targets.labelled, method, options)
        self._run = run
        self.classes: list[Hashable] = run.targets.names
        self.scores: Floats = run.prediction.scores.clip(0, 1)
        self.scores[run.targets.rows] = run.targets.given
        self.thresholds: Floats = np.full(len(self.classes), 0.5)
        if len(run.targets) >= k.LABELS_TO_LEARN:
            self.thresholds = _thresholds(*self._tested())

    @cached_property
    def labels(self) -> dict[Hashable, set[Hashable] | None]:
        return dict(zip(self._nodes, self._sets(self._has, self._reached), strict=True))

    def report(self) -> TagsReport:
        """How well the tags of held-out nodes were predicted.

        Returns
        -------
        TagsReport
            Prints as text, shows as HTML in a notebook, and has ``to_pandas()``.
        """
        scores, truth = self._tested()
        said = scores >= self.thresholds
        if len(truth) >= k.LABELS_TO_LEARN:  # each half is judged by the other's thresholds
            for half in 0, 1:
                said[half::2] = scores[half::2] >= _thresholds(
                    scores[1 - half :: 2], truth[1 - half :: 2]
                )
        hits, n_said, support = (said & truth).sum(axis=0), said.sum(axis=0), truth.sum(axis=0)
        f1 = divide(2 * hits, n_said + support)
        columns = divide(hits, n_said), divide(hits, support), f1, support
        rows = [
            TagRow(*row) for row in zip(self.classes, *(c.tolist() for c in columns), strict=True)
        ]
        micro = float(divide(2 * hits.sum(), n_said.sum() + support.sum()))
        commonest = np.sort(support)[::-1].cumsum()
        baseline = float(
            divide(2 * commonest, len(truth) * np.arange(1, len(f1) + 1) + support.sum()).max()
        )

        notes = clustered(self._run.distant_share)
        if len(truth) < k.LABELS_TO_LEARN:
            notes.append(f"The known nodes are too few to tell: {len(truth)} could be held out.")
        elif micro < baseline + 0.5 / np.sqrt(support.sum() + 1):
            notes.append("The result is no better than giving every node the commonest tags.")
        return TagsReport(micro, float(f1.mean()), baseline, rows, sources(self._run), notes)

    def to_pandas(self, details: bool = False) -> Any:
        """A DataFrame indexed by node: the set ``prediction``, and ``score_<tag>`` for each tag.

        Parameters
        ----------
        details : bool, default=False
            Add ``given``, which is True where the tags were given, and ``held_out``, the tags that
            such a node got when it was held out.

        Returns
        -------
        pandas.DataFrame
        """
        check("details", details, Flag)
        columns: dict[str, Any] = {"prediction": self._sets(self._has, self._reached)}
        columns |= zip(column_names("score_", self.classes), self.scores.T, strict=True)
        if details:
            scores, _ = self._tested()
            rows = self._run.targets.rows[self._run.held_out.answered]
            has, tested = np.zeros(self.scores.shape, bool), np.zeros(len(self.scores), bool)
            has[rows], tested[rows] = scores >= self.thresholds, True
            columns |= {"given": self.labelled, "held_out": self._sets(has, tested)}
        return self._table(columns)

    def __repr__(self) -> str:
        per_node = self._has[self._reached].sum(axis=1).mean()
        lines = [f"tags: {len(self.classes):,}, and {per_node:.1f} on a node on average"]
        if self._run.prediction.held_out:
            lines.append(f"estimated F1: {self.report().micro_f1:.0%} on held-out nodes")
        return self._summary(f"{self.labelled.sum():,} of them known", *lines)

    @property
    def _has(self) -> Mask:
        return self.scores >= self.thresholds

    def _sets(self, has: Mask, answered: Mask) -> list[set[Hashable] | None]:
        rows = zip(has.tolist(), answered.tolist(), strict=True)
        return [set(compress(self.classes, row)) if ok else None for row, ok in rows]

    def _tested(self) -> tuple[Floats, Mask]:
        scores, answered, _ = self._run.held_out
        return scores[answered], self._run.targets.given[answered]


def _thresholds(scores: Floats, truth: Mask) -> Floats:
    """Halfway between the threshold with the best F1 for all the tags and the best for each."""
    overall = _best_threshold(scores.ravel(), truth.ravel())
    thresholds = np.full(scores.shape[1], overall)
    for tag in np.flatnonzero(truth.sum(axis=0) >= _MEMBERS_FOR_A_THRESHOLD):
        thresholds[tag] = (overall + _best_threshold(scores[:, tag], truth[:, tag])) / 2
    return thresholds


def _best_threshold(scores: Floats, truth: Mask) -> float:
    if not truth.any():
        return 0.5
    order = np.argsort(-scores, kind="stable")
    ranked = np.append(scores[order], 0)
    f1 = truth[order].cumsum() / (np.arange(1, len(order) + 1) + truth.sum())
    best = int(np.argmax(f1 * (ranked[:-1] > ranked[1:])))  # never between two equal scores
    return float(np.clip(ranked[best : best + 2].mean(), 1e-6, 1))
