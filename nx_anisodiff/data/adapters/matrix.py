"""Graphs that come as a matrix: SciPy's sparse ones, and AnnData, which keeps single-cell data.

A symmetric matrix is an undirected graph.
"""

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.graph import MAX_ENTRIES
from nx_anisodiff.graph.linalg.engine import engine_for
from nx_anisodiff.graph.linalg.matrices import Csr, from_entries, plain_arrays, with_data

from .. import NodeTable
from ..embedding import dense
from ..names import numbered
from .base import ROW_IDS, Columns, Holder, NumberedAdapter, or_undo
from .edges import checked_weights
from .features import names_in
from .frames import IN_ORDER, is_frame, is_from, is_missing

if TYPE_CHECKING:
    import pandas as pd
    from anndata import AnnData

    from .reading import Settings

# Beside other features, a matrix becomes columns of a table, which are dense.
_MOST_COLUMNS = 5000


class MatrixAdapter(NumberedAdapter):
    def __init__(self, matrix: sparse.sparray) -> None:
        if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
            raise AnisodiffError(
                f"An adjacency matrix must be square, got shape {matrix.shape}. "
                "If its rows are points, build a graph from them with knn_graph."
            )
        if matrix.dtype.kind not in "biuf":
            raise AnisodiffError(f"An adjacency matrix must hold real numbers, not {matrix.dtype}.")
        self.matrix, self.nodes = matrix, range(matrix.shape[0])

    def arcs(self, weight: Hashable | None) -> tuple[Csr, bool]:
        if self.matrix.format == "csr":
            arcs = Csr(self.matrix)
        else:  # converting would add up parallel entries before they are checked
            entries = self.matrix.tocoo()
            arcs = from_entries(entries.row, entries.col, entries.data, len(self.nodes))
        try:
            arcs.check_format(full_check=True)
        except ValueError as error:
            raise AnisodiffError(f"The adjacency matrix is malformed: {error}.") from error

        def edge_at(k: int) -> tuple[int, int]:
            return int(arcs.indptr.searchsorted(k, "right") - 1), int(arcs.indices[k])

        values = arcs.data != 0 if weight is None else arcs.data
        arcs = with_data(arcs, checked_weights(values, edge_at))
        if arcs.nnz > MAX_ENTRIES:  # the caller refuses it
            return arcs, False
        arcs = plain_arrays(arcs)
        # A report and a model are worked out later, when the user may have changed the matrix.
        for name in "data", "indices", "indptr":
            own = getattr(arcs, name)
            if np.may_share_memory(own, getattr(self.matrix, name, ())):
                setattr(arcs, name, own.copy())
        return arcs, not _is_symmetric(arcs)

    def column_named(self, given: Any) -> Any:
        """A Series that is indexed by names, which a matrix lacks, can only be in its order."""
        named = is_from(given, "pandas", "Series") and given.index.inferred_type == "string"
        return given.tolist() if named and len(given) == self.size else given

    def row_ids(self) -> list[Hashable] | None:
        return getattr(self.matrix, ROW_IDS, None)


def _is_symmetric(matrix: Csr) -> bool:
    """xᵀ A y = yᵀ A x for random x and y (Freivalds 1977), in integers so that none is rounded.

    That is several times as quick as transposing, which is left for the matrices that fail.
    """
    xy = np.random.PCG64(0).random_raw((matrix.shape[0], 2))
    quickly = engine_for(matrix.nnz).looks_symmetric(matrix, xy)
    return quickly or (matrix != matrix.T).nnz == 0


class AnnDataAdapter(Holder):
    """The nodes are ``obs_names``, and their attributes the columns of ``obs``."""

    def __init__(self, G: "AnnData") -> None:
        self.G, self.nodes = G, G.obs_names.tolist()
        if not G.obs_names.is_unique:
            twice = G.obs_names[G.obs_names.duplicated()][0]
            raise AnisodiffError(f"Two cells are called {twice!r}. Call obs_names_make_unique().")
        self.attributes = _in_order(G.obs)

    @property
    def notes(self) -> dict[str, object]:
        if self.G.isbacked and self.G.is_view:
            raise AnisodiffError(
                "Nothing can be written to a view of an AnnData that is backed by a file. Pass its "
                "to_memory(), or attribute=None."
            )
        return self.G.uns

    def arcs(self, weight: Hashable | None) -> tuple[Csr, bool]:
        key = "connectivities" if weight in ("weight", None) else weight
        if key not in self.G.obsp:
            raise AnisodiffError(
                f"The AnnData has no graph obsp[{key!r}]; it has {list(self.G.obsp)}. Compute one "
                "with scanpy.pp.neighbors, or name another as weight=."
            )
        return MatrixAdapter(sparse.csr_array(self.G.obsp[key])).arcs(weight)

    def complete(self, settings: "Settings") -> "Settings":
        import pandas as pd

        if not (keys := names_in(settings.features)):
            return settings
        if len(keys) == 1:
            return replace(settings, features=self._features(keys[0]))
        return replace(settings, features=pd.concat(map(self._columns, keys), axis=1))

    def _columns(self, key: str) -> "pd.DataFrame":
        import pandas as pd

        if not isinstance(part := self._features(key), NodeTable):
            return part
        if (width := part.values.shape[1]) > _MOST_COLUMNS:
            raise AnisodiffError(
                f"{key!r} has {width:,} columns, and beside other features the limit is "
                f"{_MOST_COLUMNS:,}. Pass it alone, or use its principal components."
            )
        names = part.labels or [f"{key} {j + 1}" for j in range(width)]
        return _in_order(pd.DataFrame(dense(part.values), columns=names))

    def _features(self, key: str) -> "pd.DataFrame | NodeTable":
        G, genes = self.G, None
        if key in G.obs:
            return self.attributes[[key]]
        if (found := G.obsm.get(key)) is None:
            found, genes = G.X if key == "X" else G.layers.get(key), G.var_names
        if found is None:
            raise AnisodiffError(
                f"features names {key!r}, which this AnnData does not hold. Give 'X', a column of "
                f"obs, or a key of obsm or layers: {[*G.obsm, *G.layers]}."
            )
        if is_frame(found):
            return _in_order(found)
        found = found.to_memory() if hasattr(found, "to_memory") else found  # backed by a file
        return NodeTable(found, np.zeros(0, bool), None if genes is None else numbered(genes))

    def write(self, columns: Columns, nodes: list[Hashable] | None) -> None:
        import pandas as pd

        before = self.G.obs
        obs, rows = before.copy(), self.positions(nodes) if nodes else slice(None)
        for name, values in columns.items():
            if list in map(type, values or ()):
                raise AnisodiffError(
                    "obs cannot hold vectors. Pass write_scores='columns' or None."
                )
            cells = np.array(obs[name] if name in obs else [None] * self.size, object)
            cells[rows] = values
            numbers = all(is_missing(cell) or isinstance(cell, float) for cell in cells)
            obs[name] = cells.astype(float) if numbers else pd.Categorical(cells.tolist())
        obs = obs.drop(columns=[name for name in columns if not (columns[name] or nodes)])
        or_undo(lambda: setattr(self.G, "obs", obs), lambda: setattr(self.G, "obs", before))


def _in_order(frame: "pd.DataFrame") -> "pd.DataFrame":
    return frame.reset_index(drop=True).rename_axis(IN_ORDER)
