"""What `forecast` returns: the usual result, judged by a backtest."""

from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.options import CountOrNone, check
from nx_anisodiff._utils.progress import running
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, divide, every_so_often
from nx_anisodiff.learn.forecasting import Outlook
from nx_anisodiff.learn.forecasting.forecaster import Figure

from .base import BaseResult, Suspect, column_names, largest_first
from .classes import Result
from .display import Table
from .estimate import Estimate
from .explanation import Explanation, clues
from .numbers import Estimates
from .report import Report
from .shift import Shift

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
        backtest, clock = result._fit.tested.backtest, result._fit.past.timeline.clock
        self.backtest: Figure = backtest.figure(backtest.metrics[0])
        (metric, score, (low, high), baseline), n = self.backtest, backtest.n_recent
        header = ["date", "nodes"]
        header += [name for own in backtest.metrics for name in (own, f"{own} of the last value")]
        figures = backtest.by_date.reshape(len(backtest.times), len(header) - 2).tolist()
        rows = [(size, *own) for size, own in zip(backtest.sizes.tolist(), figures, strict=True)]
        dated = zip(clock.shown(backtest.times), rows, strict=True)
        self._by_date = Table("", header, [(date, *row) for date, row in dated])
        latest = zip(backtest.times[-_DATES_PRINTED:], rows[-_DATES_PRINTED:], strict=True)
        title = "By date" + f" (the last {_DATES_PRINTED})" * (len(rows) > _DATES_PRINTED)
        self._tables = [Table(title, header, [(clock.text(t), *row) for t, row in latest])]
        self._tables += usual._tables
        if np.isnan(score):
            self.verdict = "The history is too short, or too uniform, to tell how good this is."
            self.notes = [self.verdict, *result._notes]
            return

        def shown(figure: float) -> str:
            return f"{figure:.3f}" if metric != "mean error" else f"{figure:.4g}"

        dates = f"the last {n} dates" if n > 1 else "the one date that could be tested"
        found = f"{metric} {shown(score)} on {dates}"
        span = f"{shown(low)} to {shown(high)}"
        self.summary = {
            "estimate": f"{found} (95% interval for the next: {span})",
            "baseline": f"{metric} {shown(baseline)} by repeating each node's last value",
        }
        self._facts = {"Backtest": self.summary["estimate"], "Baseline": self.summary["baseline"]}
        self._facts |= usual._facts
        self.verdict = (
            f"Forecasts from each date's own past had {found}, where repeating each node's last "
            f"value had {shown(baseline)}. Expect {span} at the next."
        )
        if (score >= baseline) if metric == "mean error" else (score <= baseline):
            self.notes = ["The forecast is no better than each node's last value.", *usual.notes]

    def to_pandas(self) -> Any:
        """The backtest.

        Returns
        -------
        pandas.DataFrame
            Indexed by date: the number of nodes, and each metric beside that of the last value.
        """
        return self._by_date.as_pandas()


class Forecast(BaseResult):
    """What differs when the known values lie in the past of the very nodes that are asked about."""

    _fit: Outlook

    @property
    def at(self) -> Any:
        """The time at which the horizon begins."""
        return self._fit.past.timeline.clock.shown(np.array([self._fit.at])).tolist()[0]

    def report(self) -> BacktestReport:
        """The backtest: how well each date of the history was foreseen from its own past."""
        return BacktestReport(self, super().report())  # type: ignore[misc]

    @cached_property
    def held_out(self) -> Any:
        """The rows of the history, with their ``time``, and what was foreseen of each then."""
        import pandas as pd

        history, (blocks, scores) = self._fit.past.history, self._fit.foreseen
        rows = np.arange(len(history))
        columns = {
            "time": self._fit.past.timeline.clock.shown(history.times).array,
            "label": history.values.tolist(),
            "fold": pd.array(np.where(blocks < 0, np.nan, blocks), "Int64"),
            "prediction": self._foreseen(rows),
        }
        if classes := getattr(self, "classes", None):
            columns |= zip(column_names("score_", classes), scores.T, strict=True)
        else:
            columns["prediction"] = np.array(columns["prediction"], float)
        return self._table(columns, self._owners(rows))

    def suspects(self, n: int | None = 10) -> list[Suspect]:
        """The rows of the history that the backtest foresaw worst, each by its node and date."""
        check("n", n, CountOrNone)
        history, clock = self._fit.past.history, self._fit.past.timeline.clock
        surprise = np.nan_to_num(history.task.surprise(self._fit.foreseen[1]))
        rows = np.argsort(-surprise, kind="stable")[:n]
        names = zip(self._owners(rows), clock.shown(history.times[rows]), strict=True)
        given = history.values[rows].tolist()
        return [*map(Suspect, names, given, self._foreseen(rows), surprise[rows].tolist())]

    def explain(self, node: Hashable) -> Explanation:
        """What moved one node's forecast most, against a node that is usual in that respect."""
        adapter = self._question.adapter
        name = adapter.node(node, "node") if adapter else node
        if name not in self.nodes:
            raise AnisodiffError(f"There is no forecast for node {node!r}. Add it to among.")
        row = np.array([self.nodes.index(name)])
        moves = {thing: move[0] for thing, move in self._moves(row).items()}
        [answer], task = self._answers(self._fit.prediction.scores[row]), self._fit.task
        found = clues(moves, task)
        return Explanation(node=name, prediction=answer, exact=False, evidence=found, notes=[])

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
    def _has_columns(self) -> bool:
        return True

    @cached_property
    def _shift(self) -> Shift:
        """The recent dates stand for the next as they are."""
        return Shift.none(self._fit)

    @property
    def _notes(self) -> list[str]:
        fitted = ["This is the backtest from when the model was fitted."]
        return fitted * bool(self._fit.borrowed) + self._question.notes

    def _facts(self) -> tuple[str, dict[str, str]]:
        return f"as of {self._fit.past.timeline.clock.text(self._fit.at)}", super()._facts()[1]

    def _counts(self) -> dict[str, str]:
        history, at = self._fit.past.history, self._fit.past.timeline.clock.text(self._fit.at)
        return {
            "history": f"{len(history):,} rows used, of {len(np.unique(history.times)):,} dates",
            "forecast": f"for {len(self.nodes):,} nodes, as of {at}",
        }

    def _owners(self, rows: Ints) -> list[Hashable]:
        return [self._fit.all_nodes[node] for node in self._fit.past.history.nodes[rows].tolist()]

    def _foreseen(self, rows: Ints) -> list[Any]:
        return self._said(self._fit.foreseen[1][rows])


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
