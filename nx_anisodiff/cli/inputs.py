"""From the input flags to a graph, its labels and its features."""

import os
from argparse import Namespace
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import networkx as nx

from .. import io
from ..errors import AnisodiffError


@dataclass(frozen=True)
class Inputs:
    G: nx.Graph
    labels: str | dict[Hashable, str]
    features: Any
    weight: str | None


def load(args: Namespace) -> Inputs:
    weight = None if args.unweighted else args.weight or "weight"
    G = io.read_graph(args.graph, weight=weight, node_key=args.node_key)
    attributes = sorted({name for _, data in G.nodes(data=True) for name in data})
    from_file = args.labels not in attributes
    if from_file and not os.path.exists(args.labels):
        raise AnisodiffError(
            f"--labels {args.labels} is neither a file nor a node attribute of {args.graph}."
            + (f" Its attributes are {attributes[:20]}." if attributes else "")
        )
    if from_file and attributes and not args.node_key and (key := _key_used_by_labels(G, args)):
        G = io.read_graph(args.graph, weight=weight, node_key=key)

    features = None
    if args.features:
        features = io.read_features(args.features, G, ignore=args.ignore)
        G.add_nodes_from(features)  # An edge list cannot hold the nodes that have no edge.
    labels = args.labels
    if from_file:
        labels = io.read_labels(labels, None if args.add_nodes else G, column=args.label_column)
        G.add_nodes_from(labels)
    return Inputs(G, labels, features, weight)


def _key_used_by_labels(G: nx.Graph, args: Namespace) -> str | None:
    """A graph file may give a node both a number and a name, and a table may use either."""
    if not os.path.isfile(args.labels):  # A pipe can be read only once.
        return None
    ids = io.read_labels(args.labels, column=args.label_column).keys()
    if not ids.isdisjoint(G):
        return None
    for key in "id", "label", "name":
        names = {str(name) for name in nx.get_node_attributes(G, key).values()}
        if len(names) == len(G) and not ids.isdisjoint(names):
            return key
    return None
