"""AnnData, in which single-cell data is kept: a graph of neighbours, with a table beside it."""

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import Csr

from .. import NodeTable
from ..embedding import dense
from ..names import numbered
from .base import Adapter, Columns, nodes_have_changed, or_undo
from .features import names_in
from .frames import IN_ORDER, is_frame, is_missing
from .matrix import MatrixAdapter

if TYPE_CHECKING:
    from .reading import Settings

# Beside other features, a matrix becomes columns of a table, which are dense.
_MOST_COLUMNS = 5000


class AnnDataAdapter(Adapter):
    """The nodes are ``obs_names``, and their attributes the columns of ``obs``."""

    holds_attributes = True

    def __init__(self, G: Any) -> None:
        self.G, self.nodes = G, G.obs_names.tolist()
        if not G.obs_names.is_unique:
            twice = G.obs_names[G.obs_names.duplicated()][0]
            raise AnisodiffError(f"Two cells are called {twice!r}. Call obs_names_make_unique().")
        self.attributes = _in_order(G.obs)

    @property
    def notes(self) -> Any:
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

        if not (parts := [*map(self._features, names_in(settings.features))]):
            return settings
        if len(parts) == 1 and not is_frame(parts[0]):
            return replace(settings, features=parts[0])
        for i, (key, part) in enumerate(zip(names_in(settings.features), parts, strict=True)):
            if not is_frame(part):
                if (width := part.values.shape[1]) > _MOST_COLUMNS:
                    raise AnisodiffError(
                        f"{key!r} has {width:,} columns, and beside other features the limit is "
                        f"{_MOST_COLUMNS:,}. Pass it alone, or use its principal components."
                    )
                names = part.labels or [f"{key} {j + 1}" for j in range(width)]
                parts[i] = _in_order(pd.DataFrame(dense(part.values), columns=names))
        return replace(settings, features=pd.concat(parts, axis=1))

    def _features(self, key: str) -> Any:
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

    def refreshed(self) -> "AnnDataAdapter":
        if (now := AnnDataAdapter(self.G)).nodes != self.nodes:
            raise nodes_have_changed(len(self.nodes), len(now.nodes))
        return now

    def write(self, columns: Columns, nodes: list[Any] | None) -> None:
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


def _in_order(frame: Any) -> Any:
    return frame.reset_index(drop=True).rename_axis(IN_ORDER)
