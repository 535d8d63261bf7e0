"""A graph as columns, which takes a small part of the time and memory of a NetworkX graph."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

# Where both sides of a two-mode network are numbered, this marks the nodes of the second.
SECOND_MODE = "right_"


@dataclass(frozen=True)
class Edges:
    """`frame` has ``source`` and ``target``, whose categories are the nodes, then attributes."""

    frame: pd.DataFrame
    directed: bool
    account: str

    @classmethod
    def of(cls, nodes: Any, u: Any, v: Any, columns: Any, directed: bool, account: str) -> "Edges":
        """`u` and `v` are positions in `nodes`, and `columns` holds the attributes by name."""
        kind = pd.CategoricalDtype(pd.Index(nodes, dtype=object))
        source, target = (pd.Categorical.from_codes(codes, dtype=kind) for codes in (u, v))
        ends = {"source": source, "target": target}
        others = {f"{name}_" if name in ends else name: values for name, values in columns.items()}
        return cls(pd.DataFrame(ends | others, copy=False), directed, account)

    @property
    def nodes(self) -> list[str]:
        return self.frame["source"].cat.categories.tolist()

    def with_nodes(self, more: Sequence[str]) -> "Edges":
        ends = {end: self.frame[end].cat.add_categories(more) for end in ("source", "target")}
        return replace(self, frame=self.frame.assign(**ends))

    def to_networkx(self) -> nx.Graph:
        nodes = np.array(self.nodes, object)
        u, v = (self.frame[end].cat.codes.to_numpy(np.int64) for end in ("source", "target"))
        pairs = (u, v) if self.directed else (np.minimum(u, v), np.maximum(u, v))
        repeats = not pd.Index(pairs[0] * len(nodes) + pairs[1]).is_unique
        G = ((nx.Graph, nx.DiGraph), (nx.MultiGraph, nx.MultiDiGraph))[repeats][self.directed]()
        G.add_nodes_from(nodes.tolist())
        records: list[dict[str, Any]] = [{} for _ in range(len(u))]
        for name in self.frame.columns[2:]:
            given = self.frame[name].dropna()
            for row, value in zip(given.index, given.tolist(), strict=True):
                records[row][name] = value
        G.add_edges_from(zip(nodes[u].tolist(), nodes[v].tolist(), records, strict=True))
        return G
