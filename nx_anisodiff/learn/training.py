"""Train the default method: run the sources on the folds, and fit the stack to what they say."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from nx_anisodiff._utils.options import Count, Fraction
from nx_anisodiff._utils.progress import advance, stage
from nx_anisodiff._utils.threads import threads_for
from nx_anisodiff.data import Data, Sampling
from nx_anisodiff.data.tasks import Classes, Task
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, divide, every_so_often

from .budget import Budget
from .fit import Fit, Probes, Training
from .learned import Learned, evidence_of_one, prior_vote
from .learners import check_learner
from .sources import SOURCES, Evidence, Fold, View
from .sources.base import GUESS
from .sources.edges import edge_summaries
from .sources.neighbourhood import (
    ROWS_PER_LEAF,
    STEPS,
    Beliefs,
    as_evidence,
    first_votes,
    structure_of,
)
from .split import Split, shrinking_blocks
from .stack import Combiner, Recipe, Stack
from .surroundings import far_from
from .table import (
    SAMPLE,
    Sources,
    Table,
    believed,
    can_teach,
    for_sources,
    gather,
    reached,
    rows_of,
    stacked,
    suited_sources,
    without_labels,
)

# By chance, a column follows the order of time this closely about once in 100,000 tries.
_STANDARD_ERRORS = 4.4
# What a further round must save on the held-out labels.
_NATS_FOR_A_ROUND, _NATS_PER_LABEL = 3.0, 0.002
# The folds of one block hold no more scores than this together, unless one alone does.
_SCORES_IN_A_BLOCK = 2_000_000
# If a larger share of the labels must be held out with another, the learners are refitted by fold.
_TIED = 0.1


class _Batch(NamedTuple):
    """Some folds that ran as one block, the nodes asked of each, and what the sources supplied."""

    view: View
    nodes: list[Ints]
    supplies: dict[str, Floats]

    def asked(self, block: np.ndarray) -> np.ndarray:
        """Each node's row from its own fold. Further axes may come before those of a block."""
        return np.concatenate([block[..., own, j, :] for j, own in enumerate(self.nodes)], axis=-2)

    def rows_of(self, piece: Evidence) -> Evidence:
        if piece.votes:
            return piece._replace(values=self.asked(piece.values))
        return piece._replace(values=np.vstack([piece.values[own] for own in self.nodes]))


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
        split = replace(earlier.split, shown=np.zeros_like(earlier.split.shown))
        usable = without_labels(sources)
    else:
        split, usable = _split(data, task, budget, sampling), sources

    # Run the sources on the folds, into a table with a row for each held-out label.
    given, task = task, for_sources(task, sources)
    split = replace(split, task=task)
    numbers = split.folds()[: budget.n_trials] if task.teaches and can_teach(len(task)) else []
    folds = {number: _fold(split, number, earlier) for number in [*numbers, -1]}
    final, memory = View(data, [folds[-1]], budget, options), folds[-1].memory
    places, batches, pieces = _run_folds(final, split, {n: folds[n] for n in numbers}, usable)
    used = places[rows := np.flatnonzero(places < len(task))]
    table = _table(split, used, _population(final, usable, split, used, batches, rows))
    stranded, evidence = _stranded(batches, rows), None
    if not can_teach(len(table)):  # then only the sources that have a prior weight need run
        usable = without_labels(believed(sources)) if earlier else believed(sources)
        evidence = pieces = list(evidence_of_one(final, usable))
        table, places, rows = table.subset(np.zeros(len(table), bool)), places[:0], rows[:0]
    elif "rounds" in usable:
        memory[STEPS], vote = _fit_rounds(batches, table, rows)
        pieces += [as_evidence(vote)] if memory[STEPS] else []
    if not memory.get(STEPS):
        usable.pop("rounds", None)
    del batches

    # Fit the stack to that table, and answer with all the labels.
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
        stack, usable = plain, believed(usable)
    population = table.population
    if given is not task and isinstance(given, Classes):  # Bayes' rule, for other class sizes
        shift = np.subtract(*task.logits(np.array([population := given.shares, table.population])))
        stack, held_out = stack.shifted(shift), held_out + shift.astype(np.float32)
        by_fold = {number: own.shifted(shift) for number, own in by_fold.items()}
    learned = Learned(
        sources=usable,
        budget=budget,
        options=options,
        memory=memory,
        stack=stack,
        population=population,
        stranded=stranded,
        balance=balance,
    )
    prediction = learned.answer(final, evidence or evidence_of_one(final, usable), given)

    # Keep what the folds have found out, for the reports.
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


