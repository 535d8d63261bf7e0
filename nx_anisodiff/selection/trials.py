"""A trial hides some labels and runs a method on the rest. joblib runs many of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..linalg.matrices import Floats, Mask
from ..methods import method_options, run_method
from ..options import FlagOrNone, check
from ..problem import Problem


class Trial(NamedTuple):
    problem: Problem
    method: str
    options: Mapping[str, Any]
    #: Which of the problem's labels the method is told.
    shown: Mask


class Outcome(NamedTuple):
    """The scores and true classes of a trial's hidden labels."""

    scores: Floats
    codes: Any
    converged: bool

    @property
    def reached(self) -> Mask:
        return np.asarray(self.scores.any(axis=1))

    @property
    def correct(self) -> Mask:
        return self.reached & (self.scores.argmax(axis=1) == self.codes)


def split_options(method: str, options: Mapping[str, Any]) -> tuple[dict[str, Any], bool | None]:
    """Check `options`, and return the method's own, with their defaults, and ``balance``."""
    own = dict(options)
    balance = own.pop("balance", None)
    check("balance", balance, FlagOrNone)
    return method_options(method, own), balance


def run_trials(
    trials: Sequence[Trial], summarize: Callable[[Outcome], Any] | None, title: str | None
) -> list[Any]:
    """Run `trials`, under a progress bar if there is a `title`.

    They run on threads, unless ``joblib.parallel_config`` names another backend. Each outcome
    passes through `summarize` where it was computed, so that large ones need not be sent or kept.
    """
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend
    from tqdm.auto import tqdm

    backend, configured_jobs = get_active_backend()
    n_jobs = trials[0].problem.n_jobs
    parallel = Parallel(
        int(n_jobs or configured_jobs or -1),
        prefer="threads",
        return_as="generator" if backend.supports_return_generator else "list",
    )
    with tqdm(total=len(trials), desc=title, unit="trial", disable=not title) as bar:
        # The first runs here, so that the others inherit what it caches on the graph and features.
        results = [_run(*trials[0], summarize, n_jobs)]
        bar.update()
        for result in parallel(delayed(_run)(*trial, summarize, 1) for trial in trials[1:]):
            results.append(result)
            bar.update()
    return results


def _run(
    problem: Problem,
    method: str,
    options: Mapping[str, Any],
    shown: Mask,
    summarize: Callable[[Outcome], Any] | None,
    n_jobs: int | None,
) -> Any:
    labels = problem.labels
    blinded = replace(problem, labels=labels.subset(shown), n_jobs=n_jobs)
    solution, scores = run_method(method, blinded, *split_options(method, options))
    outcome = Outcome(scores[labels.rows[~shown]], labels.codes[~shown], solution.converged)
    return summarize(outcome) if summarize else outcome
