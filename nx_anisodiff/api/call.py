"""The steps that the four calls and a fitted model share: read, fit, warn and write."""

from dataclasses import dataclass, replace
from typing import Any, Self

from nx_anisodiff._utils.errors import ConvergenceWarning, UnreachedWarning, warn
from nx_anisodiff._utils.running import running
from nx_anisodiff.data import Layout
from nx_anisodiff.data.adapters.base import Adapter
from nx_anisodiff.data.adapters.features import names_in
from nx_anisodiff.data.adapters.question import Given, Names, Question
from nx_anisodiff.data.adapters.reading import Settings
from nx_anisodiff.data.adapters.writing import (
    WriteScores,
    check_destination,
    check_room,
    claim,
    write_columns,
)
from nx_anisodiff.data.tasks import Classes
from nx_anisodiff.graph.linalg.matrices import Mask
from nx_anisodiff.learn import Fit
from nx_anisodiff.learn.method import Method
from nx_anisodiff.results.base import BaseResult
from nx_anisodiff.results.warnings import doubt_accuracy, doubt_collapse, doubt_labels

from .jobs import JOBS, positives_alone
from .prepared import read
from .question import read_question


@dataclass(frozen=True, kw_only=True)
class Output:
    """What a call writes onto the nodes, and how it runs."""

    attribute: str | None
    write_scores: WriteScores = None
    n_jobs: int | None
    progress: bool

    def checked(self, job: str, adapter: Adapter, given: Given, features: list[str]) -> Self:
        """Refuse at once what could only fail after the work, and drop what cannot be written."""
        inputs = [given.known, given.negatives, given.time, given.groups, given.guesses]
        several = job in ("regress", "tag")
        sources = [name for x in inputs if several or isinstance(x, str) for name in names_in(x)]
        holds = adapter.holds_attributes
        check_destination(self.attribute, self.write_scores, features + sources if holds else [])
        attribute = self.attribute if holds else None
        if attribute:
            claim(adapter, attribute, [attribute])
        write_scores = self.write_scores if attribute and JOBS[job].writes_scores else None
        return replace(self, attribute=attribute, write_scores=write_scores)

    def check_room(self, question: Question) -> None:
        if self.write_scores:
            n_rows = len(question.known.labelled[question.window])
            check_room(n_rows, len(question.known.tasks[0].names))

    def write(self, adapter: Adapter, result: BaseResult) -> None:
        """Call this last, so that a warning raised as an error leaves the graph as it was."""
        if self.attribute:
            columns, reached = result._attributes(self.write_scores)
            nodes = None if isinstance(result._window, slice) else result.nodes
            write_columns(adapter, self.attribute, columns, reached, nodes)


def perform(
    method: Method,
    G: Any,
    settings: Settings,
    given: Given,
    output: Output,
    seed: int,
    left_out: Names = frozenset(),
    layout: Layout | None = None,
) -> Any:
    """One of the four calls. The model of a named method adds what its fit `left_out` and read."""
    reading, job = read(G, settings, given.known, layout, given.edge_time), method.job
    learns = method.entry.learns
    method = replace(method, directed=method.name == "pagerank" and bool(reading.settings.directed))
    destination = reading.live() if output.attribute else reading.adapter
    output = output.checked(job, destination, given, reading.attributes)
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
            tasks = [positives_alone(tasks[0])]
        fits = [method.fit(question.data, task, question.sampling) for task in tasks]
        for fit in fits:
            fit.doubted = bool(question.doubt)
        kind = JOBS[job].result
        result = kind._joined([kind(method, question, fit) for fit in fits])

    warn_of_gaps(method, fits, result._reached)
    if job == Classes.job:
        doubt_accuracy(fits[0]) if learns else doubt_collapse(fits[0], method.name)
    output.write(destination, result)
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
