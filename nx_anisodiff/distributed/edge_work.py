"""Quantities on the edges of a graph on a cluster. They never pass through the driver."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..errors import import_extra
from ..linalg.matrices import Floats
from .patches import Patch, closing, offer, with_copies


class Pieces(tuple[Any, ...]):
    """A future for each patch."""


class ClusterEdgeWork:
    """Does what `EdgeWork` does, on a `Patch` beside each block of a `ClusterMatrix`."""

    def __init__(self, matrix: Any, triangles: bool) -> None:
        self._matrix, self._client, blocks = matrix, matrix.homes.client, matrix.blocks
        self._submit = matrix.homes.submit
        rims = self._find_rims() if triangles else [{} for _ in blocks]
        self._patches = Pieces(
            self._submit(i, Patch, blocks[i], *rim.values()) for i, rim in enumerate(rims)
        )
        #: For each patch, and each other that it copies from: the edges' numbers in both.
        self._routes = [
            {
                j: [self._submit(k, Patch.numbers, self._patches[k], links) for k in (i, j)]
                for j, links in rim.items()
            }
            for i, rim in enumerate(rims)
        ]

    def apply(
        self, formula: Callable[..., Any], *arguments: Any, per_node: Sequence[Any] = ()
    ) -> Pieces:
        def piece(i: int) -> Any:
            own = [given[i] if isinstance(given, Pieces) else given for given in arguments]
            rows = [array.take(self._matrix.touched[i], axis=0) for array in per_node]
            return self._submit(i, Patch.evaluate, self._patches[i], formula, *own, *rows)

        return Pieces(map(piece, range(len(self._patches))))

    def shared(self, q: Pieces) -> Pieces:
        def piece(i: int, routes: dict[int, list[Any]]) -> Any:
            originals = [self._submit(j, np.take, q[j], there) for j, (_, there) in routes.items()]
            return self._submit(
                i, with_copies, q[i], [here for here, _ in routes.values()], originals
            )

        return Pieces(piece(i, routes) for i, routes in enumerate(self._routes))

    def gathered(self, formula: Callable[..., Any], *arguments: Any) -> list[Any]:
        """What a formula gives on each patch, which must be small."""
        return self._client.gather(list(self.apply(formula, *arguments)))

    def degree(self, q: Pieces) -> Floats:
        return np.concatenate(self.gathered(Patch.own_degree, q))

    def total(self, q: Pieces) -> float:
        return float(self.degree(q).sum() / 2)

    def largest(self, q: Pieces) -> float:
        futures = [self._submit(i, np.max, piece, initial=0) for i, piece in enumerate(q)]
        return max(self._client.gather(futures))

    def weights(self, q: Pieces) -> Any:
        return replace(self._matrix, blocks=list(self.apply(Patch.reweighted_block, q)))

    def _find_rims(self) -> list[dict[int, Any]]:
        """For each block, the future `Links` of its rim, by the block that they come from."""
        blocks, touched = self._matrix.blocks, self._matrix.touched
        rims: list[dict[int, Any]] = [{} for _ in blocks]
        # An offer can be as large as a block, so each block looks at only one at a time.
        for shift in range(1, len(blocks)):
            for i, rim in enumerate(rims):
                j = (i + shift) % len(blocks)
                links = self._submit(j, offer, blocks[j], touched[i][self._matrix.homes.sizes[i] :])
                rim[j] = self._submit(i, closing, blocks[i], links)
            import_extra("distributed", "dask").wait([f for rim in rims for f in rim.values()])
        return rims
