"""The catalogue of the named methods for classes, and what each needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from nx_anisodiff.graph.linalg.matrices import Floats

from . import diffusion
from .laplace import laplace, laplace_influence
from .laplacian_power import laplacian_power
from .lgc import lgc, lgc_influence
from .lnp import lnp
from .mbo import mbo
from .poisson import poisson, poisson_influence
from .solution import Solution

Setting = dict[str, Any]

_BALANCED: Setting = {"balance": True}
_PACED: Setting = {"settle": 0.005, "n_steps": 1500}
# Pairs of k and the kernel's exponent. The first is the default of knn_graph.
_GRAPHS = (10, 4), (5, 4), (20, 4), (10, 8), (20, 16), (10, 32)


@dataclass(frozen=True)
class Entry:
    #: Returns a `Solution` or, if the method `learns`, a `Fit`.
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

    @property
    def settings(self) -> list[Setting]:
        """The defaults, which win a close contest, and then the grid."""
        grid = [{"balance": not self.balances}] if self.grid is None else self.grid
        return [{}, *map(dict, grid)]


def _anisotropic(solve: Callable[..., Solution]) -> Entry:
    paced = _PACED | {"q_bandwidth": 8.0}
    others = [_PACED | {"q_bandwidth": width} for width in (32.0, 2.0)]
    return Entry(solve, balances=True, grid=[paced, *others, {"n_steps": 60}], for_any_graph=paced)


NAMED_METHODS = {
    "laplace": Entry(laplace, influence=laplace_influence),
    "poisson": Entry(poisson, influence=poisson_influence),
    "lgc": Entry(
        lgc,
        influence=lgc_influence,
        grid=[{"alpha": 0.99}, _BALANCED, {"alpha": 0.7} | _BALANCED, {"alpha": 0.99} | _BALANCED],
    ),
    "laplacian_power": Entry(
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
    "lnp": Entry(
        lnp,
        needs_coordinates=True,
        grid=[{"alpha": 0.9}, _BALANCED, {"alpha": 0.9} | _BALANCED, {"ridge": 0.1} | _BALANCED],
    ),
    "iso": Entry(
        diffusion.isotropic,
        balances=True,
        grid=[_PACED, {"n_steps": 20}, {"n_steps": 60}, {"balance": False}],
        for_any_graph=_PACED,
    ),
    "al": _anisotropic(diffusion.al),
    "an": _anisotropic(diffusion.an),
    "ald": _anisotropic(diffusion.ald),
    "and": _anisotropic(diffusion.and_),
    "mbo": Entry(
        mbo, keeps_sizes=True, grid=[{"n_steps": 10}, {"n_steps": 90}, {"n_rounds": 4}, _BALANCED]
    ),
}
