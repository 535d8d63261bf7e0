"""Fit the default method: train on what the folds say of their hidden labels."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from ..linalg.matrices import Floats, Ints, divide, every_so_often
from ..options import Count, Fraction
from ..progress import advance, stage
from ..shift import far_from
from ..sources import Evidence
from ..split import Split
from ..tasks import Task
from .combiner import Combiner
from .custom import check_learner, fit_custom
from .evidence import SAMPLE, Table, Tables, for_learners
from .fitted import Fitted, standardized
from .forest import fit_forest
from .learners import Sample, Trained, fit_linear
from .prediction import HeldOut, Prediction
from .rounds import fit_rounds

#: So many held-out labels count for nothing. They could only teach their own quirks.
IDLE_ROWS = 5
LEARNERS: list[Callable[[Sample], Trained]] = [
    fit_linear,
    partial(fit_linear, blind=True),
    fit_forest,
    partial(fit_forest, blind=True),
]


def auto(
    tables: Tables,
    split: Split,
    *,
    tol: Fraction = 1e-3,
    max_iter: Count = 2000,
    learner: Any = None,
) -> tuple[Fitted, Prediction]:
    """`tol` and `max_iter` reach the sources' solvers through the plan of the `tables`."""
    return fit(tables, split, learner)


def stack(
    tables: Tables,
    split: Split,
    *,
    tol: Fraction = 1e-3,
    max_iter: Count = 2000,
    learner: Any = None,
) -> tuple[Fitted, Prediction]:
    """The learners alone, if any label can be held out to train them."""
    return fit(tables, split, learner, alone=True)


def fit(
    tables: Tables, split: Split, estimator: Any = None, alone: bool = False
) -> tuple[Fitted, Prediction]:
    """Return the fitted method, and what it says given all the labels.

    A scikit-learn `estimator` takes the place of the learners. If they stand `alone`, the sources
    have no vote of their own.
    """
    plan, task, view = tables.plan, split.task, tables.plan.view(tables.data, split.labels)
    if estimator is not None:
        check_learner(estimator, task)
    folds, places = _held_out_tables(tables, split)
    used = np.concatenate([np.zeros(0, int), *places])
    taught, nodes = task.subset(used), [task.rows[own] for own in places]
    population = _population(task, taught, folds, nodes)
    if len(used) <= IDLE_ROWS:
        return _on_the_prior(tables, split, population)

    weights = split.weights[used] * taught.row_weights(population) * (1 - IDLE_ROWS / len(used))
    combine = partial(Combiner.fit, task=taught, row_weights=weights, population=population)
    pieces = _joined(folds, nodes)
    rounds, believed = fit_rounds([table.view for table in folds], nodes, taught, weights, combine)
    pieces += believed

    parts = [for_learners(piece, task) for piece in pieces]
    widths, X = [part.shape[1] for part in parts], np.hstack(parts, dtype=np.float32)
    centre, spread = np.average(X, axis=0, weights=weights), X.std(axis=0, dtype=float)
    # A column that varies only by rounding would otherwise be blown up into a signal.
    varies = spread > 3e-4 * np.maximum(abs(centre), 1)
    scales = np.array([centre, divide(varies, spread)], np.float32)
    blind = np.repeat([not piece.votes for piece in pieces], widths)
    rest = split.fold[used], split.keys[used], blind, plan.budget.n_trees, tables.data.graph.seed
    sample = Sample(standardized(X, scales), taught, weights, *rest)
    trainers = LEARNERS if estimator is None else [partial(fit_custom, estimator)]
    trained = [train(sample) for train in trainers if blind.any() or estimator]

    voters = [piece for piece in pieces if piece.votes]
    loudness = np.array(
        [float(not alone)] * len(voters) + [task.vote_scale(t.held_out) for t in trained]
    )
    votes = np.array([*(piece.values for piece in voters), *(t.held_out for t in trained)])
    votes *= loudness.astype(np.float32)[:, np.newaxis, np.newaxis]
    # With no label on the graph some sources are silent, and must not keep the learners out.
    heard = [bool(len(view.shown) or np.ptp(piece.values, axis=0).any()) for piece in voters]
    prior = [p.prior * (not alone) * speaks for p, speaks in zip(voters, heard, strict=True)]
    prior += [float(not any(prior))] * len(trained)
    prior = prior if any(prior) else [piece.prior for piece in voters]
    combiner = combine(votes, prior=np.array(prior), n_learners=len(trained))
    in_training = HeldOut.empty(len(task), len(task.names))
    in_training.scores[used], in_training.answered[used] = (
        task.finish(task.scores(combiner(votes))),
        True,
    )

    account = _account(combiner.weights * votes.std(axis=(1, 2)), pieces, widths, trained)
    of_sources, of_learners = np.split(combiner.weights * loudness, [len(voters)])
    kept = of_learners > 1e-3 * task.sharpness * loudness[len(voters) :]  # the rest only cost time
    combiner = replace(combiner, weights=np.append(of_sources, of_learners[kept]))
    learners = [t.learner for t, keep in zip(trained, kept, strict=True) if keep]
    fitted = Fitted(
        plan,
        view.memory,
        rounds,
        scales,
        learners,
        combiner,
        population,
        *account,
        _stranded(folds, nodes),
    )
    return fitted, replace(fitted.predict(view), in_training=in_training)


