"""Semi-supervised learning on graphs: `propagate`, `regress`, `tag` and `rank`.

Each takes a graph and what is known at some of its nodes, and answers for the others.
`forecast` answers for the time ahead. `prepare`, `knn_graph` and `from_tables` make graphs for
them; `evaluate`, `tune` and `suggest` help to choose methods, options and labels; and `load` reads
a saved `Model`.

Every ``import networkx`` imports this package to describe the backend, so names load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from . import distributed as distributed
    from . import io as io
    from . import plot as plot
    from ._utils.errors import AnisodiffError as AnisodiffError
    from ._utils.errors import AnisodiffWarning as AnisodiffWarning
    from ._utils.errors import ConvergenceWarning as ConvergenceWarning
    from ._utils.errors import UnreachedWarning as UnreachedWarning
    from .api.calls import propagate as propagate
    from .api.calls import rank as rank
    from .api.calls import regress as regress
    from .api.calls import tag as tag
    from .api.evaluation import evaluate as evaluate
    from .api.forecasts import forecast as forecast
    from .api.guessing import guess as guess
    from .api.model import Model as Model
    from .api.model import load as load
    from .api.prepared import PreparedGraph as PreparedGraph
    from .api.prepared import prepare as prepare
    from .api.suggestion import suggest as suggest
    from .api.tuning import tune as tune
    from .api.tuning import tune_knn as tune_knn
    from .data.adapters.database import from_tables as from_tables
    from .data.adapters.knn import knn_graph as knn_graph
    from .estimator import DiffusionClassifier as DiffusionClassifier
    from .estimator import DiffusionRegressor as DiffusionRegressor
    from .learn.method import method_list as method_list
    from .results.classes import Result as Result

_SUBMODULES = ("distributed", "io", "plot")
_HOMES = {
    "AnisodiffError": "_utils.errors",
    "AnisodiffWarning": "_utils.errors",
    "ConvergenceWarning": "_utils.errors",
    "DiffusionClassifier": "estimator",
    "DiffusionRegressor": "estimator",
    "Model": "api.model",
    "PreparedGraph": "api.prepared",
    "Result": "results.classes",
    "UnreachedWarning": "_utils.errors",
    "evaluate": "api.evaluation",
    "forecast": "api.forecasts",
    "from_tables": "data.adapters.database",
    "guess": "api.guessing",
    "knn_graph": "data.adapters.knn",
    "load": "api.model",
    "method_list": "learn.method",
    "prepare": "api.prepared",
    "propagate": "api.calls",
    "rank": "api.calls",
    "regress": "api.calls",
    "suggest": "api.suggestion",
    "tag": "api.calls",
    "tune": "api.tuning",
    "tune_knn": "api.tuning",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f".{name}", __name__)
    if name in _HOMES:
        return getattr(import_module(f".{_HOMES[name]}", __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBMODULES, "__version__"])
