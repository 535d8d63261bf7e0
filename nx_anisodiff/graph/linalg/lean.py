"""Conjugate gradients at little more than one product a step, for graphs that mix well.

A grounded Laplacian is scaled to I − S, with S = D^-½ W D^-½. That leaves only a few slow modes,
which are nearly constant on each patch of the graph. So the preconditioner is the identity plus an
exact solve for one constant per patch (Nicolaides 1987). Paths, grids and weak cuts have many more
slow modes; a short probe finds that out, and they go to multigrid.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import eigvalsh_tridiagonal

from .engine import Engine, Laplacian, Patches
from .matrices import Csr, Floats, Ints, Mask, diagonal, divide, row_lengths

# Beyond these, multigrid is quicker.
_MOST_UNDERESTIMATE, _MOST_PROBING_STEPS = 1000, 128
# Patches from which a smaller share of the weight leaves are too wide to be worth a probe.
_LEAST_CONDUCTANCE = 0.08
# If a walk from some patch takes more steps than this to reach the ground, I − S rounds it away.
_LONGEST_WALK = 1e7
# The identity corrects the patches' constants too, so their own solve counts for less than 1.
_COARSE_SHARE = 0.6
# A fresh residual whose size is within this share of the expected one continues the same search.
_DRIFT = 0.2
# A probe that rides with other columns is this much smaller, so that it does not steer them.
_RIDER = 1e-6


class Order(NamedTuple):
    """The node at each place, and the first place of each patch, followed by the end."""

    nodes: Ints
    bounds: Ints


def by_patches(engine: Engine, weights: Csr) -> Order:
    """The order that makes products fastest. The patches grow breadth first from random seeds.

    A patch's rows of a block stay in the processor's cache. Within a patch the nodes go by their
    number of neighbours, since the end of a row is then a branch that the processor can predict.
    """
    n = weights.shape[0]
    seeds = np.unique(
        np.random.default_rng(0).integers(n, size=_n_patches(weights), dtype=np.int32)
    )
    patch, length = engine.nearest_seed(weights, seeds), np.minimum(row_lengths(weights), 255)
    keys = np.sort((patch.astype(np.int64) << 8 | length) << 32 | np.arange(n))
    return Order(keys & (2**32 - 1), np.unique(keys.searchsorted(np.arange(len(seeds) + 2) << 40)))


def runs(weights: Csr) -> Ints:
    """The bounds of patches for a graph that keeps its order."""
    return np.unique(np.linspace(0, weights.shape[0], _n_patches(weights) + 1, dtype=np.int64))


def _n_patches(weights: Csr) -> int:
    """More would save steps, but the lean solver inverts a dense matrix with a row for each."""
    return 1 + int(7 * weights.nnz**0.25)


class Stalled(Exception):
    """The graph has too many slow modes for these steps."""


@dataclass(frozen=True, eq=False)
class LeanSystem:
    """(I − S) y = b, of which the wanted solution is `unscale` · y."""

    S: Csr
    unscale: Csr
    patches: Patches
    #: From the sums of a residual over the patches to the constants that correct it.
    coarse_inverse: Floats
    #: By what factor the error can exceed the preconditioned residual, or 0 if that is unknown.
    underestimate: float = 0

    @classmethod
    def plain(cls, S: Csr, dtype: type, underestimate: float) -> Self:
        """Without a preconditioner. The patches then only share out the work."""
        ones, bounds = np.ones(S.shape[0], dtype), runs(S)
        nothing = np.zeros((len(bounds) - 1,) * 2)
        return cls(S, diagonal(ones), Patches(bounds, ones), nothing, underestimate)

    @classmethod
    def of(
        cls, engine: Engine, L: Laplacian, degree: Floats, free: Mask, bounds: Ints, dtype: type
    ) -> Self | None:
        """The system for `L` on its `free` nodes, unless its patches rule that out."""
        root, count = np.sqrt(degree + L.ground) * free, len(bounds) - 1
        patch = np.arange(count, dtype=np.int32).repeat(np.diff(bounds))
        patch[~free] = count
        between = engine.between_patches(L.weights, bounds, patch)
        np.fill_diagonal(between, 0)
        totals = between.sum(axis=1) + np.add.reduceat(L.ground * free, bounds[:-1])
        if totals.sum() < _LEAST_CONDUCTANCE * (root @ root):
            return None
        # The excess keeps the matrix regular, whatever is lost in rounding.
        coarse = np.diag(np.where(totals > 0, totals * (1 + 1e-12), 1)) - between[:, :count]
        coarse_inverse, scale = np.linalg.inv(coarse), divide(1, root)
        if not (coarse_inverse @ np.add.reduceat(root**2, bounds[:-1])).max() < _LONGEST_WALK:
            return None
        return cls(
            engine.for_products(engine.scaled(L.weights, scale, scale, dtype)),
            diagonal(scale),
            Patches(bounds, root.astype(dtype)),
            _COARSE_SHARE * coarse_inverse,
        )


class LeanCG:
    """Steps towards (I − S) y = residual, from zero, in three passes over the nodes each.

    All columns have the same matrix, so they converge as fast with the same step lengths. The
    block is therefore treated as one long vector (Jbilou, Messaoudi and Sadok 1999).
    """

    def __init__(self, engine: Engine, system: LeanSystem, n_columns: int) -> None:
        self.engine, self.system, self.n_iter = engine, system, 0
        self._n_columns, dtype = n_columns, system.patches.root.dtype
        self.residual, self._solution, self._direction, self._image = (
            engine.zeros(system.S.shape[0], n_columns, dtype) for _ in range(4)
        )
        self._patches = replace(system.patches, width=self.residual.shape[1])
        self.gain_per_round = 250 * float(np.finfo(dtype).eps)
        self._size = self._error_per_size = 0.0
        self._underestimate = system.underestimate
        #: α and β of each step of the present search.
        self._coefficients: list[tuple[float, float]] = []

    def restart(self) -> float:
        root, riding = self._patches.root, self.residual.shape[1] > self._n_columns
        probing = not self._underestimate
        if probing and riding:  # in a column that only pads the block, where it costs nothing
            ratio = _ratio(float(np.vdot(self.residual, self.residual)), float(root @ root))
            self.residual[:, -1] = (_RIDER * math.sqrt(ratio) or 1) * root
        self._solution[:] = 0
        # Only here is the largest entry measured. The steps take it to fall with the 2-norm.
        # A column that was spared has the error of all the others together, so sums count too.
        peak, size = self.engine.peak(self._aim(), self.system.unscale.data), self._size
        if probing:
            self._underestimate = self._probe() if riding else self._probe_alone()
        error = peak * self._underestimate
        self._error_per_size = _ratio(error, math.sqrt(size))
        return error

    def step(self) -> float:
        engine, p = self.engine, self._direction
        length = _ratio(self._size, engine.curvature(self.system.S, p, self._image))
        coarse, size = self._descend(length)
        turn, self._size = _ratio(size, self._size), size
        engine.redirect(self._patches, coarse, self.residual, turn, p, length, self._solution)
        self._coefficients.append((length, turn))
        self.n_iter += 1
        return self._error_per_size * math.sqrt(size)

    def add_to(self, x: Floats) -> None:
        self.engine.product(self.system.unscale, self._solution, x, add=x)

    def _aim(self) -> Floats:
        """Take up a residual that was changed from outside, and return it preconditioned."""
        guess, (coarse, size) = self._image, self._descend(0.0)
        self.engine.redirect(self._patches, coarse, self.residual, 0.0, guess, 0.0, self._solution)
        self._look_at_spectrum()
        if not abs(size - self._size) < _DRIFT * size:
            self._direction, self._image, self._size = guess, self._direction, size
            self._coefficients.clear()
        return guess

    def _look_at_spectrum(self) -> None:
        """The steps' coefficients show the least eigenvalue that they have met (Lanczos 1950)."""
        if not self._coefficients or self.system.underestimate:
            return
        lengths, turns = np.transpose(self._coefficients)
        main = divide(1, lengths)
        below = main * turns
        beside = np.sqrt(main * below)[:-1]
        main[1:] += below[:-1]
        if not np.isfinite(main).all():
            raise Stalled
        least = eigvalsh_tridiagonal(main, beside, "i", (0, 0))[0]
        if least * _MOST_UNDERESTIMATE < 1:
            raise Stalled
        self._underestimate = max(self._underestimate, float(1 / least))

    def _probe_alone(self) -> float:
        alone = LeanCG(self.engine, self.system, 1)
        alone.residual[:, -1] = self._patches.root
        alone._aim()
        return alone._probe()

    def _probe(self) -> float:
        """Step until every slow mode has been met, given the degrees in the last column.

        An error in a part of the graph that hangs by a weak cut leaves almost no residual, so a
        solve for the labels could overlook it. A solve of L h = d cannot: its residual there stays
        at d until that mode has been found.
        """
        residual = self.residual[:, -1]
        half = residual / 2
        while not (residual <= half).all():
            if self.n_iter == _MOST_PROBING_STEPS:
                raise Stalled
            self.step()
            if self.n_iter % 48 == 0:
                self._look_at_spectrum()
        residual[:] = self._direction[:, -1] = self._solution[:, -1] = 0
        self._aim()
        return max(self._underestimate, 1)

    def _descend(self, length: float) -> tuple[Floats, float]:
        """Update the residual r. Return the patches' constants, and rᵀ M⁻¹ r."""
        sums, squares = self.engine.descend(self._patches, self.residual, length, self._image)
        coarse = self.system.coarse_inverse @ sums
        return coarse, squares + abs(float(np.vdot(sums, coarse)))


def _ratio(numerator: float, denominator: float) -> float:
    """`divide` for plain numbers, of which a step has too many to leave them to NumPy."""
    return numerator / denominator if denominator > 0 else 0.0
