"""What the flags say about reading each file."""

import os
from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from ..io.sources import Source

#: The flags that say something of the nodes, by a file, an attribute or a column.
KNOWN_ROLES = ("labels", "negatives", "among", "only", "guesses", "time", "groups")
FILE_ROLES = ("graph", "points", *KNOWN_ROLES, "features")


def source_for(args: Namespace, role: str) -> Source:
    """A flag without a role is about the graph, or about every file. One file is read one way."""
    main = role in ("graph", "points")
    roles = [role, *(r for r in FILE_ROLES[2:] if not main and _same_file(args, role, r))]
    given = {}
    for name in "format", "header", "sep", "encoding", "sheet", "node_column":
        values = dict(getattr(args, name))
        general = [""] if main or name in ("encoding", "node_column") else []
        if said := [values[r] for r in roles + general if r in values]:
            given[name] = said[0]
    return Source(Path(getattr(args, role)), **given, role="" if main else role)


def same_table(args: Namespace, role: str, other: str) -> bool:
    if not _same_file(args, role, other):
        return False
    return source_for(args, role).sheet == source_for(args, other).sheet


def _same_file(args: Namespace, role: str, other: str) -> bool:
    with suppress(OSError, TypeError, AttributeError):
        return os.path.samefile(getattr(args, role), getattr(args, other))
    return False
