"""The learners, which find out what the evidence means (stacking, after Wolpert 1992).

Each is fitted to the held-out evidence of the known nodes, and gives the combiner one more vote.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask

# For standardised columns, most of which say the same: imagined rows of zeros, per column.
_PENALTY = 0.5


class Sample(NamedTuple):
    """Standardised rows of evidence, and what is known of them."""

    X: Floats
    task: Task
    weights: Floats
    fold: Ints
    #: A random number for each row. Rows that must be left out together share it.
    keys: Floats
    #: The columns that no label went into, and the votes that rest on the features.
    blind: Mask
    of_features: Mask
    n_trees: int
    seed: int
    caution: float = 1


class Learner(Protocol):
    @property
    def name(self) -> str: ...

    def vote(self, X: Floats, task: Task) -> Floats: ...


class Trained(NamedTuple):
    learner: Any
    #: Its vote on each row of the sample, from parts of it that were not trained on that row.
    held_out: Floats
    #: How much each column mattered.
    importance: Floats


@dataclass(frozen=True, eq=False)
class Linear:
    """Ridge regression. As in a linear discriminant, its answers are logits up to scale."""

    name: str
    slopes: Floats

    def vote(self, X: Floats, task: Task) -> Floats:
        return X @ self.slopes


def fit_linear(sample: Sample, blind: bool = False) -> Trained:
    """It reads the votes or, if `blind`, all the rest.

    From both features and a model of them, it could work out the labels that the model hid.
    """
    columns, root = sample.blind == blind, np.sqrt(sample.weights, dtype=np.float32)[:, np.newaxis]
    X = sample.X[:, columns]
    Y = sample.task.known.astype(np.float32)
    Y -= np.average(Y, axis=0, weights=sample.weights).astype(np.float32)
    with one_core():
        scaled = root * X
        penalty = sample.caution * (10 + _PENALTY * X.shape[1])
        gram = (scaled.T @ scaled).astype(float) + penalty * np.eye(X.shape[1])
        solved = scaled @ np.linalg.inv(gram).astype(np.float32)
        slopes = solved.T @ (root * Y)
        # Leaving one row out has a closed form (Allen 1974).
        leverage = np.einsum("ij,ij->i", solved, scaled)[:, np.newaxis]
        held_out = (X @ slopes - leverage * Y) / (1 - leverage)
    placed = np.zeros((len(sample.blind), Y.shape[1]), np.float32)
    placed[columns] = slopes
    name = "a linear model of the " + ("nodes' descriptions" if blind else "votes")
    return Trained(Linear(name, placed), held_out, (placed**2).sum(axis=1))


def as_vote(task: Task, scores: Floats, mean: Floats) -> Floats:
    """The logits of a learner's estimates, less those of their `mean`."""
    return task.logits(0.97 * scores + 0.03 * mean) - task.logits(mean[np.newaxis])
