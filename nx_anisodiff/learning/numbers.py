"""The learned methods for numbers and for tags, on the stack that classes use."""

from functools import partial
from typing import Any

import numpy as np

from ..graph import Graph
from ..linalg.matrices import Floats, Ints
from ..methods.laplace import laplace
from ..methods.scoring import to_estimates
from ..targets import Tags, Targets
from . import constants as k
from .crossfit import HeldOut, cross_fit, folds
from .description import Columns
from .kernel_graphs import from_a_kernel
from .learners import users_learner
from .members import anisotropic
from .prediction import Account, Prediction
from .training import learn, n_folds, reached_by_learning

_HARMONIC = "harmonic interpolation"


def auto_numbers(graph: Graph, targets: Targets, *, learner: Any = None) -> Prediction:
    """Harmonic interpolation or AND, and the stack as far as the known values bear it out."""
    return _estimate(graph, targets, learner, stack_alone=False)


def stack_numbers(graph: Graph, targets: Targets, *, learner: Any = None) -> Prediction:
    """The stack alone, once there are values enough to train it."""
    return _estimate(graph, targets, learner, stack_alone=True)


def _estimate(graph: Graph, targets: Targets, estimator: Any, stack_alone: bool) -> Prediction:
    tags = isinstance(targets, Tags)
    kind = "classifier" if tags else "regressor"
    learner = None if estimator is None else users_learner(estimator, kind)
    reached = reached_by_learning(graph, targets)
    fold = folds(targets, n_folds(graph, targets), graph.seed)
    used = np.zeros(len(targets), bool)
    for number in np.unique(fold[fold >= 0]):
        shown = targets.subset(fold != number)
        used |= (fold == number) & reached_by_learning(graph, shown)[targets.rows]

    if used.sum() < k.LABELS_TO_LEARN or not np.ptp(targets.known[used], axis=0).any():
        # A graph of nearest neighbours says what the features do, and says it better.
        fused = graph.features.fused_graph if graph.features and not from_a_kernel(graph) else graph
        scores = _diffused(_harmonic, fused, targets)
        unlinked = reached & ~fused.reached_from(targets.rows)
        scores[unlinked] = targets.known.mean(axis=0)
        return Prediction(scores, scores, reached, account=Account(_HARMONIC))

    # With a column for each of many tags, these solves would cost more than all else together.
    solvers = {} if tags else {_HARMONIC: _harmonic, "AND": anisotropic}

    def predictor(solve: Any, shown: Targets, rows: Ints) -> HeldOut:
        return HeldOut(_diffused(solve, graph, shown)[rows], np.ones(len(rows), bool))

    held = cross_fit([partial(predictor, solve) for solve in solvers.values()], targets, fold)
    final = [_diffused(solve, graph, targets) for solve in solvers.values()]
    extra = [
        (Columns(name, "edges", part.scores[used]), partial(np.asarray, scores))
        for name, part, scores in zip(solvers, held, final, strict=True)
    ]
    favourite, mixture = None, {}
    if not (stack_alone or tags):
        smooth, sharp = (part.scores[used] for part in held)
        share = _best_share(sharp - smooth, targets.known[used] - smooth)
        favourite, mixture = smooth + share * (sharp - smooth), {_HARMONIC: 1 - share, "AND": share}
    weights = np.ones(used.sum())
    learned = learn(
        graph, targets, fold, used, weights, favourite=favourite, extra=extra, learner=learner
    )

    scores, importance = learned.scores, learned.importance
    for (name, share), part in zip(mixture.items(), final, strict=False):
        scores += learned.favourite_share * share * part
        importance[name, "edges"] += learned.favourite_share * share
    scores[~reached] = 0
    account = Account(learned.in_words(mixture), importance)
    return Prediction(
        scores, scores, reached, held_out=HeldOut.of(learned.held_out, used), account=account
    )


def _best_share(step: Floats, wanted: Floats) -> float:
    """How much of `step`, from 0 to 1, comes closest to what is `wanted`."""
    return float(np.clip((step * wanted).sum() / ((step**2).sum() + 1e-12), 0, 1))


def _harmonic(graph: Graph, targets: Targets) -> Any:
    return laplace(graph, targets, tol=1e-4)


def _diffused(solve: Any, graph: Graph, targets: Targets) -> Floats:
    return to_estimates(graph, targets, solve(graph, targets))[0].astype(float, copy=False)
