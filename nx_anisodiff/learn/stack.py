"""The stack: learners that read all the evidence, and one combiner that adds up the votes.

It starts from weights that do well with one label per class, and leaves them by degrees, as far as
the labels insist. Nothing is switched, so one label more changes little.

It knows no graph, only a table. Each learner votes on the rows that it was trained on as if it had
not seen them, so only the combiner's few weights are fitted on the rows that judge them. Fitting
those again without each fold therefore gives held-out scores at little cost.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from nx_anisodiff._utils.progress import advance, stage
from nx_anisodiff._utils.threads import in_parallel, one_core
from nx_anisodiff.data.tasks import LABELS_TO_TELL, Classes, Task
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, divide, membership, softmax

from .learners import Forest, Learner, Sample, Trained, fit_custom, fit_forest, fit_linear
from .sources import Evidence
from .table import Table, can_teach, rows_of

# The prior weights are either about right, or of little use, so that the learners deserve a share.
# For each belief: the nats that it starts behind by; half the nats that it costs to drop its
# weights altogether; and the learners' share of those.
_BELIEFS = (0.0, 16.0, 0.0), (5.5, 4.0, 0.4)
# How far, in logits, the labels may move a target from its mean before they must insist. In time
# it is less: a fold knew few of what has since become common, and the answer needs no such lift.
_BIAS_SPREAD, _BIAS_SPREAD_IN_TIME = 0.6, 0.1


@dataclass(frozen=True, eq=False)
class Combiner:
    """logits = Σ weights · votes + bias."""

    weights: Floats
    bias: Floats

    @classmethod
    def fit(
        cls,
        votes: Floats,
        table: Table,
        prior: Floats,
        n_learners: int = 0,
        start: "Combiner | None" = None,
    ) -> Self:
        """From held-out `votes` of shape (n_votes, n_labels, n_targets), averaged over `_BELIEFS`.

        The prior keeps the weights' proportions near `prior`, by Hellinger distance; their sum near
        the task's sharpness; and the bias near the logits of the population.
        """
        task = table.task
        prior, bias = prior / prior.sum(), task.logits(table.population[np.newaxis])[0]
        found = np.append(task.sharpness * prior, np.zeros(len(bias)))
        if table.weights.any():
            found = np.append(start.weights, start.bias - bias) if start else found
            tries, losses = [], []
            for handicap, strength, to_learners in _BELIEFS:
                # A prior that hedges between several sources is sure of none.
                centre, strength = prior.copy(), strength * prior.max()
                if n_learners:
                    centre *= 1 - to_learners
                    centre[-n_learners:] += to_learners / n_learners
                found, loss = _most_probable(found, votes, table, centre, bias, strength)
                tries.append(found)
                losses.append(loss + handicap)
            found = softmax(-np.array([losses]))[0] @ np.array(tries)
        return cls(found[: len(prior)], bias + found[len(prior) :])

    def shifted(self, by: Floats) -> "Combiner":
        return Combiner(self.weights, self.bias + by)

    def __call__(self, votes: Floats) -> Floats:
        return np.einsum("m,m...->...", self.weights.astype("f"), votes) + self.bias.astype("f")


def _most_probable(
    start: Floats,
    votes: Floats,
    table: Table,
    prior: Floats,
    bias: Floats,
    strength: float,
) -> tuple[Floats, float]:
    """The weights followed by the shifts of the bias, and their negative log posterior."""
    from scipy.optimize import minimize

    task, row_weights = table.task, table.weights
    spread = _BIAS_SPREAD_IN_TIME if table.in_time else _BIAS_SPREAD
    known, flat = task.known.astype(np.float32), votes.reshape(len(votes), -1)
    tested, per_target = task.comparable, row_weights.mean() / len(bias)
    # The solver works in units in which every weight matters about as much.
    curvature = np.append(np.einsum("mi,mi->m", flat, flat), np.full(len(bias), len(known)))
    unit = (1 + curvature * per_target) ** -0.5

    # Labels that say little about which vote is best still show how sure the answer may be.
    hold = min(1, 2 * row_weights.mean())

    def loss(x: Floats) -> tuple[float, Floats]:
        w, shifts = np.split(x * unit, [len(votes)])
        logits = (w.astype(np.float32) @ flat).reshape(known.shape)
        logits += (bias + shifts).astype(np.float32)
        surprise, slope = task.loss(logits, known, row_weights)
        total, log_ratio = w.sum(), np.log(w.sum() / task.sharpness)
        overlap = np.sqrt(prior * w / total)
        surprise += 2 * strength * (1 - overlap.sum())
        surprise += (hold * log_ratio**2 + ((shifts / spread) ** 2).sum()) / 2
        pull = strength * (overlap / np.maximum(w, 1e-12) - overlap.sum() / total)
        by_weight = (
            flat @ slope.astype(np.float32, copy=False).ravel() - pull + hold * log_ratio / total
        )
        by_shift = (slope.sum(axis=0, dtype=float) + shifts / spread**2) * tested
        return surprise, np.append(by_weight, by_shift) * unit

    bounds = [(1e-3 * p / u, None) for p, u in zip(prior, unit, strict=False)]
    bounds += [(None, None)] * len(bias)
    options = {"maxiter": 60, "ftol": 1e-7, "gtol": 0.02}
    with one_core():
        found = minimize(loss, start / unit, (), "L-BFGS-B", True, bounds=bounds, options=options)
    return found.x * unit, found.fun


LEARNERS: list[Callable[[Sample], Trained]] = [
    fit_linear,
    partial(fit_linear, blind=True),
    fit_forest,
    partial(fit_forest, blind=True),
]
# The learners read at most so many mixtures of the targets from each vote.
_WIDEST_VOTE = 24
# Standardised columns are cut off here, so that a linear model cannot run away on an outlier.
_FURTHEST = 6
_ROWS_AT_ONCE = 4096
# Beyond so many standard errors, a vote against the labels shows that opposites attract.
_SURELY_BACKWARDS = 4
# A vote with less than this share of the weight is not worth its time, or a say in an agreement.
_NEGLIGIBLE, _AUDIBLE = 1e-3, 0.02
# Nor are the learners and the sources without a prior weight, if they share less than this.
_EXTRAS = 0.01
# Where the sources agree, the trees are spared if they save fewer nats per label than this there.
_NATS_FOR_TREES, _ROWS_TO_SPARE_TREES = 0.002, 200


class Recipe(NamedTuple):
    """How a stack is trained."""

    n_trees: int
    seed: int
    #: A scikit-learn estimator that takes the place of the learners.
    learner: object = None
    #: Whether the learners stand alone, and the sources have no vote of their own.
    alone: bool = False
    #: Whether it will answer for so many nodes that sparing the trees is worth a test.
    thrifty: bool = False
    #: Whether rows belong together, by group or in time. A learner's own hold-out ignores that.
    apart: bool = False
    #: The leaves of the trees, and the ridge's penalty, are so many times their usual size.
    caution: float = 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Stack:
    #: For each column that the learners read: its mean, and one over its spread.
    scales: Floats
    learners: list[Learner]
    #: Its weights are for the sources' votes in their order, and then for the learners.
    combiner: Combiner
    #: For nodes on which every source agrees: the answer from the sum of all votes but the trees'.
    shortcut: Combiner | None
    #: The share of the answer that each vote carries, and each kind of input.
    shares: dict[str, float]
    carried_by: dict[str, float]

    @classmethod
    def fit(cls, table: Table, recipe: Recipe) -> tuple["Stack", Floats, dict[int, "Stack"]]:
        """The stack; each row's logits from one that was fitted without its fold; and those."""
        stack, refitted = cls.trained(table, recipe)

        def without(number: int) -> tuple["Stack", Floats]:
            hidden, teachers = table.fold == number, table.teachers[number]
            speaks = can_teach(teachers.sum()) or any(piece.votes for piece in table.pieces)
            if not (recipe.apart and speaks):
                return refitted(teachers, hidden)
            own = table.subset(teachers)
            if table.in_time and len(own):  # it must not expect the classes that come later
                so_far = own.task
                own = replace(own, population=so_far.population(so_far, so_far.known, so_far.known))
            other = cls.trained(own, recipe._replace(thrifty=False))[0]
            return other, other.logits(rows_of(table.pieces, np.flatnonzero(hidden)), table.task)

        held_out, by_fold = np.zeros(table.task.known.shape, np.float32), {}
        numbers = np.unique(table.fold).tolist()
        for number, (other, logits) in zip(numbers, in_parallel(without, numbers), strict=True):
            by_fold[number], held_out[table.fold == number] = other, logits
        return stack, held_out, by_fold

    def without_extras(self, voters: list[bool]) -> "Stack | None":
        """With only these of the sources' votes, if all else together is not worth its time."""
        if sum(compress(self.shares.values(), voters)) < 1 - _EXTRAS:
            return None
        combiner = replace(self.combiner, weights=self.combiner.weights[: len(voters)][voters])
        return replace(
            self, scales=self.scales[:, :0], learners=[], combiner=combiner, shortcut=None
        )

    def shifted(self, by: Floats) -> "Stack":
        """With this added to all its logits."""
        shortcut = self.shortcut and self.shortcut.shifted(by)
        return replace(self, combiner=self.combiner.shifted(by), shortcut=shortcut)

    def scores(self, evidence: Iterable[Evidence], task: Task) -> Floats:
        return task.finish(task.scores(self.logits(evidence, task)))

    def logits(self, evidence: Iterable[Evidence], task: Task) -> Floats:
        """At the rows of this evidence, which is read a piece at a time."""
        weights, parts, answers = iter(self.combiner.weights.astype(np.float32)), [], []
        logits = np.zeros((0, len(task.names)), np.float32)
        for piece in evidence:
            if not len(logits):
                logits = np.zeros((len(piece.values), len(task.names)), np.float32)
            if piece.votes and (weight := next(weights)):
                logits += weight * piece.values
                if self.shortcut and weight >= _AUDIBLE * self.combiner.weights.sum():
                    answers.append(piece.values.argmax(axis=1).astype(np.int16))
            if self.learners:
                parts.append(for_learners(piece, task))
        learners = list(zip(weights, self.learners, strict=True))

        def finish(start: int) -> None:
            rows = slice(start, start + _ROWS_AT_ONCE)
            X = _standardized(np.hstack([part[rows] for part in parts], dtype="f"), self.scales)
            own = logits[rows]
            own += sum(w * it.vote(X, task) for w, it in learners if not isinstance(it, Forest))
            rest: Mask | slice = slice(None)
            if self.shortcut:
                rest = ~_agree([answer[rows] for answer in answers], own)
                own[~rest] = self.shortcut(own[np.newaxis, ~rest]) - self.combiner.bias
            for weight, forest in learners:
                if isinstance(forest, Forest):
                    own[rest] += weight * forest.vote(X[rest], task)

        starts = range(0, len(logits) if learners else 0, _ROWS_AT_ONCE)
        with stage("predicting", len(starts), "batch"):
            in_parallel(finish, starts, done=lambda: advance("batch"))
        logits += self.combiner.bias.astype(np.float32)
        return logits

    @classmethod
    def trained(
        cls, table: Table, recipe: Recipe
    ) -> tuple["Stack", Callable[[Mask, Mask], tuple["Stack", Floats]]]:
        """The stack; and a way to fit its combiner to some rows, and to have it judge others."""
        task, voters = table.task, [piece for piece in table.pieces if piece.votes]
        scales, trained, bases = _learners(table, recipe)
        # Learners that stand alone leave the sources no vote, and have all the prior weight.
        heard = float(not (recipe.alone and trained))
        loudness = np.array([heard] * len(voters) + [task.vote_scale(t.held_out) for t in trained])
        votes = np.array([*(p.values for p in voters), *(t.held_out for t in trained)], "f")
        votes *= loudness.astype(np.float32)[:, np.newaxis, np.newaxis]
        prior = np.array([heard * piece.prior for piece in voters] + [0.0] * len(trained))
        if not prior.any():
            prior[-len(trained) :] = 1
        combiner = Combiner.fit(votes, table, prior, len(trained))
        voices = combiner.weights * (votes.std(axis=(1, 2)) if can_teach(len(table)) else 1)
        shares, carried_by = _account(divide(voices, voices.sum()), table.pieces, trained, bases)

        def assembled(own: Combiner) -> "Stack":
            kept = own.weights[len(voters) :] > _NEGLIGIBLE * task.sharpness
            weights = (own.weights * loudness)[np.append(np.ones(len(voters), bool), kept)]
            return cls(
                scales=scales,
                learners=[t.learner for t in compress(trained, kept)],
                combiner=replace(own, weights=weights),
                shortcut=None,
                shares=shares,
                carried_by=carried_by,
            )

        def refitted(teachers: Mask, hidden: Mask) -> tuple["Stack", Floats]:
            others = replace(table, pieces=[]).subset(teachers)
            again = Combiner.fit(votes[:, teachers], others, prior, len(trained), start=combiner)
            return assembled(again), again(votes[:, hidden])

        stack = assembled(combiner)
        if recipe.thrifty and any(isinstance(learner, Forest) for learner in stack.learners):
            trees = [False] * len(voters) + [isinstance(t.learner, Forest) for t in trained]
            weights = stack.combiner.weights
            audible = [*compress(votes[: len(voters)], weights >= _AUDIBLE * weights.sum())]
            shortcut = _shortcut(table, votes, combiner, np.array(trees), audible)
            stack = replace(stack, shortcut=shortcut)
        return stack, refitted