def with_diffusion(blank: Fit, full: Fit) -> Combiner | None:
    """How to add the plain diffusions of a `full` fit to the logits of a `blank` one."""
    task, learned = full.task, full.fitted
    if not (
        blank.training and full.training and isinstance(learned, Learned) and learned.diffusions
    ):
        return None
    scores, diffused = blank.training.scores, full.training.diffused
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
    if split.kind != "time" or _age_shows(data, split, sampling.among):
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
) -> tuple[Ints, list[_Batch], list[Evidence]]:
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
                view, place = _fold_as_of(view, split, own[0])
            for number, fold in zip(own, view.folds, strict=True):
                answered = reached(view.data, fold.shown)[place]
                places.append(np.flatnonzero(split.asked(number) & wanted & answered))
                nodes.append(place[places[-1]])
            batches.append(batch := _Batch(view, nodes, {}))
            found.append([batch.rows_of(piece) for piece in gather(view, sources, batch.supplies)])
            advance("fold", start + len(own))
    return np.concatenate(places), batches, stacked(found)


def _population(
    final: View, sources: Sources, split: Split, used: Ints, batches: list[_Batch], rows: Ints
) -> Floats:
    """Nodes without a path to a label are guessed in another way, and must not sway it."""
    data, task, votes = final.data, split.task, [batch.supplies["prior"] for batch in batches]
    if not batches:
        return task.population(task.subset(used), np.zeros((0, 1)), np.zeros((0, 1)))
    connected = data.graph.reached_from(task.rows) | (not data.linked)
    others = every_so_often(np.flatnonzero(connected & ~task.labelled), SAMPLE)
    held_out = np.vstack([batch.asked(batch.supplies["prior"]) for batch in batches])[rows]
    if split.kind == "time":  # no fold has seen the others
        votes = [prior_vote(final, believed(sources))]
    guesses = [vote[others].reshape(-1, len(task.names)) for vote in votes]
    return task.population(task.subset(used), held_out, np.vstack(guesses))


def _stranded(batches: list[_Batch], rows: Ints) -> float:
    """The share of the rows that had no label nearby. One more is imagined that had none."""
    far = [np.zeros(0, bool)]
    for batch in batches:
        marks = batch.view.block(lambda fold: fold.shown.labelled[:, np.newaxis].astype("f"))
        far.append(batch.asked(far_from(batch.view.data.graph, marks))[:, 0])
    return float(np.append(np.concatenate(far)[rows], True).mean())


def _fit_rounds(batches: list[_Batch], table: Table, rows: Ints) -> tuple[list[Combiner], Floats]:
    """A combiner for each round, if any gains; and their vote on the nodes that were asked.

    The `table` is at these `rows` among those nodes. Each fold keeps its own beliefs, which are
    made without its labels.
    """
    task, known = table.task, table.task.known.astype(np.float32)

    def step(votes: list[Floats]) -> tuple[Combiner, Floats, float]:
        asked = np.concatenate([b.asked(v) for b, v in zip(batches, votes, strict=True)], axis=1)
        combiner = Combiner.fit(asked[:, rows], table, np.eye(len(asked))[0])
        logits = combiner(asked)
        return combiner, logits, task.loss(logits[rows], known, table.weights)[0]

    guesser = next(key for key in GUESS if key in batches[0].supplies)
    votes = [first_votes(b.view, b.supplies["prior"], b.supplies[guesser]) for b in batches]
    first, vote, loss = step(votes)
    steps, n_rounds = [first], batches[0].view.budget.n_rounds
    beliefs = [Beliefs(batch.view) for batch in batches if len(task) > 2 * ROWS_PER_LEAF]
    while beliefs and len(steps) <= n_rounds:
        votes = [own.votes(steps[-1](last)) for own, last in zip(beliefs, votes, strict=True)]
        combiner, logits, new_loss = step(votes)
        if loss - new_loss < _NATS_FOR_A_ROUND + _NATS_PER_LABEL * table.weights.sum():
            break
        steps.append(combiner)
        vote, loss = logits, new_loss
    return (steps if len(steps) > 1 else []), vote - first.bias.astype(np.float32)


