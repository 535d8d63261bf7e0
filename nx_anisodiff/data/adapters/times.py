"""Read when things happened: the times of nodes and of edges, a horizon, and a history."""

import re
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from contextlib import suppress
from datetime import timedelta
from decimal import Decimal
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, Mask

from ..cells import HAS_ZONE, ZONES, names_a_date, numbers_of, read_cells
from ..names import MISSING, spelling, text_of, words
from ..tasks import Classes, Numbers, Task
from ..tasks.base import MANY_VALUES
from ..tasks.history import History
from ..timeline import Clock, Horizon
from .base import Adapter
from .frames import (
    IN_ORDER,
    as_ids,
    as_pandas,
    as_series,
    check_names,
    factorized,
    is_frame,
    is_missing,
    plain,
)
from .labels import known_by_row, to_classes
from .values import MAX_VALUE

_SAMPLE, _YEARS = 200, np.arange(1500, 2200)
_OF_EDGES = " of the edges"
_MONTHS = re.compile(r"(\d+) ?(?:(M|MS|ME|(?i:months?))|(Y|(?i:years?)))")
_USUAL_NAMES = {
    "time": ("time", "date", "timestamp"),
    "node": ("node", "id"),
    "value": ("value", "label", "target"),
}
# Numbers under a name with one of these words may be times.
_TIME_WORDS = {"timestamp", "ts", "t", "year", "month", "week", "step"}


class Times(NamedTuple):
    """Seconds or plain numbers, with NaN in the gaps; and what they are called in a message."""

    values: Floats
    clock: Clock
    name: str


def read_times(name: str, cells: Iterable[object], owner: Callable[[int], str]) -> Times:
    """`owner` names what the cell at some place belongs to."""
    column = as_series(cells)
    column = column.astype(object) if column.dtype == "category" else column
    column = column.infer_objects().reset_index(drop=True).rename_axis("Row")
    found = read_cells(name, column, kind="number")
    unread = column[np.isnan(found.numbers)].dropna()
    for place, cell in unread.drop_duplicates().items():
        if text_of(cell).lower() not in MISSING:
            raise AnisodiffError(
                f"{name} gives {owner(place)} {cell!r}. Give it a date, such as 2024-06-01, or a "
                "number."
            )
    if np.isnan(found.numbers).all():
        raise AnisodiffError(f"{name} is empty. Give dates or numbers.")
    if found.kind == "date" and column.dtype.kind == "O":
        texts = column[~np.isnan(found.numbers)].drop_duplicates().map(text_of)
        if (zoned := texts.str.fullmatch(HAS_ZONE.pattern)).nunique() > 1:
            raise AnisodiffError(
                f"{name} has dates with a zone, such as {texts[zoned].iloc[0]!r}, and without, "
                f"such as {texts[~zoned].iloc[0]!r}. Give all of them a zone, or none."
            )
    return Times(found.numbers, Clock(found.kind == "date", found.unit == ZONES[True]), name)


def complete(times: Times, owner: Callable[[int], str], gaps: Mask | bool = True) -> Times:
    """Stop if one of the `gaps` has no time, since it might lie in the future."""
    if len(lacking := np.flatnonzero(np.isnan(times.values) & gaps)):
        raise AnisodiffError(
            f"{times.name} gives no date to {owner(int(lacking[0]))}"
            + f", nor to {len(lacking) - 1:,} more" * (len(lacking) > 1)
            + ". Fill it in, with an early date for what was always there, or drop what has none."
        )
    return times


def one_clock(times: Iterable[Times]) -> Clock:
    first, *others = times
    for other in others:
        if other.clock != first.clock:
            advice = "Give both as dates, or both as numbers."
            if other.clock.dates and first.clock.dates:
                advice = "Give both a zone, as with .dt.tz_localize('UTC'), or neither."
            advice += " Or pass edge_time=False." * other.name.endswith(_OF_EDGES)
            raise AnisodiffError(
                f"{first.name} has {first.clock}, and {other.name} has {other.clock}, so they "
                f"cannot be compared. {advice}"
            )
    return first.clock


def as_dates(times: Times) -> Times:
    """If they are numbers that a spreadsheet may have made of dates."""
    if times.clock.dates or (found := read_cells("date", pd.Series(times.values))).kind != "date":
        return times
    return Times(found.numbers, Clock(dates=True), times.name)


