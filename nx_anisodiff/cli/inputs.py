"""From the input flags to a graph, its known values and its features."""

import os
import shlex
import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd

from ..adapters.base import Adapter, spelling
from ..adapters.edge_table import EdgeTableAdapter
from ..adapters.graphs import adapt
from ..adapters.writing import TAG_SEPARATOR, check_destination
from ..errors import AnisodiffError, warn
from ..io.arrays import ARRAY_KINDS, read_rows
from ..io.edge_lists import Asked
from ..io.edges import Edges
from ..io.feature_tables import Descriptions, by_node, descriptions_in
from ..io.graphs import DOCUMENTS, name_nodes, read_document, read_edges
from ..io.label_tables import Known, read_known
from ..io.node_tables import NodeTable, read_node_table
from ..io.nodes import Nodes, nodes_by_text
from ..io.sources import Source
from ..io.tables import is_number
from .known import read_examples
from .reading import same_table, source_for

Reader = Callable[[Source, Collection[str], Sequence[str]], Known]


class Inputs:
    """What the files hold. `read` reads the file of ``--labels``.

    Attributes
    ----------
    G : networkx.Graph or EdgeTableAdapter
        A graph whose file holds only edges stays a table, unless `writes_graph` is set.
    known : dict
        What ``--labels``, ``--negatives`` and ``--among`` name, by the nodes' text.
    features : dict, pandas.DataFrame or None
    facts : dict
        How each file was read, and the sizes of the graph and of the features, as sentences.
    """

    def __init__(
        self, args: Namespace, read: Reader = read_known, *, writes_graph: bool = False
    ) -> None:
        self._args, self._writes_graph = args, writes_graph
        self.weight = None if args.unweighted else args.weight or "weight"
        self.facts: dict[str, str] = {}
        self._sources: dict[str, Source] = {}
        asked = [args.label_column] if isinstance(args.label_column, str) else args.label_column
        graph = self._read_graph(lambda source: read(source, (), asked or []))
        self._attributes = _attributes(graph)
        self._nodes: Nodes = (  # A table's nodes are already spelt as another table has them.
            {n: n for n in graph.nodes} if isinstance(graph, Edges) else nodes_by_text(graph.nodes)
        )
        self.known = {"labels": self._read_known(graph, "labels", read, asked or [])}
        for role in "negatives", "among":
            if getattr(args, role, None):
                self.known[role] = self._read_known(graph, role, read_examples, [])

        self.features: Any = None
        described: list[str] = []
        if args.features:
            described, rows, account = self._read_features()
            self.features = by_node([self._nodes.get(text, text) for text in described], rows)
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
            self.G: Any = graph.to_networkx() if writes_graph else table
        else:
            graph.add_nodes_from(more)
            self.G, self.n_edges = graph, graph.number_of_edges()
        adapter = table if isinstance(graph, Edges) else adapt(graph)
        size = describe(adapter, self.n_edges, self.weight)
        self.facts["graph"] = size + "; direction ignored" * args.undirected
        self.facts |= _unused(adapter, [self.weight, args.edge_type])
        if args.features:
            self.facts["features"] = f"{rows.shape[1]:,} for each of {len(described):,} nodes"

    def classes(self) -> Any:
        """The labels as `propagate` takes them. An attribute's classes keep their type."""
        if self._args.labels in self._attributes:
            return self._args.labels
        return self.by_node(self.known["labels"].classes())

    def by_node(self, values: Any) -> Any:
        """A dict or a DataFrame, with the graph's own nodes in place of their text."""
        if isinstance(values, dict):
            return {self._nodes[text]: value for text, value in values.items()}
        return values.rename(index=self._nodes)

    def options(self) -> dict[str, Any]:
        """The arguments that every call takes."""
        args = self._args
        return {
            "features": self.features,
            "weight": self.weight,
            "symmetrize": args.symmetrize,
            "directed": False if args.undirected else None,
            "edge_type": args.edge_type,
            "seed": args.seed,
            "n_jobs": args.jobs,
        }

    @property
    def progress(self) -> bool:
        return sys.stderr.isatty() and not self._args.quiet

    def _read_graph(self, read_labels: Callable[[Source], Known]) -> nx.Graph | Edges:
        args, file = self._args, source_for(self._args, "graph")
        known = partial(self._nodes_named, read_labels, file.kind not in DOCUMENTS)
        if file.kind not in DOCUMENTS:
            if args.node_key:
                raise AnisodiffError(f"The nodes of {file.path} have no attributes for --node-key.")
            edges = read_edges(
                file, Asked(self.weight, (args.source, args.target), args.edge_type, known)
            )
            self.facts["graph file"] = f"{args.graph}: {edges.account}"
            # To take the larger of two opposite arcs, they must stay apart.
            merged = args.undirected and args.symmetrize == "sum"
            return replace(edges, directed=False) if merged else edges
        document = read_document(file, self.weight)
        G, key = name_nodes(file, document, args.node_key)
        # A graph file may give a node both a number and a name, and a table may use either.
        if not args.node_key and args.labels not in _attributes(G) and os.path.exists(args.labels):
            ids = {*()} if self._source("labels").kind == "pajek" else known()
            if ids.isdisjoint(G) and (other := _key_with(G, ids)):
                G, key = name_nodes(file, document, other)
        form = f"{DOCUMENTS[file.kind][0]}, {'directed' if G.is_directed() else 'undirected'}"
        self.facts["graph file"] = f"{args.graph}: {form}; nodes: {key}"
        return G

    def _source(self, role: str) -> Source:
        """One for each table, because a pipe can be read only once."""
        same = (file for r, file in self._sources.items() if same_table(self._args, role, r))
        return self._sources.setdefault(role, next(same, None) or source_for(self._args, role))

    def _nodes_named(self, read_labels: Callable[[Source], Known], described: bool) -> set[str]:
        """The ids in the other files. What is wrong with those is said when they are read anew."""
        ids: set[str] = set()
        with warnings.catch_warnings(action="ignore"), suppress(AnisodiffError):
            ids.update(read_labels(self._source("labels")).values.dropna(how="all").index)
            if described and self._args.features:
                ids.update(read_node_table(self._source("features"), (), (), "nodes").ids)
        return ids

    def _read_known(self, graph: Any, role: str, read: Reader, asked: Sequence[str]) -> Known:
        args, name = self._args, getattr(self._args, role)
        if name in self._attributes:
            return self._from_attribute(graph, name)
        if not os.path.exists(name):
            raise AnisodiffError(
                f"{name} is neither a file nor a node attribute of {args.graph}."
                + f" Its attributes are {self._attributes[:20]}." * bool(self._attributes)
            )
        known = read(self._source(role), self._nodes, asked)
        self.facts[f"{role.removesuffix('s')} file"] = f"{name}: {known.account}"
        return known

    def _from_attribute(self, G: nx.Graph, name: str) -> Known:
        if self._writes_graph:
            check_destination(self._args.attribute, None, [name])
        if any(
            other == f"{name}_confidence" or other.startswith(f"{name}_score_")
            for other in self._attributes
        ):
            warn(
                f"The attribute {name!r} holds predictions, and its guesses now count as truth. "
                "Give only the labels that are known."
            )
        cells = {text: G.nodes[node].get(name) for text, node in self._nodes.items()}
        texts = {
            text: TAG_SEPARATOR.join(map(str, cell)) if isinstance(cell, list) else str(cell)
            for text, cell in cells.items()
            if cell is not None and cell == cell
        }
        values = pd.Series(texts, dtype=object).to_frame(name)
        return Known(source_for(self._args, "graph"), values, "")

    def _read_features(self) -> Descriptions:
        args, file = self._args, self._source("features")
        if file.kind in ARRAY_KINDS:
            return read_rows(file, self._nodes)
        answers = {role: known for role, known in self.known.items() if role != "among"}
        shared = [k for role, k in answers.items() if same_table(args, role, "features")]
        found = shared[0].found if shared else None
        found = found or read_node_table(file, self._nodes, args.ignore, "features")
        unused = {*map(found.table.column, args.ignore)}
        unused |= {column for known in shared for column in known.columns}
        unused |= {column for known in answers.values() for column in _copies(known, found)}
        return descriptions_in(found, self._nodes, unused, "features")


