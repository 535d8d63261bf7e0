"""The files of a call whose graph is one file, with a table of features beside it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.adapters.edges import has_weights
from nx_anisodiff.data.adapters.writing import TAG_SEPARATOR

from .arrays import ARRAY_KINDS
from .edge_lists import Asked
from .feature_tables import Descriptions, by_node, descriptions_in, read_descriptions
from .graphs import DOCUMENTS, read_any_graph, to_networkx
from .inputs import Found, Inputs
from .node_tables import NodeTable, read_node_table
from .nodes import Nodes


class GraphFiles(Found):
    """The graph stays a table, unless a NetworkX graph is asked for."""

    def __init__(self, inputs: Inputs) -> None:
        super().__init__(inputs)
        G, tabular = self._graph(), self._files["graph"].kind not in DOCUMENTS
        nodes, attributes = Nodes.of(G, spelt=tabular), G.attributes
        for role, name in self._about.items():
            if name in attributes:
                self._known[role] = self._attribute(name, nodes, attributes)
            elif role != "features":
                tables = (
                    ()
                    if os.path.exists(name)
                    else (self._features(nodes), self._known.get("labels"))
                )
                self._known[role] = self._find(
                    role, nodes, tables, f"one of the node attributes {sorted(attributes)[:20]}"
                )
        ids, rows, account = self._descriptions(nodes)
        # An edge list cannot hold the nodes that have no edge.
        listed = [found.cells.index for found in self._known.values() if inputs.add_nodes]
        nodes |= {text: text for text in chain(ids, *listed) if text not in nodes}
        self._convert(nodes)
        if inputs.job == "propagate" and self._about.get("labels") in attributes:
            self.arguments["labels"] = self._about["labels"]  # so that its classes keep their type

        described = [*map(nodes.get, ids)]
        if described or listed:  # A file that lists its nodes has given them their order.
            G.start_with([*described * tabular, *nodes.values()])
        if tabular and not inputs.directed:
            G.edges = G.edges._replace(directed=False)
        self.G = to_networkx(G) if inputs.networkx else G
        self.n_edges, self.edge_columns = len(G.edges.tails), G.edges.columns
        kind = "weighted" if has_weights(G, inputs.weight) else "unweighted"
        self.facts["graph"] = f"{G.size:,} nodes, {self.n_edges:,} edges, {kind}"
        if ids:
            self.facts["feature file"] = f"{self._about['features']}: {account}"
            self.facts["features"] = f"{rows.shape[1]:,} for each of {len(ids):,} nodes"
            # A sparse matrix with a row for every node stays whole, since cutting it up is slow.
            whole = sparse.issparse(rows) and described == G.nodes
            self.arguments["features"] = rows if whole else by_node(described, rows)

    def _graph(self) -> Any:
        inputs, file = self._inputs, self._files["graph"]
        layout = inputs.model and inputs.model._layout
        ends = inputs.source, inputs.target
        asked = Asked(inputs.weight, ends, inputs.node_key, inputs.edge_columns, self._ids, layout)
        G, account = read_any_graph(file, asked)
        self.facts["graph file"] = f"{file.path}: {account}"
        return G

    def _ids(self) -> Iterator[set[str]]:
        """Those in each of the other files. What is wrong there is said when it is read anew."""
        if self._history is not None:
            yield {*self._history.iloc[:, 0].dropna()}
        for role in filter(self._about.get, ["labels", "guesses", "features"]):
            with suppress(AnisodiffError):
                if role == "features":
                    yield {*read_node_table(self._files[role], Nodes(), (), "nodes").ids}
                elif self._files[role].kind != "pajek":  # It has places, and no ids.
                    yield {*self._read(role, Nodes()).cells.index}

    def _attribute(self, name: str, nodes: Nodes, attributes: Any) -> NodeTable:
        cells = [
            TAG_SEPARATOR.join(map(str, c)) if isinstance(c, list) else c for c in attributes[name]
        ]
        # The names of the others show whether it holds an answer of ours.
        columns = {name: cells} | {
            other: cells for other in attributes if other == f"{name}_confidence"
        }
        return NodeTable.of(self._files["graph"], "attributes", nodes, columns)

    def _features(self, nodes: Nodes) -> NodeTable | None:
        """Their table, unless they are an array. It may be another role's too."""
        if not (file := self._files.get("features")) or file.kind in ARRAY_KINDS:
            return None
        shared = (found for found in self._known.values() if found.table.source is file)
        return next(shared, None) or read_node_table(file, nodes, self._inputs.ignore, "features")

    def _descriptions(self, nodes: Nodes) -> Descriptions:
        if found := self._features(nodes):
            unused = {*map(found.table.column, self._inputs.ignore)} | self._spent(
                found, self._known
            )
            return descriptions_in(found, nodes, unused, "features")
        file = self._files.get("features")
        return read_descriptions(file, nodes, (), "features") if file else ([], None, "")
