"""Read what `forecast` or its model is given into all that was known by one date."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff.data import Timeline
from nx_anisodiff.data.adapters.base import Adapter
from nx_anisodiff.data.adapters.frames import as_pandas, plain
from nx_anisodiff.data.adapters.history import Rows, in_table, read_history, to_history
from nx_anisodiff.data.adapters.nodes import to_rows
from nx_anisodiff.data.adapters.question import Given
from nx_anisodiff.data.adapters.reading import Reading, Settings
from nx_anisodiff.data.adapters.times import (
    Times,
    as_dates,
    check_timeless,
    is_length_of_time,
    one_clock,
    read_horizon,
    read_times,
)
from nx_anisodiff.data.clock import Horizon
from nx_anisodiff.data.names import spelling
from nx_anisodiff.data.tasks import check_size
from nx_anisodiff.graph.linalg.matrices import Ints
from nx_anisodiff.learn.forecasting import Past

from .call import Output
from .outlook import Asked
from .prepared import read

if TYPE_CHECKING:
    from .model import Model

_TIMELESS = (
    "No edge has a time, so all are taken to have always been there. If some came later, the "
    "backtest is too hopeful: date them."
)


def read_past(
    G: Any,
    settings: Settings,
    given: Given,
    at: Any,
    horizon: Any,
    output: Output,
    *,
    job: str | None = None,
    model: "Model | None" = None,
) -> Asked:
    """A `model` brings its horizon, its classes or its units, and how its edges were read."""
    rows, t, horizon = _on_one_clock(read_history(given.known), at, horizon, model)
    known_at, among = horizon.after(rows.times.values), as_pandas(given.among)
    if np.iterable(among) and not isinstance(among, str) and not hasattr(among, "shape"):
        among = list(among)
    named = rows.only(known_at <= (np.inf if t is None else t)).distinct_nodes()[1]
    listed = [] if isinstance(among, str) or not np.iterable(among) else [*map(plain, among)]
    listed = [node for node in listed if not isinstance(node, bool)]  # a mask names none

    layout = model._layout if model else None
    reading = read(G, settings, set(named), layout, given.edge_time, [*named, *listed])
    adapter, subject = reading.adapter, None
    if hasattr(adapter, "table_of"):
        said = among if isinstance(among, str) else model and model.options.get("among")
        subject = adapter.table_of([*named, *listed], rows.nodes.name, said)
        among = in_table(subject, listed) or (None if isinstance(among, str) else among)
    timeline, notes = _timeline(reading, given, subject, rows.times, model)
    if t is None and np.isfinite(timeline.latest):  # a window past the data may not be complete
        t = max(timeline.latest, float(rows.times.values.max()))
    t = float(known_at.max()) if t is None else t

    known = rows.only(known_at <= t)
    if not model and len(np.unique(known.times.values)) < 2:
        raise AnisodiffError(_too_short(rows.times, len(known.nodes), t))
    like = model._tasks[0] if model else None
    history = to_history(adapter, known, horizon, subject, job, like)
    check_size(adapter.size, len(history.task.names))
    past = Past(timeline, reading.features, history, reading.bare_graph.unit)
    asked = _there(past, t, adapter, subject) if among is None else to_rows(adapter, among, "among")
    if not len(asked):
        raise AnisodiffError(
            f"No node is asked about at {timeline.clock.text(t)}. Name some in among."
        )
    destination = reading.live() if output.attribute else adapter
    output = output.checked(history.task.job, destination, Given(known=None), reading.attributes)
    return Asked(reading, past, t, asked, subject, notes, output)


def _on_one_clock(
    rows: Rows, at: Any, horizon: Any, model: "Model | None"
) -> tuple[Rows, float | None, Horizon]:
    fitted = model._foresight if model else None
    if fitted.clock.dates if fitted else is_length_of_time(horizon):
        rows = rows._replace(times=as_dates(rows.times))
    others = [Times(np.zeros(0), fitted.clock, "the model")] if fitted else []
    others += [] if at is None else [read_times("at", [at], lambda _: "the forecast")]
    clock = one_clock([rows.times, *others])
    t = None if at is None else float(others[-1].values[0])
    return rows, t, fitted.horizon if fitted else read_horizon(horizon, clock)


def _timeline(
    reading: Reading, given: Given, subject: str | None, times: Times, model: "Model | None"
) -> tuple[Timeline, list[str]]:
    """With each edge apart; and what the report must say if none has a time."""
    timeline, adapter = reading.timeline(given, subject, times)[0], reading.adapter
    links = timeline.links
    assert links
    if links.table is not None and (column := spelling(given.edge_time, links.table)) is not None:
        timeline = replace(timeline, links=replace(links, table=links.table.drop(columns=column)))
    if given.edge_time is not None or not len(links.tails) or np.isfinite(timeline.latest):
        return timeline, []
    if hasattr(adapter, "check_timeless"):
        adapter.check_timeless(subject)
    elif not (model or hasattr(adapter, "arcs")):
        check_timeless(adapter.edges.columns)
    return timeline, [_TIMELESS]


def _too_short(times: Times, n_known: int, t: float) -> str:
    if not np.ptp(times.values):
        return (
            f"history has one date, {times.clock.text(times.values[0])}. A forecast learns from "
            "date to date, so give it two or more. For labels of one time, use propagate."
        )
    return (
        f"A row of history becomes known one horizon after its date, and by {times.clock.text(t)} "
        f"those of {'only one date' if n_known else 'no date'} had. It takes two: give a later "
        "at, or earlier rows."
    )


def _there(past: Past, t: float, adapter: Adapter, subject: str | None) -> Ints:
    """Not a node that came later, or that only later edges tell of."""
    links, first = past.links, np.full(len(past), np.nan)
    for ends in links.tails, links.heads:
        np.fmin.at(first, ends, past.came)
    there = (past.timeline.nodes <= t) & ~(first > t)
    there[past.history.nodes] = True
    rows = np.arange(len(past))[(subject and adapter.rows_named(subject)) or slice(None)]
    return rows[there[rows]]
