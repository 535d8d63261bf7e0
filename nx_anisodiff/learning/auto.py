"""The learned methods for classes: the pool, and the stack as far as the labels bear it out."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ..graph import Graph
from ..linalg.matrices import Floats, Ints, Mask, unit_sum_rows
from ..methods.scoring import classes_present
from ..options import Count, Fraction
from ..targets import Classes
from . import constants as k
from .clusters import follow_clusters
from .crossfit import HeldOut, cross_fit, folds
from .description import Columns
from .distance import familiarity
from .learners import users_learner
from .members import Member, line_up
from .pool import Guesses, Pool, fit_pool
from .prediction import Account, Prediction
from .shares import label_weights, trust_in_counts
from .training import in_words, learn, n_folds, reached_by_learning, scarce


def auto(
    graph: Graph,
    labels: Classes,
    *,
    tol: Fraction = 1e-3,
    max_iter: Count = 2000,
    learner: Any = None,
) -> Prediction:
    """`tol` and `max_iter` go to the solver of Poisson learning."""
    return _classify(graph, labels, tol, max_iter, learner, stack_alone=False)


def stack(
    graph: Graph,
    labels: Classes,
    *,
    tol: Fraction = 1e-3,
    max_iter: Count = 2000,
    learner: Any = None,
) -> Prediction:
    """The stack alone, once there are labels enough to train it."""
    return _classify(graph, labels, tol, max_iter, learner, stack_alone=True)


@dataclass(frozen=True, eq=False)
class _Validation:
    """The members' held-out logits, for the labels that could be held out."""

    fold: Ints
    used: Mask
    codes: Ints
    logits: Floats


def _classify(
    graph: Graph, labels: Classes, tol: float, max_iter: int, estimator: Any, stack_alone: bool
) -> Prediction:
    learner = None if estimator is None else users_learner(estimator, "classifier")
    reached, n_classes = reached_by_learning(graph, labels), len(labels.names)
    if n_classes == 1:
        scores = reached[:, np.newaxis].astype(float)
        return Prediction(scores, scores, reached, n_iter=1, account=Account("the only class"))

    members, loyalty = line_up(graph, labels, tol=tol, max_iter=max_iter)
    favour = np.array([member.favour for member in members], float)
    favour /= favour.sum()
    held = _validate(graph, labels, members)
    guesses = Guesses(labels, members)
    shares, smoothed_shares = _shares(labels, held, guesses, members, favour, reached)
    weights = label_weights(held.codes, shares) * labels.importance[held.used]
    pool, held_out = _pool(held, weights, favour, loyalty, smoothed_shares)

    scores = pool(
        [guesses.logits(m) if w else None for m, w in zip(members, pool.weights, strict=True)]
    )
    share_of = pool.weights / pool.weights.sum()
    importance = {(m.name, m.source): float(s) for m, s in zip(members, share_of, strict=True)}
    by_name = {name: share for (name, _), share in importance.items()}
    chosen = in_words(by_name)
    if _stack_may_help(labels, held, weights, held_out, stack_alone or learner is not None):
        extra = [
            (
                Columns(m.name, m.source, held.logits[:, i], m.source != "edges"),
                partial(guesses.logits, m),
            )
            for i, m in enumerate(members)
        ]
        favourite = None if stack_alone else held_out
        learned = learn(
            graph,
            labels,
            held.fold,
            held.used,
            weights,
            favourite=favourite,
            extra=extra,
            learner=learner,
        )
        pool_share, held_out = learned.favourite_share, learned.held_out
        chosen = learned.in_words(by_name)
        scores *= pool_share
        scores += learned.scores
        importance = {
            key: value + pool_share * importance.get(key, 0)
            for key, value in learned.importance.items()
        }
    elif not graph.features:
        scores *= classes_present(graph, labels)[graph.component]

    scores = unit_sum_rows(scores.astype(float, copy=False))
    if share := follow_clusters(graph, labels, scores, shares):
        chosen += f"; then {share:.0%} threshold dynamics"
    familiar: Floats = np.ones(len(graph))
    if len(held.codes) >= k.LABELS_TO_LEARN:
        familiar = familiarity(graph, labels, held.fold)
        # What is left of the contrast keeps the classes in their order.
        far = np.flatnonzero(familiar < 1)
        kept = np.maximum(familiar[far], 0.02)[:, np.newaxis]
        scores[far] = kept * scores[far] + (1 - kept) / n_classes
    scores[~reached] = 0
    scores[labels.rows] = labels.known

    if labels.priors is None and np.ptp(shares) > 0.5 * np.ptp(labels.shares):
        chosen += "; with class sizes from the label counts"
    converged, n_iter = guesses.convergence
    return Prediction(
        scores,
        scores,
        reached,
        converged,
        max(n_iter, 1),
        held_out=HeldOut.of(held_out, held.used),
        account=Account(chosen, importance, shares, familiar),
    )


