"""Read all the arguments of a call into the data, the tasks and the sampling."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..adapters.reading import Reading
from ..data import Data, Schema
from ..errors import warn
from ..split import Sampling
from .jobs import JOBS, Known


@dataclass(frozen=True, eq=False)
class Question:
    data: Data
    known: Known
    sampling: Sampling
    #: The nodes that the answer has rows for.
    window: slice
    #: What the report must say of how the input was read.
    notes: list[str]


def read_question(
    job: str,
    reading: Reading,
    given: Any,
    arguments: Mapping[str, Any],
    like: Known | None = None,
    schema: Schema | None = None,
) -> Question:
    """A fitted model says what the tasks are to be `like`, and brings its `schema`."""
    guesses, guessed = reading.guesses(arguments.get("guesses"))
    known = JOBS[job].read(reading, given, {**arguments, "guesses": guesses}, like)
    sampling, named = reading.sampling(arguments)
    window = reading.adapter.subject(given, known.tasks[0].rows, sampling.among)
    if window != slice(None):
        among = np.zeros(len(reading.adapter.nodes), bool)
        among[window] = True if sampling.among is None else sampling.among[window]
        sampling = sampling._replace(among=among)

    without = known.columns | guessed | named
    leaks = {} if like else reading.leaks(known.tasks, without, sampling.among)
    notes = warn_of_leaks(leaks)
    data = reading.data(
        arguments["seed"], frozenset() if like else without | {*leaks}, guesses, schema
    )
    return Question(data, known, sampling, window, notes)


def warn_of_leaks(leaks: Mapping[Hashable, str]) -> list[str]:
    """Warn once for each reason why columns are left out, and return those words."""
    notes = []
    for why in dict.fromkeys(leaks.values()):
        names = [name for name in leaks if leaks[name] == why]
        listed = ", ".join(map(repr, names[:8])) + f" and {len(names) - 8} more" * (len(names) > 8)
        notes.append(f"Left out of the features, as each {why}: column {listed}.")
        warn(notes[-1])
    return notes
