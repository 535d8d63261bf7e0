"""From scores to actions: the class that costs least, and what a rare class's ranking is worth."""

from collections.abc import Hashable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.threads import one_core
from nx_anisodiff.data.names import respelt
from nx_anisodiff.data.tasks import LABELS_TO_TELL
from nx_anisodiff.data.tasks.metrics import from_the_top
from nx_anisodiff.graph.linalg.matrices import Floats, Mask, softmax
from nx_anisodiff.graph.linalg.regression import logistic
from nx_anisodiff.learn import HeldOut

# Where one class has this share of the nodes, accuracy says little of the others.
_DOMINANT = 0.75
# A figure for the top k rests on at least so many held-out labels.
_LABELS_AT_THE_TOP = 8


class TopRow(NamedTuple):
    k: int
    precision: float
    recall: float


class Rare(NamedTuple):
    """How the held-out labels of one class rank by its score."""

    place: int
    #: The share of the nodes that are taken from the top, and the precision and the recall there.
    taken: Floats
    precision: Floats
    recall: Floats

    @classmethod
    def of(cls, held: HeldOut, weights: Floats, place: int) -> "Rare":
        return cls(place, *from_the_top(held.scores[:, place], held.task.given == place, weights))

    @property
    def average_precision(self) -> float:
        return float(np.diff(self.recall, prepend=0) @ self.precision)

    def top(self, n_open: int, n_held_out: int) -> list[TopRow]:
        """Among the k best of the open nodes, going by the same share of the held-out labels."""
        sizes = [size for power in range(1, 8) for size in (10**power, 3 * 10**power)]
        shares = {k: k / n_open for k in sizes if k <= n_open / 2}
        curve = np.append(0, self.taken), np.append(0, self.recall)
        found = {k: float(np.interp(share, *curve)) for k, share in shares.items()}
        return [
            TopRow(k, float(recall * self.precision[-1] / shares[k]), recall)
            for k, recall in found.items()
            if shares[k] * n_held_out >= _LABELS_AT_THE_TOP
        ]


def rarest(held: HeldOut, weights: Floats) -> int | None:
    """The rarest class that was held out, if the largest one dominates."""
    sizes = np.bincount(held.task.given, weights, len(held.task.names))
    if np.count_nonzero(sizes) < 2 or sizes.max() < _DOMINANT * sizes.sum():
        return None
    return int(np.where(sizes > 0, sizes, np.inf).argmin())


def cost_matrix(costs: Any, classes: list[Hashable]) -> Floats:
    """A row for each true class. A mistake that is not named costs 1, and a right answer 0."""
    example = f"{{{(classes[-1], classes[0])!r}: 20}}"
    if not hasattr(costs, "items"):
        raise AnisodiffError(f"costs must map (truth, answer) to a cost, as in {example}.")
    matrix, pairs = 1 - np.eye(len(classes)), dict[Any, Any](costs.items())
    for pair, cost in pairs.items():
        names = respelt(pair, classes) if isinstance(pair, tuple) else []
        if len(names) != 2 or not all(name in classes for name in names):
            raise AnisodiffError(
                f"costs has the key {pair!r}, which is no pair (truth, answer) of the classes "
                f"{classes[:20]!r}. Write it as in {example}."
            )
        if not (isinstance(cost, Real) and np.isfinite(float(cost))):
            raise AnisodiffError(f"costs[{pair!r}] must be a finite number, got {cost!r}.")
        matrix[classes.index(names[0]), classes.index(names[1])] = cost
    return matrix


def as_chances(scores: Floats, is_open: Mask, held: HeldOut, weights: Floats) -> Floats:
    """The scores of a named method only rank, so the held-out labels say what they stand for.

    With fewer labels a method scores on another scale, so each side is measured by its own.
    """
    if min(weights.sum(), is_open.sum()) < LABELS_TO_TELL:
        return scores

    def described(rows: Floats, share: Floats) -> Floats:
        x = held.task.logits(rows)
        x = x - np.average(x, axis=0, weights=share)
        return x / (np.average((x * x).mean(axis=1), weights=share) ** 0.5 + 1e-12)

    with one_core():
        model = logistic(described(held.scores, weights), held.task.known, weights, 1.0)
    return softmax(described(scores, 1.0 * is_open) @ model[:-1] + model[-1])
