"""Any method, named or learned, with its options settled. It neither warns nor writes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from nx_anisodiff._utils.errors import AnisodiffError
from nx_anisodiff._utils.memory import check_memory
from nx_anisodiff._utils.options import FlagOrNone, check, check_choice, fill_options
from nx_anisodiff.data import Data, Sampling
from nx_anisodiff.data.tasks import Classes, Positives, Task
from nx_anisodiff.graph.graph import Graph
from nx_anisodiff.methods.catalog import NAMED_METHODS, Entry, Setting
from nx_anisodiff.methods.pagerank import pagerank, pagerank_along_arcs
from nx_anisodiff.methods.scoring import to_estimates, to_scores
from nx_anisodiff.methods.solution import in_order

from . import Fit, Prediction
from .training import learn

METHODS = {
    "auto": Entry(partial(learn, False), learns=True, grid=[]),
    **NAMED_METHODS,
    "stack": Entry(partial(learn, True), learns=True, grid=[]),
}
NUMBER_METHODS = {name: METHODS[name] for name in ("auto", "stack", "laplace", "and")}
METHODS_OF = {
    "propagate": METHODS,
    "regress": NUMBER_METHODS,
    "tag": {name: METHODS[name] for name in ("auto", "laplace")},
    "rank": {"auto": METHODS["auto"], "pagerank": Entry(pagerank)},
}


def method_options(
    name: str, given: Mapping[str, object], methods: Mapping[str, Entry] = METHODS
) -> Setting:
    """Check a method's name and its own options, and fill in the defaults."""
    check_choice("method", name, methods)
    return fill_options(f"Method {name!r}", methods[name].solve, given)


def method_list(
    job: str = "propagate", chosen: Mapping[str, Mapping[str, Any]] | None = None
) -> dict[str, Setting]:
    """The methods of a call, each with its options and their defaults.

    Parameters
    ----------
    job : {"propagate", "regress", "tag", "rank"}, default="propagate"
    chosen : mapping, optional
        From some of the methods to options of your own. Only these are then checked and listed.

    Returns
    -------
    dict

    Raises
    ------
    AnisodiffError
        If there is no such job, method or option.

    Examples
    --------
    >>> [*method_list("rank")], method_list("rank", {"pagerank": {}})["pagerank"]["alpha"]
    (['auto', 'pagerank'], 0.85)
    """
    check_choice("job", job, METHODS_OF)
    given = chosen or {name: {} for name in METHODS_OF[job]}
    return {name: method_options(name, own, METHODS_OF[job]) for name, own in given.items()}


@dataclass(frozen=True, eq=False)
class Method:
    job: str
    name: str
    options: Setting
    balance: bool | None = None
    #: Whether a walk is to follow the arrows.
    directed: bool = False

    @classmethod
    def of(cls, job: str, name: str, options: Mapping[str, object]) -> Self:
        """Check the `options`. For classes they may hold ``balance`` beside the method's own."""
        own = dict(options)
        balance = own.pop("balance", None) if job == Classes.job else None
        filled = method_options(name, own, METHODS_OF[job])
        check("balance", balance, FlagOrNone)
        return cls(job, name, filled, None if balance is None else bool(balance))

    @property
    def entry(self) -> Entry:
        return METHODS_OF[self.job][self.name]

    def fit(self, data: Data, task: Task, sampling: Sampling) -> Fit:
        """Learn what there is to learn, and answer. A named method is its own fit."""
        self.check_memory(data, task)
        if self.entry.learns:
            fit = self.entry.solve(data, task, sampling, self.balances(task), None, **self.options)
            fit.replay = self.fit_as_of
            return fit
        if not len(task):
            raise AnisodiffError(
                f"method={self.name!r} only spreads what is known, so it needs a {task.noun}."
            )
        return Fit(data, task, sampling, self, self.predict(data, task), replay=self.fit_as_of)

    def fit_as_of(self, data: Data, task: Task, sampling: Sampling, t: float) -> Prediction:
        """What a call at time `t` would have said, knowing this `task`. Later nodes get nothing."""
        rows, past = data.as_of(t, afresh=True)
        known, back = task.part(rows).alone(past.guesses.classes if past.guesses else ())
        said = self.fit(past, known, sampling.part(rows)).prediction
        scores, reached = np.zeros((len(data), len(task.names))), np.zeros(len(data), bool)
        scores[rows[said.reached]], reached[rows] = back(said.scores[said.reached]), said.reached
        return Prediction(
            scores=scores, values=scores, reached=reached, converged=said.converged, n_iter=0
        )

    def fit_blank(self, fit: Fit) -> Fit:
        """A learned `fit` again, for graphs on which no label is shown."""
        question = fit.data, fit.task, fit.sampling
        blank = self.entry.solve(*question, self.balances(fit.task), fit.training, **self.options)
        return replace(blank, doubted=fit.doubted)

    def predict(self, data: Data, shown: Task, taught: Task | None = None) -> Prediction:
        """Run a named method."""
        graph = self.graph_of(data)
        method: Any = pagerank_along_arcs if self.directed else self.entry.solve
        solve = partial(method, **self.options)
        needs_more = self.directed or self.entry.needs_coordinates
        solution = solve(graph, shown) if needs_more else in_order(solve, graph, shown)
        values = solution.values.astype(np.float64, copy=False)
        scores, converged, solution = values, solution.converged, replace(solution, values=values)
        if isinstance(shown, Classes):
            scores, converged = to_scores(graph, shown, solution, self.balances(shown))
        elif not isinstance(shown, Positives):
            scores, converged = to_estimates(graph, shown, solution)
        return Prediction(
            scores=scores,
            values=values,
            reached=graph.reached_from(shown.rows),
            converged=converged,
            n_iter=solution.n_iter,
            diffusivity=solution.diffusivity,
        )

    def check_memory(self, data: Data, task: Task) -> None:
        """Every method holds its values and its scores, and one that learns holds several."""
        per_score = 40 if self.entry.learns else 16
        check_memory(len(data), data.graph.nbytes, len(task.names), per_score)

    def balances(self, task: Task) -> bool:
        """Whether class totals are matched to the priors."""
        if not isinstance(task, Classes):
            return False
        if self.balance is None:
            return self.entry.balances or not (task.priors is None or self.entry.keeps_sizes)
        return self.balance

    def graph_of(self, data: Data) -> Graph:
        """The graph that a named method runs on."""
        if not self.entry.needs_coordinates:
            if data.features and self.job != Positives.job:
                return data.features.fused_graph(np.inf)
            return data.graph
        if data.columns is None:
            raise AnisodiffError(
                f"method={self.name!r} rebuilds each node from its neighbours' coordinates. Pass "
                "them as features=..., or choose a method that needs only the edges."
            )
        return data.with_points
