"""Read a Dask DataFrame of edges in two passes: count the nodes, then sort the arcs into blocks."""

from collections.abc import Hashable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..adapters.base import Adapter
from ..adapters.edges import checked_weights
from ..adapters.roles import named_ends
from ..data.names import spelling
from ..errors import AnisodiffError, import_extra
from ..graph import weight_unit
from ..linalg.matrices import Floats, Ints
from ..options import is_whole
from .blocks import RowBlock

_ENDS = ["source", "target"]
_ENTRIES_PER_BLOCK = 100_000_000
_MERGED_AT_ONCE = 4


class Census(NamedTuple):
    """The sorted node ids of some edges, the rows that name each, and the range of the weights."""

    nodes: Ints
    counts: Ints
    lightest: float
    heaviest: float


class EdgeTable(Adapter):
    """A graph whose edges stay on the cluster. Making one runs the first pass.

    `more_nodes` are delayed arrays of ids, which need have no edge.
    """

    nodes: Any

    def __init__(
        self, client: Any, edges: Any, weight: Hashable | None, more_nodes: Sequence[Any] = ()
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

    def row_blocks(self) -> tuple[list[Any], list[int]]:
        """Start the second pass: a future `RowBlock` for each range of rows, and the cuts."""
        dd, bounds = import_extra("dask.dataframe", "dask"), self._bounds()
        parts = [self._delayed(_arcs)(part, self._census, self.unit) for part in self._parts]
        meta = {"row": np.int32, "column": np.int32, "weight": np.float64}
        arcs = dd.from_delayed(parts, meta=meta).set_index("row", divisions=bounds)
        build = self._delayed(RowBlock.from_arcs)
        ranges = zip(arcs.to_delayed(), pairwise(bounds), strict=True)
        blocks = [build(part, *rows, len(self.nodes)) for part, rows in ranges]
        return self.client.compute(blocks), bounds

    def _bounds(self) -> list[int]:
        """Cut the rows into blocks of about equal work. Each further block adds to the traffic."""
        n_workers, entries = max(1, len(self.client.nthreads())), self._counts.cumsum()
        n_blocks = n_workers * -(-int(entries[-1]) // (n_workers * _ENTRIES_PER_BLOCK))
        cuts = entries.searchsorted(np.linspace(0, entries[-1], n_blocks + 1)[1:-1], "right")
        return sorted({0, *cuts.tolist(), len(self.nodes)})

    def find(self, key: Any) -> int | None:
        if not (is_whole(key) and int(self.nodes[0]) <= key <= int(self.nodes[-1])):
            return None
        position = int(self.nodes.searchsorted(key))
        return position if self.nodes[position] == key else None


def _columns(edges: Any, weight: Hashable | None) -> list[Any]:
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


def _read(part: Any) -> tuple[Ints, Floats]:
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


def _count(part: Any) -> Census:
    ends, weights = _read(part)
    lightest = weights.min(where=weights > 0, initial=np.inf)
    ids, counts = np.unique(ends, return_counts=True)
    return Census(ids, counts, lightest, weights.max(initial=0))


def _count_ids(ids: Ints) -> Census:
    ids, counts = np.unique(ids, return_counts=True)
    return Census(ids, counts, np.inf, 0)


def _merge(parts: list[Census]) -> Census:
    nodes, counts, lightest, heaviest = zip(*parts, strict=True)
    merged = np.unique(np.concatenate(nodes))
    totals = np.zeros(len(merged), np.int64)
    for ids, count in zip(nodes, counts, strict=True):
        totals[merged.searchsorted(ids)] += count
    return Census(merged, totals, min(lightest), max(heaviest))


def _arcs(part: Any, census: Census, unit: float) -> Any:
    """Both directions of each edge, as entries of the matrix of weights."""
    ends, weights = _read(part)
    ends, weights = ends[:, weights > 0], weights[weights > 0] / unit
    positions = census.nodes.searchsorted(ends).astype(np.int32)
    if (census.nodes.take(positions, mode="clip") != ends).any():
        raise AnisodiffError("edges changed between two readings. Save or persist it first.")
    arcs = {
        "row": positions.ravel(),
        "column": positions[::-1].ravel(),
        "weight": np.tile(weights, 2),
    }
    return pd.DataFrame(arcs, copy=False)
