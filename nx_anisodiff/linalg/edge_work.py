"""The operations that the methods use on a quantity with a value on every edge."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .matrices import Csr, Floats


@dataclass(frozen=True, eq=False)
class EdgeWork:
    """In one process, a quantity is an array in the order of the graph's `edges`.

    On a cluster it stays on the workers, in pieces, so only these operations may look inside it.
    """

    #: Anything that has `edges`. The formulas are handed it as it is.
    graph: Any

    def apply(
        self, formula: Callable[..., Any], *arguments: Any, per_node: Sequence[Any] = ()
    ) -> Any:
        """``formula(graph, *arguments, *per_node)``, which must leave its arguments unchanged.

        On a cluster, `graph` is a part of the whole, and `per_node` has the rows of its nodes.
        """
        return formula(self.graph, *arguments, *per_node)

    def shared(self, q: Any) -> Any:
        """`q` made fit for further use, after a formula that has read the triangles."""
        return q

    def degree(self, q: Any) -> Floats:
        """Σ_j w_ij q_ij at each node."""
        return self.graph.edges.degree(q)

    def total(self, q: Any) -> float:
        """Σ w_ij q_ij over the edges."""
        return float((self.graph.edges.weights * q).sum())

    def largest(self, q: Any) -> float:
        return q.max(initial=0)

    def weights(self, q: Any) -> Csr:
        """W∘Q."""
        return self.graph.edges.weighted(q)
