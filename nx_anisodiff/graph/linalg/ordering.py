"""Cut a graph into patches of nodes that lie close together, and number the nodes by them."""

from typing import NamedTuple

import numpy as np

from .engine import Engine
from .matrices import Csr, Ints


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
    patch, length = engine.nearest_seed(weights, seeds), np.minimum(np.diff(weights.indptr), 255)
    keys = np.sort((patch.astype(np.int64) << 8 | length) << 32 | np.arange(n))
    return Order(keys & (2**32 - 1), np.unique(keys.searchsorted(np.arange(len(seeds) + 2) << 40)))


def runs(weights: Csr) -> Ints:
    """The bounds of patches for a graph that keeps its order."""
    return np.unique(np.linspace(0, weights.shape[0], _n_patches(weights) + 1, dtype=np.int64))


def _n_patches(weights: Csr) -> int:
    """More would save steps, but the lean solver inverts a dense matrix with a row for each."""
    return 1 + int(7 * weights.nnz**0.25)
