"""How accurate a result is likely to be, in figures and in words, and the warnings that follow."""

from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np

from nx_anisodiff._utils.errors import warn
from nx_anisodiff.data.tasks import LABELS_TO_TELL, Classes
from nx_anisodiff.data.tasks.base import MANY_VALUES
from nx_anisodiff.data.tasks.metrics import outscoring
from nx_anisodiff.graph.linalg.dense import chance_of
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask
from nx_anisodiff.learn import Fit, HeldOut, Learned

from .shift import WORTH_MENTIONING, Shift

_Z_95, _Z_99_ONE_SIDED = 1.96, 2.33
# A fold is not shown all the labels, which costs up to this share of its errors; more if spaced.
_GAIN_FROM_ALL_LABELS, _GAIN_IF_SPACED = 0.05, 0.1
# A gain of this share of the baseline's errors, or such an AUC, is worth having unproven.
_PROMISING, _PROMISING_AUC = 0.25, 0.65
# No single figure is quoted if more of the predictions than this are of a kind never tested.
_MOSTLY_TESTED = 0.25
# Nor if, for all that is known, the labels at hand could make it better by this much.
_VAGUE = 0.1
# However unlike the open nodes they are, the labels say as much of them as so many like ones.
_LEAST_WORTH = 13
# A class may be missing if this share of the nodes is both unlike the labels and unsure.
_NOVEL = 0.03
# A baseline that differs by so much from the count of the labels needs a word.
_REWEIGHTED = 0.005
# A collapse is told from chance only among this many predictions, from this many labels.
_NODES_TO_JUDGE, _LABELS_TO_JUDGE = 500, 10
_PLACEHOLDERS = {"-1", "-1.0", "na", "n/a", "nan", "none", "null", "<na>", "#n/a", "unknown"}
_PLACEHOLDERS |= {"?", "-", "--", "–", "—", "."}