def describe(graph: Adapter, n_edges: int, weight: str | None) -> str:
    weighted = weight is not None and graph.has_edge_attribute(weight)
    weighted = weighted and graph.edge_columns([weight]).notna().any(axis=None)
    return f"{len(graph.nodes):,} nodes, {n_edges:,} edges, {'' if weighted else 'un'}weighted"


def _unused(graph: Adapter, used: list[str | None]) -> dict[str, str]:
    """The edges' other columns or attributes, and those of them that could be the weight."""
    present = graph.edge_attribute_names()
    taken = [spelling(name, present) for name in used]
    if not (names := [name for name in present if name not in taken]):
        return {}
    fact = ", ".join(map(str, names[:12])) + f" and {len(names) - 12:,} more" * (len(names) > 12)
    if used[0] and not graph.has_edge_attribute(used[0]):
        numbers = graph.edge_columns(names[:12]).select_dtypes("number").dropna(axis=1, how="all")
        fit = [name for name, c in numbers.items() if c.min() >= 0 and 0 < c.max() < np.inf]
        fact += f" (--weight could use: {', '.join(map(shlex.quote, fit))})" * bool(fit)
    return {"not used": f"on the edges: {fact}"}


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


def _copies(known: Known, found: NodeTable) -> list[int]:
    """The columns of features that have the name and, mostly, the values of a known one."""
    copies = []
    for name, values in known.values.items():
        if (column := found.table.find(name)) is not None and not is_number(name):
            cells = dict(zip(found.ids, found.table[column].tolist(), strict=True))
            same = [cells.get(node) == value for node, value in values.dropna().items()]
            copies += [column] * (2 * sum(same) > len(same))
    return copies