def like(other: Times, times: Times, years: bool) -> Times:
    """These times in the `other` ones' terms, where that leaves no doubt: as dates, or as years."""
    if other.clock.dates:
        return as_dates(times)
    if years and times.clock.dates and np.isin(other.values[~np.isnan(other.values)], _YEARS).all():
        return Times(times.clock.shown(times.values).year.to_numpy(float), other.clock, times.name)
    return times


def times_of_nodes(adapter: Adapter, given: object) -> Times:
    known = known_by_row(adapter, given, "time")
    rows, values = [*known], np.full(adapter.size, np.nan)
    found = read_times("time", [*known.values()], lambda i: f"node {adapter.name(rows[i])!r}")
    values[rows] = found.values
    return as_dates(found._replace(values=values))


def holds_dates(name: Hashable, cells: Iterable[object]) -> bool:
    """As a sample of the column shows."""
    if len(sample := as_series(cells).dropna().iloc[:_SAMPLE].infer_objects()):
        with suppress(AnisodiffError):  # it holds lists, or is no use for other reasons
            found = read_cells(None, sample)
            if found.kind == "number":  # its name may make dates of them
                found = read_cells(name, pd.Series(found.numbers))
            return found.kind == "date"
    return False


def only_one(dates: Sequence[Hashable], whose: str, how: str) -> Hashable | None:
    """The name of the column that says when each came, or None."""
    if len(dates) > 1:
        raise AnisodiffError(
            f"{whose} have several columns of dates, {dates[:6]}. Say which tells when each "
            f"came, as in {how.format(repr(dates[0]))}."
        )
    return dates[0] if dates else None


def times_of_edges(
    adapter: Adapter, name: object, features: Iterable[Hashable], taken: Collection[Hashable]
) -> Times | None:
    """By the column of this `name`, or else the only one of dates, first among the `features`."""
    if name is False or (name is None and hasattr(adapter, "arcs")):
        return None
    columns = adapter.edges.columns
    if name is None:
        dates = [own for own in columns if own not in taken and holds_dates(own, columns[own])]
        used = [own for own in features if own in dates]
        name = only_one(used or dates, "The edges", "edge_time={} (--edge-time), or say False")
        if name is None:
            return None
    if not isinstance(name, str | int) or (found := spelling(name, columns)) is None:
        raise AnisodiffError(
            f"edge_time must name a column or an attribute of the edges, which have "
            f"{[*columns][:20]}; got {name!r:.80}."
        )

    def edge(k: int) -> str:
        return f"edge {adapter.edge_name(k)!r}"

    return complete(read_times(f"column {found!r}{_OF_EDGES}", columns[found], edge), edge)


def is_length_of_time(horizon: object) -> bool:
    return not isinstance(horizon, Real) and bool(re.search("[a-zA-Z:]", str(horizon)))


def check_timeless(columns: Iterable[Hashable]) -> None:
    """Stop if edges that nothing dates have numbers that may be their times."""
    for name in columns:
        if names_a_date(name) or _TIME_WORDS.intersection(words(name)):
            raise AnisodiffError(
                f"If {name!r} says when each edge came, pass edge_time={name!r} (--edge-time). If "
                "they were always there, pass edge_time=False (--edge-time none)."
            )


def read_horizon(horizon: object, clock: Clock) -> Horizon:
    length, months = np.nan, 0
    with suppress(ValueError, TypeError, OverflowError):
        if not clock.dates:
            if isinstance(horizon, Real | str) and not isinstance(horizon, bool):
                length = float(horizon)
        elif isinstance(horizon, str) and (match := _MONTHS.fullmatch(horizon.strip())):
            months = int(match[1]) * (12 if match[3] else 1)
            length = months * 365.2425 / 12 * 86_400
        elif isinstance(horizon, str) and is_length_of_time(horizon):
            spelt = re.sub(r"(?i) ?(weeks?|w)\b", "W", re.sub(r"(?<=[\d ])d\b", "D", horizon))
            length = pd.Timedelta(spelt).total_seconds()
        elif isinstance(horizon, timedelta | np.timedelta64):
            length = pd.Timedelta(horizon).total_seconds()
    if not 0 < length < np.inf:
        form = "a length of time, such as '30D', '12h' or '3 months'"
        raise AnisodiffError(
            f"horizon must be {form if clock.dates else 'a number above 0'}, since the history "
            f"has {clock}; got {horizon!r}."
        )
    return Horizon(length, months)


