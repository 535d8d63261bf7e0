"""Read a Dask DataFrame of edges in two passes: count the nodes, then sort the arcs into blocks."""

from collections.abc import Hashable, Sequence
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError, import_extra
from nx_anisodiff._utils.options import is_whole
from nx_anisodiff.data.adapters.base import Adapter
from nx_anisodiff.data.adapters.edges import checked_weights
from nx_anisodiff.data.adapters.roles import named_ends
from nx_anisodiff.data.names import spelling
from nx_anisodiff.graph.graph import weight_unit
from nx_anisodiff.graph.linalg.engine import COMPILE_FROM_ENTRIES
from nx_anisodiff.graph.linalg.matrices import Csr, Floats, Ints

from .graph import ClusterGraph
from .operators import DRIVER, Homes, Rows, Weights

_ENDS = ["source", "target"]
_ENTRIES_PER_BLOCK = 100_000_000
_MERGED_AT_ONCE, _STRIPS = 4, 4
# Within this range, a weight times the least diffusivity is still far from underflow.
_FLOAT32_WEIGHT_RANGE = 1e12


class Census(NamedTuple):
    """The sorted node ids of some edges, the rows that name each, and the range of the weights."""

    nodes: Ints
    counts: Ints
    lightest: float = np.inf
    heaviest: float = 0


