"""Read a Dask DataFrame of features: fit the encoder to a sample, and apply it on the workers."""

from collections.abc import Callable, Hashable
from functools import cache
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError, import_extra
from nx_anisodiff.data import Data, Embedding, Features, NodeTable
from nx_anisodiff.data.adapters.base import Adapter
from nx_anisodiff.data.adapters.features import could_be_ids, key_of
from nx_anisodiff.data.adapters.frames import check_names
from nx_anisodiff.data.adapters.reading import Names, vouched_for
from nx_anisodiff.data.features import Encoder, outline
from nx_anisodiff.data.tasks import Task
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.engine import Engine
from nx_anisodiff.graph.linalg.matrices import (
    Csr,
    Floats,
    Ints,
    Mask,
    every_so_often,
    node_keys,
    some_rows,
)
from nx_anisodiff.results.leaks import Leaks, find_leaks

# The encoder is fitted on about so many rows, and on up to so many labelled ones besides.
_SAMPLE, _LABELLED = 50_000, 2000


class FeatureTable:
    """The user's table, which is read once for its ids and once for its values."""

    def __init__(self, client: Any, features: Any, graph: Callable[[], Adapter]) -> None:
        """The nodes of the `graph` show which column holds the ids, if the index does not."""
        if not isinstance(features, import_extra("dask.dataframe", "dask").DataFrame):
            raise AnisodiffError(
                f"features must be a Dask DataFrame, got {type(features).__name__}. Make one with "
                "dask.dataframe.read_parquet or from_pandas."
            )
        check_names(features, "features")
        self._delayed = import_extra("dask", "dask").delayed
        if features.index.name is None and (key := self._key(client, features, graph)) is not None:
            features = features.set_index(key, sort=False)
        if features.index.dtype.kind not in "iu":
            raise AnisodiffError(
                f"features must be indexed by integer node ids, not by {features.index.dtype}. "
                "Name the column of ids with features.set_index."
            )
        self._frame = features

    def _key(self, client: Any, features: Any, graph: Callable[[], Adapter]) -> Hashable | None:
        """The driver sees a few rows, and then only the columns that could be ids."""
        first = self._delayed(pd.DataFrame.head)(features.to_delayed()[0], 100)
        head = client.compute(first).result()
        ids = [n for n, cells in head.items() if cells.dtype.kind in "iu" and could_be_ids(cells)]
        if not ids:
            return None
        parts = client.compute(features[ids].to_delayed())
        frame = pd.concat(part.result() for part in parts)
        return key_of(
            frame.reindex(columns=[*dict.fromkeys([*ids, *head.columns[:2]])]), graph, "features"
        )

    def ids(self) -> list[object]:
        """A delayed array for each partition."""
        return [self._delayed(_ids)(index) for index in self._frame.index.to_delayed()]

    def on(self, graph: Graph, task: Task, keep: object) -> "ClusterFeatures | None":
        """None if no column varies, other than those that give the labels away."""
        kept = vouched_for(keep, [*self._frame.columns])
        homes, ids = graph.weights.homes, np.asarray(graph.nodes)
        pieces = homes.shuffled(self._frame.to_delayed(), ids[homes.starts.parts])
        tables = pieces.map(_table, homes.sent(ids))
        present = tables.map(attrgetter("present")).stacked()
        if not present.any():
            raise AnisodiffError(
                "features holds only missing values. Fill some in, or leave it out."
            )

        rows, chosen = np.flatnonzero(present), np.zeros(len(present), bool)
        chosen[rows[node_keys(rows, 2**41) * len(rows) < _SAMPLE]] = True
        chosen[every_so_often(task.rows[present[task.rows]], _LABELLED)] = True
        samples = tables.map(_sampled, homes.sent(chosen)).parts
        encoder, leaks = homes.submit(0, _fitted, samples, chosen, task, kept, graph.seed).result()
        leaks.warn()
        if encoder is None:
            return None
        parts = tables.map(_encoded, encoder, leaks.found)
        present, known, measured, rows = (
            parts.map(attrgetter(name))
            for name in ("table.present", "own.known", "measured", "own.rows")
        )
        own = Embedding(rows, known.stacked(), encoder.embedder.directional)
        table = NodeTable(None, present.stacked())
        features = ClusterFeatures(graph, table, encoder, None, measured, own)
        features.fingerprints = parts.map(attrgetter("fingerprints")).stacked()
        if encoder.embedder.counts:
            features.words = parts.map(attrgetter("words"))
        return features


