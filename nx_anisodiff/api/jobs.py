"""The four jobs: how each reads what is known, and which result it gives."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.adapters.labels import to_classes
from nx_anisodiff.data.adapters.question import Given, Known
from nx_anisodiff.data.adapters.reading import Reading
from nx_anisodiff.data.adapters.values import (
    number_tasks,
    to_examples,
    to_numbers,
    to_positives,
    to_tags,
    to_weights,
)
from nx_anisodiff.data.tasks import Classes, Positives, Task
from nx_anisodiff.results.base import BaseResult
from nx_anisodiff.results.classes import Result
from nx_anisodiff.results.numbers import Estimates
from nx_anisodiff.results.ranking import Ranking
from nx_anisodiff.results.tags import Tagging


class Job(NamedTuple):
    #: Takes the reading, what is given, the classes of any guesses, and what a model was fitted on.
    read: Callable[[Reading, Given, list[Any], Known | None], Known]
    result: type[BaseResult]
    #: Whether it has a score for each class or tag to write.
    writes_scores: bool = False


def _classes(reading: Reading, given: Given, guessed: list[Any], like: Known | None) -> Known:
    adapter, labels, spent = reading.known(given.known, "labels")
    task = to_classes(adapter, labels, given.priors, guessed, like.tasks[0] if like else None)
    return Known(tasks=[task], labelled=task.labelled, spent=spent)


def _numbers(reading: Reading, given: Given, guessed: list[Any], like: Known | None) -> Known:
    values = {} if given.known is None and like else given.known
    adapter, values, spent = reading.known(values, "values", several=True)
    table, names = to_numbers(adapter, values, "values")
    if like is None:
        tasks = number_tasks(table, names)
    else:
        table, names = _in_the_order_of(like.names, table, names), like.names
        tasks = [task.with_values(table) for task in like.tasks]
    labelled = np.asarray(~np.isnan(table).all(axis=1))
    return Known(tasks=tasks, labelled=labelled, spent=spent, table=table, names=names)


def _in_the_order_of(wanted: list[Any] | None, table: Any, names: list[Any] | None) -> Any:
    if np.isnan(table).all():
        return np.full((len(table), len(wanted or [0])), np.nan)
    if len(wanted or [0]) == table.shape[1] == 1:
        return table
    if not (wanted and names and set(wanted) == set(names)):
        raise AnisodiffError(
            f"The model was fitted on {f'the columns {wanted!r}' if wanted else 'one column'} "
            f"of values, and is given {names or 'one'}. Give the same, with NaN for the unknown."
        )
    return table[:, [names.index(name) for name in wanted]]


def _tags(reading: Reading, given: Given, guessed: list[Any], like: Known | None) -> Known:
    adapter, tags, spent = reading.known(given.known, "tags", several=True)
    task = to_tags(adapter, tags, like.tasks[0] if like else None)
    return Known(tasks=[task], labelled=task.labelled, spent=spent)


def _examples(reading: Reading, given: Given, guessed: list[Any], like: Known | None) -> Known:
    adapter, positives, spent = reading.known(given.known, "positives")
    positive = to_weights(adapter, positives, "positives")
    adapter, negatives, more = reading.known(given.negatives, "negatives")
    negative = to_weights(adapter, negatives, "negatives")
    task: Task = to_positives(positive, needed=like is None)
    if len(both := np.flatnonzero((positive > 0) & (negative > 0))):
        raise AnisodiffError(
            f"Node {adapter.nodes[both[0]]!r} is among both the positives and the negatives. "
            "Take it out of one."
        )
    if isinstance(like.tasks[0], Classes) if like else negative.any():
        task = to_examples(positive, negative)
    return Known(tasks=[task], labelled=(positive > 0) | (negative > 0), spent=spent | more)


def positives_alone(examples: Task) -> Positives:
    """For a method that cannot learn from negatives."""
    return to_positives(
        examples.placed(examples.known[:, -1:] * examples.importance[:, None])[:, 0]
    )


JOBS = {
    "propagate": Job(_classes, Result, writes_scores=True),
    "regress": Job(_numbers, Estimates),
    "tag": Job(_tags, Tagging, writes_scores=True),
    "rank": Job(_examples, Ranking),
}
