"""Read all that a call is told into the data, the tasks and the sampling."""

from functools import cache

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data import Data, Schema
from nx_anisodiff.data.adapters.nodes import to_rows
from nx_anisodiff.data.adapters.question import GUESSES, Given, Known, Names, Question
from nx_anisodiff.data.adapters.reading import Reading
from nx_anisodiff.graph.linalg.matrices import Ints
from nx_anisodiff.results.leaks import Leaks, find_leaks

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
    learns: bool = True,
) -> Question:
    """A fitted model says what the tasks are to be `like`, and brings its `schema`.

    That of a named method has neither. Both say what their fit has `left_out`.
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

    @cache
    def without(more: Names) -> Data:
        own = reading.less(names := left_out | more)
        times = own.timeline(given, subject)[0] if timeline and own is not reading else timeline
        seen = guesses and guesses._replace(n_seen=len(known.tasks[0]) * (GUESSES in names))
        return own.data(seed, names - {GUESSES}, seen, schema, times)

    leaks = Leaks([], [])
    if not like:
        left_out |= known.spent | guessed | named
        side = np.zeros(len(reading.adapter.nodes), bool) if subject else None
        if subject and side is not None:
            side[reading.adapter.rows_named(subject)] = True
        kept = reading.kept(given.keep)
        leaks = find_leaks(without, known.tasks, side, sampling.among, kept, learns)
    notes = leaks.warn()
    return Question(
        data=without(frozenset(leaks.found)),
        known=known,
        sampling=sampling,
        window=window,
        subject=subject,
        layout=reading.layout,
        notes=notes,
        adapter=reading.adapter,
        attributes=reading.attributes,
        left_out=left_out | {*leaks.found},
        doubt=notes[-1] if leaks.doubted else None,
    )
