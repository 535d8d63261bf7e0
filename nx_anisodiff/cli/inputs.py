"""From the input flags to a graph, its known values and its features."""

import os
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import networkx as nx
import pandas as pd

from ..adapters.edge_table import EdgeTableAdapter
from ..errors import AnisodiffError
from ..io.edges import Edges
from ..io.feature_tables import by_node, read_descriptions
from ..io.graphs import DOCUMENTS, name_nodes, read_document, read_edges
from ..io.label_tables import Known, classes_of, read_known
from ..io.node_tables import Nodes, nodes_by_text
from ..io.sources import Source


@dataclass(frozen=True)
class Inputs:
    """What the files hold.

    Attributes
    ----------
    G : networkx.Graph or EdgeTableAdapter
    known : pandas.DataFrame
        The known values by node, with None for an empty cell. A table's values are its text.
    labels_from : str or Source
        The node attribute or the file that they came from.
    features : dict, pandas.DataFrame or None
    accounts : dict
        For each file, in the order of the flags, a sentence on how it was read.
    facts : dict
        The sizes of the graph and of the features, as sentences.
    """

    G: Any
    known: pd.DataFrame
    labels_from: str | Source
    features: Any
    weight: str | None
    accounts: dict[str, str]
    facts: dict[str, str]

    def classes(self) -> Any:
        """The known values as `propagate` takes its labels."""
        if isinstance(self.labels_from, str):
            return self.labels_from
        return classes_of(self.labels_from, self.known)


def load(args: Namespace, columns: Sequence[str] = (), *, networkx: bool = False) -> Inputs:
    """Read the files that the flags name.

    `columns` are those that hold the known values, in place of ``--label-column``. Unless
    `networkx` is set, a graph whose file holds only edges stays a table.
    """
    weight = None if args.unweighted else args.weight or "weight"
    columns = columns or [args.label_column] * (args.label_column is not None)
    graph, account = _read_graph(args, weight, columns)
    accounts = {"graph file": f"{args.graph}: {account}"}
    plain = isinstance(graph, Edges)  # Its nodes are already spelt as a table would have them.
    nodes: Nodes = {node: node for node in graph.nodes} if plain else nodes_by_text(graph.nodes)

    labels_from: str | Source = args.labels
    known = None
    if args.labels in _attributes(graph):
        names = [args.labels] if args.label_column is not None or not columns else columns
        values = {
            name: pd.Series(nx.get_node_attributes(graph, name), dtype=object) for name in names
        }
        frame = pd.DataFrame(values).astype(object)
        frame = frame.where(frame.notna(), None)
    elif os.path.exists(args.labels):
        labels_from = source_for(args, "labels")
        known = read_known(labels_from, nodes, columns, setting(args, "node_column", "labels"))
        frame = known.values
        accounts["label file"] = f"{args.labels}: {known.account}"
    else:
        raise AnisodiffError(
            f"--labels {args.labels} is neither a file nor a node attribute of {args.graph}."
            + (f" Its attributes are {found[:20]}." if (found := _attributes(graph)) else "")
        )

    features, facts, more = None, {}, []
    if args.features:
        more, rows, account = _read_features(args, nodes, frame, known)
        features = by_node([nodes.get(text, text) for text in more], rows)
        accounts["feature file"] = f"{args.features}: {account}"
        facts["features"] = f"{rows.shape[1]:,} for each of {len(more):,} nodes"
    # An edge list cannot hold the nodes that have no edge.
    more = [*more, *frame.index] if known and args.add_nodes else more
    more = [text for text in dict.fromkeys(more) if text not in nodes]
    if known:
        known.require_nodes(nodes | dict.fromkeys(more) if more else nodes)
        frame = frame if plain else frame.rename(index=lambda text: nodes.get(text, text))

    if isinstance(graph, Edges):
        graph = graph.with_nodes(more)
    else:
        graph.add_nodes_from(more)
    facts = {"graph": describe(graph, weight)} | facts
    if isinstance(graph, Edges):
        table = EdgeTableAdapter(graph.frame, directed=graph.directed)
        graph = graph.to_networkx() if networkx else table
    return Inputs(graph, frame, labels_from, features, weight, accounts, facts)


