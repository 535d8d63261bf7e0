"""The four jobs: how each reads what is known, and which result it gives."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..adapters.labels import to_classes
from ..adapters.reading import Names, Reading
from ..adapters.values import (
    number_tasks,
    to_examples,
    to_numbers,
    to_positives,
    to_tags,
    to_weights,
)
from ..errors import AnisodiffError
from ..results.base import BaseResult
from ..results.classes import Result
from ..results.numbers import Estimates
from ..results.ranking import Ranking
from ..results.tags import Tagging
from ..tasks import Classes
from ..trust.warnings import doubt_labels


class Known(NamedTuple):
    """One task, unless columns of numbers are known at different nodes."""

    tasks: list[Any]
    #: The columns of the features that it was read from.
    columns: Names
    #: What else its result must be told.
    extras: dict[str, Any] = {}  # noqa: RUF012


class Job(NamedTuple):
    #: Takes the reading, what is given, the call's arguments, and what a model was fitted on.
    read: Callable[[Reading, Any, Mapping[str, Any], Known | None], Known]
    result: Callable[..., BaseResult]
    #: Whether it has a score for each class or tag to write.
    writes_scores: bool = False


def _classes(
    reading: Reading, given: Any, arguments: Mapping[str, Any], like: Known | None
) -> Known:
    adapter, labels, columns = reading.known(given)
    guessed = guesses.classes if (guesses := arguments.get("guesses")) else ()
    task = to_classes(adapter, labels, arguments.get("priors"), guessed, like and like.tasks[0])
    if len(task):
        doubt_labels(task, all_may_be_known="metric" in arguments)
    return Known([task], columns)


def _numbers(
    reading: Reading, given: Any, arguments: Mapping[str, Any], like: Known | None
) -> Known:
    adapter, values, names = reading.known({} if given is None and like else given, several=True)
    table, columns = to_numbers(adapter, values, "values")
    if like is None:
        return Known(number_tasks(table, columns), names, {"table": table, "columns": columns})
    wanted = like.extras["columns"]
    if np.isnan(table).all():
        table = np.full((len(table), len(wanted or [0])), np.nan)
    elif len(wanted or [0]) > 1 or table.shape[1] > 1:
        if set(wanted or ()) != set(columns or ()):
            raise AnisodiffError(
                f"The model was fitted on {f'the columns {wanted!r}' if wanted else 'one column'} "
                f"of values, and is given {columns or 'one'}. Give the same, with NaN for the "
                "unknown."
            )
        table = table[:, [(columns or []).index(name) for name in wanted]]
    tasks = [task.with_values(table) for task in like.tasks]
    return Known(tasks, names, {"table": table, "columns": wanted})


def _tags(reading: Reading, given: Any, arguments: Mapping[str, Any], like: Known | None) -> Known:
    adapter, tags, columns = reading.known(given, several=True)
    return Known([to_tags(adapter, tags, like and like.tasks[0])], columns)


def _examples(
    reading: Reading, given: Any, arguments: Mapping[str, Any], like: Known | None
) -> Known:
    adapter, positives, columns = reading.known(given)
    positive = to_weights(adapter, positives, "positives")
    adapter, negatives, more = reading.known(arguments.get("negatives"))
    negative = to_weights(adapter, negatives, "negatives")
    task: Any = to_positives(positive, needed=like is None)
    if len(both := np.flatnonzero((positive > 0) & (negative > 0))):
        raise AnisodiffError(
            f"Node {adapter.nodes[both[0]]!r} is among both the positives and the negatives. "
            "Take it out of one."
        )
    learns = negative.any() and arguments["method"] == "auto"
    if isinstance(like.tasks[0], Classes) if like else learns:
        task = to_examples(positive, negative)
    return Known(
        [task], columns | more, {"positive": positive > 0, "given": positive + negative > 0}
    )


JOBS = {
    "propagate": Job(_classes, Result, writes_scores=True),
    "regress": Job(_numbers, Estimates),
    "tag": Job(_tags, Tagging, writes_scores=True),
    "rank": Job(_examples, Ranking),
}
