"""The inputs of a command whose graph is one file, with a table of features beside it."""

import os
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import networkx as nx
import pandas as pd
from scipy import sparse

from ..adapters.base import Adapter
from ..adapters.edge_table import EdgeTableAdapter
from ..adapters.graphs import adapt
from ..adapters.writing import TAG_SEPARATOR, check_destination
from ..catalog import METHODS
from ..errors import AnisodiffError, warn
from ..io.arrays import ARRAY_KINDS, read_rows
from ..io.edge_lists import Asked
from ..io.edges import Edges
from ..io.feature_tables import Descriptions, by_node, descriptions_in
from ..io.graphs import DOCUMENTS, name_nodes, read_document, read_edges
from ..io.label_tables import Known, known_in
from ..io.node_tables import NodeTable, read_node_table
from ..io.nodes import nodes_by_text
from .inputs import Inputs
from .outputs import writes_graph
from .reading import same_table, source_for
from .summary import describe, unused_columns

# The flags whose files can show what the nodes are called.
_NAMING = "labels", "guesses", "features"


class GraphInputs(Inputs):
    """A file that holds only edges stays a table, unless the output is a graph."""

    def given(self) -> Any:
        args = self._args
        as_it_is = args.job == "propagate" and args.command != "predict"
        return args.labels if as_it_is and args.labels in self._attributes else super().given()

    def _read(self) -> None:
        args, graph = self._args, self._read_graph()
        self.G, self._attributes = graph, _attributes(graph)
        self._nodes = (  # A table's nodes are already spelt as another table has them.
            {n: n for n in graph.nodes} if isinstance(graph, Edges) else nodes_by_text(graph.nodes)
        )
        self._read_known()
        described: list[str] = []
        if args.features:
            described, rows, account = self._read_features()
            self.facts["feature file"] = f"{args.features}: {account}"
        # An edge list cannot hold the nodes that have no edge.
        tables = self.known.values() if args.add_nodes else ()
        listed = [node for known in tables for node in known.values.dropna(how="all").index]
        more = {text: text for text in [*described, *listed] if text not in self._nodes}
        self._nodes |= more
        for known in self.known.values():
            known.require_nodes(self._nodes)

        if isinstance(graph, Edges):
            graph = graph.with_nodes([*more]) if more else graph
            self.n_edges = len(graph.frame)
            table = EdgeTableAdapter(graph.frame, directed=graph.directed, settled=True)
            self.G: Any = graph.to_networkx() if writes_graph(args) else table
        else:
            graph.add_nodes_from(more)
            self.G, self.n_edges = graph, graph.number_of_edges()
        adapter = table if isinstance(graph, Edges) else adapt(graph)
        if args.report or not args.quiet:
            self._describe(adapter)
        if args.features:
            nodes = [self._nodes[text] for text in described]
            self.features = _as_features(nodes, rows, adapt(self.G).nodes)
            self.facts["features"] = f"{rows.shape[1]:,} for each of {len(described):,} nodes"

    def _describe(self, graph: Adapter) -> None:
        args = self._args
        size = describe(graph, self.n_edges, self.weight)
        self.facts["graph"] = f"{size}; direction ignored" if args.undirected else size
        methods = [args.method] if isinstance(args.method, str) else args.method or ["auto"]
        learns = any(name in METHODS and METHODS[name].learns for name in methods)
        used = graph.edge_attribute_names() if args.edge_features is True else args.edge_features
        flags = ["--edge-features"] if learns else []
        if self.weight and not graph.has_edge_attribute(self.weight):
            flags.append("--weight")
        used = [self.weight, args.edge_type, *(used if used and learns else ())]
        if unused := unused_columns(graph, used, [] if args.command == "predict" else flags):
            self.facts["not used"] = unused

    def _read_graph(self) -> nx.Graph | Edges:
        args, file = self._args, source_for(self._args, "graph")
        if file.kind not in DOCUMENTS:
            if args.node_key:
                raise AnisodiffError(f"The nodes of {file.path} have no attributes for --node-key.")
            named = [
                args.edge_type,
                *(() if args.edge_features is True else args.edge_features or ()),
            ]
            ends = args.source, args.target
            edges = read_edges(file, Asked(self.weight, ends, named, self._nodes_named))
            self.facts["graph file"] = f"{args.graph}: {edges.account}"
            # To take the larger of two opposite arcs, they must stay apart.
            merged = args.undirected and args.symmetrize == "sum"
            return replace(edges, directed=False) if merged else edges
        document = read_document(file, self.weight)
        G, key = name_nodes(file, document, args.node_key)
        # A graph file may give a node both a number and a name, and a table may use either.
        role = next((role for role in _NAMING if getattr(args, role)), None)
        if role and not args.node_key and getattr(args, role) not in _attributes(G):
            ids = self._nodes_named([role])
            if ids.isdisjoint(G) and (other := _key_with(G, ids)):
                G, key = name_nodes(file, document, other)
        form = f"{DOCUMENTS[file.kind][0]}, {'directed' if G.is_directed() else 'undirected'}"
        self.facts["graph file"] = f"{args.graph}: {form}; nodes: {key}"
        return G

    def _nodes_named(self, roles: Sequence[str] = _NAMING) -> set[str]:
        """The ids in the other files. What is wrong with those is said when they are read anew."""
        args, ids = self._args, set[str]()
        for role in (role for role in roles if os.path.exists(getattr(args, role) or "")):
            with warnings.catch_warnings(action="ignore"), suppress(AnisodiffError):
                if (source := self._source(role)).kind == "pajek":  # It has places, and no ids.
                    continue
                if role == "features":
                    ids.update(read_node_table(source, (), (), "nodes").ids)
                else:
                    ids.update(self._read_file(role, ()).values.dropna(how="all").index)
        return ids

    def _named(self, role: str, name: str) -> Known:
        args = self._args
        if name in self._attributes:
            return self._from_attribute(role, name)
        tables = [] if os.path.exists(name) else self._tables()
        for found in tables:
            if (column := found.table.find(name)) is not None:
                return known_in(found, [column], role)
        paths = " or ".join(dict.fromkeys(str(found.table.source.path) for found in tables))
        otherwise = f"a node attribute of {args.graph}"
        if paths:
            otherwise += f", nor a column of {paths}"
        attributes = f" Its attributes are {self._attributes[:20]}." if self._attributes else ""
        return self._from_file(role, f"{otherwise}.{attributes}")

    def _tables(self) -> list[NodeTable]:
        """The tables whose columns a flag may name."""
        labels = self.known["labels"].found if "labels" in self.known else None
        return [found for found in (self._feature_table, labels) if found]

    @cached_property
    def _feature_table(self) -> NodeTable | None:
        args = self._args
        if not args.features or (file := self._source("features")).kind in ARRAY_KINDS:
            return None
        shared = (k.found for role, k in self.known.items() if same_table(args, role, "features"))
        return next(shared, None) or read_node_table(file, self._nodes, args.ignore, "features")

    def _from_attribute(self, role: str, name: str) -> Known:
        if writes_graph(self._args):
            check_destination(self._args.attribute, None, [name])
        if role == "labels" and any(
            other == f"{name}_confidence" or other.startswith(f"{name}_score_")
            for other in self._attributes
        ):
            warn(
                f"The attribute {name!r} holds predictions, and its guesses now count as truth. "
                "Give only the labels that are known."
            )
        cells = {text: self.G.nodes[node].get(name) for text, node in self._nodes.items()}
        texts = {
            text: TAG_SEPARATOR.join(map(str, cell)) if isinstance(cell, list) else str(cell)
            for text, cell in cells.items()
            if cell is not None and cell == cell
        }
        if role == "labels" and self._args.job == "propagate" and not self._classes:
            self._classes = {text: cells[node] for node, text in texts.items()}
        values = pd.Series(texts, dtype=object).to_frame(name)
        return Known(source_for(self._args, "graph"), values, "")

    def _read_features(self) -> Descriptions:
        if (found := self._feature_table) is None:
            return read_rows(self._source("features"), self._nodes)
        unused = {*map(found.table.column, self._args.ignore)} | self._spent(found)
        # A model matches the columns by their names, and a report speaks of them so.
        named = bool(found.table.names)
        return descriptions_in(found, self._nodes, unused, "features", named=named)


def _as_features(nodes: list[Any], rows: Any, in_order: Sequence[Any]) -> Any:
    """A sparse matrix with a row for every node stays whole, since cutting it up is slow."""
    place = dict(zip(nodes, range(len(nodes)), strict=True))
    if sparse.issparse(rows) and len(place) == len(nodes) == len(in_order):
        return sparse.csr_array(rows)[[place[node] for node in in_order]]
    return by_node(nodes, rows)


def _attributes(graph: nx.Graph | Edges) -> list[str]:
    if isinstance(graph, Edges):
        return []
    return sorted({name for _, data in graph.nodes(data=True) for name in data})


def _key_with(G: nx.Graph, ids: set[str]) -> str | None:
    for key in "id", "label", "name":
        names = {str(name) for name in nx.get_node_attributes(G, key).values()}
        if len(names) == len(G) and not ids.isdisjoint(names):
            return key
    return None
