"""A copy of a graph with only such names and values as a file can hold."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any

import networkx as nx
import numpy as np

from ..errors import AnisodiffError
from .files import encode


def portable_copy(
    G: nx.Graph,
    node_reserved: Collection[str] = (),
    edge_reserved: Collection[str] = (),
    *,
    spell: Callable[[str], str] = str,
    nested: str | None = None,
) -> nx.Graph:
    """Copy `G` with text for nodes, and one plain type for each attribute.

    Attribute names pass through `spell`, and gain a ``_`` if they are reserved or taken.
    Dictionaries under the name `nested` are kept as they are.
    """
    nodes = node_texts(G)
    node_data = _portable([data for _, data in G.nodes(data=True)], node_reserved, spell, nested)
    edges = list(G.edges(data=True))
    edge_data = _portable([data for _, _, data in edges], edge_reserved, spell, nested)

    kinds = (nx.Graph, nx.DiGraph), (nx.MultiGraph, nx.MultiDiGraph)
    copy = kinds[G.is_multigraph()][G.is_directed()]()
    copy.add_nodes_from(zip(nodes, node_data, strict=True))
    copy.add_edges_from(
        (str(u), str(v), data) for (u, v, _), data in zip(edges, edge_data, strict=True)
    )
    return copy


def node_texts(nodes: Iterable[Hashable]) -> list[str]:
    """Each node as text, which must be fit to encode and tell it from the others."""
    by_text: dict[str, Hashable] = {}
    for node in nodes:
        if by_text.setdefault(str(node), node) is not node:
            raise AnisodiffError(
                f"A file cannot tell the nodes {by_text[str(node)]!r} and {node!r} apart. "
                "Rename one."
            )
    encode("".join(by_text))
    return list(by_text)


def _portable(
    records: list[dict[Any, Any]],
    reserved: Collection[str],
    spell: Callable[[str], str],
    nested: str | None,
) -> list[dict[str, Any]]:
    columns: dict[Any, dict[int, Any]] = defaultdict(dict)
    for i, record in enumerate(records):
        for name, value in record.items():
            if value is not None:
                columns[name][i] = (
                    value.tolist() if isinstance(value, np.generic | np.ndarray) else value
                )

    copies: list[dict[str, Any]] = [{} for _ in records]
    taken = set(reserved)
    for name, values in columns.items():
        kinds = set(map(type, values.values()))
        is_nested = name == nested and kinds == {dict}
        kind = dict if is_nested else _common_type(kinds)
        key = spell(str(name))
        while key in taken or (key == nested and not is_nested) or (key != name and key in columns):
            key += "_"
        taken.add(key)
        for i, value in values.items():
            copies[i][key] = kind(value)
        encode(key + "".join(map(str, values.values()) if kind is str else ()))
    return copies


def _common_type(kinds: set[type]) -> type:
    if kinds in ({bool}, {int}):
        return next(iter(kinds))
    return float if kinds <= {int, float} else str
