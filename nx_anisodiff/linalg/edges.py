"""The edges of a symmetric matrix, each held once, for quantities that live on edges."""

import numpy as np

from .matrices import Csr, Floats, entry_rows, with_data


class Edges:
    """Edge e points from ``tails[e]`` to ``heads[e]``, which has at least as many neighbours.

    Few edges then leave any node, even a hub, so pairs of them are cheap to go through.
    """

    def __init__(self, weights: Csr) -> None:
        n, degree = weights.shape[0], np.diff(weights.indptr)
        rank = np.empty(n, np.int32)
        rank[np.argsort(degree, kind="stable")] = np.arange(n)
        ascending = rank.repeat(degree) < rank[weights.indices]
        entries = np.flatnonzero(ascending)
        indptr = entries.searchsorted(weights.indptr).astype(np.int32)

        #: Row i holds the edges that leave node i, in the order of their numbers.
        self.forward = Csr((weights.data[entries], weights.indices[entries], indptr), (n, n))
        self.tails, self.heads = entry_rows(self.forward), self.forward.indices
        self.weights: Floats = self.forward.data

        numbers = np.arange(len(entries), dtype=np.int32)
        self._numbers = with_data(weights, np.empty(weights.nnz, np.int32))
        self._numbers.data[entries] = numbers
        self._numbers.data[~ascending] = with_data(self.forward, numbers).tocsc().data

    def __len__(self) -> int:
        return len(self.heads)

    def totals(self, values: Floats) -> Floats:
        """The sum of `values` over the edges at each node."""
        matrix, ones = with_data(self.forward, values), np.ones(self.forward.shape[0])
        return matrix @ ones + matrix.T @ ones

    def matrix(self, values: Floats) -> Csr:
        """The symmetric matrix that has these values on the edges."""
        return with_data(self._numbers, values.take(self._numbers.data))
