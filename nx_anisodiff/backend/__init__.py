"""The NetworkX backend ``anisodiff``. NetworkX calls these functions; users do not."""

import math
from contextlib import suppress
from typing import Any

import networkx as nx

from . import centrality
from .centrality import eigenvector_centrality, katz_centrality, pagerank
from .classification import harmonic_function, local_and_global_consistency

__all__ = [
    "can_run",
    "convert_from_nx",
    "convert_to_nx",
    "eigenvector_centrality",
    "harmonic_function",
    "katz_centrality",
    "local_and_global_consistency",
    "pagerank",
]


def convert_from_nx(G: nx.Graph, **_: object) -> nx.Graph:
    """Keep the live graph, so that a label or a weight changed between two calls is seen."""
    # NetworkX is about to cache the result in this entry, and would warn each time it is reused.
    cache = getattr(G, "__networkx_cache__", None) or {}
    cache.get("backends", {}).pop("anisodiff", None)
    return G


def convert_to_nx(result: object, **_: object) -> object:
    """The backend has no types of its own to convert."""
    return result


def can_run(name: str, args: tuple[nx.Graph, ...], kwargs: dict[str, Any]) -> bool | str:
    """Leave to NetworkX a graph that it takes and this backend refuses, if it would be next.

    A centrality declines as it reads the graph, since looking first would double its time.
    """
    if hasattr(centrality, name):
        return True
    priority = nx.config.backend_priority
    preferred = "anisodiff" in priority.get(name, priority.algos)
    if not preferred or "method" in kwargs or "weight" in kwargs:
        return True  # the backend was asked for, and its own error says more
    G = args[0] if args else kwargs["G"]
    edge_data = (data for _, row in G.adjacency() for data in row.values())
    if G.is_multigraph():
        edge_data = (data for keyed in edge_data for data in keyed.values())
    with suppress(TypeError):
        if all(0 <= weight < math.inf for weight in {data.get("weight", 1) for data in edge_data}):
            return True
    return "an edge's weight is not a finite number of 0 or more"
