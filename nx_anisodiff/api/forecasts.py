"""`forecast`: what will happen to each node in the time ahead, from all that is known by a date."""

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError, warn
from nx_anisodiff._utils.options import Seed, check
from nx_anisodiff._utils.progress import running
from nx_anisodiff.data import Data, Sampling, Timeline
from nx_anisodiff.data.adapters.base import Adapter
from nx_anisodiff.data.adapters.frames import as_pandas, plain
from nx_anisodiff.data.adapters.labels import to_rows
from nx_anisodiff.data.adapters.reading import Given, Known, Question, Reading, Settings
from nx_anisodiff.data.adapters.times import (
    Rows,
    Times,
    as_dates,
    check_timeless,
    in_table,
    is_length_of_time,
    one_clock,
    read_history,
    read_horizon,
    read_times,
    to_history,
)
from nx_anisodiff.data.adapters.writing import PREDICTION, WriteScores
from nx_anisodiff.data.names import spelling
from nx_anisodiff.data.tasks import Classes, check_size
from nx_anisodiff.data.timeline import Horizon
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.graph.linalg.matrices import Csr, Ints
from nx_anisodiff.learn import Prediction
from nx_anisodiff.learn.forecasting import Forecaster, Outlook, Past, Tested
from nx_anisodiff.learn.method import Method
from nx_anisodiff.results.forecasts import ClassForecast, Forecast, NumberForecast

from .perform import Output
from .prepared import read

if TYPE_CHECKING:
    from .model import Model


JobName = Literal["propagate", "regress", None]

_TIMELESS = (
    "No edge has a time, so all are taken to have always been there. If some came later, the "
    "backtest is too hopeful: date them."
)


