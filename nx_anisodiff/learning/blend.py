"""Weigh some predictions against each other, by how they did on the held-out rows."""

from collections.abc import Sequence

import numpy as np

from ..linalg.matrices import Floats, Ints
from . import constants as k


def blend_weights(
    favourite: Floats | None,
    learners: Sequence[Floats],
    constant: Floats,
    truth: Floats,
    weights: Floats,
) -> Floats:
    """The shares of the favourite (0 if there is none), of each learner, and of the constant.

    They minimise the squared error, plus a price for leaving the favourite. The price is fixed, so
    it fades as the labels grow.
    """
    from scipy.optimize import nnls

    candidates = [constant if favourite is None else favourite, *learners, constant]
    root = np.sqrt(weights)[:, np.newaxis]
    errors = np.array([(root * (candidate - truth)).ravel() for candidate in candidates])
    gram = np.einsum("ai,bi", errors, errors)
    mean_loss = gram.diagonal().min() / weights.sum()
    gram /= mean_loss + 1e-9

    # Where the weights sum to 1, a price on each is a quadratic form too.
    price = np.full(len(candidates), k.BLEND_LOYALTY * (favourite is not None))
    price[0] = 0
    gram += (price + price[:, np.newaxis]) / 2
    used = slice(int(favourite is None), None)
    values, vectors = np.linalg.eigh(gram[used, used] + gram.max())
    factor = (vectors * np.sqrt(np.maximum(values, 1e-9 * values.max()))).T
    # Minimising wᵀGw on the simplex is, up to scale, minimising wᵀGw − 2 Σ w over w ≥ 0.
    found = np.zeros(len(candidates))
    found[used] = nnls(factor, np.linalg.solve(factor.T, np.ones(len(factor))), maxiter=1000)[0]
    return found / found.sum()


def blend(
    favourite: Floats | None,
    learners: Sequence[Floats],
    constant: Floats,
    truth: Floats,
    weights: Floats,
    fold: Ints,
) -> tuple[Floats, Floats]:
    """The weights, and blended held-out rows whose weights were chosen without their own fold."""
    first = constant if favourite is None else favourite
    candidates = [np.broadcast_to(part, truth.shape) for part in (first, *learners, constant)]

    def fit(rows: Ints | slice) -> Floats:
        first, *middle, last = (part[rows] for part in candidates)
        return blend_weights(
            None if favourite is None else first, middle, last, truth[rows], weights[rows]
        )

    blended = np.zeros(truth.shape)
    for number in np.unique(fold):
        hidden = fold == number
        shares = fit(np.flatnonzero(~hidden))
        blended[hidden] = sum(s * part[hidden] for s, part in zip(shares, candidates, strict=True))
    return fit(slice(None)), blended
