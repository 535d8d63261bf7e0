"""The NetworkX backend ``anisodiff``. NetworkX calls these functions; users do not."""

from typing import Any

import networkx as nx

from . import centrality
from .centrality import eigenvector_centrality, katz_centrality, pagerank
from .classification import can_classify, harmonic_function, local_and_global_consistency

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


def convert_from_nx(G: nx.Graph, **_: Any) -> nx.Graph:
    """Keep the live graph, so that a label or a weight changed between two calls is seen."""
    # NetworkX is about to cache the result in this entry, and would warn each time it is reused.
    cache = getattr(G, "__networkx_cache__", None) or {}
    cache.get("backends", {}).pop("anisodiff", None)
    return G


def convert_to_nx(result: Any, **_: Any) -> Any:
    """The backend has no types of its own to convert."""
    return result


def can_run(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool | str:
    """A centrality declines as it reads the graph, since looking first would double its time."""
    return hasattr(centrality, name) or can_classify(name, args, kwargs)
