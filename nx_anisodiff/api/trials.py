"""What `evaluate`, `tune` and `suggest` share: reading their labels, and running many trials."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import check
from nx_anisodiff._utils.progress import advance, running, stage
from nx_anisodiff.data import Data, Sampling
from nx_anisodiff.data.adapters.features import names_in
from nx_anisodiff.data.adapters.frames import is_frame, plain
from nx_anisodiff.data.adapters.labels import known_by_row
from nx_anisodiff.data.adapters.reading import Given, Question, Reading
from nx_anisodiff.data.adapters.values import to_numbers
from nx_anisodiff.data.tasks import Classes, Numbers, Tags, Task
from nx_anisodiff.graph.linalg.matrices import Floats, Mask
from nx_anisodiff.learn import Prediction
from nx_anisodiff.learn.method import Method
from nx_anisodiff.learn.split import Split
from nx_anisodiff.results.estimate import are_measurements, doubt_labels

from .perform import read_question

JobName = Literal["propagate", "regress", "tag", None]

# A rival must beat the first candidate by this many standard errors.
_MARGIN = 1.0


def read_one_task(
    reading: Reading, given: Given, job: str | None, seed: int, metric: str | None = None
) -> Question:
    """The question of the job that was asked for, or that the metric or the labels imply."""
    check("job", job, JobName)
    given = replace(given, known=rereadable(given.known))
    by_metric: dict[str | None, str] = {"r2": Numbers.job, "micro_f1": Tags.job}
    job = job or by_metric.get(metric) or job_of(reading, given.known) or Classes.job
    question = read_question(job, reading, given, seed)
    if job == Classes.job:
        doubt_labels(question.known.tasks[0], all_may_be_known=metric is not None)
    if len(question.known.tasks) > 1:
        raise AnisodiffError("These columns are known at different nodes. Take one at a time.")
    return question


def rereadable(labels: object) -> object:
    """The labels are read once for their kind and once for their values."""
    return list(labels) if isinstance(labels, Iterator) else labels


def job_of(reading: Reading, labels: object) -> str | None:
    """The job that these labels look meant for, or None if they say nothing of any node."""
    if sparse.issparse(labels):
        return Tags.job
    if labels is None or (isinstance(labels, list | tuple) and not labels):
        return None
    # A text for each node is its class. Any other list of texts can only name columns.
    named = isinstance(labels, list) and len(names_in(labels)) not in (0, reading.adapter.size)
    adapter, given, _ = reading.known(labels, "labels", several=named)
    if named or ((is_frame(given) or getattr(given, "ndim", 1) == 2) and given.shape[1] > 1):
        table = to_numbers(adapter, given, "labels")[0]
        if not len(cells := table[~np.isnan(table)]):
            return None
        return Tags.job if np.isin(cells, [0, 1]).all() else Numbers.job

    given = given.iloc[:, 0] if is_frame(given) else given
    values = [plain(value) for value in known_by_row(adapter, given, "labels").values()]
    several = any(isinstance(value, set | list) for value in values)
    if all(isinstance(value, list) for value in values):
        values = [cell for row in values for cell in row]
    numeric = all(isinstance(value, Real) for value in values)
    if numeric and are_measurements(list(set(values)), len(values)):
        return Numbers.job
    return Tags.job if several else Classes.job if values else None


class Trial(NamedTuple):
    """One whole run, which is told some of the labels and asked for others."""

    method: Method
    data: Data
    task: Task
    shown: Mask
    asked: Mask
    sampling: Sampling = Sampling()

    def __call__(self) -> Prediction:
        shown = self.task.subset(self.shown)
        rows = self.task.rows[self.asked]
        if self.data.timeline:
            end = self.data.timeline.nodes[self.task.rows[self.shown | self.asked]].max()
            return self.method.fit_as_of(self.data, shown, self.sampling, end).at(rows)
        return self.method.fit(self.data, shown, self.sampling).prediction.at(rows)


def run_trials(
    trials: Sequence[Trial],
    n_jobs: int | None,
    summarize: Callable[[Trial, Prediction], object] | None = None,
) -> list[Any]:
    """The outcome of each trial.

    They run on threads, unless ``joblib.parallel_config`` names another backend. Each outcome
    passes through `summarize` where it was computed, so that large ones need not be sent or kept.
    """
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend

    backend, configured_jobs = get_active_backend()
    parallel = Parallel(
        int(n_jobs or configured_jobs or -1),
        prefer="threads",
        return_as="generator" if backend.supports_return_generator else "list",
    )
    with stage("trials", len(trials), "trial"):
        # The first runs here, so that the others inherit what it leaves on the prepared graph.
        outcomes = [_run(trials[0], summarize, n_jobs)]
        advance("trial")
        for outcome in parallel(delayed(_run)(trial, summarize, 1) for trial in trials[1:]):
            outcomes.append(outcome)
            advance("trial")
    return outcomes


def _run(
    trial: Trial, summarize: Callable[[Trial, Prediction], object] | None, n_jobs: int | None
) -> object:
    with running("trial", n_jobs):
        outcome = trial()
    return summarize(trial, outcome) if summarize else outcome


def choose(
    candidates: Sequence[tuple[Method, Data]],
    split: Split,
    sampling: Sampling,
    n_jobs: int | None,
    first_losses: Floats | None = None,
) -> tuple[int, Floats | None]:
    """Return the position of the best candidate, and its loss on each held-out label.

    `first_losses` saves validating the first candidate again.
    """
    task = split.task
    folds = [(split.shown[n], split.fold == n) for n in split.folds()]
    if len(candidates) == 1 or not folds:
        return 0, first_losses
    losses = [] if first_losses is None else [first_losses]
    rivals = candidates[len(losses) :]
    trials = [
        Trial(method, data, task, shown, asked, sampling)
        for method, data in rivals
        for shown, asked in folds
    ]
    outcomes = run_trials(trials, n_jobs)
    hidden = task.subset(np.concatenate([np.flatnonzero(asked) for _, asked in folds]))
    for start in range(0, len(trials), len(folds)):
        own = outcomes[start : start + len(folds)]
        # A rival whose solver stops short is treated as no better than the first candidate.
        usable = not losses or all(outcome.converged for outcome in own)
        losses.append(hidden.errors(np.vstack([o.scores for o in own])) if usable else losses[0])

    gains = losses[0] - np.array(losses)
    mean = gains.mean(axis=1)
    error = gains.std(axis=1) / np.sqrt(gains.shape[1])
    best = int(np.argmax(mean * (mean > _MARGIN * error + 1e-6)))
    return best, losses[best]
