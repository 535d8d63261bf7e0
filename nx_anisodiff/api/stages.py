"""Train a fit again for graphs on which less is known, and choose among those stages."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..model import Fitted, Tables
from ..results.base import BaseResult
from ..running import running
from ..tasks import Task
from ..trust.run import Run, Tested

# Each further stage is trained with so many times fewer labels on the graph.
_THINNINGS = 8, 64


@dataclass(frozen=True, eq=False)
class Stage:
    """The method as it was fitted with these `shares` of the nodes known. Lists are by task."""

    shares: list[float]
    fitted: list[Fitted]
    tested: list[Tested]
    #: What its results must be told, such as the thresholds of tags.
    extras: dict[str, Any]


def stages_of(result: BaseResult) -> list[Stage]:
    """The fit itself, then those with fewer labels on the graph, and last the one with none."""
    call, task = result._call, result._run.task
    shares = [1 / k for k in _THINNINGS if task.teaches and len(task) >= k * len(task.names)]
    stages = [_stage(result)]
    for share in [*shares, 0] if len(task) else ():
        with running("model", result._run.n_jobs):
            thinned = replace(call, runs=[_thinned(run, share) for run in call.runs])
            stages.append(_stage(result._again(thinned)))
    return stages


def stage_for(stages: list[Stage], known: Task, has_features: bool, number: int) -> Stage:
    """The one in which the task of this `number` saw the nearest share of labels."""
    *some, none = stages
    if not (some and len(known)):
        return none
    share = len(known) / known.n_nodes
    if has_features and len(known) < len(known.names) / 2 and share < some[-1].shares[number] / 2:
        return none  # so few labels say less than the features do
    return min(some, key=lambda stage: abs(np.log(stage.shares[number] / share)))


def _stage(result: BaseResult) -> Stage:
    runs = result._call.runs
    shares = [max(len(run.split.labels.shown), 0.5) / len(run.data) for run in runs]
    fitted, tested = [run.fitted for run in runs if run.fitted], [run.tested for run in runs]
    return Stage(shares, fitted, [*map(_anonymous, tested)], result._kept())


def _thinned(run: Run, share: float) -> Run:
    """The same fit, taught by all the labels, with only a share of them on the graph."""
    assert run.fitted
    split = run.split.thinned(share)
    tables = Tables.of(run.data, run.task, run.fitted.plan.options, len(split.labels.shown))
    fitter = replace(run.fitter, tables=tables)
    return Run(fitter, split, *fitter(split), run.n_jobs, run.among)


def _anonymous(tested: Tested) -> Tested:
    """The rows came in an order that the seed would give away. Sorted, they have none."""
    order = np.lexsort(np.column_stack([tested.task.known, tested.aspects, tested.scores]).T)
    task = replace(tested.task.subset(order), rows=tested.task.rows)
    rows = {name: getattr(tested, name)[order] for name in ("scores", "aspects", "weights")}
    return replace(tested, task=task, **rows)
