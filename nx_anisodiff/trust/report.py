"""The report on predicted classes."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..linalg.matrices import Ints, divide
from ..tasks.metrics import auc, confusion
from .display import Table
from .estimate import Estimate
from .reports import BaseReport
from .standing import WORTH_MENTIONING, Standing

_CLASSES_IN_A_PRINTED_MATRIX = 20
# A class may be missing if this share of the nodes is both unlike the labels and unsure.
_NOVEL = 0.03


class ClassRow(NamedTuple):
    label: Hashable
    precision: float
    recall: float
    support: int


@dataclass(frozen=True, repr=False, eq=False)
class Report(BaseReport):
    """How well the labels were predicted when they were held out. It prints as text.

    Attributes
    ----------
    accuracy : float or None
        The likely share of the predictions that are right. It is that of the held-out labels,
        corrected for how they differ from the other nodes. None if no label could be held out.
    interval : (float, float)
        Holds the accuracy on the predicted nodes 95 times in 100. It widens as far as the
        labelled nodes are unlike them.
    baseline : float
        The accuracy of always naming the largest class.
    learned : bool
        Whether the accuracy is above the baseline, or the scores rank a class above the others, by
        more than chance would explain.
    auc : float or None
        For two classes, the chance that a node of one class gets a higher score for it than a node
        of the other.
    per_class : list of named tuples
        ``(label, precision, recall, support)``, which ``to_pandas()`` also gives. Precision is the
        share of the predictions of a class that were right, recall the share of the class that was
        found, and support its number of held-out labels.
    confusion : ndarray of shape (n_classes, n_classes)
        How many labels of each class (a row) were predicted as each class (a column).
    verdict : str
        The finding, in one sentence.
    carried_by : dict
        Roughly what share of the result rests on the edges, the features and so on.
    notes : list of str
        What a reader must know, in plain words.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad
    >>> known = {node: "ab"[node // 10] for node in range(0, 20, 2)}
    >>> result = ad.propagate(nx.barbell_graph(10, 0), known, method="laplace")
    >>> result.report().per_class[0]
    ClassRow(label='a', precision=1.0, recall=1.0, support=5)
    """

    accuracy: float | None
    interval: tuple[float, float]
    baseline: float
    learned: bool
    auc: float | None
    per_class: list[ClassRow]
    confusion: Ints

    def _summary(self) -> dict[str, str]:
        estimate, (low, high) = "none, as no label could be held out", self.interval
        if self.accuracy is not None:
            estimate = f"{self.accuracy:.1%} of the held-out labels right"
            estimate += f" (95% interval {low:.1%} to {high:.1%})"
        baseline = f"{self.baseline:.1%} by always naming the largest class"
        return {"estimate": estimate, "baseline": baseline}

    def _figures(self) -> dict[str, str]:
        facts = {"Held-out accuracy": "unknown"}
        if self.accuracy is not None:
            low, high = self.interval
            facts["Held-out accuracy"] = (
                f"{self.accuracy:.1%} (95% interval {low:.1%} to {high:.1%}), "
                f"on {self.confusion.sum():,} labels"
            )
        facts["Always naming the largest class"] = f"{self.baseline:.1%}"
        if self.auc is not None:
            facts["ROC AUC"] = f"{self.auc:.3f}"
        return facts

    def _own_tables(self) -> list[Table]:
        tables = [Table("By class", ["class", "precision", "recall", "support"], self.per_class)]
        names = [row.label for row in self.per_class]
        if len(names) <= _CLASSES_IN_A_PRINTED_MATRIX and self.confusion.any():
            rows = [[name, *row] for name, row in zip(names, self.confusion.tolist(), strict=True)]
            tables.append(
                Table("Given class (row) and predicted class (column)", ["", *names], rows)
            )
        return tables


def report(standing: Standing, estimate: Estimate, notes: list[str], **shared: Any) -> Report:
    scores, task = standing.tested.scores, standing.tested.task
    counts, weighted = (confusion(scores, task.given, w) for w in (None, standing.weights))
    support = counts.sum(axis=1)
    precision = divide(weighted.diagonal(), weighted.sum(axis=0)) + (0 if len(task) else np.nan)
    recall = np.where(support, divide(counts.diagonal(), support), np.nan)
    columns = precision.tolist(), recall.tolist(), support.tolist()
    rows = [ClassRow(*row) for row in zip(task.names, *columns, strict=True)]
    area = auc(scores, task.given) if len(task.names) == 2 and support.all() else None
    verdict = in_words(estimate, task.names, area)
    found = [verdict] * (estimate.verdict in ("ranks", "nothing")) + _notes(
        standing, estimate, rows
    )
    return Report(
        estimate.accuracy if len(task) else None,
        estimate.interval,
        estimate.baseline,
        estimate.verdict in ("learned", "ranks"),
        area,
        rows,
        counts,
        verdict=verdict,
        notes=found + notes,
        **shared,
    )


def in_words(estimate: Estimate, names: list[Hashable], area: float | None = None) -> str:
    """The verdict in one sentence."""
    baseline = f"always naming {names[estimate.largest_class]!r}"
    figures, (low, high) = (
        f"{estimate.accuracy:.0%} against {estimate.baseline:.0%}",
        estimate.interval,
    )
    if estimate.verdict == "too few":
        return "The labels are too few to tell how good the predictions are."
    if estimate.verdict == "nothing":
        return (
            f"The result is no better than the baseline of {baseline}, as far as the held-out "
            f"labels can tell ({figures}): nothing was learned, and more labels or features may "
            "help."
        )
    if estimate.verdict == "ranks":
        return (
            f"The scores tell the classes apart{f' (AUC {area:.2f})' if area else ''}, but the "
            f"predicted classes are hardly right more often than {baseline} ({figures}), so sort "
            "the nodes by their scores."
        )
    return (
        f"About {estimate.accuracy:.0%} of the predictions are right (between {low:.0%} and "
        f"{high:.0%}), where {baseline} gives {estimate.baseline:.0%}."
    )


def _notes(standing: Standing, estimate: Estimate, rows: list[ClassRow]) -> list[str]:
    notes, n = [], len(standing.weights)
    if len(rows) == 1:
        notes.append("All the labels have one class. To find the nodes most like them, use rank.")
    elif estimate.verdict == "too few":
        note = f"The labels are too few to estimate the accuracy: {n} could be held out."
        if (worth := round(standing.plain_weights.sum())) < n:
            note += f" They are worth only {worth}, because some classes have so few of them."
        notes.append(note)
    elif estimate.verdict == "unclear":
        notes.append(
            "The result looks better than the baseline, but the labels are too few to tell that "
            "from luck."
        )
    if n and estimate.untested >= WORTH_MENTIONING:
        notes.append(
            f"About {estimate.untested:.0%} of the nodes are in classes with too few labels to "
            "hold one out. The accuracy says nothing of those, and the interval allows for that."
        )
    if standing.novel >= _NOVEL:
        notes.append(
            f"A class may be missing: {standing.novel:.0%} of the predicted nodes are like no "
            "labelled class. result.novelty finds them, and suggest goes to them."
        )
    missed = [row for row in rows if row.support >= 10 and row.recall < min(0.5, 1.5 / len(rows))]
    if missed and estimate.verdict != "too few":
        worst = min(missed, key=lambda row: row.recall)
        notes.append(
            f"Only {worst.recall:.0%} of class {worst.label!r} is found. If missing it is costly, "
            "sort the nodes by its score."
        )
    return notes
