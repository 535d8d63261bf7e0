"""The stack: learners that find out what the evidence means (stacking, after Wolpert 1992).

They are trained on the known nodes, whose evidence comes from the other folds, and then read the
evidence that all the known nodes give of the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from importlib import import_module

import numpy as np

from ..linalg.matrices import Floats, Ints, divide, unit_sum_rows
from ..linalg.threads import in_parallel
from ..progress import advance, stage
from ..targets import Targets
from . import constants as k
from .crossfit import folds
from .description import Columns
from .learners import Learner, Lesson, Model

_ROWS_AT_ONCE = 20_000
# Standardised columns are cut off here, so that a linear model cannot run away on an outlier.
_FURTHEST = 6


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that is said of some nodes: columns about each node, and about each target there."""

    of_nodes: list[Columns]
    of_targets: list[Columns]

    @property
    def columns(self) -> list[Columns]:
        return [*self.of_nodes, *self.of_targets]

    def side_by_side(self, rows: Ints) -> Floats:
        """A row per node."""
        return np.hstack([part.values[rows] for part in self.columns], dtype=np.float32)

    def by_pairs(self, rows: Ints, targets: Ints, frequency: Floats) -> Floats:
        """A row per pair of a node and a target column, so that one model serves them all."""
        parts = [part.values[rows] for part in self.of_nodes]
        parts += [part.values[rows, targets][:, np.newaxis] for part in self.of_targets]
        return np.hstack([*parts, np.log(frequency[targets, np.newaxis])], dtype=np.float32)


