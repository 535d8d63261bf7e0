"""Judge the classes' sizes: do the label counts show them, or only what the user chose to label?

If the labels are a random sample, the held-out ones are predicted into each class as often as the
unlabelled nodes are. If one class was labelled far beyond its share, they are not. This is the test
for label shift of Lipton, Wang and Smola (2018), along the line from the counts to equal sizes.
"""

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Floats, Ints, softmax

_POWERS = np.linspace(0, 1, 11)
# The belief, before any test, that the labels were drawn without regard to their class; and
# where, after it, the doubt begins and ends.
_TRUST, _LIKELY = 0.7, (0.4, 0.65)
# The share of a class may differ by this much between two runs, for no reason.
_SHARE_NOISE = 0.03


def trust_in_counts(counts: Ints, truth: Ints, guessed: Ints, unlabelled: Ints) -> float:
    """The power of the `counts`, from 0 to 1, that best explains the guesses for the `unlabelled`.

    `truth` and `guessed` are the classes of the held-out labels, and what was guessed for them.
    """
    n_classes = len(counts)
    if counts.min() == counts.max() or not len(truth) or not len(unlabelled):
        return 1.0
    tally = np.bincount(truth * n_classes + guessed, minlength=n_classes**2)
    tally = tally.reshape(n_classes, n_classes)
    tested = tally.sum(axis=1, keepdims=True)
    # A class with few labels to test is taken to be recognised as well as the others are.
    recall = (tally.diagonal().sum() + 1) / (len(truth) + 2)
    typical = np.where(np.eye(n_classes), recall, (1 - recall) / (n_classes - 1))
    confusion = (tally + 2 * typical) / (tested + 2)
    uncertainty = confusion * (1 - confusion) / (tested + 3)
    observed = np.bincount(unlabelled, minlength=n_classes) / len(unlabelled)

    shares = softmax(np.outer(_POWERS, np.log(np.maximum(counts, 0.5))))
    expected = np.einsum("pc,cd->pd", shares, confusion)
    variance = np.einsum("pc,cd->pd", shares**2, uncertainty).mean(axis=0)
    variance += (observed + 1 / n_classes) * (1 / len(unlabelled) + _SHARE_NOISE**2)
    belief = np.where(_POWERS == 1, _TRUST, (1 - _TRUST) / (len(_POWERS) - 1))
    misfit = ((expected - observed) ** 2 / variance).sum(axis=1) / 2
    chances = softmax((np.log(belief) - misfit)[np.newaxis])[0]
    # Unless the test speaks against the counts, they are taken as they are.
    return float(np.interp(chances[-1], _LIKELY, [chances @ _POWERS, 1]))


def label_weights(codes: Ints, shares: Floats) -> Floats:
    """Weights that give each class its share, and sum to as many equal labels as they are worth."""
    # A class without a label is as little known as one with half a label.
    each = shares / np.maximum(np.bincount(codes, minlength=len(shares)), 0.5)
    return each[codes] / (each @ shares)
