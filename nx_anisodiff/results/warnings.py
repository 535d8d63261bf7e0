"""Warnings that the labels are not what the user thinks, or that the result is of no use."""

from numbers import Real

import numpy as np

from nx_anisodiff._utils.errors import warn
from nx_anisodiff.data.tasks import Classes
from nx_anisodiff.data.tasks.base import MANY_VALUES
from nx_anisodiff.learn import Fit, Learned

from .estimate import Estimate, verdict
from .verdicts import in_words

_PLACEHOLDERS = {"-1", "-1.0", "na", "n/a", "nan", "none", "null", "<na>", "#n/a", "unknown"}
_PLACEHOLDERS |= {"?", "-", "--", "–", "—", "."}
# A collapse is told from chance only among this many predictions, from this many labels.
_NODES_TO_JUDGE, _LABELS_TO_JUDGE = 500, 10


def doubt_labels(labels: Classes, all_may_be_known: bool = False) -> None:
    """Warn of classes that look like gaps, measurements, sets of tags or ids."""
    if not len(labels):
        return
    names, n = labels.names, len(labels.names)
    commonest = names[labels.counts.argmax()]
    widespread = labels.counts.max() > labels.n_nodes / 2 or len(labels) > 0.8 * labels.n_nodes
    gap = str(commonest).strip().lower() in _PLACEHOLDERS and widespread
    if gap and n > 1 and not (all_may_be_known and str(commonest).startswith("-1")):
        extent = "Every node is" if len(labels) == labels.n_nodes else "Most nodes are"
        warn(
            f"{extent} labelled, and {labels.counts.max():,} "
            f"have the class {commonest!r}. If that means unlabelled, replace it by None, or by an "
            "empty cell in a file."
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
    scores, population = fit.training.scores, fit.fitted.population
    tested, largest = np.isfinite(scores[:, 0]), int(population.argmax())
    task, scores = fit.task.subset(tested), scores[tested]
    weights = task.row_weights(population)
    if verdict(scores, task.given, weights, largest) == "nothing":
        said = scores.argmax(axis=1), largest
        accuracy, baseline = (float(np.average(x == task.given, weights=weights)) for x in said)
        found = Estimate(
            accuracy=accuracy, baseline=baseline, largest_class=largest, verdict="nothing"
        )
        warn(in_words(found, task.names) + " See result.report().")


def doubt_collapse(fit: Fit, method: str) -> None:
    """Warn if one class has swallowed the others, though it has no more labels than they do."""
    labels, asked = fit.task, True if fit.sampling.among is None else fit.sampling.among
    predicted = fit.prediction.scores.argmax(axis=1)[
        fit.prediction.reached & ~labels.labelled & asked
    ]
    assert isinstance(labels, Classes)
    if len(predicted) < _NODES_TO_JUDGE or len(labels) < _LABELS_TO_JUDGE:
        return
    sizes = np.bincount(predicted, minlength=len(labels.names)) / len(predicted)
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
