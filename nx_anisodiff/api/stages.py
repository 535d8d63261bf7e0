"""Train a fit again for graphs on which less is known, and apply the stage that suits a graph."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..linalg.matrices import Floats
from ..model import Fitted, Prediction, Tables
from ..predictor import Predictor
from ..results.base import BaseResult
from ..running import running
from ..shift import LABELS_NEARBY
from ..split import Split
from ..tasks import Task
from ..trust.run import Run, Tested
from .question import Question

# Each further stage is trained with so many times fewer labels on the graph.
_THINNINGS = 8, 64
# With less than this share of a stage's labels, its held-out figures say ever less.
_FEWEST = 1 / 3
# The share of the nodes that may belong to classes, or tags, that no known node has.
_MOST_UNLABELLED = 0.2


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


def applied(
    stages: list[Stage], number: int, predictor: Predictor, question: Question, n_jobs: int | None
) -> tuple[Run, Stage]:
    """Run the task of this `number`, with the stage that suits what is known of it."""
    data, task = question.data, question.known.tasks[number]
    stage = _suited(stages, number, task, bool(data.features))
    fitter, tested = predictor.on(data, task, stage.fitted[number]), stage.tested[number]
    split = fitter.split(task, question.sampling)
    if blind := stage is stages[-1]:  # it has not learned how far to believe labels
        split = split.thinned(0)
    fitted, prediction = fitter(split)
    if "thresholds" in stage.extras:
        _blur(prediction, stage.extras["thresholds"], data.familiarity()[0])
    task.restore(prediction.scores)
    prediction.reached[task.rows] = True

    # More or fewer labels lie near every node alike, which makes no node unlike the held-out ones.
    ratio = _share(split) / stage.shares[number]
    aspects = tested.aspects.copy()
    aspects[:, LABELS_NEARBY] += np.log(ratio if blind else max(ratio, _FEWEST))
    earlier = replace(tested, aspects=aspects)
    among = question.sampling.among
    return Run(fitter, task, split, fitted, prediction, n_jobs, among, earlier=earlier), stage


def _suited(stages: list[Stage], number: int, known: Task, has_features: bool) -> Stage:
    """The one that saw the nearest share of labels, unless the features say more than these do."""
    *some, none = stages
    if not (some and len(known)):
        return none
    share, sizes = len(known) / known.n_nodes, abs(some[0].tested[number].task.known).sum(axis=0)
    # Labels that spread would drown the classes that have none.
    partial = sizes[~known.known.any(axis=0)].sum() > _MOST_UNLABELLED * sizes.sum()
    if has_features and partial:
        return none
    return min(some, key=lambda stage: abs(np.log(stage.shares[number] / share)))


def _blur(prediction: Prediction, thresholds: Floats, familiarity: Floats) -> None:
    """A tag is in doubt near its threshold. Moving towards that changes no node's tags."""
    scores, rows = prediction.scores, np.flatnonzero(prediction.reached & (familiarity < 1))
    scores[rows] = thresholds + familiarity[rows, np.newaxis] * (scores[rows] - thresholds)


def _share(split: Split) -> float:
    return max(len(split.labels.shown), 1) / split.task.n_nodes


def _stage(result: BaseResult) -> Stage:
    runs = result._call.runs
    shares = [_share(run.split) for run in runs]
    fitted, tested = [run.fitted for run in runs if run.fitted], [run.tested for run in runs]
    return Stage(shares, fitted, [*map(_anonymous, tested)], result._kept())


def _thinned(run: Run, share: float) -> Run:
    """The same fit, taught by all the labels, with only a share of them on the graph."""
    assert run.fitted
    split = run.split.thinned(share)
    tables = Tables.of(run.data, run.task, run.fitted.plan.options, len(split.labels.shown))
    fitter = replace(run.fitter, tables=tables)
    return Run(fitter, run.task, split, *fitter(split), run.n_jobs, run.among)


def _anonymous(tested: Tested) -> Tested:
    """The rows came in an order that the seed would give away. Sorted, they have none."""
    order = np.lexsort(np.column_stack([tested.task.known, tested.aspects, tested.scores]).T)
    task = replace(tested.task.subset(order), rows=tested.task.rows)
    rows = {name: getattr(tested, name)[order] for name in ("scores", "aspects", "weights")}
    return replace(tested, task=task, **rows)
