"""What a model relies on in the edges, besides their columns."""

from collections.abc import Hashable
from dataclasses import dataclass

from nx_anisodiff._utils.errors import AnisodiffError


@dataclass(frozen=True)
class Layout:
    """The model of an older release knows none of it but, perhaps, that it needs direction."""

    #: For each table of edges, what its two ends are called, in lower case. A lone table is "".
    ends: dict[str, tuple[str, str]]
    #: The name of the weights, if they differ.
    weight: Hashable | None
    #: Whether anything was learned from the direction.
    directed: bool

    def turned(self, table: str, ends: tuple[str, str]) -> bool:
        """Whether the edges of this table, with ends of these names, point the other way."""
        tail, head = self.ends.get(table, (None, None))
        return ends[0] != ends[1] and (ends[0] == head or ends[1] == tail) and tail != head

    def check(self, now: "Layout", weighted: bool) -> None:
        """Stop if a graph, as it was read `now`, lacks what the fit had. Weights may be waived."""
        for table, ends in now.ends.items():
            if self.directed and self.turned(table, ends):
                raise AnisodiffError(
                    f"The model's edges went from {self.ends[table][0]!r} to "
                    f"{self.ends[table][1]!r}, and these go from "
                    f"{ends[0]!r} to {ends[1]!r}. Swap the two columns."
                )
        if weighted and self.weight is not None and now.weight is None:
            raise AnisodiffError(
                f"The model was fitted with the weights in {self.weight!r}, which these edges "
                "lack. Name theirs with weight=, or pass weight=None if they have none."
            )
        if self.directed and not now.directed:
            raise AnisodiffError(
                "The model uses the direction of the edges, and this graph has none. Pass a "
                "directed one, or fit a model with directed=False."
            )
