"""What `forecast` and its model share: read the past as of a date, and answer for that date."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from ..adapters.base import Adapter, NumberedAdapter
from ..adapters.frames import IN_ORDER, as_pandas, plain
from ..adapters.labels import to_classes
from ..adapters.nodes import to_rows
from ..adapters.question import Given, Known, Question
from ..adapters.reading import Reading, Settings
from ..adapters.values import MAX_VALUE
from ..data import Data
from ..data.clock import Clock, Horizon
from ..data.columns import check_filled
from ..data.names import spelling, text_of
from ..errors import AnisodiffError, warn
from ..forecasting import Forecaster, History, Outlook, Past, Tested
from ..graph import Graph
from ..linalg.matrices import Csr, Floats, Ints
from ..method import Method
from ..model import Prediction
from ..prepared import read
from ..results.forecasts import ClassForecast, Forecast, NumberForecast
from ..split import Sampling
from ..tasks import Classes, Numbers, Task, check_size
from ..trust.warnings import MANY_VALUES
from .call import Output
from .stages import anonymous

JobName = Literal["propagate", "regress", None]


@dataclass(frozen=True, eq=False, kw_only=True)
class Foresight:
    """What the model of a forecast holds, beside what every model does."""

    forecaster: Forecaster
    tested: Tested
    clock: Clock
    horizon: Horizon
    #: Whether any edge had a time.
    dated: bool
    #: When the last row that it learned from became known.
    learned_until: float

    @classmethod
    def of(cls, fit: Outlook) -> Self:
        history, (backtest, held_out) = fit.past.history, fit.tested
        return cls(
            forecaster=fit.forecaster,
            tested=Tested(backtest, anonymous(held_out, blank=True)),
            clock=fit.past.timeline.clock,
            horizon=history.horizon,
            dated=bool(np.isfinite(fit.past.came).any()),
            learned_until=float(history.known_at[-1]),
        )

    def check(self, asked: "Asked") -> None:
        """Stop if something that the fit read is lacking."""
        past, summaries = asked.past, self.forecaster.summaries
        own, relations = summaries.description, summaries.relations
        described = own.encoder or own.dates or any(any(r.far_columns.values()) for r in relations)
        for name, needed, given in [
            ("features", described, past.table),
            ("edge_type", any(r.layer.type for r in relations), past.links.type_names),
            ("edge_features", any(r.columns for r in relations), past.links.table is not None),
            ("edge_time", self.dated, np.isfinite(past.came).any() or not len(past.came)),
        ]:
            if needed and not given:
                raise AnisodiffError(f"The model was fitted with {name}, so pass {name}= too.")
        if own.encoder and past.table:
            check_filled(own.encoder.columns or [], past.table.values)
        if asked.at < self.learned_until:
            asked.notes.append(
                f"The model has learned from what happened until "
                f"{self.clock.text(self.learned_until)}, so this forecast for "
                f"{self.clock.text(asked.at)} has seen its future. Call forecast with that at."
            )
            warn(asked.notes[-1])


class Asked(NamedTuple):
    """A question about one date, and all that was known by then."""

    reading: Reading
    past: Past
    at: float
    nodes: Ints
    subject: str | None
    notes: list[str]
    output: Output


def read_past(
    G: Any,
    settings: Settings,
    given: Given,
    at: Any,
    horizon: Any,
    output: Output,
    *,
    job: JobName = None,
    model: Any = None,
) -> Asked:
    """A `model` brings its horizon, its classes or its units, and how its edges were read."""
    from ..adapters import history as tables  # they load pandas
    from ..adapters import times

    rows, among = tables.read_history(given.known), as_pandas(given.among)
    listed = [] if among is None or isinstance(among, str) else _listed(among)
    among = listed if listed and not hasattr(among, "shape") else among
    if model._foresight.clock.dates if model else times.is_length_of_time(horizon):
        rows = rows._replace(times=times.as_dates(rows.times))
    clocks, layout = [rows.times], model and model._layout
    if model:
        clocks.append(times.Times(np.zeros(0), model._foresight.clock, "the model"))
    if at is not None:
        clocks.append(times.read_times("at", [at], lambda _: "the forecast"))
    clock = times.one_clock(clocks)
    horizon = model._foresight.horizon if model else times.read_horizon(horizon, clock)
    known_at = horizon.after(rows.times.values)

    sure = known_at <= (np.inf if at is None else clocks[-1].values[0])
    named = tables.distinct_nodes(rows.nodes[sure])[1]
    unlinked = [*named, *(node for node in listed if not isinstance(node, bool))]
    reading = read(G, settings, set(named), layout, given.edge_time, unlinked)
    adapter, subject = reading.adapter, None
    if hasattr(adapter, "table_of"):
        said = among if isinstance(among, str) else model and model._options.get("among")
        subject = adapter.table_of(named, rows.nodes.name, said, listed)
    timeline = reading.timeline(given, subject, clocks, each_edge=True)[0]
    links: Any = timeline.links
    timeless = given.edge_time is None and timeline.edges is None and len(links.tails)
    if timeless and not hasattr(adapter, "arcs") and (not model or model._foresight.dated):
        times.check_timeless(adapter.edges.columns)
    if links.table is not None and (column := spelling(given.edge_time, links.table)) is not None:
        timeline = replace(timeline, links=replace(links, table=links.table.drop(columns=column)))
    t = float(known_at.max())
    if at is not None:
        t = float(clocks[-1].values[0])
    elif np.isfinite(timeline.latest):  # a window that reaches past the data may not be complete
        t = max(timeline.latest, float(rows.times.values.max()))

    def in_full(keys: list[Any]) -> list[Any]:
        return [k if subject is None or isinstance(k, tuple) else (subject, k) for k in keys]

    usable = np.flatnonzero(known_at <= t)
    codes, named = tables.distinct_nodes(rows.nodes.iloc[usable])
    places = tables.places_in(adapter, in_full(named))
    # A node's place in the graph may turn on later edges, and its name does not.
    ranks = np.argsort(
        np.argsort([text_of(adapter.nodes[place]) for place in places], kind="stable")
    )
    order = np.lexsort((ranks[codes], rows.times.values[usable]))
    usable, nodes = usable[order], places[codes[order]]
    dates = rows.times.values[usable]
    if not model and len(np.unique(dates)) < 2:
        raise AnisodiffError(_too_short(rows.times.values, len(usable), clock.text(t), clock))
    like = model._tasks[0] if model else None
    values, task = _values(adapter, nodes, rows.values.iloc[usable], job, like)
    history = _once_each(History(nodes, dates, values, task, horizon), adapter, clock)
    past = Past(timeline, reading.features, history, reading.bare_graph.unit)

    if among is None or (subject and isinstance(among, str)):
        asked = _nodes_there(past, t)
        if subject:
            asked = np.intersect1d(asked, np.arange(adapter.size)[adapter.rows_named(subject)])
    else:
        mask = bool(listed) and isinstance(listed[0], bool)
        asked = to_rows(adapter, in_full(listed) if subject and not mask else among, "among")
    if not len(asked):
        raise AnisodiffError(f"No node is asked about at {clock.text(t)}. Name some in among.")
    check_size(adapter.size, len(task.names))
    notes = []
    if given.edge_time is None and len(past.came) and not np.isfinite(past.came).any():
        how = "from_tables(times=)" if subject else "edge_time="
        notes.append(
            "No edge has a time, so all are taken to have always been there. If some came later, "
            f"the backtest is too hopeful: date them with {how}."
        )
    destination = reading.live() if output.attribute else adapter
    output = output.checked(task.job, destination, Given(known=None), reading.attributes)
    return Asked(reading, past, t, asked, subject, notes, output)


def answer(
    asked: Asked,
    forecaster: Forecaster,
    options: dict[str, Any],
    tested: Tested | None = None,
) -> Forecast:
    """Unless it has been `tested`, the backtest runs when it is first needed."""
    reading, past, at, rows, subject, notes, output = asked
    history, nodes = past.history, [reading.adapter.nodes[row] for row in rows.tolist()]
    [evidence] = forecaster.summaries.at_dates(past, [(at, rows)])
    task, n = replace(history.task.subset(rows[:0]), n_nodes=len(rows)), len(rows)
    scores, everyone = forecaster.scores(evidence, task), np.ones(n, bool)
    data = Data(Graph(nodes, Csr((n, n)), reading.bare_graph.engine))
    fit = Outlook(
        data,
        task,
        Sampling(everyone),
        forecaster,  # type: ignore[arg-type]
        Prediction(scores=scores, values=scores, reached=everyone, converged=True, n_iter=1),
        borrowed=tested.held_out if tested else None,
        forecaster=forecaster,
        evidence=evidence,
        past=past,
        at=at,
        all_nodes=reading.adapter.nodes,
        seed=options["seed"],
        progress=output.progress,
    )
    if tested:
        fit.tested = tested
    question = Question(
        data=data,
        known=Known(tasks=[task], labelled=~everyone, table=np.full((n, 1), np.nan)),
        sampling=fit.sampling,
        window=np.arange(n),
        subject=subject,
        layout=reading.layout,
        notes=notes,
        adapter=reading.adapter,
        attributes=reading.attributes,
        left_out=frozenset(),
        options=options,
    )
    output.check_room(question)
    kind = ClassForecast if isinstance(task, Classes) else NumberForecast
    result = kind(Method.of(task.job, "auto", {}), question, fit)
    if output.attribute:
        output.write(reading.live(), result)
    return result


def _listed(among: Any) -> list[Any]:
    try:
        return [*map(plain, among)]
    except TypeError:
        return []  # reading it says what is wrong


def _too_short(times: Floats, n_usable: int, at: str, clock: Clock) -> str:
    if not np.ptp(times):
        return (
            f"history has one date, {clock.text(times[0])}. A forecast learns and is tested from "
            "date to date, so give it two or more. For labels of one time, use propagate."
        )
    return (
        f"A row of history becomes known one horizon after its date, and by {at} those of "
        f"{'only one date' if n_usable else 'no date'} had. It takes two: give a later at, or "
        "earlier rows."
    )


def _values(
    adapter: Adapter, nodes: Ints, cells: Any, job: str | None, like: Task | None
) -> tuple[np.ndarray, Task]:
    """The `cells`, which belong to these `nodes`, as they are and as a task."""
    from ..data.numbers import numbers_of  # loads pandas

    cells = cells.reset_index(drop=True).infer_objects()
    if (job := like.job if like else job) is None:
        numeric = cells.dtype.kind in "iuf" or isinstance(cells[0], Decimal)
        measured = numeric and (cells.nunique() >= MANY_VALUES or (numbers_of(cells) % 1).any())
        job = Numbers.job if measured else Classes.job
    if job == Classes.job:
        _, first, which = np.unique(cells.factorize()[0], return_index=True, return_inverse=True)
        distinct = cells[first].reset_index(drop=True).rename_axis(IN_ORDER)
        task = to_classes(_RowsOf(adapter, nodes[first]), distinct, like=like)
        task = replace(
            task, n_nodes=len(cells), rows=np.arange(len(cells)), given=task.given[which]
        )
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


def _nodes_there(past: Past, t: float) -> Ints:
    """Not a node that came later, or that only later edges tell of."""
    links, first = past.links, np.full(len(past), np.nan)
    for ends in links.tails, links.heads:
        np.fmin.at(first, ends, past.came)
    there = (past.timeline.nodes <= t) & ~(first > t)
    there[past.history.nodes] = True
    return np.flatnonzero(there)
