"""Train the default method: run the sources on the folds, and fit the stack to what they say."""

from collections import deque
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nx_anisodiff._utils.options import Count, Fraction
from nx_anisodiff._utils.progress import advance, stage
from nx_anisodiff._utils.threads import threads_for
from nx_anisodiff.data import Data, Sampling
from nx_anisodiff.data.tasks import Classes, Task
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, every_so_often

from .ageing import age_shows, fold_as_of
from .budget import Budget
from .combiner import Combiner
from .custom import check_learner
from .evidence import SAMPLE, Sources, for_sources, gather, reached, suited_sources, without_labels
from .fit import Fit, Probes, Training
from .learned import Learned, evidence_of_one
from .rounds import Batch, fit_rounds
from .sources import SOURCES, Evidence, Fold, View
from .sources.rounds import STEPS, as_evidence
from .split import Split, shrinking_blocks
from .stack import Recipe, Stack
from .surroundings import far_from
from .table import Table, can_teach, rows_of, stacked

# The folds of one block hold no more scores than this together, unless one alone does.
_SCORES_IN_A_BLOCK = 2_000_000
# If a larger share of the labels must be held out with another, the learners are refitted by fold.
_TIED = 0.1


def learn(
    alone: bool,
    data: Data,
    task: Task,
    sampling: Sampling,
    balance: bool,
    earlier: Training | None,
    *,
    tol: Fraction = 1e-3,
    max_iter: Count = 2000,
    learner: Any = None,
) -> Fit:
    """Fit the default method or, if the learners stand `alone`, ``"stack"``.

    Given the `earlier` training on the same labels, fit it for graphs on which none is shown.
    """
    if learner is not None:
        check_learner(learner, task)
    data, options = data.compiled, {"tol": tol, "max_iter": max_iter}
    budget = Budget.of(data, task)
    sources = suited_sources(data, task, budget)
    if earlier:
        split, usable = earlier.split.blank(), without_labels(sources)
    else:
        split, usable = _split(data, task, budget, sampling), sources

    given, split = task, replace(split, task=(task := for_sources(task, sources)))
    numbers = split.folds()[: budget.n_trials] if task.teaches and can_teach(len(task)) else []
    folds = {number: _fold(split, number, earlier) for number in [*numbers, -1]}
    final = View(data, [folds[-1]], budget, options)
    places, batches, pieces = _run_folds(final, split, {n: folds[n] for n in numbers}, usable)
    used = places[rows := np.flatnonzero(places < len(task))]
    table = _table(split, used, _population(final, usable, split, used, batches, rows))
    stranded, evidence = _stranded(batches, rows), None
    if not can_teach(len(table)):  # then only the sources that have a prior weight need run
        usable = {key: prior for key, prior in sources.items() if prior}
        usable = without_labels(usable) if earlier else usable
        evidence = pieces = list(evidence_of_one(final, usable))
        table, places, rows = table.subset(np.zeros(len(table), bool)), places[:0], rows[:0]
    elif "rounds" in usable:
        folds[-1].memory[STEPS], believed = fit_rounds(batches, table, rows)
        pieces += [as_evidence(believed)] if folds[-1].memory[STEPS] else []
    if not folds[-1].memory.get(STEPS):
        usable.pop("rounds", None)
    del batches

    tied = len(np.unique(table.keys)) < (1 - _TIED) * len(table)
    recipe = Recipe(
        n_trees=budget.n_trees,
        seed=data.graph.seed,
        learner=learner,
        alone=alone,
        thrifty=budget.spares_trees(len(data)),
        apart=tied or split.kind == "time",
    )
    with threads_for(len(table) * sum(piece.values.shape[1] for piece in pieces)):
        stack, held_out, by_fold = Stack.fit(replace(table, pieces=rows_of(pieces, rows)), recipe)
    if len(table) and (
        plain := stack.without_extras([usable[p.source] > 0 for p in pieces if p.votes])
    ):
        stack, usable = plain, {key: prior for key, prior in usable.items() if prior}
    population = table.population
    if given is not task and isinstance(given, Classes):  # Bayes' rule, for other class sizes
        shift = np.subtract(*task.logits(np.array([population := given.shares, table.population])))
        stack, held_out = stack.shifted(shift), held_out + shift.astype(np.float32)
        by_fold = {number: own.shifted(shift) for number, own in by_fold.items()}
    learned = Learned(
        sources=usable,
        budget=budget,
        options=options,
        memory=folds[-1].memory,
        stack=stack,
        population=population,
        stranded=stranded,
        balance=balance,
    )
    prediction = learned.answer(final, evidence or evidence_of_one(final, usable), given)

    scores = np.full(task.known.shape, np.nan)
    diffused = np.zeros(scores.shape, np.float32)
    pending = (split.fold >= 0) & (split.kind != "time")
    if len(table):
        scores[used] = prediction.balanced(task.finish(task.scores(held_out)))
        diffused[used] = sum(
            p.prior * p.values[rows] for p in pieces if p.votes and SOURCES[p.source].spreads
        )
        pending &= ~(np.isin(split.fold, numbers) & _sampled(split, budget))
    probes = []
    for number, own in by_fold.items():
        at = np.flatnonzero((places >= len(task)) & split.asked(number)[places])
        probes.append(Probes(places[at], rows_of(pieces, at), own))
    training = Training(
        split=replace(split, task=given),
        scores=scores,
        pending=pending,
        diffused=diffused,
        probes=probes,
        memories={number: fold.memory for number, fold in folds.items()},
    )
    return Fit(data, given, sampling, learned, prediction, training=training)


