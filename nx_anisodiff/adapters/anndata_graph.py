"""AnnData, in which single-cell data is kept: a graph of neighbours, with a table beside it."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from ..errors import AnisodiffError
from ..linalg.matrices import Csr
from .base import Adapter, Columns, is_missing, nodes_have_changed, undo
from .matrix import MatrixAdapter

if TYPE_CHECKING:
    from .reading import Settings


class AnnDataAdapter(Adapter):
    """The nodes are ``obs_names``, and their attributes the columns of ``obs``."""

    holds_attributes = True

    def __init__(self, G: Any) -> None:
        self.G, self.nodes = G, G.obs_names.tolist()
        if not G.obs_names.is_unique:
            twice = G.obs_names[G.obs_names.duplicated()][0]
            raise AnisodiffError(f"Two cells are called {twice!r}. Call obs_names_make_unique().")

    @cached_property
    def _index(self) -> dict[Hashable, int]:
        return dict(zip(self.nodes, range(len(self.nodes)), strict=True))

    def find(self, key: Any) -> int | None:
        return self._index.get(key)

    def arcs(self, weight: Hashable | None) -> tuple[Csr, bool]:
        key = "connectivities" if weight in ("weight", None) else weight
        if key not in self.G.obsp:
            raise AnisodiffError(
                f"The AnnData has no graph obsp[{key!r}]; it has {list(self.G.obsp)}. Compute one "
                "with scanpy.pp.neighbors, or name another as weight=."
            )
        return MatrixAdapter(sparse.csr_array(self.G.obsp[key])).arcs(weight)

    def has_edge_attribute(self, name: Hashable) -> bool:
        return True  # where it has not, `arcs` has more to say

    def complete(self, settings: "Settings") -> "Settings":
        features = settings.features
        # A model keeps the name in a list, as it does the names of columns.
        key = features[0] if isinstance(features, list) and len(features) == 1 else features
        if not isinstance(key, str) or key in self.G.obs:
            return settings
        found = self.G.X if key == "X" else self.G.obsm.get(key)
        if found is None:
            raise AnisodiffError(
                f"features names {key!r}, which this AnnData does not hold. Give 'X', a column of "
                f"obs, or one of obsm's keys {list(self.G.obsm)}."
            )
        backed = hasattr(found, "to_memory")  # by a file
        return replace(settings, features=found.to_memory() if backed else found)

    def attribute(self, name: str) -> list[Any] | None:
        return self.G.obs[name].tolist() if name in self.G.obs else None

    def attribute_names(self) -> set[Any]:
        return set(self.G.obs.columns)

    def refreshed(self) -> "AnnDataAdapter":
        if (now := AnnDataAdapter(self.G)).nodes != self.nodes:
            raise nodes_have_changed(len(self.nodes), len(now.nodes))
        return now

    def write(self, columns: Columns, remove: set[str], nodes: list[Any] | None = None) -> None:
        import pandas as pd

        if any(list in map(type, values) for values in columns.values()):
            raise AnisodiffError("obs cannot hold vectors. Pass write_scores='columns' or None.")
        if nodes is not None:
            rows, given = self.positions(nodes), {name: [None] * len(nodes) for name in remove}
            columns = {
                name: self._with(name, rows, own) for name, own in (given | {**columns}).items()
            }
        before = self.G.obs
        obs = before.drop(columns=[*remove - columns.keys()])
        for name, values in columns.items():
            numbers = all(value is None or isinstance(value, float) for value in values)
            obs[name] = np.array(values, float) if numbers else pd.Categorical(values)
        try:
            self.G.obs = obs
        except BaseException:
            undo(lambda: setattr(self.G, "obs", before))
            raise

    def _with(self, name: str, rows: list[int], values: list[Any]) -> list[Any]:
        """A whole column, in which these rows have new values."""
        column = [None if is_missing(x) else x for x in self.attribute(name) or [None] * self.size]
        for row, value in zip(rows, values, strict=True):
            column[row] = value
        return column