def for_learners(piece: Evidence, task: Task) -> Floats:
    """Of many targets, some mixtures say nearly as much to a learner, at a bounded cost."""
    width = piece.values.shape[1]
    if not piece.votes:
        return piece.values
    if width <= _WIDEST_VOTE:
        return piece.values[:, task.redundant_columns :]
    return piece.values @ membership(np.arange(width) % _WIDEST_VOTE, _WIDEST_VOTE, np.float32)


def _learners(table: Table, recipe: Recipe) -> tuple[Floats, list[Trained], list[str]]:
    """The scales of the columns, the learners, and what each column draws on."""
    useful = recipe.learner is not None or not all(piece.votes for piece in table.pieces)
    if not (useful and can_teach(len(table))):
        return np.zeros((2, 0), np.float32), [], []
    parts = [for_learners(piece, table.task) for piece in table.pieces]
    widths, X = [part.shape[1] for part in parts], np.hstack(parts, dtype=np.float32)
    centre, spread = np.average(X, axis=0, weights=table.weights), X.std(axis=0, dtype=float)
    # A column that varies only by rounding would otherwise be blown up into a signal.
    varies = spread > 3e-4 * np.maximum(abs(centre), 1)
    varies &= np.repeat([not _backwards(piece, table) for piece in table.pieces], widths)
    scales = np.array([centre, divide(varies, spread)], np.float32)
    sample = Sample(
        X=_standardized(X, scales),
        task=table.task,
        weights=table.weights,
        fold=table.fold,
        keys=table.keys,
        blind=np.repeat([not piece.votes for piece in table.pieces], widths),
        of_features=np.repeat([p.votes and "features" in p.basis for p in table.pieces], widths),
        n_trees=recipe.n_trees,
        seed=recipe.seed,
        caution=recipe.caution,
    )
    trainers = LEARNERS
    if recipe.learner is not None:
        trainers = [partial(fit_custom, recipe.learner, blind=True)]
        if sample.of_features.any():
            trainers.append(partial(fit_custom, recipe.learner, blind=False))
    bases = np.repeat([piece.basis for piece in table.pieces], widths).tolist()
    return scales, [train(sample) for train in trainers], bases


