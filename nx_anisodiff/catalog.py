"""The one table of the methods' names, and what each needs. No other shared code names a method."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .errors import AnisodiffError
from .graph import Graph
from .learning.auto import auto, stack
from .learning.crossfit import Predictor
from .learning.likeness import likeness
from .learning.numbers import auto_numbers, stack_numbers
from .learning.prediction import Prediction, answer
from .linalg.matrices import Floats, unit_sum_rows
from .memory import check_memory
from .methods import diffusion
from .methods.laplace import laplace, laplace_influence
from .methods.laplacian_power import laplacian_power
from .methods.lgc import lgc, lgc_influence
from .methods.lnp import lnp
from .methods.mbo import mbo
from .methods.pagerank import pagerank, pagerank_along_arcs
from .methods.poisson import poisson, poisson_influence
from .methods.scoring import balance_classes, to_estimates, to_scores
from .options import FlagOrNone, check, check_choice, fill_options
from .targets import Classes, Targets

Setting = dict[str, Any]

_BALANCED: Setting = {"balance": True}
_PACED: Setting = {"settle": 0.005, "n_steps": 1500}
# Pairs of k and the kernel's exponent. The first is the default of knn_graph.
_GRAPHS = (10, 4), (5, 4), (20, 4), (10, 8), (20, 16), (10, 32)


@dataclass(frozen=True)
class Method:
    #: Returns a `Solution` or, if the method `learns`, a finished `Prediction`.
    solve: Callable[..., Any]
    #: Whether class totals are matched to the priors when the caller does not say.
    balances: bool = False
    #: Whether it gives the classes their sizes itself, so that priors are no reason to balance.
    keeps_sizes: bool = False
    #: Whether it validates on held-out labels, and reads features, direction and types itself.
    learns: bool = False
    #: Whether it needs the features as coordinates. Otherwise they become extra edges.
    needs_coordinates: bool = False
    #: For a linear method, what each label adds to the value at one node.
    influence: Callable[..., Floats] | None = None
    #: What `tune` tries besides the defaults: four each, so that tuned methods compare fairly.
    #: None is the other choice of balancing.
    grid: Sequence[Setting] | None = None
    #: The graphs that `tune_knn` tries.
    graphs: Sequence[tuple[int, float]] = _GRAPHS
    #: The setting of the grid under which they compete, if the defaults suit only some of them.
    for_any_graph: Setting | None = None

    def check_memory(self, graph: Graph, targets: Targets) -> None:
        """Every method holds its values and its scores, and one that learns holds several."""
        per_score = 40 if self.learns else 16
        check_memory(len(graph), graph.entries_held, len(targets.names), per_score)

    @property
    def settings(self) -> list[Setting]:
        """The defaults, which win a close contest, and then the grid."""
        grid = [{"balance": not self.balances}] if self.grid is None else self.grid
        return [{}, *map(dict, grid)]


def _anisotropic(solve: Callable[..., Any]) -> Method:
    paced = _PACED | {"q_bandwidth": 8.0}
    others = [_PACED | {"q_bandwidth": width} for width in (32.0, 2.0)]
    return Method(solve, balances=True, grid=[paced, *others, {"n_steps": 60}], for_any_graph=paced)


METHODS = {
    "auto": Method(auto, learns=True, grid=[]),
    "laplace": Method(laplace, influence=laplace_influence),
    "poisson": Method(poisson, influence=poisson_influence),
    "lgc": Method(
        lgc,
        influence=lgc_influence,
        grid=[{"alpha": 0.99}, _BALANCED, {"alpha": 0.7} | _BALANCED, {"alpha": 0.99} | _BALANCED],
    ),
    "laplacian_power": Method(
        laplacian_power,
        grid=[
            {"regularization": 30.0},
            _BALANCED,
            {"regularization": 30.0} | _BALANCED,
            {"power": 1} | _BALANCED,
        ],
        # Narrow kernels leave the squared Laplacian too badly conditioned to solve.
        graphs=[(10, 4), (5, 4), (20, 4), (10, 8), (20, 6), (10, 2)],
    ),
    "lnp": Method(
        lnp,
        needs_coordinates=True,
        grid=[{"alpha": 0.9}, _BALANCED, {"alpha": 0.9} | _BALANCED, {"ridge": 0.1} | _BALANCED],
    ),
    "iso": Method(
        diffusion.isotropic,
        balances=True,
        grid=[_PACED, {"n_steps": 20}, {"n_steps": 60}, {"balance": False}],
        for_any_graph=_PACED,
    ),
    "al": _anisotropic(diffusion.al),
    "an": _anisotropic(diffusion.an),
    "ald": _anisotropic(diffusion.ald),
    "and": _anisotropic(diffusion.and_),
    "mbo": Method(
        mbo, keeps_sizes=True, grid=[{"n_steps": 10}, {"n_steps": 90}, {"n_rounds": 4}, _BALANCED]
    ),
    "stack": Method(stack, learns=True, grid=[]),
}


NUMBER_METHODS = {
    "auto": Method(auto_numbers, learns=True),
    "stack": Method(stack_numbers, learns=True),
    "laplace": METHODS["laplace"],
    "and": METHODS["and"],
}
TAG_METHODS = {name: NUMBER_METHODS[name] for name in ("auto", "laplace")}
RANK_METHODS = {"auto": Method(likeness, learns=True), "pagerank": Method(pagerank)}


def method_options(
    name: str, given: Mapping[str, Any], methods: Mapping[str, Method] = METHODS
) -> Setting:
    """Check a method's name and its own options, and fill in the defaults."""
    check_choice("method", name, methods)
    return fill_options(f"Method {name!r}", methods[name].solve, given)


