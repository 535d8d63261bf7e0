"""One class for each node: a softmax, and the cross-entropy.

If the labels are a random sample, the held-out ones are predicted into each class as often as the
unlabelled nodes are. If one class was labelled far beyond its share, they are not. This is the test
for label shift of Lipton, Wang and Smola (2018), along the line from the counts to equal sizes.
"""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask, divide, softmax, unit_sum_rows

from .base import Task, WayBack
from .metrics import CLASS_METRICS, confusion

_POWERS = np.linspace(0, 1, 11)
# The belief, before any test, that the labels were drawn without regard to their class; and
# where, after it, the doubt begins and ends.
_TRUST, _LIKELY = 0.7, (0.4, 0.65)
# The share of a class may differ by this much between two runs, for no reason.
_SHARE_NOISE = 0.03
# No source may rule a class out: its score counts as at least this share of an even one.
_FLOOR = 1e-3
# Some nodes defy their whole neighbourhood, and some labels are wrong.
_NOISE = 0.01
# `stretched` scores vary this share as much as one-hot rows, and more if the shares are unequal.
_CONTRAST = 0.4
_SHARPNESSES = 2.0 ** np.arange(-2, 10, 0.5)


@dataclass(frozen=True, eq=False)
class Classes(Task):
    """Node ``rows[i]`` has the class ``names[given[i]]``. Its one-hot row is its own mass."""

    #: The expected share of the nodes in each class, if the user gave it.
    priors: Floats | None = None

    job = "propagate"
    noun = "label"
    metrics = CLASS_METRICS
    baseline = "largest class"

    @property
    def known(self) -> Floats:
        one_hot = np.zeros((len(self), len(self.names)), np.float32)
        one_hot[np.arange(len(self)), self.given] = 1
        return one_hot

    @property
    def strata(self) -> Ints:
        return self.given

    @property
    def sources(self) -> Floats:
        return self.known

    @property
    def counts(self) -> Ints:
        """The number of labels in each class."""
        return np.bincount(self.given, minlength=len(self.names))

    @property
    def shares(self) -> Floats:
        """The priors if given, or else each class's count among the labels plus one, scaled."""
        shares = self.counts + 1.0 if self.priors is None else self.priors
        return shares / shares.sum()

    @property
    def mean(self) -> Floats:
        return (self.counts + 1) / (self.counts + 1).sum()

    @property
    def sharpness(self) -> float:
        return len(self.names) ** 0.5

    @property
    def redundant_columns(self) -> int:
        return int(len(self.names) == 2)

    @property
    def teaches(self) -> bool:
        return len(self.names) > 1

    @property
    def comparable(self) -> Mask:
        """One class cannot be raised without lowering those that no label speaks for."""
        return np.full(len(self.names), self.counts.all())

    def alone(self, guessed: Collection[Hashable] = ()) -> tuple[Self, WayBack]:
        kept = (self.counts > 0) | np.array([name in guessed for name in self.names])
        priors = None if self.priors is None else self.priors[kept] / self.priors[kept].sum()
        names, given = [*compress(self.names, kept)], kept.cumsum()[self.given] - 1
        return replace(self, names=names, given=given, priors=priors), self._widened(kept)

    def mass(self, f: Floats) -> Floats:
        return np.einsum("ij->i", f)

    def estimates(self, f: Floats) -> Floats:
        """`f` with each class's total scaled to its share, and rows that sum to 1."""
        factors = divide(self.shares, np.einsum("ij->j", f, dtype=np.float64))
        return unit_sum_rows(f * (factors / factors.max()).astype(f.dtype))

    def stretched(self, scores: Floats) -> Floats:
        """`scores`, whose rows sum to 1 or 0, with the contrast that mixing has taken from them.

        Where a walk soon forgets its start, a diffusion ends nearly constant, and that constant
        says only which class has the most labels. So the open nodes' deviations from their mean
        are enlarged until they outweigh it, and the mean's own say shrinks by the same factor.
        Classes that the graph keeps well apart have contrast enough, and are left as they are.
        """
        columns, alive = np.array(scores.T, order="C"), self.mass(scores) > 0
        is_open = (alive & ~self.labelled).astype(scores.dtype)
        count = np.count_nonzero(is_open)
        mean = (columns * is_open).sum(axis=1).astype(float) / max(count, 1)
        columns -= mean.astype(scores.dtype)[:, np.newaxis]
        # Spreads are root mean squares. None can exceed that of rows that each name one class.
        most = max(float((mean * (1 - mean)).sum()), 0) ** 0.5
        wanted = min(_CONTRAST * most + (len(mean) * float(self.shares.var())) ** 0.5, most)
        # One such row is imagined, so that a handful of nodes is hardly stretched.
        squares = float((np.einsum("ij,ij->j", columns, columns) * is_open).sum()) + most**2
        found = (squares / (count + 1)) ** 0.5
        if wanted <= found:
            return scores
        level = (mean > 0) / np.count_nonzero(mean) if self.priors is None else self.priors
        columns *= wanted / found
        columns += (level + (mean - level) * found / wanted).astype(scores.dtype)[:, np.newaxis]
        np.maximum(columns, 0, out=columns)
        columns *= divide(alive, columns.sum(axis=0))
        return columns.T

    def answers(self, f: Floats) -> Floats:
        return self.estimates(f).argmax(axis=1, keepdims=True)

    def logits(self, scores: Floats) -> Floats:
        logits = np.log(np.maximum(scores, 0) + _FLOOR / scores.shape[-1])
        logits -= np.einsum("...j->...", logits)[..., np.newaxis] / logits.shape[-1]
        return logits

    def scores(self, logits: Floats) -> Floats:
        return softmax(logits)

    def vote_scale(self, logits: Floats) -> float:
        squares = np.einsum("ij,ij->i", logits, logits)
        # One imagined row keeps a faint vote on a few nodes, or mere rounding, from being blown up.
        spread = (squares.sum(dtype=float) + 1) / (np.count_nonzero(squares > 1e-12) + 1)
        return float(spread**-0.5)

    def loss(self, logits: Floats, known: Floats, weights: Floats) -> tuple[float, Floats]:
        scores = softmax(logits)
        own = (1 - _NOISE) * np.einsum("ij,ij->i", scores, known)
        chance = own + _NOISE / known.shape[1]
        scores -= known
        scores *= (weights * own / chance).astype(scores.dtype)[:, np.newaxis]
        return -float(weights @ np.log(chance)), scores

    def population(self, held_out: Task, guessed: Floats, others: Floats) -> Floats:
        if self.priors is not None:
            return self.priors
        power = _trust_in_counts(self.counts, held_out.given, guessed, others)
        shares = np.maximum(self.counts, 0.5) ** power
        return shares / shares.sum()

    def row_weights(self, population: Floats) -> Floats:
        """They give each class its share, and sum to as many equal labels as they are worth."""
        # A class without a label is as little known as one with half a label.
        each = population / np.maximum(self.counts, 0.5)
        return each[self.given] / (each @ population) * self.importance

    def finish(self, scores: Floats) -> Floats:
        scores *= 1 - _NOISE
        scores += _NOISE / scores.shape[1]
        return unit_sum_rows(scores)

    def normalised(self, scores: Floats) -> Floats:
        return unit_sum_rows(scores)

    def temper(self, scores: Floats, familiarity: Floats) -> None:
        # What is left of the contrast keeps the classes in their order, but for any priors.
        rows = np.flatnonzero(familiarity < 1)
        priors = 1 if self.priors is None else self.priors
        scores[rows] = unit_sum_rows(
            priors * (scores[rows] / priors) ** familiarity[rows, np.newaxis]
        )

    def present(self, component: Ints) -> Mask:
        """Which classes each connected component has a label of."""
        present = np.zeros((component.max() + 1, len(self.names)), bool)
        present[component[self.rows], self.given] = True
        return present

    def confine(self, scores: Floats, component: Ints, factor: float) -> None:
        present = self.present(component)
        if (absent := ~present & present.any(axis=1, keepdims=True) & present.any(axis=0)).any():
            scores[absent[component]] *= factor

    def certainty(self, scores: Floats) -> Floats:
        best = scores.max(axis=1).clip(1e-3, 1 - 1e-3)
        return np.log(best / (1 - best))

    def surprise(self, scores: Floats) -> Floats:
        """The best other class's score, less the given class's as a part of what is usual for it.

        A rare class scores low even at its own members (as in Northcutt, Jiang and Chuang 2021).
        Each label counts by its score towards what is usual, so that wrong ones excuse no others.
        """
        given = scores * self.known
        usual = (np.nansum(given**2, axis=0) + 0.25) / (np.nansum(given, axis=0) + 0.5)
        own, others = (given.sum(axis=1) + _NOISE) / usual[self.given], scores - given
        return (others.max(axis=1) - own) / (others.sum(axis=1) + own)

    def errors(self, scores: Floats) -> Floats:
        """The Brier score, at the sharpness that suits these rows best.

        A count of mistakes is too coarse for a hundred labels, and the plain Brier score would
        reward whichever setting happens to give the boldest scores.
        """
        logits = np.log(scores + 1e-300)
        return min((Task.errors(self, softmax(s * logits)) for s in _SHARPNESSES), key=np.sum)

    def doubt(self, scores: Floats, scatter: Floats) -> Floats:
        """One minus the lead of the best class."""
        return 1 - np.ptp(np.sort(scores, axis=1)[:, -2:], axis=1)


