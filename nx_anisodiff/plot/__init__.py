"""Pictures of results. They need Matplotlib, which comes with the ``plot`` extra."""

from .charts import accuracy, backtest, confusion, precision_recall
from .graphs import classes, diffusivity, ranking, tags, values
from .images import save

__all__ = [
    "accuracy",
    "backtest",
    "classes",
    "confusion",
    "diffusivity",
    "precision_recall",
    "ranking",
    "save",
    "tags",
    "values",
]