def _age_shows(data: Data, split: Split, among: Mask | None) -> bool:
    """Whether the known nodes have gained edges with age that the open ones cannot have yet."""
    # The first test also settles the scales of those columns on the whole graph, for all the folds.
    return data.linked and (
        _go_with_time(data, split.nodes) or _a_kind_comes_late(data, split, among)
    )


def _a_kind_comes_late(data: Data, split: Split, among: Mask | None) -> bool:
    """Whether some type or value of the edges comes later in life than most open nodes are old.

    Chargebacks do, and can give a rare class away though they are too few to show in any count.
    """
    timeline, links = data.timeline, data.links
    if not (timeline and links and timeline.edges is not None and len(split.probes)):
        return False
    alike = True if among is None else among | split.task.labelled
    born, usual = np.where(alike, timeline.nodes, -np.inf), np.median(split.ages(data)[1])
    came = timeline.came(links.tails, links.heads, timeline.edges)
    late = came - usual > np.maximum(born[links.tails], born[links.heads])
    names = (own.column.name for own in data.schema.edge_columns if own.column.kind != "date")
    for codes in links.types, *(data.edge_values[name].codes for name in names):
        kinds = codes.astype(int) + 1
        expected = np.bincount(kinds) * late.mean()
        if (np.bincount(kinds, late) - expected > _STANDARD_ERRORS * (expected + 1) ** 0.5).any():
            return True
    return False


def _go_with_time(data: Data, nodes: Ints) -> bool:
    """Whether any count or summary of these nodes' edges goes with when they came."""
    from scipy.stats import rankdata

    assert data.timeline
    parts = [piece.values for piece in structure_of(data)]
    parts += edge_summaries(data).values() if data.schema.edge_columns else []
    columns = [data.timeline.nodes[nodes], *(part[nodes].round(4) for part in parts)]
    ranks = rankdata(np.column_stack(columns), axis=0)
    ranks = divide(ranks - ranks.mean(axis=0), ranks.std(axis=0))
    return bool(abs(ranks[:, 0] @ ranks[:, 1:]).max() > _STANDARD_ERRORS * len(nodes) ** 0.5)


def _fold_as_of(view: View, split: Split, number: int) -> tuple[View, Ints]:
    """The view of one fold when its block closed, and where ``split.nodes`` lie in that.

    It is to learn from, so the hidden nodes are given the ages that the open ones have now: the
    view is taken as much later as the youngest of those is old, and none outlives its like in rank.
    """
    data, [fold], hidden = view.data, view.folds, split.fold == number
    assert data.timeline
    assert fold.taught is not None
    ends, (then, now) = np.full(len(data), split.end(data, number)), split.ages(data)
    if len(now):
        ends += now.min()
        ranks = np.sort(then[hidden]).searchsorted(then[hidden], "right") / hidden.sum()
        nodes, ages = split.task.rows[hidden], np.quantile(now, ranks, method="higher")
        ends[nodes] = np.minimum(ends[nodes], data.timeline.nodes[nodes] + ages)
    rows, past = data.as_of(ends)
    own = Fold(fold.shown.part(rows), fold.taught.part(rows), fold.memory)
    place = rows.searchsorted(split.nodes).clip(max=len(rows) - 1)
    return replace(view, data=past, folds=[own]), place
