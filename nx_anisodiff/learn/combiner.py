"""The combiner: add up the votes, with weights that the held-out labels move.

It starts from weights that do well with one label per class, and leaves them by degrees, as far as
the labels insist. Nothing is switched, so one label more changes little.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.graph.linalg.matrices import Floats, softmax

from .table import Table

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
