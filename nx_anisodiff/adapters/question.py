"""What a call is told, before and after it is read."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..data import Data, Layout
from ..linalg.matrices import Floats, Ints, Mask
from ..split import Sampling
from .base import Adapter

Names = frozenset[Hashable]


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
    #: The arguments that would give the same answer again.
    options: dict[str, Any] = field(default_factory=dict)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"adapter": None}