class Stack:
    """Learners fitted to `evidence`, which has a row for each of the `targets`."""

    def __init__(
        self,
        evidence: Evidence,
        targets: Targets,
        weights: Floats,
        classes: bool,
        by_pairs: bool,
        seed: int,
    ) -> None:
        self._evidence, self._targets, self._seed = evidence, targets, seed
        self._classes, self._by_pairs = classes, by_pairs
        known = targets.known.astype(np.float32)
        self._frequency = (known.sum(axis=0) + 0.5) / (len(known) + 1)
        self._nodes: Ints = np.arange(len(known))
        if by_pairs:
            self._nodes, columns, weights = _sample_pairs(known, weights, seed)
            X, has = (
                evidence.by_pairs(self._nodes, columns, self._frequency),
                known[self._nodes, columns],
            )
            known = np.column_stack([1 - has, has])
        else:
            X = evidence.side_by_side(self._nodes)
        self._centre, spread = X.mean(axis=0, dtype=float), X.std(axis=0, dtype=float)
        # A column that varies only by rounding would otherwise be blown up into a signal.
        self._scale = divide(spread > 1e-5 * np.maximum(abs(self._centre), 1), spread)
        modelled = np.zeros(X.shape[1], bool)
        widths = [part.values.shape[1] for part in evidence.of_nodes]
        modelled[: sum(widths)] = np.repeat([part.modelled for part in evidence.of_nodes], widths)
        self._lesson = Lesson(self._standardized(X), known, weights, classes or by_pairs, modelled)
        self.models: dict[Learner, list[Model]] = {}

    def __len__(self) -> int:
        return len(self._nodes)

    def fit(self, learners: Sequence[Learner]) -> list[Floats]:
        """Fit more learners, and return what each says of the known nodes that it has left out."""
        import_module("sklearn.ensemble")  # before its threads are limited
        jobs = [
            (learner, self._seed + 1 + repeat, number)
            for learner in learners
            for repeat in range(learner.n_repeats)
            for number in range(learner.n_folds)
        ]
        with stage("learning", len(jobs), "model"):
            fitted = in_parallel(self._fit_one, jobs, done=lambda: advance("model"))
        held_out = {learner: np.zeros(self._targets.known.shape) for learner in learners}
        for (learner, *_), (model, left_out, said) in zip(jobs, fitted, strict=True):
            self.models.setdefault(learner, []).append(model)
            held_out[learner][left_out] += said / learner.n_repeats
        return [self._finished(scores) for scores in held_out.values()]

    def predict(
        self, evidence: Evidence, rows: Ints, columns: slice, shares: dict[Learner, float]
    ) -> Floats:
        """The weighted sum of what these learners say, from new `evidence` on these `columns`."""
        frequency = self._frequency[columns]

        def predict_part(part: Ints) -> Floats:
            X, total = self._rows(evidence, part, frequency), np.zeros((len(part), len(frequency)))
            for learner, share in shares.items():
                models = self.models[learner]
                mean = reduce(np.add, (model.predict(X) for model in models)) / len(models)
                total += share * self._by_node(mean, len(part))
            return total

        parts = self._batches(rows, len(frequency))
        with stage("predicting", len(parts), "batch"):
            return np.vstack(in_parallel(predict_part, parts, done=lambda: advance("batch")))

    def _fit_one(self, job: tuple[Learner, int, int]) -> tuple[Model, Ints, Floats]:
        learner, seed, number = job
        fold = folds(self._targets, learner.n_folds, seed, hide_all=True)
        rows, left_out = np.flatnonzero(fold[self._nodes] != number), np.flatnonzero(fold == number)
        model_seed = (seed * learner.n_folds + number) % 2**31
        if len(rows) > k.MAX_ROWS and not self._by_pairs:
            rows = np.sort(np.random.default_rng(model_seed).permutation(rows)[: k.MAX_ROWS])
        model = learner.fit(self._lesson, rows, model_seed)
        if not len(left_out):
            return model, left_out, np.zeros(len(self._frequency))
        if not self._by_pairs:
            return model, left_out, model.predict(self._lesson.X[left_out])
        parts = self._batches(left_out, len(self._frequency))
        said = (model.predict(self._rows(self._evidence, p, self._frequency)) for p in parts)
        return model, left_out, self._by_node(np.vstack(list(said)), len(left_out))

    def _batches(self, nodes: Ints, n_columns: int) -> list[Ints]:
        size = _ROWS_AT_ONCE // (n_columns if self._by_pairs else 4)
        return np.array_split(nodes, max(1, -(-len(nodes) // size)))

    def _rows(self, evidence: Evidence, nodes: Ints, frequency: Floats) -> Floats:
        if not self._by_pairs:
            return self._standardized(evidence.side_by_side(nodes))
        n_columns = len(frequency)
        columns = np.tile(np.arange(n_columns), len(nodes))
        return self._standardized(evidence.by_pairs(nodes.repeat(n_columns), columns, frequency))

    def _standardized(self, X: Floats) -> Floats:
        X -= self._centre.astype(np.float32)
        X *= self._scale.astype(np.float32)
        return X.clip(-_FURTHEST, _FURTHEST, out=X)

    def _by_node(self, said: Floats, n_nodes: int) -> Floats:
        return said[:, 1].reshape(n_nodes, -1) if self._by_pairs else said

    def _finished(self, scores: Floats) -> Floats:
        return unit_sum_rows(scores) if self._classes else scores

    def importances(self) -> Floats:
        """How much each of the evidence's `columns` mattered. They sum to 1, or are all zero."""
        models = [model for bag in self.models.values() for model in bag]
        found = [model.importance for model in models if model.importance is not None]
        found = found or [(m.slopes**2).sum(axis=1) for m in models if m.slopes is not None]
        totals = self._by_part(np.mean(found, axis=0) if found else 0 * self._scale)
        return divide(totals, totals.sum())

    def _by_part(self, per_column: Floats) -> Floats:
        evidence = self._evidence
        widths = [part.values.shape[1] for part in evidence.of_nodes]
        widths += [1 if self._by_pairs else part.values.shape[1] for part in evidence.of_targets]
        return np.add.reduceat(per_column[: sum(widths)], np.cumsum([0, *widths[:-1]]))


def _sample_pairs(known: Floats, weights: Floats, seed: int) -> tuple[Ints, Ints, Floats]:
    """Nodes, columns and weights of enough pairs. The rare ones, which hold a 1, are kept first."""
    kept = [min(1.0, k.MAX_PAIRS / 2 / max(int((known == has).sum()), 1)) for has in (0, 1)]
    chance = np.array(kept, np.float32)[(known > 0).astype(np.int8)]
    nodes, columns = np.nonzero(
        np.random.default_rng(seed).random(known.shape, np.float32) < chance
    )
    return nodes, columns, weights[nodes] / chance[nodes, columns]
