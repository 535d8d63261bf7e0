"""Run many trials at once, through joblib."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from nx_anisodiff._utils.progress import advance, stage
from nx_anisodiff._utils.running import running
from nx_anisodiff.data import Data, Sampling
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import Mask
from nx_anisodiff.learn import Prediction
from nx_anisodiff.learn.method import Method


class Trial(NamedTuple):
    """One whole run, which is told some of the labels and asked for others."""

    method: Method
    data: Data
    task: Task
    shown: Mask
    asked: Mask
    sampling: Sampling = Sampling()

    def __call__(self) -> Prediction:
        shown, rows = self.task.subset(self.shown), self.task.rows[self.asked]
        if self.data.timeline:
            end = self.data.timeline.nodes[self.task.rows[self.shown | self.asked]].max()
            return self.method.fit_as_of(self.data, shown, self.sampling, end).at(rows)
        return self.method.fit(self.data, shown, self.sampling).prediction.at(rows)


def run_trials(
    trials: Sequence[Trial],
    n_jobs: int | None,
    summarize: Callable[[Trial, Prediction], Any] | None = None,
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
    trial: Trial, summarize: Callable[[Trial, Prediction], Any] | None, n_jobs: int | None
) -> Any:
    with running("trial", n_jobs):
        outcome = trial()
    return summarize(trial, outcome) if summarize else outcome
