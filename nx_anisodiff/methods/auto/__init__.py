"""The default method: start from a robust blend, and leave it only on clear evidence.

Every candidate first treats the classes as equally large. The label counts then tilt the scores,
but only if the graph bears them out: users often label one class far more than its share.
"""

from typing import NamedTuple

import numpy as np

from ...linalg.matrices import Floats, Ints, Mask
from ...options import Count, Fraction
from ...problem import Problem, Solution
from ...validation import brier_losses, clear_winner, folds
from .calibration import Record, calibrate
from .candidates import line_up
from .runs import Candidate, Runs

_N_FOLDS = 3
# Enough rows to settle a choice or a temperature.
_SAMPLE = 2000
_LABELS_FOR_AN_ESTIMATE = 20
_SHARPNESSES = 2.0 ** np.arange(-2, 5.5, 0.5)
# In units of the logits, per unit of log(count + 1).
_TILTS = 0, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8, 2
_AGREEMENT_TO_TRUST_COUNTS = 0.45
_LOSS_NOISE = 0.05


class Verdict(NamedTuple):
    """What validation found: the winner, its tilt, and how it did on held-out labels."""

    candidate: Candidate
    tilt: Floats
    record: Record


def auto(problem: Problem, *, tol: Fraction = 1e-3, max_iter: Count = 2000) -> Solution:
    """`tol` and `max_iter` go to the solvers of Laplace and Poisson learning."""
    candidates, margin = line_up(problem)
    runs = Runs(problem, tol=tol, max_iter=max_iter)
    winner, tilt, record = _validate(runs, candidates, margin)

    logits, answered = runs.logits(winner)
    logits += tilt
    scores = calibrate(logits, logits[_sample(answered & ~problem.labelled)], record)

    tilted = ", with class sizes from the label counts" if tilt.any() else ""
    return Solution(
        scores * answered[:, np.newaxis],
        *runs.convergence(winner),
        chosen=winner.name + tilted,
        accuracy=record.accuracy() if len(record.right) >= _LABELS_FOR_AN_ESTIMATE else None,
    )


def _validate(runs: Runs, candidates: list[Candidate], margin: float) -> Verdict:
    """Hide a third of the labels at a time, and see which candidate predicts them best."""
    counts = runs.problem.labels.counts
    held_out, codes = _predict_held_out(runs, candidates)
    if not len(codes):
        return Verdict(candidates[0], np.zeros(len(counts)), Record(codes > 0, *np.empty((2, 0))))

    # A class with no label to hold out cannot object to a tilt, so it gets none of its own.
    log_counts = np.log((np.maximum(counts, counts[codes].min()) + 1) / (counts.max() + 1))
    if _counts_match_sizes(counts, _sizes(runs, candidates[0], 0)):
        weights, tilts = np.ones(len(codes)), [tilt * log_counts for tilt in _TILTS]
    else:
        weights, tilts = 1 / counts[codes], [0 * log_counts]

    def best_tilt(logits: Floats) -> tuple[Floats, Floats]:
        fits = ((t, brier_losses(logits + t, codes, weights, _SHARPNESSES)[0]) for t in tilts)
        return min(fits, key=lambda fit: np.average(fit[1], weights=weights))

    fitted, losses = zip(*map(best_tilt, held_out), strict=True)
    best = clear_winner(np.array(losses), weights, margin, _LOSS_NOISE)
    winner, tilt = candidates[best], fitted[best]

    logits = held_out[best] + tilt
    lead = np.ptp(np.sort(logits, axis=1)[:, -2:], axis=1)
    # A class counts by its predicted size, of which its number of labels may say nothing.
    weights = (_sizes(runs, winner, tilt)[codes] + 1) / counts[codes]
    return Verdict(winner, tilt, Record(logits.argmax(axis=1) == codes, lead, weights))


def _predict_held_out(runs: Runs, candidates: list[Candidate]) -> tuple[Floats, Ints]:
    """Each candidate's logits for the held-out labels that a shown one reaches; their classes."""
    problem, labels = runs.problem, runs.problem.labels
    logits = [np.zeros((len(candidates), 0, problem.n_classes))]
    codes = [labels.codes[:0]]
    for shown in folds(labels, _N_FOLDS, problem.seed) if problem.n_classes > 1 else []:
        blinded = runs.with_labels(labels.subset(shown))
        hidden = labels.subset(_sample(~shown & blinded.problem.reached[labels.rows]))
        logits.append(np.array([blinded.logits(c)[0][hidden.rows] for c in candidates]))
        codes.append(hidden.codes)
        if sum(map(len, codes)) >= _SAMPLE:
            break
    return np.concatenate(logits, axis=1), np.concatenate(codes)


def _sizes(runs: Runs, candidate: Candidate, tilt: Floats | int) -> Ints:
    """How many nodes a candidate puts in each class."""
    (logits, answered), labels = runs.logits(candidate), runs.problem.labels
    predicted = (logits + tilt).argmax(axis=1)
    predicted[labels.rows] = labels.codes
    return np.bincount(predicted[answered], minlength=len(labels.classes))


def _counts_match_sizes(counts: Ints, sizes: Ints) -> bool:
    """Whether classes with more labels also come out larger when all are treated alike."""
    x, y = (np.sqrt(tally / max(tally.sum(), 1)) for tally in (counts, sizes))
    x -= x.mean()
    return counts.min() < counts.max() and x @ y > _AGREEMENT_TO_TRUST_COUNTS * (x @ x)


def _sample(mask: Mask) -> Ints:
    """At most `_SAMPLE` of the positions in `mask`, evenly spaced."""
    positions = np.flatnonzero(mask)
    return positions[np.linspace(0, len(positions) - 1, min(_SAMPLE, len(positions)), dtype=int)]
