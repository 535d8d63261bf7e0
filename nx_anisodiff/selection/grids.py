"""The settings that tuning tries. Each list starts with the defaults, which win a close contest."""

from typing import Any

from ..methods import METHODS

Setting = dict[str, Any]

# Pairs of k and the kernel's exponent.
_GRAPHS = [(10, 4), (5, 4), (20, 4), (10, 8), (20, 16), (10, 32)]
# Narrow kernels leave the squared Laplacian too badly conditioned to solve.
_WIDE_GRAPHS = [(10, 4), (5, 4), (20, 4), (10, 8), (20, 6), (10, 2)]

_BALANCED: Setting = {"balance": True}
_ANISOTROPIC: list[Setting] = [
    {"n_steps": 60},
    {"q_bandwidth": 1.0},
    {"q_bandwidth": 16.0},
    {"n_steps": 400, "refresh_every": 60},
]

# Four alternatives each, so that a comparison of tuned methods is fair.
_ALTERNATIVES: dict[str, list[Setting]] = {
    "lgc": [{"alpha": 0.99}, _BALANCED, {"alpha": 0.7} | _BALANCED, {"alpha": 0.99} | _BALANCED],
    "laplacian_power": [
        {"regularization": 30.0},
        _BALANCED,
        {"regularization": 30.0} | _BALANCED,
        {"power": 1} | _BALANCED,
    ],
    "lnp": [{"alpha": 0.9}, _BALANCED, {"alpha": 0.9} | _BALANCED, {"ridge": 0.1} | _BALANCED],
    "iso": [{"n_steps": 20}, {"n_steps": 60}, {"n_steps": 600}, {"balance": False}],
    "al": _ANISOTROPIC,
    "an": _ANISOTROPIC,
    "ald": _ANISOTROPIC,
    "and": _ANISOTROPIC,
    "auto": [],  # it validates its own choices
}


def method_grid(method: str) -> list[Setting]:
    """The options to try. A method with no list here is tried with and without balancing."""
    toggled = [{"balance": not METHODS[method].balances}]
    return [dict(setting) for setting in [{}, *_ALTERNATIVES.get(method, toggled)]]


def graph_grid(method: str) -> list[Setting]:
    """The options of `knn_graph` to try."""
    pairs = _WIDE_GRAPHS if method == "laplacian_power" else _GRAPHS
    return [{"k": k, "exponent": exponent} for k, exponent in pairs]
