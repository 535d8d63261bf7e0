"""The report on predicted classes."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..learning.run import Run
from ..linalg.matrices import Ints, divide
from ..targets import Classes
from .display import Display, Table
from .estimate import Estimate
from .metrics import auc, confusion

_CLASSES_IN_A_PRINTED_MATRIX = 20
_WORTH_MENTIONING = 0.05


class ClassRow(NamedTuple):
    label: Hashable
    precision: float
    recall: float
    support: int


@dataclass(frozen=True, repr=False, eq=False)
class Report(Display):
    """How well the labels were predicted when they were held out. It prints as text.

    Attributes
    ----------
    accuracy : float or None
        The share that was right, with each class counted by its likely size. None if no label
        could be held out.
    interval : (float, float)
        Holds the accuracy on the predicted nodes 95 times in 100, if the labelled nodes are typical
        of their classes.
    baseline : float
        The accuracy of always naming the largest class.
    learned : bool
        Whether the accuracy is above the baseline by more than chance would explain.
    auc : float or None
        For two classes, the chance that a node of one class gets a higher score for it than a node
        of the other.
    per_class : list of named tuples
        ``(label, precision, recall, support)``, which ``to_pandas()`` also gives. Precision is the
        share of the predictions of a class that were right, recall the share of the class that was
        found, and support its number of held-out labels.
    confusion : ndarray of shape (n_classes, n_classes)
        How many labels of each class (a row) were predicted as each class (a column).
    carried_by : dict
        Roughly what share of the result rests on the edges, the features and so on.
    notes : list of str
        What a reader must know, in plain words.
    """

    accuracy: float | None
    interval: tuple[float, float]
    baseline: float
    learned: bool
    auc: float | None
    per_class: list[ClassRow]
    confusion: Ints
    carried_by: dict[str, float]
    notes: list[str]

    def _facts(self) -> dict[str, str]:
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
        return facts | describe_sources(self.carried_by)

    def _tables(self) -> list[Table]:
        tables = [Table("By class", ["class", "precision", "recall", "support"], self.per_class)]
        names = [row.label for row in self.per_class]
        if len(names) <= _CLASSES_IN_A_PRINTED_MATRIX and self.confusion.any():
            rows = [[name, *row] for name, row in zip(names, self.confusion.tolist(), strict=True)]
            tables.append(
                Table("Given class (row) and predicted class (column)", ["", *names], rows)
            )
        return tables


def report(run: Run[Classes], estimate: Estimate) -> Report:
    names, tested = run.targets.names, estimate.tested
    counts = confusion(tested.scores, tested.truth)
    weighted = confusion(tested.scores, tested.truth, tested.weights)
    support = counts.sum(axis=1)
    precision = divide(weighted.diagonal(), weighted.sum(axis=0))
    if not counts.any():
        precision[:] = np.nan
    recall = np.where(support, divide(counts.diagonal(), support), np.nan)
    columns = precision.tolist(), recall.tolist(), support.tolist()
    rows = [ClassRow(*row) for row in zip(names, *columns, strict=True)]
    area = auc(tested.scores, tested.truth) if len(names) == 2 and support.all() else None
    return Report(
        estimate.accuracy if len(tested.truth) else None,
        estimate.interval,
        estimate.baseline,
        estimate.verdict == "learned",
        area,
        rows,
        counts,
        sources(run),
        _notes(estimate, rows, area),
    )


def no_better_than_baseline(estimate: Estimate, names: list[Hashable], area: float | None) -> str:
    """In plain words, for a result whose verdict is "nothing"."""
    finding = (
        "The result is no better than the baseline of always naming "
        f"{names[estimate.largest_class]!r}, as far as the held-out labels can tell "
        f"({estimate.accuracy:.0%} against {estimate.baseline:.0%})"
    )
    sizes = np.bincount(estimate.tested.truth)
    # Four standard errors of the area under chance (Mann and Whitney 1947).
    if area is not None and area - 0.5 > 4 * np.sqrt(sizes.sum() / (12 * sizes.prod())):
        return (
            f"{finding}. Its scores do tell the classes apart (AUC {area:.2f}), so sort the nodes "
            "by them instead of taking the predicted classes."
        )
    return f"{finding}: nothing was learned. More labels or features may help."


def sources(run: Run[Any]) -> dict[str, float]:
    """The share of the result that each kind of input carries, the largest first."""
    account = run.prediction.account
    if not (account and account.importance):
        return {"edges and features" if run.graph.features else "edges": 1.0}
    totals: dict[str, float] = defaultdict(float)
    for (_, source), share in account.importance.items():
        totals[source] += share
    return dict(sorted(totals.items(), key=lambda item: -item[1]))


def describe_sources(shares: dict[str, float]) -> dict[str, str]:
    parts = [f"{name} {share:.0%}" for name, share in shares.items() if share >= _WORTH_MENTIONING]
    return {"Carried by": ", ".join(parts)} if parts else {}


def clustered(distant: float) -> list[str]:
    """A note, if this share of the predicted nodes is worth one."""
    note = (
        f"The labels are too clustered to tell: {distant:.0%} of the predicted nodes lie further "
        "from any label than the held-out labels did, and the held-out figures say nothing of "
        "those. Label some nodes there."
    )
    return [note] if distant >= _WORTH_MENTIONING else []


def _notes(estimate: Estimate, rows: list[ClassRow], area: float | None) -> list[str]:
    notes, n = [], len(estimate.tested.truth)
    if len(rows) == 1:
        notes.append("All the labels have one class. To find the nodes most like them, use rank.")
    elif estimate.verdict == "too few":
        note = f"The labels are too few to tell how good the result is: {n} could be held out."
        if (worth := round(estimate.tested.weights.sum())) < n:
            note += f" They are worth only {worth}, because some classes have so few of them."
        notes.append(note)
    elif estimate.verdict == "unclear":
        notes.append(
            "The result looks better than the baseline, but the labels are too few to tell that "
            "from luck."
        )
    elif estimate.verdict == "nothing":
        notes.append(no_better_than_baseline(estimate, [row.label for row in rows], area))
    if n and estimate.untested >= _WORTH_MENTIONING:
        notes.append(
            f"About {estimate.untested:.0%} of the nodes are in classes with too few labels to "
            "hold one out. The accuracy says nothing of those, and the interval allows for that."
        )
    notes += clustered(estimate.distant)
    missed = [row for row in rows if row.support >= 10 and row.recall < min(0.5, 1.5 / len(rows))]
    if missed and estimate.verdict != "too few":
        worst = min(missed, key=lambda row: row.recall)
        notes.append(
            f"Only {worst.recall:.0%} of class {worst.label!r} is found. If missing it is costly, "
            "sort the nodes by its score."
        )
    return notes
