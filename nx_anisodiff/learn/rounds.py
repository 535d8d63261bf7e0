"""Learn the steps of the further rounds, one round at a time, while held-out labels gain by it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from nx_anisodiff.graph.linalg.matrices import Floats, Ints

from .combiner import Combiner
from .sources import Evidence, View
from .sources.base import GUESS
from .sources.rounds import ROWS_PER_LEAF, Beliefs, first_votes
from .table import Table

# What a further round must save on the held-out labels.
_NATS_FOR_A_ROUND, _NATS_PER_LABEL = 3.0, 0.002


class Batch(NamedTuple):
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


def fit_rounds(batches: list[Batch], table: Table, rows: Ints) -> tuple[list[Combiner], Floats]:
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
    first, believed, loss = step(votes)
    steps, n_rounds = [first], batches[0].view.budget.n_rounds
    rounds: list[Callable[[Floats], Floats]] = []
    if len(task) > 2 * ROWS_PER_LEAF:
        rounds = [Beliefs(batch.view).votes for batch in batches]
    while rounds and len(steps) <= n_rounds:
        votes = [again(steps[-1](last)) for again, last in zip(rounds, votes, strict=True)]
        combiner, logits, new_loss = step(votes)
        if loss - new_loss < _NATS_FOR_A_ROUND + _NATS_PER_LABEL * table.weights.sum():
            break
        steps.append(combiner)
        believed, loss = logits, new_loss
    return (steps if len(steps) > 1 else []), believed - first.bias.astype(np.float32)
