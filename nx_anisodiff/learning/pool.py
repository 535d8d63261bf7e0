"""The pool: add up the members' logits, with weights that the held-out labels move.

It starts from a recipe that does well with a label or two per class, and leaves it by degrees, as
far as the labels insist. Nothing is switched, so one label more changes little.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..linalg.cg import Convergence
from ..linalg.matrices import Floats, Ints, softmax, unit_sum_rows
from ..targets import Classes
from . import constants as k
from .members import Guesser, Member


class Guesses:
    """The `members`' logits from one set of labels. Each guesser runs at most once."""

    def __init__(self, labels: Classes, members: Sequence[Member]) -> None:
        self.labels = replace(labels, priors=np.ones(len(labels.names)))
        self._uses = Counter(guess for member in members for guess in member.parts)
        self._scores: dict[Guesser, Floats] = {}
        self._logits: dict[str, Floats] = {}
        self._states: list[Convergence] = []

    def logits(self, member: Member) -> Floats:
        """The logarithm of the member's scores, centred and about 1 long."""
        if member.name not in self._logits:
            logits = self._to_logits(self._mean_scores(member))
            compact = (
                logits.shape[1] > k.MAX_CLASSES_SIDE_BY_SIDE and logits.size > k.SCORES_AT_ONCE
            )
            self._logits[member.name] = logits.astype(np.float16) if compact else logits
        return self._logits[member.name]

    def _mean_scores(self, member: Member) -> Floats:
        for guess in member.parts:
            if guess not in self._scores:
                self._scores[guess] = self._run(guess)
        mean = np.zeros((self.labels.n_nodes, len(self.labels.names)), np.float32)
        for guess, share in member.parts.items():
            mean += np.float32(share) * self._scores[guess]
            self._uses[guess] -= 1
            if not self._uses[guess]:
                del self._scores[guess]
        return mean

    def _run(self, guess: Guesser) -> Floats:
        scores, state = guess(self.labels)
        self._states.append(state)
        return scores.astype(np.float32, copy=False)

    def _to_logits(self, mean: Floats) -> Floats:
        # Labelled rows are one-hot, and would swamp the faint contrasts of the others.
        free = (np.einsum("ij->i", mean) > 0) & ~self.labels.labelled
        unit_sum_rows(mean)
        mean += 1e-3 / mean.shape[1]
        logits = np.log(mean, out=mean)
        logits -= np.einsum("ij->i", logits)[:, np.newaxis] / logits.shape[1]
        spread = np.einsum("ij,ij->i", logits, logits)[free].sum(dtype=float) / max(free.sum(), 1)
        # Contrasts that are mere rounding must not be blown up.
        logits *= spread**-0.5 if spread > 1e-10 else 0
        return logits

    @property
    def convergence(self) -> Convergence:
        """That of the slowest run, among those that stopped short if any did."""
        states = [state for state in self._states if not state.converged] or self._states
        return max(states, key=lambda state: state.n_iter, default=Convergence(True, 1))


@dataclass(frozen=True, eq=False)
class Pool:
    """softmax(Σ weights · logits + biases), mixed with a little of the classes' shares."""

    weights: Floats
    biases: Floats
    doubt: float
    shares: Floats

    def __call__(self, logits: Sequence[Floats | None]) -> Floats:
        """Scores from each member's logits. Those of a member without weight are not needed."""
        total = self.biases.astype(np.float32)
        for weight, part in zip(self.weights.tolist(), logits, strict=True):
            if weight and part is not None:
                total = total + np.float32(weight) * part
        scores = softmax(total)
        scores *= 1 - self.doubt
        scores += self.doubt * self.shares
        return scores


def fit_pool(
    logits: Floats, codes: Ints, weights: Floats, favour: Floats, loyalty: float, shares: Floats
) -> Pool:
    """The most probable pool, given held-out `logits` of shape (n_labels, n_members, n_classes).

    The prior keeps the members' proportions near their `favour`, the total weight near √n_classes,
    the biases near the log of the `shares`, and the doubt near its usual value.
    """
    n, n_members, n_classes = logits.shape
    usual_total, usual_biases, usual_doubt = n_classes**0.5, np.log(shares), np.log(k.DOUBT)
    if n < k.LABELS_TO_FIT:
        return Pool(usual_total * favour, usual_biases, k.DOUBT, shares)
    from scipy.optimize import minimize

    each_row, tested = np.arange(n), np.bincount(codes, minlength=n_classes) > 0
    by_member = np.ascontiguousarray(logits.transpose(1, 0, 2), float).reshape(n_members, -1)

    def loss(x: Floats) -> tuple[float, Floats]:
        w, shifts, log_doubt = x[:n_members], x[n_members:-1] * tested, x[-1]
        doubt = np.exp(log_doubt)
        scores = softmax(np.einsum("m,mi", w, by_member).reshape(n, -1) + usual_biases + shifts)
        own = scores[each_row, codes]
        chance = (1 - doubt) * own + doubt * shares[codes]
        scores[each_row, codes] -= 1
        errors = scores * (weights * (1 - doubt) * own / chance)[:, np.newaxis]

        total, log_ratio = w.sum(), np.log(w.sum() / usual_total)
        overlap = np.sqrt(favour * w / total)
        pull = loyalty * (overlap / np.maximum(w, 1e-12) - overlap.sum() / total)
        surprise = -(weights * np.log(chance)).sum() - 2 * loyalty * overlap.sum()
        surprise += (log_ratio**2 + ((shifts / k.BIAS_SPREAD) ** 2).sum()) / 2
        surprise += (log_doubt - usual_doubt) ** 2 / 2
        return surprise, np.hstack(
            [
                np.einsum("mi,i", by_member, errors.ravel()) - pull + log_ratio / total,
                (errors.sum(axis=0) + shifts / k.BIAS_SPREAD**2) * tested,
                doubt * (weights * (own - shares[codes]) / chance).sum() + log_doubt - usual_doubt,
            ]
        )

    start = np.hstack([usual_total * favour, np.zeros(n_classes), usual_doubt])
    bounds = [(1e-3 * share, None) for share in favour] + [(None, None)] * n_classes + [(-9, -0.01)]
    x = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 60}).x
    return Pool(x[:n_members], usual_biases + x[n_members:-1], float(np.exp(x[-1])), shares)
