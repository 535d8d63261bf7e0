"""A guess for each node from outside, such as a language model's, and the graph's mending of it.

How far to mend follows from the guesses alone. Mistakes that are made node by node lower the
correlation between neighbours and between nodes two steps apart by the same factor, so the two
correlations show how much of a node's own guess is noise: the nugget effect of geostatistics.
A node that truly differs from its neighbours looks just like such noise, so that is an upper bound.
"""

from collections.abc import Iterator

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Floats, Mask, divide, unit_sum_rows, with_data

from .base import Evidence, View
from .diffusions import with_similar_nodes

_ALPHA, _BOLD_ALPHA, _STEPS = 0.95, 0.85, 10
# Neighbours count in full if their guesses may be correlated so much.
_CORRELATED = 0.1
# Guesses that are surely not may be mere noise. The labels must make up so many nats for them.
_SUSPICION = 8
# Each node is taken to have so many more neighbours, who say nothing. One voice cannot outvote it.
_SILENT_NEIGHBOURS = 1.5
# Between these shares of neighbours that are guessed alike, the mending goes from none to all.
_AGREEMENT = 0.2, 0.4
# A class that is guessed more rarely than this is less often guessed by mistake.
_COMMON = 1 / 3


def outside_guesses(view: View) -> Iterator[Evidence]:
    data, shown = view.data, view.task
    assert data.guesses
    guess, n_classes = data.guesses.of(shown.names), len(shown.names)
    if not (guessed := np.asarray(guess.any(axis=1))).any():
        raise AnisodiffError(
            f"guesses gives no node a score for any of the classes {shown.names[:20]!r}. It has "
            f"the classes {data.guesses.classes[:20]!r}. Spell them alike, and give some a score."
        )
    graph = with_similar_nodes(view)
    n_steps = int(min(_STEPS / guessed.mean(), max(view.budget.n_steps, _STEPS)))
    own, nearby = _weights(graph, guess, guessed)
    if view.of_version_1:  # it mends without those three cautions
        mended = own * guess + nearby * (graph.P.spread(guess, _BOLD_ALPHA, n_steps) - guess)
    else:
        mended = _mended(graph, guess, own, nearby, n_steps)
    mended = unit_sum_rows(mended)

    def credit(taught: Task) -> float:
        """Twice the chance that half of the guesses are informed, and not none; at most 1."""
        taught = taught.subset(np.flatnonzero(mended[taught.rows].sum(axis=1)))
        right = mended[taught.rows].argmax(axis=1) == taught.given
        odds = np.log(0.5 + 0.5 * n_classes * right).sum() - _SUSPICION * (1 - nearby)
        return float(min(1, 2 / (1 + np.exp(-odds.clip(-30, 30)))))

    trust = np.array([[fold.trained("guesses", credit)] for fold in view.folds], np.float32)
    n_seen = data.guesses.n_seen
    heard = np.array([[f.taught is None or len(f.taught) >= n_seen] for f in view.folds])

    def vote(name: str, scores: Floats, prior: float | Floats) -> Evidence:
        logits = view.silence() + heard * shown.logits(scores)[:, np.newaxis]
        return Evidence(name, "guesses", logits, votes=True, prior=prior)

    yield vote("the guesses", 0.9 * guess + 0.1 / n_classes, 0.0)
    yield vote("the guesses, diffused", mended, trust)


def _mended(graph: Graph, guess: Floats, own: float, nearby: float, n_steps: int) -> Floats:
    guessed = np.asarray(guess.any(axis=1, keepdims=True))
    degree = graph.P.n_neighbors[:, np.newaxis]
    heard = (_ALPHA * degree / (degree + _SILENT_NEIGHBOURS)).astype(np.float32)
    others = np.zeros_like(guess)
    for _ in range(n_steps):
        others = heard * (graph.P @ (guess + others))
    best = ((guess == guess.max(axis=1, keepdims=True)) & guessed).astype(np.float32)
    around = graph.P @ best
    agreement = divide(np.sum(best * around), np.sum(guessed * around))
    trust = nearby * np.where(guessed, np.interp(agreement, _AGREEMENT, (0, 1)), 1)
    kept = np.minimum(1, divide(own * _COMMON, guess[guessed[:, 0]].mean(axis=0)))
    return (guess + trust * (others - (1 - kept) * guess)).astype(np.float32)


def _weights(graph: Graph, guess: Floats, guessed: Mask) -> tuple[float, float]:
    """What a node's own guess counts for, and what those nearby do, each from 0 to 1."""
    W, present = graph.weights, guessed.astype(np.float32)
    x = (guess - guess[guessed].mean(axis=0)) * present[:, np.newaxis]
    squares = np.einsum("ij,ij->i", x, x, dtype=float)
    around, mass = graph.P @ x, (graph.P @ present[:, np.newaxis])[:, 0].astype(float)
    # Two steps may lead back to where they began, which says nothing.
    back = with_data(W, divide(W.data, graph.degree[W.indices]) ** 2).sum(axis=1)
    one = divide(np.einsum("ij,ij", x, around, dtype=float), mass @ present)
    two = divide(
        np.einsum("ij,ij", around, around, dtype=float) - back @ squares,
        np.maximum(mass @ mass - back @ present, 1),
    )
    one, two = divide(np.array([one, two]), squares[guessed].mean())
    n_pairs = (mass * graph.P.n_neighbors) @ present / 2
    error = 2 / max(n_pairs * (np.count_nonzero(x.any(axis=0)) - 1), 1) ** 0.5
    nearby = float(np.clip((one + error) / _CORRELATED, 0, 1))
    signal = one**2 / (two - error) if two - error > one**2 else 1
    return float(max(signal, 1 - nearby, _CORRELATED)), nearby
