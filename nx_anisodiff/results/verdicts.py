"""What the held-out labels say of predicted classes, in words."""

from collections.abc import Hashable
from typing import NamedTuple

from .estimate import Estimate
from .shift import WORTH_MENTIONING, Shift

# A class may be missing if this share of the nodes is both unlike the labels and unsure.
_NOVEL = 0.03
# A baseline that differs by so much from the count of the labels needs a word.
_REWEIGHTED = 0.005


class ClassRow(NamedTuple):
    label: Hashable
    precision: float
    recall: float
    support: int


class PromiseRow(NamedTuple):
    label: Hashable
    covered: float
    accepted_wrongly: float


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
            "the nodes by their scores, or use decide."
        )
    return (
        f"About {estimate.accuracy:.0%} of the predictions are right (between {low:.0%} and "
        f"{high:.0%}), where {baseline} gives {estimate.baseline:.0%}."
    )


def remarks(shift: Shift, estimate: Estimate, rows: list[ClassRow]) -> list[str]:
    notes, n = [], len(shift.weights)
    if len(rows) == 1:
        notes.append("All the labels have one class. To find the nodes most like them, use rank.")
    elif estimate.verdict == "too few":
        note = f"The labels are too few to estimate the accuracy: {n} could be held out."
        if (worth := round(shift.plain_weights.sum())) < n:
            note += f" They are worth only {worth}, because some classes have so few of them."
        notes.append(note)
    elif estimate.verdict == "unclear":
        notes.append(
            "The result looks better than the baseline, but the labels are too few to tell that "
            "from luck."
        )
    largest = rows[estimate.largest_class]
    if n and abs(largest.support / n - estimate.baseline) > _REWEIGHTED:
        notes.append(
            f"Class {largest.label!r} has {largest.support / n:.1%} of the held-out labels, but is "
            f"taken to have {estimate.baseline:.1%} of the nodes. The figures weigh the labels so, "
            "while the support and the table of given classes only count them."
        )
    if n and estimate.untested >= WORTH_MENTIONING:
        notes.append(
            f"About {estimate.untested:.0%} of the nodes are in classes with too few labels to "
            "hold one out. The accuracy says nothing of those, and the interval allows for that."
        )
    if shift.novel >= _NOVEL:
        notes.append(
            f"A class may be missing: {shift.novel:.0%} of the predicted nodes are like no "
            "labelled class. result.novelty finds them, and suggest goes to them."
        )
    missed = [row for row in rows if row.support >= 10 and row.recall < min(0.5, 1.5 / len(rows))]
    if missed and estimate.verdict != "too few":
        worst = min(missed, key=lambda row: row.recall)
        notes.append(
            f"Only {worst.recall:.0%} of class {worst.label!r} is found. If missing it is costly, "
            "use decide, or sort the nodes by its score."
        )
    return notes
