"""Refuse at once a call that cannot fit into memory, where it would otherwise fail much later."""

from contextlib import suppress
from pathlib import Path

import numpy as np

from .errors import AnisodiffError

_TRIVIAL = 2**28
# Where the second version of Linux's control groups states a container's limit, and the first.
_CONTAINER_LIMITS = [
    Path("/sys/fs/cgroup/memory.max"),
    Path("/sys/fs/cgroup/memory/memory.limit_in_bytes"),
]


def check_memory(n_nodes: int, graph_bytes: int, n_columns: int, bytes_per_score: int) -> None:
    """The estimate is on the low side, so that nothing is refused that would have worked."""
    need = bytes_per_score * n_nodes * n_columns + graph_bytes
    if need > _TRIVIAL and not _can_hold(need):
        raise AnisodiffError(
            f"{n_nodes:,} nodes and {n_columns:,} classes or columns need at least "
            f"{need / 1e9:.1f} GB of memory, which is more than this process may use. Merge rare "
            "classes, work on a part of the graph, or use method='laplace', which needs the least."
        )


def _can_hold(n_bytes: int) -> bool:
    for limit in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no container, or one without a limit
            if n_bytes > int(limit.read_text()):
                return False
    try:
        np.empty(n_bytes, np.uint8)  # never touched, so it costs nothing
    except MemoryError:
        return False
    return True
