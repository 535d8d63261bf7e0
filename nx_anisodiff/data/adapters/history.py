"""Read a history: a table of nodes, dates, and what happened in the horizon after each."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data.tasks.history import History
from nx_anisodiff.graph.linalg.matrices import Ints, Mask

from ..clock import Clock, Horizon
from ..names import spelling, text_of
from ..numbers import numbers_of
from ..tasks import Classes, Numbers, Task
from ..tasks.base import MANY_VALUES
from .base import Adapter, NumberedAdapter
from .frames import IN_ORDER, as_ids, as_pandas, check_names, is_frame, is_missing, plain
from .labels import to_classes
from .times import Times, columns_of_dates, complete, read_times
from .values import MAX_VALUE

_USUAL_NAMES = {
    "time": ("time", "date", "timestamp"),
    "node": ("node", "id"),
    "value": ("value", "label", "target"),
}


class Rows(NamedTuple):
    """The user's cells."""

    nodes: pd.Series
    times: Times
    values: pd.Series

    def only(self, rows: Mask) -> "Rows":
        times = self.times._replace(values=self.times.values[rows])
        return Rows(self.nodes[rows], times, self.values[rows])

    def distinct_nodes(self) -> tuple[Ints, list[Any]]:
        """Each row's place among them, and the nodes."""
        return _distinct(self.nodes, "node")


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


def in_table(subject: str | None, keys: list[Any]) -> list[Any]:
    """The nodes of a database, which may have been named by their keys alone."""
    return [key if subject is None or isinstance(key, tuple) else (subject, key) for key in keys]


def to_history(
    adapter: Adapter,
    rows: Rows,
    horizon: Horizon,
    subject: str | None,
    job: str | None,
    like: Task | None,
) -> History:
    """In order of time. A model says what the task is to be `like`."""
    codes, keys = rows.distinct_nodes()
    adapter.check_keys(keys := in_table(subject, keys), "history")
    for lost in np.flatnonzero((places := adapter.rows_of(keys)) < 0):
        adapter.position(keys[lost], "history")
    # A node's place in the graph may turn on later edges, and its name does not.
    ranks = np.argsort([text_of(adapter.nodes[place]) for place in places]).argsort()
    order = np.lexsort((ranks[codes], rows.times.values))
    nodes, times = places[codes[order]], rows.times.values[order]
    values, task = _values(adapter, nodes, rows.values.iloc[order], job, like)
    return _once_each(History(nodes, times, values, task, horizon), adapter, rows.times.clock)


def _values(
    adapter: Adapter, nodes: Ints, cells: Any, job: str | None, like: Task | None
) -> tuple[np.ndarray, Task]:
    """The `cells`, which belong to these `nodes`, as they are and as a task."""
    cells = cells.reset_index(drop=True).infer_objects()
    if (job := job if like is None else like.job) is None:
        numeric = cells.dtype.kind in "iuf" or isinstance(cells[0], Decimal)
        measured = numeric and (cells.nunique() >= MANY_VALUES or (numbers_of(cells) % 1).any())
        job = Numbers.job if measured else Classes.job
    if job == Classes.job:
        _, first, which = np.unique(cells.factorize()[0], return_index=True, return_inverse=True)
        distinct = cells[first].reset_index(drop=True).rename_axis(IN_ORDER)
        task = to_classes(_RowsOf(adapter, nodes[first]), distinct, like=like).unplaced(which)
        return np.fromiter(task.names, object)[task.given], task
    numbers = numbers_of(cells)
    for row in np.flatnonzero(~(abs(numbers) <= MAX_VALUE))[:1]:
        raise AnisodiffError(
            f"history gives node {adapter.name(nodes[row])!r} the value {plain(cells[row])!r}, "
            "which is no finite number. Correct it, or for classes pass job='propagate'."
        )
    if isinstance(like, Numbers):
        return numbers, like.with_values(numbers[:, np.newaxis])
    return numbers, Numbers.standardized(numbers[:, np.newaxis], [0])


class _RowsOf(NumberedAdapter):
    """The rows of a history, which a message calls by their nodes."""

    def __init__(self, adapter: Adapter, nodes: Ints) -> None:
        self.nodes = [adapter.nodes[row] for row in nodes.tolist()]


def _once_each(history: History, adapter: Adapter, clock: Clock) -> History:
    nodes, times, given = history.nodes, history.times, history.task.given
    again = np.flatnonzero((np.diff(nodes) == 0) & (np.diff(times) == 0)) + 1
    for row in again[(given[again] != given[again - 1]).reshape(-1)][:1]:
        raise AnisodiffError(
            f"history gives node {adapter.name(nodes[row])!r} two values for "
            f"{clock.text(times[row])}. Keep one, or combine them."
        )
    return history.only(np.delete(np.arange(len(history)), again))


def _distinct(cells: pd.Series, what: str) -> tuple[Ints, list[Any]]:
    try:
        codes, distinct = pd.factorize(cells)
    except TypeError as error:
        raise AnisodiffError(f"history must have one {what} in each row: {error}.") from None
    return codes, distinct.tolist()