class EdgeTable(Adapter):
    """A graph whose edges stay on the cluster. Making one runs the first pass.

    `more_nodes` are delayed arrays of ids, which need have no edge.
    """

    nodes: Any

    def __init__(
        self, client: Any, edges: Any, weight: Hashable | None, more_nodes: Sequence[object] = ()
    ) -> None:
        self.client, self._delayed = client, import_extra("dask", "dask").delayed
        columns = _columns(edges, weight)
        self._parts = (
            edges[columns].rename(columns=dict(zip(columns, _ENDS, strict=False))).to_delayed()
        )
        counted = [self._delayed(_count)(part) for part in self._parts]
        counted += [self._delayed(_count_ids)(ids) for ids in more_nodes]
        while len(counted) > 1:
            starts = range(0, len(counted), _MERGED_AT_ONCE)
            counted = [self._delayed(_merge)(counted[i : i + _MERGED_AT_ONCE]) for i in starts]
        self._census = client.compute(counted[0])
        self.nodes, self._counts, lightest, heaviest = self._census.result()
        if not len(self.nodes):
            raise AnisodiffError("The graph is empty: edges has no rows.")
        self.unit = weight_unit(lightest, heaviest) if heaviest else 1.0
        workers = sorted(client.nthreads())
        self.homes = Homes(client, workers, self._bounds(max(1, len(workers))))
        self._fit_float32 = heaviest / _FLOAT32_WEIGHT_RANGE <= lightest

    def graph(self, rounded: bool, seed: int = 0) -> ClusterGraph:
        """Start the second pass. Many weights are kept in float32, if they may be `rounded`."""
        many = self._counts.sum() >= COMPILE_FROM_ENTRIES
        dtype = np.float32 if rounded and many and self._fit_float32 else np.float64
        homes = self.homes
        arcs = [self._delayed(_arcs)(part, self._census, self.unit, dtype) for part in self._parts]
        pieces = homes.shuffled(arcs, np.array(homes.starts.parts))
        blocks = pieces.map(_block, homes.starts, Rows(homes, homes.bounds[1:]), len(self.nodes))
        return ClusterGraph(self.nodes, Weights(blocks), DRIVER, self.unit, seed=seed, _dtype=dtype)

    def _bounds(self, n_workers: int) -> list[int]:
        """Cut the rows into blocks of about equal work, and as few for each worker as will do."""
        entries = self._counts.cumsum()
        n_blocks = n_workers * -(-int(entries[-1]) // (n_workers * _ENTRIES_PER_BLOCK))
        cuts = entries.searchsorted(np.linspace(0, entries[-1], n_blocks + 1)[1:-1], "right")
        return sorted({0, *cuts.tolist(), len(self.nodes)})

    def find(self, key: Any) -> int | None:
        if not (is_whole(key) and int(self.nodes[0]) <= key <= int(self.nodes[-1])):
            return None
        position = int(self.nodes.searchsorted(key))
        return position if self.nodes[position] == key else None


def _columns(edges: Any, weight: Hashable | None) -> list[Hashable]:
    """The names of the columns to read: the two ends, and the weights if there are any."""
    if not isinstance(edges, import_extra("dask.dataframe", "dask").DataFrame):
        raise AnisodiffError(
            f"edges must be a Dask DataFrame, got {type(edges).__name__}. Make one with "
            "dask.dataframe.read_parquet or from_pandas, or use nx_anisodiff.propagate."
        )
    present = list(edges.columns)
    ends = [present[i] for i in named_ends([*map(str, present)])] or _ENDS
    found = spelling(weight, present)
    names: list[Any] = (
        ends if found is None and weight in (None, "weight") else [*ends, found or weight]
    )
    for name in names:
        if present.count(name) != 1 or names.count(name) != 1:
            raise AnisodiffError(
                f"edges needs one column each for {names}, but its columns are {present}. "
                "Rename them with edges.rename(columns=...)."
            )
        if name in ends and edges.dtypes[name].kind not in "iu":
            raise AnisodiffError(
                f"Column {name!r} of edges must hold integer node ids, not {edges.dtypes[name]}. "
                "Convert it with astype."
            )
    return names


# The rest runs on the workers.


def _read(part: pd.DataFrame) -> tuple[Ints, Floats]:
    """The checked ends, of shape (2, n_edges), and weights of one partition. Loops weigh 0."""
    for name in _ENDS:
        unusable = part[name].isna()
        if part[name].dtype.kind == "u":
            unusable |= part[name].astype("UInt64") >= 2**63
        if unusable.any():
            source, target = (part[end][unusable].iloc[0] for end in _ENDS)
            raise AnisodiffError(
                f"The {name} of edge ({source}, {target}) is missing, or is 2**63 or more. "
                "Drop the row, or renumber the node."
            )
    ends = np.stack([part[name].to_numpy(np.int64) for name in _ENDS])
    weights: Floats = np.ones(len(part))
    if part.shape[1] > len(_ENDS):
        weights = checked_weights(part.iloc[:, -1], lambda k: tuple(ends[:, k].tolist()))
    return ends, weights * (ends[0] != ends[1])


def _count(part: pd.DataFrame) -> Census:
    ends, weights = _read(part)
    lightest = weights.min(where=weights > 0, initial=np.inf)
    return Census(*np.unique(ends, return_counts=True), lightest, weights.max(initial=0))


def _count_ids(ids: Ints) -> Census:
    return Census(*np.unique(ids, return_counts=True))


def _merge(parts: list[Census]) -> Census:
    nodes, counts, lightest, heaviest = zip(*parts, strict=True)
    merged = np.unique(np.concatenate(nodes))
    totals = np.zeros(len(merged), np.int64)
    for ids, count in zip(nodes, counts, strict=True):
        totals[merged.searchsorted(ids)] += count
    return Census(merged, totals, min(lightest), max(heaviest))


def _arcs(part: pd.DataFrame, census: Census, unit: float, dtype: type) -> pd.DataFrame:
    """Both directions of each edge, as entries of the matrix of weights, indexed by row."""
    ends, weights = _read(part)
    ends, weights = ends[:, weights > 0], weights[weights > 0] / unit
    positions = census.nodes.searchsorted(ends).astype(np.int32)
    if (census.nodes.take(positions, mode="clip") != ends).any():
        raise AnisodiffError("edges changed between two readings. Save or persist it first.")
    arcs = {"column": positions[::-1].ravel(), "weight": np.tile(weights.astype(dtype), 2)}
    return pd.DataFrame(arcs, positions.ravel(), copy=False)


def _block(pieces: list[pd.DataFrame], start: int, stop: int, n_nodes: int) -> Csr:
    """Repeated arcs add up. Sorting a few rows at a time spares a second copy of the pieces."""

    def rows(first: int, end: int) -> Csr:
        arcs = pd.concat(own[(first <= own.index) & (own.index < end)] for own in pieces)
        ends = arcs.index.to_numpy(np.int32) - first, arcs["column"].to_numpy()
        return Csr((arcs["weight"].to_numpy(), ends), shape=(end - first, n_nodes))

    cuts = np.linspace(start, stop, _STRIPS + 1, dtype=int).tolist()
    return sparse.vstack([*starmap(rows, pairwise(cuts))], "csr")
