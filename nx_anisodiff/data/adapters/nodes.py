"""Read a collection of nodes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import Ints, Mask

from .base import Adapter
from .frames import as_pandas, is_missing, plain
from .labels import known_by_row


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
    if isinstance(nodes, str | bytes) or not isinstance(nodes := as_pandas(nodes), Iterable):
        raise AnisodiffError(
            f"{what} must be a collection of nodes, such as a list; got {nodes!r}."
        )
    keys = [plain(node) for node in nodes if not is_missing(node)]
    if keys and all(isinstance(key, bool) for key in keys):
        flags = known_by_row(adapter, nodes, what)
        return np.array([row for row in flags if flags[row]], int)
    adapter.check_keys(keys, what)
    return np.array([*dict.fromkeys(adapter.position(node, what) for node in keys)], int)