class Rows(NamedTuple):
    """The user's cells."""

    nodes: pd.Series
    times: Times
    values: pd.Series

    def only(self, rows: Mask) -> "Rows":
        times = self.times._replace(values=self.times.values[rows])
        return Rows(self.nodes[rows], times, self.values[rows])

    def distinct_nodes(self) -> tuple[Ints, list[Hashable]]:
        """Each row's place among them, and the nodes."""
        codes, distinct = factorized(self.nodes, "history must have one node in each row")
        return codes, distinct.tolist()


def read_history(history: object) -> Rows:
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
    if table.shape[1] < 3:
        table = table.reset_index(None if None in levels else levels)
    found = columns_of_history(table)
    codes, distinct = factorized(table[found["value"]], "history must have one value in each row")
    table = table[~np.array([*map(is_missing, distinct), True])[codes]]
    if not len(table):
        raise AnisodiffError("history holds no value. Give a row for each node and past date.")

    def row(place: int) -> str:
        return f"{table.index.name or 'row'} {table.index.tolist()[place]!r}"

    nodes, values = (table[found[role]].reset_index(drop=True) for role in ("node", "value"))
    if nodes.isna().any():
        raise AnisodiffError(f"history has no node in {row(nodes.isna().argmax())}. Fill it in.")
    times = complete(read_times("history", table[found["time"]], row), row)
    return Rows(as_ids(nodes), times, values)


def columns_of_history(table: pd.DataFrame, node: str | None = None) -> dict[str, str]:
    """By their names. Else the time is the one column of dates, and the node comes first."""
    found = {}
    for role, names in _USUAL_NAMES.items():
        if spelt := [own for name in names if (own := spelling(name, table)) is not None]:
            found[role] = spelt[0]
    if node:
        found["node"] = node
    rest = [name for name in table if name not in found.values()]
    if "time" not in found:
        dates = [name for name in rest if holds_dates(name, table[name])]
        if len(dates) == 1:
            rest.remove(found.setdefault("time", dates[0]))
    lacking = [role for role in ("node", "value") if role not in found]
    if "time" not in found or (lacking and len(rest) != len(lacking)):
        raise AnisodiffError(
            f"The columns of history, {[*table][:10]}, do not show which holds the node, which the "
            "date and which the value. Call them node, time and value."
        )
    return found | dict(zip(lacking, rest, strict=False))


def in_table(subject: str | None, keys: list[Hashable]) -> list[Hashable]:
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
    places = adapter.all_rows_of(in_table(subject, keys), "history")
    # A node's place in the graph may turn on later edges, and its name does not.
    ranks = np.argsort([text_of(adapter.nodes[place]) for place in places]).argsort()
    order = np.lexsort((ranks[codes], rows.times.values))
    nodes, times = places[codes[order]], rows.times.values[order]
    values, task = _values(adapter, nodes, rows.values.iloc[order], job, like)
    again = np.flatnonzero((np.diff(nodes) == 0) & (np.diff(times) == 0)) + 1
    for row in again[(task.given[again] != task.given[again - 1]).reshape(-1)]:
        raise AnisodiffError(
            f"history gives node {adapter.name(nodes[row])!r} two values for "
            f"{rows.times.clock.text(times[row])}. Keep one, or combine them."
        )
    history = History(nodes, times, values, task, horizon)
    return history.only(np.delete(np.arange(len(history)), again))


def _values(
    adapter: Adapter, nodes: Ints, cells: pd.Series, job: str | None, like: Task | None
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
        owners = Adapter(adapter.nodes[row] for row in nodes[first])  # for a message to name
        task = to_classes(owners, distinct, like=like).unplaced(which)
        return np.fromiter(task.names, object)[task.given], task
    numbers = numbers_of(cells)
    for row in np.flatnonzero(~(abs(numbers) <= MAX_VALUE)):
        raise AnisodiffError(
            f"history gives node {adapter.name(nodes[row])!r} the value {plain(cells[row])!r}, "
            "which is no finite number. Correct it, or for classes pass job='propagate'."
        )
    if isinstance(like, Numbers):
        return numbers, like.with_values(numbers[:, np.newaxis])
    return numbers, Numbers.standardized(numbers[:, np.newaxis], [0])
