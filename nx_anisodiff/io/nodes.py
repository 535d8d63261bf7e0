"""Which of the user's nodes a text, or a row without an id, stands for."""

from collections.abc import Collection, Hashable, Iterable

import numpy as np
import pyarrow as pa

from ..errors import AnisodiffError
from .files import one_spelling
from .sources import Source

Nodes = dict[str, Hashable]


def nodes_by_text(nodes: Iterable[Hashable] | None) -> Nodes:
    if isinstance(nodes, str) or not isinstance(nodes, Iterable | None):
        raise AnisodiffError(f"nodes must be a graph or a list, got a {type(nodes).__name__}.")
    by_text: Nodes = {}
    for node in () if nodes is None else nodes:
        if (twin := by_text.setdefault(one_spelling(str(node)).strip(), node)) != node:
            raise AnisodiffError(f"A table cannot tell {twin!r} and {node!r} apart. Rename one.")
    return by_text


def numbered(source: Source, rows: np.ndarray, nodes: Collection[str]) -> list[str]:
    """Ids for rows that have none: from 0, or from 1 if the graph's nodes run from there."""
    start = int("0" not in nodes and str(rows[-1] + 1) in nodes)
    ids = pa.array(rows + start).cast(pa.string()).to_pylist()
    covered = {*ids} if nodes and len(rows) == rows[-1] + 1 else nodes
    if strays := [node for node in nodes if node not in covered]:
        raise AnisodiffError(
            f"{source.path} names no nodes, so its {len(rows):,} rows stand for nodes {start}, "
            f"{start + 1} and so on, but none is for node {strays[0]!r}. Add a column of nodes."
        )
    return ids
