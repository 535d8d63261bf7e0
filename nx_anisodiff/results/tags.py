"""What `tag` returns."""

from collections.abc import Hashable
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from nx_anisodiff.data.adapters.writing import WriteScores, joined_tags, score_columns
from nx_anisodiff.data.tasks import LABELS_TO_TELL
from nx_anisodiff.data.tasks.metrics import tag_thresholds, tags_said
from nx_anisodiff.graph.linalg.matrices import Floats, Mask, divide
from nx_anisodiff.learn import Fit

from .base import Attributes, Labelling
from .display import Table
from .report import Report

if TYPE_CHECKING:
    import pandas as pd


class TagRow(NamedTuple):
    tag: Hashable
    precision: float
    recall: float
    f1: float
    support: int


class Tagging(Labelling):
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

    def _read(self, fit: Fit) -> None:
        thresholds = self._handed_on("thresholds")
        task, scores = fit.task, fit.prediction.scores.clip(0, 1)
        if thresholds is not None:  # a tag is in doubt near its own, and going there changes no tag
            familiarity = fit.data.familiarity()[0]
            rows = np.flatnonzero(fit.prediction.reached & (familiarity < 1))
            scores[rows] = thresholds + familiarity[rows, np.newaxis] * (scores[rows] - thresholds)
        elif len(task) >= LABELS_TO_TELL:
            said = fit.training.scores if fit.training else fit.hidden_scores
            tested = np.isfinite(said[:, 0])
            thresholds = tag_thresholds(said[tested], task.given[tested])
        task.restore(scores)
        self.scores = scores[self._window]
        self.thresholds = np.full(len(self.classes), 0.5) if thresholds is None else thresholds

    @cached_property
    def labels(self) -> dict[Hashable, set[Hashable] | None]:
        """Each node's set of tags, or None where no known node reaches."""
        rows = zip(self.nodes, self._answers(self.scores), self._reached.tolist(), strict=True)
        return {node: tags if reached else None for node, tags, reached in rows}

    def report(self) -> Report:
        """How well the tags of held-out nodes were predicted.

        Returns
        -------
        Report
            Beside what every report has, it has these attributes.

            - ``micro_f1``, ``macro_f1``: the harmonic mean of precision and recall, over all the
              tags at once and averaged by tag.
            - ``baseline``: the best `micro_f1` that giving every node the same tags can reach.
            - ``per_tag``: named tuples ``(tag, precision, recall, f1, support)``, which
              ``to_pandas()`` also gives.

        Examples
        --------
        >>> import networkx as nx, nx_anisodiff as ad
        >>> known = {node: {"ab"[node // 10]} for node in range(0, 20, 2)}
        >>> ad.tag(nx.barbell_graph(10, 0), known, method="laplace").report().micro_f1
        1.0
        """
        held, weights = self._fit.held_out, self._shift.weights
        scores, truth, n = held.scores, held.task.given, len(weights)
        said = tags_said(scores, truth) if n >= LABELS_TO_TELL else scores >= self.thresholds
        hits, n_said, sizes = (weights @ x for x in (said & truth, said, truth))
        f1 = divide(2 * hits, n_said + sizes)
        support = truth.sum(axis=0).tolist()
        precision = divide(hits, n_said).tolist()
        recall = divide(hits, sizes).tolist()
        rows = [*map(TagRow, self.classes, precision, recall, f1.tolist(), support)]
        micro = float(divide(2 * hits.sum(), n_said.sum() + sizes.sum()))
        macro = float(f1.mean())
        commonest = np.sort(sizes)[::-1].cumsum()
        n_tags = np.arange(1, len(f1) + 1)
        baseline = float(divide(2 * commonest, weights.sum() * n_tags + sizes.sum()).max())

        notes = []
        if n < LABELS_TO_TELL:
            notes.append(f"The known nodes are too few to tell: {n} could be held out.")
        elif micro < baseline + 0.5 / np.sqrt(sizes.sum() + 1):
            notes.append("The result is no better than giving every node the commonest tags.")
        verdict = (
            f"The tags reach an F1 of {micro:.0%}, where the commonest tags give {baseline:.0%}."
        )
        return Report(
            self,
            verdict=notes[0] if notes else verdict,
            notes=notes + self._notes,
            facts={
                "Held-out F1": f"{micro:.1%} overall, and {macro:.1%} averaged by tag",
                "Giving every node the commonest tags": f"{baseline:.1%} overall",
            },
            summary={
                "estimate": f"F1 {micro:.1%} on held-out nodes",
                "baseline": f"F1 {baseline:.1%} by giving every node the commonest tags",
            },
            tables=[Table("By tag", TagRow._fields, rows)],
            micro_f1=micro,
            macro_f1=macro,
            baseline=baseline,
            per_tag=rows,
        )

    def to_pandas(self, details: bool = False) -> "pd.DataFrame":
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
        said = self._said(np.where(self._reached[:, np.newaxis], self.scores, np.nan))
        return self._with_scores({"prediction": said}, details)

    def _facts(self) -> tuple[str, dict[str, str]]:
        per_node = self._has[self._reached].sum() / max(self._reached.sum(), 1)
        facts = {"tags": f"{len(self.classes):,}, and {per_node:.1f} on a node on average"}
        if self._may_estimate and len(self._fit.held_out.task) >= LABELS_TO_TELL:
            facts["estimated F1"] = f"{self.report().micro_f1:.0%} on held-out nodes"
        return f"{self.labelled.sum():,} of them known", facts

    @property
    def _has(self) -> Mask:
        return self.scores >= self.thresholds

    def _kept(self) -> dict[str, Floats]:
        return {"thresholds": self.thresholds}

    def _answers(self, scores: Floats) -> list[Any]:
        return [set(compress(self.classes, row)) for row in (scores >= self.thresholds).tolist()]

    def _attributes(self, write_scores: WriteScores) -> Attributes:
        columns = {"": joined_tags(self.classes, self._has)}
        return columns | score_columns(self.classes, self.scores, write_scores)

    def _counts(self) -> dict[str, str]:
        known = f"{len(self.classes):,}, known for {self.labelled.sum():,} nodes"
        return {"tags": known} | super()._counts()

    def _outcome(self) -> Table:
        sizes = zip(self.classes, self._has[self._reached].sum(axis=0).tolist(), strict=True)
        return Table(
            "The nodes with each tag", ["tag", "nodes"], sorted(sizes, key=lambda s: -s[1])
        )

    def _listings(self) -> list[Table]:
        gaps = abs(self.scores - self.thresholds)
        rows = self._least_sure(gaps.min(axis=1))
        unsure = [(self.nodes[i], self.classes[gaps[i].argmin()], gaps[i].min()) for i in rows]
        words = "When the tags of each of these nodes were hidden, the prediction differed most."
        return [
            self._to_check("Tags to check", words),
            Table("Least sure nodes", ["node", "tag in doubt", "margin"], unsure),
        ]
