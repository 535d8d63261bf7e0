"""What a call is told, before and after it is read."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data import Sampling
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask

from .. import Data, Layout
from .base import Adapter

#: Columns of the nodes by their names, or places in a matrix; and other evidence as (kind, name).
Names = frozenset[Hashable]
EDGE_COLUMN, EDGE_TYPE, GUESSES = "the edges' column", "the edges of type", ("the", "guesses")


def of_kind(kind: str, names: Any) -> list[Any]:
    return [name[1] for name in names if isinstance(name, tuple) and name[:1] == (kind,)]


def vouched_for(keep: Any, names: list[Any]) -> set[str]:
    """Those of these names that `keep` means. The name of a table stands for all its parts."""
    if keep is None or isinstance(keep, bool):
        return {*map(str, names if keep else ())}
    texts, found = [*dict.fromkeys(map(str, names))], set()
    for entry in keep if isinstance(keep, Iterable) and not isinstance(keep, str) else [keep]:
        name = (".".join(map(str, entry)) if isinstance(entry, tuple) else str(entry)).casefold()
        if not (own := [text for text in texts if f"{text}.".casefold().startswith(f"{name}.")]):
            raise AnisodiffError(
                f"keep names {entry!r}, which is no column of the features or of the edges, and "
                f"no type of edges. It can name {texts[:20]}."
            )
        found.update(own)
    return found


def described(names: Sequence[Hashable]) -> str:
    texts = [f"{k} {name!r}" for k in (EDGE_TYPE, EDGE_COLUMN) for name in of_kind(k, names)]
    texts += [f"column {name!r}" for name in names if not isinstance(name, tuple)]
    texts += ["the guesses"] * (GUESSES in names)
    return ", ".join(texts[:8]) + f" and {len(texts) - 8} more" * (len(texts) > 8)


@dataclass(frozen=True, eq=False, kw_only=True)
class Given:
    """What is known, and how that came about, in the user's own forms."""

    known: Any
    negatives: Any = None
    guesses: Any = None
    priors: Mapping[Any, float] | None = None
    among: Any = None
    time: Any = None
    edge_time: Any = None
    groups: Any = None
    keep: Any = None
    #: The nodes to answer for, if not all.
    only: Any = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Known:
    #: One, unless columns of numbers are known at different nodes.
    tasks: list[Any]
    #: The nodes of which something was given.
    labelled: Mask
    #: The columns of the features that it was read from.
    spent: Names = frozenset()
    #: For numbers: the values as they were given, with NaN elsewhere; and the names of any columns.
    table: Floats | None = None
    names: list[Hashable] | None = None


@dataclass(eq=False, kw_only=True)
class Question:
    data: Data
    known: Known
    sampling: Sampling
    #: The nodes that the answer has rows for.
    window: slice | Ints
    #: The table of a database that they belong to.
    subject: str | None
    layout: Layout
    #: What the report must say of how the input was read.
    notes: list[str]
    #: The user's graph, to find nodes by. A pickle leaves it behind.
    adapter: Adapter | None
    #: The node attributes that were named as features, and the columns that were not used as such.
    attributes: list[str]
    left_out: Names
    #: Why the held-out labels may flatter the answer, if they may.
    doubt: str | None = None
    #: The arguments that would give the same answer again.
    options: dict[str, Any] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"adapter": None}
