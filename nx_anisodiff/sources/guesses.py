"""A guess for each node from outside, such as a language model's, and the graph's mending of it."""

from collections.abc import Iterator

import numpy as np

from ..linalg.matrices import unit_sum_rows
from ..tasks import Task
from .base import Evidence, View

_ALPHA, _STEPS = 0.85, 10


def outside_guesses(view: View) -> Iterator[Evidence]:
    data, shown = view.data, view.shown
    assert data.guesses
    guess = data.guesses.of(shown.names)

    def credit(taught: Task) -> float:
        """How sure the labels leave us that the guesses are better than chance, from even odds."""
        said = guess[taught.rows]
        right = np.einsum("ij,ij->i", said, taught.known)[said.any(axis=1)]
        odds = np.log(0.5 + 0.5 * len(shown.names) * right).sum()
        return float(min(1, 2 / (1 + np.exp(-odds.clip(-30, 30)))))

    trust = view.trained("guesses", credit)
    searched = data.features and view.budget.search
    graph = data.features.fused_graph() if data.features and searched else data.graph
    mended = unit_sum_rows(graph.P.spread(guess, _ALPHA, _STEPS))
    yield Evidence(
        "the guesses",
        "guesses",
        shown.logits(0.9 * guess + 0.1 / guess.shape[1]),
        True,
        0.1 * trust,
    )
    yield Evidence("the guesses, diffused", "guesses", shown.logits(mended), True, 0.9 * trust)