class ClusterFeatures(Features):
    """Its tables are `Rows`. It has no `matrix`, only what has been made of that."""

    measured: Any

    @property
    def untamed(self) -> Any:
        return self.measured.map(self.encoder.embedder.measurements.untamed)

    def outline(self) -> Floats:
        return outline(some_rows(self.measured))

    @staticmethod
    def means(sums: Any, mass: Floats, directional: bool) -> Any:
        return sums.map(Features.means, sums.homes.sent(mass), directional)


# The rest runs on the workers.


def _ids(index: pd.Index) -> Ints:
    if index.hasnans or (len(index) and int(index.max()) >= 2**63):
        raise AnisodiffError(
            "features has a row whose id is missing, or is 2**63 or more. Drop the row, or "
            "renumber the node."
        )
    return index.to_numpy(np.int64)


def _joined(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Unlike pandas, Dask keeps categories as such where the partitions know different ones."""
    return import_extra("dask.dataframe.dispatch", "dask").concat(frames)


def _table(pieces: list[pd.DataFrame], ids: Ints) -> NodeTable:
    frame = _joined(pieces)
    if len(twice := frame.index[frame.index.duplicated()]):
        raise AnisodiffError(
            f"features has two rows for node {twice[0]}. Keep one. If the ids are in a column, "
            "make it the index with features.set_index."
        )
    frame = frame[frame.notna().any(axis=1).to_numpy()].sort_index().rename_axis(None)
    present = np.isin(ids, _ids(frame.index))
    if present.sum() != len(frame):
        raise AnisodiffError("features changed between two readings. Save or persist it first.")
    return NodeTable(frame, present)


def _sampled(table: NodeTable, chosen: Mask) -> pd.DataFrame:
    return table.values[chosen[table.present]]


def _fitted(
    samples: list[pd.DataFrame], chosen: Mask, task: Task, kept: set[str], seed: int
) -> tuple[Encoder | None, Leaks]:
    """A node without features is in the sample too, if too few others stand beside the labels."""
    sample, rows = _joined(samples), np.flatnonzero(chosen)
    if (chosen & ~task.labelled).sum() < len(task):
        rows = np.union1d(rows, every_so_often(np.flatnonzero(~task.labelled), _SAMPLE))

    @cache
    def without(names: Names) -> Data:
        table = _without(NodeTable(sample, chosen[rows]), [*names])
        return Data.of(_unlinked(len(rows), seed), table if table.present.any() else None)

    leaks = find_leaks(without, [task.part(rows)], kept=kept)
    features = without(frozenset(leaks.found)).features
    return features.encoder if features else None, leaks


def _encoded(table: NodeTable, encoder: Encoder, leaks: list[Hashable]) -> Features:
    return Features.of(_unlinked(len(table.present)), _without(table, leaks), encoder)


def _without(table: NodeTable, columns: list[Hashable]) -> NodeTable:
    """A node that had nothing else is then no longer present."""
    if not columns:
        return table
    frame, present = table.values.drop(columns=columns), table.present.copy()
    present[table.present] = filled = frame.notna().any(axis=1).to_numpy()
    return NodeTable(frame[filled], present)


def _unlinked(n: int, seed: int = 0) -> Graph:
    return Graph(range(n), Csr((n, n)), Engine(), seed=seed)