def _backwards(piece: Evidence, table: Table) -> bool:
    """Whether a model of the features votes against the held-out labels, as chance can make it.

    Where there is little to learn, what the other folds have by chance is what this one lacks. A
    learner could turn such a vote round, and would seem right, though only on these labels. A
    handful of them cannot show that, and no claim is made from so few.
    """
    if not (piece.votes and "features" in piece.basis and len(table) >= LABELS_TO_TELL):
        return False
    known = table.task.known - np.average(table.task.known, axis=0, weights=table.weights)
    agreement = table.weights * np.einsum("ij,ij->i", piece.values - piece.values.mean(0), known)
    together = np.bincount(np.unique(table.keys, return_inverse=True)[1], agreement)
    return bool(-_SURELY_BACKWARDS * np.linalg.norm(together) < together.sum() < 0)


def _standardized(X: Floats, scales: Floats) -> Floats:
    """In place."""
    X -= scales[0]
    X *= scales[1]
    return X.clip(-_FURTHEST, _FURTHEST, out=X)


def _agree(answers: list[Ints], logits: Floats) -> Mask:
    best = logits.argmax(axis=1)
    return np.all([best == answer for answer in [best, *answers]], axis=0)


def _shortcut(
    table: Table, votes: Floats, combiner: Combiner, trees: Mask, audible: list[Floats]
) -> Combiner | None:
    """How to do without the `trees` where the `audible` sources agree, if that loses nothing."""
    task = table.task
    treeless = np.einsum("m,mij->ij", (combiner.weights * ~trees).astype("f"), votes)
    sure = _agree([vote.argmax(axis=1) for vote in audible], treeless)
    if not isinstance(task, Classes) or sure.sum() < _ROWS_TO_SPARE_TREES:
        return None
    # The combiner expects its weights to add up to the sharpness.
    own, vote = replace(table, pieces=[]).subset(sure), treeless[np.newaxis, sure] / task.sharpness
    quick = Combiner.fit(vote, own, np.ones(1))
    with_trees, without = (
        task.loss(logits, own.task.known, own.weights)[0]
        for logits in (combiner(votes[:, sure]), quick(vote))
    )
    if without - with_trees > _NATS_FOR_TREES * own.weights.sum():
        return None
    return replace(quick, weights=quick.weights / task.sharpness)


def _account(
    voices: Floats, pieces: list[Evidence], trained: list[Trained], bases: list[str]
) -> tuple[dict[str, float], dict[str, float]]:
    """The share of each vote, and of each kind of input. A learner passes its own on."""
    voters = [piece for piece in pieces if piece.votes]
    names = [piece.name for piece in voters] + [t.learner.name for t in trained]
    carried = dict.fromkeys((piece.basis for piece in pieces), 0.0)
    for piece, voice in zip(voters, voices, strict=False):
        carried[piece.basis] += float(voice)
    for voice, learner in zip(voices[len(voters) :], trained, strict=True):
        shares = voice * divide(learner.importance, learner.importance.sum())
        for basis, share in zip(bases, shares.tolist(), strict=True):
            carried[basis] += share
    return dict(zip(names, voices.tolist(), strict=True)), carried
