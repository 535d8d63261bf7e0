"""Edges as a list of pairs or as an ``edge_index`` array, which are read as a table of edges."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from scipy import sparse

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import is_whole

from .frames import is_frame

# An array whose largest number leaves more nodes than this without an edge holds ids, not places.
_MAX_UNUSED_NUMBERS = 1_000_000


def is_edge_index(G: Any) -> bool:
    """Whether `G` holds whole numbers in two rows or two columns. A square may be an adjacency."""
    if sparse.issparse(G) or is_frame(G) or not hasattr(G, "__array__"):
        return False
    shape = tuple(getattr(G, "shape", ()))
    return len(shape) == 2 and shape.count(2) == 1 and np.asarray(G).dtype.kind in "iu"


def is_list_of_pairs(G: Any) -> bool:
    """Whether `G` lists pairs of nodes. Pairs with fractions are more likely to be points."""
    if not isinstance(G, list | tuple):
        return False
    if not all(isinstance(pair, list | tuple) and len(pair) == 2 for pair in G):
        return False
    return not any(isinstance(end, float | np.floating) and end % 1 > 0 for p in G for end in p)


def as_edge_frame(pairs: Any) -> Any:
    import pandas as pd

    if not isinstance(pairs, list | tuple):
        pairs = np.asarray(pairs)
        pairs = pairs if pairs.shape[1] == 2 else pairs.T
    return pd.DataFrame(pairs, columns=["source", "target"])


def node_numbers(edges: Any, more_nodes: Iterable[Hashable]) -> range:
    """The nodes of an ``edge_index``: all from 0 to the largest, as the rows of an array are."""
    numbers = edges.to_numpy()
    more: list[Any] = [node for node in more_nodes if is_whole(node)]
    least, largest = numbers.min(initial=0), max([int(numbers.max(initial=0)), *more])
    if least < 0 or largest > numbers.size + len(more) + _MAX_UNUSED_NUMBERS:
        raise AnisodiffError(
            f"An edge_index array numbers the nodes from 0, but this one has {least or largest}. "
            "If these are ids, pass a list of pairs, or a DataFrame with 'source' and 'target'."
        )
    return range(largest + 1 if numbers.size or more else 0)