def setting(args: Namespace, name: str, role: str) -> Any:
    """The value of a flag such as ``--sep`` for one file. A file in two roles is read alike."""
    values = dict(getattr(args, name))
    roles = [role, *(r for r in ("labels", "features") if _is_same_table(args, role, r))]
    if role in ("graph", "points") or name in ("encoding", "node_column"):
        roles.append("")
    return next((values[role] for role in roles if role in values), None)


def source_for(args: Namespace, role: str) -> Source:
    names = "format", "header", "sep", "encoding", "sheet"
    given = {name: value for name in names if (value := setting(args, name, role)) is not None}
    prefix = role if role in ("labels", "features") else ""
    return Source(Path(getattr(args, role)), **given, role=prefix)


def describe(graph: nx.Graph | Edges, weight: str | None) -> str:
    if isinstance(graph, Edges):
        n_edges = len(graph.frame)
        numeric = {*graph.frame.select_dtypes(float).dropna(axis=1, how="all")}
    else:
        n_edges = graph.number_of_edges()
        values = (item for *_, data in graph.edges(data=True) for item in data.items())
        numeric = {name for name, value in values if isinstance(value, int | float)}
    size = f"{len(graph.nodes):,} nodes, {n_edges:,} edges"
    if weight in numeric:
        return f"{size}, weighted"
    if weight and numeric:
        return f"{size}, unweighted (--weight could use: {', '.join(sorted(numeric)[:5])})"
    return f"{size}, unweighted"


def _is_same_table(args: Namespace, role: str, other: str) -> bool:
    if role not in ("labels", "features"):
        return False
    with suppress(OSError, TypeError):
        return os.path.samefile(getattr(args, role), getattr(args, other))
    return False


def _attributes(graph: nx.Graph | Edges) -> list[str]:
    if isinstance(graph, Edges):
        return []
    return sorted({name for _, data in graph.nodes(data=True) for name in data})


def _read_graph(
    args: Namespace, weight: str | None, columns: Sequence[str]
) -> tuple[nx.Graph | Edges, str]:
    file = source_for(args, "graph")
    if file.kind not in DOCUMENTS:
        if args.node_key:
            raise AnisodiffError(f"The nodes of {file.path} have no attributes for --node-key.")
        edges = read_edges(file, weight, args.source, args.target)
        return edges, edges.account
    document = read_document(file, weight)
    G, key = name_nodes(file, document, args.node_key)
    by_table = not args.node_key and args.labels not in _attributes(G)
    if by_table and (other := _key_used_by_labels(G, args, columns)):
        G, key = name_nodes(file, document, other)
    kind = "directed" if G.is_directed() else "undirected"
    return G, f"{DOCUMENTS[file.kind][0]}, {kind}; nodes: {key}"


def _key_used_by_labels(G: nx.Graph, args: Namespace, columns: Sequence[str]) -> str | None:
    """A graph file may give a node both a number and a name, and a table may use either."""
    if not os.path.isfile(args.labels):  # A pipe can be read only once.
        return None
    node_column = setting(args, "node_column", "labels")
    ids = {*read_known(source_for(args, "labels"), (), columns, node_column).values.index}
    if not ids.isdisjoint(G):
        return None
    for key in "id", "label", "name":
        names = {str(name) for name in nx.get_node_attributes(G, key).values()}
        if len(names) == len(G) and not ids.isdisjoint(names):
            return key
    return None


def _read_features(
    args: Namespace, nodes: dict[str, Any], answers: pd.DataFrame, known: Known | None
) -> tuple[list[str], Any, str]:
    file, key = source_for(args, "features"), setting(args, "node_column", "features")
    ignore: list[Any] = [*args.ignore]
    if known and known.found and _is_same_table(args, "labels", "features"):
        table, place = known.found.table, known.found.key
        if table.source.sheet == file.sheet:
            key = False if place is None else table.reference(place)
            ignore += map(table.reference, known.columns)
    return read_descriptions(file, nodes, key, ignore, answers=answers)
