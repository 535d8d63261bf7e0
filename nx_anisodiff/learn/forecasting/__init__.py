"""Forecasting: learn from the history what follows a node's past, and test that on each date."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from nx_anisodiff._utils.progress import advance, running, stage
from nx_anisodiff._utils.threads import threads_for
from nx_anisodiff.data.tasks import Classes, Numbers, Task
from nx_anisodiff.data.tasks.history import History
from nx_anisodiff.data.tasks.metrics import outscoring
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, every_so_often, node_keys

from .. import Fit, HeldOut
from ..sources import Evidence
from ..split import growing_blocks
from ..stack import Recipe, Stack, for_learners
from ..surroundings import ASPECTS
from ..table import Table, can_teach, rows_of, stacked
from .events import Past
from .summaries import Summaries

# The last so many dates speak for the next, or more if it takes more to hold so many rows.
_RECENT_DATES, _RECENT_ROWS = 12, 1000
_ROWS_KEPT = 20_000
# At most so many rows, or numbers in them, are learned from. A rare class keeps all its rows.
_ROWS, _NUMBERS = 60_000, 30_000_000
_TREES = 96
# The oldest row counts this share as much as the newest.
_OLDEST = 0.25
# The future is noisy, and one node's rows repeat each other. So the learners' caution is this
# multiple of the root of the number of rows.
_CAUTION = 0.3


class Figure(NamedTuple):
    """One measure on the recent dates; where it should lie at the next; and the baseline's."""

    metric: str
    score: float
    interval: tuple[float, float]
    baseline: float


@dataclass(frozen=True, eq=False)
class Backtest:
    times: Floats
    sizes: Ints
    #: The leading one first.
    metrics: list[str]
    #: For each metric, the forecast's figure and the baseline's: at each date, and on the recent.
    by_date: Floats
    recent: Floats
    n_recent: int

    @classmethod
    def of(cls, history: History, scores: Floats) -> "Tested":
        """From what was foreseen of each row, or NaN."""
        task, tested = history.task, np.flatnonzero(np.isfinite(scores[:, 0]))
        metrics = ["mean error"] if isinstance(task, Numbers) else ["accuracy"]
        metrics = ["AUC"] * (isinstance(task, Classes) and len(task.names) == 2) + metrics
        truth, said = task.known, (scores, history.last_values())

        def measured(rows: Ints) -> list[list[float]]:
            return [[_measure(m, task, own[rows], truth[rows]) for own in said] for m in metrics]

        times, starts, sizes = np.unique(history.times[tested], True, return_counts=True)
        dates = [measured(tested[a : a + n]) for a, n in zip(starts, sizes, strict=True)]
        enough = int(sizes[::-1].cumsum().searchsorted(_RECENT_ROWS)) + 1
        n_recent = min(max(enough, _RECENT_DATES), len(times))
        recent = tested[len(tested) - sizes[len(sizes) - n_recent :].sum() :]
        by_date = np.array(dates).reshape(len(times), len(metrics), 2)
        backtest = cls(times, sizes, metrics, by_date, np.array(measured(recent)), n_recent)

        kept = every_so_often(recent, _ROWS_KEPT)
        known = task.unplaced(kept)
        held_out = HeldOut(
            task=known,
            scores=scores[kept],
            aspects=np.full((len(kept), len(ASPECTS) + 1), np.nan),
            weights=np.ones(len(kept)),
            population=(known if len(kept) else task).mean,
        )
        return Tested(backtest, held_out)

    def figure(self, metric: str) -> Figure:
        """Its interval is Student's for one more draw like the recent dates."""
        from scipy.special import stdtrit

        j, most = self.metrics.index(metric), np.inf if metric == "mean error" else 1.0
        (score, baseline), dates = self.recent[j], self.by_date[::-1][: self.n_recent, j, 0]
        low, high = 0.0, most
        if (k := len(dates := dates[np.isfinite(dates)])) > 1:
            reach = stdtrit(k - 1, 0.975) * dates.std(ddof=1) * (1 + 1 / k) ** 0.5
            low, high = min(dates.mean() - reach, score), max(dates.mean() + reach, score)
        interval = max(float(low), 0.0), min(float(high), most)
        return Figure(metric, float(score), interval, float(baseline))


def _measure(metric: str, task: Task, scores: Floats, truth: Floats) -> float:
    if not len(truth):
        return np.nan
    if isinstance(task, Numbers):
        return float(abs(task.scale[0]) * abs(scores - truth).mean())
    if metric == "accuracy":
        return float(np.mean(scores.argmax(axis=1) == truth.argmax(axis=1)))
    return outscoring(scores[:, 1], truth[:, 1] > 0)


