"""What the rest of the package needs from a user's graph, whichever library it comes from."""

import array
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from ..errors import AnisodiffError
from ..linalg.matrices import Csr, Floats


class Adapter(ABC):
    """A live view of the user's graph. Only `write` changes it."""

    nodes: Sequence[Hashable]
    holds_attributes = True

    @abstractmethod
    def arcs(self, weight: Hashable | None) -> tuple[Csr, bool]:
        """The checked weights, and whether they are directed. If not, they are symmetric.

        The matrix may hold parallel entries, self-loops and zeros, and may be the user's own.
        """

    @abstractmethod
    def find(self, key: Any) -> int | None:
        """The position of the node that `key` stands for, if there is one."""

    @abstractmethod
    def attribute(self, name: str) -> list[Any] | None:
        """Each node's value (None where it has none), or None if no node has the attribute."""

    @abstractmethod
    def attribute_names(self) -> set[Any]:
        """The names of all node attributes."""

    @abstractmethod
    def write(self, columns: Mapping[str, list[Any]], remove: set[str]) -> None:
        """Remove some node attributes, then set others. A value of None means no value."""

    def position(self, key: Any, what: str) -> int:
        """Like `find`, but an unknown node in the argument called `what` is an error."""
        found = self.find(key)
        if found is None:
            raise AnisodiffError(
                f"{what} names node {key!r}, which is not in the graph. {self._advice(key)}"
            )
        return found

    def require_attribute(self, name: str, what: str) -> list[Any]:
        """Like `attribute`, but it is an error if no node has it."""
        values = self.attribute(name)
        if values is None:
            names = ", ".join(sorted(map(repr, self.attribute_names()))[:20])
            raise AnisodiffError(
                f"{what} names the attribute {name!r}, which no node has. "
                + (f"The nodes have: {names}." if names else "Pass the values themselves instead.")
            )
        return values

    def _advice(self, key: Any) -> str:
        twin: Any = str(key)
        if isinstance(key, str):
            twin = int(key) if key.removeprefix("-").isdecimal() and len(key) < 100 else key
        if self.find(twin) is not None:
            return (
                f"There is a node {twin!r}: convert the keys from "
                f"{type(key).__name__} to {type(twin).__name__}."
            )
        return "Remove it, or add the node."


class NumberedAdapter(Adapter):
    """A graph whose nodes are 0, 1, 2, ..."""

    def find(self, key: Any) -> int | None:
        if isinstance(key, Integral) and not isinstance(key, bool):
            return int(key) if 0 <= int(key) < len(self.nodes) else None
        return None

    def _advice(self, key: Any) -> str:
        return f"{super()._advice(key)} Node indices run from 0 to {len(self.nodes) - 1}."


def checked_weights(values: Any, edge_at: Callable[[int], tuple[Any, Any]]) -> Floats:
    """Convert a list or array of weights to float64. None counts as 1."""
    if isinstance(values, np.ndarray):
        weights = values.astype(np.float64, copy=False)
    else:
        try:
            # Unlike NumPy, this refuses text such as "2".
            weights = np.frombuffer(array.array("d", values))
        except (TypeError, ValueError, OverflowError):
            weights = np.array([_as_weight(value) for value in values])

    if len(weights) and not 0 <= weights.min() <= weights.max() < np.inf:
        bad = int(np.argmin((weights >= 0) & (weights < np.inf)))
        value = values[bad].item() if isinstance(values[bad], np.generic) else values[bad]
        raise AnisodiffError(
            f"Edge {edge_at(bad)!r} has weight {value!r}. A weight must be a finite number, "
            "0 or more. Correct it, or pass weight=None to ignore the weights."
        )
    return weights


def _as_weight(value: Any) -> float:
    try:
        return 1.0 if value is None else array.array("d", [value])[0]
    except (TypeError, ValueError, OverflowError):
        return math.nan