def _validate(graph: Graph, labels: Classes, members: list[Member]) -> _Validation:
    def predict(shown: Classes, rows: Ints) -> HeldOut:
        guesses = Guesses(shown, members)
        logits = np.stack([guesses.logits(member)[rows] for member in members], axis=1)
        return HeldOut(
            logits.astype(np.float32, copy=False), reached_by_learning(graph, shown)[rows]
        )

    fold = folds(labels, n_folds(graph, labels), graph.seed)
    [held_out] = cross_fit([predict], labels, fold)
    used = held_out.answered
    logits = held_out.scores[used].reshape(used.sum(), len(members), len(labels.names))
    return _Validation(fold, used, labels.given[used], logits)


def _shares(
    labels: Classes,
    held: _Validation,
    guesses: Guesses,
    members: list[Member],
    favour: Floats,
    reached: Mask,
) -> tuple[Floats, Floats]:
    """The classes' likely shares of the nodes; and the same with one label more in each class."""
    if labels.priors is not None:
        return labels.priors, labels.priors
    counts, power = labels.counts, 1.0
    if counts.min() < counts.max() and len(held.codes):
        rows = np.flatnonzero(reached & ~labels.labelled)
        rows = rows[:: 1 + len(rows) // (5 * k.SAMPLE)]
        final = sum(f * guesses.logits(m)[rows] for m, f in zip(members, favour, strict=True) if f)
        guessed = np.einsum("imc,m->ic", held.logits, favour).argmax(axis=1)
        power = trust_in_counts(counts, held.codes, guessed, np.argmax(final, axis=1))
    plain, smoothed = counts**power, (counts + 1) ** power
    return plain / plain.sum(), smoothed / smoothed.sum()


def _pool(
    held: _Validation, weights: Floats, favour: Floats, loyalty: float, shares: Floats
) -> tuple[Pool, Floats]:
    """The pool, and held-out scores from pools that were fitted without the row's own fold."""

    def fit(rows: Ints) -> Pool:
        rows = rows[:: 1 + len(rows) // k.SAMPLE]
        return fit_pool(held.logits[rows], held.codes[rows], weights[rows], favour, loyalty, shares)

    fold, scores = held.fold[held.used], np.zeros((len(held.codes), len(shares)))
    for number in np.unique(fold):
        hidden = fold == number
        scores[hidden] = fit(np.flatnonzero(~hidden))(list(held.logits[hidden].transpose(1, 0, 2)))
    return fit(np.arange(len(fold))), scores


def _stack_may_help(
    labels: Classes, held: _Validation, weights: Floats, pooled: Floats, asked_for: bool
) -> bool:
    if len(held.codes) < k.LABELS_TO_LEARN or not np.ptp(held.codes):
        return False
    mistakes = weights @ (pooled.argmax(axis=1) != held.codes)
    enough = k.ERROR_TO_LEARN_IF_SCARCE * len(held.codes)
    enough = enough if scarce(labels) else min(k.MISTAKES_TO_LEARN, enough)
    fits = labels.n_nodes * pooled.shape[1] <= k.MAX_SCORES_TO_LEARN
    # Where a few labels stand for whole classes, they are worth far fewer than they number, and a
    # learner would take their quirks for the marks of their classes.
    plenty = round(weights.sum()) >= k.LABELS_TO_LEARN
    return asked_for or bool(fits and plenty and mistakes >= enough)