def forecast(
    G: object,
    history: object,
    horizon: Any,
    *,
    at: object = None,
    among: object = None,
    features: object = None,
    weight: Hashable | None = "weight",
    directed: bool | None = None,
    edge_type: Hashable | None = None,
    edge_features: object = None,
    edge_time: Hashable | None = None,
    job: JobName = None,
    attribute: str | None = PREDICTION,
    write_scores: WriteScores = "columns",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    """Predict what will happen to each node in the `horizon` after `at`, from what came before.

    Parameters
    ----------
    G : graph, table of edges, Database or PreparedGraph
        Of any kind that `propagate` takes, with all its edges. Each date sees only its own past.
    history : table
        The columns ``node``, ``time`` and ``value``: what happened to that node in the horizon
        after that time. A row is used only once its horizon has passed, and two dates must have.
        Three columns may have other names, if one holds dates and the node comes before the value.
        For a Database, a node may be just its key.
    horizon : str, timedelta or number
        Such as ``"30D"``, ``"12h"`` or ``"3 months"``. Where the times are numbers, a number.
    at : date or number, optional
        When the forecast is made. Nothing later is used. By default it is the latest time of an
        edge or a row; and if no edge has one, the end of the history's last horizon.
    among : collection of nodes, optional
        The nodes to answer for, or the name of a table. By default, all that were there by `at`.
    features : DataFrame, str, list of str, mapping or matrix, optional
        As for `propagate`. They are taken to have held at every date, so put what changes on dated
        edges. A date counts as its age, and as a gap until it has come.
    weight, directed, edge_type, edge_features
        As for `propagate`. The columns of the edges are summed up at each node, the recent ones
        counting most.
    edge_time : str or False, optional
        The column or attribute that says when each edge came. By default it is the edges' only
        column of dates. False says that they were always there. A Database has its own ``times``.
    job : {"propagate", "regress"}, optional
        Whether the values are classes or numbers. By default they are classes, unless they are
        numbers of which some are not whole, or 15 or more differ.
    attribute, write_scores, seed, n_jobs, progress
        As for `propagate`. Only the nodes that are answered for are written to.

    Returns
    -------
    Result or Estimates
        With a row for each node that was asked about, and the time as ``at``. Its ``report()`` is
        a backtest by date, which is run when it is first needed. Its ``model`` forecasts from a
        later date with no training.

    Raises
    ------
    AnisodiffError
        If an edge or a row has no date, the horizon cannot be read, some dates have a zone and
        others none, the history has one date, or another input cannot be used.

    Notes
    -----
    Each row of the history is described as its node was at its date: by counts and means that fade
    with half-lives of 1, 4 and 16 horizons, of its own earlier values, of its edges' columns, and
    of the values near it. Trees and a ridge regression learn from these snapshots together.

    Examples
    --------
    >>> import pandas as pd, nx_anisodiff as ad
    >>> months = pd.date_range("2024-01-01", periods=6, freq="MS")
    >>> calls = [(n, "desk", months[n % 6]) for n in range(60)]
    >>> calls = pd.DataFrame(calls, columns=["source", "target", "when"])
    >>> rows = [(n, day, n % 6 == k) for n in range(60) for k, day in enumerate(months)]
    >>> history = pd.DataFrame(rows, columns=["node", "time", "value"])
    >>> result = ad.forecast(calls, history, "1 month", at="2024-06-01")
    >>> result.labels[5], result.labels[4]  # those who have just called
    (True, False)
    """
    settings = Settings(
        features=features,
        weight=weight,
        directed=directed,
        edge_type=edge_type,
        edge_features=edge_features,
    )
    output = Output(
        attribute=attribute, write_scores=write_scores, n_jobs=n_jobs, progress=progress
    )
    check("job", job, JobName)
    check("seed", seed, Seed)
    given = Given(known=history, among=among, edge_time=edge_time)
    with running("forecast", n_jobs, progress):
        asked = _read_past(G, settings, given, at, horizon, output, job=job)
        forecaster = Forecaster.fit(asked.past, asked.at, int(seed))
        options = asked.reading.settings.as_options() | {"seed": int(seed), "edge_time": edge_time}
        options["horizon"] = str(horizon) if asked.past.timeline.clock.dates else float(horizon)
        del options["symmetrize"]
        return _answer(asked, forecaster, options, output)


class _Asked(NamedTuple):
    """A question about one date, and all that was known by then."""

    reading: Reading
    past: Past
    at: float
    rows: Ints
    subject: str | None
    notes: list[str]


def forecast_again(
    model: "Model", G: object, settings: Settings, given: Given, at: object, output: Output
) -> Forecast:
    """What the `model` of a forecast predicts."""
    fitted = model._foresight
    assert fitted
    if given.guesses is not None:
        raise AnisodiffError("A forecast takes no guesses. Leave them out.")
    asked = _read_past(G, settings, given, at, None, output, model=model)
    fitted.check(asked.past)
    if asked.at < fitted.learned_until:
        note = (
            f"The model has learned from what happened until "
            f"{fitted.clock.text(fitted.learned_until)}, so this forecast for "
            f"{fitted.clock.text(asked.at)} has seen its future. Call forecast with that at."
        )
        asked.notes.append(note)
        warn(note)
    return _answer(asked, fitted.forecaster, model.options, output, fitted.tested)


def _answer(
    asked: _Asked,
    forecaster: Forecaster,
    options: dict[str, Any],
    output: Output,
    tested: Tested | None = None,
) -> Forecast:
    """Unless it has been `tested`, the backtest runs when it is first needed."""
    reading, past, at, rows, subject, notes = asked
    nodes = [reading.adapter.nodes[row] for row in rows.tolist()]
    n = len(rows)
    [evidence] = forecaster.summaries.at_dates(past, [(at, rows)])
    task = replace(past.history.task.subset(rows[:0]), n_nodes=n)
    scores = forecaster.scores(evidence, task)
    everyone = np.ones(n, bool)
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
    output.write(result)
    return result


def _read_past(
    G: object,
    settings: Settings,
    given: Given,
    at: object,
    horizon: object,
    output: Output,
    *,
    job: str | None = None,
    model: "Model | None" = None,
) -> _Asked:
    """A `model` brings its horizon, its classes or its units, and how its edges were read."""
    rows, t, span = _on_one_clock(read_history(given.known), at, horizon, model)
    known_at = span.after(rows.times.values)
    among = as_pandas(given.among)
    listed = []
    if np.iterable(among) and not isinstance(among, str):
        among = among if hasattr(among, "shape") else list(among)
        listed = [node for node in map(plain, among) if not isinstance(node, bool)]  # or a mask
    named = rows.only(known_at <= (np.inf if t is None else t)).distinct_nodes()[1]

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
    history = to_history(adapter, known, span, subject, job, like)
    check_size(adapter.size, len(history.task.names))
    past = Past(timeline, reading.features, history, reading.bare_graph.unit)
    asked = _there(past, t, adapter, subject) if among is None else to_rows(adapter, among, "among")
    if not len(asked):
        raise AnisodiffError(
            f"No node is asked about at {timeline.clock.text(t)}. Name some in among."
        )
    output.aim(history.task.job, reading, Given(known=None))
    return _Asked(reading, past, t, asked, subject, notes)


def _on_one_clock(
    rows: Rows, at: object, horizon: object, model: "Model | None"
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
    timeline = reading.timeline(given, subject, times)[0]
    adapter = reading.adapter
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
