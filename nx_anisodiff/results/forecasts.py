"""What `forecast` returns: the usual result, judged by a backtest."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.progress import running
from nx_anisodiff.data.timeline import Clock
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, divide, every_so_often
from nx_anisodiff.learn.forecasting import Figure, Outlook

from . import descending, largest_first
from .base import BaseResult, Columns, Suspect, whole_numbers
from .classes import Result
from .display import Table
from .estimate import Estimate
from .explanation import Explanation, clues
from .numbers import Estimates
from .report import Report
from .shift import Shift

if TYPE_CHECKING:
    import pandas as pd

_DATES_PRINTED, _NODES_FOR_A_WORTH = 12, 2000


class BacktestReport(Report):
    """The report of a forecast. It has the usual figures too, taken on the recent dates.

    Attributes
    ----------
    backtest : named tuple
        ``(metric, score, interval, baseline)``. The metric is ``"AUC"`` for two classes,
        ``"accuracy"`` for more, and ``"mean error"`` for numbers. `score` is that of the recent
        dates together, and `baseline` that of repeating each node's last known value. `interval`
        should hold the figure of the next date 95 times in 100, going by how those dates differ.

    Examples
    --------
    >>> import networkx as nx, nx_anisodiff as ad, pandas as pd
    >>> rows = [(node, day, node < 10) for node in range(20) for day in range(4)]
    >>> history = pd.DataFrame(rows, columns=["node", "time", "value"])
    >>> ad.forecast(nx.empty_graph(20), history, horizon=1).report().backtest[:2]
    ('AUC', 1.0)
    """

    def __init__(self, result: "Forecast", usual: Report) -> None:
        vars(self).update(vars(usual))
        backtest, clock = result._fit.tested.backtest, result._clock
        self.backtest: Figure = backtest.figure(backtest.metrics[0])
        metric, score, (low, high), baseline = self.backtest
        n = backtest.n_recent
        header = ["date", "nodes"]
        header += [name for own in backtest.metrics for name in (own, f"{own} of the last value")]
        times = backtest.times
        figures = backtest.by_date.reshape(len(times), len(header) - 2).T
        columns = backtest.sizes.tolist(), *figures.tolist()
        self._main = Table("", header, [*zip(clock.shown(times), *columns, strict=True)])
        rows = [*zip(map(clock.text, times), *columns, strict=True)]
        title = "By date" + f" (the last {_DATES_PRINTED})" * (len(rows) > _DATES_PRINTED)
        self._tables = [Table(title, header, rows[-_DATES_PRINTED:]), *usual._tables]
        if np.isnan(score):
            self.verdict = "The history is too short, or too uniform, to tell how good this is."
            self.notes = [self.verdict, *result._notes]
            return

        is_error = metric == "mean error"
        digits = ".4g" if is_error else ".3f"
        dates = f"the last {n} dates" if n > 1 else "the one date that could be tested"
        found = f"{metric} {score:{digits}} on {dates}"
        span = f"{low:{digits}} to {high:{digits}}"
        repeating = format(baseline, digits)
        estimate = f"{found} (95% interval for the next: {span})"
        plain = f"{metric} {repeating} by repeating each node's last value"
        self.summary = {"estimate": estimate, "baseline": plain}
        self._facts = {"Backtest": estimate, "Baseline": plain} | usual._facts
        self.verdict = (
            f"Forecasts from each date's own past had {found}, where repeating each node's last "
            f"value had {repeating}. Expect {span} at the next."
        )
        if (score >= baseline) if is_error else (score <= baseline):
            self.notes = ["The forecast is no better than each node's last value.", *usual.notes]


class Forecast(BaseResult):
    """What differs when the known values lie in the past of the very nodes that are asked about."""

    _fit: Outlook
    _has_columns = True

    @property
    def at(self) -> "pd.Timestamp | float":
        """The time at which the horizon begins."""
        return self._clock.shown(np.array([self._fit.at])).tolist()[0]

    def report(self) -> BacktestReport:
        """The backtest: how well each date of the history was foreseen from its own past."""
        return BacktestReport(self, super().report())  # type: ignore[misc]

    @cached_property
    def held_out(self) -> "pd.DataFrame":
        """The rows of the history, with their ``time``, and what was foreseen of each then."""
        history = self._fit.past.history
        blocks, scores = self._fit.foreseen
        columns = {
            "time": self._clock.shown(history.times).array,
            "label": history.values.tolist(),
            "fold": whole_numbers(blocks),
        }
        return self._table(columns | self._as_columns(scores), self._owners(history.nodes))

    def _suspects(self, n: int | None) -> Iterator[Suspect]:
        history = self._fit.past.history
        scores = self._fit.foreseen[1]
        surprise = np.nan_to_num(history.task.surprise(scores))
        rows = descending(surprise)[:n]
        dates = self._clock.shown(history.times[rows])
        names = zip(self._owners(history.nodes[rows]), dates, strict=True)
        given = history.values[rows].tolist()
        return map(Suspect, names, given, self._said(scores[rows]), surprise[rows].tolist())

    def explain(self, node: Hashable) -> Explanation:
        """What moved one node's forecast most, against a node that is usual in that respect."""
        adapter = self._question.adapter
        name = adapter.node(node, "node") if adapter else node
        if name not in self.nodes:
            raise AnisodiffError(f"There is no forecast for node {node!r}. Add it to among.")
        row = np.array([self.nodes.index(name)])
        moves = {thing: move[0] for thing, move in self._moves(row).items()}
        [answer] = self._answers(self._fit.prediction.scores[row])
        return Explanation(node=name, prediction=answer, evidence=clues(moves, self._fit.task))

    def _moves(self, rows: Ints) -> dict[str, Floats]:
        fit = self._fit
        with running("columns", fit.n_jobs):
            return fit.forecaster.moves(fit.evidence, rows, fit.task)

    @cached_property
    def _worth(self) -> dict[str, float]:
        """Another node's values lie twice as far off, squared, as the usual ones."""
        moves = self._moves(every_so_often(np.arange(len(self.nodes)), _NODES_FOR_A_WORTH))
        known = self._fit.past.history.task.known
        variance = known.var(axis=0).sum() if len(known) else 1
        squares = {name: (move**2).sum(axis=1).mean() for name, move in moves.items()}
        return largest_first({name: float(divide(2 * x, variance)) for name, x in squares.items()})

    @property
    def _clock(self) -> Clock:
        return self._fit.past.timeline.clock

    @cached_property
    def _shift(self) -> Shift:
        """The recent dates stand for the next as they are."""
        weights = self._fit.held_out.weights
        return Shift(
            plain_weights=weights,
            weights=weights,
            vouched_for=self._fit.open_nodes,
            vouching=weights > 0,
        )

    @property
    def _notes(self) -> list[str]:
        fitted = ["This is the backtest from when the model was fitted."]
        return fitted * bool(self._fit.borrowed) + self._question.notes

    def _facts(self) -> tuple[str, dict[str, str]]:
        return f"as of {self._clock.text(self._fit.at)}", super()._facts()[1]

    def _counts(self) -> dict[str, str]:
        history = self._fit.past.history
        at = self._clock.text(self._fit.at)
        return {
            "history": f"{len(history):,} rows used, of {len(np.unique(history.times)):,} dates",
            "forecast": f"for {len(self.nodes):,} nodes, as of {at}",
        }

    def _owners(self, rows: Ints) -> list[Hashable]:
        """The nodes in these rows of the whole graph."""
        return [self._fit.all_nodes[row] for row in rows.tolist()]


class ClassForecast(Forecast, Result):
    """A forecast of classes."""

    @cached_property
    def _estimate(self) -> Estimate:
        """Dates differ by more than the draw of their rows would explain."""
        found = super()._estimate
        low, high = self._fit.tested.backtest.figure("accuracy").interval
        return replace(found, interval=(min(low, found.interval[0]), max(high, found.interval[1])))


class NumberForecast(Forecast, Estimates):
    """A forecast of numbers."""

    def _as_columns(self, scores: Floats) -> Columns:
        return self._named("prediction", self._task.in_users_units(scores))
