"""What the summary says of a graph's edges."""

import shlex
import warnings
from collections.abc import Collection
from contextlib import suppress

import numpy as np
import pandas as pd

from ..adapters.base import Adapter, spelling
from ..data.edge_columns import EdgeColumn
from ..errors import AnisodiffError

_LISTED = 12


def describe(graph: Adapter, n_edges: int, weight: str | None) -> str:
    weighted = weight is not None and graph.has_edge_attribute(weight)
    weighted = weighted and graph.edge_columns([weight]).notna().any(axis=None)
    return f"{len(graph.nodes):,} nodes, {n_edges:,} edges, {'' if weighted else 'un'}weighted"


def unused_columns(graph: Adapter, used: Collection[str | None], flags: Collection[str]) -> str:
    """The edges' other columns or attributes, and which of them these `flags` could take."""
    present = graph.edge_attribute_names()
    taken = [spelling(name, present) for name in used]
    if not (names := [name for name in present if name not in taken]):
        return ""
    shown, more = names[:_LISTED], len(names) - _LISTED
    fact = "on the edges: " + ", ".join(map(str, shown))
    if more > 0:
        fact += f" and {more:,} more"
    columns = graph.edge_columns(shown if flags else [])
    numbers = columns.select_dtypes("number").dropna(axis=1, how="all")
    fit = [name for name, c in numbers.items() if c.min() >= 0 and 0 < c.max() < np.inf]
    if "--weight" in flags and fit:
        fact += f" (--weight could use: {', '.join(map(shlex.quote, fit))})"
    if "--edge-features" in flags and (fit := [n for n, c in columns.items() if _teaches(c)]):
        fact += f"\nto learn from them, add --edge-features {shlex.join(fit)}"
    return fact


def _teaches(column: pd.Series) -> bool:
    """Whether the library would take this column as a feature, and not drop or refuse it."""
    with warnings.catch_warnings(action="ignore"), suppress(AnisodiffError):
        return EdgeColumn.fit(column.name, column) is not None
    return False
