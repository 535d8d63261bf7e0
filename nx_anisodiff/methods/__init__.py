"""The methods, and the one table of their names.

A method takes a `Problem` and its own keyword-only options, and returns a `Solution`. The options'
annotations are checked for it, and their defaults are the documented ones.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ..linalg.matrices import Floats
from ..options import check_choice, fill_options
from ..problem import Problem, Solution
from . import diffusion
from .auto import auto
from .laplace import laplace
from .laplacian_power import laplacian_power
from .lgc import lgc
from .lnp import lnp
from .poisson import poisson
from .scoring import to_scores


@dataclass(frozen=True)
class Method:
    solve: Callable[..., Solution]
    #: Whether class totals are matched to the priors when the caller does not say.
    balances: bool = False
    #: Whether node features become extra edges first. Otherwise the method reads them itself.
    fuses: bool = True


METHODS = {
    "auto": Method(auto),
    "laplace": Method(laplace),
    "poisson": Method(poisson),
    "lgc": Method(lgc),
    "laplacian_power": Method(laplacian_power),
    "lnp": Method(lnp, fuses=False),
    "iso": Method(diffusion.isotropic, balances=True),
    "al": Method(diffusion.al, balances=True),
    "an": Method(diffusion.an, balances=True),
    "ald": Method(diffusion.ald, balances=True),
    "and": Method(diffusion.and_, balances=True),
}


def method_options(name: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Check a method's name and its own options, and fill in the defaults."""
    check_choice("method", name, METHODS)
    return fill_options(f"Method {name!r}", METHODS[name].solve, given)


def balances(name: str, problem: Problem, balance: bool | None) -> bool:
    """Settle `balance`: None is the method's habit, unless priors were given."""
    if balance is None:
        return METHODS[name].balances or problem.priors is not None
    return bool(balance)


def run_method(
    name: str, problem: Problem, options: Mapping[str, Any], balance: bool | None = None
) -> tuple[Solution, Floats]:
    """Return a method's solution and the scores that follow from it. Nothing is warned of here."""
    method = METHODS[name]
    if problem.features is not None and method.fuses:
        problem = replace(problem, graph=problem.features.fused_graph)
    solution = method.solve(problem, **options)
    scores, converged = to_scores(problem, solution, balances(name, problem, balance))
    return replace(solution, converged=converged), scores
