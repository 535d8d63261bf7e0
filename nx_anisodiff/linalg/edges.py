"""The edges of a symmetric matrix, each held once, for quantities that live on edges."""

import numpy as np

from .engine import Engine
from .matrices import Csr, Floats, Ints, entry_rows, inverse, with_data


class Edges:
    """Edge e points from ``tails[e]`` to ``heads[e]``, which has at least as many neighbours.

    Few edges then leave any node, even a hub, so pairs of them are cheap to go through. Between
    equals it points to the later node, going by their `numbers` if they were renumbered.
    """

    def __init__(self, engine: Engine, weights: Csr, dtype: type, numbers: Ints | None) -> None:
        n, degree = weights.shape[0], np.diff(weights.indptr)
        keys = degree.astype(np.int64) << 32 | (np.arange(n) if numbers is None else numbers)
        rank = inverse(np.argsort(keys))
        ascending = rank.repeat(degree) < rank.take(weights.indices)
        entries, others = np.flatnonzero(ascending), np.flatnonzero(~ascending)
        indptr = entries.searchsorted(weights.indptr).astype(np.int32)
        self._engine = engine
        self.weights: Floats = weights.data[entries].astype(dtype, copy=False)
        #: Row i holds the edges that leave node i, in the order of their numbers.
        self.forward = Csr((self.weights, weights.indices[entries], indptr), (n, n))
        self.tails, self.heads = entry_rows(self.forward), self.forward.indices

        # The other entries of a row are the edges that arrive there, though in another order.
        counted = with_data(self.forward, np.arange(len(entries), dtype=np.int32))
        arriving, ends, edge = (
            counted.tocsc(),
            weights.indices.copy(),
            np.empty_like(weights.indices),
        )
        ends[others], edge[others], edge[entries] = arriving.indices, arriving.data, counted.data
        self._numbers = Csr((edge, ends, weights.indptr), (n, n))
        #: A row for each node, with the weight of each of its edges in that edge's column.
        self._incidence = Csr((self.weights.take(edge), edge, weights.indptr), (n, len(entries)))

    def __len__(self) -> int:
        return len(self.heads)

    def degree(self, q: Floats) -> Floats:
        """Σ_j w_ij q_ij at each node."""
        out = np.empty((self.forward.shape[0], 1), q.dtype)
        self._engine.product(self._incidence, q.reshape(-1, 1), out)
        return out[:, 0]

    def weighted(self, q: Floats) -> Csr:
        """W∘Q."""
        flows = self._engine.scaled(self._incidence, np.ones(self.forward.shape[0]), q, q.dtype)
        return with_data(self._numbers, flows.data)

    def matrix(self, values: Floats) -> Csr:
        """The symmetric matrix that has these values on the edges."""
        return with_data(self._numbers, values.take(self._numbers.data))