def _on_the_prior(tables: Tables, split: Split, population: Floats) -> tuple[Fitted, Prediction]:
    """With nothing to train on, only the sources that have a prior weight need run."""
    task, plan = split.task, tables.plan
    plan = replace(plan, priors={name: prior for name, prior in plan.priors.items() if prior})
    view = plan.view(tables.data, split.labels)
    voters = list(plan.gather(view))
    prior, nothing = np.array([piece.prior for piece in voters]), np.zeros((0, 1))
    combiner = Combiner.fit(nothing, task, nothing, prior, population)
    account = _account(prior, voters, [], [])
    fitted = Fitted(plan, view.memory, [], np.zeros((2, 0)), [], combiner, population, *account)
    return fitted, fitted.predict(view, voters)


def _held_out_tables(tables: Tables, split: Split) -> tuple[list[Table], list[Ints]]:
    """Each fold's table, and the places among the labels of those that it can speak for."""
    places: list[Ints] = []
    folds, rows = [], split.task.rows
    worthwhile = split.task.teaches and len(rows) > IDLE_ROWS
    trials = list(islice(split.trials(), tables.plan.budget.n_trials * worthwhile))
    with stage("validating", len(trials), "fold"):
        for labels, hidden in trials:
            folds.append(table := tables[labels])
            places.append(np.flatnonzero(hidden & table.reached[rows] & np.isin(rows, table.nodes)))
            advance("fold")
    return folds, places


def _joined(folds: list[Table], nodes: list[Ints]) -> list[Evidence]:
    """Each node's evidence from the fold that hid it."""
    places = [table.nodes.searchsorted(own) for table, own in zip(folds, nodes, strict=True)]
    return [
        same[0]._replace(
            values=np.vstack([p.values[at] for p, at in zip(same, places, strict=True)])
        )
        for same in zip(*(table.pieces for table in folds), strict=True)
    ]


def _population(task: Task, taught: Task, folds: list[Table], nodes: list[Ints]) -> Floats:
    """Nodes without a path to a label are guessed in another way, and must not sway it."""
    if not folds:
        return task.population(taught, np.zeros((0, 1)), np.zeros((0, 1)))
    connected = folds[0].view.data.graph.reached_from(task.rows) | (not folds[0].view.data.linked)
    others = every_so_often(np.flatnonzero(connected & ~task.labelled), SAMPLE)
    guesses = [table.view.notes["prior"] for table in folds]
    held_out = np.vstack([guess[own] for guess, own in zip(guesses, nodes, strict=True)])
    return task.population(taught, held_out, np.vstack([guess[others] for guess in guesses]))


def _stranded(folds: list[Table], nodes: list[Ints]) -> float:
    far = (far_from(table.view.data.graph, table.view.shown.rows) for table in folds)
    return float(np.hstack([True, *(f[own] for f, own in zip(far, nodes, strict=True))]).mean())


def _account(
    voices: Floats, pieces: list[Evidence], widths: Sequence[int], trained: list[Trained]
) -> tuple[dict[str, float], dict[str, float]]:
    """The share of each vote, and of each kind of input. A learner passes its own on."""
    voices, voters = divide(voices, voices.sum()), [piece for piece in pieces if piece.votes]
    names = [piece.name for piece in voters] + [t.learner.name for t in trained]
    carried = dict.fromkeys((piece.basis for piece in pieces), 0.0)
    for piece, voice in zip(voters, voices, strict=False):
        carried[piece.basis] += float(voice)
    bases: Any = np.repeat([piece.basis for piece in pieces], widths) if trained else []
    for voice, (*_, importance) in zip(voices[len(voters) :], trained, strict=True):
        for basis in carried:
            carried[basis] += float(
                voice * divide(importance[bases == basis].sum(), importance.sum())
            )
    return dict(zip(names, voices.tolist(), strict=True)), carried
