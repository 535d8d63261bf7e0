"""What the results of all four calls share."""

from collections.abc import Hashable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from ..learning.prediction import Prediction
from ..linalg.matrices import Mask


class BaseResult:
    def __init__(
        self,
        nodes: Sequence[Hashable],
        prediction: Prediction,
        labelled: Mask,
        method: str,
        options: dict[str, Any],
    ) -> None:
        self._nodes, self._reached = nodes, prediction.reached
        self.labelled, self.method, self.options = labelled, method, options
        self.chosen: str = prediction.account.chosen if prediction.account else method
        self.converged = bool(prediction.converged)

    # A list takes many times the memory of an array, so a huge graph pays only if it is used.
    @cached_property
    def nodes(self) -> list[Hashable]:
        return list(self._nodes)

    def _table(self, columns: dict[str, Any]) -> Any:
        """A DataFrame indexed by node. A list of mixed types keeps them as they are."""
        import pandas as pd

        index = pd.Index(self.nodes, object, name="node", tupleize_cols=False)
        with suppress(UnicodeEncodeError):  # Arrow's text cannot hold a lone surrogate
            index = index.infer_objects()
        for name, column in columns.items():
            # Left to itself, pandas would turn whole-number classes into floats beside a None.
            mixed = isinstance(column, list) and len(set(map(type, column))) > 1
            columns[name] = pd.Series(column, index, object if mixed else None, copy=True)
        return pd.DataFrame(columns, index)

    def _summary(self, given: str, *lines: str) -> str:
        n, n_unreached = len(self._reached), int((~self._reached).sum())
        head = f"{type(self).__name__} of {self.method!r} on {n:,} nodes, {given}"
        facts = [*lines[:1], f"chosen: {self.chosen}" * (self.chosen != self.method), *lines[1:]]
        facts.append(f"not reached by any label: {n_unreached:,}" * bool(n_unreached))
        facts.append("not converged" * (not self.converged))
        return "\n  ".join([head, *filter(None, facts)])


def column_names(prefix: str, names: list[Hashable]) -> list[str]:
    """Distinct names for the columns of these classes, though 1 and "1" read the same."""
    texts = [str(name) for name in names]
    return [
        prefix + text for text in (texts if len(set(texts)) == len(texts) else map(repr, names))
    ]
