"""Approximate search with Faiss, widened until its recall on a sample is high enough.

The points are projected onto their main directions and sorted into cells by k-means. A query
collects candidates from its nearest cells, and these are ranked by their full distance (the
inverted file of Jégou, Douze and Schmid, 2011).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nx_anisodiff._utils.threads import in_parallel, one_core

from .cloud import Cloud, Neighbors, blocks, cached_blocks, nearest_first, stack
from .exact import brute_search, squared_distances

_DIRECTIONS = 128
_CHECKED_QUERIES = 512
_QUERIES_PER_BLOCK = 256

Floats = NDArray[np.float32]


def approximate_search(
    points: Cloud, queries: Cloud, k: int, *, seed: int, recall: float, max_probes: float = np.inf
) -> Neighbors:
    """Find at least the share `recall` of the true neighbours, exactly if nothing less will do.

    What `max_probes` cells yield is taken, whatever its recall.
    """
    rng = np.random.default_rng(seed)
    checked = rng.permutation(len(queries))[:_CHECKED_QUERIES]
    truth = brute_search(points, queries.subset(checked), k)[1]
    reach = truth[:, -1:] ** 2 * (1 + 1e-6)  # a tie with a true neighbour is as good
    try:
        index = _Index(points, queries, rng)
    except OverflowError:  # an outlier lies too far out for float32
        return brute_search(points, queries, k)

    n_probes, n_candidates = 4.0, 2.0 * k if index.is_projected else k
    while n_probes <= index.n_cells / 3:  # beyond that, comparing every pair is faster
        effort = round(n_probes), min(round(n_candidates), len(points))
        indices = index.search(checked, k, *effort)[0]
        found = (indices >= 0) & (squared_distances(points, queries[checked], indices) <= reach)
        shares = found[:, 1:].mean(axis=1) if k > 1 else found[:, 0]  # a point finds itself
        surely = shares.mean() - 2.5 * shares.std() / np.sqrt(len(shares))
        if surely >= recall or n_probes >= max_probes:
            indices, distances = index.search(np.arange(len(queries)), k, *effort)
            short = np.flatnonzero(np.isinf(distances[:, -1]))  # their cells were nearly empty
            if len(short):
                indices[short], distances[short] = brute_search(points, queries.subset(short), k)
            return indices, distances
        n_probes *= 1.3
        n_candidates *= 1.15 if index.is_projected else 1
    del index
    return brute_search(points, queries, k)


class _Index:
    """An inverted file over `points`, with `queries` made ready to search it."""

    def __init__(self, points: Cloud, queries: Cloud, rng: np.random.Generator) -> None:
        import faiss

        self.faiss: Any = faiss
        self.n_cells = int(np.sqrt(len(points)))
        self.is_projected = points.width > _DIRECTIONS
        sample = rng.permutation(len(points))[: 40 * self.n_cells]

        few = points[sample[:255]]
        center = np.median(few, axis=0)
        self.unit = max(np.median(np.abs(few - center).max(axis=1)), 1e-100)
        self.points = self._to_float32(points, center)
        self.queries = self.points if queries is points else self._to_float32(queries, center)
        coarse, self.coarse_queries = self.points, self.queries
        if self.is_projected:
            from sklearn.utils.extmath import randomized_range_finder

            with one_core():
                basis = randomized_range_finder(
                    self.points[sample[:4096]].T,
                    size=_DIRECTIONS,
                    n_iter=2,
                    random_state=int(rng.integers(2**31)),
                )
            coarse = self._project(self.points, basis)
            self.coarse_queries = (
                coarse if queries is points else self._project(self.queries, basis)
            )

        width = coarse.shape[1]
        self.index = faiss.IndexIVFFlat(faiss.IndexFlatL2(width), width, self.n_cells)
        self.index.cp.seed, self.index.cp.min_points_per_centroid = int(rng.integers(2**31)), 1
        with one_core():
            self.index.train(coarse[sample])
            for block in blocks(len(coarse), 2**15):  # Ctrl-C is heard in between
                self.index.add(coarse[block])

    def search(self, which: NDArray[Any], k: int, n_probes: int, n_candidates: int) -> Neighbors:
        """Find neighbours for the queries `which`; a distance is infinite where one is lacking."""
        self.index.nprobe = n_probes
        parts = blocks(len(which), _QUERIES_PER_BLOCK)
        cells = in_parallel(
            lambda b: self.index.quantizer.assign(self.coarse_queries[which[b]], 1), parts
        )
        order = np.argsort(np.concatenate(cells).ravel(), kind="stable")  # reuses cached cells
        indices, squares = stack(
            in_parallel(lambda b: self._search_block(which[order[b]], k, n_candidates), parts)
        )
        back = np.argsort(order)
        return indices[back], np.sqrt(squares[back]) * self.unit

    def _search_block(self, which: NDArray[Any], k: int, n_candidates: int) -> Neighbors:
        squares, found = self.index.search(self.coarse_queries[which], n_candidates)
        if self.is_projected:
            queries = self.queries[which]
            arrays = map(self.faiss.swig_ptr, (squares, queries, self.points, found))
            self.faiss.fvec_L2sqr_by_idx(*arrays, queries.shape[1], *found.shape)
        squares[found < 0] = np.inf
        return nearest_first(found, squares, k)

    def _to_float32(self, cloud: Cloud, center: NDArray[np.float64]) -> Floats:
        converted = np.empty((len(cloud), cloud.width), dtype=np.float32)

        def convert(rows: slice) -> None:
            block = cloud[rows]
            block -= center
            block /= self.unit
            if max(block.max(), -block.min()) > 1e12:
                raise OverflowError
            converted[rows] = block

        in_parallel(convert, cached_blocks(len(cloud), cloud.width))
        return converted

    def _project(self, rows: Floats, basis: Floats) -> Floats:
        return np.vstack(in_parallel(lambda b: rows[b] @ basis, blocks(len(rows), 4096)))
