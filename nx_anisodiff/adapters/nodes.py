"""Read a collection of nodes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..errors import AnisodiffError
from ..linalg.matrices import Ints, Mask
from .base import Adapter, plain


def to_mask(adapter: Adapter, nodes: Any, what: str) -> Mask:
    """Which nodes are among `nodes`, or marked True in a mask of them. None is all of them."""
    mask = np.full(len(adapter.nodes), nodes is None)
    if nodes is not None:
        mask[to_rows(adapter, nodes, what)] = True
    return mask


def to_rows(adapter: Adapter, nodes: Any, what: str) -> Ints:
    """The positions of these nodes, in their order and once each."""
    if isinstance(nodes, str) and (rows := adapter.rows_named(nodes)):
        return np.arange(adapter.size)[rows]
    if isinstance(nodes, str | bytes) or not isinstance(nodes, Iterable):
        raise AnisodiffError(
            f"{what} must be a collection of nodes, such as a list; got {nodes!r}."
        )
    if isinstance(nodes, list) and nodes and all(isinstance(x, bool | np.bool_) for x in nodes):
        nodes = np.array(nodes)
    if getattr(getattr(nodes, "dtype", None), "kind", "") == "b":
        flags: Any = nodes
        if hasattr(flags, "iloc"):
            nodes = flags.index[flags.to_numpy(bool, na_value=False)]
        elif flags.shape == (adapter.size,):
            return np.flatnonzero(flags)
        else:
            raise AnisodiffError(
                f"{what} holds {flags.size:,} truth values, and the graph has {adapter.size:,} "
                "nodes. Give one for each node, or list the nodes."
            )
    adapter.check_keys(keys := [*map(plain, nodes)], nodes, what)
    return np.array([*dict.fromkeys(adapter.position(node, what) for node in keys)], int)