@dataclass(frozen=True, eq=False)
class Forecaster:
    """All that was learned by one time. It holds no node and no value."""

    summaries: Summaries
    stack: Stack

    @classmethod
    def fit(cls, past: Past, t: float, seed: int) -> Self:
        """Every row of the history that was known by `t` is a snapshot to learn from."""
        summaries, known = Summaries.fit(past, t, seed), past.history.known_at <= t
        history = past.history.only(known)
        strata, n_rows = history.task.strata, min(_ROWS, _NUMBERS / summaries.width)
        share = n_rows / (strata.max() + 1) / np.bincount(strata)[strata]
        rows = history.only(node_keys(np.arange(len(history)), seed) < share)
        dates, found = rows.by_date(), []
        with stage("reading the past", len(dates), "date"):
            for pieces in summaries.at_dates(past, dates):
                found.append(pieces)
                advance("date")
        pieces = stacked(found)
        del found

        worth = _OLDEST ** (1 - rows.times.searchsorted(rows.times, "right") / len(rows))
        # A node's rows are much alike, so a tree leaves them out together.
        _, first, which = np.unique(rows.nodes, return_index=True, return_inverse=True)
        table = Table(
            pieces=pieces,
            task=rows.task,
            fold=np.zeros(len(rows), int),
            teachers=np.ones((1, len(rows)), bool),
            keys=node_keys(first, seed + 1)[which],
            worth=worth / worth.mean(),
            population=history.task.mean,
        )
        if not (rows.task.teaches and can_teach(len(rows))):
            table = table.subset(np.zeros(len(rows), bool))
        recipe = Recipe(_TREES, seed, caution=max(_CAUTION * len(rows) ** 0.5, 1))
        with threads_for(len(rows) * summaries.width), stage("learning", 1, "model"):
            return cls(summaries, Stack.trained(table, recipe)[0])

    def scores(self, evidence: list[Evidence], task: Task) -> Floats:
        return task.normalised(self.stack.scores(evidence, task).astype(float))

    def moves(self, evidence: list[Evidence], rows: Ints, task: Task) -> dict[str, Floats]:
        """By name: these rows' scores, less what they would be if they were usual in that thing."""
        pieces = rows_of(evidence, rows)
        ends = np.cumsum([for_learners(piece, task).shape[1] for piece in pieces])
        usual = [
            piece._replace(values=0 * piece.values + (0 if piece.votes else centre))
            if len(centre) or piece.votes
            else piece
            for piece, centre in zip(pieces, np.split(self.stack.scales[0], ends), strict=False)
        ]
        scores, moves = self.scores(pieces, task), dict[str, Floats]()
        for name in dict.fromkeys(piece.name for piece in pieces):
            instead = [b if a.name == name else a for a, b in zip(pieces, usual, strict=True)]
            moves[name] = scores - self.scores(instead, task)
        return moves


class Tested(NamedTuple):
    """The backtest, and its recent rows, on which the guarantees rest."""

    backtest: Backtest
    held_out: HeldOut


@dataclass(eq=False, kw_only=True)
class Outlook(Fit):
    """A forecast as a fit. Its `data` is just the nodes that are asked about, and none is known."""

    forecaster: Forecaster
    evidence: list[Evidence]
    past: Past
    at: float
    all_nodes: Sequence[Hashable]
    seed: int
    progress: bool

    @cached_property
    def foreseen(self) -> tuple[Ints, Floats]:
        with running("forecast", self.n_jobs, self.progress):
            return _replayed(self.past, self.seed)

    @cached_property
    def tested(self) -> Tested:
        """A model brings its own."""
        return Backtest.of(self.past.history, self.foreseen[1])

    @property
    def is_tested(self) -> bool:
        return "tested" in vars(self)

    @cached_property
    def held_out(self) -> HeldOut:
        return self.tested.held_out


def _replayed(past: Past, seed: int) -> tuple[Ints, Floats]:
    """For each row of the history: its block of dates, and what was foreseen at its date, or NaN.

    A model is fitted anew when each block opens, as a call on that day would have fitted it.
    """
    history = past.history
    blocks, scores = growing_blocks(history.times), np.full(history.task.known.shape, np.nan)
    with stage("backtesting", int((blocks >= 0).sum()), "row"):
        for block in range(blocks.max(initial=-1) + 1):
            rows = np.flatnonzero(blocks == block)
            if history.teaches_by(t := history.times[rows[0]]):
                scores[rows] = np.vstack([*_foreseen(past, t, rows, seed)])
            advance("row", int((blocks[: rows[-1] + 1] >= 0).sum()))
    return np.where(np.isnan(scores[:, 0]), -1, blocks), scores


def _foreseen(past: Past, t: float, rows: Ints, seed: int) -> Iterator[Floats]:
    # The later rows become known in their turn, as they would to a saved model.
    history, back = past.history.as_read_at(t)
    then = replace(past, history=history)
    forecaster = Forecaster.fit(then, t, seed)
    for evidence in forecaster.summaries.at_dates(then, past.history.only(rows).by_date()):
        yield back(forecaster.scores(evidence, history.task))
