"""Run any method, named or learned, on some data and a split of the labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from .catalog import METHODS_OF, Method, Setting, method_options
from .data import Data
from .errors import AnisodiffError
from .graph import Graph
from .linalg.matrices import Ints
from .memory import check_memory
from .methods.pagerank import pagerank_along_arcs
from .methods.scoring import balance_classes, to_estimates, to_scores
from .methods.solution import in_order
from .model import Fitted, HeldOut, Prediction, Tables
from .options import FlagOrNone, check
from .split import Sampling, Split
from .tasks import Classes, Positives, Task

# A named method is tested on a fifth of the labels at a time.
_FOLDS = 5


@dataclass(frozen=True, eq=False)
class Predictor:
    """A method with its options settled. Running it warns of nothing, and writes nothing."""

    job: str
    name: str
    options: Setting
    balance: bool | None = None
    #: Whether a walk is to follow the arrows.
    directed: bool = False

    @classmethod
    def of(cls, job: str, name: str, options: Mapping[str, Any], directed: bool = False) -> Self:
        """Check the `options`. For classes they may hold ``balance`` beside the method's own."""
        own = dict(options)
        balance = own.pop("balance", None) if job == Classes.job else None
        filled = method_options(name, own, METHODS_OF[job])
        check("balance", balance, FlagOrNone)
        return cls(job, name, filled, None if balance is None else bool(balance), directed)

    @property
    def method(self) -> Method:
        return METHODS_OF[self.job][self.name]

    def balances(self, task: Task) -> bool:
        """Whether class totals are matched to the priors."""
        if not isinstance(task, Classes):
            return False
        if self.balance is None:
            return self.method.balances or not (task.priors is None or self.method.keeps_sizes)
        return self.balance

    def graph_of(self, data: Data) -> Graph:
        """The graph that a named method runs on."""
        if not self.method.needs_coordinates:
            fuse = data.features and self.job != Positives.job
            return data.features.fused_graph(np.inf) if data.features and fuse else data.graph
        if data.columns is None:
            raise AnisodiffError(
                f"method={self.name!r} rebuilds each node from its neighbours' coordinates. Pass "
                "them as features=..., or choose a method that needs only the edges."
            )
        return data.with_points

    def on(self, data: Data, task: Task, fitted: Fitted | None = None) -> "Fitter":
        """Every method holds its values and its scores, and one that learns holds several."""
        learns = self.method.learns
        check_memory(len(data), data.graph.entries_held, len(task.names), 40 if learns else 16)
        if not (len(task) or learns):
            raise AnisodiffError(
                f"method={self.name!r} only spreads what is known, so it needs a {task.noun}."
            )
        solvers = {name: value for name, value in self.options.items() if name != "learner"}
        return Fitter(
            self,
            data,
            Tables.of(data, task, solvers, len(task)) if learns and not fitted else None,
            fitted,
        )

    def answer(self, data: Data, shown: Task, rows: Ints, sampling: Sampling) -> HeldOut:
        """What a whole call that is given these labels says of these `rows`."""
        prediction = self.on(data, shown).fit(shown, sampling)[-1]
        return HeldOut(prediction.scores[rows], prediction.reached[rows], prediction.converged)


@dataclass(frozen=True, eq=False)
class Fitter:
    """A predictor on some data. It learns from `tables`, or applies what is `fitted` already."""

    predictor: Predictor
    data: Data
    tables: Tables | None
    fitted: Fitted | None

    def split(self, task: Task, sampling: Sampling) -> Split:
        learned = self.tables and task.teaches
        n_folds = self.tables.plan.budget.n_folds if self.tables and learned else _FOLDS
        return Split.of(self.data, task, n_folds, sampling)

    def fit(
        self, task: Task, sampling: Sampling
    ) -> tuple[Split | Sampling, Fitted | None, Prediction]:
        """Run on all the labels. Folds are drawn only if there is something to learn from them."""
        if not self.tables:
            return sampling, *self(Split.whole(task))
        split = self.split(task, sampling)
        return split, *self(split)

    def __call__(self, split: Split) -> tuple[Fitted | None, Prediction]:
        predictor, fitted, shown = self.predictor, self.fitted, split.labels.shown
        if fitted:
            prediction = fitted.predict(fitted.view(self.data, shown))
        elif self.tables:
            fitted, prediction = predictor.method.solve(self.tables, split, **predictor.options)
        else:
            return None, self._spread(shown)
        if isinstance(shown, Classes) and predictor.balances(shown):
            balance_classes(prediction.scores, shown.shares)
            shown.restore(prediction.scores)
        return fitted, prediction

    def _spread(self, task: Task) -> Prediction:
        predictor, graph = self.predictor, self.predictor.graph_of(self.data)
        method: Any = pagerank_along_arcs if predictor.directed else predictor.method.solve
        solve = partial(method, **predictor.options)
        needs_more = predictor.directed or predictor.method.needs_coordinates
        solution = solve(graph, task) if needs_more else in_order(solve, graph, task)
        values = solution.values.astype(np.float64, copy=False)
        scores, converged, solution = values, solution.converged, replace(solution, values=values)
        if isinstance(task, Classes):
            scores, converged = to_scores(graph, task, solution, predictor.balances(task))
        elif not isinstance(task, Positives):
            scores, converged = to_estimates(graph, task, solution)
        reached = graph.reached_from(task.rows)
        return Prediction(scores, values, reached, converged, solution.n_iter, solution.diffusivity)
