"""The steps that the four calls and a fitted model share: read, fit, warn and write."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError, ConvergenceWarning, UnreachedWarning, warn
from nx_anisodiff._utils.progress import running
from nx_anisodiff.data import Data, Layout, Schema
from nx_anisodiff.data.adapters.base import Adapter
from nx_anisodiff.data.adapters.features import names_in
from nx_anisodiff.data.adapters.labels import to_classes, to_rows
from nx_anisodiff.data.adapters.reading import (
    GUESSES,
    Given,
    Known,
    Names,
    Question,
    Reading,
    Settings,
)
from nx_anisodiff.data.adapters.values import (
    number_tasks,
    to_examples,
    to_numbers,
    to_positives,
    to_tags,
    to_weights,
)
from nx_anisodiff.data.adapters.writing import (
    WriteScores,
    check_destination,
    check_room,
    claim,
    write_columns,
)
from nx_anisodiff.data.tasks import Classes, Positives, Task
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask
from nx_anisodiff.learn import Fit
from nx_anisodiff.learn.method import Method
from nx_anisodiff.results.base import BaseResult
from nx_anisodiff.results.classes import Result
from nx_anisodiff.results.estimate import doubt_accuracy, doubt_collapse, doubt_labels
from nx_anisodiff.results.leaks import Leaks, find_leaks
from nx_anisodiff.results.numbers import Estimates
from nx_anisodiff.results.ranking import Ranking
from nx_anisodiff.results.tags import Tagging

from .prepared import read


class Job(NamedTuple):
    #: Takes the reading, what is given, the classes of any guesses, and what a model was fitted on.
    read: Callable[[Reading, Given, list[Hashable], Known | None], Known]
    result: type[BaseResult]
    #: Whether it has a score for each class or tag to write.
    writes_scores: bool = False


def _classes(reading: Reading, given: Given, guessed: list[Hashable], like: Known | None) -> Known:
    adapter, labels, spent = reading.known(given.known, "labels")
    task = to_classes(adapter, labels, given.priors, guessed, like.tasks[0] if like else None)
    return Known(tasks=[task], labelled=task.labelled, spent=spent)


def _numbers(reading: Reading, given: Given, guessed: list[Hashable], like: Known | None) -> Known:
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


def _in_the_order_of(
    wanted: list[Hashable] | None, table: Floats, names: list[Hashable] | None
) -> Floats:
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


def _tags(reading: Reading, given: Given, guessed: list[Hashable], like: Known | None) -> Known:
    adapter, tags, spent = reading.known(given.known, "tags", several=True)
    task = to_tags(adapter, tags, like.tasks[0] if like else None)
    return Known(tasks=[task], labelled=task.labelled, spent=spent)


def _examples(reading: Reading, given: Given, guessed: list[Hashable], like: Known | None) -> Known:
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


def _positives_alone(examples: Task) -> Positives:
    """For a method that cannot learn from negatives."""
    weights = np.zeros(examples.n_nodes)
    weights[examples.rows] = examples.known[:, -1] * examples.importance
    return to_positives(weights)


JOBS = {
    "propagate": Job(_classes, Result, writes_scores=True),
    "regress": Job(_numbers, Estimates),
    "tag": Job(_tags, Tagging, writes_scores=True),
    "rank": Job(_examples, Ranking),
}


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
    side = _marked(reading, window) if subject else None
    if given.only is not None and not len(window := to_rows(reading.adapter, given.only, "only")):
        raise AnisodiffError("only holds no node. Name at least one, or leave it out for all.")
    if given.only is not None or window != slice(None):
        among = True if sampling.among is None else sampling.among
        sampling = sampling._replace(among=_marked(reading, window) & among)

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


def _marked(reading: Reading, rows: slice | Ints) -> Mask:
    marked = np.zeros(reading.adapter.size, bool)
    marked[rows] = True
    return marked


@dataclass(kw_only=True)
class Output:
    """What a call writes onto the nodes, and how it runs."""

    attribute: str | None
    write_scores: WriteScores = None
    n_jobs: int | None
    progress: bool

    def aim(self, job: str, reading: Reading, given: Given, graph: Adapter | None = None) -> None:
        """Refuse at once what could only fail after the work, and drop what cannot be written.

        The `graph` to write to is the one that was read, unless only a part of it was.
        """
        self._graph = graph or (reading.live() if self.attribute else reading.adapter)
        inputs = [given.known, given.negatives, given.time, given.groups, given.guesses]
        several = job in ("regress", "tag")
        sources = [name for x in inputs if several or isinstance(x, str) for name in names_in(x)]
        holds = self._graph.holds_attributes
        check_destination(
            self.attribute, self.write_scores, reading.attributes + sources if holds else []
        )
        if holds and self.attribute:
            claim(self._graph, self.attribute, [self.attribute])
        else:
            self.attribute = None
        if not (self.attribute and JOBS[job].writes_scores):
            self.write_scores = None

    def check_room(self, question: Question) -> None:
        if self.write_scores:
            n_rows = len(question.known.labelled[question.window])
            check_room(n_rows, len(question.known.tasks[0].names))

    def write(self, result: BaseResult) -> None:
        """Call this last, so that a warning raised as an error leaves the graph as it was."""
        if self.attribute:
            columns = result._attributes(self.write_scores)
            reached = result._reached | isinstance(result, Estimates)  # a number may be NaN
            nodes = None if isinstance(result._window, slice) else result.nodes
            write_columns(self._graph, self.attribute, columns, reached, nodes)


def perform(
    method: Method,
    G: object,
    settings: Settings,
    given: Given,
    output: Output,
    seed: int,
    left_out: Names = frozenset(),
    layout: Layout | None = None,
) -> Any:
    """One of the four calls. The model of a named method adds what its fit `left_out` and read."""
    reading = read(G, settings, given.known, layout, given.edge_time)
    job = method.job
    learns = method.entry.learns
    method = replace(method, directed=method.name == "pagerank" and bool(reading.settings.directed))
    output.aim(job, reading, given)
    with running(method.name, output.n_jobs, output.progress):
        question = read_question(job, reading, given, seed, left_out=left_out, learns=learns)
        output.check_room(question)
        tasks = question.known.tasks
        question.options = method.options | reading.settings.as_options() | {"seed": seed}
        if given.keep is not None:
            question.options["keep"] = given.keep
        if job == Classes.job:
            doubt_labels(tasks[0])
            priors = None if given.priors is None else dict(given.priors.items())
            question.options |= {"priors": priors, "balance": method.balances(tasks[0])}
        elif job == "rank" and not learns:
            tasks = [_positives_alone(tasks[0])]
        fits = [method.fit(question.data, task, question.sampling) for task in tasks]
        for fit in fits:
            fit.doubted = bool(question.doubt)

    result = result_of(method, question, fits)
    if job == Classes.job and learns:
        doubt_accuracy(fits[0])
    elif job == Classes.job:
        doubt_collapse(fits[0], method.name)
    output.write(result)
    return result


def result_of(method: Method, question: Question, fits: list[Fit]) -> BaseResult:
    """One result from the fit of each task. It warns of any gaps."""
    result, *others = (JOBS[method.job].result(method, question, fit) for fit in fits)
    result._take_in(others)
    warn_of_gaps(method, fits, result._reached)
    return result


def warn_of_gaps(method: Method, fits: list[Fit], reached: Mask) -> None:
    """Warn once of nodes without a prediction, and once of a solver that stopped early."""
    what = fits[0].task.noun
    if unreached := int((~reached).sum()):
        advice = "" if fits[0].data.features else ", or pass features"
        warn(
            f"No {what} can reach {unreached} of the {len(reached)} nodes, so they get no "
            f"prediction. Give a {what} in each connected component{advice}.",
            UnreachedWarning,
        )
    if late := [fit.prediction.n_iter for fit in fits if not fit.prediction.converged]:
        warn(
            f"Method {method.name!r} did not converge in {late[0]} iterations, so some predictions "
            "may be wrong. Raise max_iter or tol, or drop negligibly light edges.",
            ConvergenceWarning,
        )