auto, stack = partial(learn, False), partial(learn, True)


def with_diffusion(blank: Fit, full: Fit) -> Combiner | None:
    """How to add the plain diffusions of a `full` fit to the logits of a `blank` one."""
    task, learned = full.task, full.fitted
    if not (blank.training and full.training and isinstance(learned, Learned)):
        return None
    scores, diffused = blank.training.scores, full.training.diffused
    if not any(prior and SOURCES[key].spreads for key, prior in learned.sources.items()):
        return None
    used = np.flatnonzero(np.isfinite(scores[:, 0]) & diffused.any(axis=1))
    table = _table(full.split, used, learned.population)
    # The combiner expects its weights to add up to the sharpness, and brings its own bias.
    centre = task.logits(learned.population[np.newaxis])[0]
    votes = np.array([diffused[used], (task.logits(scores[used]) - centre) / task.sharpness], "f")
    found = Combiner.fit(votes, table, np.array([1.0, 0.0]), n_learners=1)
    weights = found.weights / np.array([1.0, task.sharpness])
    return Combiner(weights, found.bias - weights[1] * centre)


def _split(data: Data, task: Task, budget: Budget, sampling: Sampling) -> Split:
    """The folds to train on. They should look as the open nodes do.

    If a node's age does not show in its edges, the past is only a thinner copy of today's graph.
    """
    split = Split.of(data, task, budget.n_folds, sampling, shrinking_blocks)
    if split.kind != "time" or age_shows(data, split, sampling.among):
        return split
    plain = Split.of(data, task, budget.n_folds, sampling)
    return replace(plain, weights=plain.weights * split.weights / split.weights.mean())


def _table(split: Split, used: Ints, population: Floats) -> Table:
    """For the labels at these places, as yet without evidence."""
    return Table(
        pieces=[],
        task=split.task.subset(used),
        fold=split.fold[used],
        teachers=split.taught[:, used],
        keys=split.keys[used],
        worth=split.weights[used],
        population=population,
        in_time=split.kind == "time",
    )


def _fold(split: Split, number: int, earlier: Training | None) -> Fold:
    """It recalls what its sources fitted before, as far as that does not turn on what is shown."""
    shown, taught = split.labels(number)
    memory = earlier.memories.get(number, {}) if earlier else {}
    kept = {key: own for key, own in memory.items() if not key.startswith(("vote", STEPS))}
    return Fold(shown, taught, kept)


def _sampled(split: Split, budget: Budget) -> Mask:
    """The labels that give a row to train on, if their fold is run."""
    return budget.sample(split.task.rows, budget.n_folds / budget.n_trials)


def _run_folds(
    like: View, split: Split, folds: dict[int, Fold], sources: Sources
) -> tuple[Ints, list[Batch], list[Evidence]]:
    """The places in ``split.nodes`` that the folds can speak for, and the evidence at those."""
    data, numbers = like.data, list(folds)
    wanted = np.append(_sampled(split, like.budget), np.ones(len(split.probes), bool))
    at_once = max(1, _SCORES_IN_A_BLOCK // (len(data) * len(split.task.names)))
    places, batches, found = [np.zeros(0, int)], [], []
    if split.kind == "time":  # each has a graph of its own, and the probes came later
        at_once, wanted[len(split.task) :] = 1, False
    with stage("validating", len(numbers), "fold"):
        for start in range(0, len(numbers), at_once):
            own, nodes = numbers[start : start + at_once], []
            view = replace(like, folds=[folds[number] for number in own], solves=[])
            place = split.nodes
            if split.kind == "time":
                view, place = fold_as_of(view, split, own[0])
            for number, fold in zip(own, view.folds, strict=True):
                answered = reached(view.data, fold.shown)[place]
                places.append(np.flatnonzero(split.asked(number) & wanted & answered))
                nodes.append(place[places[-1]])
            supplies: dict[str, Floats] = {}
            batch = Batch(view, nodes, supplies)
            found.append([batch.rows_of(piece) for piece in gather(view, sources, supplies)])
            batches.append(batch)
            advance("fold", start + len(own))
    return np.concatenate(places), batches, stacked(found)


def _population(
    final: View, sources: Sources, split: Split, used: Ints, batches: list[Batch], rows: Ints
) -> Floats:
    """Nodes without a path to a label are guessed in another way, and must not sway it."""
    data, task, supplies = final.data, split.task, [batch.supplies for batch in batches]
    if not batches:
        return task.population(task.subset(used), np.zeros((0, 1)), np.zeros((0, 1)))
    connected = data.graph.reached_from(task.rows) | (not data.linked)
    others = every_so_often(np.flatnonzero(connected & ~task.labelled), SAMPLE)
    held_out = np.vstack([batch.asked(batch.supplies["prior"]) for batch in batches])[rows]
    if split.kind == "time":  # no fold has seen the others
        supplies = [{}]
        deque(gather(final, {key: prior for key, prior in sources.items() if prior}, *supplies), 0)
    guesses = [own["prior"][others].reshape(-1, len(task.names)) for own in supplies]
    return task.population(task.subset(used), held_out, np.vstack(guesses))


def _stranded(batches: list[Batch], rows: Ints) -> float:
    """The share of the rows that had no label nearby. One more is imagined that had none."""
    far = [np.zeros(0, bool)]
    for batch in batches:
        marks = batch.view.block(lambda fold: fold.shown.labelled[:, np.newaxis].astype("f"))
        far.append(batch.asked(far_from(batch.view.data.graph, marks))[:, 0])
    return float(np.append(np.concatenate(far)[rows], True).mean())
