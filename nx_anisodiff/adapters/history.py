"""Read a history: a table of nodes, dates, and what happened in the horizon after each."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.names import spelling
from ..errors import AnisodiffError
from ..linalg.matrices import Ints
from .base import Adapter
from .frames import IN_ORDER, as_ids, as_pandas, check_names, is_frame, is_missing
from .times import Times, columns_of_dates, complete, read_times

_USUAL_NAMES = {
    "time": ("time", "date", "timestamp"),
    "node": ("node", "id"),
    "value": ("value", "label", "target"),
}


class Rows(NamedTuple):
    """The user's cells. Each Series counts its rows from 0."""

    nodes: pd.Series
    times: Times
    values: pd.Series


def read_history(history: Any) -> Rows:
    """Without the rows that have no value."""
    table = as_pandas(history)
    table = table.to_frame() if isinstance(table, pd.Series) else table
    if not is_frame(table):
        raise AnisodiffError(
            "history must be a table with the columns node, time and value; got "
            f"{type(history).__name__}."
        )
    check_names(table, "history")
    levels = [name for name in table.index.names if name not in (IN_ORDER, *table)]
    if levels and table.shape[1] < 3:
        table = table.reset_index(None if None in levels else levels)
    found = columns_of_history(table)
    codes, distinct = _distinct(table[found["value"]], "value")
    table = table[~np.array([*map(is_missing, distinct), True])[codes]]
    if not len(table):
        raise AnisodiffError("history holds no value. Give a row for each node and past date.")

    def row(place: int) -> str:
        return f"{table.index.name or 'row'} {table.index.tolist()[place]!r}"

    nodes, values = (table[found[role]].reset_index(drop=True) for role in ("node", "value"))
    if nodes.isna().any():
        raise AnisodiffError(f"history has no node in {row(nodes.isna().argmax())}. Fill it in.")
    return Rows(
        as_ids(nodes), complete(read_times("history", table[found["time"]], row), row), values
    )


def columns_of_history(
    table: pd.DataFrame, said: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """By their names. Else the time is the one column of dates, and the node comes first."""
    found = {}
    for role, names in _USUAL_NAMES.items():
        if spelt := [own for name in names if (own := spelling(name, table)) is not None]:
            found[role] = spelt[0]
    found |= said or {}
    rest = [name for name in table if name not in found.values()]
    if "time" not in found and len(dates := columns_of_dates(table, rest)) == 1:
        rest.remove(found.setdefault("time", *dates))
    lacking = [role for role in ("node", "value") if role not in found]
    if "time" not in found or (lacking and len(rest) != len(lacking)):
        raise AnisodiffError(
            f"The columns of history, {[*table][:10]}, do not show which holds the node, which the "
            "date and which the value. Call them node, time and value."
        )
    return found | dict(zip(lacking, rest, strict=False))


def distinct_nodes(nodes: pd.Series) -> tuple[Ints, list[Any]]:
    return _distinct(nodes, "node")


def places_in(adapter: Adapter, nodes: list[Any]) -> Ints:
    """As in any table, 7 and "7" are one id."""
    adapter.check_keys(nodes, "history")
    if len(lost := np.flatnonzero((places := adapter.rows_of(nodes)) < 0)):
        adapter.position(nodes[lost[0]], "history")
    return places


def _distinct(cells: pd.Series, what: str) -> tuple[Ints, list[Any]]:
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError as error:
        raise AnisodiffError(f"history must have one {what} in each row: {error}.") from None
    return codes, distinct.tolist()
