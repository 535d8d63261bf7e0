"""How well each past date was foreseen, beside repeating each node's last value."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from nx_anisodiff.data.tasks import Classes, Numbers, Task
from nx_anisodiff.data.tasks.history import History
from nx_anisodiff.data.tasks.metrics import outscoring
from nx_anisodiff.graph.linalg.matrices import Floats, Ints, every_so_often

from .. import HeldOut
from ..surroundings import ASPECTS

# The last so many dates speak for the next, or more if it takes more to hold so many rows.
_RECENT_DATES, _RECENT_ROWS = 12, 1000
_ROWS_KEPT = 20_000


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
    def of(cls, history: History, scores: Floats) -> tuple[Self, HeldOut]:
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
        return backtest, HeldOut(
            task=known,
            scores=scores[kept],
            aspects=np.full((len(kept), len(ASPECTS) + 1), np.nan),
            weights=np.ones(len(kept)),
            population=(known if len(kept) else task).mean,
        )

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
