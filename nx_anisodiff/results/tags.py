"""What `tag` returns."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple

import numpy as np

from ..adapters.writing import WriteScores, joined_tags, score_columns
from ..linalg.matrices import Floats, Mask, divide
from ..options import Flag, check
from ..tasks import LABELS_TO_TELL
from ..tasks.metrics import tag_thresholds, tags_said
from ..trust.display import Table
from ..trust.reports import BaseReport
from ..trust.run import Run
from .base import N_LISTED, BaseResult, Call, column_names


class TagRow(NamedTuple):
    tag: Hashable
    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True, repr=False, eq=False)
class TagsReport(BaseReport):
    """How well the known tags were predicted when their nodes were held out. It prints as text.

    Attributes
    ----------
    micro_f1, macro_f1 : float
        The harmonic mean of precision and recall, over all the tags at once and averaged by tag.
    baseline : float
        The best `micro_f1` that giving every node the same tags can reach.
    per_tag : list of named tuples
        ``(tag, precision, recall, f1, support)``, which ``to_pandas()`` also gives.
    verdict : str
        The finding, in one sentence.
    carried_by : dict
        Roughly what share of the result rests on the edges, the features and so on.
    notes : list of str
        What a reader must know, in plain words.
    """

    micro_f1: float
    macro_f1: float
    baseline: float
    per_tag: list[TagRow]

    def _summary(self) -> dict[str, str]:
        return {
            "estimate": f"F1 {self.micro_f1:.1%} on held-out nodes",
            "baseline": f"F1 {self.baseline:.1%} by giving every node the commonest tags",
        }

    def _figures(self) -> dict[str, str]:
        return {
            "Held-out F1": f"{self.micro_f1:.1%} overall, and {self.macro_f1:.1%} averaged by tag",
            "Giving every node the commonest tags": f"{self.baseline:.1%} overall",
        }

    def _own_tables(self) -> list[Table]:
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
    method : str
        The method that was asked for.
    options : dict
        The options, with defaults filled in.
    chosen : str
        What ``"auto"`` settled on, for people to read. Else the method's name.
    converged : bool
        Whether every solver reached its tolerance.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> result = ad.tag(nx.path_graph(4), {0: {"red", "big"}, 3: {"big"}}, method="laplace")
    >>> result.classes, result.scores[2].round(2).tolist(), result.labels[2]
    (['big', 'red'], [1.0, 0.33], {'big'})
    """

    def __init__(self, call: Call, thresholds: Floats | None = None) -> None:
        """A fitted model brings its own `thresholds`."""
        run, task = call.runs[0], call.runs[0].task
        super().__init__(call, task.labelled)
        self.classes: list[Hashable] = task.names
        scores = run.prediction.scores.clip(0, 1)
        task.restore(scores)
        self.scores: Floats = scores[call.window]
        if thresholds is None and len(task) >= LABELS_TO_TELL:
            held_out, answered, _ = run.prediction.in_training or run.held_out
            thresholds = tag_thresholds(held_out[answered], task.given[answered])
        self.thresholds = np.full(len(self.classes), 0.5) if thresholds is None else thresholds

    @cached_property
    def labels(self) -> dict[Hashable, set[Hashable] | None]:
        """Each node's set of tags, or None where no known node reaches."""
        return dict(zip(self.nodes, self._sets(self._has, self._reached), strict=True))

    def report(self) -> TagsReport:
        """How well the tags of held-out nodes were predicted.

        Returns
        -------
        TagsReport
            Prints as text, shows as HTML in a notebook, and has ``to_pandas()``.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> known = {node: {"ab"[node // 10]} for node in range(0, 20, 2)}
        >>> ad.tag(nx.barbell_graph(10, 0), known, method="laplace").report().micro_f1
        1.0
        """
        tested, weights = self._standing.tested, self._standing.weights
        scores, truth, n = tested.scores, tested.task.given, len(weights)
        said = tags_said(scores, truth) if n >= LABELS_TO_TELL else scores >= self.thresholds
        hits, n_said, sizes = (
            np.einsum("i,ij->j", weights, x) for x in (said & truth, said, truth)
        )
        f1 = divide(2 * hits, n_said + sizes)
        columns = divide(hits, n_said), divide(hits, sizes), f1, truth.sum(axis=0)
        rows = [
            TagRow(*row) for row in zip(self.classes, *(c.tolist() for c in columns), strict=True)
        ]
        micro, commonest = (
            float(divide(2 * hits.sum(), n_said.sum() + sizes.sum())),
            np.sort(sizes)[::-1].cumsum(),
        )
        baseline = float(
            divide(2 * commonest, weights.sum() * np.arange(1, len(f1) + 1) + sizes.sum()).max()
        )

        notes = []
        if n < LABELS_TO_TELL:
            notes.append(f"The known nodes are too few to tell: {n} could be held out.")
        elif micro < baseline + 0.5 / np.sqrt(sizes.sum() + 1):
            notes.append("The result is no better than giving every node the commonest tags.")
        verdict = (
            f"The tags reach an F1 of {micro:.0%}, where the commonest tags give {baseline:.0%}."
        )
        return TagsReport(
            micro,
            float(f1.mean()),
            baseline,
            rows,
            verdict=[*notes, verdict][0],
            notes=notes + self._standing.notes + self._call.notes,
            **self._shared_by_reports(),
        )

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

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> table = ad.tag(nx.path_graph(4), {0: "red|big", 3: "big"}).to_pandas()
        >>> list(table), table.prediction[2]
        (['prediction', 'score_big', 'score_red'], {'big'})
        """
        check("details", details, Flag)
        columns: dict[str, Any] = {"prediction": self._sets(self._has, self._reached)}
        columns |= zip(column_names("score_", self.classes), self.scores.T, strict=True)
        if details:
            task, (scores, answered, _) = self._run.task, self._run.held_out
            placed = task.placed(np.column_stack([scores, answered]))[self._window]
            held_out = self._sets(placed[:, :-1] >= self.thresholds, placed[:, -1] > 0)
            columns |= {"given": self.labelled, "held_out": held_out}
        return self._table(columns)

    def __repr__(self) -> str:
        per_node = self._has[self._reached].sum(axis=1).mean()
        lines = [f"tags: {len(self.classes):,}, and {per_node:.1f} on a node on average"]
        if self._may_estimate and len(self._run.tested.task) >= LABELS_TO_TELL:
            lines.append(f"estimated F1: {self.report().micro_f1:.0%} on held-out nodes")
        return self._summary(f"{self.labelled.sum():,} of them known", *lines)

    @property
    def _has(self) -> Mask:
        return self.scores >= self.thresholds

    def _sets(self, has: Mask, answered: Mask) -> list[set[Hashable] | None]:
        rows = zip(has.tolist(), answered.tolist(), strict=True)
        return [set(compress(self.classes, row)) if ok else None for row, ok in rows]

    def _kept(self) -> dict[str, Any]:
        return {"thresholds": self.thresholds}

    def _answers(self, run: Run, scores: Floats) -> list[Any]:
        return self._sets(scores >= self.thresholds, np.ones(len(scores), bool))

    def _attributes(self, write_scores: WriteScores) -> tuple[dict[str, list[Any]], Mask]:
        columns: dict[str, list[Any]] = {"": joined_tags(self.classes, self._has)}
        return columns | score_columns(self.classes, self.scores, write_scores), self._reached

    def _counts(self) -> dict[str, str]:
        return {
            "tags": f"{len(self.classes):,}, known for {self.labelled.sum():,} nodes",
            "not reached": f"{(~self._reached).sum():,} nodes",
        }

    def _outcome(self) -> Table:
        sizes = zip(self.classes, self._has[self._reached].sum(axis=0).tolist(), strict=True)
        return Table(
            "The nodes with each tag", ["tag", "nodes"], sorted(sizes, key=lambda s: -s[1])
        )

    def _listings(self) -> list[Table]:
        gaps, rows = (
            abs(self.scores - self.thresholds),
            np.flatnonzero(self._reached & ~self.labelled),
        )
        rows = rows[np.argsort(gaps.min(axis=1)[rows], kind="stable")[:N_LISTED]]
        unsure = [(self.nodes[i], self.classes[gaps[i].argmin()], gaps[i].min()) for i in rows]
        words = "When the tags of each of these nodes were hidden, the prediction differed most."
        return [
            self._to_check("Tags to check", words),
            Table("Least sure nodes", ["node", "tag in doubt", "margin"], unsure),
        ]