@dataclass(frozen=True, eq=False)
class Classifier:
    """A method with its options settled. Calling it warns of nothing, and writes nothing."""

    name: str
    options: Setting
    balance: bool | None

    @classmethod
    def of(cls, name: str, options: Mapping[str, Any]) -> "Classifier":
        """Check the `options`, which may hold ``balance`` beside the method's own."""
        own = dict(options)
        balance = own.pop("balance", None)
        filled = method_options(name, own)
        check("balance", balance, FlagOrNone)
        return cls(name, filled, balance)

    @property
    def method(self) -> Method:
        return METHODS[self.name]

    def balances(self, labels: Classes) -> bool:
        """Whether class totals are matched to the priors."""
        if self.balance is None:
            unmet = labels.priors is not None and not self.method.keeps_sizes
            return self.method.balances or unmet
        return bool(self.balance)

    def on(self, graph: Graph) -> Predictor:
        return partial(answer, self, graph)

    def __call__(self, graph: Graph, labels: Classes) -> Prediction:
        self.method.check_memory(graph, labels)
        if self.method.learns:
            prediction = self.method.solve(graph, labels, **self.options)
            if self.balances(labels):
                scores = prediction.scores.copy()
                factors = balance_classes(scores, labels.shares)
                scores[labels.rows] = labels.known
                held_out = prediction.held_out
                if held_out:  # they must be scaled alike, to speak for the scores
                    held_out = held_out._replace(scores=unit_sum_rows(held_out.scores * factors))
                prediction = replace(prediction, scores=scores, held_out=held_out)
            return prediction

        graph = graph_for(self.name, self.method, graph)
        solution = self.method.solve(graph, labels, **self.options)
        solution = replace(solution, values=solution.values.astype(np.float64, copy=False))
        scores, converged = to_scores(graph, labels, solution, self.balances(labels))
        reached = graph.reached_from(labels.rows)
        return Prediction(
            scores, solution.values, reached, converged, solution.n_iter, solution.diffusivity
        )


@dataclass(frozen=True, eq=False)
class Estimator:
    """The same for numbers and tags, whose scores are estimates of the known rows."""

    name: str
    options: Setting
    method: Method

    @classmethod
    def of(
        cls, name: str, options: Mapping[str, Any], methods: Mapping[str, Method]
    ) -> "Estimator":
        return cls(name, method_options(name, options, methods), methods[name])

    def __call__(self, graph: Graph, targets: Targets) -> Prediction:
        self.method.check_memory(graph, targets)
        if self.method.learns:
            return self.method.solve(graph, targets, **self.options)
        graph = graph_for(self.name, self.method, graph)
        solution = self.method.solve(graph, targets, **self.options)
        solution = replace(solution, values=solution.values.astype(np.float64, copy=False))
        scores, converged = to_estimates(graph, targets, solution)
        return Prediction(
            scores, scores, graph.reached_from(targets.rows), converged, solution.n_iter
        )


def rank_by(
    name: str, options: Setting, directed: bool, graph: Graph, positives: Targets
) -> Prediction:
    """Score the nodes from positives alone."""
    method = RANK_METHODS[name]
    if method.learns:
        return method.solve(graph, positives, **options)
    solve = pagerank_along_arcs if directed else method.solve
    solution = solve(graph, positives, **options)
    scores, reached = solution.values, graph.reached_from(positives.rows)
    return Prediction(scores, scores, reached, solution.converged, solution.n_iter)


def graph_for(name: str, method: Method, graph: Graph) -> Graph:
    """The graph that a named method runs on."""
    if not method.needs_coordinates:
        return graph.features.for_named_methods.fused_graph if graph.features else graph
    if graph.features is None:
        raise AnisodiffError(
            f"method={name!r} rebuilds each node from its neighbours' coordinates. Pass them as "
            "features=..., or choose a method that needs only the edges."
        )
    return graph
