"""Semi-supervised learning on graphs: `propagate`, `regress`, `tag` and `rank`.

Each takes a graph and what is known at some of its nodes, and answers for the others.
`forecast` answers for the time ahead. `prepare`, `knn_graph` and `from_tables` make graphs for
them; `evaluate`, `tune` and `suggest` help to choose methods, options and labels; and `load` reads
a saved `Model`.

Every ``import networkx`` imports this package to describe the backend, so names load on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from . import distributed as distributed
    from . import io as io
    from . import plot as plot
    from .adapters.database import from_tables as from_tables
    from .adapters.knn import knn_graph as knn_graph
    from .api.classes import propagate as propagate
    from .api.forecasts import forecast as forecast
    from .api.guessing import guess as guess
    from .api.model import Model as Model
    from .api.model import load as load
    from .api.numbers import regress as regress
    from .api.ranking import rank as rank
    from .api.tags import tag as tag
    from .catalog import method_list as method_list
    from .errors import AnisodiffError as AnisodiffError
    from .errors import AnisodiffWarning as AnisodiffWarning
    from .errors import ConvergenceWarning as ConvergenceWarning
    from .errors import UnreachedWarning as UnreachedWarning
    from .estimator import DiffusionClassifier as DiffusionClassifier
    from .estimator import DiffusionRegressor as DiffusionRegressor
    from .prepared import PreparedGraph as PreparedGraph
    from .prepared import prepare as prepare
    from .results.classes import Result as Result
    from .selection.evaluation import evaluate as evaluate
    from .selection.suggestion import suggest as suggest
    from .selection.tuning import tune as tune
    from .selection.tuning import tune_knn as tune_knn

_SUBMODULES = ("distributed", "io", "plot")
_HOMES = {
    "AnisodiffError": "errors",
    "AnisodiffWarning": "errors",
    "ConvergenceWarning": "errors",
    "DiffusionClassifier": "estimator",
    "DiffusionRegressor": "estimator",
    "Model": "api.model",
    "PreparedGraph": "prepared",
    "Result": "results.classes",
    "UnreachedWarning": "errors",
    "evaluate": "selection.evaluation",
    "forecast": "api.forecasts",
    "from_tables": "adapters.database",
    "guess": "api.guessing",
    "knn_graph": "adapters.knn",
    "load": "api.model",
    "method_list": "catalog",
    "prepare": "prepared",
    "propagate": "api.classes",
    "rank": "api.ranking",
    "regress": "api.numbers",
    "suggest": "selection.suggestion",
    "tag": "api.tags",
    "tune": "selection.tuning",
    "tune_knn": "selection.tuning",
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