def _trust_in_counts(counts: Ints, truth: Ints, guessed: Floats, unlabelled: Floats) -> float:
    """The power of the `counts`, from 0 to 1, that best explains the guesses for the `unlabelled`.

    `truth` and `guessed` are the classes of the held-out labels, and the scores that they got.
    """
    n_classes = len(counts)
    if counts.min() == counts.max() or not len(truth) or not len(unlabelled):
        return 1.0
    tally = confusion(guessed, truth)
    tested = tally.sum(axis=1, keepdims=True)
    # A class with few labels to test is taken to be recognised as well as the others are.
    recall = (tally.diagonal().sum() + 1) / (len(truth) + 2)
    typical = np.where(np.eye(n_classes), recall, (1 - recall) / (n_classes - 1))
    rates = (tally + 2 * typical) / (tested + 2)
    uncertainty = rates * (1 - rates) / (tested + 3)
    observed = np.bincount(unlabelled.argmax(axis=1), minlength=n_classes) / len(unlabelled)

    shares = softmax(np.outer(_POWERS, np.log(np.maximum(counts, 0.5))))
    expected = np.einsum("pc,cd->pd", shares, rates)
    variance = np.einsum("pc,cd->pd", shares**2, uncertainty).mean(axis=0)
    variance += (observed + 1 / n_classes) * (1 / len(unlabelled) + _SHARE_NOISE**2)
    belief = np.where(_POWERS == 1, _TRUST, (1 - _TRUST) / (len(_POWERS) - 1))
    misfit = ((expected - observed) ** 2 / variance).sum(axis=1) / 2
    chances = softmax((np.log(belief) - misfit)[np.newaxis])[0]
    # Unless the test speaks against the counts, they are taken as they are.
    return float(np.interp(chances[-1], _LIKELY, [chances @ _POWERS, 1]))