#: "ranks" is for scores that tell the classes apart, though the accuracy does not show it.
Verdict = Literal["learned", "ranks", "unclear", "nothing", "too few"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimate:
    baseline: float
    largest_class: int
    verdict: Verdict
    accuracy: float = np.nan
    interval: tuple[float, float] = (0, 1)
    #: The share of the predictions that are of a class with no label to hold out.
    untested: float = 1
    quotable: bool = False


def estimate(held: HeldOut, shift: Shift, scores: Floats) -> Estimate:
    """For the open nodes that have these `scores`."""
    truth = held.task.given
    shares = held.population
    weights = shift.plain_weights
    largest, n = int(shares.argmax()), weights.sum()
    if not n:
        return Estimate(baseline=float(shares.max()), largest_class=largest, verdict="too few")

    right = held.scores.argmax(axis=1) == truth
    plain = np.average(right, weights=weights)
    moved = float(np.clip(plain + _change_in_certainty(held, weights, right, scores), 0, 1))
    accuracy = moved if shift.found and not held.at_best else plain
    never_held_out = np.bincount(truth, minlength=len(shares)) == 0
    untested = float(shares[never_held_out].sum())
    if len(scores):
        untested = max(untested, float(never_held_out[scores.argmax(axis=1)].mean()))

    # People label what is easy, so only the labels that are like the open nodes bound it below.
    alike = min(shift.weights.sum() * (1 - shift.unlike) + _LEAST_WORTH, n)
    # The predicted nodes are a sample too, and the answer may be anything on the untested ones.
    as_they_are, if_alike = (1 / (1 / size + 1 / (len(scores) or np.inf)) for size in (n, alike))
    low = _wilson(min(accuracy, moved), if_alike, -_Z_95)
    best = max(plain, moved)
    if held.at_best and len(held.at_best.task):
        best = max(best, np.mean(held.at_best.scores.argmax(axis=1) == held.at_best.task.given))
    high = _wilson(best, as_they_are, _Z_95)
    high += (_GAIN_IF_SPACED if shift.spaced else _GAIN_FROM_ALL_LABELS) * (1 - high)
    vague = bool(held.at_best) and best - accuracy > _VAGUE
    judged = _verdict(held.scores, truth, weights, largest)
    return Estimate(
        baseline=float(np.average(truth == largest, weights=weights)),
        largest_class=largest,
        verdict=judged,
        accuracy=float(accuracy),
        interval=(max(low * (1 - untested), 0), min(high + untested * (1 - high), 1)),
        untested=untested,
        quotable=judged != "too few"
        and untested <= _MOSTLY_TESTED
        and shift.unlike <= 0.5
        and not vague,
    )


def _verdict(scores: Floats, truth: Ints, weights: Floats, largest: int) -> Verdict:
    n = weights.sum()
    if round(n) < LABELS_TO_TELL or not np.ptp(truth):
        return "too few"
    gains = (scores.argmax(axis=1) == truth) - (truth == largest).astype(float)
    gain = gains @ weights / n
    errors = (truth != largest) @ weights / n
    if gain > _Z_99_ONE_SIDED * np.sqrt(((gains - gain) ** 2 @ weights**2) + 1) / n:
        return "learned"
    classes, sizes = np.unique(truth, return_counts=True)
    areas = np.array([outscoring(scores[:, c], truth == c) for c in classes])
    # By how many standard errors the members outscore the others (Mann and Whitney 1947).
    z = (areas - 0.5) * np.sqrt(12 * sizes * (len(truth) - sizes) / (len(truth) + 1))
    if z.max() > min(2 + len(classes) / 2, 4):
        return "ranks"
    return "unclear" if gain > _PROMISING * errors or areas.mean() > _PROMISING_AUC else "nothing"


def _wilson(share: float, n: float, z: float) -> float:
    """The bound of Wilson (1927), `z` standard errors above a `share` seen in `n` trials."""
    spread = np.sqrt(share * abs(1 - share) / n + (z / n) ** 2 / 4)
    return float((share + z**2 / (2 * n) + z * spread) / (1 + z**2 / n))


def _change_in_certainty(held: HeldOut, weights: Floats, right: Mask, scores: Floats) -> float:
    """How much more often the open nodes should be right, going by how sure their scores are."""
    if not len(scores) or len(right) < LABELS_TO_TELL:
        return 0
    own, others = (held.task.certainty(rows)[:, np.newaxis] for rows in (held.scores, scores))
    chance = chance_of(own, right, weights)
    return float(chance(others).mean() - np.average(chance(own), weights=weights))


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
    figures = f"{estimate.accuracy:.0%} against {estimate.baseline:.0%}"
    low, high = estimate.interval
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


def doubt_labels(labels: Classes, all_may_be_known: bool = False) -> None:
    """Warn of classes that look like gaps, measurements, sets of tags or ids."""
    if not len(labels):
        return
    names, n = labels.names, len(labels.names)
    commonest = names[labels.counts.argmax()]
    count = labels.counts.max()
    widespread = count > labels.n_nodes / 2 or len(labels) > 0.8 * labels.n_nodes
    gap = str(commonest).strip().lower() in _PLACEHOLDERS and widespread
    if gap and n > 1 and not (all_may_be_known and str(commonest).startswith("-1")):
        extent = "Every node is" if len(labels) == labels.n_nodes else "Most nodes are"
        warn(
            f"{extent} labelled, and {count:,} have the class {commonest!r}. If that means "
            "unlabelled, replace it by None, or by an empty cell in a file."
        )
    elif are_measurements(names, len(labels)):
        warn(
            f"The labels hold {n:,} different numbers, and each is taken as a class of its own. "
            "To predict a number, use regress."
        )
    elif _sets_of_tags(names):
        warn(
            f"The labels hold {n:,} different collections, such as {names[-1]!r}, and each is "
            "taken as a class of its own. To give a node any number of tags, use tag."
        )
    elif n >= MANY_VALUES and n >= 0.9 * len(labels) and len(labels) > labels.n_nodes / 2:
        warn(
            f"The {len(labels):,} labels hold {n:,} different classes, such as {names[0]!r}. They "
            "may come from the wrong column, such as one of names or ids."
        )


def doubt_accuracy(fit: Fit) -> None:
    """Warn if the labels that were held out in training show that nothing was learned."""
    if not (fit.training and isinstance(fit.fitted, Learned) and fit.open_nodes.any()):
        return
    scores = fit.training.scores
    population = fit.fitted.population
    tested = np.isfinite(scores[:, 0])
    largest = int(population.argmax())
    task, scores = fit.task.subset(tested), scores[tested]
    weights = task.row_weights(population)
    if _verdict(scores, task.given, weights, largest) == "nothing":
        found = Estimate(
            accuracy=np.average(scores.argmax(axis=1) == task.given, weights=weights),
            baseline=np.average(task.given == largest, weights=weights),
            largest_class=largest,
            verdict="nothing",
        )
        warn(in_words(found, task.names) + " See result.report().")


def doubt_collapse(fit: Fit, method: str) -> None:
    """Warn if one class has swallowed the others, though it has no more labels than they do."""
    labels = fit.task
    asked = True if fit.sampling.among is None else fit.sampling.among
    assert isinstance(labels, Classes)
    is_open = fit.prediction.reached & ~labels.labelled & asked
    predicted = fit.prediction.scores.argmax(axis=1)[is_open]
    if len(predicted) < _NODES_TO_JUDGE or len(labels) < _LABELS_TO_JUDGE:
        return
    sizes = np.bincount(predicted) / len(predicted)
    winner = int(sizes.argmax())
    expected = labels.shares[winner]
    if expected <= 0.6 and 1 - sizes[winner] < (1 - expected) / 5:
        warn(
            f"Method {method!r} has put {sizes[winner]:.0%} of the predicted nodes in class "
            f"{labels.names[winner]!r}, which has {labels.counts[winner] / len(labels):.0%} of the "
            "labels. Unless that class is so large, the diffusion has collapsed, as it can with "
            "few labels on a graph with hubs. Use method='auto' or 'poisson', or give more labels."
        )


def are_measurements(names: list[object], n_labels: int) -> bool:
    if len(names) < MANY_VALUES or not all(isinstance(name, Real) for name in names):
        return False
    numbers = np.array(names, float)
    if not np.isfinite(numbers).all():
        return False
    # Whole numbers may be codes, unless they are scattered and hardly repeat.
    scattered = np.ptp(numbers) > 2 * len(names) and len(names) > n_labels / 2
    return bool((numbers % 1).any() or scattered)


def _sets_of_tags(names: list[object]) -> bool:
    collections = [name for name in names if isinstance(name, tuple | frozenset)]
    if len(collections) < len(names):
        return False
    sizes = [len(name) for name in collections]
    overlap = len({tag for name in collections for tag in name}) < sum(sizes)
    return overlap and (len(names) >= MANY_VALUES or (len(names) > 3 and min(sizes) < max(sizes)))
