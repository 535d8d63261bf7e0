"""Read all that a call is told into the data, the tasks and the sampling."""

from collections.abc import Hashable, Mapping

import numpy as np

from ..adapters.nodes import to_rows
from ..adapters.question import Given, Known, Names, Question
from ..adapters.reading import Reading
from ..data import Schema
from ..errors import AnisodiffError, warn
from ..linalg.matrices import Ints
from .jobs import JOBS


def read_question(
    job: str,
    reading: Reading,
    given: Given,
    seed: int,
    *,
    like: Known | None = None,
    schema: Schema | None = None,
    left_out: Names = frozenset(),
) -> Question:
    """A fitted model says what the tasks are to be `like`, and brings its `schema`.

    That of a named method has neither, and says which columns its fit has `left_out`.
    """
    guesses, guessed = reading.guesses(given.guesses)
    known = JOBS[job].read(reading, given, guesses.classes if guesses else [], like)
    sampling, named = reading.sampling(given)
    subject = reading.adapter.subject(given.known, known.tasks[0].rows, sampling.among)
    window: slice | Ints = (subject and reading.adapter.rows_named(subject)) or slice(None)
    if given.only is not None and not len(window := to_rows(reading.adapter, given.only, "only")):
        raise AnisodiffError("only holds no node. Name at least one, or leave it out for all.")
    if given.only is not None or window != slice(None):
        among = np.zeros(len(reading.adapter.nodes), bool)
        among[window] = True if sampling.among is None else sampling.among[window]
        sampling = sampling._replace(among=among)

    timeline = None
    if given.time is not None:
        timeline, timed = reading.timeline(given, subject)
        named |= timed
        if len(rows := known.tasks[0].rows) and np.isinf(timeline.nodes[rows]).all() and subject:
            raise AnisodiffError(
                f"time gives none of the known rows a time. Name a column of {subject}, or of a "
                "table that its rows link to."
            )
    elif given.edge_time is not None:
        raise AnisodiffError(
            "edge_time serves only with time=, which says when each node appeared. Give that "
            "too. For what will happen to the nodes next, use forecast."
        )

    left_out |= known.spent | guessed | named
    leaks = {} if like else reading.leaks(known.tasks, left_out, sampling.among)
    notes, left_out = warn_of_leaks(leaks), frozenset() if like else left_out | {*leaks}
    return Question(
        data=reading.data(seed, left_out, guesses, schema, timeline),
        known=known,
        sampling=sampling,
        window=window,
        subject=subject,
        layout=reading.layout,
        notes=notes,
        adapter=reading.adapter,
        attributes=reading.attributes,
        left_out=left_out,
    )


def warn_of_leaks(leaks: Mapping[Hashable, str]) -> list[str]:
    """Warn once for each reason why columns are left out, and return those words."""
    notes = []
    for why in dict.fromkeys(leaks.values()):
        names = [name for name in leaks if leaks[name] == why]
        more = f" and {len(names) - 8} more" if len(names) > 8 else ""
        listed = ", ".join(map(repr, names[:8])) + more
        notes.append(f"Left out of the features, as each {why}: column {listed}.")
        warn(notes[-1])
    return notes
